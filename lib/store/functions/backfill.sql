-- What a backfill needs to know of events that have arrived, and the pace of requests to an API.

-- The times that an action has arrived. They are found apart from the entity, whose key is the
-- spec's to change. A sighting that names no action may be of any under its topic.
CREATE FUNCTION release.sightings_of_action(action_ uuid, entity_ uuid, topic_ text) RETURNS SETOF sighting
LANGUAGE sql STABLE AS $$
    SELECT * FROM hookline.sighting WHERE action = action_
    UNION ALL
    SELECT * FROM hookline.sighting WHERE entity = entity_ AND topic = topic_ AND action IS NULL
$$;

-- `Sighted` in sighting.rs describes the columns. A webhook without a version, as a subscription
-- with few fields sends, stands for every change before it.
CREATE FUNCTION release.sighted(
    keys uuid[], topics text[], changes timestamptz[], entities uuid[], versions uuid[], actions uuid[]
) RETURNS TABLE (has_arrived boolean, version_topics text[])
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    FOR i IN 1..cardinality(keys) LOOP
        version_topics := ARRAY(
            SELECT DISTINCT s.topic FROM sighting s WHERE s.entity = entities[i] AND s.version = versions[i]);
        IF actions[i] IS NOT NULL THEN
            has_arrived := EXISTS (SELECT FROM release.sightings_of_action(actions[i], entities[i], topics[i]));
        ELSE
            has_arrived := topics[i] = ANY (version_topics) OR EXISTS (
                SELECT FROM sighting s WHERE s.entity = entities[i] AND s.topic = topics[i]
                AND s.version IS NULL AND s.at >= changes[i]);
        END IF;
        has_arrived := has_arrived OR EXISTS (SELECT FROM dedup d WHERE d.key = keys[i]);
        RETURN NEXT;
    END LOOP;
END $$;

-- A dedup key starts with six bytes of its webhook id's hash, whatever its account.
CREATE FUNCTION release.unknown_webhook_ids(ids text[]) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
    SELECT id FROM unnest(ids) id, left(encode(sha256(convert_to(id, 'UTF8')), 'hex'), 12) start
    WHERE (SELECT true FROM dedup
           WHERE key BETWEEN rpad(start, 32, '0')::uuid AND rpad(start, 32, 'f')::uuid LIMIT 1) IS NULL
$$;

-- Adds the next events to heard_topic. Returns the id to go on after, or null at the end.
CREATE FUNCTION release.note_heard(source_name text, after_id bigint) RETURNS bigint
LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off SET enable_bitmapscan = off
SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    page_size CONSTANT integer := 10000;
    next_id bigint;
    settled_id bigint;
BEGIN
    SELECT greatest(heard_until, after_id) INTO after_id FROM source WHERE name = source_name;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    WITH page AS MATERIALIZED (
        SELECT id, source, account, topic, origin, received_at FROM event
        WHERE id > after_id ORDER BY id LIMIT page_size
    ), noted AS (
        INSERT INTO heard_topic AS h
        SELECT source, account, topic, min(received_at), max(received_at) FROM page
        WHERE source = source_name AND origin = 'webhook' GROUP BY 1, 2, 3 ORDER BY 2, 3
        ON CONFLICT (source, account, topic) DO UPDATE
        SET first_at = least(h.first_at, excluded.first_at), last_at = greatest(h.last_at, excluded.last_at)
        WHERE excluded.first_at < h.first_at OR excluded.last_at > h.last_at
    ) SELECT CASE WHEN count(*) = page_size THEN max(id) END,
             -- Among young events, one with a lower id may yet commit.
             max(id) FILTER (WHERE received_at < release.now() - interval '1 min')
    INTO next_id, settled_id FROM page;
    UPDATE source SET heard_until = settled_id WHERE name = source_name AND heard_until < settled_id;
    RETURN next_id;
END $$;

-- The seconds until an account's API may be asked again. If they are within `horizon` that request
-- is the caller's, and the next may come `gap` later.
CREATE FUNCTION release.reserve_request(source_name text, account_name text, gap interval, horizon interval)
RETURNS double precision LANGUAGE plpgsql SET search_path FROM CURRENT SET lock_timeout = '5s' AS $$
DECLARE
    free_at timestamptz;
    wait interval;
BEGIN
    SET LOCAL synchronous_commit = off;
    INSERT INTO api_account (source, account) SELECT name, account_name FROM source WHERE name = source_name
    ON CONFLICT DO NOTHING;
    SELECT next_request_at INTO free_at FROM api_account
    WHERE source = source_name AND account = account_name FOR NO KEY UPDATE;
    free_at := greatest(free_at, release.clock());
    wait := free_at - release.clock();
    UPDATE api_account SET next_request_at = free_at + gap
    WHERE source = source_name AND account = account_name AND wait <= horizon;
    RETURN greatest(date_part('epoch', wait), 0);
END $$;

-- Records that a subscription has been made, and tells of it if it had been deleted.
CREATE FUNCTION release.record_subscription(source_name text, account_name text, topic text, is_repair boolean)
RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO audit (at, actor, action, subject, reason) VALUES (
        release.now(), 'hookline', 'subscribe',
        concat_ws(' ', 'source', source_name, nullif(account_name, ''), topic),
        CASE WHEN is_repair THEN 'the provider had deleted the subscription' END);
    IF is_repair THEN
        PERFORM release.gather('SubscriptionRepaired', source_name, '', topic, release.now(), '{}', '{}');
    END IF;
END $$;

-- Puts the whole payload in the place of its stub. The hash stays that of what was received.
CREATE FUNCTION release.replace_body(event_id_ bigint, new_size integer, new_body bytea) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET lock_timeout = '5s' AS $$
BEGIN
    PERFORM FROM target ORDER BY name FOR NO KEY UPDATE;
    UPDATE delivery SET body_size = new_size WHERE event_id = event_id_;
    UPDATE event SET body_size = new_size, body = new_body WHERE id = event_id_;
    INSERT INTO lookup_repeat (event_id) VALUES (event_id_) ON CONFLICT DO NOTHING;
END $$;
