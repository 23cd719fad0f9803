//! The progress of replays.

use crate::TargetTotals;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// How far a replay has come.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub id: String,
    pub name: String,
    /// That of its DeadLetterReplay. Without one, it starts with `direct-`.
    pub uid: String,
    /// `Pending`, `Canary`, `Running`, `Complete` or `Failed`.
    pub phase: String,
    /// Why it failed, or else its latest failure.
    pub message: Option<String>,
    pub dry_run: bool,
    pub suspended: bool,
    /// It is `Failed` only because someone stopped it, or deleted its DeadLetterReplay.
    #[serde(default)]
    pub stopped: bool,
    /// Who asked for it, if OIDC or Kubernetes has proved that.
    pub person: Option<String>,
    /// Who claims to have asked for it. Nothing verifies it.
    pub requested_by: Option<String>,
    /// Why they asked for it.
    pub reason: Option<String>,
    /// Of one replay, not in a list: what it selects, in words.
    pub selection: Option<String>,
    pub to_target: Option<String>,
    #[serde(default)]
    pub new_idempotency_key: bool,
    /// Its own limit on the rate.
    pub per_second: Option<f64>,
    #[serde(default)]
    pub canary_count: u32,
    #[serde(default)]
    pub max_failure_percent: u32,
    pub matched: u64,
    pub succeeded: u64,
    pub failed: u64,
    pub skipped: u64,
    pub in_flight: u64,
    /// Of one replay, not in a list: what its first open entry waits for, once that takes a while.
    #[serde(default)]
    pub waits_for: Vec<String>,
    /// Of one replay, not in a list: the first twenty entries that failed.
    #[serde(default)]
    pub failures: Vec<ReplayFailure>,
    /// Of one replay, not in a list: the entries that it left untouched, if `continue` can send them.
    #[serde(default)]
    pub rest: u64,
    /// The first few of those that matched.
    pub sample: Vec<Sample>,
    /// What a dry run found.
    #[serde(default)]
    pub totals: Vec<TargetTotals>,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Sample {
    pub event_id: String,
    pub target: String,
    pub topic: String,
    pub received_at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct ReplayFailure {
    pub dead_letter_id: String,
    pub event_id: String,
    pub target: String,
    /// The dead letter's present `status` and `reason`.
    pub status: String,
    pub reason: String,
}

impl Progress {
    /// Its phase as people are told it, which may also be `Stopped` or `Suspended`.
    pub fn standing(&self) -> &str {
        match self.finished_at {
            None if self.suspended => "Suspended",
            _ if self.stopped => "Stopped",
            _ => &self.phase,
        }
    }

    pub fn has_resource(&self) -> bool {
        !self.uid.starts_with("direct-")
    }

    /// What it waits for as one phrase, which is empty if it does not wait.
    pub fn waiting(&self) -> String {
        self.waits_for.join(", and ")
    }

    pub fn ended(&self) -> u64 {
        self.succeeded + self.failed + self.skipped
    }
}
