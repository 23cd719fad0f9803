-- Counting open work and dead letters in a time that does not grow with them.
--
-- Each kind of row is read through an index, up to `cap` rows. Where there are more, a sample of
-- the table's pages gives an estimate. The sample is always the same, so estimates do not jitter.

-- The percentage of a table that is between five hundred and a thousand of its pages.
CREATE FUNCTION release.sample_percent(relation regclass) RETURNS real LANGUAGE sql
RETURN 100 / 2 ^ floor(log(2, greatest(1,
    pg_relation_size(relation) / current_setting('block_size')::numeric / 500)));

-- A target's deliveries by state: 'due' (leased ones too), 'later', or why they are parked.
CREATE FUNCTION release.count_work(target_name text, cap integer) RETURNS TABLE (
    state text, total bigint, estimated boolean, leased bigint, called bigint,
    oldest_queued_at timestamptz, first_due_at timestamptz, first_called_id bigint
) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
#variable_conflict use_column
DECLARE
    moment timestamptz := release.now();
    percent real := release.sample_percent('delivery');
BEGIN
    RETURN QUERY
    WITH RECURSIVE parkings (name) AS (
        SELECT min(parked) FROM delivery WHERE target = target_name
        UNION ALL
        SELECT (SELECT min(parked) FROM delivery WHERE target = target_name AND parked > name)
        FROM parkings WHERE name IS NOT NULL
    ), seen AS (
        (SELECT 'due' AS state, event_id, queued_at, due_at, leased_until, calls FROM delivery
         WHERE target = target_name AND due_at <= moment ORDER BY due_at LIMIT cap)
        UNION ALL
        (SELECT 'later', event_id, queued_at, due_at, leased_until, calls FROM delivery
         WHERE target = target_name AND due_at > moment ORDER BY due_at LIMIT cap)
        UNION ALL
        SELECT name, oldest.* FROM parkings, LATERAL (
            SELECT event_id, queued_at, due_at, leased_until, 0 FROM delivery
            WHERE target = target_name AND parked = name ORDER BY queued_at LIMIT cap) oldest
    ), sample AS MATERIALIZED (
        SELECT coalesce(parked, CASE WHEN due_at > moment THEN 'later' ELSE 'due' END) AS state,
               (count(*) * 100 / percent)::bigint AS total,
               (count(*) FILTER (WHERE calls > 0 AND parked IS NULL) * 100 / percent)::bigint AS called
        FROM delivery TABLESAMPLE SYSTEM (percent) REPEATABLE (0) WHERE target = target_name GROUP BY 1
    )
    SELECT seen.state,
           CASE WHEN count(*) < cap THEN count(*)
                ELSE greatest(cap, (SELECT total FROM sample WHERE sample.state = seen.state)) END,
           count(*) = cap AND percent < 100,
           count(*) FILTER (WHERE leased_until >= moment),
           greatest(count(*) FILTER (WHERE calls > 0),
                    CASE WHEN count(*) = cap THEN (SELECT called FROM sample WHERE sample.state = seen.state) END),
           min(queued_at),
           min(due_at) FILTER (WHERE leased_until IS NULL OR leased_until < moment),
           min(event_id) FILTER (WHERE calls > 0)
    FROM seen GROUP BY seen.state;
END $$;

-- A target's dead letters that are pending review.
CREATE FUNCTION release.count_dead_letters(
    target_name text, cap integer, OUT total bigint, OUT estimated boolean, OUT oldest_at timestamptz
) LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    percent real := release.sample_percent('dead_letter');
BEGIN
    SELECT count(*), min(failed_at) INTO total, oldest_at FROM (
        SELECT failed_at FROM dead_letter WHERE target = target_name AND status = 'pending_review'
        ORDER BY failed_at LIMIT cap) oldest;
    estimated := total = cap AND percent < 100;
    IF total = cap THEN
        SELECT greatest(cap, count(*) * 100 / percent) INTO total
        FROM dead_letter TABLESAMPLE SYSTEM (percent) REPEATABLE (0)
        WHERE target = target_name AND status = 'pending_review';
    END IF;
END $$;

-- The due deliveries of some queues that nobody holds, up to `cap` in all.
CREATE FUNCTION release.count_due(target_name text, queues jsonb, cap bigint) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN RETURN (
    SELECT count(*) FROM (
        SELECT FROM jsonb_to_recordset(queues) q (account text, topic text, is_replay boolean, is_retry boolean), LATERAL (
            SELECT FROM release.due_in_queue(
                target_name, q.account, q.topic, q.is_replay, q.is_retry, '-infinity', release.now(), true)
            LIMIT cap) due
        LIMIT cap) counted
); END $$;

