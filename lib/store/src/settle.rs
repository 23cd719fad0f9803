//! What a worker says of a claim when it is done with it.

use crate::call::FunctionCall;
use crate::encoding::{column, storable};
use crate::encryption::forms;
use crate::{EntityState, Result, Store};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use rust_decimal::Decimal;
use serde::{Serialize, Serializer};
use std::ops::Not;
use uuid::Uuid;

/// What is to become of a leased delivery.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Verdict {
    Delivered,
    Skipped(SkipReason),
    DeadLettered(DeadReason),
    /// It stays open: due after `delay_ms`, or without one, in its old place.
    #[default]
    Deferred,
    /// It stays open until the budget has room for `cost`.
    OverBudget,
}

/// Why a worker sends nothing. A person's rejection is recorded with the hold's decision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SkipReason {
    Filter,
    Superseded,
    Unchanged,
    Repeat,
    Deleted,
    Debounced,
    /// Its items have deliveries of their own.
    Split,
    NoItems,
}

impl SkipReason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Filter => "filter",
            Self::Superseded => "superseded",
            Self::Unchanged => "unchanged",
            Self::Repeat => "repeat",
            Self::Deleted => "deleted",
            Self::Debounced => "debounced",
            Self::Split => "split",
            Self::NoItems => "no_items",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeadReason {
    Rejected,
    AttemptsExhausted,
    MaxAgeExceeded,
    ExpressionFailed,
    RefetchFailed,
    SigningFailed,
    TargetRemoved,
    WorkerLost,
    InternalError,
}

impl DeadReason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Rejected => "Rejected",
            Self::AttemptsExhausted => "AttemptsExhausted",
            Self::MaxAgeExceeded => "MaxAgeExceeded",
            Self::ExpressionFailed => "ExpressionFailed",
            Self::RefetchFailed => "RefetchFailed",
            Self::SigningFailed => "SigningFailed",
            Self::TargetRemoved => "TargetRemoved",
            Self::WorkerLost => "WorkerLost",
            Self::InternalError => "InternalError",
        }
    }
}

impl Verdict {
    pub fn ends_delivery(self) -> bool {
        !matches!(self, Self::Deferred | Self::OverBudget)
    }

    fn state(self) -> &'static str {
        match self {
            Self::Delivered => "delivered",
            Self::Skipped(_) => "skipped",
            Self::DeadLettered(_) => "dead_lettered",
            Self::Deferred => "deferred",
            Self::OverBudget => "over_budget",
        }
    }

    fn reason(self) -> Option<&'static str> {
        match self {
            Self::Skipped(reason) => Some(reason.as_str()),
            Self::DeadLettered(reason) => Some(reason.as_str()),
            _ => None,
        }
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.state().serialize(serializer)
    }
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub event_id: i64,
    pub fence: i64,
    #[serde(rename = "state")]
    pub verdict: Verdict,
    #[serde(serialize_with = "storable")]
    pub error: Option<String>,
    /// The start of a successful answer, if the target keeps that.
    #[serde(serialize_with = "storable")]
    pub answer: Option<String>,
    /// With `took_ms` and `status`, the call, if there was one.
    pub called_at: Option<Timestamp>,
    pub took_ms: Option<u32>,
    pub status: Option<u16>,
    pub delay_ms: Option<u64>,
    /// The reserved cost was certainly not spent.
    #[serde(skip_serializing_if = "Not::not")]
    pub refund: bool,
    /// New values for these fields of its [`Parcel`](crate::Parcel).
    pub attempts: Option<u32>,
    pub age_ms: Option<u64>,
    pub denied_at: Option<Timestamp>,
    pub denials: Option<u16>,
    pub cost: Option<Decimal>,
    /// The lane of a delivery that was queued without one.
    pub lane: Option<Uuid>,
    /// What the target now has of the entity.
    pub entity: Option<Box<EntityState>>,
    /// It leaves its batch, and its next has at most so many members.
    pub batch_limit: Option<usize>,
}

impl Report {
    pub fn dead(self, reason: DeadReason, error: String) -> Self {
        Self {
            verdict: Verdict::DeadLettered(reason),
            error: Some(error),
            ..self
        }
    }

    /// Whether there is more to record than its outcome. Nearly always there is not.
    fn has_details(&self) -> bool {
        let went_well = matches!(self.verdict, Verdict::Delivered | Verdict::Skipped(_));
        !went_well || self.entity.is_some() || self.answer.is_some()
    }

    /// Itself, if its call succeeded. Calls with an error or an answer to keep are recorded as attempts,
    /// not with the outcome.
    fn success(&self) -> Option<&Self> {
        (self.verdict == Verdict::Delivered && self.answer.is_none()).then_some(self)
    }
}

impl Store {
    /// The first part of an [exchange](Self::exchange).
    pub(crate) fn settle(&self, target: &str, reports: &[Report]) -> FunctionCall<'_> {
        let mut sorted: Vec<_> = reports.iter().collect();
        sorted.sort_unstable_by_key(|report| (report.event_id, report.fence));
        let detailed: Vec<_> = sorted.iter().filter(|it| it.has_details()).collect();
        let ended: Vec<_> = sorted
            .iter()
            .filter(|it| it.verdict.ends_delivery())
            .collect();
        self.call("settle")
            .with("target_name", target)
            .with("ids", column(&ended, |it| it.event_id))
            .with("fences", column(&ended, |it| it.fence))
            .with("states", column(&ended, |it| it.verdict.state()))
            .with("reasons", column(&ended, |it| it.verdict.reason()))
            .with(
                "called_ats",
                column(&ended, |it| Some(it.success()?.called_at?.to_sqlx())),
            )
            .with(
                "tooks",
                column(&ended, |it| Some(it.success()?.took_ms? as i32)),
            )
            .with(
                "statuses",
                column(&ended, |it| Some(it.success()?.status? as i16)),
            )
            .with(
                "reports",
                (!detailed.is_empty()).then(|| self.sealed(&detailed, forms::of_report)),
            )
    }

    /// Makes dead letters of some of the open work of removed targets. Returns the target, event id,
    /// webhook id, topic and account of each.
    pub async fn abandon_removed_targets(
        &self,
    ) -> Result<Vec<(String, i64, String, String, String)>> {
        let reason = DeadReason::TargetRemoved.as_str();
        self.all(self.call("abandon_removed").with("reason", reason).query())
            .await
    }
}
