//! An event, and what became of it at each target.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub id: String,
    /// What it is about, such as `order #1042`.
    pub record: Option<String>,
    pub webhook_id: String,
    pub source: String,
    pub topic: String,
    pub account: String,
    /// `webhook` or `backfill`.
    pub origin: String,
    pub received_at: Timestamp,
    pub body_size: u64,
    pub body_sha256: String,
    /// No target wanted it when it arrived.
    pub unrouted: bool,
    /// The event that has the same webhook id, but another body.
    pub conflicts_with: Option<String>,
    /// The event of whose items `forEach` made this one.
    pub item_of: Option<String>,
    /// The events that `forEach` made of this one's items.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<String>,
    pub deliveries: Vec<Delivery>,
    /// The provider's metadata. Lists leave it out.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub target: String,
    /// `pending`, `held`, `delivered`, `skipped` or `dead_lettered`.
    pub status: String,
    /// Why it was skipped or dead-lettered, or what it waits for.
    pub reason: Option<String>,
    pub due_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub dead_letter_id: Option<String>,
    /// That dead letter's `status`: `pending_review`, `replaying`, `resolved` or `discarded`.
    pub dead_letter_status: Option<String>,
    /// When it was resolved or discarded, and why.
    pub reviewed_at: Option<Timestamp>,
    pub note: Option<String>,
    pub hold_id: Option<String>,
    pub attempts: Vec<Attempt>,
    /// All that it waits for, while it is open. Lists leave it out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<Wait>,
}

impl Delivery {
    /// Its status, or for a dead letter that has been reviewed, `resolved` or `discarded`.
    pub fn standing(&self) -> &str {
        let is_reviewed = self.status == "dead_lettered" && self.reviewed_at.is_some();
        let review = self.dead_letter_status.as_deref().filter(|_| is_reviewed);
        review.unwrap_or(&self.status)
    }
}

/// Something that a delivery, or some of a backlog, waits for.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    /// Such as `Suspension`, `Breaker` or `Budget`.
    pub reason: String,
    /// Completes "It waits for".
    pub explanation: String,
    pub since: Option<Timestamp>,
    /// When it ends, if that is known.
    pub until: Option<Timestamp>,
}

/// A call to a target. The last hundred are shown, oldest first.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub at: Timestamp,
    /// The HTTP status, if there was an answer.
    pub status: Option<u16>,
    pub error: Option<String>,
    /// The start of the answer to a call that succeeded, if its target keeps that.
    pub answer: Option<String>,
    pub took_ms: u64,
    /// The name of the replay that it was part of.
    pub replay: Option<String>,
}
