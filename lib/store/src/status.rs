//! How a pipeline and its targets are doing, as Postgres sees it.

use crate::source_status::{SourceStatus, Withheld};
use crate::{Result, Store, StoredKey};
use hookline_schedule::Queue;
use jiff::Timestamp;
use serde::Deserialize;
use sqlx::types::Json;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Status {
    /// Postgres's clock.
    pub now: Timestamp,
    /// Postgres takes no writes: it is a standby, or was made read-only, as hosts do on a full disk.
    pub read_only: bool,
    /// About when the leading worker last wrote.
    pub last_heartbeat_at: Option<Timestamp>,
    /// Removed targets are among them while they have open work or dead letters.
    pub targets: Vec<TargetStatus>,
    pub sources: Vec<SourceStatus>,
    /// The id of the key with which the leading worker drains the spool. Empty if it has none.
    pub spool_key: Option<String>,
    pub keys: Vec<StoredKey>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct TargetStatus {
    pub name: String,
    pub removed: bool,
    pub suspended: bool,
    pub suspension_changed_at: Option<Timestamp>,
    /// All open work.
    pub backlog: u64,
    /// There were too many rows to count, so the largest figures come from a sample.
    pub estimated: bool,
    pub oldest_queued_at: Option<Timestamp>,
    /// Due and not leased.
    pub ready: u64,
    pub ready_since: Option<Timestamp>,
    pub in_flight: u64,
    /// When a worker last held or ended a call.
    pub attended_at: Option<Timestamp>,
    /// Due later, by the target's `delay` or `debounce`.
    pub delayed: u64,
    /// Due later, for want of an encryption key that the spec lacks.
    pub without_key: u64,
    /// Due, but waiting for a fuller batch. Only [`Store::batch_status`] tells these from the ready.
    #[serde(skip)]
    pub gathering: u64,
    #[serde(skip)]
    pub gathering_since: Option<Timestamp>,
    /// Due later for any other reason.
    pub retrying: u64,
    pub retrying_since: Option<Timestamp>,
    /// Open deliveries that have had a failed call, and when the oldest had its first.
    pub failed: u64,
    pub failed_since: Option<Timestamp>,
    pub parked: Vec<ParkedWork>,
    /// Those that are pending review.
    pub dead_letters: u64,
    pub oldest_dead_letter_at: Option<Timestamp>,
    /// The rate limit has no place free.
    pub rate_limited: bool,
    /// The accounts for which `perAccount.rateLimit` has none.
    pub rate_limited_accounts: u64,
    /// An exact decimal, for targets with a budget.
    pub spent: Option<String>,
    pub last_error: Option<String>,
    pub last_failed_at: Option<Timestamp>,
    /// Totals since the target was added.
    pub delivered: u64,
    pub failed_calls: u64,
}

/// Why a delivery has no due time.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parked {
    Approval,
    Budget,
    /// Behind another delivery for the same entity.
    Lane,
    /// For a reason that only a newer release knows.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct ParkedWork {
    pub why: Parked,
    pub count: u64,
    pub since: Timestamp,
}

/// Open deliveries that have had a failed call.
#[derive(Clone, Debug, Deserialize)]
pub struct Failed {
    pub count: u64,
    /// The first call of the oldest.
    pub since: Timestamp,
    pub last_at: Option<Timestamp>,
    /// Without the response's text.
    pub last_error: Option<String>,
}

impl TargetStatus {
    pub fn all_failed(&self) -> Option<Failed> {
        Some(Failed {
            count: self.failed,
            since: self.failed_since?,
            last_at: self.last_failed_at,
            last_error: self.last_error.clone(),
        })
    }

    pub fn parked(&self, why: Parked) -> Option<&ParkedWork> {
        self.parked.iter().find(|work| work.why == why)
    }

    pub fn count_parked(&self, why: Parked) -> u64 {
        self.parked(why).map_or(0, |work| work.count)
    }
}

/// One event's unfinished work at one target.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct OpenDelivery {
    pub target: String,
    #[serde(flatten)]
    pub queue: Queue,
    pub queued_at: Timestamp,
    pub due_at: Option<Timestamp>,
    pub parked: Option<Parked>,
    pub in_flight: bool,
    /// It needs an encryption key that the spec lacks.
    pub lacks_key: bool,
}

impl Store {
    /// Events of the `compliance_topics` are reported if no target has taken them.
    pub async fn status(&self, compliance_topics: &[&str]) -> Result<Status> {
        let query = self
            .call("pipeline_status")
            .with("compliance_topics", compliance_topics)
            .with("withheld_cap", Withheld::MOST as i32)
            .query();
        let status = self.document(query).await?;
        Ok(status.ok_or(sqlx::Error::RowNotFound)?)
    }

    /// The due deliveries of these queues that nobody holds, up to `most`.
    pub async fn count_due(&self, target: &str, queues: &[Queue], most: u64) -> Result<u64> {
        let query = self
            .call("count_due")
            .with("target_name", target)
            .with("queues", Json(queues))
            .with("cap", most as i64)
            .query();
        let (count,): (i64,) = self.one(query).await?;
        Ok(count as u64)
    }

    /// The deliveries of some queues of retries, judged by the first thousand.
    pub async fn failed_in(&self, target: &str, queues: &[Queue]) -> Result<Option<Failed>> {
        let call = self.call("failed_in").with("target_name", target);
        let call = call.with("queues", Json(queues));
        let (failed,): (Option<Json<Failed>>,) = self.one(call.query()).await?;
        Ok(failed.map(|Json(failed)| failed))
    }

    pub async fn open_deliveries(&self, event_id: i64) -> Result<Vec<OpenDelivery>> {
        let query = self.sql(
            "SELECT to_json(open) FROM (
                 SELECT d.target, e.account, e.topic, d.replay_id IS NOT NULL AS is_replay, d.calls > 0 AS is_retry,
                        d.queued_at, d.due_at, d.parked, coalesce(d.leased_until >= release.now(), false) AS in_flight,
                        release.waits_for_key(d) AS lacks_key
                 FROM hookline.delivery d JOIN hookline.event e ON e.id = d.event_id WHERE d.event_id = $1
             ) open",
        );
        let rows = self.all(query.bind(event_id)).await?;
        Ok(rows.into_iter().map(|(Json(open),)| open).collect())
    }
}
