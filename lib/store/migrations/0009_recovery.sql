ALTER TABLE source
    ADD api_since timestamptz, -- null without `api`; events have sightings from about then
    ADD api_next_at timestamptz, -- the next free turn at its API, over all workers
    ADD forgotten_until timestamptz, -- dedup keys and sightings may have expired up to then
    ADD unsighted_until timestamptz, -- the last event that expired without ever having a sighting
    ADD backfill_scheduled_at timestamptz,
    ADD backfill_memory jsonb NOT NULL DEFAULT '{}';

-- Until when events may lack a sighting. Receivers can run the older spec for a while.
CREATE FUNCTION unsighted_before(s source) RETURNS timestamptz LANGUAGE sql STABLE
RETURN coalesce(s.api_since + interval '15 min', 'infinity');

CREATE TABLE backfill_run (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source text NOT NULL,
    scheduled boolean NOT NULL,
    since timestamptz, -- null goes on from the watermarks
    checked bigint NOT NULL DEFAULT 0,
    missing bigint NOT NULL DEFAULT 0,
    error text,
    warnings text[] NOT NULL DEFAULT '{}',
    missing_subscriptions text[] NOT NULL DEFAULT '{}',
    requested_at timestamptz NOT NULL DEFAULT now(),
    started_at timestamptz,
    finished_at timestamptz
);
CREATE INDEX backfill_run_open ON backfill_run (id) WHERE finished_at IS NULL;
CREATE INDEX backfill_run_finished ON backfill_run (source, id) WHERE finished_at IS NOT NULL;

-- A request to erase. It stays afterwards, to keep a backfill from bringing the payloads back.
CREATE TABLE erasure (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    account text, -- null where the provider's request named nothing to erase
    subject uuid[], -- digests of what identifies the customer; null for the whole account
    source text, -- null for all
    request_id bigint UNIQUE, -- the event that asked for it
    last_event_id bigint NOT NULL,
    dry_run boolean NOT NULL DEFAULT false,
    checked bigint NOT NULL DEFAULT 0,
    removed jsonb NOT NULL DEFAULT '{}', -- rows by table
    requested_at timestamptz NOT NULL DEFAULT now(),
    started_at timestamptz,
    finished_at timestamptz
);
CREATE INDEX erasure_open ON erasure (id) WHERE finished_at IS NULL;
CREATE INDEX erasure_by_account ON erasure (lower(account));

-- Keeps replays from opening deliveries for events that this transaction deletes. Like a replay's
-- own step, it comes before any lock on a target.
CREATE FUNCTION pause_replays() RETURNS void LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT FROM replay WHERE finished_at IS NULL OR in_flight > 0 ORDER BY id FOR NO KEY UPDATE
$$;

-- Deletes events that have no open work, with their history. Returns the rows by table.
CREATE FUNCTION forget(ids bigint[]) RETURNS jsonb LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    removed jsonb;
BEGIN
    WITH events AS (DELETE FROM event WHERE id = ANY (ids) RETURNING 1),
         outcomes AS (DELETE FROM outcome WHERE event_id = ANY (ids) RETURNING 1),
         attempts AS (DELETE FROM attempt WHERE event_id = ANY (ids) RETURNING 1),
         holds AS (DELETE FROM hold WHERE event_id = ANY (ids) RETURNING 1),
         letters AS (DELETE FROM dead_letter WHERE event_id = ANY (ids) RETURNING 1)
    SELECT jsonb_build_object(
        'event', (SELECT count(*) FROM events), 'outcome', (SELECT count(*) FROM outcomes),
        'attempt', (SELECT count(*) FROM attempts), 'hold', (SELECT count(*) FROM holds),
        'dead_letter', (SELECT count(*) FROM letters))
    INTO removed;
    RETURN removed;
END $$;

-- Expires what it can of the next few events after `after_id`. `next_id` is null once they are too
-- young. Redaction requests of the `redacting` sources wait until they have been read.
CREATE FUNCTION expire_events(
    after_id bigint, age interval, redacting text[], OUT next_id bigint, OUT removed bigint, OUT passed bigint
) LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    cutoff timestamptz := now() - age;
    old bigint[];
    expired bigint[];
