-- Writing the audit log.

-- A selector for the record. Errors and searches may quote a payload, which `erase` could not find here.
CREATE FUNCTION release.described(selector jsonb) RETURNS text LANGUAGE sql STABLE RETURN concat_ws(' ',
    nullif(jsonb_strip_nulls(selector) - 'cause' - 'error_contains' - 'find' - 'where' - 'as_of' - 'opened', '{}'),
    CASE WHEN coalesce(selector->>'cause', selector->>'error_contains') IS NOT NULL THEN 'by error text' END,
    CASE WHEN coalesce(selector->>'find', selector->>'where') IS NOT NULL THEN 'by search' END);

-- A replay's options that are not the defaults.
CREATE FUNCTION release.options_of(r replay) RETURNS jsonb LANGUAGE sql STABLE RETURN jsonb_build_object(
    'to_target', (r).to_target,
    'new_key', nullif((r).new_key, false),
    'per_second', 1 / date_part('epoch', (r).pace),
    'canary_count', nullif((r).canary_count, 1),
    'max_failure_percent', nullif((r).max_failure_percent, 10));

CREATE FUNCTION release.record_replay() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO audit (at, actor, claimed_name, action, subject, reason, replay_id) VALUES (
        release.now(),
        coalesce(NEW.person, CASE WHEN NEW.uid LIKE 'direct-%' THEN 'admin token' ELSE 'DeadLetterReplay/' || NEW.name END),
        NEW.requested_by, 'replay',
        rtrim(NEW.name || ' ' || release.described(NEW.selector || release.options_of(NEW))),
        NEW.request_reason, NEW.id);
    RETURN NULL;
END $$;

-- A replay's count is known only once a worker has fixed its selection.
CREATE FUNCTION release.record_replay_count() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE audit SET count = NEW.matched WHERE replay_id = NEW.id;
    RETURN NULL;
END $$;

-- Changes to resources come through the operator. The admin API records its own.
CREATE FUNCTION release.record_steering() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO audit (at, actor, action, subject) VALUES (
        release.now(), 'DeadLetterReplay/' || NEW.name,
        CASE WHEN NEW.finished_at IS NOT NULL THEN 'stop' WHEN NEW.suspended THEN 'suspend' ELSE 'resume' END,
        'replay ' || NEW.name);
    RETURN NULL;
END $$;
