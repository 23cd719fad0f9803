//! Blames a run of failures on the narrowest scope that explains it, and pauses only that.

use crate::{Queue, Scope, Streak, StreakChanges};
use jiff::{SignedDuration, Timestamp};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;
use successes::Successes;

mod pauses;
mod successes;
#[cfg(test)]
mod tests;

pub use pauses::Pause;

/// So many accounts must fail before a scope that spans accounts is blamed.
const SEVERAL_ACCOUNTS: u32 = 3;
const SEVERAL_TOPICS: u32 = 2;
/// While the target has had a success this recently, a few failures in a row can be chance. They
/// must then last this long, or be `BEYOND_CHANCE` times as many.
const RECENTLY: SignedDuration = SignedDuration::from_secs(2);
const BEYOND_CHANCE: u32 = 10;
/// The event obeys all of a `Retry-After`, but one answer must not stop an account for hours.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// After a pause, calls in flight start at two and double every half second, for this long.
const RAMP: SignedDuration = SignedDuration::from_secs(7);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Breaker {
    /// How many distinct events must fail in a row.
    pub failures: u32,
    /// The time between a scope's probes by events that were tried already.
    pub cooldown: Duration,
}

/// A call that failed in a way that is retried.
#[derive(Clone, Debug, Default)]
pub struct CallFailure {
    /// Without the response's text.
    pub error: String,
    /// The request never left, so it cannot be at fault.
    pub is_unreachable: bool,
    pub retry_after: Option<Duration>,
    pub took: Duration,
    /// The event has spent no attempt yet. One that keeps failing is evidence only once.
    pub is_first: bool,
}

/// Whether a queue's deliveries may be called.
#[derive(Clone, Debug, PartialEq)]
pub enum Gate {
    Open,
    /// This scope is paused.
    ProbesOnly(Scope),
    /// Its account has drawn a `Retry-After`.
    ClosedUntil(Timestamp),
}

/// The streaks of one target.
#[derive(Clone, Debug, Default)]
pub struct Blame {
    streaks: BTreeMap<Scope, Streak>,
    pub(crate) successes: Successes,
    unwritten: StreakChanges,
}

impl Blame {
    pub fn new(streaks: impl IntoIterator<Item = Streak>) -> Self {
        let mut blame = Self::default();
        blame.read(streaks, None);
        blame
    }

    pub fn streaks(&self) -> impl Iterator<Item = &Streak> {
        self.streaks.values()
    }

    pub fn streak(&self, scope: &Scope) -> Option<&Streak> {
        self.streaks.get(scope)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.streaks.is_empty()
    }

    /// Whether the queue is live, and the last call of its account and topic has failed.
    pub(crate) fn is_failing(&self, queue: &Queue) -> bool {
        if self.is_empty() || queue.is_replay {
            return false;
        }
        let streak = self.streak(&queue.narrowest_scope());
        streak.is_some_and(Streak::is_failing)
    }

    pub fn gate(&self, queue: &Queue, now: Timestamp) -> Gate {
        if self.is_empty() {
            return Gate::Open;
        }
        let waits_until = |scope| self.streak(&scope)?.waits_until(now);
        if let Some(until) = waits_until(queue.owner()) {
            return Gate::ClosedUntil(until);
        }
        if waits_until(Scope::TARGET).is_some() {
            return Gate::ProbesOnly(Scope::TARGET);
        }
        self.broken_scope(queue)
            .map_or(Gate::Open, Gate::ProbesOnly)
    }

    /// Whether a failed call costs its event no attempt.
    pub fn excuses(&self, queue: &Queue) -> bool {
        match queue.is_replay {
            true => self.is_broken(&Scope::TARGET),
            false => self.broken_scope(queue).is_some(),
        }
    }

    /// Whether a call of the queue's account and topic has succeeded since one failed at `time`.
    pub fn has_succeeded_since(&self, queue: &Queue, time: Timestamp) -> bool {
        let streak = self.streak(&queue.narrowest_scope());
        let failing_since = streak.and_then(|streak| streak.since);
        failing_since.is_none_or(|since| since > time)
    }

    /// Whether the target has asked for no calls, or the last one could not reach it.
    pub(crate) fn is_target_at_fault(&self, now: Timestamp) -> bool {
        let Some(target) = self.streak(&Scope::TARGET) else {
            return false;
        };
        // A call that cannot connect adds to no streak but the target's.
        let of_queues = self.streaks().filter(|it| it.scope.is_narrowest());
        let last_answered_at = of_queues.filter_map(|it| it.failed_at).max();
        target.waits_until(now).is_some() || target.failed_at > last_answered_at
    }

    /// How many accounts and topics have begun to fail since the scope's last success.
    pub(crate) fn count_begun_within(&self, scope: &Scope) -> usize {
        let since = self.streak(scope).and_then(|it| it.since);
        let within = self.streaks().filter(|it| scope.contains(&it.scope));
        within
            .filter(|it| it.scope.is_narrowest() && it.is_failing() && it.since >= since)
            .count()
    }

