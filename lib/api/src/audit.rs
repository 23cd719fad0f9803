//! The record of what people have changed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub id: String,
    pub at: Timestamp,
    /// What has been proved: a person's name, `admin token`, `DeadLetterReplay/NAME`, `source NAME` or `hookline`.
    pub actor: String,
    /// Who the caller said they were. Nothing verifies it.
    pub claimed_name: Option<String>,
    pub action: String,
    pub subject: String,
    /// The action, its subject and its count, in words.
    #[serde(default)]
    pub sentence: String,
    pub reason: Option<String>,
    /// How many things it changed, where that is known.
    pub count: Option<u64>,
}
