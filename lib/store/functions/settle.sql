-- Recording what became of leased deliveries. Workers decide it; nothing here overrules them.

-- `Report` in settle.rs describes the fields.
CREATE TYPE release.report AS (
    event_id bigint, fence bigint, state text, error text,
    called_at timestamptz, took_ms integer, status smallint, delay_ms bigint, refund boolean,
    attempts integer, age_ms bigint, denied_at timestamptz, denials smallint,
    cost numeric, lane uuid, entity jsonb, answer text, batch_limit integer
);

-- What the end of a delivery that failed or was held changes in other tables.
CREATE FUNCTION release.record_effects(d delivery, state text, why text, r release.report) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF state = 'dead_lettered' THEN
        INSERT INTO dead_letter (event_id, target, received_at, failed_at, source, topic, account, reason, error, cause)
        SELECT id, d.target, received_at, release.clock(), source, topic, account, why, r.error, release.cause_of(r.error)
        FROM event WHERE id = d.event_id
        ON CONFLICT (event_id, target) DO UPDATE SET (failed_at, status, reason, error, cause, reviewed_at, note)
            = (excluded.failed_at, excluded.status, excluded.reason, excluded.error, excluded.cause, NULL, NULL);
    END IF;
    IF state <> 'delivered' THEN
        PERFORM release.doubt_entity(d);
    END IF;
    IF d.hold_id IS NOT NULL THEN
        UPDATE hold SET status = 'withdrawn', decided_at = release.now() WHERE id = d.hold_id AND status = 'held';
    END IF;
END $$;

-- Turns open deliveries into outcomes: delivered, skipped or dead_lettered. They come as columns,
-- sorted by event, with the call that succeeded if there was one. `details` are sorted too, and are
-- only for those that have more to say. A delivery whose fence is another is left alone.
-- The caller has locked the target.
CREATE FUNCTION release.finish(
    target_name text, ids bigint[], fences bigint[], states text[], reasons text[],
    called_ats timestamptz[], tooks integer[], statuses smallint[], details release.report[],
    OUT successes integer, OUT dead bigint[], OUT woken bigint[]
) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    moment timestamptz := release.clock();
    detailed bigint[] := ARRAY(SELECT event_id FROM unnest(details));
    eventful delivery[];
    laned bigint[];
    lanes uuid[];
    reserved delivery[];
    notable delivery[];
    d delivery;
    i integer;
    r release.report;
