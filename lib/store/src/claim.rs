//! Leasing deliveries to a worker.

use crate::call::FunctionCall;
use crate::encoding::{self, column, interval};
use crate::{Batching, Leased, LeasedBatches, Parcel, Report, Result, Store};
use hookline_schedule::{Ask, Found, Hint, Holdings, Plan, Streak, StreakChanges, TargetState};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::de::DeserializeOwned;
use sqlx::postgres::{PgRow, types::PgInterval};
use sqlx::{Row, types::Json};
use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

/// So many changed streaks fit in the answer. More are read with a statement of their own.
const MOST_STREAKS: usize = 32;

pub struct ClaimRequest<'a> {
    pub target: &'a str,
    /// Of the target, in the worker's spec.
    pub revision: &'a str,
    pub worker: i64,
    /// Whether the worker has seen Postgres up for long enough to trust that a lease has lapsed.
    pub steady: bool,
    /// Greater than any that this worker has used.
    pub fence: i64,
    pub lease: Duration,
    /// The worker's leases on this target that are still open.
    pub busy: usize,
    /// What to tell other workers of them, if the plan leases nothing.
    pub held: Holdings,
    pub plan: &'a Plan,
    /// Its last probe succeeded or made no call, so the next need not wait.
    pub frees_probe: bool,
    pub streak_changes: &'a StreakChanges,
    /// The version of the streaks that the worker knows.
    pub known_streaks: i64,
    /// Whether to make due what the budget has room for again.
    pub wakes_budget: bool,
    /// By Postgres's clock, if the worker knows that. A claim that runs after its timeout leases nothing.
    pub sent_at: Option<Timestamp>,
    /// With this, each of the plan's places gets a batch.
    pub batching: Option<Batching>,
}

#[derive(Default)]
pub struct Claim {
    /// The reported deliveries that became dead letters.
    pub dead: Vec<i64>,
    /// For each of the plan's asks. Empty if the plan was refused.
    pub found: Vec<Found>,
    pub leased: Vec<Leased>,
    /// In place of `leased`, for a request with `batching`.
    pub batches: LeasedBatches,
    /// The parcels of a few small events come at once. Otherwise this is empty: [load](Store::load) them.
    pub parcels: Vec<Parcel>,
    /// The work that the reports have made due.
    pub hints: Vec<Hint>,
    pub state: TargetState,
}

impl Store {
    /// Settles `reports` and then claims, in one transaction.
    ///
    /// The answer is small enough for the socket's buffer, so a worker that stops reading cannot
    /// keep the target locked. That is why most bodies come separately.
    pub async fn exchange(&self, reports: &[Report], request: &ClaimRequest<'_>) -> Result<Claim> {
        let call = self.settle(request.target, reports).then("claim");
        let awaited_until = request.sent_at.map(|at| (at + self.timeout).to_sqlx());
        let call = with_claim(call, request)
            .with("awaited_until", awaited_until)
            .with_sql("woken", "woken")
            .then("load")
            .with("target_name", request.target)
            .with_sql("ids", "light_ids");
        let rows = self.rows(call.query()).await?;
        let mut claim = read_claim(&rows, request.plan.asks.len())?;
        if rows[0].try_get::<Option<i64>, _>("event_id")?.is_some() {
            claim.parcels = self
                .parcels(rows, Parcel::of_delivery)
                .collect::<Result<_>>()?;
        }

        let state = &mut claim.state;
        if state.streaks.len() == MOST_STREAKS {
            // The leases are ours by now, so a failure here must not lose them.
            match self
                .streaks_since(request.target, request.known_streaks)
                .await
            {
                Ok(streaks) => state.streaks = streaks,
                Err(_) => {
                    (state.streaks_version, state.terms_version) = (request.known_streaks, -1)
                }
            }
        }
        Ok(claim)
    }
}

