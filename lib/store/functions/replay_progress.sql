-- Sending a replay, step by step. The worker reads a tally, decides, and has its step recorded.

-- The dead letters that entries stand for: their own, and any at the target where they go.
CREATE FUNCTION release.letters_behind(r replay, entries replay_entry[]) RETURNS bigint[]
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN ARRAY(
        SELECT p.dead_letter_id FROM unnest(entries) p
        UNION ALL
        SELECT (SELECT id FROM dead_letter WHERE event_id = p.event_id AND target = p.target)
        FROM unnest(entries) p WHERE p.dead_letter_id IS NULL OR r.to_target IS NOT NULL);
END $$;

-- Changes the status of those that nobody has closed.
CREATE FUNCTION release.mark_letters(r replay, entries replay_entry[], new_status text, why text) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    ids bigint[] := release.letters_behind(r, entries);
BEGIN
    UPDATE dead_letter SET status = new_status, note = why,
        reviewed_at = CASE new_status WHEN 'resolved' THEN release.now() END
    WHERE id = ANY (ids) AND status <> new_status
    AND array_position('{replaying,pending_review}', status) > 0; -- hidden from indexes on status
END $$;

-- Whether the target may have had an earlier entry of this one's entity again. Stopping there would
-- leave it on an old value.
CREATE FUNCTION release.has_begun_entity(entry replay_entry) RETURNS boolean
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN entry.lane IS NOT NULL AND EXISTS (
        SELECT FROM (SELECT * FROM replay_entry WHERE lane = entry.lane OFFSET 0) p
        WHERE p.replay_id = entry.replay_id AND p.target = entry.target AND p.event_id <> entry.event_id
        AND ((SELECT state = 'delivered' AND replay_id = p.replay_id FROM outcome
              WHERE event_id = p.event_id AND target = p.target)
             OR (SELECT leased_until IS NOT NULL FROM delivery WHERE event_id = p.event_id AND target = p.target)));
END $$;

-- Takes back the entries that no worker is calling, but lets an entity that has begun end.
CREATE FUNCTION release.recall_entries(INOUT r replay) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    entry replay_entry;
    recalled delivery;
BEGIN
    PERFORM FROM target ORDER BY name FOR NO KEY UPDATE;
    FOR entry IN SELECT * FROM replay_entry WHERE replay_id = r.id AND state = 'sent' LOOP
        CONTINUE WHEN release.has_begun_entity(entry);
        DELETE FROM delivery WHERE event_id = entry.event_id AND target = entry.target AND replay_id = r.id
        AND release.unleased(leased_until, true) RETURNING * INTO recalled;
        CONTINUE WHEN NOT FOUND;
        PERFORM release.doubt_entity(recalled);
        PERFORM release.wake_lanes(entry.target, ARRAY[recalled.lane]);
        PERFORM release.mark_letters(r, ARRAY[entry], 'pending_review', NULL);
        UPDATE hold SET status = 'withdrawn', decided_at = release.now() WHERE id = recalled.hold_id AND status = 'held';
        UPDATE replay_entry SET state = 'waiting'
        WHERE event_id = entry.event_id AND target = entry.target AND replay_id = r.id;
        r.in_flight := r.in_flight - 1;
    END LOOP;
END $$;

-- Counts the entries whose deliveries have ended. Workers never write a replay's tables.
CREATE FUNCTION release.count_ended_entries(INOUT r replay) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    delivered replay_entry[];
    others replay_entry[];
    entry replay_entry;
BEGIN
    WITH ended AS (
        UPDATE replay_entry p
        SET state = coalesce((
            SELECT state FROM outcome WHERE event_id = p.event_id AND target = p.target AND replay_id = r.id), 'skipped')
        WHERE replay_id = r.id AND state = 'sent'
        AND (SELECT replay_id FROM delivery WHERE event_id = p.event_id AND target = p.target) IS DISTINCT FROM r.id
        RETURNING p, state
    ) SELECT coalesce(array_agg(p) FILTER (WHERE state = 'delivered'), '{}'),
             coalesce(array_agg(p) FILTER (WHERE state <> 'delivered'), '{}')
    INTO delivered, others FROM ended;

    r.in_flight := r.in_flight - cardinality(delivered) - cardinality(others);
    r.succeeded := r.succeeded + cardinality(delivered);
    PERFORM release.mark_letters(r, delivered, 'resolved', 'delivered by replay ' || r.name);
    r := release.restore_states(r, delivered);
    FOREACH entry IN ARRAY others LOOP
        IF entry.state = 'skipped' THEN
            r.skipped := r.skipped + 1;
            PERFORM release.mark_letters(r, ARRAY[entry], 'resolved', format('skipped by replay %s: %s', r.name, reason))
            FROM outcome WHERE event_id = entry.event_id AND target = entry.target;
            CONTINUE;
        END IF;
        r.failed := r.failed + 1;
        PERFORM release.mark_letters(r, ARRAY[entry], 'pending_review', NULL);
        CONTINUE WHEN r.finished_at IS NOT NULL;
        -- The message goes into a resource's status, and the rest of an error may quote a payload.
        r.message := (
            SELECT format('dead letter %s, to %s: %s%s', id, target, reason, ', ' || substring(error FROM '^HTTP \d+'))
            FROM dead_letter WHERE event_id = entry.event_id AND target = entry.target);
    END LOOP;
