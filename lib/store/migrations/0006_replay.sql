CREATE TABLE replay (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL, -- outlives the object: what a name has delivered, it never sends again
    uid text NOT NULL UNIQUE,
    selector jsonb NOT NULL,
    to_target text,
    dry_run boolean NOT NULL,
    canary_count integer NOT NULL,
    max_failure_percent integer NOT NULL,
    pace interval,
    new_key boolean NOT NULL,
    suspended boolean NOT NULL,

    phase text NOT NULL DEFAULT 'Pending', -- Canary, Running, Complete or Failed
    message text,
    matched bigint NOT NULL DEFAULT 0,
    succeeded bigint NOT NULL DEFAULT 0,
    failed bigint NOT NULL DEFAULT 0,
    skipped bigint NOT NULL DEFAULT 0,
    in_flight bigint NOT NULL DEFAULT 0,
    sample jsonb NOT NULL DEFAULT '[]',
    next_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now(),
    started_at timestamptz,
    finished_at timestamptz
) WITH (fillfactor = 50);
CREATE INDEX replay_by_name ON replay (name);

CREATE TABLE replay_entry (
    replay_id bigint,
    event_id bigint,
    dead_letter_id bigint,
    target text COLLATE "C", -- where it goes
    state text NOT NULL DEFAULT 'waiting', -- sent, then delivered, skipped or dead_lettered
    PRIMARY KEY (event_id, target, replay_id)
);
CREATE INDEX replay_entry_open ON replay_entry (replay_id, state, event_id) WHERE state IN ('waiting', 'sent');

-- `Selector` in replay.rs describes the fields. Null lets everything through.
CREATE TYPE selector AS (
    state text, topics text[], targets text[], sources text[], accounts text[], ids bigint[],
    since timestamptz, until timestamptz, error_contains text, reason text, cause text
);

-- What a selector matches. Unrouted events and conflicts go to `to_target`, or else to the targets
-- that want them now, unless they were delivered there or closed in a review.
CREATE FUNCTION selection(document jsonb, to_target text)
RETURNS TABLE (event_id bigint, target text, dead_letter_id bigint)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    s selector := jsonb_populate_record(NULL::selector, document);
BEGIN
    RETURN QUERY
    SELECT c.event_id, coalesce(to_target, c.target) COLLATE "default", c.dead_letter_id FROM (
        SELECT l.id, l.event_id, l.target, l.id AS dead_letter_id, l.source, l.topic, l.account,
               l.received_at, l.failed_at AS last_at, l.error
        FROM dead_letter l WHERE s.state = 'DeadLettered' AND l.status = 'pending_review'
        AND (s.reason IS NULL OR l.reason = s.reason) AND (s.cause IS NULL OR l.cause = s.cause)
        UNION ALL
        SELECT e.id, e.id, o.target, NULL, e.source, e.topic, e.account, e.received_at, o.at, o.reason
        FROM outcome o JOIN event e ON e.id = o.event_id
        WHERE s.state IN ('Delivered', 'Skipped') AND o.state = CASE s.state WHEN 'Skipped' THEN 'skipped' ELSE 'delivered' END
        UNION ALL
        SELECT e.id, e.id, t.name, NULL, e.source, e.topic, e.account, e.received_at, e.received_at, NULL
        FROM event e JOIN target t ON NOT t.removed AND coalesce(t.name = to_target,
            (t.sources = '{}' OR e.source = ANY (t.sources)) AND (t.topics = '{}' OR e.topic LIKE ANY (t.topics)))
        WHERE (s.state = 'Unrouted' AND e.unrouted OR s.state = 'Conflict' AND e.conflicts_with IS NOT NULL)
        AND NOT EXISTS (SELECT FROM outcome o WHERE o.event_id = e.id AND o.target = t.name AND o.state = 'delivered')
        AND NOT EXISTS (SELECT FROM dead_letter l WHERE l.event_id = e.id AND l.target = t.name AND l.reviewed_at IS NOT NULL)
    ) c
    WHERE (s.ids IS NULL OR c.id = ANY (s.ids))
    AND (s.topics IS NULL OR c.topic LIKE ANY (s.topics))
    AND (s.targets IS NULL OR c.target = ANY (s.targets))
    AND (s.sources IS NULL OR c.source = ANY (s.sources))
    AND (s.accounts IS NULL OR c.account = ANY (s.accounts))
    AND (s.since IS NULL OR c.last_at >= s.since)
    AND (s.until IS NULL OR c.received_at < s.until)
    AND (s.error_contains IS NULL OR strpos(lower(c.error), lower(s.error_contains)) > 0);
