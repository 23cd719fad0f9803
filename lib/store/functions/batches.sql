-- Leasing and recording batches. A batch takes one of a plan's places, however many members it has.

-- Leases up to `counts` batches of each queue, one of each in every round. It is part of `claim`, which
-- describes the arguments. `LeasedBatches` in batches.rs describes `batches`. The first two results
-- name only the probe.
CREATE FUNCTION release.lease_batches(
    t target, batching jsonb, accounts text[], topics text[], replays boolean[], retries boolean[],
    froms timestamptz[], counts integer[], has_probe boolean,
    moment timestamptz, steady boolean, new_fence bigint, lease_time interval,
    OUT found_asks integer[], OUT found_ids bigint[], OUT leased integer, OUT batches json
) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    terms release.batching := jsonb_populate_record(NULL::release.batching, batching);
    own_terms release.batching;
    rooms integer[] := terms.rooms;
    -- A hint names only what is new, and what waits for a fuller batch is older.
    waiting_from timestamptz := moment - (terms.wait_ms + 1000) * interval '1 ms';
    -- These bound the answer, the time under the lock, and the worker's memory.
    rows_left integer := 2000;
    bytes_left bigint := 16 << 20;
    is_probe boolean;
    next record;
    ids bigint[];
    bytes bigint;
    is_lapsed boolean;
    is_fresh boolean;
    is_run boolean;
    found_batches json[] := '{}';
    looks json[] := '{}';
BEGIN
    froms := ARRAY(SELECT least(due_from, waiting_from) FROM unnest(froms) due_from);
    WHILE 0 < ANY (counts) LOOP
        FOR ask IN 1..cardinality(counts) LOOP
            CONTINUE WHEN counts[ask] = 0;
            is_probe := has_probe AND ask = cardinality(counts);
            IF rows_left <= 0 OR bytes_left <= 0 THEN
                -- A probe is last in the plan, so a busy target would never get to it.
                IF NOT is_probe OR rows_left < -2000 THEN
                    looks := looks || json_build_object('ask', ask - 1, 'at', moment, 'from', froms[ask]);
                    counts[ask] := 0;
                    CONTINUE;
                END IF;
            END IF;

            own_terms := terms;
            IF is_probe AND terms.probes_singly THEN
                own_terms.most_events := 1;
            END IF;
            SELECT * INTO next FROM release.next_batch(
                t, own_terms, accounts[ask], topics[ask], replays[ask], retries[ask], froms[ask], moment, steady);
            froms[ask] := coalesce(next.first_due, froms[ask]);
            rows_left := rows_left - next.parked_count - 1;
            SELECT array_agg(m.event_id), sum(m.body_size), bool_or(m.is_lapsed), every(m.is_fresh),
                   count(*) FILTER (WHERE m.is_fresh AND m.lane = next.members[1].lane) = count(*) - 1
            INTO ids, bytes, is_lapsed, is_fresh, is_run FROM unnest(next.members) m;
            -- A body that is larger than any room goes when the room is as large as it gets.
            IF least(bytes, 16 << 20) > rooms[ask] AND ids IS NOT NULL THEN
                ids := NULL;
                next.again_at := moment + interval '100 ms';
            END IF;

            IF ids IS NOT NULL THEN
                -- Followers stay parked, so that no index changes.
                UPDATE delivery SET leased_until = moment + lease_time, fence = new_fence,
                    lapses = lapses + (leased_until IS NOT NULL)::integer
                WHERE event_id = ANY (ids) AND target = t.name;
                found_batches := found_batches || json_build_object(
                    'ask', ask - 1, 'due_at', next.first_due, 'event_ids', ids, 'bytes', bytes,
                    'is_taken_over', is_lapsed, 'is_fresh', is_fresh, 'is_run', is_run,
                    'is_part', next.size_limit IS NOT NULL,
                    'id', next.recorded, 'key', (SELECT key FROM batch WHERE id = next.recorded));
                IF is_probe THEN
                    found_asks := ARRAY[ask];
                    found_ids := ids[:1];
                END IF;
                counts[ask] := counts[ask] - 1;
                rooms[ask] := rooms[ask] - bytes;
                rows_left := rows_left - cardinality(ids);
                bytes_left := bytes_left - bytes;
            ELSIF next.again_at IS NULL THEN
                counts[ask] := 0;
            ELSIF next.again_at > moment THEN
                looks := looks || json_build_object('ask', ask - 1, 'at', next.again_at, 'from', froms[ask]);
                counts[ask] := 0;
            END IF;
        END LOOP;
    END LOOP;
    leased := cardinality(found_batches);
    batches := json_build_object('batches', found_batches, 'looks', looks);
