//! The `WebhookPipeline` and `DeadLetterReplay` resources, and those through which people come in.
//!
//! Doc comments on fields are what `kubectl explain` and the manual's field tables show.

// Clippy takes two printer columns of one type for a repeated attribute.
#![allow(clippy::duplicated_attributes)]

mod access;
mod batch;
mod common;
mod custom;
pub mod formats;
mod kafka;
mod nats;
mod pipeline;
mod provider;
mod replay;
mod source;
mod sqs;
mod status;
mod target;
pub mod units;
mod workload;

pub use access::*;
pub use batch::*;
pub use common::*;
pub use custom::*;
pub use kafka::*;
pub use nats::*;
pub use pipeline::*;
pub use provider::*;
pub use replay::*;
pub use source::*;
pub use sqs::*;
pub use status::*;
pub use target::*;
pub use workload::*;
