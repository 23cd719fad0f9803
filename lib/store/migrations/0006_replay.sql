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
-- that want them now.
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
BEGIN
    SELECT * INTO r FROM replay WHERE id = replay_id_ AND phase = 'Pending' FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    ELSIF r.to_target NOT IN (SELECT name FROM target WHERE NOT removed) THEN
        UPDATE replay SET phase = 'Failed', finished_at = now(),
            message = format('toTarget: the pipeline has no target %L', r.to_target) WHERE id = r.id;
        RETURN;
    END IF;
    others := ARRAY(SELECT id FROM replay WHERE id <> r.id AND matched > 0 AND NOT dry_run
                    AND (name = r.name OR coalesce(finished_at, 'infinity') > r.created_at));
    WITH chosen AS MATERIALIZED (
        SELECT DISTINCT ON (s.event_id, s.target) s.* FROM selection(r.selector, r.to_target) s
        WHERE others = '{}' OR (
            SELECT true FROM replay_entry p WHERE p.event_id = s.event_id AND p.target = s.target COLLATE "C"
            AND p.replay_id = ANY (others) AND p.state = 'delivered' LIMIT 1) IS NULL
        ORDER BY s.event_id, s.target
    ), kept AS (
        INSERT INTO replay_entry (replay_id, event_id, target, dead_letter_id)
        SELECT r.id, event_id, target, dead_letter_id FROM chosen WHERE NOT r.dry_run
    )
    UPDATE replay SET
        started_at = now(),
        matched = (SELECT count(*) FROM chosen),
        sample = (SELECT coalesce(jsonb_agg(jsonb_build_object('event_id', e.id, 'dead_letter_id', c.dead_letter_id,
                      'target', c.target, 'topic', e.topic, 'webhook_id', e.webhook_id,
                      'received_at', e.received_at) ORDER BY e.id), '[]')
                  FROM (SELECT * FROM chosen LIMIT 10) c JOIN event e ON e.id = c.event_id),
        phase = CASE WHEN dry_run THEN 'Complete' WHEN canary_count > 0 THEN 'Canary' ELSE 'Running' END,
        finished_at = CASE WHEN dry_run THEN now() END
    WHERE id = r.id;
END $$;

-- Counts the entries whose deliveries have ended. A replay that is suspended or over also takes
-- back those that no worker is calling. Workers never write a replay's tables.
CREATE FUNCTION harvest_replay(INOUT r replay) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    recall boolean := r.suspended OR r.finished_at IS NOT NULL;
    entry record;
    ending text;
    recalled delivery;
BEGIN
    IF recall THEN
        PERFORM FROM target ORDER BY name FOR NO KEY UPDATE;
    END IF;
    FOR entry IN
        SELECT p.ctid, p.*, d.open, o.state AS outcome, o.reason FROM replay_entry p
        LEFT JOIN LATERAL (SELECT replay_id = r.id AS open FROM delivery WHERE event_id = p.event_id AND target = p.target LIMIT 1) d ON true
        LEFT JOIN LATERAL (SELECT * FROM outcome WHERE d.open IS NOT TRUE AND event_id = p.event_id AND target = p.target LIMIT 1) o ON true
        WHERE p.replay_id = r.id AND p.state = 'sent' AND (recall OR d.open IS NOT TRUE)
    LOOP
        IF entry.open THEN
            DELETE FROM delivery WHERE event_id = entry.event_id AND target = entry.target
            AND unleased(leased_until, true) RETURNING * INTO recalled;
            CONTINUE WHEN NOT FOUND;
            PERFORM wake_lanes(entry.target, ARRAY[recalled.lane]);
            UPDATE hold SET status = 'withdrawn', decided_at = now() WHERE id = recalled.hold_id AND status = 'held';
            ending := 'waiting';
        ELSE
            ending := coalesce(entry.outcome, 'skipped');
        END IF;
        UPDATE replay_entry SET state = ending WHERE ctid = entry.ctid;
        IF ending IN ('delivered', 'skipped') THEN
            UPDATE dead_letter SET status = 'resolved', reviewed_at = now(),
                note = concat(ending, ' by replay ', r.name, ': ' || entry.reason)
            WHERE id = entry.dead_letter_id AND status = 'replaying';
        ELSE
            UPDATE dead_letter SET status = 'pending_review' WHERE id = entry.dead_letter_id AND status = 'replaying';
        END IF;
        r.in_flight := r.in_flight - 1;
        r.succeeded := r.succeeded + (ending = 'delivered')::integer;
        r.skipped := r.skipped + (ending = 'skipped')::integer;
        IF ending = 'dead_lettered' THEN
            r.failed := r.failed + 1;
            r.message := (SELECT format('event %s to %s: %s', event_id, target, error) FROM dead_letter
                          WHERE event_id = entry.event_id AND target = entry.target);
        END IF;
    END LOOP;
