-- Recording what of the spec holds across workers.

-- Once no worker of 0.1.0 is left, its pause would only hold up a rollback.
CREATE FUNCTION release.end_pause_of_0_1_0() RETURNS void LANGUAGE sql SET search_path FROM CURRENT AS $$
    UPDATE target SET paused_until = NULL WHERE name IN (
        SELECT name FROM target WHERE paused_until IS NOT NULL ORDER BY name FOR NO KEY UPDATE)
$$;

-- The caller has locked all targets.
CREATE FUNCTION release.record_target(
    target_name text, new_revision text, is_suspended boolean, is_ordered boolean,
    new_sources text[], new_topics text[], new_max_concurrency integer, new_pace interval,
    new_account_pace interval, new_budget_limit numeric, new_budget_window interval
) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    moment timestamptz := release.now();
    was target;
BEGIN
    INSERT INTO target (name, suspended, ordered, sources, topics, max_concurrency)
    VALUES (target_name, is_suspended, is_ordered, new_sources, new_topics, new_max_concurrency)
    ON CONFLICT (name) DO NOTHING;
    SELECT * INTO was FROM target WHERE name = target_name;

    IF was.revision <> new_revision THEN
        was.superseded := (was.revision || array_remove(was.superseded, new_revision))[:100];
        PERFORM release.end_pauses(target_name);
    END IF;
    -- Workers of 0.1.0 know no revisions. A pause that only they read keeps them from calling with
    -- an old spec, for as long as a rollout may take.
    IF coalesce(was.revision <> new_revision, was.suspended AND NOT is_suspended) THEN
        UPDATE target SET paused_until = moment + interval '10 min' WHERE name = target_name;
    END IF;
    UPDATE target SET
        removed = false,
        revision = new_revision,
        superseded = was.superseded,
        terms_version = terms_version + 1,
        suspended = is_suspended,
        suspension_changed_at = CASE WHEN was.suspended <> is_suspended THEN moment ELSE suspension_changed_at END,
        ramp_from = CASE WHEN was.suspended AND NOT is_suspended THEN moment ELSE ramp_from END,
        ordered = is_ordered,
        ordered_since = CASE WHEN is_ordered AND NOT was.ordered THEN moment ELSE ordered_since END,
        sorted_through = CASE WHEN is_ordered THEN sorted_through END,
        sources = new_sources,
        topics = new_topics,
        max_concurrency = new_max_concurrency,
        pace = new_pace,
        next_call_at = CASE WHEN new_pace = was.pace THEN next_call_at -- calls may have been admitted up to then
            WHEN new_pace IS NOT NULL THEN least(coalesce(next_call_at, moment), moment + new_pace) END,
        account_pace = new_account_pace,
        budget_limit = new_budget_limit,
        budget_window = new_budget_window,
        spent_at_most = NULL
    WHERE name = target_name;
    IF is_ordered AND NOT was.ordered THEN
        PERFORM release.start_sorting(target_name);
    END IF;
    IF new_account_pace IS DISTINCT FROM was.account_pace THEN
        DELETE FROM account_pace WHERE target = target_name;
    END IF;
END $$;
