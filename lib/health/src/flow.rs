//! Which of a target's work the scheduler lets through, and which parts of the target fail.

use crate::depth::most_depth;
use crate::unanswered;
use hookline_pipeline::{PerAccount, Pipeline, Target};
use hookline_schedule::{Blame, Gate, Queue, Scope, Streak};
use hookline_store::{Failed, Result, Store, TargetStatus};
use jiff::{SignedDuration, Timestamp};
use std::collections::{BTreeMap, BTreeSet};

/// A failure that a quick retry repairs is no trouble.
pub(crate) const FAILING_FOR: SignedDuration = SignedDuration::from_secs(10);
/// Calls fail on and off while so many deliveries wait after a failure, the last this recent.
const SEVERAL_FAILED: u64 = 5;
const RECENTLY: SignedDuration = SignedDuration::from_secs(20);

#[derive(Clone, Debug, Default)]
pub struct Flow {
    pub(crate) blame: Blame,
    /// The scopes that the breaker or a `Retry-After` has paused, the widest first.
    pub paused: Vec<FailingScope>,
    /// The scopes whose calls keep failing without a pause.
    pub failing: Vec<FailingScope>,
    /// The deliveries outside the paused scopes that await a retry.
    pub(crate) failed: Option<Failed>,
    /// The scopes that are in neither list, and have a call that is overdue.
    pub unanswered: Vec<FailingScope>,
    /// Due, not leased and not paused. Counting may stop at what the depth has use for.
    pub callable: u64,
    pub callable_since: Option<Timestamp>,
    /// The most calls at once that `perAccount` allows for that work, if it sets a limit.
    pub account_places: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FailingScope {
    pub scope: Scope,
    /// When its first failed call began.
    pub since: Timestamp,
    /// Without the response's text.
    pub error: Option<String>,
    /// The end of its `Retry-After`, if nothing else pauses it.
    pub until: Option<Timestamp>,
    /// It is paused, and its last failure drew a `Retry-After`.
    pub is_told_to_wait: bool,
}

impl FailingScope {
    pub(crate) fn new(scope: Scope, since: Timestamp, error: Option<String>) -> Self {
        Self {
            scope,
            since,
            error,
            until: None,
            is_told_to_wait: false,
        }
    }
}

/// What Postgres knows of a target's queues.
#[derive(Default)]
pub(crate) struct Queues {
    pub blame: Blame,
    /// Those with work that is not parked, each with its first due time.
    pub with_work: Vec<(Queue, Timestamp)>,
    /// Of the queues that are not paused. It is read only if others are.
    pub failed: Option<Failed>,
}

impl Flow {
    pub(crate) async fn read(
        store: &Store,
        pipeline: &Pipeline,
        status: &TargetStatus,
        now: Timestamp,
    ) -> Result<Self> {
        let Some(target) = pipeline.target(&status.name).filter(|_| status.backlog > 0) else {
            return Ok(Self::default());
        };
        let mut flow = Self::read_queues(store, pipeline, target, status, now).await?;
        let mut unanswered = unanswered::read(store, target, status, now).await?;
        let told = || flow.paused.iter().chain(&flow.failing);
        unanswered.retain(|it| !told().any(|told| told.scope.contains(&it.scope)));
        flow.unanswered = unanswered;
        Ok(flow)
    }

    async fn read_queues(
        store: &Store,
        pipeline: &Pipeline,
        target: &Target,
        status: &TargetStatus,
        now: Timestamp,
    ) -> Result<Self> {
        let blame = Blame::new(store.streaks(&status.name).await?);
        let has_failures = status.failed > 0 || blame.streaks().any(Streak::is_failing);
        let has_pauses = !blame.pauses(now).is_empty();
        if !has_failures && !has_pauses && target.per_account == PerAccount::default() {
            return Ok(Self::unhindered(status));
        }
        let mut queues = Queues {
            blame,
            with_work: store.queues_with_work(&status.name).await?,
            failed: None,
        };
        if has_pauses {
            let retries = queues.unpaused_retries(now);
            queues.failed = store.failed_in(&status.name, &retries).await?;
        }
        let mut callable = Vec::from_iter(queues.callable(now).map(|(queue, _)| queue.clone()));
        let mut flow = Self::new(target, status, queues, now);
        if !flow.paused.is_empty() {
            let most = most_depth(pipeline, target);
            callable.truncate(most as usize);
            flow.callable = store.count_due(&status.name, &callable, most).await?;
        }
        Ok(flow)
    }

    /// Of a target where nothing fails and no account has a limit.
    pub fn unhindered(status: &TargetStatus) -> Self {
        Self {
            callable: status.ready,
            callable_since: status.ready_since,
            failed: status.all_failed(),
            ..Self::default()
        }
    }