END $$;

-- Takes one step of a started replay, and returns the deliveries that it opened.
CREATE FUNCTION advance_replay(replay_id_ bigint) RETURNS TABLE (opened_event bigint, opened_target text)
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    r replay;
    room bigint := 0;
    entry record;
    taken boolean;
BEGIN
    SELECT * INTO r FROM replay WHERE id = replay_id_ FOR UPDATE;
    r := harvest_replay(r);

    IF r.finished_at IS NOT NULL THEN
        NULL;
    ELSIF r.phase = 'Canary' AND r.failed > 0 THEN
        r.phase := 'Failed';
        r.message := 'the canary failed: ' || r.message;
    -- The first few results are measured against a hundred, so that one early failure halts nothing.
    ELSIF r.failed * 100 > r.max_failure_percent * greatest(r.succeeded + r.failed, least(r.matched, 100)) THEN
        r.phase := 'Failed';
        r.message := format('more than %s%% failed: %s', r.max_failure_percent, r.message);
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
            r.next_at := greatest(coalesce(r.next_at, now()), now() - interval '50 ms');
            room := least(room, floor(date_part('epoch', now() - r.next_at) / date_part('epoch', r.pace)) + 1);
        END IF;
    END IF;

    FOR entry IN
        SELECT p.ctid, p.*, e.body_size, e.entity, o.at AS ended_at, o.key, o.called_at FROM (
            SELECT ctid, * FROM replay_entry WHERE replay_id = r.id AND state = 'waiting'
            ORDER BY event_id LIMIT greatest(0, least(room, 512))
        ) p
        LEFT JOIN LATERAL (SELECT body_size, entity FROM event WHERE id = p.event_id LIMIT 1) e ON true
        LEFT JOIN LATERAL (SELECT * FROM outcome WHERE event_id = p.event_id AND target = p.target LIMIT 1) o ON true
    LOOP
        -- Since the selection it may have been erased, reviewed, or sent by another replay.
        taken := entry.body_size IS NOT NULL AND coalesce(entry.ended_at <= r.started_at, true);
        IF taken AND entry.dead_letter_id IS NOT NULL THEN
            UPDATE dead_letter l SET status = 'replaying' WHERE id = entry.dead_letter_id AND status = 'pending_review'
            AND NOT EXISTS (SELECT FROM delivery WHERE event_id = entry.event_id AND target = entry.target);
            taken := FOUND;
        END IF;
        IF taken THEN
            INSERT INTO delivery (event_id, target, body_size, lane, replay_id, canary, resend, key, key_suffix)
            SELECT entry.event_id, t.name, entry.body_size, CASE WHEN t.ordered THEN entry.entity END, r.id,
                   r.phase = 'Canary',
                   entry.called_at IS NOT NULL OR EXISTS (
                       SELECT FROM attempt WHERE event_id = entry.event_id AND target = t.name AND error IS NULL),
                   CASE WHEN NOT r.new_key THEN entry.key END,
                   CASE WHEN r.new_key THEN left(encode(sha256(convert_to(r.name, 'UTF8')), 'hex'), 8) END
            FROM target t WHERE t.name = entry.target ON CONFLICT DO NOTHING;
            taken := FOUND;
        END IF;
        UPDATE replay_entry SET state = CASE WHEN taken THEN 'sent' ELSE 'skipped' END WHERE ctid = entry.ctid;
        IF NOT taken THEN
            r.skipped := r.skipped + 1;
            CONTINUE;
        END IF;
        -- The next outcome replaces this one, so its call moves to the history.
        IF entry.called_at IS NOT NULL THEN
            INSERT INTO attempt (event_id, target, at, took_ms, status, replay_id)
            SELECT event_id, target, called_at, took_ms, status, replay_id FROM outcome
            WHERE event_id = entry.event_id AND target = entry.target;
            UPDATE outcome SET called_at = NULL, took_ms = NULL, status = NULL
            WHERE event_id = entry.event_id AND target = entry.target;
        END IF;
        r.in_flight := r.in_flight + 1;
        r.next_at := r.next_at + r.pace;
        opened_event := entry.event_id;
        opened_target := entry.target;
        RETURN NEXT;
    END LOOP;

    UPDATE replay SET (phase, message, succeeded, failed, skipped, in_flight, next_at)
        = (r.phase, r.message, r.succeeded, r.failed, r.skipped, r.in_flight, r.next_at),
        finished_at = coalesce(finished_at, CASE WHEN r.phase IN ('Complete', 'Failed') THEN now() END)
    WHERE id = r.id;
END $$;