BEGIN
    WITH gone AS (
        DELETE FROM delivery w WHERE event_id = ANY (ids) AND target = target_name
        AND fence IS NOT DISTINCT FROM fences[width_bucket(event_id, ids)]
        RETURNING event_id, key, replay_id, width_bucket(event_id, ids) AS n,
            -- Copying the whole row is slow, and most deliveries have nothing more to record.
            CASE WHEN key <> '' OR lapses > 0 OR num_nonnulls(lane, cost, business_key, hold_id) > 0
                OR event_id = detailed[width_bucket(event_id, detailed)] THEN w END AS was
    ), kept AS (
        -- What the target has accepted stays delivered when a rule skips its resending.
        SELECT event_id FROM gone WHERE replay_id IS NOT NULL AND states[n] = 'skipped' AND reasons[n] <> 'rejected'
        AND (SELECT state = 'delivered' FROM outcome WHERE event_id = gone.event_id AND target = target_name)
    ), replaced AS (
        -- Only a replay can find an earlier outcome. ON CONFLICT would slow all the others.
        DELETE FROM outcome WHERE target = target_name
        AND event_id = ANY (ARRAY(SELECT event_id FROM gone WHERE replay_id IS NOT NULL EXCEPT TABLE kept))
        RETURNING event_id, key
    ), recorded AS (
        INSERT INTO outcome (event_id, target, at, state, reason, called_at, took_ms, status, key, replay_id)
        SELECT event_id, target_name, moment, states[n], reasons[n], called_ats[n], tooks[n], statuses[n],
               coalesce(gone.key, CASE WHEN states[n] = 'delivered' THEN '' END, replaced.key), replay_id
        FROM gone LEFT JOIN replaced USING (event_id) WHERE event_id <> ALL (ARRAY(TABLE kept))
    )
    SELECT count(*) FILTER (WHERE states[n] = 'delivered'), array_agg(was) FILTER (WHERE num_nonnulls(was) = 1)
    INTO successes, eventful FROM gone;

    dead := '{}';
    woken := '{}';
    IF eventful IS NULL THEN
        RETURN;
    END IF;
    SELECT coalesce(array_agg(event_id) FILTER (WHERE state = 'dead_lettered'), '{}'),
           array_agg(event_id) FILTER (WHERE lane IS NOT NULL),
           array_agg(lane) FILTER (WHERE lane IS NOT NULL),
           array_agg(w) FILTER (WHERE state = 'delivered' AND (key <> '' OR num_nonnulls(cost, business_key) > 0)),
           array_agg(w) FILTER (WHERE state = 'dead_lettered' OR hold_id IS NOT NULL OR lapses > 0)
    INTO dead, laned, lanes, reserved, notable
    FROM unnest(eventful) w, LATERAL (SELECT states[width_bucket(w.event_id, ids)]) ended (state);

    IF reserved IS NOT NULL THEN
        PERFORM release.confirm_reservations(target_name, reserved);
    END IF;
    FOREACH d IN ARRAY coalesce(notable, '{}') LOOP
        i := width_bucket(d.event_id, ids);
        r := details[width_bucket(d.event_id, detailed)];
        PERFORM release.record_effects(d, states[i], reasons[i], CASE WHEN r.event_id = d.event_id THEN r END);
    END LOOP;
    IF lanes IS NOT NULL THEN
        PERFORM release.record_entities(target_name, array_agg(ended.lane), array_agg(said.entity))
        FROM unnest(laned, lanes) ended (event_id, lane) JOIN unnest(details) said USING (event_id)
        WHERE said.entity IS NOT NULL AND said.fence = fences[width_bucket(event_id, ids)];
        woken := release.wake_lanes(target_name, lanes);
    END IF;
END $$;

-- Finishes deliveries that no worker reported on, all alike. Returns the dead letters' events.
CREATE FUNCTION release.abandon(target_name text, ids bigint[], state text, reason text, error text) RETURNS bigint[]
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT FROM target WHERE name = target_name FOR NO KEY UPDATE;
    SELECT finished.dead FROM (
        SELECT array_agg(event_id) AS ids, array_agg(fence) AS fences, array_agg(state) AS states,
               array_agg(reason) AS reasons, array_agg(jsonb_populate_record(
                   NULL::release.report, jsonb_build_object('event_id', event_id, 'error', error))) AS details
        FROM (SELECT event_id, fence FROM delivery WHERE event_id = ANY (ids) AND target = target_name
              AND release.unleased(leased_until, true) ORDER BY event_id) free
        HAVING count(*) > 0
    ) open, release.finish(target_name, open.ids, fences, states, reasons, NULL, NULL, NULL, details) finished;
$$;

-- Makes dead letters of some of the removed targets' open work, and returns their events.
CREATE FUNCTION release.abandon_removed(reason text)
RETURNS TABLE (target text, event_id bigint, webhook_id text, topic text, account text)
LANGUAGE sql SET search_path FROM CURRENT SET jit = off AS $$
    SELECT t.name, e.id, e.webhook_id, e.topic, e.account
    FROM (SELECT name FROM target WHERE removed ORDER BY name) t, LATERAL (
        SELECT array_agg(event_id) AS ids FROM (
            SELECT event_id FROM delivery WHERE target = t.name AND release.unleased(leased_until, true) LIMIT 2000
        ) open HAVING count(*) > 0
    ) work,
    unnest(release.abandon(t.name, work.ids, 'dead_lettered', reason,
                   'the target was removed from the pipeline')) dead,
    LATERAL (SELECT * FROM event WHERE id = dead LIMIT 1) e
$$;

-- Records a failed call if there was one, and gives the delivery back. One that is about to become a
-- dead letter keeps its fence. Returns whether the lease was still the reporter's.
CREATE FUNCTION release.give_back(target_name text, r release.report) RETURNS boolean
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    was_called boolean := r.called_at IS NOT NULL;
    d delivery;
