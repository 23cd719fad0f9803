//! Backfill, refetch, retention and erasure.

mod api;
mod backfill;
mod erase;
mod providers;
mod refetch;
mod retention;
