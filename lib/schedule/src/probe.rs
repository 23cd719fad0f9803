//! Chooses the one call that tests whether a paused scope has recovered.

use crate::agenda::Agenda;
use crate::{Blame, Breaker, Gate, Queue, Scope, Streak};
use jiff::{SignedDuration, Timestamp};
use std::cmp::Reverse;

/// The time between two probes, over all of a target's scopes and workers.
pub const GAP: SignedDuration = SignedDuration::from_millis(500);
/// Hints get lost, or go to another worker. What fell due this recently is new without one.
const NEW: SignedDuration = SignedDuration::from_secs(5);
/// A success longer than this before a scope's first failure says little about who is spared.
const LATELY: SignedDuration = SignedDuration::from_secs(2);
/// It says nothing once so many accounts that had one are failing.
const MISLEADING: usize = 3;

/// Probes alternate between these aims, so that neither can starve the other.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Aim {
    /// The call that is likeliest to succeed.
    #[default]
    Likeliest,
    /// The scope that has waited longest for a probe.
    Overdue,
}

impl Aim {
    pub fn other(self) -> Self {
        match self {
            Self::Likeliest => Self::Overdue,
            Self::Overdue => Self::Likeliest,
        }
    }
}

pub struct Candidate {
    pub queue: Queue,
    pub scope: Scope,
    /// One of its events has just arrived, or has done so since the queue was last served.
    is_new: bool,
    due_from: Timestamp,
    /// This worker has seen its account succeed, and when, if that was as the scope began to fail.
    has_succeeded: bool,
    succeeded_lately_at: Option<Timestamp>,
    scope_probed_at: Option<Timestamp>,
    /// When its account, and when its topic there, last failed.
    owner_failed_at: Option<Timestamp>,
    failed_at: Option<Timestamp>,
}

impl Candidate {
    /// Whether only the failures of others have paused it.
    pub fn is_untested(&self) -> bool {
        let is_plain = !self.queue.is_retry && !self.queue.is_replay;
        is_plain && self.scope.account.is_none() && self.failed_at.is_none()
    }

    /// The lowest is a new event of an account that has not failed. Of those the newest goes first,
    /// since it alone can still be in time.
    fn staleness(&self) -> impl Ord + use<> {
        let newest_first = (!self.queue.is_retry).then_some(Reverse(self.due_from));
        (
            !self.is_new,
            self.owner_failed_at,
            self.failed_at,
            newest_first,
        )
    }
}

/// The queues that may probe now, best first. Between a replay and live events that are otherwise
/// alike, `prefers_replay` decides.
pub fn candidates(
    agenda: &Agenda,
    blame: &Blame,
    breaker: Option<Breaker>,
    aim: Aim,
    prefers_replay: bool,
    now: Timestamp,
) -> Vec<Candidate> {
    let failed_at = |scope| blame.streak(&scope).and_then(|streak| streak.failed_at);
    let mut candidates = Vec::new();
    for (queue, entry) in agenda.out_of_line() {
        let Gate::ProbesOnly(scope) = blame.gate(queue, now) else {
            continue;
        };
        let streak = blame.streak(&scope).expect("a paused scope has a streak");
        if queue.is_retry && !may_retry(streak, breaker, now) {
            continue;
        }
        let succeeded_at = blame.successes.last_of_owner(queue);
        let is_late = |time: &Timestamp| Some(*time + LATELY) > streak.since;
        candidates.push(Candidate {
            queue: queue.clone(),
            is_new: !queue.is_retry && (entry.has_news || entry.from > now - NEW),
            due_from: entry.from,
            has_succeeded: succeeded_at.is_some(),
            succeeded_lately_at: succeeded_at.filter(is_late),
            scope_probed_at: streak.probed_at,
            owner_failed_at: failed_at(queue.owner()),
            failed_at: failed_at(queue.narrowest_scope()),
            scope,
        });
    }
    candidates.sort_by_key(|it| it.queue.is_replay != prefers_replay);
    let was_wrong = |it: &&Candidate| it.has_succeeded && it.owner_failed_at.is_some();
    let trusts_old_successes = candidates.iter().filter(was_wrong).count() < MISLEADING;
    match aim {
        Aim::Likeliest => candidates.sort_by_key(|it| {
            // Among many that fail, an account that went on succeeding is probably sound.
            let successes = (
                it.succeeded_lately_at,
                it.has_succeeded && trusts_old_successes,
            );
            (
                it.queue.is_retry,
                it.failed_at.is_some(),
                Reverse(it.owner_failed_at.is_none().then_some(successes)),
                it.staleness(),
            )
        }),
        Aim::Overdue => {
            candidates.sort_by_key(|it| (it.scope_probed_at, !it.queue.is_retry, it.staleness()))
        }
    }
    candidates
}

/// Whether an event that was tried already may probe the scope.
fn may_retry(streak: &Streak, breaker: Option<Breaker>, now: Timestamp) -> bool {
    let Some(last_try) = streak.retried_at.max(streak.paused_at) else {
        return true;
    };
    // The target has named its own time for the next try.
    let is_invited = streak
        .retry_after
        .is_some_and(|time| last_try < time && time <= now);
    is_invited || breaker.is_none_or(|breaker| last_try + breaker.cooldown <= now)
}
