-- Digests stand for the target and the queue, as comparing their texts would slow every insert.
-- due_at is spelt so that a search of one queue can never be planned on delivery_due.
CREATE INDEX CONCURRENTLY delivery_queue ON hookline.delivery (
    hashtextextended(target, 0),
    hashtextextended(account || E'\n' || topic, (replay_id IS NOT NULL)::integer + 2 * (calls > 0)::integer),
    coalesce(due_at, 'infinity'), event_id
) WHERE parked IS NULL;
