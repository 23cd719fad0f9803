//! Leasing deliveries to a worker, and reading what it needs to make them.

use crate::encoding::{self, without_nul};
use crate::{Report, Result, Store};
use bytes::Bytes;
use http::HeaderMap;
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row, types::Json};
use std::time::Duration;
use uuid::Uuid;

pub struct ClaimRequest<'a> {
    pub target: &'a str,
    pub worker: i64,
    /// Whether the worker has seen Postgres up for long enough to trust that a lease has lapsed.
    pub steady: bool,
    /// Greater than any that this worker has used.
    pub fence: i64,
    pub lease: Duration,
    pub wanted: usize,
    /// The worker's claims on this target that are still open.
    pub busy: usize,
    /// Those of them that have not been admitted yet.
    pub unpaced: usize,
    pub hinted: &'a [i64],
    pub sweep: bool,
    /// Where the sweep goes on; `None` starts it afresh.
    pub sweep_from: Option<Timestamp>,
}

pub struct Claim {
    /// The reported deliveries that became dead letters.
    pub dead: Vec<i64>,
    /// Event ids and the sizes of their bodies.
    pub leased: Vec<(i64, usize)>,
    /// The breaker is open, and what was leased is its probe.
    pub probing: bool,
    /// Hints that there was no room for.
    pub unused: Vec<i64>,
    pub swept_to: Option<Timestamp>,
    /// The sweep found nothing more.
    pub drained: bool,
    /// A limit held the claim back: ask again after this long.
    pub wait: Option<Duration>,
}

impl FromRow<'_, PgRow> for Claim {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let (ids, sizes): (Vec<i64>, Vec<i32>) = (row.try_get("event_ids")?, row.try_get("sizes")?);
        Ok(Self {
            dead: row.try_get("dead")?,
            leased: ids.into_iter().zip(sizes.into_iter().map(|size| size as usize)).collect(),
            probing: row.try_get("probing")?,
            unused: row.try_get("unused")?,
            swept_to: encoding::time(row, "swept_to")?,
            drained: row.try_get("drained")?,
            wait: row.try_get::<Option<f64>, _>("wait_s")?.map(Duration::from_secs_f64),
        })
    }
}

/// A leased delivery and its event.
pub struct Job {
    pub event_id: i64,
    pub received_at: Timestamp,
    pub source: String,
    pub topic: String,
    pub account: String,
    pub webhook_id: String,
    pub origin: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub calls: u32,
    /// The calls that count towards `maxAttempts`.
    pub attempts: u32,
    /// The time spent in those calls and their backoff.
    pub age: Duration,
    /// The Idempotency-Key, if an earlier call fixed it. Empty stands for the default.
    pub key: Option<String>,
    pub lane: Option<Uuid>,
    /// What the target last confirmed for this entity.
    pub confirmed_version: Option<String>,
    pub confirmed_fingerprint: Option<String>,
    /// The request that a person approved, and its body unless that is the event's.
    pub approved: Option<(HeldRequest, Option<Bytes>)>,
    /// The name of the replay that it is part of.
    pub replay: Option<String>,
    pub canary: bool,
    /// The target has already accepted this event.
    pub resend: bool,
    /// What a replay adds to the key.
    pub key_suffix: Option<String>,
}

/// A call that waits for approval, but for its body.
#[derive(Serialize, Deserialize)]
pub struct HeldRequest {
    pub method: String,
    /// What is appended to the target's URL. The URL itself may be secret.
    pub path: Option<String>,
    pub content_type: Option<String>,
    pub idempotency_key: Option<String>,
    pub fingerprint: Option<String>,
    pub cost: Option<Decimal>,
}

