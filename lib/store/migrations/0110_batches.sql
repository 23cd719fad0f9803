-- Deliveries that go in one call. Its members are those of `members` that still name it.
CREATE TABLE batch (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL,
    key uuid, -- the Idempotency-Key, once a call may have been made
    target text COLLATE "C" NOT NULL,
    members bigint[] NOT NULL
);

-- `batch_limit` is the most members of its next batch, if its last was broken up.
ALTER TABLE delivery ADD batch bigint, ADD batch_limit integer;
