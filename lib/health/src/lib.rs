//! What is wrong with a pipeline, and why work waits.
//!
//! [`read`] asks Postgres, [`SpoolHealth::read`] asks NATS, and all else here is pure. The resource's status, the command line, the
//! console, the metrics and the notifications only show the [`Health`] that it returns.

mod batches;
mod depth;
mod flow;
mod gauges;
mod health;
mod keys;
mod news;
mod readings;
mod replay;
mod source_troubles;
mod spool;
mod spool_gauges;
mod target_troubles;
#[cfg(test)]
mod tests;
mod trouble;
mod unanswered;
mod waiting;
pub mod words;

pub use flow::{FailingScope, Flow};
pub use gauges::Gauges;
pub use health::{Health, read};
pub use keys::KeyHealth;
pub use news::{Told, news};
pub use replay::why_replay_waits;
pub use spool::SpoolHealth;
pub use trouble::{Reason, Subject, Trouble};
pub use waiting::{TargetHealth, Wait, Waiting, why_waiting};