BEGIN
    UPDATE delivery SET
        calls = calls + was_called::integer,
        lapses = CASE WHEN was_called THEN 0 ELSE lapses END,
        key = coalesce(key, CASE WHEN was_called THEN '' END),
        attempts = coalesce(r.attempts, attempts),
        age_ms = coalesce(r.age_ms, age_ms),
        denied_at = coalesce(r.denied_at, denied_at),
        denials = coalesce(r.denials, denials),
        cost = coalesce(r.cost, cost),
        lane = coalesce(r.lane, lane),
        batch = CASE WHEN r.batch_limit IS NULL THEN batch END,
        batch_limit = coalesce(r.batch_limit, batch_limit),
        leased_until = NULL,
        fence = CASE WHEN r.state = 'dead_lettered' THEN fence END,
        parked = CASE WHEN r.state = 'over_budget' THEN 'budget' END,
        due_at = CASE WHEN r.state <> 'over_budget'
            THEN coalesce(release.clock() + r.delay_ms * interval '1 ms', due_at, release.clock()) END
    WHERE event_id = r.event_id AND target = target_name AND fence = r.fence
    RETURNING * INTO d;
    IF NOT FOUND THEN
        RETURN false;
    END IF;

    IF was_called THEN
        INSERT INTO attempt (event_id, target, at, took_ms, status, error, replay_id)
        VALUES (r.event_id, target_name, r.called_at, r.took_ms, r.status, r.error, d.replay_id);
        PERFORM release.doubt_entity(d);
    END IF;
    IF r.refund THEN
        DELETE FROM spend WHERE event_id = r.event_id AND target = target_name;
    ELSIF d.cost IS NOT NULL THEN
        UPDATE spend SET at = least(at, release.clock()) WHERE event_id = r.event_id AND target = target_name;
    END IF;
    RETURN true;
END $$;

-- Records a worker's reports. Doing so twice changes nothing twice. The columns are those of the
-- deliveries that have ended, and `reports` holds all that have more to say than that.
CREATE FUNCTION release.settle(
    target_name text, ids bigint[], fences bigint[], states text[], reasons text[],
    called_ats timestamptz[], tooks integer[], statuses smallint[], reports jsonb,
    OUT dead bigint[], OUT woken bigint[]
) LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    is_ordered boolean;
    details release.report[] := '{}';
    r release.report;
    successes integer := 0;
    failures integer := 0;
    latest_error text;
BEGIN
    dead := '{}';
    woken := '{}';
    SELECT ordered INTO is_ordered FROM target WHERE name = target_name FOR NO KEY UPDATE;
    IF reports IS NOT NULL THEN
        details := ARRAY(SELECT p FROM jsonb_populate_recordset(NULL::release.report, reports) p);
    ELSIF ids = '{}' THEN
        -- All that follows in this transaction is a claim. Losing one in a crash costs a repeat at
        -- worst, so it need not wait for the disk, unless that repeat could break an order.
        IF NOT is_ordered THEN
            SET LOCAL synchronous_commit = off;
        END IF;
        RETURN;
    END IF;

    FOREACH r IN ARRAY details LOOP
        IF r.answer IS NOT NULL THEN
            INSERT INTO attempt (event_id, target, at, took_ms, status, answer, replay_id)
            SELECT event_id, target, r.called_at, r.took_ms, r.status, r.answer, replay_id FROM delivery
            WHERE event_id = r.event_id AND target = target_name AND fence = r.fence;
        END IF;
        CONTINUE WHEN r.state IN ('delivered', 'skipped');
        IF release.give_back(target_name, r) AND r.called_at IS NOT NULL THEN
            failures := failures + 1;
            latest_error := coalesce('HTTP ' || r.status, r.error); -- a response may quote a payload
        END IF;
    END LOOP;
    IF ids <> '{}' THEN
        SELECT * INTO successes, dead, woken
        FROM release.finish(target_name, ids, fences, states, reasons, called_ats, tooks, statuses, details);
    END IF;
    IF successes + failures > 0 THEN
        UPDATE target SET
            delivered = delivered + successes,
            failed = failed + failures,
            last_error = coalesce(latest_error, last_error),
            failed_at = CASE WHEN failures > 0 THEN release.clock() ELSE failed_at END,
            succeeded_at = CASE WHEN successes > 0 THEN release.clock() ELSE succeeded_at END
        WHERE name = target_name;
    END IF;
END $$;
