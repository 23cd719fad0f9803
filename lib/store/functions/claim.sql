-- Leasing deliveries to workers. A worker plans what to lease (see lib/schedule). Under the
-- target's lock, these functions check that what the plan assumed still holds.

-- What the other live workers hold of a target. `rivals` are those that want more.
CREATE FUNCTION release.other_seats(
    target_name text, worker_id bigint, steady boolean, moment timestamptz,
    OUT calls integer, OUT rivals integer, OUT holdings jsonb
) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    each_seat jsonb[];
BEGIN
    SELECT coalesce(sum(s.calls), 0), count(*) FILTER (WHERE denied_at > moment - interval '500 ms'),
           array_agg(s.holdings) FILTER (WHERE s.calls > 0)
    INTO calls, rivals, each_seat FROM seat s
    WHERE target = target_name AND worker <> worker_id AND leased_until > moment
    AND (seen_at > moment - interval '5 s' OR NOT steady);
    IF each_seat IS NOT NULL THEN
        SELECT jsonb_object_agg(key, total) INTO holdings FROM (
            SELECT key, sum(value::integer) AS total FROM unnest(each_seat) one, jsonb_each(one) GROUP BY key) totals;
    END IF;
END $$;

-- Leases the first `counts` due deliveries of each queue, unless the plan is refused. `Plan` and
-- `TargetState` in lib/schedule describe the arguments and the results.
CREATE FUNCTION release.claim(
    target_name text, revision_name text, worker_id bigint, steady boolean, new_fence bigint, lease_time interval,
    accounts text[], topics text[], replays boolean[], retries boolean[], froms timestamptz[], counts integer[],
    most_places integer, probe_scope jsonb, probe_gap interval, frees_probe boolean,
    assumed_terms bigint, others_at_most integer, others_at_most_in jsonb,
    busy integer, held jsonb, held_if_granted jsonb, wants_more boolean,
    ended_streaks jsonb, added_streaks jsonb, changes_pauses boolean, known_streaks bigint, most_streaks bigint,
    wakes_budget boolean, woken bigint[], awaited_until timestamptz, batching jsonb,
    -- What was found, by ask and then by time. `behind` had to be parked behind their entity.
    OUT is_granted boolean, OUT found_asks integer[], OUT found_dues timestamptz[], OUT found_ids bigint[],
    OUT found_sizes integer[], OUT found_fresh boolean[], OUT found_lapsed boolean[], OUT behind bigint[],
    -- The same ids, if their events are few and small enough to be sent within this transaction.
    OUT light_ids bigint[],
    OUT batches json, OUT hints json,
    OUT moment timestamptz, OUT is_halted boolean, OUT max_concurrency integer, OUT pace interval,
    OUT next_call_at timestamptz, OUT resumed_at timestamptz, OUT next_probe_at timestamptz,
    OUT succeeded_at timestamptz, OUT others integer, OUT rivals integer, OUT others_holdings jsonb,
    OUT terms_version bigint, OUT streaks_version bigint, OUT streaks json
) LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET enable_memoize = off
SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    t target;
    last integer := cardinality(counts);
    places tid[];
    lanes uuid[];
    is_light boolean;
    leased integer := 0;
