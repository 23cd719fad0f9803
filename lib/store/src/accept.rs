//! Intake: the dedup key, the body and its deliveries, in one transaction.

mod in_memory;

pub use in_memory::MemoryIntake;

use crate::encoding::{SealedPayloads, column};
use crate::{Payload, Receipt, Result, Store, digest};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::borrow::Borrow;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use uuid::Uuid;

/// A verified event. Its text holds no NUL; what is absent is empty.
#[derive(Clone, Serialize, Deserialize)]
pub struct Arrival {
    pub source: String,
    pub topic: String,
    pub account: String,
    pub webhook_id: String,
    pub backfilled: bool,
    /// When it arrived, if that is not now.
    pub received_at: Option<Timestamp>,
    pub receipt: Option<Receipt>,
    pub dedup: Dedup,
    pub entity: Option<EntityDigest>,
    pub payload: Payload,
    pub routes: Vec<Route>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Dedup {
    pub(crate) key: Uuid,
    compare_bodies: bool,
    shared: bool,
    window: Option<Duration>,
    custom: bool,
}

impl Dedup {
    /// By a key within a scope: the webhook id, unless it is `custom`. With `compare_bodies`,
    /// another body under this key is a conflict.
    pub fn by_key(
        [source, account]: [&str; 2],
        key: &str,
        custom: bool,
        compare_bodies: bool,
    ) -> Self {
        // The start depends on the id alone, so the dedup index also serves a search by webhook id.
        let mut bytes = digest(&[source, account, key].map(str::as_bytes)).into_bytes();
        bytes[..6].copy_from_slice(&Sha256::digest(key)[..6]);
        Self {
            key: Uuid::from_bytes(bytes),
            compare_bodies,
            shared: false,
            window: None,
            custom,
        }
    }

    /// Another body under this key is a new event, not a conflict.
    pub fn shared_by_events(self) -> Self {
        Self {
            shared: true,
            ..self
        }
    }

