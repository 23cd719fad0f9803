-- The members of a batch share a call, and so its time. Erasure finds them by that.
CREATE INDEX CONCURRENTLY attempt_by_time ON hookline.attempt (at) WHERE status IS NOT NULL;
