-- Storing what has arrived.

-- While the quarantine is recovered, events do not enter in order of arrival. So an entity may have
-- changed between a stored event and an arrival with the same body, although nothing shows it yet.
-- `arrived_at` is null for an arrival of this moment.
CREATE FUNCTION release.may_miss_changes(source_name text, arrived_at timestamptz, stored_id bigint)
RETURNS boolean LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    IF arrived_at IS NULL THEN
        RETURN EXISTS (
            SELECT FROM release.order_known_until() known
            WHERE known.source = source_name AND known.until < release.now() - interval '1 s');
    END IF;
    RETURN EXISTS (SELECT FROM event WHERE id = stored_id AND received_at > arrived_at)
        AND EXISTS (SELECT FROM quarantine WHERE source = source_name AND received_at = arrived_at);
END $$;

-- Stores a batch of arrivals, given column by column, and opens their deliveries.
-- Returns, by position, the id of each arrival that was stored, and for each that met an earlier
-- event, that event's id. A conflict has both.
CREATE FUNCTION release.accept(
    keys uuid[], custom_keys boolean[], shared_keys boolean[], fingerprints bigint[], windows_s integer[],
    entities uuid[], versions uuid[], actions uuid[], tracked boolean[],
    times timestamptz[], sources text[], topics text[], accounts text[], webhook_ids text[],
    origins text[], sizes integer[], hashes bytea[], header_lines bytea[], bodies bytea[],
    routed boolean[], route_arrivals integer[], route_targets text[], route_ordered boolean[],
    receipts uuid[], receipt_times timestamptz[], behind_spool boolean, has_delays boolean,
    OUT stored bigint[], OUT originals bigint[], OUT queued_at timestamptz, OUT has_0_1_0 boolean
) LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    n integer := cardinality(keys);
    -- Whether more than its key can decide that an arrival is a duplicate.
    needs_history boolean := true = ANY (tracked) OR 0 <= ANY (windows_s);
    -- What lies in the spool may have changed these arrivals' entities.
    may_miss_spooled boolean := behind_spool AND num_nonnulls(VARIADIC times) = 0;
    ids bigint[];
    known integer[] := '{}';
    winners bigint[];
    winner bigint;
