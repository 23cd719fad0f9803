-- These rows are updated soon after they are written, and grow. With room for that in the same page,
-- an update touches no index.
ALTER TABLE delivery SET (fillfactor = 42);
ALTER TABLE used_key SET (fillfactor = 50);
ALTER TABLE lane SET (fillfactor = 40);
