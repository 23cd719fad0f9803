//! What a backlog, or one delivery, waits for.

use crate::Flow;
use hookline_pipeline::Target;
use hookline_schedule::{Gate, Scope};
use hookline_store::{OpenDelivery, Parked, TargetStatus};
use jiff::Timestamp;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Waiting {
    Suspension,
    Breaker,
    RetryAfter,
    RateLimit,
    MaxConcurrency,
    PerAccount,
    Workers,
    Budget,
    Approval,
    EncryptionKey,
    Backoff,
    Delay,
    Batch,
    Entity,
    Target,
}

impl Waiting {
    /// Completes "It waits for".
    pub fn explained(self) -> &'static str {
        match self {
            Self::Suspension => "the suspension to end",
            Self::Breaker => "a probe to succeed, as the circuit breaker has paused its calls",
            Self::RetryAfter => "the end of the target's Retry-After",
            Self::RateLimit => "the target's rateLimit",
            Self::MaxConcurrency => "a place within the target's maxConcurrency",
            Self::PerAccount => "the target's perAccount limits",
            Self::Workers => "a free worker",
            Self::Budget => "room in the budget",
            Self::Approval => "approval",
            Self::EncryptionKey => "a key that is missing from encryption.keyRefs",
            Self::Backoff => "its next attempt",
            Self::Delay => "the target's delay or debounce",
            Self::Batch => "more events for its batch",
            Self::Entity => "an earlier event of its entity",
            Self::Target => "the target's answer",
        }
    }

    fn of_parked(why: Parked) -> Option<Self> {
        match why {
            Parked::Approval => Some(Self::Approval),
            Parked::Budget => Some(Self::Budget),
            Parked::Lane => Some(Self::Entity),
            Parked::Unknown => None,
        }
    }
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wait {
    pub reason: Waiting,
    pub since: Option<Timestamp>,
    /// When it ends, if that is known.
    pub until: Option<Timestamp>,
}

impl Wait {
    fn new(reason: Waiting, since: impl Into<Option<Timestamp>>) -> Self {
        Self {
            reason,
            since: since.into(),
            until: None,
        }
    }

    fn until(self, until: Option<Timestamp>) -> Self {
        Self { until, ..self }
    }
}

/// All that holds up some of a target's backlog.
pub(crate) fn waits(target: &Target, status: &TargetStatus, flow: &Flow) -> Vec<Wait> {
    let mut waits = Vec::new();
    if status.suspended && status.backlog > 0 {
        let since = status.suspension_changed_at.max(status.oldest_queued_at);
        waits.push(Wait::new(Waiting::Suspension, since));
    }
    for pause in &flow.paused {
        let reason = pause
            .until
            .map_or(Waiting::Breaker, |_| Waiting::RetryAfter);
        waits.push(Wait::new(reason, pause.since).until(pause.until));
    }
    if flow.callable > 0 && !status.suspended {
        let since = flow.callable_since.max(status.suspension_changed_at);
        let limits = limits(target, status, flow).into_iter();
        waits.extend(limits.map(|reason| Wait::new(reason, since)));
    }
    for work in &status.parked {
        waits.extend(Waiting::of_parked(work.why).map(|reason| Wait::new(reason, work.since)));
    }
    if status.without_key > 0 {
        waits.push(Wait::new(Waiting::EncryptionKey, status.retrying_since));
    }
    if status.retrying > 0 {
        waits.push(Wait::new(Waiting::Backoff, status.retrying_since));
    }
    if status.delayed > 0 {
        waits.push(Wait::new(Waiting::Delay, status.retrying_since));
    }
    if status.gathering > 0 {
        waits.push(Wait::new(Waiting::Batch, status.gathering_since));
    }
    if status.in_flight > 0 {
        waits.push(Wait::new(Waiting::Target, None));
    }
    waits.sort_by_key(|wait| (wait.reason, wait.since));
    waits.dedup_by_key(|wait| wait.reason);
    waits
}