END $$;

-- Fixes a pending replay's selection, leaving out what its namesakes and the replays that overlap
-- it in time have delivered.
CREATE FUNCTION start_replay(replay_id_ bigint) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    r replay;
    others bigint[];
    earlier_tries bigint[];
BEGIN
    SELECT * INTO r FROM replay WHERE id = replay_id_ AND phase = 'Pending' FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    ELSIF r.to_target IS NOT NULL AND r.to_target NOT IN (SELECT name FROM target WHERE NOT removed) THEN
        UPDATE replay SET phase = 'Failed', finished_at = now(),
            message = format('toTarget: the pipeline has no target %L', r.to_target) WHERE id = r.id;
        RETURN;
    END IF;
    others := ARRAY(SELECT id FROM replay WHERE id <> r.id AND matched > 0 AND NOT dry_run
                    AND (name = r.name OR coalesce(finished_at, 'infinity') > r.created_at));
    -- What these failed to deliver has become dead letters, which their selector no longer matches.
    earlier_tries := ARRAY(SELECT id FROM replay WHERE name = r.name AND failed > 0 AND selector = r.selector
                           AND to_target IS NOT DISTINCT FROM r.to_target AND selector ->> 'state' <> 'DeadLettered');
    r.started_at := clock_timestamp();
    WITH chosen AS MATERIALIZED (
        SELECT DISTINCT ON (s.event_id, s.target) s.* FROM (
            SELECT event_id, target COLLATE "C", dead_letter_id FROM selection(r.selector, r.to_target)
            UNION ALL
            SELECT event_id, target, l.id FROM dead_letter l JOIN outcome o USING (event_id, target)
            WHERE earlier_tries <> '{}' AND l.status = 'pending_review' AND o.replay_id = ANY (earlier_tries)
        ) s
        WHERE others = '{}' OR (
            SELECT true FROM replay_entry p
            WHERE p.event_id = s.event_id AND p.target = s.target AND p.replay_id = ANY (others)
            AND (p.state = 'delivered' OR p.state = 'sent' AND (
                SELECT state = 'delivered' AND replay_id = p.replay_id FROM outcome
                WHERE event_id = p.event_id AND target = p.target))
            LIMIT 1) IS NULL
        ORDER BY s.event_id, s.target, s.dead_letter_id
    ), kept AS (
        INSERT INTO replay_entry (replay_id, event_id, target, dead_letter_id)
        SELECT r.id, event_id, target, dead_letter_id FROM chosen WHERE NOT r.dry_run
    )
    UPDATE replay SET
        started_at = r.started_at,
        matched = (SELECT count(*) FROM chosen),
        sample = (SELECT coalesce(jsonb_agg(jsonb_build_object('event_id', e.id, 'dead_letter_id', c.dead_letter_id,
                      'target', c.target, 'topic', e.topic, 'webhook_id', e.webhook_id,
                      'received_at', e.received_at) ORDER BY e.id), '[]')
                  FROM (SELECT * FROM chosen LIMIT 10) c JOIN event e ON e.id = c.event_id),
        phase = CASE WHEN dry_run THEN 'Complete' WHEN canary_count > 0 THEN 'Canary' ELSE 'Running' END,
        finished_at = CASE WHEN dry_run THEN clock_timestamp() END
    WHERE id = r.id;
END $$;

-- Takes back the entries that no worker is calling.
CREATE FUNCTION recall_entries(INOUT r replay) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    entry record;
    recalled delivery;
BEGIN
    PERFORM FROM target ORDER BY name FOR NO KEY UPDATE;
    FOR entry IN SELECT ctid, * FROM replay_entry WHERE replay_id = r.id AND state = 'sent' LOOP
        DELETE FROM delivery WHERE event_id = entry.event_id AND target = entry.target AND replay_id = r.id
        AND unleased(leased_until, true) RETURNING * INTO recalled;
        CONTINUE WHEN NOT FOUND;
        PERFORM wake_lanes(entry.target, ARRAY[recalled.lane]);
        UPDATE hold SET status = 'withdrawn', decided_at = now() WHERE id = recalled.hold_id AND status = 'held';
        UPDATE dead_letter SET status = 'pending_review' WHERE id = entry.dead_letter_id AND status = 'replaying';
        UPDATE replay_entry SET state = 'waiting' WHERE ctid = entry.ctid;
        r.in_flight := r.in_flight - 1;
    END LOOP;
