//! Deliveries that go together in one call.

use crate::encoding::{column, time};
use crate::{Leased, Parcel, Result, SkipReason, Store};
use hookline_schedule::Found;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::{Row, types::Json};
use std::collections::BTreeMap;
use uuid::Uuid;

/// How a claim makes batches of a target's deliveries.
#[derive(Clone, Debug, Serialize)]
pub struct Batching {
    pub most_events: usize,
    /// Of the stored bodies.
    pub most_bytes: usize,
    /// A batch that is not full goes this long after its first member's delay has ended.
    pub wait_ms: u64,
    pub delay_ms: u64,
    /// Whether an entity's later events may go with its first.
    pub takes_followers: bool,
    /// The target has `forEach`. Only the items wait, and not the events that they are made of.
    pub has_items: bool,
    /// Whether a probe has one member, unless its batch is recorded.
    pub probes_singly: bool,
    /// For each of the plan's asks, the bytes that the worker has memory for.
    pub rooms: Vec<usize>,
}

impl Batching {
    /// One claim leases about this much at most, so no greater room matters.
    pub const LARGEST_ROOM: usize = 16 << 20;
}

/// What a claim has found for a target with `batch`.
#[derive(Default, Deserialize)]
pub struct LeasedBatches {
    pub batches: Vec<LeasedBatch>,
    pub looks: Vec<Look>,
}

/// Deliveries of one queue that have been leased together.
#[derive(Deserialize)]
pub struct LeasedBatch {
    /// The index of its ask in the plan.
    pub ask: usize,
    pub event_ids: Vec<i64>,
    /// Of their stored bodies.
    pub bytes: usize,
    /// If it is recorded.
    pub id: Option<i64>,
    /// If a call may have been made under it.
    pub key: Option<Uuid>,
    /// It comes of a batch that failed, and was broken up.
    pub is_part: bool,
    /// The last holder of one of them never reported on it.
    pub is_taken_over: bool,
    /// All are as intake wrote them, and have no lane.
    is_fresh: bool,
    /// All but the first are so, except that they have the lane of the first.
    is_run: bool,
    due_at: Timestamp,
}

/// Says when a queue has more for a claim.
#[derive(Deserialize)]
pub struct Look {
    pub ask: usize,
    pub at: Timestamp,
    /// None of that is due before this.
    pub from: Timestamp,
}

#[derive(Default, Serialize)]
pub struct NewBatch {
    /// Only the one that is about to be sent has a key.
    pub key: Option<Uuid>,
    pub event_ids: Vec<i64>,
}

/// What a target's status must know of its batches.
pub struct BatchStatus {
    /// The due deliveries that wait for a fuller batch.
    pub gathering: u64,
    pub gathering_since: Option<Timestamp>,
    /// Since when a batch of the other due deliveries could have gone.
    pub ready_since: Option<Timestamp>,
    /// The batches in flight.
    pub calls: u64,
}

impl LeasedBatches {
    /// Each batch counts as one.
    pub(crate) fn found(&self, asks: usize) -> Vec<Found> {
        let mut found = vec![Found::default(); asks];
        for batch in &self.batches {
            found[batch.ask].count += 1;
            found[batch.ask].last_due_at = Some(batch.due_at);
        }
        found
    }
}

impl Store {
    /// In order of arrival, without those that have been erased meanwhile.
    pub async fn load_batch(&self, target: &str, batch: &LeasedBatch) -> Result<Vec<Parcel>> {
        let mut parcels = match self.load_run(target, batch).await? {
            Some(parcels) => parcels,
            None => {
                self.load_ids(target, &batch.event_ids, batch.is_fresh)
                    .await?
            }
        };
        parcels.sort_by_key(|parcel| (parcel.received_at, parcel.event_id));
        Ok(parcels)
    }

    /// Reads what is known of a hot entity only once. `None` if the batch is no such run.
    async fn load_run(&self, target: &str, batch: &LeasedBatch) -> Result<Option<Vec<Parcel>>> {
        let (first, followers) = batch.event_ids.split_at(1);
        if !batch.is_run || followers.is_empty() {
            return Ok(None);
        }
        let first = self.load_ids(target, first, false).await?.pop();
        let Some(first) = first.filter(|it| it.lane.is_some()) else {
            return Ok(None);
        };
        let mut parcels = self.load_ids(target, followers, true).await?;
        for follower in &mut parcels {
            follower.lane = first.lane;
            follower.entity = first.entity.clone();
        }
        parcels.push(first);
        Ok(Some(parcels))
    }

    async fn load_ids(&self, target: &str, ids: &[i64], are_fresh: bool) -> Result<Vec<Parcel>> {
        let leased = |&event_id: &i64| Leased {
            event_id,
            is_fresh: are_fresh,
            ..Leased::default()
        };
        let leased = Vec::from_iter(ids.iter().map(leased));
        self.load(target, &leased).await
    }

    /// Records `batches` in place of the `replaced` one, and ends the `skipped` deliveries. Returns
    /// whether all members still had the `fence`, and otherwise changes nothing.
    pub async fn record_batches(
        &self,
        target: &str,
        fence: i64,
        replaced: Option<i64>,
        batches: &[NewBatch],
        skipped: &BTreeMap<i64, SkipReason>,
    ) -> Result<bool> {
        let skipped = Vec::from_iter(skipped);
        let call = self
            .call("record_batches")
            .with("target_name", target)
            .with("claim_fence", fence)
            .with("replaced", replaced)
            .with("batches", Json(batches))
            .with("skipped", column(&skipped, |it| *it.0))
            .with("reasons", column(&skipped, |it| it.1.as_str()));
        let (is_recorded,) = self.one(call.query()).await?;
        Ok(is_recorded)
    }

    pub async fn batch_status(&self, target: &str, batching: &Batching) -> Result<BatchStatus> {
        let call = self
            .call("batch_status")
            .with("target_name", target)
            .with("batching", Json(batching));
        let rows = self.rows(call.query()).await?;
        let row = rows.first().ok_or(sqlx::Error::RowNotFound)?;
        Ok(BatchStatus {
            gathering: row.try_get::<i64, _>("gathering")? as u64,
            gathering_since: time(row, "gathering_since")?,
            ready_since: time(row, "ready_since")?,
            calls: row.try_get::<i64, _>("calls")? as u64,
        })
    }
}
