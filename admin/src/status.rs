//! A pipeline's state: its troubles, and the figures of each target and source.

use crate::Backfill;
use hookline_api::Wait;
use hookline_health::{FailingScope, Health, KeyHealth, TargetHealth, Trouble, Waiting};
use hookline_pipeline::Pipeline;
use hookline_store::{Parked, SourceStatus};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MOST_FAILING_PARTS: usize = 100;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub pipeline: String,
    pub namespace: String,
    /// All open work.
    pub backlog: u64,
    /// Those that are pending review.
    pub dead_letters: u64,
    pub held: u64,
    /// Empty when all is well.
    #[serde(rename = "problems")]
    pub troubles: Vec<TroubleState>,
    pub targets: Vec<TargetState>,
    pub sources: Vec<SourceState>,
    /// The keys of `encryption.keyRefs`, and any that stored data needs besides.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub encryption_keys: Vec<EncryptionKey>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct EncryptionKey {
    /// The Secret's name and key, as `name/key`.
    pub name: String,
    /// A digest of its value.
    pub id: String,
    /// `Encrypting`, `Needed`, `Unneeded` or `Missing`. One that is `Unneeded` can be removed.
    pub state: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TroubleState {
    /// Its kind, such as `BreakerOpen` or `DeadLetters`.
    pub reason: String,
    /// Of the target or source. Empty for the whole pipeline.
    pub name: String,
    pub message: String,
    /// When it began.
    pub since: Option<Timestamp>,
    /// How much is affected, and what to do.
    pub advice: String,
    /// Arguments for `hookline`.
    pub command: Option<String>,
    /// The first hundred parts of the target that fail, the widest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failing: Vec<FailingPart>,
}

