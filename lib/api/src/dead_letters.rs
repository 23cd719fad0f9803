//! Dead letters, their causes, and what a review of them did.

use crate::Attempt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct DeadLetter {
    pub id: String,
    pub event_id: String,
    /// What its event is about, such as `order #1042`.
    pub record: Option<String>,
    pub webhook_id: String,
    pub source: String,
    pub topic: String,
    pub account: String,
    pub target: String,
    /// `pending_review`, `replaying`, `resolved` or `discarded`.
    pub status: String,
    /// The class of failure, such as `Rejected` or `AttemptsExhausted`.
    pub reason: String,
    pub error: String,
    pub received_at: Timestamp,
    pub failed_at: Timestamp,
    pub reviewed_at: Option<Timestamp>,
    /// Why it was resolved or discarded.
    pub note: Option<String>,
    pub attempts: Vec<Attempt>,
}

/// Dead letters that failed alike.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Cause {
    pub target: String,
    pub reason: String,
    /// Their error, with `#` for ids and numbers.
    pub cause: String,
    pub count: u64,
    /// There were too many to count, so `count` comes from a sample.
    #[serde(default)]
    pub estimated: bool,
    pub first_seen: Timestamp,
    pub last_seen: Timestamp,
    /// The id of the newest.
    pub example: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Reviewed {
    pub changed: u64,
    /// A request changes at most 10,000. If this is true, send it again.
    pub more: bool,
    #[serde(default)]
    pub left_alone: LeftAlone,
}

/// Dead letters that the selector matches, but whose state has changed since its `asOf`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase", default)]
pub struct LeftAlone {
    pub replaying: u64,
    /// By a replay that delivered them, or by a person.
    pub resolved: u64,
    pub discarded: u64,
    pub failed_later: u64,
}