    /// Where a scope is paused, `callable` remains to be counted.
    pub(crate) fn new(
        target: &Target,
        status: &TargetStatus,
        queues: Queues,
        now: Timestamp,
    ) -> Self {
        let with_work = Vec::from_iter(queues.with_work.iter().map(|(queue, _)| queue));
        let paused = paused(&queues.blame, &with_work, now);
        let failed = match paused.is_empty() {
            true => status.all_failed(),
            false => queues.failed.clone(),
        };
        let failed_on_and_off = failed.as_ref().and_then(|it| failed_on_and_off(it, now));
        let first_due_at = queues.callable(now).map(|(_, due_at)| *due_at).min();
        let callable_since = first_due_at.and(first_due_at.max(status.ready_since));
        Self {
            failing: failing(&queues.blame, &with_work, failed_on_and_off, now),
            paused,
            failed,
            unanswered: Vec::new(),
            callable: callable_since.map_or(0, |_| status.ready),
            callable_since,
            account_places: account_places(target, status, &queues, now),
            blame: queues.blame,
        }
    }
}

impl Queues {
    fn unpaused_retries(&self, now: Timestamp) -> Vec<Queue> {
        let queues = self.with_work.iter().map(|(queue, _)| queue);
        let is_wanted = |it: &&Queue| it.is_retry && self.blame.gate(it, now) == Gate::Open;
        queues.filter(is_wanted).cloned().collect()
    }

    /// Those that are due and not paused.
    fn callable(&self, now: Timestamp) -> impl Iterator<Item = &(Queue, Timestamp)> {
        let queues = self.with_work.iter();
        queues.filter(move |(queue, due_at)| {
            *due_at <= now && self.blame.gate(queue, now) == Gate::Open
        })
    }
}

/// Only a call ends a pause. So one is over, for status, once nothing is left in it to be called.
fn paused(blame: &Blame, with_work: &[&Queue], now: Timestamp) -> Vec<FailingScope> {
    let busy = BTreeSet::from_iter(with_work.iter().flat_map(|queue| queue.scopes()));
    let pauses = blame.pauses(now).into_iter();
    let pauses = pauses.filter(|pause| busy.contains(&pause.scope));
    widest_first(pauses.map(|pause| FailingScope {
        until: pause.until.filter(|_| !pause.is_broken),
        is_told_to_wait: pause.is_told_to_wait,
        scope: pause.scope,
        since: pause.since,
        error: pause.error,
    }))
}

fn failing(
    blame: &Blame,
    with_work: &[&Queue],
    failed_on_and_off: Option<FailingScope>,
    now: Timestamp,
) -> Vec<FailingScope> {
    let lasting = |scope: Scope| {
        let streak = blame.streak(&scope)?;
        let has_lasted = now.duration_since(streak.since?) >= FAILING_FOR;
        let began_at = streak.began_at()?;
        has_lasted.then(|| FailingScope::new(scope, began_at, streak.last_error.clone()))
    };
    // A call that cannot connect adds to no streak but the target's.
    let of_target = blame.streak(&Scope::TARGET);
    let is_unreachable = of_target.is_some_and(|it| it.failures > 0 && it.accounts == 0);
    let unreachable = lasting(Scope::TARGET).filter(|_| is_unreachable);

    let mut failing = BTreeMap::new();
    for queue in with_work {
        if !queue.is_retry || blame.gate(queue, now) != Gate::Open {
            continue;
        }
        let on_and_off = || {
            let scope = queue.narrowest_scope();
            let failed = failed_on_and_off.clone()?;
            Some(FailingScope { scope, ..failed })
        };
        let found = unreachable.clone();
        let found = found.or_else(|| lasting(queue.narrowest_scope()));
        failing.extend(found.or_else(on_and_off).map(|it| (it.scope.clone(), it)));
    }
    widest_first(failing.into_values())
}

/// Successes in between end every streak, so this goes by the deliveries that are left over.
fn failed_on_and_off(failed: &Failed, now: Timestamp) -> Option<FailingScope> {
    let goes_on = now.duration_since(failed.last_at?) < RECENTLY;
    let has_lasted = now.duration_since(failed.since) >= FAILING_FOR;
    (failed.count >= SEVERAL_FAILED && goes_on && has_lasted)
        .then(|| FailingScope::new(Scope::TARGET, failed.since, failed.last_error.clone()))
}

/// The whole target stands for all that is within it, and an account for its topics.
fn widest_first(scopes: impl Iterator<Item = FailingScope>) -> Vec<FailingScope> {
    let mut scopes = Vec::from_iter(scopes);
    scopes.sort_by_key(|it| {
        (
            it.scope.account.is_some(),
            it.scope.topic.is_some(),
            it.since,
        )
    });
    if scopes.first().is_some_and(|it| it.scope.is_target()) {
        scopes.truncate(1);
    }
    let accounts = scopes.iter().filter(|it| it.scope.topic.is_none());
    let accounts = BTreeSet::from_iter(accounts.map(|it| it.scope.account.clone()));
    scopes.retain(|it| it.scope.topic.is_none() || !accounts.contains(&it.scope.account));
    scopes
}

fn account_places(
    target: &Target,
    status: &TargetStatus,
    queues: &Queues,
    now: Timestamp,
) -> Option<u64> {
    if target.per_account == PerAccount::default() {
        return None;
    }
    let accounts = BTreeSet::from_iter(queues.callable(now).map(|(queue, _)| queue.owner()));
    let accounts = accounts.len() as u64;
    let unpaced = accounts.saturating_sub(status.rate_limited_accounts);
    let limit = target.per_account.max_concurrency;
    let each = u64::from(limit.unwrap_or(target.max_concurrency));
    // An account at its rate limit has use for no more places than it holds.
    let at_their_pace = status.in_flight + unpaced * each;
    Some(at_their_pace.min(accounts * each))
}
