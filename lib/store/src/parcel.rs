//! What a worker needs to make a delivery that it has leased.

use crate::encoding::{self, column, without_nul};
use crate::encryption::{forms, open_fields};
use crate::{EntityState, Error, Result, Store};
use bytes::Bytes;
use hookline_seal::Keyring;
use http::HeaderMap;
use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::{Row, postgres::PgRow};
use std::{time::Duration, vec};
use uuid::Uuid;

/// A leased delivery whose event has yet to be read.
#[derive(Clone, Default)]
pub struct Leased {
    pub event_id: i64,
    /// The index of its ask in the plan.
    pub ask: usize,
    pub body_size: usize,
    /// Its last holder never reported on it.
    pub is_taken_over: bool,
    /// Its row is still as intake wrote it, so it need not be read again.
    pub(crate) is_fresh: bool,
}

/// A leased delivery and its event.
#[derive(Clone, Default)]
pub struct Parcel {
    pub event_id: i64,
    pub received_at: Timestamp,
    /// It is sealed with a key that this process lacks, so it has no fields but the two above.
    pub is_unreadable: bool,
    pub source: String,
    pub topic: String,
    pub account: String,
    pub webhook_id: String,
    pub backfilled: bool,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub calls: u32,
    /// The calls that count towards `maxAttempts`.
    pub attempts: u32,
    /// The time spent in those calls and their backoff.
    pub age: Duration,
    /// How many of its leases have ended unreported since its last call.
    pub lapses: u32,
    /// When it last got a 401, 403 or 404.
    pub denied_at: Option<Timestamp>,
    /// How often that came again although others of its account and topic had succeeded meanwhile.
    pub denials: u16,
    /// The Idempotency-Key, if an earlier call fixed it. Empty stands for the default.
    pub key: Option<String>,
    pub lane: Option<Uuid>,
    /// What the target has of this entity.
    pub entity: EntityState,
    /// Its replay has yet to send the entity's newest event again.
    pub newest_follows: bool,
    /// The request that a person approved, and its body unless that is the event's.
    pub approved: Option<Box<(HeldRequest, Option<Bytes>)>>,
    /// The name of the replay that it is part of.
    pub replay: Option<String>,
    pub canary: bool,
    /// The target has already accepted this event.
    pub resend: bool,
    /// What a replay adds to the key.
    pub key_suffix: Option<String>,
}

/// A call that waits for approval, but for its body.
#[derive(Clone, Serialize, Deserialize)]
pub struct HeldRequest {
    pub method: String,
    /// What is appended to the target's URL. The URL itself may be secret.
    pub path: Option<String>,
    pub content_type: Option<String>,
    /// Those that expressions gave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<(String, String)>,
    /// The result of the rule.
    pub idempotency_key: Option<String>,
    /// The header as it will be sent, which a replay may have a say in.
    pub sent_key: Option<String>,
    pub fingerprint: Option<String>,
    pub cost: Option<Decimal>,
    /// The target had no budget when it was held, so no person has seen a cost.
    #[serde(default)]
    pub unbudgeted: bool,
}

impl Parcel {
    /// Reads only the event's columns. Unchecked, as this runs for every event: the functions
    /// declare the columns' types.
    pub(crate) fn of_event(row: &PgRow, keys: &Keyring) -> Result<Self> {
        let received_at: jiff_sqlx::Timestamp = row.try_get_unchecked("received_at")?;
        Ok(Self {
            event_id: row.try_get_unchecked("event_id")?,
            received_at: received_at.to_jiff(),
            source: row.try_get_unchecked("source")?,
            topic: row.try_get_unchecked("topic")?,
            account: row.try_get_unchecked("account")?,
            webhook_id: row.try_get_unchecked("webhook_id")?,
            backfilled: row.try_get_unchecked("backfilled")?,
            headers: encoding::headers(row, keys)?,
            body: encoding::body(row, keys)?,
            ..Self::default()
        })
    }

