-- Erasing events on request.

-- Adds to an erasure's report.
CREATE FUNCTION release.count_erased(erasure_id bigint, seen bigint, counts jsonb) RETURNS void
LANGUAGE sql SET search_path FROM CURRENT AS $$
    UPDATE erasure SET checked = checked + seen, removed = removed || (
        SELECT coalesce(jsonb_object_agg(key, value::bigint + coalesce(removed -> key, '0')::bigint), '{}')
        FROM jsonb_each(counts) WHERE value::bigint > 0)
    WHERE id = erasure_id
$$;

-- The answer to a batch may quote any member, and each keeps a copy. This leaves only the status in
-- the copies of the other members. Returns the causes that their dead letters had.
CREATE FUNCTION release.erase_shared_answers(erased_ids bigint[]) RETURNS text[]
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    causes text[];
BEGIN
    WITH erased_calls AS (
        SELECT DISTINCT target, at FROM attempt WHERE event_id = ANY (erased_ids) AND status IS NOT NULL
    ), blanked AS (
        UPDATE attempt a SET answer = NULL,
            error = CASE WHEN a.error IS NOT NULL THEN 'HTTP ' || a.status || ': [erased]' END
        FROM erased_calls shared
        WHERE a.at = shared.at AND a.target = shared.target AND a.status IS NOT NULL AND a.event_id <> ALL (erased_ids)
        RETURNING a.event_id, a.target, a.at, a.error
    ), quoting AS (
        SELECT letter.id, letter.cause, b.error FROM blanked b JOIN dead_letter letter USING (event_id, target)
        WHERE b.error IS NOT NULL AND b.at = (
            SELECT max(at) FROM attempt WHERE event_id = b.event_id AND target = b.target AND error IS NOT NULL)
    ), letters AS (
        UPDATE dead_letter letter SET error = q.error, cause = release.cause_of(q.error) FROM quoting q WHERE letter.id = q.id
    ) SELECT ARRAY(SELECT DISTINCT cause FROM quoting) INTO causes;
    RETURN causes;
END $$;

-- Deletes events whatever their state, with all that quotes them. Their dedup keys and sightings,
-- which are digests, stay. A dry run does the same and takes it back.
CREATE FUNCTION release.erase(erasure_id bigint, seen bigint, erased_ids bigint[]) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET lock_timeout = '5s' AS $$
DECLARE
    cancelled delivery[];
    causes text[];
    counts jsonb := '{}';
BEGIN
    IF erased_ids <> '{}' THEN
        BEGIN
            PERFORM release.pause_replays();
            PERFORM FROM target ORDER BY name FOR NO KEY UPDATE;
            -- Items have their parent's body, and may have been made since the request.
            erased_ids := ARRAY(SELECT unnest(erased_ids) UNION SELECT event_id FROM item WHERE parent_id = ANY (erased_ids));
            WITH gone AS (DELETE FROM delivery d WHERE event_id = ANY (erased_ids) RETURNING d)
            SELECT coalesce(array_agg(d), '{}') INTO cancelled FROM gone;
            PERFORM release.wake_lanes(target, array_agg(lane)) FROM unnest(cancelled) WHERE lane IS NOT NULL GROUP BY target;

            UPDATE replay SET sample = (
                SELECT coalesce(jsonb_agg(entry), '[]') FROM jsonb_array_elements(sample) entry
                WHERE (entry -> 'event_id')::bigint <> ALL (erased_ids))
            WHERE EXISTS (SELECT FROM jsonb_array_elements(sample) entry WHERE (entry -> 'event_id')::bigint = ANY (erased_ids));
            causes := ARRAY(SELECT DISTINCT cause FROM dead_letter WHERE event_id = ANY (erased_ids));
            causes := causes || release.erase_shared_answers(erased_ids);
            UPDATE replay SET selector = selector || '{"cause": "[erased]"}'
            WHERE phase <> 'Pending' AND selector ->> 'cause' = ANY (causes);
            -- What someone searched for may name the customer. Without entries, nothing tells whom it names.
            UPDATE replay r SET selector = selector || '{"find": "[erased]", "where": null}'
            WHERE (is_searched OR finished_at IS NOT NULL) AND coalesce(selector ->> 'where', selector ->> 'find') <> '[erased]'
            AND (r.dry_run OR matched = 0 OR id IN (SELECT replay_id FROM replay_entry WHERE event_id = ANY (erased_ids)));
            -- The news still goes out. Counting an attempt keeps it apart from rows that gather.
            UPDATE notification SET cause = '', attempts = greatest(attempts, 1), retry_at = coalesce(retry_at, release.now())
            WHERE cause <> '' AND (event_ids && erased_ids OR cause = ANY (causes));
            PERFORM release.unindex(erased_ids, interval '0');
            counts := release.forget(erased_ids) || jsonb_build_object('delivery', cardinality(cancelled));

            IF (SELECT dry_run FROM erasure WHERE id = erasure_id) THEN
                RAISE SQLSTATE 'HL001';
            END IF;
        EXCEPTION WHEN SQLSTATE 'HL001' THEN
            NULL;
        END;
    END IF;
    PERFORM release.count_erased(erasure_id, seen, counts);
END $$;
