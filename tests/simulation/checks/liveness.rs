//! Nothing healthy waits: the first due delivery of every queue moves on within five seconds, unless
//! the design names a reason.

use crate::history::{Call, EventId, History, Scope, Time};
use crate::world::{Answer, Database, Victims, World};
use hookline_pipeline::{RateLimit, Target};
use hookline_tests::{millis, seconds};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// A dead worker's places are free again within this time, and a new one trusts lapsed leases.
const AFTER_UPSET: Duration = Duration::from_secs(6);
/// With the `cooldown`, the time in which all paused scopes get a probe.
const PROBING: Duration = Duration::from_secs(20);

/// Since when the first delivery of each queue has waited for no reason.
#[derive(Default)]
pub struct Queues(BTreeMap<Head, Time>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Head {
    scope: Scope,
    id: EventId,
    calls: i32,
    is_replay: bool,
}

impl Queues {
    pub fn look(&mut self, world: &World, db: &Database, replicas: usize) {
        let (history, now) = (world.history(), world.now());
        let mut waiting = BTreeMap::new();
        if now < history.upset_at + AFTER_UPSET || is_in_long_round(&history, now) {
            return self.0.clear();
        }
        for head in heads(world, &history, db) {
            let target = history.pipeline().target(head.scope.target).unwrap();
            let look = Look {
                history: &history,
                target,
                head,
                now,
            };
            if look.spec_says_wait(replicas) || look.is_unhealthy(world) {
                continue;
            }
            let since = self.0.get(&head).copied().unwrap_or(now);
            assert!(
                now - since < LONGEST_WAIT,
                "{head:?} has waited since {since:?} for no reason"
            );
            waiting.insert(head, since);
        }
        self.0 = waiting;
    }
}

/// Whether thousands of backlogs are being served one after another, which may take any time.
fn is_in_long_round(history: &History, now: Time) -> bool {
    let calls = history.calls.iter().rev();
    let recent = calls.take_while(|call| now < call.start + seconds(1));
    BTreeSet::from_iter(recent.map(Call::scope)).len() >= 1000
}

fn heads(world: &World, history: &History, db: &Database) -> Vec<Head> {
    let now = world.timestamp();
    let query = format!(
        "SELECT target, min(event_id), min(calls), replay_id IS NOT NULL FROM hookline.delivery
         WHERE parked IS NULL AND due_at <= '{now}' AND (leased_until IS NULL OR leased_until < '{now}')
         GROUP BY target, account, topic, replay_id IS NOT NULL, calls > 0"
    );
    let targets = history.specs[0].1.targets();
    let head = |(target, id, calls, is_replay): (String, EventId, i32, bool)| {
        let target = targets.iter().find(|name| **name == target).unwrap();
        let scope = Scope::of(target, &history.stored_event(db, id));
        Head {
            scope,
            id,
            calls,
            is_replay,
        }
    };
    db.rows(&query).into_iter().map(head).collect()
}

struct Look<'a> {
    history: &'a History,
    target: &'a Target,
    head: Head,
    now: Time,
}

impl Look<'_> {
    fn is_within(&self, span: Duration, time: Option<Time>) -> bool {
        time.is_some_and(|time| self.now <= time + span)
    }

    fn spec_says_wait(&self, replicas: usize) -> bool {
        let (target, scope) = (self.target, self.head.scope);
        let all = self.history.activity(Scope::all(scope.target));
        let owner = self.history.activity(scope.owner());
        let own = self.history.activity(scope);
        let places = 2 * self.history.pipeline().worker_concurrency * replicas;
        let is_full =
            |calls, limit: Option<u32>| limit.is_some_and(|limit| calls >= limit as usize);
        let is_paced = |started_at, limit: Option<RateLimit>| {
            limit.is_some_and(|limit| self.is_within(limit.pace() + millis(100), started_at))
        };
        // Replays get what live events leave, and never nothing.
        let is_replay_moving =
            all.replays_in_flight > 0 || self.is_within(seconds(1), all.replayed_at);
        let is_gathering = target.batch.as_ref().is_some_and(|batch| {
            let arrived_at = self.history.events.get(&self.head.id).map(|(at, _)| *at);
            self.head.calls == 0
                && self.is_within(
                    target.delay.unwrap_or_default() + batch.max_wait,
                    arrived_at,
                )
        });
        target.suspend
            || is_gathering
            || all.in_flight >= places
            || is_full(all.in_flight, Some(target.max_concurrency))
            // The last place is kept for another account.
            || owner.in_flight > 0 && is_full(all.in_flight + 1, Some(target.max_concurrency))
            || is_full(owner.in_flight, target.per_account.max_concurrency)
            || is_paced(all.started_at, target.rate_limit)
            || is_paced(owner.started_at, target.per_account.rate_limit)
            || self.now < owner.told_to_wait_until
            || own.in_flight > 0
            || self.is_within(seconds(1), own.started_at)
            || self.head.is_replay && is_replay_moving
    }

    fn is_unhealthy(&self, world: &World) -> bool {
        let scope = self.head.scope;
        let mut ailments = world.ailments_of(scope).into_iter();
        if ailments.any(|it| it.victims == Victims::All && !matches!(it.answer, Answer::Slow(_))) {
            return true;
        }
        let is_failing = |scope| self.history.activity(scope).failing_since.is_some();
        // An event that was tried already waits for the cooldown of any scope that it is in.
        let has_failures = match self.head.calls {
            0 => is_failing(scope),
            _ => scope.and_wider().into_iter().any(is_failing),
        };
        let cooldown = self.target.breaker.map_or(Duration::ZERO, |it| it.cooldown);
        let last_failure = self.history.activity(Scope::all(scope.target)).failed_at;
        has_failures && self.is_within(cooldown + PROBING, last_failure)
    }
}
