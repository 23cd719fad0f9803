-- One delivery at a time for each entity, in order of arrival.

-- Requests that arrived after `until` may yet get in ahead of events that are already stored. A
-- null source stands for all. Usually there is no row.
CREATE FUNCTION release.order_known_until() RETURNS TABLE (source text, until timestamptz)
LANGUAGE sql STABLE AS $$
    -- New secrets may show requests in the quarantine to be genuine. The wait for that is bounded,
    -- as no worker may ever get those secrets.
    SELECT s.name, least(
        (SELECT min(received_at) FROM hookline.quarantine q
         WHERE q.source = s.name AND q.checked_with < s.secrets),
        (SELECT min(received_at) FROM hookline.quarantine q
         WHERE q.source = s.name AND q.checked_with > s.secrets),
        -- Receivers write to the quarantine a moment after they refuse.
        CASE WHEN s.last_rejected_at > release.now() - interval '30 s' THEN release.now() - interval '1 s' END)
    FROM hookline.source s WHERE s.name >= '' AND s.secrets_changed_at > release.now() - interval '10 min'
    UNION ALL
    -- The spool may hold earlier events than those that were stored while it was not empty.
    SELECT NULL, min(since) - interval '1 microsecond' FROM hookline.spool_wait
$$;

-- Those of `ids` whose lane may still get an earlier event.
CREATE FUNCTION release.too_early(t target, ids bigint[]) RETURNS bigint[]
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
DECLARE
    first_unsorted bigint;
    early bigint[] := '{}';
    known record;
BEGIN
    IF t.sorted_through IS NOT NULL THEN
        SELECT event_id INTO first_unsorted FROM delivery
        WHERE event_id > t.sorted_through AND target = t.name AND (lane IS NULL OR t.is_rekeyed)
        ORDER BY event_id LIMIT 1;
        early := ARRAY(SELECT id FROM unnest(ids) id WHERE id >= first_unsorted);
    END IF;
    FOR known IN SELECT * FROM release.order_known_until() WHERE until IS NOT NULL LOOP
        early := early || ARRAY(
            SELECT id FROM event
            WHERE id = ANY (ids) AND coalesce(source = known.source, true)
            AND coalesce(received_at, '-infinity') > known.until); -- hidden from the index on time
    END LOOP;
    RETURN early;
END $$;

-- Gives each free lane to its first delivery. Takes the others of those just leased back, and
-- returns them. They are parked behind that one, or put off for a moment if it is not yet known.
CREATE FUNCTION release.park_behind_lanes(t target, ids bigint[], lanes uuid[]) RETURNS bigint[]
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    early bigint[] := release.too_early(t, ARRAY(SELECT id FROM unnest(ids, lanes) w (id, lane) WHERE lane IS NOT NULL));
    taken bigint[];
    behind bigint[];
BEGIN
    IF early <> '{}' THEN
        UPDATE delivery SET due_at = release.now() + interval '250 ms', leased_until = NULL, fence = NULL
        WHERE event_id = ANY (early) AND target = t.name;
    END IF;
    IF t.ordered_since IS NOT NULL THEN
        PERFORM release.drop_stale_lanes(t, lanes);
    END IF;
    WITH took AS (
        INSERT INTO lane AS l (key, target, holder, at)
        SELECT d.lane, t.name, d.event_id, release.now() FROM delivery d
        WHERE d.event_id = ANY (ids) AND d.target = t.name AND d.event_id <> ALL (early)
        AND num_nonnulls(d.lane) = 1 -- hidden from the indexes on lanes
        AND (SELECT event_id FROM delivery WHERE lane = d.lane AND target = t.name
             AND (coalesce(arrived_at, queued_at), event_id) < (coalesce(d.arrived_at, d.queued_at), d.event_id)
             ORDER BY coalesce(arrived_at, queued_at) DESC, event_id DESC LIMIT 1) IS NULL
        ON CONFLICT (key, target) DO UPDATE SET holder = excluded.holder, at = release.now(),
            (sent_event, newest_event, newest_at) = (SELECT sent_event, newest_event, newest_at FROM release.caught_up(l))
        WHERE (SELECT lane FROM delivery WHERE event_id = l.holder AND target = t.name) IS DISTINCT FROM l.key
        RETURNING holder
    ) SELECT coalesce(array_agg(holder), '{}') INTO taken FROM took;

    behind := ARRAY(
        SELECT w.event_id FROM unnest(ids, lanes) w (event_id, lane)
        WHERE w.lane IS NOT NULL AND w.event_id <> ALL (taken || early)
        AND (SELECT holder FROM lane WHERE key = w.lane AND target = t.name) IS DISTINCT FROM w.event_id);
    IF behind <> '{}' THEN
        UPDATE delivery SET parked = 'lane', due_at = NULL, leased_until = NULL, fence = NULL
        WHERE event_id = ANY (behind) AND target = t.name;
    END IF;
    RETURN ARRAY(SELECT unnest(behind) UNION SELECT unnest(early));
END $$;

-- Makes the first delivery of each lane due, if it was parked. Whatever deletes a delivery calls this.
CREATE FUNCTION release.wake_lanes(target_name text, lanes uuid[]) RETURNS bigint[]
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_sort = off AS $$
DECLARE
    woken bigint[] := ARRAY(
        SELECT next.event_id FROM (SELECT DISTINCT unnest(lanes)) distinct_lanes (freed), LATERAL (
            SELECT event_id, parked FROM delivery WHERE lane = freed AND target = target_name
            ORDER BY coalesce(arrived_at, queued_at), event_id LIMIT 1
        ) next WHERE next.parked = 'lane');
BEGIN
    IF woken <> '{}' THEN
        UPDATE delivery SET parked = NULL, due_at = release.now() WHERE event_id = ANY (woken) AND target = target_name;
    END IF;
    RETURN woken;
END $$;

-- Workers of 0.1.0 sort lanes by id. While they run, each side may park the other's first delivery.
CREATE FUNCTION release.wake_disputed_lanes() RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    stuck record;
BEGIN
    IF NOT EXISTS (SELECT FROM release WHERE name = '') THEN
        RETURN;
    END IF;
    FOR stuck IN
        SELECT target, array_agg(lane) AS lanes FROM (
            SELECT target, lane FROM delivery WHERE lane IS NOT NULL GROUP BY target, lane
            HAVING every(parked IS NOT DISTINCT FROM 'lane')) parked
        GROUP BY target ORDER BY target
    LOOP
        PERFORM FROM target WHERE name = stuck.target FOR NO KEY UPDATE;
        PERFORM release.wake_lanes(stuck.target, stuck.lanes);
    END LOOP;
END $$;