/// What keeps callable work from being called this moment.
fn limits(target: &Target, status: &TargetStatus, flow: &Flow) -> Vec<Waiting> {
    let mut limits = Vec::new();
    if status.rate_limited {
        limits.push(Waiting::RateLimit);
    }
    // The scheduler keeps the last quarter of the places, and at least two, for other traffic.
    let places = u64::from(target.max_concurrency);
    if status.in_flight > 0 && status.in_flight + (places / 4).max(2) >= places {
        limits.push(Waiting::MaxConcurrency);
    }
    if flow.account_places.is_some_and(|it| it <= status.in_flight) {
        limits.push(Waiting::PerAccount);
    }
    if limits.is_empty() {
        limits.push(Waiting::Workers);
    }
    limits
}

/// One target, and what its work waits for.
#[derive(Clone, Debug)]
pub struct TargetHealth {
    pub status: TargetStatus,
    pub flow: Flow,
    /// All that holds up some of its backlog.
    pub waits: Vec<Wait>,
    /// The deliveries that more workers could make now.
    pub depth: u64,
}

/// All that one delivery waits for.
pub fn why_waiting(target: &TargetHealth, delivery: &OpenDelivery, now: Timestamp) -> Vec<Wait> {
    if delivery.in_flight {
        return vec![Wait::new(Waiting::Target, None)];
    }
    let from_arrival = |since: Option<Timestamp>| since.max(Some(delivery.queued_at));
    let mut waits = Vec::new();
    if target.status.suspended {
        let since = from_arrival(target.status.suspension_changed_at);
        waits.push(Wait::new(Waiting::Suspension, since));
    }
    if let Some(pause) = pause_of(&target.flow, delivery, now) {
        let since = from_arrival(pause.since);
        waits.push(Wait { since, ..pause });
    }
    if let Some(reason) = delivery.parked.and_then(Waiting::of_parked) {
        waits.push(Wait::new(reason, delivery.queued_at));
    }
    if delivery.lacks_key {
        waits.push(Wait::new(Waiting::EncryptionKey, delivery.queued_at));
    } else if delivery.due_at > Some(now) {
        let is_untried = !delivery.queue.is_retry && !delivery.queue.is_replay;
        let reason = match is_untried && target.status.delayed > 0 {
            true => Waiting::Delay,
            false => Waiting::Backoff,
        };
        waits.push(Wait::new(reason, delivery.queued_at).until(delivery.due_at));
    }
    if waits.is_empty() && delivery.parked.is_none() {
        let is_untried = !delivery.queue.is_retry && !delivery.queue.is_replay;
        let gathering_since = target.status.gathering_since;
        if is_untried && gathering_since.is_some() && gathering_since <= delivery.due_at {
            waits.push(Wait::new(Waiting::Batch, delivery.due_at));
        }
        let reasons = target.waits.iter().map(|wait| wait.reason);
        let limits = reasons.filter(|it| (Waiting::RateLimit..=Waiting::Workers).contains(it));
        waits.extend(limits.map(|reason| Wait::new(reason, delivery.due_at)));
    }
    waits
}

fn pause_of(flow: &Flow, delivery: &OpenDelivery, now: Timestamp) -> Option<Wait> {
    let streak = |scope: &Scope| flow.blame.streak(scope);
    match flow.blame.gate(&delivery.queue, now) {
        Gate::Open => None,
        Gate::ClosedUntil(until) => {
            let since = streak(&delivery.queue.owner())?.began_at();
            Some(Wait::new(Waiting::RetryAfter, since).until(Some(until)))
        }
        Gate::ProbesOnly(scope) => {
            let streak = streak(&scope)?;
            let until = streak.waits_until(now);
            let reason = until.map_or(Waiting::Breaker, |_| Waiting::RetryAfter);
            Some(Wait::new(reason, streak.began_at()).until(until))
        }
    }
}