-- `Failed` in status.rs, for the first thousand deliveries of some queues. Null if they have none.
CREATE FUNCTION release.failed_in(target_name text, queues jsonb) RETURNS json
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN RETURN (
    SELECT json_build_object(
        'count', count(DISTINCT event_id), 'since', min(a.at), 'last_at', max(a.at + a.took_ms * interval '1 ms'),
        'last_error', (array_agg(coalesce('HTTP ' || a.status, 'no answer') ORDER BY a.at DESC))[1])
    FROM (
        SELECT waiting.event_id
        FROM jsonb_to_recordset(queues) q (account text, topic text, is_replay boolean, is_retry boolean), LATERAL (
            SELECT event_id FROM release.queued(target_name) d
            WHERE d.queue = release.queue_key(q.account, q.topic, q.is_replay, q.is_retry) LIMIT 1000) waiting
        LIMIT 1000) failed,
    LATERAL (
        SELECT at, took_ms, status FROM attempt WHERE event_id = failed.event_id AND target = target_name
        AND replay_id IS NOT DISTINCT FROM (
            SELECT replay_id FROM delivery WHERE event_id = failed.event_id AND target = target_name) OFFSET 0) a
    HAVING count(*) > 0
); END $$;

-- The `most` largest groups of open dead letters, as `Cause` in lib/api. A null target stands for all.
-- There are no rows if the dead letters are few enough to be grouped one by one.
--
-- A sample finds the large groups, and a step through the index for each finds the small ones. Groups
-- share the rows that are counted, and the sample gives the size of those that have more.
CREATE FUNCTION release.estimate_causes(target_name text, most integer) RETURNS SETOF json
LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
    cap integer := 5000;
    most_steps integer := 500;
    percent real := release.sample_percent('dead_letter');
    first_target text COLLATE "C" := coalesce(target_name, '');
    last_target text COLLATE "C" := coalesce(target_name, (
        SELECT max(target) FROM dead_letter WHERE status IN ('pending_review', 'replaying')));
BEGIN
    PERFORM FROM dead_letter WHERE status IN ('pending_review', 'replaying') AND target BETWEEN first_target AND last_target
    ORDER BY target, reason OFFSET cap LIMIT 1;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH RECURSIVE letters AS NOT MATERIALIZED (
        SELECT target, reason, hashtextextended(cause, 0) AS hash, failed_at, id, cause FROM dead_letter
        WHERE status IN ('pending_review', 'replaying')
    ), stepped (target, reason, hash) AS (
        (SELECT target, reason, hash FROM letters WHERE target BETWEEN first_target AND last_target
         ORDER BY 1, 2, 3 LIMIT 1)
        UNION ALL
        SELECT next.* FROM stepped s, LATERAL (
            SELECT target, reason, hash FROM letters
            WHERE (target, reason, hash) > (s.target, s.reason, s.hash) AND target <= last_target
            ORDER BY 1, 2, 3 LIMIT 1) next
    ), sampled AS (
        SELECT target, reason, hashtextextended(cause, 0) AS hash, (count(*) * 100 / percent)::bigint AS total
        FROM dead_letter TABLESAMPLE SYSTEM (percent) REPEATABLE (0)
        WHERE status IN ('pending_review', 'replaying') AND target BETWEEN first_target AND last_target
        GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3 LIMIT most
    ), groups AS (
        SELECT target, reason, hash, sampled.total, cap / count(*) OVER () AS share
        FROM (SELECT * FROM stepped LIMIT most_steps) s FULL JOIN sampled USING (target, reason, hash)
    ), counted AS (
        SELECT target, reason, hash, first_seen, seen = share AND (percent < 100 OR total IS NULL) AS estimated,
               CASE WHEN seen = share THEN greatest(seen, total) ELSE seen END AS total
        FROM groups g, LATERAL (
            SELECT count(*) AS seen, min(failed_at) AS first_seen FROM (
                SELECT failed_at FROM letters l
                WHERE (l.target, l.reason, l.hash) = (g.target, g.reason, g.hash)
                ORDER BY failed_at LIMIT share) oldest) c
        ORDER BY total DESC, 1, 2, 3 LIMIT most
    )
    SELECT json_build_object(
        'target', g.target, 'reason', g.reason, 'cause', newest.cause, 'count', total, 'estimated', estimated,
        'firstSeen', first_seen, 'lastSeen', newest.failed_at, 'example', newest.id::text)
    FROM counted g, LATERAL (
        SELECT * FROM letters l WHERE (l.target, l.reason, l.hash) = (g.target, g.reason, g.hash)
        ORDER BY failed_at DESC LIMIT 1) newest;
END $$;