END $$;

-- Records batches of a worker's leased deliveries, in place of the one that they were of. Returns whether
-- all of those were still its own. `skipped` are sorted, and end here for their `reasons`.
CREATE FUNCTION release.record_batches(
    target_name text, claim_fence bigint, replaced bigint, batches jsonb, skipped bigint[], reasons text[]
) RETURNS boolean LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    b record;
    new_id bigint;
    kept integer;
BEGIN
    PERFORM FROM target WHERE name = target_name FOR NO KEY UPDATE;
    IF replaced IS NOT NULL THEN
        PERFORM release.break_up_batch(replaced);
    END IF;
    FOR b IN SELECT * FROM jsonb_to_recordset(batches) given (key uuid, event_ids bigint[]) LOOP
        INSERT INTO batch (at, key, target, members) VALUES (release.now(), b.key, target_name, b.event_ids)
        RETURNING id INTO new_id;
        UPDATE delivery SET batch = new_id WHERE event_id = ANY (b.event_ids) AND target = target_name AND fence = claim_fence;
        GET DIAGNOSTICS kept = ROW_COUNT;
        IF kept < cardinality(b.event_ids) THEN
            RAISE SQLSTATE 'HL001';
        END IF;
    END LOOP;
    IF skipped <> '{}' THEN
        PERFORM release.finish(
            target_name, skipped, array_fill(claim_fence, ARRAY[cardinality(skipped)]),
            array_fill('skipped'::text, ARRAY[cardinality(skipped)]), reasons, NULL, NULL, NULL, '{}');
    END IF;
    RETURN true;
EXCEPTION WHEN SQLSTATE 'HL001' THEN
    RETURN false;
END $$;

-- `BatchStatus` in batches.rs describes the results.
CREATE FUNCTION release.batch_status(
    target_name text, batching jsonb,
    OUT gathering bigint, OUT gathering_since timestamptz, OUT ready_since timestamptz, OUT calls bigint
) LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    terms release.batching := jsonb_populate_record(NULL::release.batching, batching);
    moment timestamptz := release.now();
BEGIN
    SELECT coalesce(sum(total) FILTER (WHERE ripe_at > moment), 0),
           min(first_due_at) FILTER (WHERE ripe_at > moment), min(ripe_at) FILTER (WHERE ripe_at <= moment)
    INTO gathering, gathering_since, ready_since FROM (
        SELECT count(*) AS total, min(due_at) AS first_due_at, greatest(min(due_at), least(
            release.wait_ends(terms, min(queued_at), min(due_at)),
            min(due_at) FILTER (WHERE d.calls > 0 OR num_nonnulls(replay_id, hold_id, batch, batch_limit) > 0),
            (array_agg(due_at))[terms.most_events],
            CASE WHEN sum(body_size + 1) >= terms.most_bytes THEN max(due_at) END)) AS ripe_at
        FROM (SELECT * FROM delivery WHERE target = target_name AND due_at <= moment ORDER BY due_at LIMIT 50000) d
        WHERE release.unleased(leased_until, true) GROUP BY account, topic, replay_id IS NOT NULL, d.calls > 0
    ) queues;
    calls := (SELECT coalesce(sum(s.calls), 0) FROM seat s WHERE target = target_name AND leased_until >= moment);
END $$;