END $$;

-- Resolves the dead letters behind these entries, and any that an earlier try left where they went.
CREATE FUNCTION resolve_entries(r replay, entries replay_entry[], why text) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE dead_letter SET status = 'resolved', reviewed_at = now(), note = why
    WHERE id = ANY (ARRAY(
        SELECT p.dead_letter_id FROM unnest(entries) p
        UNION ALL
        SELECT (SELECT id FROM dead_letter WHERE event_id = p.event_id AND target = p.target)
        FROM unnest(entries) p WHERE p.dead_letter_id IS NULL OR r.to_target IS NOT NULL))
    AND array_position('{replaying,pending_review}', status) > 0; -- hidden from indexes on status
END $$;

-- Counts the entries whose deliveries have ended. Workers never write a replay's tables.
CREATE FUNCTION harvest_entries(INOUT r replay) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    delivered replay_entry[];
    others replay_entry[];
    entry replay_entry;
BEGIN
    WITH ended AS (
        UPDATE replay_entry p
        SET state = coalesce((SELECT state FROM outcome WHERE event_id = p.event_id AND target = p.target), 'skipped')
        WHERE replay_id = r.id AND state = 'sent'
        AND (SELECT replay_id FROM delivery WHERE event_id = p.event_id AND target = p.target) IS DISTINCT FROM r.id
        RETURNING p, state
    ) SELECT coalesce(array_agg(p) FILTER (WHERE state = 'delivered'), '{}'),
             coalesce(array_agg(p) FILTER (WHERE state <> 'delivered'), '{}')
    INTO delivered, others FROM ended;

    r.in_flight := r.in_flight - cardinality(delivered) - cardinality(others);
    r.succeeded := r.succeeded + cardinality(delivered);
    PERFORM resolve_entries(r, delivered, 'delivered by replay ' || r.name);
    FOREACH entry IN ARRAY others LOOP
        IF entry.state = 'skipped' THEN
            r.skipped := r.skipped + 1;
            PERFORM resolve_entries(r, ARRAY[entry], format('skipped by replay %s: %s', r.name, reason))
            FROM outcome WHERE event_id = entry.event_id AND target = entry.target;
            CONTINUE;
        END IF;
        r.failed := r.failed + 1;
        UPDATE dead_letter SET status = 'pending_review' WHERE id = entry.dead_letter_id AND status = 'replaying';
        CONTINUE WHEN r.finished_at IS NOT NULL;
        -- The message goes into a resource's status, and the rest of an error may quote a payload.
        r.message := (
            SELECT format('dead letter %s, to %s: %s%s', id, target, reason, ', ' || substring(error FROM '^HTTP \d+'))
            FROM dead_letter WHERE event_id = entry.event_id AND target = entry.target);
    END LOOP;
END $$;

-- Opens deliveries for the next `room` entries. Those that have been erased, reviewed or sent by
-- another replay since the selection come back as not opened.
CREATE FUNCTION open_entries(r replay, room bigint) RETURNS TABLE (event_id bigint, target text, opened boolean)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH batch AS MATERIALIZED (
        SELECT p.ctid AS place, p.event_id, p.target, p.dead_letter_id, e.body_size, e.entity,
               o.ctid AS outcome_place, o.key, o.called_at, o.took_ms, o.status, o.replay_id,
               e.body_size IS NOT NULL AND coalesce(o.at <= r.started_at, true) AND (
                   SELECT true FROM delivery WHERE event_id = p.event_id AND target = p.target) IS NULL AS free
        FROM (SELECT ctid, * FROM replay_entry WHERE replay_id = r.id AND state = 'waiting' ORDER BY event_id LIMIT room) p
        LEFT JOIN LATERAL (SELECT body_size, entity FROM event WHERE id = p.event_id LIMIT 1) e ON true
        LEFT JOIN LATERAL (SELECT ctid, * FROM outcome WHERE event_id = p.event_id AND target = p.target LIMIT 1) o ON true
    ), marked AS (
        UPDATE dead_letter SET status = 'replaying' WHERE id = ANY (ARRAY(SELECT dead_letter_id FROM batch WHERE free))
        AND array_position('{pending_review}', status) > 0 RETURNING id
    ), taken AS MATERIALIZED (
        SELECT * FROM batch WHERE free AND (dead_letter_id IS NULL OR dead_letter_id IN (SELECT id FROM marked))
    ), queued AS (
        INSERT INTO delivery (event_id, target, body_size, lane, replay_id, canary, resend, key, key_suffix)
        SELECT b.event_id, b.target, b.body_size,
               CASE WHEN b.target IN (SELECT name FROM target WHERE ordered) THEN b.entity END,
               r.id, r.phase = 'Canary',
               b.called_at IS NOT NULL OR (
                   SELECT true FROM attempt WHERE event_id = b.event_id AND target = b.target AND error IS NULL LIMIT 1),
               CASE WHEN NOT r.new_key THEN b.key END,
               CASE WHEN r.new_key THEN left(encode(sha256(convert_to(r.name, 'UTF8')), 'hex'), 8) END
        FROM taken b
    ), remembered AS (
        -- The next outcome replaces this one, so its call moves to the history.
        INSERT INTO attempt (event_id, target, at, took_ms, status, replay_id)
        SELECT event_id, target, called_at, took_ms, status, replay_id FROM taken WHERE called_at IS NOT NULL
    ), moved AS (
        UPDATE outcome SET called_at = NULL, took_ms = NULL, status = NULL
        WHERE ctid = ANY (ARRAY(SELECT outcome_place FROM taken WHERE called_at IS NOT NULL))
    )
    UPDATE replay_entry SET state = CASE WHEN ctid IN (SELECT place FROM taken) THEN 'sent' ELSE 'skipped' END
    WHERE ctid = ANY (ARRAY(SELECT place FROM batch))
    RETURNING event_id, target COLLATE "default", state = 'sent';
