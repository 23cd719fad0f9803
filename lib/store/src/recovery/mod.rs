//! Backfill, retention and erasure.
