//! What a worker says of a claim when it is done with it.

use crate::encoding::without_nul;
use crate::{Result, Store};
use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::{Serialize, Serializer};
use std::ops::Not;
use uuid::Uuid;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Delivered,
    Skipped,
    /// Unless the breaker shows that the target is down: then it is deferred.
    DeadLettered,
    /// It stays open: due after `delay_ms`, or without one, in its old place.
    #[default]
    Deferred,
    /// It stays open until the budget has room for `cost`.
    OverBudget,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub event_id: i64,
    pub fence: i64,
    pub verdict: Verdict,
    /// The class of a skip or a dead letter.
    pub reason: Option<&'static str>,
    #[serde(serialize_with = "storable")]
    pub error: Option<String>,
    /// With `took_ms` and `status`, the call, if there was one.
    pub called_at: Option<Timestamp>,
    pub took_ms: Option<u32>,
    pub status: Option<u16>,
    pub delay_ms: Option<u64>,
    /// How long the whole target should be left alone.
    pub pause_ms: Option<u64>,
    /// The call failed as calls do when a target is down.
    #[serde(skip_serializing_if = "Not::not")]
    pub trips: bool,
    /// It was the event's first call.
    #[serde(skip_serializing_if = "Not::not")]
    pub first: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub probe: bool,
    /// The reserved cost was certainly not spent.
    #[serde(skip_serializing_if = "Not::not")]
    pub refund: bool,
    pub cost: Option<Decimal>,
    /// The lane of a delivery that was queued without one.
    pub lane: Option<Uuid>,
    /// With `fingerprint`, what the target now has of the entity.
    #[serde(serialize_with = "storable")]
    pub version: Option<String>,
    pub fingerprint: Option<String>,
}

impl Report {
    pub fn dead(self, reason: &'static str, error: String) -> Self {
        Self { verdict: Verdict::DeadLettered, reason: Some(reason), error: Some(error), ..self }
    }
}

fn storable<S: Serializer>(
    text: &Option<String>,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    text.as_deref().map(without_nul).serialize(serializer)
}

impl Store {
    /// Makes dead letters of some of the open work of removed targets. Returns targets and event ids.
    pub async fn abandon_removed_targets(&self) -> Result<Vec<(String, i64)>> {
        self.all(self.sql(
            "SELECT t.name, unnest(hookline.abandon(t.name, work.ids, 'dead_lettered', 'TargetRemoved',
                                                    'the target was removed from the pipeline'))
             FROM (SELECT name FROM hookline.target WHERE removed ORDER BY name) t, LATERAL (
                 SELECT ARRAY(SELECT event_id FROM hookline.delivery WHERE target = t.name
                              AND hookline.unleased(leased_until, true) LIMIT 2000) AS ids OFFSET 0
             ) work WHERE work.ids <> '{}'",
        ))
        .await
    }
}