END $$;

-- Takes one step of a started replay, and returns the deliveries that it opened.
CREATE FUNCTION advance_replay(replay_id_ bigint) RETURNS TABLE (opened_event bigint, opened_target text)
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    r replay;
    was replay;
    room bigint := 0;
    unclaimed bigint;
    looks integer := 512; -- the entries that this step may still look at
    opened boolean;
BEGIN
    SELECT * INTO was FROM replay WHERE id = replay_id_ FOR UPDATE;
    r := CASE WHEN was.suspended OR was.finished_at IS NOT NULL THEN recall_entries(was) ELSE was END;
    r := harvest_entries(r);

    IF r.finished_at IS NOT NULL THEN
        NULL;
    ELSIF r.phase = 'Canary' AND r.failed > 0 THEN
        r.phase := 'Failed';
        r.message := concat_ws(': ', 'the canary failed', r.message);
    -- The first few results are measured against a hundred, so that one early failure halts nothing.
    ELSIF r.failed * 100 > r.max_failure_percent * greatest(r.succeeded + r.failed, least(r.matched, 100)) THEN
        r.phase := 'Failed';
        r.message := concat_ws(': ', format('more than %s%% failed', r.max_failure_percent), r.message);
    ELSIF r.succeeded + r.failed + r.skipped = r.matched THEN
        r.phase := 'Complete';
    ELSIF NOT r.suspended THEN
        IF r.succeeded >= r.canary_count THEN
            r.phase := 'Running';
        END IF;
        -- The window grows with success, and stays small enough for live events to get past.
        room := CASE r.phase WHEN 'Canary' THEN r.canary_count - r.succeeded
            ELSE least(2048, 4 + r.succeeded + r.skipped) END - r.in_flight;
        IF r.pace IS NOT NULL THEN
            -- Entries that piled up behind a blocked target would leave all at once.
            SELECT count(*) INTO unclaimed FROM replay_entry p WHERE replay_id = r.id AND state = 'sent' AND (
                SELECT calls = 0 AND leased_until IS NULL AND parked IS NULL FROM delivery
                WHERE event_id = p.event_id AND target = p.target);
            r.next_at := greatest(coalesce(r.next_at, now()), now() - interval '50 ms');
            room := least(room, floor(date_part('epoch', now() - r.next_at) / date_part('epoch', r.pace)) + 1,
                          ceil(0.1 / date_part('epoch', r.pace)) - unclaimed);
        END IF;
    END IF;

    -- An entry that is skipped leaves its room to the next.
    WHILE least(room, looks) > 0 LOOP
        FOR opened_event, opened_target, opened IN SELECT * FROM open_entries(r, least(room, looks)) LOOP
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

    UPDATE replay SET (phase, message, succeeded, failed, skipped, in_flight, next_at)
        = (r.phase, r.message, r.succeeded, r.failed, r.skipped, r.in_flight, r.next_at),
        finished_at = coalesce(finished_at, CASE WHEN r.phase IN ('Complete', 'Failed') THEN now() END)
    WHERE id = r.id AND r IS DISTINCT FROM was;
END $$;
