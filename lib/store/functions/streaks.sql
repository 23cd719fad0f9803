-- The evidence on which workers blame failures. `Blame` in lib/schedule decides what it means.

-- Records what one worker has seen: first the streaks that successes ended, then later failures.
-- The caller has locked the target, and stores `new_version` there.
CREATE FUNCTION release.record_streaks(target_name text, new_version bigint, ended jsonb, added jsonb)
RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO streak AS s (target, account, topic, version, changed_at, last_error, retry_after, resumed_at)
    SELECT target_name, account, topic, new_version, release.now(), last_error, retry_after, resumed_at
    FROM jsonb_populate_recordset(NULL::streak, ended)
    ON CONFLICT (target, account, topic) DO UPDATE SET
        (version, changed_at, last_error) = (excluded.version, excluded.changed_at, excluded.last_error),
        (since, called_at, failed_at, paused_at, probed_at, retried_at) = (NULL, NULL, NULL, NULL, NULL, NULL),
        (failures, accounts, topics, told_to_wait) = (0, 0, 0, 0),
        retry_after = CASE WHEN s.account IS NOT NULL THEN greatest(s.retry_after, excluded.retry_after) END,
        resumed_at = greatest(s.resumed_at, excluded.resumed_at);

    INSERT INTO streak AS s (target, account, topic, version, changed_at, since, called_at, failed_at, last_error,
                             failures, accounts, topics, told_to_wait, paused_at, retry_after)
    SELECT target_name, account, topic, new_version, release.now(), since, called_at, failed_at, last_error,
           failures, accounts, topics, told_to_wait, paused_at, retry_after
    FROM jsonb_populate_recordset(NULL::streak, added)
    ON CONFLICT (target, account, topic) DO UPDATE SET
        version = excluded.version,
        changed_at = excluded.changed_at,
        since = least(s.since, excluded.since),
        called_at = least(s.called_at, excluded.called_at),
        failed_at = greatest(s.failed_at, excluded.failed_at),
        last_error = coalesce(excluded.last_error, s.last_error),
        failures = s.failures + excluded.failures,
        accounts = s.accounts + excluded.accounts,
        topics = s.topics + excluded.topics,
        told_to_wait = s.told_to_wait + excluded.told_to_wait,
        paused_at = coalesce(s.paused_at, excluded.paused_at),
        retry_after = greatest(s.retry_after, excluded.retry_after);
END $$;

-- Notes that a scope has been probed. The caller stores `new_version` in the target.
CREATE FUNCTION release.record_probe(target_name text, new_version bigint, scope jsonb, is_retry boolean)
RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO streak AS s (target, account, topic, version, changed_at, probed_at, retried_at)
    VALUES (target_name, scope ->> 'account', scope ->> 'topic', new_version, release.now(),
            release.now(), CASE WHEN is_retry THEN release.now() END)
    ON CONFLICT (target, account, topic) DO UPDATE SET
        (version, changed_at, probed_at) = (excluded.version, excluded.changed_at, excluded.probed_at),
        retried_at = coalesce(excluded.retried_at, s.retried_at);
END $$;

-- Up to `most` of the streaks that have changed since a version.
CREATE FUNCTION release.streaks_since(target_name text, known_version bigint, most bigint) RETURNS json
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (SELECT coalesce(json_agg(s), '[]') FROM (
        SELECT * FROM streak WHERE target = target_name AND version > known_version ORDER BY version LIMIT most) s);
END $$;

-- Lets calls begin again, as after a change of the target's spec. The caller has locked it. The failures
-- stay counted until a success, since events that have been tried could not pause a scope again.
CREATE FUNCTION release.end_pauses(target_name text) RETURNS void LANGUAGE sql SET search_path FROM CURRENT AS $$
    UPDATE target SET streaks_version = streaks_version + 1 WHERE name = target_name;
    UPDATE streak SET
        version = (SELECT streaks_version FROM target WHERE name = target_name),
        changed_at = release.now(), resumed_at = release.now(), paused_at = NULL
    WHERE target = target_name AND paused_at IS NOT NULL;
$$;

-- Ends the streaks that have had no failure for `age` and have no work left to fail. Deletes those
-- that ended so long ago that every worker has heard of it.
CREATE FUNCTION release.end_idle_streaks(target_name text, age interval) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    cutoff timestamptz := release.now() - age;
    forgotten timestamptz := release.now() - interval '1 hour';
    scopes_with_work text[];
    new_version bigint;
BEGIN
    IF NOT EXISTS (SELECT FROM streak WHERE target = target_name AND (failed_at < cutoff OR changed_at < forgotten)) THEN
        RETURN;
    END IF;
    scopes_with_work := ARRAY(
        SELECT ARRAY[account, topic]::text FROM release.survey(target_name, NULL)
        GROUP BY CUBE (account, topic) HAVING count(*) > 0);

    SELECT streaks_version + 1 INTO new_version FROM target WHERE name = target_name FOR NO KEY UPDATE;
    DELETE FROM streak WHERE target = target_name AND since IS NULL AND changed_at < forgotten;
    UPDATE streak SET version = new_version, changed_at = release.now(), since = NULL, called_at = NULL,
        failed_at = NULL, last_error = NULL, paused_at = NULL, failures = 0, accounts = 0, topics = 0, told_to_wait = 0
    WHERE target = target_name AND failed_at < cutoff
    AND ARRAY[account, topic]::text NOT IN (SELECT unnest(scopes_with_work));
    IF FOUND THEN
        UPDATE target SET streaks_version = new_version, terms_version = terms_version + 1 WHERE name = target_name;
    END IF;
END $$;
