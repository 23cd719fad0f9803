//! A pipeline's state for someone who has just been woken: what broke, how much, since when, and
//! what repairs it.

use crate::words::counted;
use crate::{Admin, Backfill, error::Result};
use hookline_pipeline::Pipeline;
use hookline_runtime::{Trouble, Waiting, troubles};
use hookline_store::{SourceStatus, TargetStatus};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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
    pub problems: Vec<Problem>,
    pub targets: Vec<TargetState>,
    pub sources: Vec<SourceState>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    /// That of the `Degraded` condition, or `Suspended`, `DeadLetters` or `Held`.
    pub reason: String,
    /// Of the target or source.
    pub name: String,
    pub message: String,
    pub since: Option<Timestamp>,
    /// How much is affected, and what to do.
    pub advice: String,
    /// Arguments for `hookline`.
    pub command: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TargetState {
    pub name: String,
    /// `ok`, `failing`, `suspended` or `removed`.
    pub state: String,
    /// What holds the backlog up.
    pub waiting_for: Option<String>,
    pub backlog: u64,
    pub in_flight: u64,
    pub retrying: u64,
    pub held: u64,
    pub dead_letters: u64,
    pub oldest_queued_at: Option<Timestamp>,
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
    /// Verified requests since the source was added.
    pub received: u64,
    pub last_event_at: Option<Timestamp>,
    /// Wrong signatures since the last right one.
    pub rejected_in_a_row: u64,
    pub quarantined: u64,
    /// The last run that finished.
    pub backfill: Option<Backfill>,
}

impl Admin {
    pub async fn status(&self) -> Result<Status> {
        Ok(Status::of(&self.context.pipeline(), &self.context.store.status().await?))
    }
}

impl Status {
    fn of(pipeline: &Pipeline, stored: &hookline_store::Status) -> Self {
        let troubles = troubles(pipeline, stored);
        let problems = troubles.iter().map(|trouble| {
            let target = stored.targets.iter().find(|it| it.name == trouble.name);
            let source = stored.sources.iter().find(|it| it.name == trouble.name);
            let remedy = target.and_then(|target| for_target(trouble, target));
            let remedy = remedy.or_else(|| for_source(trouble, source?));
            remedy.unwrap_or_default().of(trouble.reason, &trouble.name, trouble.to_string())
        });
        let targets = stored.targets.iter().map(|target| {
            let own = |it: &Trouble| it.kind == "target" && it.name == target.name;
            target_state(pipeline, target, troubles.iter().any(own))
        });
        let sources = stored.sources.iter().map(|source| SourceState {
            name: source.name.clone(),
            path: pipeline.source(&source.name).map(|it| it.path.clone()).unwrap_or_default(),
            received: source.received,
            last_event_at: source.last_event_at,
            rejected_in_a_row: source.rejected_in_a_row,
            quarantined: source.quarantined,
            backfill: source.backfill.clone().map(Backfill::from),
        });
        let total = |field: fn(&TargetStatus) -> u64| stored.targets.iter().map(field).sum();
        Self {
            pipeline: pipeline.name.clone(),
            namespace: pipeline.namespace.clone(),
            backlog: total(|target| target.backlog),
            dead_letters: total(|target| target.dead_letters),
            held: total(|target| target.held),
            problems: problems.chain(stored.targets.iter().flat_map(chores)).collect(),
            targets: targets.collect(),
            sources: sources.collect(),
        }
    }
}

fn target_state(pipeline: &Pipeline, status: &TargetStatus, failing: bool) -> TargetState {
    let target = pipeline.target(&status.name);
    let states =
        [(status.removed, "removed"), (status.suspended, "suspended"), (failing, "failing")];
    let waiting = target.and_then(|target| Waiting::of(status, target.max_concurrency));
    TargetState {
        name: status.name.clone(),
        state: states.iter().find(|(holds, _)| *holds).map_or("ok", |(_, state)| state).into(),
        waiting_for: waiting.map(|waiting| waiting.as_str().into()),
        backlog: status.backlog,
        in_flight: status.in_flight,
        retrying: status.retrying,
        held: status.held,
        dead_letters: status.dead_letters,
        oldest_queued_at: status.oldest_queued_at,
        breaker_opened_at: status.breaker_opened_at,
        spent: status.spent.clone(),
        budget: target.and_then(|target| Some(target.budget.as_ref()?.limit.to_string())),
        last_error: status.last_error.clone(),
        delivered: status.delivered,
        failed_calls: status.failed_calls,
    }
}

