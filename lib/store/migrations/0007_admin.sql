-- What people have changed. It names ids and selectors, and never quotes a payload.
CREATE TABLE audit (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    actor text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    reason text,
    count bigint
);

-- A selector for the record. Errors may quote a payload, which `erase` could not find here.
CREATE FUNCTION described(selector jsonb) RETURNS text LANGUAGE sql STABLE RETURN concat_ws(' ',
    nullif(jsonb_strip_nulls(selector) - 'cause' - 'error_contains', '{}'),
    CASE WHEN coalesce(selector->>'cause', selector->>'error_contains') IS NOT NULL THEN 'by error text' END);

CREATE INDEX dead_letter_by_time ON dead_letter (received_at, event_id);
CREATE INDEX hold_open ON hold (event_id) WHERE status = 'held';

-- The admin API records what it does to replays. Changes to resources come through the operator.
CREATE FUNCTION record_replay() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO audit (actor, action, subject) VALUES (
        'DeadLetterReplay/' || NEW.name,
        CASE WHEN TG_OP = 'INSERT' THEN 'replay' WHEN NEW.finished_at IS NOT NULL THEN 'stop'
             WHEN NEW.suspended THEN 'suspend' ELSE 'resume' END,
        CASE TG_OP WHEN 'INSERT' THEN NEW.name || ' ' || described(NEW.selector) ELSE 'replay ' || NEW.name END);
    RETURN NULL;
END $$;
CREATE TRIGGER record_replay AFTER INSERT ON replay FOR EACH ROW
WHEN (NEW.uid NOT LIKE 'direct-%' AND NOT NEW.dry_run) EXECUTE FUNCTION record_replay();
CREATE TRIGGER record_steering AFTER UPDATE ON replay FOR EACH ROW
WHEN (NEW.uid NOT LIKE 'direct-%' AND OLD.finished_at IS NULL AND (NEW.suspended <> OLD.suspended OR NEW.message = 'deleted'))
EXECUTE FUNCTION record_replay();

-- Approves or rejects a hold that is still held. Returns the status that it had.
CREATE FUNCTION decide_hold(hold_id_ bigint, approved boolean, who text, why text) RETURNS text
LANGUAGE plpgsql SET search_path FROM CURRENT SET lock_timeout = '5s' AS $$
DECLARE
    h hold;
BEGIN
    PERFORM FROM target WHERE name = (SELECT target FROM hold WHERE id = hold_id_) FOR NO KEY UPDATE;
    SELECT * INTO h FROM hold WHERE id = hold_id_ FOR UPDATE;
    IF h.status = 'held' THEN
        UPDATE hold SET status = CASE WHEN approved THEN 'approved' ELSE 'rejected' END, decided_at = now(), note = why
        WHERE id = h.id;
        IF approved THEN
            UPDATE delivery SET parked = NULL, due_at = now()
            WHERE event_id = h.event_id AND target = h.target AND hold_id = h.id;
        ELSE
            PERFORM abandon(h.target, ARRAY[h.event_id], 'skipped', 'rejected', NULL);
        END IF;
        INSERT INTO audit (actor, action, subject, reason, count)
        VALUES (who, CASE WHEN approved THEN 'approve' ELSE 'reject' END,
                format('hold %s: event %s to %s', h.id, h.event_id, h.target), why, 1);
    END IF;
    RETURN h.status;
END $$;
