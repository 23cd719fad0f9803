-- A cause may be longer than an index allows.
CREATE INDEX CONCURRENTLY dead_letter_by_cause ON hookline.dead_letter (
    target, reason, hashtextextended(cause, 0), failed_at
) WHERE status IN ('pending_review', 'replaying');
