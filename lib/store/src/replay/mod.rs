//! Replays: a row that someone writes, and that the leading worker drives to its end.

mod preview;
mod progress;
mod selection;

pub use preview::{KeyHolder, Prospect, Survey};
pub use progress::{ActiveReplay, Advance, Retrying, Tally};
pub use selection::{EventKind, Selection, Selector, State};

use crate::encoding::interval;
use crate::encryption::forms;
use crate::{Result, Store};
use hookline_api::TargetTotals;
use jiff::Timestamp;
use serde::Deserialize;
use sqlx::types::Json;
use std::time::Duration;

pub struct NewReplay {
    /// The resource's UID, or for a replay without one, anything unique that starts with `direct-`.
    pub uid: String,
    pub selection: Selection,
    pub dry_run: bool,
    pub canary_count: u32,
    pub max_failure_percent: u32,
    /// The time between two entries.
    pub pace: Option<Duration>,
    pub suspended: bool,
    /// Who asks for it, and why, for the audit log.
    pub author: crate::Author,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, sqlx::Type)]
#[sqlx(type_name = "text")]
pub enum Phase {
    #[default]
    Pending,
    Canary,
    Running,
    Complete,
    Failed,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Replay {
    pub id: i64,
    pub name: String,
    pub uid: String,
    pub dry_run: bool,
    pub suspended: bool,
    pub phase: Phase,
    /// Why it failed, or else its latest failure.
    pub message: Option<String>,
    pub matched: u64,
    pub succeeded: u64,
    pub failed: u64,
    /// Left out by a rule of the target, or dealt with by someone else meanwhile.
    pub skipped: u64,
    pub in_flight: u64,
    /// The first few of those that matched.
    pub sample: Vec<ReplaySample>,
    /// What a dry run found.
    pub totals: Vec<TargetTotals>,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct ReplaySample {
    pub event_id: i64,
    pub dead_letter_id: Option<i64>,
    pub target: String,
    pub topic: String,
    pub webhook_id: String,
    pub received_at: Timestamp,
}

impl Store {
    /// Does nothing if a replay has this UID. A resource stops any that had its name before, since
    /// that one must have been deleted.
    pub async fn create_replay(&self, new: &NewReplay) -> Result<()> {
        let selection = &new.selection;
        let query = self
            .sql(
                "WITH replaced AS (
                     UPDATE hookline.replay SET phase = 'Failed', message = 'deleted', finished_at = release.now()
                     WHERE finished_at IS NULL AND name = $1 AND uid <> $2
                     AND uid NOT LIKE 'direct-%' AND $2 NOT LIKE 'direct-%'
                 )
                 INSERT INTO hookline.replay (name, uid, selector, to_target, dry_run, canary_count, max_failure_percent,
                                              pace, new_key, suspended, created_at, requested_by, request_reason, person)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, release.now(), $11, $12, $13)
                 ON CONFLICT (uid) DO NOTHING",
            )
            .bind(&selection.name)
            .bind(&new.uid)
            .bind(self.sealed(&selection.selector, forms::of_selector))
            .bind(&selection.to_target)
            .bind(new.dry_run)
            .bind(new.canary_count as i32)
            .bind(new.max_failure_percent as i32)
            // Postgres would round a shorter one to zero.
            .bind(new.pace.filter(|pace| pace.as_micros() > 0).map(interval))
            .bind(selection.new_key)
            .bind(new.suspended)
            .bind(&new.author.claimed_name)
            .bind(&new.reason)
            .bind(&new.author.person);
        self.execute(query).await.map(drop)
    }

    pub async fn suspend_replay(&self, uid: &str, suspended: bool) -> Result<()> {
        let query = self.sql(
            "UPDATE hookline.replay SET suspended = $2
             WHERE uid = $1 AND suspended <> $2 AND finished_at IS NULL",
        );
        self.execute(query.bind(uid).bind(suspended)).await?;
        Ok(())
    }

    pub async fn replay(&self, uid: &str) -> Result<Option<Replay>> {
        let query = self
            .sql("SELECT to_json(r) FROM hookline.replay r WHERE uid = $1")
            .bind(uid);
        Ok(self.optional(query).await?.map(|(Json(replay),)| replay))
    }

    /// Stops the replays of resources other than these. One that is very new is spared, as the
    /// caller's list may be older.
    pub async fn stop_replays_except(&self, uids: &[String]) -> Result<()> {
        let query = self.sql(
            "UPDATE hookline.replay SET phase = 'Failed', message = 'deleted', finished_at = release.now()
             WHERE finished_at IS NULL AND uid <> ALL ($1) AND uid NOT LIKE 'direct-%'
             AND created_at < release.now() - interval '1 s'",
        );
        self.execute(query.bind(uids)).await.map(drop)
    }
}