/// An account, a topic, a topic within an account, or with neither, the whole target.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailingPart {
    pub account: Option<String>,
    pub topic: Option<String>,
    /// Its first failure.
    pub since: Timestamp,
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TargetState {
    pub name: String,
    /// `ok`, `failing`, `suspended` or `removed`.
    pub state: String,
    /// The reason of the first of `waits`.
    pub waiting_for: Option<String>,
    /// All that holds up some of the backlog.
    #[serde(default)]
    pub waits: Vec<Wait>,
    pub backlog: u64,
    /// There were too many rows to count, so the largest figures are estimates.
    #[serde(default)]
    pub estimated: bool,
    pub in_flight: u64,
    pub retrying: u64,
    pub held: u64,
    pub dead_letters: u64,
    pub oldest_queued_at: Option<Timestamp>,
    /// While calls are paused, for all or a part of the target, the first failure that led to it.
    pub breaker_opened_at: Option<Timestamp>,
    /// Exact decimals, for a target with a budget.
    pub spent: Option<String>,
    pub budget: Option<String>,
    pub last_error: Option<String>,
    /// Totals since the target was added.
    pub delivered: u64,
    pub failed_calls: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SourceState {
    pub name: String,
    pub path: String,
    /// Events stored since the source was added.
    pub received: u64,
    pub last_event_at: Option<Timestamp>,
    /// Wrong signatures since the last right one.
    pub rejected_in_a_row: u64,
    pub quarantined: u64,
    /// The last run that finished.
    pub backfill: Option<Backfill>,
}

impl TargetState {
    /// The last error, for as long as deliveries wait because of errors.
    pub fn failing_with(&self) -> Option<&str> {
        // A budget that is spent also makes the state `failing`.
        let waits_for =
            |reason: Waiting| self.waits.iter().any(|it| it.reason == reason.to_string());
        let is_paused = waits_for(Waiting::Breaker) || waits_for(Waiting::RetryAfter);
        let is_failing = self.state == "failing" && (is_paused || !waits_for(Waiting::Budget));
        self.last_error
            .as_deref()
            .filter(|_| self.retrying > 0 || is_failing)
    }

    /// `Breaker, Approval`.
    pub fn all_waited_for(&self) -> Option<String> {
        let reasons = Vec::from_iter(self.waits.iter().map(|wait| wait.reason.as_str()));
        let all = Some(reasons.join(", ")).filter(|all| !all.is_empty());
        all.or(self.waiting_for.clone())
    }
}

impl Status {
    pub(crate) fn of(pipeline: &Pipeline, health: &Health) -> Self {
        let targets = health.targets.iter();
        let targets = Vec::from_iter(targets.map(|it| target_state(pipeline, health, it)));
        let sources = health.sources.iter();
        Self {
            pipeline: pipeline.name.clone(),
            namespace: pipeline.namespace.clone(),
            backlog: targets.iter().map(|it| it.backlog).sum(),
            dead_letters: targets.iter().map(|it| it.dead_letters).sum(),
            held: targets.iter().map(|it| it.held).sum(),
            troubles: health.troubles.iter().map(trouble_state).collect(),
            targets,
            sources: sources.map(|it| source_state(pipeline, it)).collect(),
            encryption_keys: health.keys().into_iter().map(encryption_key).collect(),
        }
    }
}

fn encryption_key(key: KeyHealth) -> EncryptionKey {
    EncryptionKey {
        name: key.name,
        id: key.id,
        state: format!("{:?}", key.state),
    }
}

fn trouble_state(trouble: &Trouble) -> TroubleState {
    let scopes = trouble.scopes.iter().take(MOST_FAILING_PARTS);
    TroubleState {
        reason: trouble.reason.to_string(),
        name: trouble.subject.name().into(),
        message: trouble.to_string(),
        since: trouble.since,
        advice: trouble.advice.clone(),
        command: trouble.command.clone(),
        failing: scopes.map(failing_part).collect(),
    }
}

fn failing_part(failing: &FailingScope) -> FailingPart {
    let account = failing.scope.account.as_deref().filter(|it| !it.is_empty());
    FailingPart {
        account: account.map(String::from),
        topic: failing.scope.topic.as_deref().map(String::from),
        since: failing.since,
        error: failing.error.clone(),
    }
}

pub(crate) fn wait_state(wait: &hookline_health::Wait) -> Wait {
    Wait {
        reason: wait.reason.to_string(),
        explanation: wait.reason.explained().into(),
        since: wait.since,
        until: wait.until,
    }
}

fn target_state(pipeline: &Pipeline, health: &Health, target: &TargetHealth) -> TargetState {
    let status = &target.status;
    let is_own = |trouble: &Trouble| trouble.subject.target() == Some(&status.name);
    let state = if status.removed {
        "removed"
    } else if status.suspended {
        "suspended"
    } else if health.degrading().any(is_own) {
        "failing"
    } else {
        "ok"
    };
    let budget = pipeline.target(&status.name).and_then(|it| it.budget);
    TargetState {
        name: status.name.clone(),
        state: state.into(),
        waiting_for: target.waits.first().map(|wait| wait.reason.to_string()),
        waits: target.waits.iter().map(wait_state).collect(),
        backlog: status.backlog,
        estimated: status.estimated,
        in_flight: status.in_flight,
        retrying: status.retrying,
        held: status.count_parked(Parked::Approval),
        dead_letters: status.dead_letters,
        oldest_queued_at: status.oldest_queued_at,
        breaker_opened_at: target.flow.paused.iter().map(|it| it.since).min(),
        spent: status.spent.clone(),
        budget: budget.map(|budget| budget.limit.to_string()),
        last_error: status.last_error.clone(),
        delivered: status.delivered,
        failed_calls: status.failed_calls,
    }
}

fn source_state(pipeline: &Pipeline, source: &SourceStatus) -> SourceState {
    let spec = pipeline.source(&source.name);
    SourceState {
        name: source.name.clone(),
        path: spec.map(|it| it.path.clone()).unwrap_or_default(),
        received: source.received,
        last_event_at: source.last_event_at,
        rejected_in_a_row: source.rejected_in_a_row,
        quarantined: source.quarantined,
        backfill: source.backfill.clone().map(Backfill::from),
    }
}
