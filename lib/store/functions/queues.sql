-- Finding a target's open work, queue by queue.

-- A lapsed lease is trusted only by a steady worker, one that has seen Postgres up for a while:
-- after an outage its holder gets the time to record what happened.
CREATE FUNCTION release.unleased(leased_until timestamptz, steady boolean) RETURNS boolean
LANGUAGE sql STABLE RETURN leased_until IS NULL OR steady AND leased_until < release.now();

-- The first two columns of the index delivery_queue. Their callers inline them.
CREATE FUNCTION release.target_key(target text) RETURNS bigint LANGUAGE sql IMMUTABLE
AS $$ SELECT hashtextextended(target, 0) $$;
CREATE FUNCTION release.queue_key(account text, topic text, is_replay boolean, is_retry boolean)
RETURNS bigint LANGUAGE sql IMMUTABLE
AS $$ SELECT hashtextextended(account || E'\n' || topic, is_replay::integer + 2 * is_retry::integer) $$;

-- The deliveries of a target that are not parked, as that index knows them. Its callers inline it.
CREATE FUNCTION release.queued(target_name text)
RETURNS TABLE (
    queue bigint, account text, topic text, is_replay boolean, is_retry boolean,
    due timestamptz, event_id bigint, leased_until timestamptz
) LANGUAGE sql STABLE AS $$
    SELECT release.queue_key(account, topic, replay_id IS NOT NULL, calls > 0), account, topic,
           replay_id IS NOT NULL, calls > 0, coalesce(due_at, 'infinity'), event_id, leased_until
    FROM hookline.delivery
    WHERE release.target_key(target) = release.target_key(target_name) AND parked IS NULL
$$;

-- Each queue that has work which is neither parked nor leased, and when the first of that is due.
-- With a null `steady`, leased work counts too. It takes one step of the index for each queue.
CREATE FUNCTION release.survey(target_name text, steady boolean)
RETURNS TABLE (account text, topic text, is_replay boolean, is_retry boolean, due_at timestamptz)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH RECURSIVE head AS (
        (SELECT * FROM release.queued(target_name)
         WHERE steady IS NULL OR release.unleased(leased_until, steady) ORDER BY queue, due LIMIT 1)
        UNION ALL
        SELECT next.* FROM head, LATERAL (
            SELECT * FROM release.queued(target_name)
            WHERE queue > head.queue AND (steady IS NULL OR release.unleased(leased_until, steady))
            ORDER BY queue, due LIMIT 1) next
    ) SELECT account COLLATE "default", topic COLLATE "default", is_replay, is_retry, due FROM head;
END $$;

-- The queues whose first delivery has a lease that is in force, but ends before `ends_before`.
CREATE FUNCTION release.old_leases(target_name text, ends_before timestamptz)
RETURNS TABLE (account text, topic text, is_replay boolean, is_retry boolean, leased_until timestamptz)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT q.account, q.topic, q.is_replay, q.is_retry, head.leased_until
    FROM release.survey(target_name, NULL) q, LATERAL (
        SELECT d.leased_until FROM release.queued(target_name) d
        WHERE d.queue = release.queue_key(q.account, q.topic, q.is_replay, q.is_retry) AND d.due >= q.due_at
        ORDER BY d.due, d.event_id LIMIT 1) head
    WHERE head.leased_until BETWEEN release.now() AND ends_before;
END $$;

-- The deliveries of one queue that are free and due between two times. It is inlined in its callers.
CREATE FUNCTION release.due_in_queue(
    target_name text, account_name text, topic_name text, is_replay boolean, is_retry boolean,
    due_from timestamptz, due_until timestamptz, steady boolean
) RETURNS TABLE (
    place tid, due timestamptz, event_id bigint, body_size integer, lane uuid,
    queued_at timestamptz, batch bigint, batch_limit integer,
    is_approved boolean, is_lapsed boolean, is_fresh boolean -- still as intake wrote it
) LANGUAGE sql STABLE AS $$
    SELECT ctid, coalesce(due_at, 'infinity'), event_id, body_size, lane, queued_at, batch, batch_limit,
           hold_id IS NOT NULL, leased_until IS NOT NULL,
           calls + attempts + lapses = 0 AND num_nonnulls(key, lane, hold_id, replay_id, leased_until) = 0
    FROM hookline.delivery
    WHERE release.target_key(target) = release.target_key(target_name) AND target = target_name AND parked IS NULL
    AND release.queue_key(account, topic, replay_id IS NOT NULL, calls > 0)
        = release.queue_key(account_name, topic_name, is_replay, is_retry)
    AND coalesce(due_at, 'infinity') BETWEEN due_from AND due_until AND release.unleased(leased_until, steady)
$$;

-- Names the queues of those of `ids` that are due and free, as hints.
CREATE FUNCTION release.hints_for(target_name text, ids bigint[]) RETURNS json
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (
        SELECT json_agg(json_build_object('queue', to_jsonb(hint) - 'due_at' - 'count', 'due_at', due_at, 'count', count))
        FROM (
            SELECT d.account, d.topic, d.replay_id IS NOT NULL AS is_replay, d.calls > 0 AS is_retry,
                   min(d.due_at) AS due_at, count(*)
            FROM unnest(ids) id, LATERAL (SELECT * FROM delivery WHERE event_id = id AND target = target_name LIMIT 1) d
            WHERE d.parked IS NULL AND d.leased_until IS NULL GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4) hint);
END $$;