BEGIN
    SELECT coalesce(array_agg(id) FILTER (WHERE received_at < cutoff), '{}'),
           CASE WHEN max(id) = max(id) FILTER (WHERE received_at < cutoff) THEN max(id) END
    INTO old, next_id FROM (
        SELECT id, received_at, sum(body_size) OVER (ORDER BY id) - body_size AS before
        FROM (SELECT id, received_at, body_size FROM event WHERE id > after_id ORDER BY id LIMIT 1000) ahead
    ) page WHERE before < 16 << 20;
    removed := 0;
    passed := cardinality(old);
    IF old = '{}' THEN
        RETURN;
    END IF;

    SET LOCAL synchronous_commit = off;
    PERFORM pause_replays();
    -- One statement, so that work which moves from one table to another is seen in either.
    expired := ARRAY(
        SELECT unnest(old)
        EXCEPT (
            SELECT event_id FROM delivery WHERE event_id = ANY (old)
            UNION ALL
            SELECT event_id FROM outcome WHERE event_id = ANY (old) AND at >= cutoff
            UNION ALL
            SELECT event_id FROM dead_letter WHERE event_id = ANY (old)
            AND (status IN ('pending_review', 'replaying') OR reviewed_at >= cutoff)
            UNION ALL
            SELECT event_id FROM replay_entry p WHERE event_id = ANY (old)
            AND (SELECT finished_at IS NULL OR in_flight > 0 FROM replay WHERE id = p.replay_id)
            UNION ALL
            SELECT id FROM event e WHERE redacting <> '{}' AND topic IN ('customers/redact', 'shop/redact')
            AND id > after_id AND id <= (SELECT max(i) FROM unnest(old) i) AND source = ANY (redacting)
            AND (SELECT id FROM erasure WHERE request_id = e.id) IS NULL)
        ORDER BY 1);

    UPDATE source s SET unsighted_until = greatest(unsighted_until, lost.at) FROM (
        SELECT e.source, max(e.received_at) AS at FROM event e
        WHERE e.id = ANY (expired) AND e.conflicts_with IS NULL
        AND e.received_at < (SELECT unsighted_before(s) FROM source s WHERE name = e.source)
        AND (e.entity IS NULL OR (SELECT true FROM sighting WHERE entity = e.entity AND event_id = e.id) IS NULL)
        GROUP BY e.source
    ) lost WHERE s.name = lost.source;
    removed := forget(expired) -> 'event';
    passed := passed - removed;
END $$;

-- Adds to an erasure's report.
CREATE FUNCTION count_erased(erasure_id bigint, seen bigint, counts jsonb) RETURNS void
LANGUAGE sql SET search_path FROM CURRENT AS $$
    UPDATE erasure SET checked = checked + seen, removed = removed || (
        SELECT coalesce(jsonb_object_agg(key, value::bigint + coalesce(removed -> key, '0')::bigint), '{}')
        FROM jsonb_each(counts) WHERE value::bigint > 0)
    WHERE id = erasure_id
$$;

