-- What a replay will send.

-- `Selector` in replay/selection.rs describes the fields. Null lets everything through.
CREATE TYPE release.selector AS (
    state text, topics text[], targets text[], sources text[], accounts text[], ids bigint[],
    since timestamptz, until timestamptz, as_of timestamptz, error_contains text, reason text, cause text,
    event_ids bigint[]
);

-- Its times name their zone, so the result is constant, and the planner drops each unused condition.
-- Where it has sealed fields, `opened` says what to go by instead.
CREATE FUNCTION release.selector_of(document jsonb) RETURNS release.selector LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN jsonb_populate_record(NULL::release.selector, document || coalesce(document -> 'opened', '{}'));
END $$;

-- The one filter for lists of dead letters, reviews and replays.
CREATE FUNCTION release.selects(
    s release.selector, id bigint, target text, source text, topic text, account text,
    received_at timestamptz, last_at timestamptz, error text, reason text, cause text
) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN ((s).ids IS NULL OR id = ANY ((s).ids))
    AND ((s).targets IS NULL OR target COLLATE "C" = ANY ((s).targets))
    AND ((s).sources IS NULL OR source = ANY ((s).sources))
    AND ((s).topics IS NULL OR topic COLLATE "C" LIKE ANY ((s).topics))
    AND ((s).accounts IS NULL OR account COLLATE "C" = ANY ((s).accounts))
    AND ((s).since IS NULL OR last_at >= (s).since)
    AND ((s).until IS NULL OR received_at < (s).until)
    AND ((s).as_of IS NULL OR last_at <= (s).as_of)
    AND ((s).reason IS NULL OR reason COLLATE "C" = (s).reason)
    AND ((s).cause IS NULL OR cause COLLATE "C" = (s).cause)
    AND CASE
        WHEN (s).error_contains IS NULL THEN true
        -- Folding case by bytes is several times faster, where it is enough.
        WHEN (s).error_contains ~ '^[[:ascii:]]*$'
            THEN strpos(lower(error COLLATE "C"), lower((s).error_contains COLLATE "C")) > 0
        ELSE strpos(lower(error COLLATE "default"), lower((s).error_contains)) > 0 END;

CREATE FUNCTION release.selects_dead_letter(s release.selector, l dead_letter) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN ((s).event_ids IS NULL OR (l).event_id = ANY ((s).event_ids))
   AND release.selects(s, (l).id, (l).target, (l).source, (l).topic, (l).account,
                       (l).received_at, (l).failed_at, (l).error, (l).reason, (l).cause);

-- A person's "no" to sending an event to a target: rejected, discarded or resolved.
CREATE FUNCTION release.veto(event bigint, target_name text) RETURNS text
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off AS $$
BEGIN RETURN (
    SELECT CASE
        WHEN o.state = 'skipped' AND o.reason = 'rejected' THEN 'rejected'
        WHEN o.state = 'dead_lettered' THEN (
            SELECT status FROM dead_letter WHERE event_id = event AND target = target_name AND reviewed_at IS NOT NULL)
        END
    FROM outcome o WHERE o.event_id = event AND o.target = target_name
); END $$;

-- What a selector matches, where it goes, and why it is left out if it is. `routes` says where
-- unrouted events and conflicts go.
CREATE FUNCTION release.selection(s release.selector, to_target text, routes jsonb)
RETURNS TABLE (event_id bigint, target text, dead_letter_id bigint, left_out text)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT c.event_id, coalesce(to_target, c.target) COLLATE "default", c.dead_letter_id, coalesce(
        -- Naming an event overrules its rejection, but only at the target where it was selected.
        CASE WHEN s.ids IS NULL OR c.veto <> 'rejected' THEN c.veto END,
        CASE WHEN to_target <> c.target THEN release.veto(c.event_id, to_target) END)
    FROM (
        SELECT l.event_id, l.target, l.id AS dead_letter_id, NULL AS veto
        FROM dead_letter l
        WHERE s.state = 'DeadLettered' AND l.status = 'pending_review' AND release.selects_dead_letter(s, l)
        UNION ALL
        SELECT e.id, o.target, NULL, CASE o.reason WHEN 'rejected' THEN o.reason END
        FROM outcome o JOIN event e ON e.id = o.event_id
        WHERE s.state IN ('Delivered', 'Skipped') AND o.state = lower(s.state)
        AND release.selects(s, e.id, o.target, e.source, e.topic, e.account, e.received_at, o.at, o.reason, NULL, NULL)
        UNION ALL
        SELECT e.id, r.target, NULL, release.veto(e.id, r.target)
        FROM event e JOIN jsonb_to_recordset(routes) r (source text, topic text, account text, target text)
        USING (source, topic, account)
        WHERE (s.state = 'Unrouted' AND e.unrouted OR s.state = 'Conflict' AND e.conflicts_with IS NOT NULL)
        AND release.selects(s, e.id, r.target, e.source, e.topic, e.account, e.received_at, e.received_at, NULL, NULL, NULL)
        AND NOT EXISTS (SELECT FROM outcome o WHERE o.event_id = e.id AND o.target = r.target AND o.state = 'delivered')
    ) c
    WHERE s.event_ids IS NULL OR c.event_id = ANY (s.event_ids);
END $$;