impl FromRow<'_, PgRow> for Job {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let approved_body = row.try_get::<Option<Vec<u8>>, _>("approved_body")?.map(Bytes::from);
        Ok(Self {
            event_id: row.try_get(0)?,
            received_at: row.try_get::<jiff_sqlx::Timestamp, _>(1)?.to_jiff(),
            source: row.try_get(2)?,
            topic: row.try_get(3)?,
            account: row.try_get(4)?,
            webhook_id: row.try_get(5)?,
            origin: row.try_get(6)?,
            calls: row.try_get::<i32, _>(7)? as u32,
            attempts: row.try_get::<i32, _>(8)? as u32,
            age: Duration::from_millis(row.try_get::<i64, _>(9)? as u64),
            key: row.try_get(10)?,
            lane: row.try_get(11)?,
            canary: row.try_get(12)?,
            resend: row.try_get(13)?,
            key_suffix: row.try_get(14)?,
            confirmed_version: row.try_get(15)?,
            confirmed_fingerprint: row.try_get(16)?,
            replay: row.try_get(17)?,
            approved: row
                .try_get::<Option<_>, _>(18)?
                .map(|Json(request)| (request, approved_body)),
            headers: encoding::headers(row)?,
            body: encoding::body(row)?,
        })
    }
}

#[derive(FromRow)]
pub struct Heartbeat {
    /// The targets that have work to sweep.
    pub due: Vec<String>,
    /// Whether this worker runs the periodic jobs, for the next eight seconds at least.
    pub leads: bool,
}

impl Store {
    /// Settles `reports` and then claims, in one transaction.
    ///
    /// The answer is small enough for the socket's buffer, so a worker that stops reading cannot
    /// keep the target locked. That is why bodies come separately, from [`Store::load`].
    pub async fn exchange(&self, reports: &[Report], claim: &ClaimRequest<'_>) -> Result<Claim> {
        let reports = (!reports.is_empty())
            .then(|| serde_json::to_string(reports).expect("reports are plain data"));
        let query = self
            .sql(
                "SELECT s.dead, c.* FROM hookline.settle($1, $2::json) s,
                 hookline.claim($1, $3, $4, $5, $6, $7, $8, $9, s.woken || $10, $11, $12) c",
            )
            .bind(claim.target)
            .bind(reports)
            .bind(claim.worker)
            .bind(claim.steady)
            .bind(claim.fence)
            .bind(claim.lease.as_millis() as i64)
            .bind(claim.wanted as i32)
            .bind(claim.busy as i32)
            .bind(claim.unpaced as i32)
            .bind(claim.hinted)
            .bind(claim.sweep)
            .bind(claim.sweep_from.map(ToSqlx::to_sqlx));
        self.one(query).await
    }

    /// Those of `event_ids` that are still leased under `fence`, oldest first.
    pub async fn load(&self, target: &str, event_ids: &[i64], fence: i64) -> Result<Vec<Job>> {
        self.all(
            self.sql("SELECT * FROM hookline.load($1, $2, $3)")
                .bind(target)
                .bind(event_ids)
                .bind(fence),
        )
        .await
    }

    /// Parks a leased delivery until a person approves `request` and `body`, or rejects them.
    pub async fn hold(
        &self,
        target: &str,
        (event_id, fence): (i64, i64),
        reason: &str,
        request: &HeldRequest,
        body: Option<&[u8]>,
    ) -> Result<()> {
        let query = self
            .sql("SELECT hookline.hold($1, $2, $3, $4, $5, $6)")
            .bind(target)
            .bind(event_id)
            .bind(fence);
        self.execute(query.bind(without_nul(reason)).bind(Json(request)).bind(body)).await.map(drop)
    }

    pub async fn heartbeat(&self, worker: i64, steady: bool) -> Result<Heartbeat> {
        self.one(self.sql("SELECT * FROM hookline.heartbeat($1, $2)").bind(worker).bind(steady))
            .await
    }

    /// Gives up a worker's seats and its lead, and clears away the seats of workers long gone.
    pub async fn retire(&self, worker: i64) -> Result<()> {
        let query = self.sql(
            "WITH resigned AS (UPDATE hookline.leader SET worker = NULL, until = '-infinity' WHERE worker = $1)
             DELETE FROM hookline.seat WHERE (target, worker) IN (
                 SELECT target, worker FROM hookline.seat
                 WHERE worker = $1 OR leased_until < now() - interval '1 hour' FOR UPDATE SKIP LOCKED)",
        );
        self.execute(query.bind(worker)).await.map(drop)
    }
}