    pub(crate) fn unreadable(row: &PgRow) -> Result<Self> {
        let received_at: jiff_sqlx::Timestamp = row.try_get("received_at")?;
        Ok(Self {
            event_id: row.try_get("event_id")?,
            received_at: received_at.to_jiff(),
            is_unreadable: true,
            ..Self::default()
        })
    }

    /// Reads the column `key`.
    pub(crate) fn key_of(row: &PgRow, keys: &Keyring) -> Result<Option<String>> {
        let stored: Option<&str> = row.try_get("key")?;
        let key = stored.map(|key| keys.open_text(key)).transpose()?;
        Ok(key.map(String::from))
    }

    /// Reads the event's columns and the delivery's.
    pub(crate) fn of_delivery(row: &PgRow, keys: &Keyring) -> Result<Self> {
        let event = Self::of_event(row, keys)?;
        let mut approved = None;
        if let Some(request) = row.try_get::<Option<Value>, _>("approved")? {
            let body: Option<&[u8]> = row.try_get("approved_body")?;
            let body = body.map(|body| keys.open(body)).transpose()?;
            let body = body.map(|body| Bytes::from(body.into_owned()));
            approved = Some((open_fields(keys, request)?, body));
        }
        Ok(Self {
            calls: row.try_get::<i32, _>("calls")? as u32,
            attempts: row.try_get::<i32, _>("attempts")? as u32,
            age: Duration::from_millis(row.try_get::<i64, _>("age_ms")? as u64),
            lapses: row.try_get::<i16, _>("lapses")? as u32,
            denied_at: encoding::time(row, "denied_at")?,
            denials: row.try_get::<i16, _>("denials")? as u16,
            key: Self::key_of(row, keys)?,
            lane: row.try_get("lane")?,
            canary: row.try_get("canary")?,
            resend: row.try_get("resend")?,
            key_suffix: row.try_get("key_suffix")?,
            entity: EntityState::of(row, keys)?,
            newest_follows: row.try_get("newest_follows")?,
            replay: row.try_get("replay")?,
            approved: approved.map(Box::new),
            ..event
        })
    }
}

/// Rows that are opened and inflated one by one, as they are needed.
pub struct Parcels {
    rows: vec::IntoIter<PgRow>,
    keys: Keyring,
    read: fn(&PgRow, &Keyring) -> Result<Parcel>,
}

impl Iterator for Parcels {
    type Item = Result<Parcel>;

    fn next(&mut self) -> Option<Self::Item> {
        let row = self.rows.next()?;
        Some(match (self.read)(&row, &self.keys) {
            // One that cannot be opened must not hold up the others.
            Err(Error::Sealed(_)) => Parcel::unreadable(&row),
            parcel => parcel,
        })
    }
}

impl Store {
    /// Those that have not been erased meanwhile.
    pub async fn load(&self, target: &str, leased: &[Leased]) -> Result<Vec<Parcel>> {
        self.load_lazily(target, leased).await?.collect()
    }

    pub async fn load_lazily(&self, target: &str, leased: &[Leased]) -> Result<Parcels> {
        let ids = column(leased, |it| it.event_id);
        if leased.iter().all(|it| it.is_fresh) {
            let call = self.call("load_events").with("ids", ids);
            return Ok(self.parcels(self.rows(call.query()).await?, Parcel::of_event));
        }
        let call = self
            .call("load")
            .with("target_name", target)
            .with("ids", ids);
        Ok(self.parcels(self.rows(call.query()).await?, Parcel::of_delivery))
    }

    pub(crate) fn parcels(
        &self,
        rows: Vec<PgRow>,
        read: fn(&PgRow, &Keyring) -> Result<Parcel>,
    ) -> Parcels {
        Parcels {
            rows: rows.into_iter(),
            keys: self.keys(),
            read,
        }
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
        let keys = self.keys();
        let call = self
            .call("hold")
            .with("target_name", target)
            .with("event", event_id)
            .with("claim_fence", fence)
            .with("why", forms::hold_reason(&keys, &without_nul(reason)))
            .with("snapshot", self.sealed(request, forms::of_held_request))
            .with("payload", body.map(|body| keys.seal(body).into_owned()));
        self.execute(call.query()).await.map(drop)
    }
}