-- Deletes events whatever their state, with all that quotes them. Their dedup keys and sightings,
-- which are digests, stay. A dry run does the same and takes it back.
CREATE FUNCTION erase(erasure_id bigint, seen bigint, ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    cancelled delivery[];
    causes text[];
    counts jsonb := '{}';
BEGIN
    IF ids <> '{}' THEN
        BEGIN
            PERFORM pause_replays();
            PERFORM FROM target ORDER BY name FOR NO KEY UPDATE;
            WITH gone AS (DELETE FROM delivery d WHERE event_id = ANY (ids) RETURNING d)
            SELECT coalesce(array_agg(d), '{}') INTO cancelled FROM gone;
            PERFORM wake_lanes(target, array_agg(lane)) FROM unnest(cancelled) WHERE lane IS NOT NULL GROUP BY target;

            UPDATE replay SET sample = (
                SELECT coalesce(jsonb_agg(entry), '[]') FROM jsonb_array_elements(sample) entry
                WHERE (entry -> 'event_id')::bigint <> ALL (ids))
            WHERE EXISTS (SELECT FROM jsonb_array_elements(sample) entry WHERE (entry -> 'event_id')::bigint = ANY (ids));
            causes := ARRAY(SELECT DISTINCT cause FROM dead_letter WHERE event_id = ANY (ids));
            UPDATE replay SET selector = selector || '{"cause": "[erased]"}'
            WHERE phase <> 'Pending' AND selector ->> 'cause' = ANY (causes);
            -- The news still goes out. Counting an attempt keeps it apart from rows that gather.
            UPDATE notification SET cause = '', attempts = greatest(attempts, 1), retry_at = coalesce(retry_at, now())
            WHERE cause <> '' AND (event_ids && erase.ids OR cause = ANY (causes));
            counts := forget(ids) || jsonb_build_object('delivery', cardinality(cancelled));

            IF (SELECT dry_run FROM erasure WHERE id = erasure_id) THEN
                RAISE SQLSTATE 'HL001';
            END IF;
        EXCEPTION WHEN SQLSTATE 'HL001' THEN
            NULL;
        END;
    END IF;
    PERFORM count_erased(erasure_id, seen, counts);
END $$;

-- `Status` in status.rs describes the fields.
CREATE FUNCTION pipeline_status() RETURNS json
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET jit = off AS $$
BEGIN RETURN (
    WITH work AS (
        SELECT target,
               count(*) AS backlog,
               count(*) FILTER (WHERE due_at <= now() AND unleased(leased_until, true)) AS ready,
               count(*) FILTER (WHERE leased_until >= now()) AS in_flight,
               count(*) FILTER (WHERE due_at > now()) AS retrying,
               count(*) FILTER (WHERE parked = 'approval') AS held,
               count(*) FILTER (WHERE parked = 'budget') AS over_budget,
               count(*) FILTER (WHERE parked = 'lane') AS behind_entity,
               min(queued_at) AS oldest_queued_at,
               min(due_at) FILTER (WHERE due_at <= now() AND unleased(leased_until, true)) AS ready_since
        FROM delivery GROUP BY target
    ), dead AS (
        SELECT target, count(*) AS dead_letters, min(failed_at) AS oldest_dead_letter_at
        FROM dead_letter WHERE status = 'pending_review' GROUP BY target
    ), targets AS (
        SELECT t.name, t.removed, t.suspended, t.last_error, t.delivered, t.failed AS failed_calls,
               coalesce(backlog, 0) AS backlog, coalesce(ready, 0) AS ready, coalesce(in_flight, 0) AS in_flight,
               coalesce(retrying, 0) AS retrying, coalesce(held, 0) AS held, coalesce(over_budget, 0) AS over_budget,
               coalesce(behind_entity, 0) AS behind_entity, oldest_queued_at, ready_since,
               (SELECT max(seen_at) FROM seat WHERE target = t.name) AS attended_at,
               coalesce(dead_letters, 0) AS dead_letters, oldest_dead_letter_at,
               t.opened_at AS breaker_opened_at,
               CASE WHEN t.paused_until > now() THEN t.paused_until END AS paused_until,
               coalesce(t.next_call_at > now(), false) AS rate_limited,
               CASE WHEN t.budget_limit IS NOT NULL THEN spent(t)::text END AS spent
        FROM target t LEFT JOIN work ON work.target = t.name LEFT JOIN dead ON dead.target = t.name
        WHERE NOT t.removed OR backlog > 0 OR dead_letters > 0
        ORDER BY t.name
    ), sources AS (
        SELECT s.*,
               (SELECT count(*) FROM quarantine WHERE source = s.name) AS quarantined,
               (SELECT to_json(r) FROM backfill_run r WHERE source = s.name AND finished_at IS NOT NULL
                ORDER BY id DESC LIMIT 1) AS backfill,
               ARRAY(
                   SELECT DISTINCT topic FROM event e
                   WHERE unrouted AND topic IN ('customers/data_request', 'customers/redact', 'shop/redact')
                   AND source = s.name AND NOT EXISTS (SELECT FROM outcome WHERE event_id = e.id)
               ) AS unrouted_compliance_topics
        FROM source s ORDER BY s.name
    )
    SELECT json_build_object(
        'now', now(),
        'targets', ARRAY(SELECT to_json(targets) FROM targets),
        'sources', ARRAY(SELECT to_json(sources) FROM sources))
); END $$;