    pub fn succeeded(&mut self, queue: &Queue, now: Timestamp) {
        self.successes.add(queue, now);
        if self.is_empty() {
            return;
        }
        for scope in queue.scopes() {
            let Some(streak) = self.streaks.get_mut(&scope).filter(|it| it.is_failing()) else {
                continue;
            };
            let mut ended = streak.ended(now);
            self.unwritten.changes_pauses |= ended.resumed_at != streak.resumed_at;
            // Status goes on telling why an account waits.
            if ended.waits_until(now).is_some() {
                ended.last_error = streak.last_error.clone();
            }
            *streak = ended.clone();
            self.unwritten.added.remove(&scope);
            self.unwritten.ended.insert(scope, ended);
        }
    }

    pub fn failed(
        &mut self,
        queue: &Queue,
        failure: &CallFailure,
        breaker: Option<Breaker>,
        now: Timestamp,
    ) {
        let evidence = Streak {
            since: Some(now),
            called_at: Some(now - failure.took),
            failed_at: Some(now),
            last_error: Some(failure.error.clone()),
            ..Streak::default()
        };
        if failure.is_unreachable {
            return self.blame_target(evidence, breaker, now);
        }
        if let Some(wait) = failure.retry_after {
            self.obey(queue, &evidence, now + wait.min(LONGEST_WAIT));
        }
        if let Some(broken) = self.broken_scope(queue) {
            // The pause explains it. It only marks the queue as a poor choice for a probe.
            for scope in queue.scopes().filter(|scope| broken.contains(scope)) {
                self.add(scope, evidence.clone());
            }
            return;
        }
        // What is replayed has often failed before, so it says little about live events.
        if queue.is_replay {
            return;
        }
        self.count(queue, evidence, failure.is_first);
        let Some(breaker) = breaker else { return };
        // A call that hung says nothing of a scope in which another has succeeded since it began.
        let is_current = |scope: &Scope| self.successes.last_in(scope) <= Some(now - failure.took);
        let is_to_blame =
            |scope: &Scope| is_current(scope) && self.is_to_blame(scope, breaker, now);
        if let Some(scope) = queue.scopes().find(is_to_blame) {
            self.pause(scope, now);
        }
    }

    /// Adds a failure to all of the queue's scopes.
    fn count(&mut self, queue: &Queue, evidence: Streak, is_first: bool) {
        let begins = |scope| is_first && self.streak(&scope).is_none_or(|it| it.failures == 0);
        let narrowest_begins = begins(queue.narrowest_scope());
        let owner_begins = begins(queue.owner());
        let topic_begins = narrowest_begins && begins(Scope::topic(&queue.topic));
        for scope in queue.scopes() {
            let (accounts, topics) = match (&scope.account, &scope.topic) {
                (None, None) => (owner_begins, topic_begins),
                (None, Some(_)) => (narrowest_begins, false),
                (Some(_), None) => (false, narrowest_begins),
                (Some(_), Some(_)) => (false, false),
            };
            let counted = Streak {
                failures: is_first.into(),
                accounts: accounts.into(),
                topics: topics.into(),
                ..evidence.clone()
            };
            self.add(scope, counted);
        }
    }

    fn is_to_blame(&self, scope: &Scope, breaker: Breaker, now: Timestamp) -> bool {
        let streak = &self.streaks[scope];
        let spans_accounts = || {
            let accounts = self.failed_within(streak).map(|queue| queue.owner());
            streak.accounts >= SEVERAL_ACCOUNTS && has_distinct(SEVERAL_ACCOUNTS, accounts)
        };
        let spans_topics = || {
            let topics = self.failed_within(streak).map(|queue| queue.topic);
            streak.topics >= SEVERAL_TOPICS && has_distinct(SEVERAL_TOPICS, topics)
        };
        streak.failures >= breaker.failures
            && !self.may_be_chance(streak, breaker, now)
            && (scope.topic.is_some() || spans_topics())
            && (scope.account.is_some() || spans_accounts())
    }

    /// The accounts and topics that have failed during a wider streak. Its own counts of them may be
    /// too high, since workers that see one begin to fail at the same moment each count it.
    fn failed_within(&self, wider: &Streak) -> impl Iterator<Item = Queue> {
        let within = self.streaks().filter(|streak| {
            streak.failures > 0
                && streak.failed_at >= wider.since
                && wider.scope.contains(&streak.scope)
        });
        within.filter_map(|streak| {
            let Scope { account, topic } = &streak.scope;
            Some(Queue::live(account.as_ref()?, topic.as_ref()?))
        })
    }

    fn may_be_chance(&self, streak: &Streak, breaker: Breaker, now: Timestamp) -> bool {
        let is_recent = |time: Option<Timestamp>| time.is_some_and(|time| time + RECENTLY > now);
        // Calls that hang time out in a heap, which says nothing of the calls that began after them.
        let have_hung = !is_recent(streak.began_at());
        let are_few = streak.failures < breaker.failures * BEYOND_CHANCE;
        is_recent(self.successes.last_in(&Scope::TARGET))
            && is_recent(streak.since)
            && (are_few || have_hung)
    }

