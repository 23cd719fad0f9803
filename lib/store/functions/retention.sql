-- Expiring old events.

-- Until when events may lack a sighting. Receivers can run the older spec for a while.
CREATE FUNCTION release.unsighted_before(s source) RETURNS timestamptz LANGUAGE sql STABLE
RETURN coalesce(s.api_since + interval '15 min', 'infinity');

-- Keeps replays from opening deliveries for events that this transaction deletes. Like a replay's
-- own step, it comes before any lock on a target.
CREATE FUNCTION release.pause_replays() RETURNS void LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT FROM replay WHERE finished_at IS NULL OR in_flight > 0 ORDER BY id FOR NO KEY UPDATE
$$;

-- Deletes events that have no open work, with their history. Returns the rows by table.
CREATE FUNCTION release.forget(ids bigint[]) RETURNS jsonb LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    removed jsonb;
BEGIN
    WITH events AS (DELETE FROM event WHERE id = ANY (ids) RETURNING 1),
         outcomes AS (DELETE FROM outcome WHERE event_id = ANY (ids) RETURNING 1),
         attempts AS (DELETE FROM attempt WHERE event_id = ANY (ids) RETURNING 1),
         items AS (DELETE FROM item WHERE event_id = ANY (ids)),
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
CREATE FUNCTION release.expire_events(
    after_id bigint, age interval, redacting text[], redaction_topics text[],
    OUT next_id bigint, OUT removed bigint, OUT passed bigint
) LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    cutoff timestamptz := release.now() - age;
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
    PERFORM release.pause_replays();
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
            -- An item outlasts its parent, which would send it again if it were replayed.
            SELECT event_id FROM item WHERE event_id = ANY (old) AND (SELECT true FROM event WHERE id = parent_id)
            UNION ALL
            SELECT event_id FROM replay_entry p WHERE event_id = ANY (old)
            AND (SELECT finished_at IS NULL OR in_flight > 0 FROM replay WHERE id = p.replay_id)
            UNION ALL
            SELECT id FROM event e WHERE redacting <> '{}' AND topic = ANY (redaction_topics)
            AND id > after_id AND id <= (SELECT max(i) FROM unnest(old) i) AND source = ANY (redacting)
            AND (SELECT id FROM erasure WHERE request_id = e.id) IS NULL)
        ORDER BY 1);

    UPDATE source s SET unsighted_until = greatest(unsighted_until, lost.at) FROM (
        SELECT e.source, max(e.received_at) AS at FROM event e
        WHERE e.id = ANY (expired) AND e.conflicts_with IS NULL
        AND e.received_at < (SELECT release.unsighted_before(s) FROM source s WHERE name = e.source)
        AND (e.entity IS NULL OR (SELECT true FROM sighting WHERE entity = e.entity AND event_id = e.id) IS NULL)
        GROUP BY e.source
    ) lost WHERE s.name = lost.source;
    PERFORM release.unindex(expired, least(age, interval '1 hour'));
    removed := release.forget(expired) -> 'event';
    passed := passed - removed;
END $$;
