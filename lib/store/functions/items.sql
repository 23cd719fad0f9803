-- The items of a target with `forEach`. Each is an event of its own, so retries, costs, holds, dead
-- letters and replays need know nothing of items.

-- Whether a target has had, or is about to get, an event.
CREATE FUNCTION release.is_known_to(event bigint, target_name text) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET enable_seqscan = off AS $$
BEGIN
    RETURN EXISTS (SELECT FROM delivery WHERE event_id = event AND target = target_name)
        OR EXISTS (SELECT FROM outcome WHERE event_id = event AND target = target_name);
END $$;

-- Opens deliveries for some items of a leased delivery's event. An item that the target knows is left
-- as it is, so doing this twice sends nothing twice. Returns when they are due, or null if the lease is lost.
CREATE FUNCTION release.open_items(
    target_name text, parent bigint, claim_fence bigint, identities uuid[], lanes uuid[], header_lines bytea[]
) RETURNS timestamptz LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    e event;
    moment timestamptz := release.now();
BEGIN
    PERFORM FROM target WHERE name = target_name FOR NO KEY UPDATE;
    IF (SELECT fence FROM delivery WHERE event_id = parent AND target = target_name) IS DISTINCT FROM claim_fence THEN
        RETURN NULL;
    END IF;
    -- Another target may be making the same events.
    SELECT * INTO e FROM event WHERE id = parent FOR NO KEY UPDATE;
    -- Events of one commit are ordered by id. Their items' ids follow whichever target splits first, so
    -- those are set apart by time.
    e.received_at := e.received_at + interval '1 microsecond' * (
        SELECT count(*) FROM event WHERE received_at = e.received_at AND id < parent);
    e.conflicts_with := NULL;
    e.unrouted := false;
    e.custom_key := true; -- no dedup key leads to an item, so a search by webhook id needs this
    FOR i IN 1..cardinality(identities) LOOP
        e.id := (SELECT event_id FROM item WHERE parent_id = parent AND identity = identities[i]);
        IF e.id IS NULL THEN
            e.id := nextval('event_id');
            e.entity := lanes[i];
            e.headers := header_lines[i];
            INSERT INTO event VALUES (e.*);
            INSERT INTO item (parent_id, identity, event_id) VALUES (parent, identities[i], e.id);
        END IF;
        IF NOT release.is_known_to(e.id, target_name) THEN
            INSERT INTO delivery (event_id, target, account, topic, arrived_at, queued_at, due_at, body_size, lane)
            VALUES (e.id, target_name, e.account, e.topic, e.received_at, moment, moment, e.body_size, lanes[i]);
        END IF;
    END LOOP;
    RETURN moment;
END $$;
