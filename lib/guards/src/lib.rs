//! What decides whether an event goes to a target, and as which request.
//!
//! Live events, retries, replays, approvals, backfills and requests from the quarantine all become
//! ordinary deliveries, and a worker puts each through [`rules`] and then [`admission`]. A
//! [`preview`] does the same with deliveries that do not exist yet. Only previews do I/O.

pub mod admission;
pub mod approval;
pub mod batch;
pub mod debounce;
pub mod item;
pub mod key;
mod order;
pub mod preview;
pub mod replay;
pub mod rules;
pub mod search;
pub mod trial;
