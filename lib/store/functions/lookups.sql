-- The search index. Each function that changes it takes the fence that its caller last saw.

CREATE FUNCTION release.segment_of(event_id bigint) RETURNS bigint LANGUAGE sql IMMUTABLE RETURN event_id >> 16;

CREATE FUNCTION release.pass_fence(seen_fence bigint) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    -- What a crash loses of the index is lost together with the progress that claims it.
    SET LOCAL synchronous_commit = off;
    UPDATE lookup_progress SET fence = fence + 1 WHERE fence = seen_fence;
    IF NOT FOUND THEN
        RAISE 'another worker has changed the search index';
    END IF;
END $$;

-- What there is to do. `IndexState` in lookups/writing.rs describes the fields.
CREATE FUNCTION release.index_state() RETURNS json
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN (SELECT json_build_object(
        'fence', fence, 'version', version, 'oldest', oldest, 'newest', newest, 'unread_with', unread_with,
        'unfiled_bytes', unfiled_bytes, 'unfiled_batches', unfiled_batches, 'now', release.now(),
        'last_event', (SELECT coalesce(max(id), 0) FROM event),
        'next_arrived_at', (SELECT received_at FROM event WHERE id > newest ORDER BY id LIMIT 1),
        'has_older', (SELECT min(id) FROM event) < oldest IS TRUE,
        'repeats', ARRAY(SELECT event_id FROM lookup_repeat ORDER BY event_id LIMIT 100),
        'segment_to_clean', (SELECT segment FROM lookup_removal WHERE due_at <= release.now() ORDER BY due_at LIMIT 1))
    FROM lookup_progress);
END $$;

-- An id up to which no further event can appear, or null if that takes too long to tell.
-- Events commit out of order. But a transaction that has drawn an id holds a lock on the sequence
-- until it ends, so it is enough to outlast those that hold one now.
CREATE FUNCTION release.settled_event_id() RETURNS bigint
LANGUAGE plpgsql SET search_path FROM CURRENT SET jit = off SET enable_seqscan = off AS $$
DECLARE
    last_id bigint := (SELECT coalesce(max(id), 0) FROM event);
    writers text[];
BEGIN
    FOR look IN 1..10 LOOP
        writers := ARRAY(
            SELECT virtualtransaction FROM pg_locks
            WHERE relation = 'event_id'::regclass AND mode = 'RowExclusiveLock'
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
            AND (writers IS NULL OR virtualtransaction = ANY (writers)));
        IF writers = '{}' THEN
            RETURN last_id;
        END IF;
        PERFORM pg_sleep(0.01 * look);
    END LOOP;
    RETURN NULL;
END $$;

-- How far one read gets from an end of a range of ids. Null if the range has no event.
CREATE FUNCTION release.end_of_read(first_id bigint, last_id bigint, goes_back boolean, most_events bigint, most_bytes bigint)
RETURNS bigint LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
BEGIN
    IF goes_back THEN
        RETURN (SELECT min(id) FROM (
            SELECT id, sum(body_size) OVER (ORDER BY id DESC ROWS UNBOUNDED PRECEDING) - body_size AS before
            FROM event WHERE id BETWEEN first_id AND last_id ORDER BY id DESC LIMIT most_events
        ) ahead WHERE before < most_bytes);
    END IF;
    RETURN (SELECT max(id) FROM (
        SELECT id, sum(body_size) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) - body_size AS before
        FROM event WHERE id BETWEEN first_id AND last_id ORDER BY id LIMIT most_events
    ) ahead WHERE before < most_bytes);
END $$;

-- Up to `most` ids of events on each side of a range.
CREATE FUNCTION release.ids_outside(first_id bigint, last_id bigint, most bigint) RETURNS bigint[]
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
BEGIN
    RETURN ARRAY(SELECT id FROM event WHERE id < first_id ORDER BY id DESC LIMIT most)
        || ARRAY(SELECT id FROM event WHERE id > last_id ORDER BY id LIMIT most);
END $$;

-- Empties the index. It then grows from `settled_id` in both directions.
CREATE FUNCTION release.restart_index(seen_fence bigint, new_version bigint, settled_id bigint) RETURNS void
LANGUAGE plpgsql SET search_path FROM CURRENT SET lock_timeout = '500ms' AS $$
BEGIN
    PERFORM release.pass_fence(seen_fence);
    IF EXISTS (SELECT FROM lookup) OR EXISTS (SELECT FROM lookup_batch) THEN
        TRUNCATE lookup, lookup_batch;
    END IF;
    UPDATE lookup_progress SET (version, oldest, newest, unread_with, unfiled_bytes, unfiled_batches)
        = (new_version, settled_id + 1, settled_id, NULL, 0, 0);