    /// One failure is enough, unless calls are succeeding too: one of several backends may be down.
    fn blame_target(&mut self, evidence: Streak, breaker: Option<Breaker>, now: Timestamp) {
        let counted = Streak {
            failures: 1,
            ..evidence
        };
        self.add(Scope::TARGET, counted);
        let streak = &self.streaks[&Scope::TARGET];
        let is_down = breaker.is_some_and(|breaker| !self.may_be_chance(streak, breaker, now));
        if is_down && streak.paused_at.is_none() {
            self.pause(Scope::TARGET, now);
        }
    }

    /// Stops the account until `until`, and the target too if several have been told to wait.
    fn obey(&mut self, queue: &Queue, evidence: &Streak, until: Timestamp) {
        let target = self.streak(&Scope::TARGET).cloned().unwrap_or_default();
        let earlier_wait = self.streak(&queue.owner()).and_then(|it| it.retry_after);
        let is_another_account = target.told_to_wait == 0 || earlier_wait < target.since;
        let told_to_wait = u32::from(is_another_account);
        let are_several = target.told_to_wait + told_to_wait >= SEVERAL_ACCOUNTS && {
            let others = self.told_to_wait_during(&target).cloned();
            has_distinct(SEVERAL_ACCOUNTS, others.chain([queue.owner()]))
        };

        let of_account = Streak {
            retry_after: Some(until),
            ..evidence.clone()
        };
        let of_target = Streak {
            told_to_wait,
            retry_after: are_several.then_some(until),
            ..evidence.clone()
        };
        self.add(queue.owner(), of_account);
        self.add(Scope::TARGET, of_target);
        self.unwritten.changes_pauses = true;
    }

    /// The accounts that have had to obey a `Retry-After` during the target's streak.
    fn told_to_wait_during(&self, target: &Streak) -> impl Iterator<Item = &Scope> {
        let told = self.streaks().filter(|it| it.retry_after > target.since);
        told.map(|it| &it.scope).filter(|scope| !scope.is_target())
    }

    fn pause(&mut self, scope: Scope, now: Timestamp) {
        let paused = Streak {
            paused_at: Some(now),
            ..Streak::default()
        };
        self.add(scope, paused);
        self.unwritten.changes_pauses = true;
    }

    fn add(&mut self, scope: Scope, later: Streak) {
        for streaks in [&mut self.streaks, &mut self.unwritten.added] {
            let streak = streaks.entry(scope.clone());
            streak
                .or_insert_with(|| Streak::of(scope.clone()))
                .add(&later);
        }
    }

    fn is_broken(&self, scope: &Scope) -> bool {
        self.streak(scope).is_some_and(|it| it.paused_at.is_some())
    }

    /// The widest of the queue's scopes that the breaker has paused.
    fn broken_scope(&self, queue: &Queue) -> Option<Scope> {
        queue.scopes().find(|scope| self.is_broken(scope))
    }

    /// The most calls that the scope may have in flight, if it is still recovering from a pause.
    pub(crate) fn ramp(&self, scope: &Scope, now: Timestamp) -> Option<usize> {
        ramp(self.streak(scope)?.ramps_from(now)?, now)
    }

    pub fn unwritten(&self) -> &StreakChanges {
        &self.unwritten
    }

    /// Takes in the rows that have changed in Postgres, which include what was unwritten.
    pub(crate) fn read(
        &mut self,
        streaks: impl IntoIterator<Item = Streak>,
        succeeded_at: Option<Timestamp>,
    ) {
        self.unwritten = StreakChanges::default();
        self.successes.add_of_others(succeeded_at);
        for streak in streaks {
            self.streaks.insert(streak.scope.clone(), streak);
        }
    }

    /// Before they are all read again. Postgres does not know which accounts have succeeded.
    pub(crate) fn forget_streaks(&mut self) {
        self.streaks.clear();
    }

    /// Drops the streaks that no longer affect anything.
    pub(crate) fn forget_ended(&mut self, now: Timestamp) {
        self.successes.forget_before(now - RECENTLY);
        self.streaks.retain(|_, streak| {
            let matters_until = streak.retry_after.max(streak.resumed_at);
            streak.is_failing() || matters_until.is_some_and(|time| time + RAMP > now)
        });
    }
}

fn has_distinct<T: Ord>(count: u32, mut items: impl Iterator<Item = T>) -> bool {
    let mut seen = BTreeSet::new();
    items.any(|item| seen.insert(item) && seen.len() >= count as usize)
}

/// The most calls in flight at `now`, if they began again at `start`.
pub(crate) fn ramp(start: Timestamp, now: Timestamp) -> Option<usize> {
    let elapsed = now.duration_since(start).max(SignedDuration::ZERO);
    (elapsed < RAMP).then(|| (2.0 * 4_f64.powf(elapsed.as_secs_f64())) as usize)
}