#[derive(Default)]
struct Remedy {
    since: Option<Timestamp>,
    advice: String,
    command: Option<String>,
}

impl Remedy {
    fn of(self, reason: &str, name: &str, message: String) -> Problem {
        let Self { since, advice, command } = self;
        Problem { reason: reason.into(), name: name.into(), message, since, advice, command }
    }
}

fn for_target(trouble: &Trouble, target: &TargetStatus) -> Option<Remedy> {
    let (since, advice) = match trouble.reason {
        "BreakerOpen" => {
            (target.breaker_opened_at, "Repair the target: delivery resumes by itself.")
        }
        "TargetFailing" => {
            (target.oldest_queued_at, "Repair the target before their retries run out.")
        }
        "BacklogStuck" => (target.ready_since, "Check that workers run and can reach Postgres."),
        "BudgetExhausted" => {
            (target.oldest_queued_at, "Raise budget.limit, or wait for the window.")
        }
        _ => return None,
    };
    Some(Remedy {
        since,
        advice: format!("{} waiting. {advice}", counted(target.backlog, "event")),
        command: Some(format!("events list --status pending --target {}", target.name)),
    })
}

fn for_source(trouble: &Trouble, source: &SourceStatus) -> Option<Remedy> {
    let (name, kept) = (&source.name, counted(source.quarantined, "request"));
    let heard_at = source.last_event_at.or(Some(source.created_at));
    let ran_at = source.backfill.as_ref().and_then(|run| run.finished_at);
    let backfill = Some(format!("backfill --source {name}"));
    let (since, advice, command) = match trouble.reason {
        "SignaturesFailing" => {
            (heard_at, format!("{kept} in quarantine. Correct the Secret to let them in."), None)
        }
        "SourceSilent" => (heard_at, "Check the provider's subscriptions and URL.".into(), None),
        "BackfillFailed" => {
            (ran_at, "Check the source's api and its credentials.".into(), backfill)
        }
        "SubscriptionMissing" => {
            (ran_at, "Subscribe again, then fetch what was missed.".into(), backfill)
        }
        "ComplianceUnrouted" => (
            None,
            "Add a target for these topics, then send it what has come.".into(),
            Some(format!("dlq replay --state Unrouted --source {name}")),
        ),
        _ => return None,
    };
    Some(Remedy { since, advice, command })
}

/// What waits for a person, though nothing need be broken any more.
fn chores(target: &TargetStatus) -> impl Iterator<Item = Problem> {
    let name = &target.name;
    let chore = |reason, what: String, since, advice: &str, command: Option<&str>| {
        let command = command.map(|command| format!("{command} --target {name}"));
        Remedy { since, advice: advice.into(), command }.of(
            reason,
            name,
            format!("target {name}: {what}"),
        )
    };
    let suspended = (target.suspended && target.backlog > 0).then(|| {
        let what = format!("suspended, with {} waiting", counted(target.backlog, "event"));
        chore("Suspended", what, target.oldest_queued_at, "Set suspend to false to resume.", None)
    });
    let dead = (target.dead_letters > 0).then(|| {
        let what = format!("{} to review", counted(target.dead_letters, "dead letter"));
        let (advice, command) = match target.removed {
            true => ("The target is gone: replay them to another, or discard them.", "dlq"),
            false => ("Repair their cause, then replay them.", "dlq replay"),
        };
        chore("DeadLetters", what, target.oldest_dead_letter_at, advice, Some(command))
    });
    let held = (target.held > 0).then(|| {
        let what = format!("{} held for approval", counted(target.held, "call"));
        chore("Held", what, None, "Approve or reject each.", Some("held list"))
    });
    [suspended, dead, held].into_iter().flatten()
}