END $$;

CREATE FUNCTION release.add_postings(
    seen_fence bigint, new_oldest bigint, new_newest bigint, keys_that_failed text, repeated bigint[],
    segments bigint[], new_postings bytea[]
) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT SET jit = off SET lock_timeout = '5s' AS $$
BEGIN
    PERFORM release.pass_fence(seen_fence);
    INSERT INTO lookup_batch (segment, postings) SELECT * FROM unnest(segments, new_postings);
    DELETE FROM lookup_repeat WHERE event_id = ANY (repeated);
    UPDATE lookup_progress SET
        oldest = least(oldest, new_oldest),
        newest = greatest(newest, new_newest),
        unread_with = coalesce(keys_that_failed, unread_with),
        unfiled_bytes = unfiled_bytes + (SELECT coalesce(sum(length(it)), 0) FROM unnest(new_postings) it),
        unfiled_batches = unfiled_batches + cardinality(segments);
END $$;

-- Moves the postings of the batches up to `last_batch` into their shards.
CREATE FUNCTION release.file_postings(
    seen_fence bigint, last_batch bigint, segments bigint[], shards smallint[], new_postings bytea[]
) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT SET jit = off SET lock_timeout = '5s' AS $$
BEGIN
    PERFORM release.pass_fence(seen_fence);
    INSERT INTO lookup AS l (segment, shard, postings) SELECT * FROM unnest(segments, shards, new_postings)
    ON CONFLICT (segment, shard) DO UPDATE SET postings = l.postings || excluded.postings;
    DELETE FROM lookup_batch WHERE id <= last_batch;
    UPDATE lookup_progress SET (unfiled_bytes, unfiled_batches)
        = (SELECT coalesce(sum(length(postings)), 0), count(*) FROM lookup_batch);
END $$;

-- Has the postings of these events removed within `delay`. A removal rewrites much of a segment, so
-- the longer it may wait for others, the less it costs.
CREATE FUNCTION release.unindex(ids bigint[], delay interval) RETURNS void LANGUAGE sql SET search_path FROM CURRENT AS $$
    INSERT INTO lookup_removal (segment, due_at, event_ids)
    SELECT release.segment_of(id), release.now() + delay, array_agg(id) FROM unnest(ids) id GROUP BY 1
$$;

-- Replaces shards of a segment with what is kept of them, and ends these removals.
CREATE FUNCTION release.replace_postings(
    seen_fence bigint, of_segment bigint, shards smallint[], kept bytea[], removals bigint[]
) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT SET jit = off SET enable_seqscan = off
SET lock_timeout = '5s' AS $$
BEGIN
    PERFORM release.pass_fence(seen_fence);
    DELETE FROM lookup WHERE segment = of_segment AND shard = ANY (shards);
    INSERT INTO lookup (segment, shard, postings)
    SELECT of_segment, * FROM unnest(shards, kept) u (shard, postings) WHERE postings <> '';
    IF removals <> '{}' THEN
        DELETE FROM lookup_removal WHERE id = ANY (removals);
        -- A worker of 0.1.0 deletes events without a word.
        DELETE FROM lookup WHERE segment < (SELECT release.segment_of(min(id)) FROM event);
    END IF;
END $$;

-- The postings that may hold one of the digests, and what the index covers, as of one moment.
CREATE FUNCTION release.look_up(shards smallint[], digests bytea[], typed text)
RETURNS TABLE (state json, by_webhook_id bigint[], segments bigint[], postings bytea[])
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT release.index_state(),
           ARRAY(SELECT candidate FROM unnest(release.events_with_webhook_id(typed)) candidate
                 WHERE (SELECT webhook_id FROM event WHERE id = candidate) = typed),
           coalesce(array_agg(hit.segment), '{}'), coalesce(array_agg(hit.postings), '{}')
    FROM unnest(shards, digests) wanted (shard, digest), LATERAL (
        SELECT filed.* FROM generate_series((SELECT min(segment) FROM lookup), (SELECT max(segment) FROM lookup)) each_segment,
        LATERAL (SELECT l.segment, l.postings FROM lookup l WHERE l.segment = each_segment AND l.shard = wanted.shard OFFSET 0) filed
        UNION ALL
        SELECT b.segment, b.postings FROM lookup_batch b
    ) hit
    WHERE position(wanted.digest IN hit.postings) > 0;
END $$;