fn with_claim<'a>(call: FunctionCall<'a>, request: &ClaimRequest) -> FunctionCall<'a> {
    let (plan, changes) = (request.plan, request.streak_changes);
    let probe = plan.probe.as_ref();
    let count = |ask: &Ask| match request.batching {
        Some(_) => ask.places as i32,
        None => ask.count as i32,
    };
    let holdings = |it: &Holdings| (!it.is_empty()).then(|| Json(it.clone()));
    let streaks = |streaks: &BTreeMap<_, Streak>| {
        (!changes.is_empty()).then(|| Json(streaks.values().cloned().collect::<Vec<_>>()))
    };
    call.with("target_name", request.target)
        .with("revision_name", request.revision)
        .with("worker_id", request.worker)
        .with("steady", request.steady)
        .with("new_fence", request.fence)
        .with("lease_time", interval(request.lease))
        .with("accounts", column(&plan.asks, |ask| &*ask.queue.account))
        .with("topics", column(&plan.asks, |ask| &*ask.queue.topic))
        .with("replays", column(&plan.asks, |ask| ask.queue.is_replay))
        .with("retries", column(&plan.asks, |ask| ask.queue.is_retry))
        .with("froms", column(&plan.asks, |ask| ask.from.to_sqlx()))
        .with("counts", column(&plan.asks, count))
        .with("batching", request.batching.clone().map(Json))
        .with("most_places", plan.places() as i32)
        .with("probe_scope", probe.map(|probe| Json(&probe.scope)))
        .with("probe_gap", probe.map(|probe| interval(probe.gap)))
        .with("frees_probe", request.frees_probe)
        .with("assumed_terms", plan.terms_version)
        .with("others_at_most", plan.others_at_most as i32)
        .with("others_at_most_in", holdings(&plan.others_at_most_in))
        .with("busy", request.busy as i32)
        .with("held", holdings(&request.held))
        .with("held_if_granted", holdings(&plan.held_if_granted))
        .with("wants_more", plan.wants_more)
        .with("ended_streaks", streaks(&changes.ended))
        .with("added_streaks", streaks(&changes.added))
        .with("changes_pauses", changes.changes_pauses)
        .with("known_streaks", request.known_streaks)
        .with("most_streaks", MOST_STREAKS as i64)
        .with("wakes_budget", request.wakes_budget)
}

fn read_claim(rows: &[PgRow], asks: usize) -> sqlx::Result<Claim> {
    let row = rows.first().ok_or(sqlx::Error::RowNotFound)?;
    let mut claim = Claim {
        dead: row.try_get("dead")?,
        hints: json_or_default(row, "hints")?,
        state: read_state(row)?,
        ..Claim::default()
    };
    if let Some(Json(batches)) = row.try_get::<Option<Json<LeasedBatches>>, _>("batches")? {
        (claim.found, claim.batches) = (batches.found(asks), batches);
    } else if row.try_get("is_granted")? {
        (claim.found, claim.leased) = read_found(row, asks)?;
    }
    Ok(claim)
}

fn read_found(row: &PgRow, asks: usize) -> sqlx::Result<(Vec<Found>, Vec<Leased>)> {
    let mut found = vec![Found::default(); asks];
    let Some(ids) = row.try_get::<Option<Vec<i64>>, _>("found_ids")? else {
        return Ok((found, Vec::new()));
    };
    let positions: Vec<i32> = row.try_get("found_asks")?;
    let dues: Vec<jiff_sqlx::Timestamp> = row.try_get("found_dues")?;
    let sizes: Vec<i32> = row.try_get("found_sizes")?;
    let fresh: Vec<bool> = row.try_get("found_fresh")?;
    let lapsed: Vec<bool> = row.try_get("found_lapsed")?;
    let behind: Option<Vec<i64>> = row.try_get("behind")?;
    let behind: HashSet<i64> = behind.into_iter().flatten().collect();

    let mut leased = Vec::with_capacity(ids.len());
    for (index, event_id) in ids.into_iter().enumerate() {
        let ask = positions[index] as usize - 1;
        found[ask].count += 1;
        found[ask].last_due_at = Some(dues[index].to_jiff());
        if !behind.contains(&event_id) {
            leased.push(Leased {
                event_id,
                ask,
                body_size: sizes[index] as usize,
                is_taken_over: lapsed[index],
                is_fresh: fresh[index],
            });
        }
    }
    Ok((found, leased))
}

fn read_state(row: &PgRow) -> sqlx::Result<TargetState> {
    let count = |name| row.try_get::<i32, _>(name).map(|count| count as usize);
    let pace: Option<PgInterval> = row.try_get("pace")?;
    Ok(TargetState {
        now: row.try_get::<jiff_sqlx::Timestamp, _>("moment")?.to_jiff(),
        is_halted: row.try_get("is_halted")?,
        max_concurrency: count("max_concurrency")?,
        pace: pace.map(|pace| Duration::from_micros(pace.microseconds as u64)),
        next_call_at: encoding::time(row, "next_call_at")?,
        resumed_at: encoding::time(row, "resumed_at")?,
        next_probe_at: encoding::time(row, "next_probe_at")?,
        succeeded_at: encoding::time(row, "succeeded_at")?,
        others: count("others")?,
        others_holdings: json_or_default(row, "others_holdings")?,
        rivals: count("rivals")?,
        terms_version: row.try_get("terms_version")?,
        streaks_version: row.try_get("streaks_version")?,
        streaks: json_or_default(row, "streaks")?,
    })
}

fn json_or_default<T: DeserializeOwned + Default>(row: &PgRow, name: &str) -> sqlx::Result<T> {
    let value: Option<Json<T>> = row.try_get(name)?;
    Ok(value.map(|Json(value)| value).unwrap_or_default())
}
