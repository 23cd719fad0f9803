-- What a replay would do. Nothing here writes.

-- `Survey` in replay/preview.rs describes the fields.
CREATE FUNCTION release.survey_replay(
    replay_name text, document jsonb, destination text, new_keys boolean, routes jsonb, most_entries integer
) RETURNS json LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET jit = off AS $$
DECLARE
    as_of timestamptz := least((document ->> 'as_of')::timestamptz, release.now());
BEGIN RETURN (
    WITH entries AS MATERIALIZED (
        SELECT * FROM release.replay_entries(
            replay_name, document || jsonb_build_object('as_of', as_of), destination, routes, release.now())
    ), counts AS (
        SELECT target, left_out, count(*) FROM entries GROUP BY target, left_out
    ), first AS (
        SELECT event_id, target, (SELECT body_size FROM event WHERE id = event_id) AS body_size
        FROM (SELECT * FROM entries WHERE left_out IS NULL ORDER BY event_id, target LIMIT most_entries) chosen
    )
    SELECT json_build_object(
        'as_of', as_of,
        'counts', ARRAY(SELECT to_json(counts) FROM counts),
        'first', ARRAY(SELECT to_json(first) FROM first ORDER BY event_id, target),
        'spent', (SELECT coalesce(json_object_agg(name, release.spent(t)::text), '{}') FROM target t
                  WHERE budget_limit IS NOT NULL AND name IN (SELECT target COLLATE "C" FROM counts)),
        'running', (
            SELECT name FROM replay WHERE finished_at IS NULL AND NOT dry_run
            AND jsonb_strip_nulls(selector - 'as_of') = jsonb_strip_nulls(document - 'as_of' - 'opened')
            AND to_target IS NOT DISTINCT FROM destination AND new_key = new_keys ORDER BY id LIMIT 1))
); END $$;

-- `Prospect` in replay/preview.rs describes the fields.
CREATE FUNCTION release.prospects(
    ids bigint[], targets text[], replay_name text, new_keys boolean, document jsonb, found_ids bigint[]
) RETURNS TABLE (
    target text, event_id bigint, received_at timestamptz, source text, topic text, account text, webhook_id text,
    backfilled boolean, headers bytea, body_size integer, body bytea,
    lane uuid, resend boolean, key text, key_suffix text, entity jsonb, newest_follows boolean, paid boolean, counted numeric,
    known_items uuid[]
) LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET enable_seqscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    wanted release.selector := release.selector_of(document);
BEGIN
    RETURN QUERY
    SELECT p.target, e.id, e.received_at, e.source, e.topic COLLATE "default", e.account COLLATE "default",
           e.webhook_id COLLATE "default", e.origin = 'backfill', e.headers, e.body_size, e.body,
           d.lane, d.resend, d.key, d.key_suffix, release.entity_state(l),
           -- Whether the correction also takes the entity's newest event.
           wanted.state = 'Delivered' AND l.is_undone IS NOT TRUE AND EXISTS (
               SELECT FROM event n JOIN outcome o ON o.event_id = n.id AND o.target = p.target AND o.state = 'delivered'
               WHERE n.id IN (l.sent_event, l.newest_event) AND n.id <> e.id AND (n.id = ANY (found_ids)) IS NOT FALSE
               AND (SELECT name FROM replay WHERE id = o.replay_id) IS DISTINCT FROM replay_name AND release.selects(
                   wanted, n.id, o.target, n.source, n.topic, n.account, n.received_at, o.at, o.reason, NULL, NULL)),
           s.cost IS NOT NULL AND (SELECT state = 'delivered' FROM outcome WHERE event_id = e.id AND target = p.target) IS TRUE,
           CASE WHEN s.at > release.now() - t.budget_window THEN s.cost ELSE 0 END,
           ARRAY(SELECT identity FROM item i WHERE parent_id = e.id AND release.is_known_to(i.event_id, p.target))
    FROM unnest(ids, targets) WITH ORDINALITY p (event_id, target, place)
    JOIN LATERAL (SELECT * FROM event WHERE id = p.event_id OFFSET 0) e ON true
    LEFT JOIN target t ON t.name = p.target
    JOIN LATERAL release.reopening(p.event_id, p.target, replay_name, new_keys) d ON true
    LEFT JOIN lane stored ON stored.key = d.lane AND stored.target = p.target AND (stored.at < t.ordered_since) IS NOT TRUE
    LEFT JOIN LATERAL release.caught_up(stored) l ON true
    LEFT JOIN LATERAL (SELECT * FROM spend WHERE NOT new_keys AND event_id = e.id AND target = p.target OFFSET 0) s ON true
    ORDER BY p.place;
END $$;
