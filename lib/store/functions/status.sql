-- Reading a pipeline's state, in a time that does not grow with its backlog.

-- The ids of the keys that are `KeyState::Missing`.
CREATE FUNCTION release.missing_keys() RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT id FROM hookline.encryption_key WHERE place IS NULL AND id <> '' AND (counted_at IS NULL OR needed_by > 0)
$$;

-- Whether a delivery has been put off for an encryption key that the spec lacks: its own event's, or
-- that of an earlier event which has yet to be sorted into its lane.
CREATE FUNCTION release.waits_for_key(d delivery) RETURNS boolean LANGUAGE sql STABLE SET search_path FROM CURRENT AS $$
    SELECT EXISTS (
        SELECT FROM release.missing_keys() missing
        WHERE missing = (SELECT release.key_of(headers) FROM event WHERE id = d.event_id)
        OR d.calls = 0 AND (SELECT d.event_id > sorted_through FROM target WHERE name = d.target))
$$;

-- The share of a target's deliveries that wait for a key, among the next that fall due.
CREATE FUNCTION release.share_without_key(target_name text) RETURNS numeric
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM release.missing_keys()) THEN
        RETURN 0;
    END IF;
    RETURN (
        SELECT coalesce(avg(release.waits_for_key(next.d)::integer), 0) FROM (
            SELECT d FROM delivery d WHERE target = target_name AND due_at > release.now() ORDER BY due_at LIMIT 200) next);
END $$;

-- `TargetStatus` in status.rs describes the fields.
CREATE FUNCTION release.target_status(t target, cap integer) RETURNS json
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN RETURN (
    WITH work AS MATERIALIZED (
        SELECT * FROM release.count_work(t.name, cap)
    ), totals AS (
        SELECT coalesce(sum(total), 0) AS backlog, coalesce(bool_or(estimated), false) AS estimated,
               coalesce(sum(total) FILTER (WHERE state = 'due'), 0) AS due,
               coalesce(sum(total) FILTER (WHERE state = 'later'), 0) AS later,
               coalesce(sum(total - called) FILTER (WHERE state = 'later' AND t.delay IS NOT NULL), 0) AS delayed,
               coalesce(sum(leased), 0) AS leased, coalesce(sum(called), 0) AS called,
               min(oldest_queued_at) AS oldest_queued_at, min(first_called_id) AS first_called_id,
               min(first_due_at) FILTER (WHERE state = 'due') AS ready_since,
               min(oldest_queued_at) FILTER (WHERE state = 'later') AS retrying_since
        FROM work
    ), put_off AS MATERIALIZED (
        SELECT round(later * release.share_without_key(t.name)) AS without_key FROM totals
    ), seats AS (
        -- A worker with an outdated spec keeps its seat, but leases nothing.
        SELECT greatest(max(seen_at) FILTER (WHERE calls > 0), t.succeeded_at, t.failed_at) AS attended_at,
               coalesce(sum(calls) FILTER (WHERE leased_until >= release.now()), 0) AS calls
        FROM seat WHERE target = t.name
    )
    SELECT json_build_object(
        'name', t.name, 'removed', t.removed, 'suspended', t.suspended,
        'suspension_changed_at', t.suspension_changed_at,
        'backlog', backlog, 'estimated', totals.estimated OR dead.estimated, 'oldest_queued_at', oldest_queued_at,
        'ready', greatest(0, due - in_flight), 'ready_since', ready_since,
        'in_flight', in_flight, 'attended_at', attended_at,
        'without_key', without_key, 'delayed', least(delayed, later - without_key),
        'retrying', greatest(0, later - without_key - delayed), 'retrying_since', retrying_since,
        'failed', called, 'failed_since', (
            SELECT min(a.at) FROM delivery d JOIN attempt a USING (event_id, target)
            WHERE d.event_id = first_called_id AND d.target = t.name AND a.replay_id IS NOT DISTINCT FROM d.replay_id),
        'parked', ARRAY(
            SELECT json_build_object('why', state, 'count', total, 'since', coalesce(
                (SELECT held_at FROM hold WHERE state = 'approval' AND id = (
                    SELECT hold_id FROM delivery WHERE target = t.name AND parked = state ORDER BY queued_at LIMIT 1)),
                work.oldest_queued_at))
            FROM work WHERE state NOT IN ('due', 'later') ORDER BY state),
        'dead_letters', dead.total, 'oldest_dead_letter_at', dead.oldest_at,
        'rate_limited', coalesce(t.next_call_at > release.now(), false),
        'rate_limited_accounts', (SELECT count(*) FROM account_pace WHERE target = t.name AND next_call_at > release.now()),
        'spent', CASE WHEN t.budget_limit IS NOT NULL THEN release.spent(t)::text END,
        'last_error', t.last_error, 'last_failed_at', t.failed_at,
        'delivered', t.delivered, 'failed_calls', t.failed)
    FROM totals, put_off, seats, release.count_dead_letters(t.name, cap) dead,
         -- Beyond the cap, leases may be among the rows that were not read.
         LATERAL (SELECT CASE WHEN due >= cap THEN greatest(leased, seats.calls) ELSE leased END AS in_flight) flight
    WHERE NOT t.removed OR backlog > 0 OR dead.total > 0
); END $$;

-- `Status` in status.rs describes the fields.
CREATE FUNCTION release.pipeline_status(compliance_topics text[], withheld_cap integer) RETURNS json
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    -- Targets share the rows that one reading may count.
    cap integer := (SELECT greatest(1000, 5000 / greatest(1, count(*))) FROM target WHERE NOT removed);
    read_only boolean := pg_is_in_recovery() OR current_setting('default_transaction_read_only')::boolean;
BEGIN RETURN json_build_object(
    'now', release.now(),
    'read_only', read_only,
    'spool_key', (SELECT spool_key FROM leader),
    'keys', release.stored_keys(),
    'last_heartbeat_at', (SELECT least(release.now(), until - interval '10 s') FROM leader WHERE isfinite(until)),
    'targets', ARRAY(
        SELECT status FROM target t, release.target_status(t, cap) status WHERE status IS NOT NULL ORDER BY t.name),
    'sources', ARRAY(SELECT release.source_status(s, compliance_topics, withheld_cap) FROM source s ORDER BY s.name)
); END $$;