-- A replay's entries, one for each event and target. It leaves out what its namesakes, and the
-- replays that overlap it in time, have delivered.
CREATE FUNCTION release.replay_entries(
    replay_name text, document jsonb, destination text, routes jsonb, asked_at timestamptz
) RETURNS TABLE (event_id bigint, target text, dead_letter_id bigint, left_out text)
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan SET jit = off AS $$
#variable_conflict use_column
DECLARE
    others bigint[] := ARRAY(
        SELECT id FROM replay WHERE matched > 0 AND NOT dry_run
        AND (name = replay_name OR coalesce(finished_at, 'infinity') > asked_at));
    -- What these failed to deliver has become dead letters, which their selector may no longer match.
    earlier_tries bigint[] := ARRAY(
        SELECT id FROM replay WHERE name = replay_name AND failed > 0 AND to_target IS NOT DISTINCT FROM destination
        AND jsonb_strip_nulls(selector - 'as_of') = jsonb_strip_nulls(document - 'as_of' - 'opened'));
BEGIN
    RETURN QUERY
    SELECT DISTINCT ON (s.event_id, s.target) s.event_id, s.target COLLATE "default", s.dead_letter_id, CASE
        WHEN s.left_out IS NOT NULL OR others = '{}' THEN s.left_out
        ELSE (
            SELECT 'replayed' FROM replay_entry p
            WHERE p.event_id = s.event_id AND p.target = s.target AND p.replay_id = ANY (others)
            AND (p.state = 'delivered' OR p.state = 'sent' AND (
                SELECT state = 'delivered' AND replay_id = p.replay_id FROM outcome
                WHERE event_id = p.event_id AND target = p.target))
            LIMIT 1) END
    FROM (
        SELECT event_id, target COLLATE "C", dead_letter_id, left_out
        FROM release.selection(release.selector_of(document), destination, routes)
        UNION ALL
        SELECT event_id, target, l.id, NULL FROM dead_letter l JOIN outcome o USING (event_id, target)
        WHERE earlier_tries <> '{}' AND l.status = 'pending_review' AND o.replay_id = ANY (earlier_tries)
    ) s
    ORDER BY s.event_id, s.target, s.left_out, s.dead_letter_id;
END $$;

-- Fixes a pending replay's entries. A dry run ends here, with its `found_totals`.
CREATE FUNCTION release.start_replay(id_of_replay bigint, opened jsonb, routes jsonb, found_totals jsonb) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    r replay;
BEGIN
    SELECT * INTO r FROM replay WHERE id = id_of_replay AND phase = 'Pending' FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    ELSIF r.to_target IS NOT NULL AND r.to_target NOT IN (SELECT name FROM target WHERE NOT removed) THEN
        UPDATE replay SET phase = 'Failed', finished_at = release.now(),
            message = format('toTarget: the pipeline has no target %L', r.to_target) WHERE id = r.id;
        RETURN;
    END IF;
    r.started_at := release.clock();
    r.selector := r.selector || jsonb_build_object('opened', coalesce(opened, '{}'));
    WITH chosen AS MATERIALIZED (
        SELECT * FROM release.replay_entries(r.name, r.selector, r.to_target, routes, r.created_at) WHERE left_out IS NULL
    ), kept AS (
        INSERT INTO replay_entry (replay_id, event_id, target, dead_letter_id, lane)
        SELECT r.id, event_id, target, dead_letter_id, CASE
            WHEN r.selector ->> 'state' = 'Delivered' AND target IN (SELECT name COLLATE "default" FROM target WHERE ordered)
            THEN (SELECT entity FROM event WHERE id = event_id) END
        FROM chosen WHERE NOT r.dry_run
    )
    UPDATE replay SET
        started_at = r.started_at,
        message = NULL,
        is_searched = true,
        matched = (SELECT count(*) FROM chosen),
        totals = found_totals,
        sample = (SELECT coalesce(jsonb_agg(jsonb_build_object('event_id', e.id, 'dead_letter_id', c.dead_letter_id,
                      'target', c.target, 'topic', e.topic, 'webhook_id', e.webhook_id,
                      'received_at', e.received_at) ORDER BY e.id), '[]')
                  FROM (SELECT * FROM chosen LIMIT 10) c JOIN event e ON e.id = c.event_id),
        phase = CASE WHEN dry_run THEN 'Complete' WHEN canary_count > 0 THEN 'Canary' ELSE 'Running' END,
        finished_at = CASE WHEN dry_run THEN release.clock() END
    WHERE id = r.id;
END $$;

-- The delivery that a replay would open for an entry. No row if the event is gone.
CREATE FUNCTION release.reopening(event bigint, target_name text, replay_name text, new_key boolean)
RETURNS TABLE (body_size integer, account text, topic text, received_at timestamptz, lane uuid,
               resend boolean, key text, key_suffix text)
LANGUAGE sql STABLE AS $$
    SELECT e.body_size, e.account, e.topic, e.received_at,
           CASE WHEN target_name IN (SELECT name FROM hookline.target WHERE ordered) THEN e.entity END,
           o.called_at IS NOT NULL OR (
               SELECT true FROM hookline.attempt
               WHERE event_id = e.id AND target = target_name AND error IS NULL LIMIT 1) IS TRUE,
           CASE WHEN NOT new_key THEN o.key END,
           CASE WHEN new_key THEN left(encode(release.key_digest(replay_name), 'hex'), 8) END
    FROM hookline.event e
    LEFT JOIN LATERAL (SELECT * FROM hookline.outcome WHERE event_id = e.id AND target = target_name LIMIT 1) o ON true
    WHERE e.id = event LIMIT 1
$$;
