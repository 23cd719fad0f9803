//! A spec compiled into a checked pipeline, or into errors that name their fields.
//!
//! Nothing here does I/O. [`manifest::load`] is the way in from a file, and [`compile`] from a resource.

mod checker;
mod error;
mod event;
mod expression;
mod lease;
pub mod manifest;
mod masking;
mod pipeline;
mod policy;
mod replay;
mod schema;
mod search;
mod secrets;
mod source;
mod target;
#[cfg(test)]
mod testing;
mod topic;
mod units;

pub use error::{FieldError, Invalid, closest};
pub use event::{Entity, Event, Origin};
pub use expression::ExpressionError;
pub use hookline_crds::{NotifyFormat, Ordering, Payload, Provider, RepeatPolicy, ReplayState};
pub use hookline_providers::compliance::COMPLIANCE_TOPICS;
pub use hookline_providers::lookups::terms_of_query;
pub use hookline_providers::{Body, MASK, OtherBody, Version};
pub use pipeline::{Notify, Pipeline, Retention, compile};
pub use policy::*;
pub use replay::{Replay, compile_replay};
pub use search::{Question, entity_id};
pub use secrets::{Secret, Secrets, secret_refs};
pub use source::*;
pub use target::*;
pub use topic::{TopicPattern, Topics};
pub use units::{parse_duration, parse_size};