END $$;

CREATE FUNCTION release.save_progress(r replay) RETURNS void LANGUAGE sql SET search_path FROM CURRENT AS $$
    UPDATE replay SET (phase, message, matched, succeeded, failed, skipped, in_flight, next_at, finished_at)
        = (r.phase, r.message, r.matched, r.succeeded, r.failed, r.skipped, r.in_flight, r.next_at, r.finished_at)
    WHERE id = r.id
$$;

-- Brings a started replay's counts up to date. `Tally` in replay/progress.rs describes the result.
CREATE FUNCTION release.tally_replay(id_of_replay bigint) RETURNS jsonb
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    was replay;
    r replay;
BEGIN
    SELECT * INTO was FROM replay WHERE id = id_of_replay FOR UPDATE;
    r := CASE WHEN was.suspended OR was.finished_at IS NOT NULL THEN release.recall_entries(was) ELSE was END;
    r := release.count_ended_entries(r);
    IF r IS DISTINCT FROM was THEN
        PERFORM release.save_progress(r);
    END IF;
    RETURN to_jsonb(r) - 'selector' - 'sample' || (
        SELECT jsonb_build_object(
            'now', release.now(),
            'pace_us', (date_part('epoch', r.pace) * 1e6)::bigint,
            'unclaimed', count(*) FILTER (WHERE d.calls = 0 AND d.leased_until IS NULL AND d.parked IS NULL),
            'retrying', coalesce(jsonb_agg(jsonb_build_object(
                'event_id', d.event_id, 'target', d.target, 'attempts', d.attempts,
                'since', greatest(
                    (SELECT coalesce(min(at), release.now()) FROM attempt
                     WHERE event_id = d.event_id AND target = d.target AND replay_id = r.id AND at >= d.queued_at),
                    -- An outage of the whole target is not the entry's failure.
                    (SELECT CASE WHEN paused_at IS NULL THEN resumed_at ELSE release.now() END FROM streak
                     WHERE target = d.target AND account IS NULL AND topic IS NULL))
            )) FILTER (WHERE d.attempts > 0), '[]'))
        FROM replay_entry p, LATERAL (SELECT * FROM delivery WHERE event_id = p.event_id AND target = p.target OFFSET 0) d
        WHERE p.replay_id = r.id AND p.state = 'sent');
END $$;

-- Locks a replay that is running and has not moved since it had `seen` entries behind it. A leader
-- that froze may come with a step that is out of date.
CREATE FUNCTION release.replay_as_seen(id_of_replay bigint, seen bigint) RETURNS replay
LANGUAGE sql SET search_path FROM CURRENT AS $$
    SELECT * FROM replay WHERE id = id_of_replay AND finished_at IS NULL
    AND succeeded + failed + skipped + in_flight = seen FOR UPDATE
$$;

-- Opens up to `room` deliveries, and returns them.
CREATE FUNCTION release.advance_replay(id_of_replay bigint, seen bigint, new_phase text, room bigint, paced_from timestamptz)
RETURNS TABLE (opened_event bigint, opened_target text)
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    r replay := release.replay_as_seen(id_of_replay, seen);
    looks integer := 512; -- the entries that this step may still look at
    opened boolean;
BEGIN
    IF r.id IS NULL OR r.suspended OR release.awaits_sorting(r) THEN
        RETURN;
    END IF;
    r.phase := new_phase;
    r.next_at := paced_from;
    -- An entry that is skipped leaves its room to the next.
    WHILE least(room, looks) > 0 LOOP
        FOR opened_event, opened_target, opened IN SELECT * FROM release.open_entries(r, least(room, looks)) LOOP
            looks := looks - 1;
            IF opened THEN
                room := room - 1;
                r.in_flight := r.in_flight + 1;
                r.next_at := r.next_at + r.pace;
                RETURN NEXT;
            ELSE
                r.skipped := r.skipped + 1;
            END IF;
        END LOOP;
        EXIT WHEN NOT FOUND OR r.succeeded + r.failed + r.skipped + r.in_flight = r.matched;
    END LOOP;
    PERFORM release.save_progress(r);
END $$;

-- Ends a replay: as Failed if there is a `why`. The entries that keep failing become dead letters.
CREATE FUNCTION release.end_replay(id_of_replay bigint, seen bigint, why text, failing_ids bigint[], failing_targets text[])
RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    r replay := release.replay_as_seen(id_of_replay, seen);
BEGIN
    IF r.id IS NULL THEN
        RETURN;
    END IF;
    PERFORM release.abandon(f.target, ARRAY[f.event_id], 'dead_lettered', 'AttemptsExhausted', (
        SELECT error FROM attempt WHERE event_id = f.event_id AND target = f.target AND error IS NOT NULL
        ORDER BY at DESC LIMIT 1))
    FROM (SELECT * FROM unnest(failing_ids, failing_targets) u (event_id, target) ORDER BY target COLLATE "C") f;
    r := release.count_ended_entries(r);
    r.phase := CASE WHEN why IS NULL THEN 'Complete' ELSE 'Failed' END;
    r.message := nullif(concat_ws(': ', why, r.message), '');
    r.finished_at := release.now();
    PERFORM release.save_progress(r);
END $$;
