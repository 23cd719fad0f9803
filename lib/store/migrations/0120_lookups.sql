-- The search index, which a job fills. lookups/postings.rs describes postings, segments and shards.
CREATE TABLE lookup (
    segment bigint,
    shard smallint,
    postings bytea NOT NULL,
    PRIMARY KEY (segment, shard)
) WITH (toast_tuple_target = 4080);

-- New postings, of any shard. Each search reads all of them, until they are filed in `lookup`.
CREATE TABLE lookup_batch (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    segment bigint NOT NULL,
    postings bytea NOT NULL
);
-- Digests do not compress.
ALTER TABLE lookup ALTER postings SET STORAGE EXTERNAL;
ALTER TABLE lookup_batch ALTER postings SET STORAGE EXTERNAL;

-- Events that are gone, and whose postings have yet to be removed.
CREATE TABLE lookup_removal (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    segment bigint NOT NULL,
    due_at timestamptz NOT NULL,
    event_ids bigint[] NOT NULL
);
CREATE INDEX lookup_removal_by_time ON lookup_removal (due_at);

-- Events whose body has been replaced, and has yet to be indexed.
CREATE TABLE lookup_repeat (event_id bigint PRIMARY KEY);

-- One row. The index covers the events from `oldest` to `newest`.
CREATE TABLE lookup_progress (
    is_only boolean PRIMARY KEY DEFAULT true CHECK (is_only),
    fence bigint NOT NULL DEFAULT 0, -- grows with each change, so that two leaders cannot mix theirs
    version bigint, -- a digest of the index's key and of the rules that give terms
    oldest bigint NOT NULL DEFAULT 1,
    newest bigint NOT NULL DEFAULT 0,
    unread_with text, -- the ids of the encryption keys that did not open some event
    unfiled_bytes bigint NOT NULL DEFAULT 0,
    unfiled_batches bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10);
INSERT INTO lookup_progress DEFAULT VALUES;

-- A worker of 0.1.0 would ignore `find` and `where`, and replay all that the rest of the selector
-- matches. This keeps it from starting such a replay.
ALTER TABLE replay ADD is_searched boolean NOT NULL DEFAULT false;
ALTER TABLE replay ADD CONSTRAINT searched_before_start CHECK (
    started_at IS NULL OR is_searched OR coalesce(selector ->> 'find', selector ->> 'where') IS NULL) NOT VALID;

-- The requests that an erasure may cover, but that need a missing key.
ALTER TABLE erasure ADD unreadable bigint NOT NULL DEFAULT 0;