    /// For a provider that sends no id, and retries for so long. With no time, nothing is a
    /// duplicate.
    pub fn by_body(
        [source, account]: [&str; 2],
        topic: &str,
        payload: &Payload,
        window: Duration,
    ) -> Self {
        let mut key = digest(&[
            source.as_bytes(),
            account.as_bytes(),
            topic.as_bytes(),
            &payload.sha256,
        ]);
        if window.is_zero() {
            let random = RandomState::new().hash_one(key);
            key = digest(&[key.as_bytes(), &random.to_le_bytes()]);
        }
        Self {
            key,
            compare_bodies: false,
            shared: false,
            window: Some(window).filter(|window| !window.is_zero()),
            custom: false,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct EntityDigest {
    pub key: Uuid,
    /// A digest, equal for equal versions.
    pub version: Option<Uuid>,
    /// A digest of what happened to which record, if a backfill could work that out too.
    pub action: Option<Uuid>,
    /// Whether to remember that this version arrived, for backfill and for dedup without ids.
    pub tracked: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Route {
    pub target: String,
    pub ordered: bool,
    /// The target has a `delay` or a `debounce`.
    #[serde(default)]
    pub delayed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accepted {
    Stored(i64),
    Conflict(i64),
    /// Of this event, unless a backfill and a webhook met.
    Duplicate(Option<i64>),
}

pub struct Acceptance {
    /// One for each arrival.
    pub answers: Vec<Accepted>,
    /// When their deliveries fell due, by Postgres's clock.
    pub queued_at: Timestamp,
}

#[derive(sqlx::FromRow)]
struct AcceptedRow {
    stored: Vec<Option<i64>>,
    originals: Vec<Option<i64>>,
    queued_at: jiff_sqlx::Timestamp,
    has_0_1_0: bool,
}

impl Arrival {
    /// Whether it is a duplicate or not depending on its entity's earlier events.
    pub fn depends_on_earlier(&self) -> bool {
        let may_be_retried = self.dedup.window.is_some_and(|window| !window.is_zero());
        may_be_retried && self.entity.is_some()
    }

    /// Whether it matters that it enters after its entity's earlier events.
    pub fn needs_order(&self) -> bool {
        self.depends_on_earlier() || self.routes.iter().any(|route| route.ordered)
    }

    /// Whether it may be stored in one batch with earlier arrivals of the same origin. It may not if
    /// one of them decides whether it is a duplicate.
    pub fn can_follow<'a>(&self, mut earlier: impl Iterator<Item = &'a Self>) -> bool {
        self.dedup.window.is_none() || !earlier.any(|other| self.is_renewed_by(other))
    }

    /// Whether this arrival, which has no id, is a new event if it comes after `other`.
    fn is_renewed_by(&self, other: &Self) -> bool {
        if other.dedup.key == self.dedup.key {
            return false;
        }
        let (Some(mine), Some(theirs)) = (&self.entity, &other.entity) else {
            return false;
        };
        let is_same_version = mine.version == theirs.version && self.topic == other.topic;
        mine.key == theirs.key && (mine.version.is_none() || is_same_version)
    }

    fn fingerprint(&self) -> Option<i64> {
        let first = self
            .payload
            .sha256
            .first_chunk()
            .expect("a hash has 32 bytes");
        self.dedup
            .compare_bodies
            .then_some(i64::from_be_bytes(*first))
    }
}

impl Store {
    /// Returns once the batch is durable.
    pub async fn accept(&self, batch: &[impl Borrow<Arrival>]) -> Result<Acceptance> {
        self.accept_batch(&column(batch, Borrow::borrow), false)
            .await
    }

    /// As [`Self::accept`], when the spool may hold earlier events. Ordered targets get those first,
    /// and an event without an id is not taken for a duplicate, as its entity may have changed since.
    pub async fn accept_behind_spool(&self, batch: &[impl Borrow<Arrival>]) -> Result<Acceptance> {
        self.accept_batch(&column(batch, Borrow::borrow), true)
            .await
    }

    async fn accept_batch(&self, batch: &[&Arrival], behind_spool: bool) -> Result<Acceptance> {
        let routes: Vec<(i32, &Route)> = (1..)
            .zip(batch)
            .flat_map(|(position, arrival)| {
                arrival.routes.iter().map(move |route| (position, route))
            })
            .collect();
        let payloads = SealedPayloads::new(self, batch.iter().map(|a| &a.payload))?;
        let query = self
            .call("accept")
            .with("keys", column(batch, |a| a.dedup.key))
            .with("custom_keys", column(batch, |a| a.dedup.custom))
            .with("shared_keys", column(batch, |a| a.dedup.shared))
            .with("fingerprints", column(batch, |a| a.fingerprint()))
            .with(
                "windows_s",
                column(batch, |a| {
                    a.dedup.window.map(|window| window.as_secs() as i32)
                }),
            )
            .with(
                "entities",
                column(batch, |a| a.entity.as_ref().map(|entity| entity.key)),
            )
            .with("versions", column(batch, |a| a.entity.as_ref()?.version))
            .with("actions", column(batch, |a| a.entity.as_ref()?.action))
            .with(
                "tracked",
                column(batch, |a| {
                    a.entity.as_ref().is_some_and(|entity| entity.tracked)
                }),
            )
            .with(
                "times",
                column(batch, |a| a.received_at.map(ToSqlx::to_sqlx)),
            )
            .with("receipts", column(batch, |a| Some(a.receipt?.id)))
            .with(
                "receipt_times",
                column(batch, |a| Some(a.receipt?.at.to_sqlx())),
            )
            .with("behind_spool", behind_spool)
            .with("sources", column(batch, |a| &a.source))
            .with("topics", column(batch, |a| &a.topic))
            .with("accounts", column(batch, |a| &a.account))
            .with("webhook_ids", column(batch, |a| &a.webhook_id))
            .with(
                "origins",
                column(batch, |a| if a.backfilled { "backfill" } else { "webhook" }),
            )
            .with("sizes", column(batch, |a| a.payload.size))
            .with("hashes", column(batch, |a| &a.payload.sha256))
            .with("header_lines", payloads.headers())
            .with("bodies", payloads.bodies())
            .with("routed", column(batch, |a| !a.routes.is_empty()))
            .with("has_delays", routes.iter().any(|(_, route)| route.delayed))
            .with("route_arrivals", column(&routes, |(position, _)| *position))
            .with("route_targets", column(&routes, |(_, route)| &route.target))
            .with("route_ordered", column(&routes, |(_, route)| route.ordered))
            .query();
        let row: AcceptedRow = self.one(query).await?;
        self.may_have_0_1_0.store(row.has_0_1_0, Relaxed);
        let answer = |(stored, original)| match (stored, original) {
            (Some(id), None) => Accepted::Stored(id),
            (Some(id), Some(_)) => Accepted::Conflict(id),
            (None, original) => Accepted::Duplicate(original),
        };
        let answers = row.stored.into_iter().zip(row.originals).map(answer);
        Ok(Acceptance {
            answers: answers.collect(),
            queued_at: row.queued_at.to_jiff(),
        })
    }
}
