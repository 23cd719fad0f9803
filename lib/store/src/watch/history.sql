-- $1 is the time of the totals in $2; $3 and $4 are the periods and their steps.
WITH totals AS (
    SELECT target, coalesce(received, 0) AS received, coalesce(delivered, 0) AS delivered,
           coalesce(failed_calls, 0) AS failed_calls, coalesce(backlog, 0) AS backlog,
           coalesce(dead_letters, 0) AS dead_letters
    FROM jsonb_populate_recordset(NULL::hookline.history, $2)
), increase AS (
    -- A total falls when a source is removed. The first sample counts from the first source's creation.
    SELECT target, t.backlog, t.dead_letters,
           greatest(0.001, date_part('epoch', $1 - coalesce(
               (SELECT max(at) FROM hookline.last_sample), (SELECT min(created_at) FROM hookline.source)))) AS seconds,
           greatest(0, t.received - coalesce(l.received, 0)) AS received,
           greatest(0, t.delivered - coalesce(l.delivered, 0)) AS delivered,
           greatest(0, t.failed_calls - coalesce(l.failed_calls, 0)) AS failed_calls
    FROM totals t LEFT JOIN hookline.last_sample l USING (target)
    WHERE coalesce(l.at < $1, true)
), remembered AS (
    INSERT INTO hookline.last_sample AS l SELECT target, $1, received, delivered, failed_calls FROM totals
    ON CONFLICT (target) DO UPDATE SET (at, received, delivered, failed_calls)
        = ($1, excluded.received, excluded.delivered, excluded.failed_calls)
    WHERE l.at < $1
), periods AS (
    SELECT * FROM unnest($3::interval[], $4::interval[]) p (length, step)
), trimmed AS (
    DELETE FROM hookline.history USING periods WHERE period = length AND at < $1 - length
)
INSERT INTO hookline.history AS h
SELECT length, date_bin(step, $1, 'epoch'), target, seconds, received, delivered, failed_calls, backlog, dead_letters
FROM increase, periods
ON CONFLICT (period, at, target) DO UPDATE SET
    seconds = h.seconds + excluded.seconds, received = h.received + excluded.received,
    delivered = h.delivered + excluded.delivered, failed_calls = h.failed_calls + excluded.failed_calls,
    backlog = greatest(h.backlog, excluded.backlog), dead_letters = excluded.dead_letters