BEGIN
    queued_at := release.now();
    has_0_1_0 := EXISTS (SELECT FROM release WHERE name = '');
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;

    -- A statement that was held up must not put its events after those that were spooled meanwhile.
    IF release.now() - interval '1 s' > ANY (receipt_times) THEN
        times := ARRAY(SELECT coalesce(times[i], receipt_times[i]) FROM generate_series(1, n) i ORDER BY i);
    END IF;
    IF behind_spool THEN
        INSERT INTO spool_wait (since) SELECT least(min(t), release.now()) FROM unnest(times) t;
    END IF;

    IF needs_history THEN
        PERFORM pg_advisory_xact_lock(lock) FROM (
            SELECT DISTINCT uuid_hash_extended(subject, 0) AS lock FROM (
                SELECT coalesce(entities[i], keys[i]) FROM generate_series(1, n) i
                WHERE tracked[i] OR windows_s[i] IS NOT NULL
                UNION ALL SELECT unnest(array_remove(actions, NULL))
            ) subjects (subject) ORDER BY 1
        ) sorted;
        FOR i IN 1..n LOOP
            IF windows_s[i] IS NOT NULL AND EXISTS (SELECT FROM dedup d WHERE d.key = receipts[i]) THEN
                known := known || i;
                CONTINUE;
            END IF;
            -- Without an id, the same body is a new event after the provider has stopped retrying,
            -- or if the entity changed in between and its version does not show this one to be old.
            IF windows_s[i] IS NOT NULL THEN
                DELETE FROM dedup d WHERE d.key = keys[i] AND (
                    d.at < coalesce(times[i], release.now()) - make_interval(secs => windows_s[i])
                    OR EXISTS (
                        SELECT FROM sighting s WHERE s.entity = entities[i] AND s.event_id > d.event_id
                        AND (versions[i] IS NULL OR s.version = versions[i] AND s.topic = topics[i]))
                    OR entities[i] IS NOT NULL AND (
                        may_miss_spooled OR release.may_miss_changes(sources[i], times[i], d.event_id)));
            END IF;
            -- A backfilled event and the webhook that it stands for are one, whichever comes first.
            -- Once no webhook can be that late, the action has happened a second time.
            IF tracked[i] AND actions[i] IS NULL AND EXISTS (
                SELECT FROM sighting s WHERE s.entity = entities[i] AND s.version = versions[i]
                AND s.topic = topics[i] AND 'backfill' IN (origins[i], s.origin)
            ) OR actions[i] IS NOT NULL AND EXISTS (
                SELECT FROM release.sightings_of_action(actions[i], entities[i], topics[i]) s
                WHERE (s.action IS NOT NULL OR origins[i] = 'backfill' OR s.version = versions[i])
                AND (origins[i] = 'backfill' OR s.origin = 'backfill' AND (
                    s.version = versions[i] OR s.at > coalesce(times[i], release.now()) - interval '3 d'))
            ) THEN
                known := known || i;
            END IF;
        END LOOP;
    END IF;

    ids := ARRAY(SELECT nextval('event_id') FROM generate_series(1, n));
    stored := ids;
    originals := array_fill(NULL::bigint, ARRAY[n]);

    -- Only a key without an id is ever given up, so only then must the receipt be remembered too.
    IF 0 <= ANY (windows_s) THEN
        INSERT INTO dedup (key, event_id, at)
        SELECT receipts[i], ids[i], release.now() FROM generate_series(1, n) i
        WHERE windows_s[i] IS NOT NULL AND receipts[i] IS NOT NULL ON CONFLICT DO NOTHING;
    END IF;

    -- In key order, so that racing batches wait for each other and never deadlock. Most batches hold
    -- no duplicate, and for them a plain insert is a third quicker.
    winners := ids;
    IF known <> '{}' THEN
        winners := ARRAY(SELECT ids[i] FROM generate_series(1, n) i WHERE i <> ALL (known));
    END IF;
    BEGIN
        INSERT INTO dedup (key, event_id, fingerprint, at)
        SELECT keys[i], ids[i], fingerprints[i], queued_at FROM generate_series(1, n) i
        WHERE i <> ALL (known) ORDER BY 1;
    EXCEPTION WHEN unique_violation THEN
        WITH won AS (
            INSERT INTO dedup (key, event_id, fingerprint, at)
            SELECT keys[i], ids[i], fingerprints[i], queued_at FROM generate_series(1, n) i
            WHERE i <> ALL (known) ORDER BY 1, 2
            ON CONFLICT DO NOTHING RETURNING event_id
        ) SELECT coalesce(array_agg(event_id), '{}') INTO winners FROM won;
    END;

    IF cardinality(winners) < n THEN
        -- A conflict is deduplicated too, under its key and body together.
        WITH first AS MATERIALIZED (
            SELECT i, d.event_id, d.fingerprint FROM generate_series(1, n) i
            LEFT JOIN LATERAL (
                SELECT * FROM dedup WHERE key = keys[i] AND event_id <> ids[i] LIMIT 1
            ) d ON true
        ), won AS (
            INSERT INTO dedup (key, event_id)
            SELECT encode(substr(sha256(uuid_send(keys[i]) || hashes[i]), 1, 16), 'hex')::uuid, ids[i]
            FROM first WHERE fingerprint <> fingerprints[i] ORDER BY 1, 2
            ON CONFLICT DO NOTHING RETURNING event_id
        ) SELECT winners || ARRAY(SELECT event_id FROM won), ARRAY(SELECT event_id FROM first ORDER BY i)
        INTO winners, originals;

        -- Where events share an id, another body is no conflict. Search cannot find it by its key.
        IF true = ANY (shared_keys) THEN
            FOR i IN 1..n LOOP
                IF shared_keys[i] AND originals[i] IS NOT NULL AND ids[i] = ANY (winners) THEN
                    originals[i] := NULL;
                    custom_keys[i] := true;
                END IF;
            END LOOP;
        END IF;

        stored := array_fill(NULL::bigint, ARRAY[n]);
        FOREACH winner IN ARRAY winners LOOP
            stored[width_bucket(winner, ids)] := winner;
        END LOOP;
    END IF;

    PERFORM release.count_stored(sources, stored);
    INSERT INTO event (id, received_at, conflicts_with, entity, body_size, unrouted, custom_key,
                       source, topic, account, webhook_id, origin, body_sha256, headers, body)
    SELECT stored[i], coalesce(times[i], queued_at), originals[i], entities[i], sizes[i],
           NOT routed[i] AND originals[i] IS NULL, custom_keys[i], sources[i], topics[i], accounts[i],
           webhook_ids[i], origins[i], hashes[i], header_lines[i], bodies[i]
    FROM generate_series(1, n) i WHERE stored[i] IS NOT NULL;

    INSERT INTO delivery (event_id, target, account, topic, arrived_at, queued_at, due_at, body_size, lane)
    SELECT stored[i], target, accounts[i], topics[i], times[i], queued_at, queued_at, sizes[i],
           CASE WHEN ordered THEN entities[i] END
    FROM unnest(route_arrivals, route_targets, route_ordered) route (i, target, ordered)
    WHERE stored[i] IS NOT NULL AND originals[i] IS NULL;

    IF has_delays THEN
        PERFORM release.delay_new(stored);
    END IF;
    IF needs_history THEN
        INSERT INTO sighting (entity, event_id, version, action, topic, origin)
        SELECT entities[i], stored[i], versions[i], actions[i], topics[i], origins[i]
        FROM generate_series(1, n) i WHERE tracked[i] AND stored[i] IS NOT NULL AND originals[i] IS NULL;
    END IF;
END $$;