BEGIN
    SELECT * INTO t FROM target WHERE name = target_name FOR NO KEY UPDATE;
    moment := release.clock();
    is_halted := coalesce(t.suspended OR t.removed OR revision_name = ANY (t.superseded), true);
    terms_version := coalesce(t.terms_version, 0);
    streaks_version := coalesce(t.streaks_version, 0);
    next_probe_at := CASE WHEN NOT frees_probe THEN t.next_probe_at END;
    SELECT * INTO others, rivals, others_holdings FROM release.other_seats(target_name, worker_id, steady, moment);

    IF ended_streaks IS NOT NULL THEN
        streaks_version := streaks_version + 1;
        terms_version := terms_version + changes_pauses::integer;
        PERFORM release.record_streaks(target_name, streaks_version, ended_streaks, added_streaks);
    END IF;
    IF wakes_budget AND NOT is_halted THEN
        PERFORM release.wake_within_budget(t);
    END IF;

    is_granted := NOT is_halted AND assumed_terms = t.terms_version AND others <= others_at_most
        AND (probe_scope IS NULL OR coalesce(next_probe_at <= moment, true));
    -- A worker that has given up on the answer would never learn of these leases.
    is_granted := is_granted AND coalesce(moment < awaited_until, true);
    IF is_granted AND others_at_most_in IS NOT NULL THEN
        is_granted := NOT EXISTS (
            SELECT FROM jsonb_each(others_at_most_in) WHERE (others_holdings -> key)::integer > value::integer);
    END IF;

    -- Of the events that are untried, the newest is the best probe.
    IF is_granted AND probe_scope IS NOT NULL AND NOT retries[last] THEN
        froms[last] := coalesce((
            SELECT due FROM release.due_in_queue(
                target_name, accounts[last], topics[last], replays[last], false, froms[last], moment, steady)
            ORDER BY due DESC LIMIT 1), moment);
    END IF;
    IF is_granted AND last > 0 AND batching IS NOT NULL THEN
        SELECT * INTO found_asks, found_ids, leased, batches FROM release.lease_batches(
            t, batching, accounts, topics, replays, retries, froms, counts, probe_scope IS NOT NULL,
            moment, steady, new_fence, lease_time);
    ELSIF is_granted AND last > 0 THEN
        SELECT array_agg(ask.i), array_agg(due), array_agg(event_id), array_agg(body_size), array_agg(is_fresh),
               array_agg(is_lapsed), array_agg(place), array_agg(lane), count(*),
               sum(body_size + 4096) <= 32768 AND NOT bool_or(is_approved)
        INTO found_asks, found_dues, found_ids, found_sizes, found_fresh, found_lapsed, places, lanes, leased, is_light
        FROM unnest(accounts, topics, replays, retries, froms, counts)
             WITH ORDINALITY ask (account, topic, is_replay, is_retry, due_from, count, i),
        LATERAL (
            SELECT * FROM release.due_in_queue(
                target_name, ask.account, ask.topic, ask.is_replay, ask.is_retry, ask.due_from, moment, steady)
            ORDER BY due, event_id LIMIT ask.count) due;
    END IF;
    IF leased > 0 AND batching IS NULL THEN
        UPDATE delivery SET leased_until = moment + lease_time, fence = new_fence,
            lapses = lapses + (leased_until IS NOT NULL)::integer
        WHERE ctid = ANY (places);
        IF t.ordered THEN
            behind := release.park_behind_lanes(t, found_ids, lanes);
            leased := leased - cardinality(behind);
        END IF;
        light_ids := CASE WHEN is_light THEN found_ids END;
    END IF;

    IF probe_scope IS NOT NULL AND found_asks[cardinality(found_asks)] = last
    AND found_ids[cardinality(found_ids)] <> ALL (coalesce(behind, '{}')) THEN
        next_probe_at := moment + probe_gap;
        streaks_version := streaks_version + 1;
        terms_version := terms_version + retries[last]::integer;
        PERFORM release.record_probe(target_name, streaks_version, probe_scope, retries[last]);
    END IF;
    IF streaks_version <> t.streaks_version OR frees_probe THEN
        t.streaks_version := streaks_version;
        t.terms_version := terms_version;
        t.next_probe_at := next_probe_at;
        UPDATE target SET (streaks_version, terms_version, next_probe_at)
            = (t.streaks_version, t.terms_version, t.next_probe_at)
        WHERE name = target_name;
    END IF;

    INSERT INTO seat (target, worker, calls, seen_at, leased_until, denied_at, holdings)
    VALUES (target_name, worker_id, busy + least(leased, most_places), moment, moment + lease_time,
            CASE WHEN wants_more THEN moment END, CASE WHEN leased > 0 THEN held_if_granted ELSE held END)
    ON CONFLICT (target, worker) DO UPDATE SET (calls, seen_at, leased_until, denied_at, holdings)
        = (excluded.calls, excluded.seen_at, excluded.leased_until, excluded.denied_at, excluded.holdings);

    IF woken <> '{}' THEN
        hints := release.hints_for(target_name, woken);
    END IF;
    IF streaks_version <> known_streaks THEN
        streaks := release.streaks_since(target_name, known_streaks, most_streaks);
    END IF;
    max_concurrency := coalesce(t.max_concurrency, 0);
    pace := t.pace;
    next_call_at := t.next_call_at;
    resumed_at := t.ramp_from;
    succeeded_at := t.succeeded_at;
END $$;

-- A worker's sign of life. Returns the targets that it should survey, and whether it leads.
CREATE FUNCTION release.heartbeat(worker_id bigint, steady boolean, OUT due text[], OUT leads boolean)
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET lock_timeout = '5s' AS $$
BEGIN
    SET LOCAL synchronous_commit = off;
    UPDATE seat SET seen_at = release.now() WHERE (target, worker) IN (
        SELECT target, worker FROM seat WHERE worker = worker_id AND calls > 0 FOR UPDATE SKIP LOCKED);
    UPDATE leader SET worker = worker_id, drainer = worker_id, until = release.now() + interval '10 s'
    WHERE until < release.now() OR worker = worker_id AND until < release.now() + interval '8 s'
    OR drainer IS DISTINCT FROM worker;
    leads := (SELECT worker = worker_id FROM leader);
    due := ARRAY(
        SELECT name FROM target t WHERE NOT suspended AND NOT removed AND (
            (SELECT event_id FROM delivery WHERE target = t.name AND due_at <= release.now()
             AND release.unleased(leased_until, steady) ORDER BY due_at LIMIT 1) IS NOT NULL
            OR (SELECT event_id FROM delivery WHERE target = t.name AND parked = 'budget' LIMIT 1) IS NOT NULL));
END $$;
