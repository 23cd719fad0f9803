//! Counting the calls in flight.

use crate::{Queue, Scope};
use hashbrown::HashMap;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A queue has stalled when it has had calls in flight for this long, and none has succeeded.
const STALL: SignedDuration = SignedDuration::from_secs(2);
/// The key in [`Holdings`] of the calls for queues that are failing.
const FAILING: &str = "failing";

/// A part of the traffic whose calls are counted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Holder {
    Scope(Scope),
    Queue(Queue),
    Replays,
}

impl Holder {
    /// All but the whole target.
    fn all_of(queue: &Queue) -> impl Iterator<Item = Self> {
        let scopes = queue.scopes().filter(|scope| !scope.is_target());
        scopes.map(Self::Scope).chain([Self::of(queue)])
    }

    /// All replays together count as one queue.
    pub fn of(queue: &Queue) -> Self {
        match queue.is_replay {
            true => Self::Replays,
            false => Self::Queue(queue.clone()),
        }
    }

    /// How Postgres and other workers know it.
    pub fn key(&self) -> Option<String> {
        match self {
            Self::Scope(scope) => {
                let account = scope.account.as_deref().map(|it| format!("account {it}"));
                let topic = scope.topic.as_deref().map(|it| format!("topic {it}"));
                let parts: Vec<_> = account.into_iter().chain(topic).collect();
                Some(parts.join("\n"))
            }
            Self::Replays => Some("replays".into()),
            Self::Queue(_) => None,
        }
    }
}

/// Counts of calls in flight, as workers tell them to each other.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Holdings(pub(crate) BTreeMap<String, usize>);

impl Holdings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn of_failing(count: usize) -> Self {
        let failing = (count > 0).then(|| (FAILING.into(), count));
        Self(BTreeMap::from_iter(failing))
    }

    pub(crate) fn failing(&self) -> usize {
        self.0.get(FAILING).copied().unwrap_or(0)
    }

    pub(crate) fn of(&self, holder: &Holder) -> usize {
        if self.is_empty() {
            return 0;
        }
        let count = holder.key().and_then(|key| self.0.get(&key));
        count.copied().unwrap_or(0)
    }
}

/// The calls that this worker holds.
#[derive(Debug, Default)]
pub(crate) struct Held {
    total: usize,
    by_holder: HashMap<Holder, Calls>,
}

#[derive(Debug)]
struct Calls {
    count: usize,
    /// When the first began or, for a queue, when one last succeeded.
    waiting_since: Timestamp,
}

impl Held {
    pub fn total(&self) -> usize {
        self.total
    }

    pub fn of(&self, holder: &Holder) -> usize {
        self.by_holder.get(holder).map_or(0, |calls| calls.count)
    }

    /// Each holder of these calls or of `more`, with its calls in both.
    pub fn counts_with<'a>(&'a self, more: &'a Self) -> impl Iterator<Item = (&'a Holder, usize)> {
        let here = self.by_holder.iter();
        let here = here.map(|(holder, calls)| (holder, calls.count + more.of(holder)));
        let only_there = more.by_holder.iter();
        let only_there = only_there.filter(|(holder, _)| !self.by_holder.contains_key(*holder));
        here.chain(only_there.map(|(holder, calls)| (holder, calls.count)))
    }

    /// The calls of the live queues that `is_counted`.
    pub fn in_queues(&self, is_counted: impl Fn(&Queue) -> bool) -> usize {
        let count = |(holder, calls): (&Holder, &Calls)| match holder {
            Holder::Queue(queue) if is_counted(queue) => calls.count,
            _ => 0,
        };
        self.by_holder.iter().map(count).sum()
    }

    /// The account of each live queue that has calls.
    pub fn owners(&self) -> impl Iterator<Item = Scope> {
        self.by_holder.keys().filter_map(|holder| match holder {
            Holder::Queue(queue) => Some(queue.owner()),
            _ => None,
        })
    }

    pub fn has_stalled(&self, queue: &Holder, now: Timestamp) -> bool {
        let calls = self.by_holder.get(queue);
        calls.is_some_and(|calls| calls.waiting_since <= now - STALL)
    }

    /// The calls of the queues that have stalled.
    pub fn stalled(&self, now: Timestamp) -> usize {
        let long_ago = now - STALL;
        let count = |(holder, calls): (&Holder, &Calls)| match holder {
            Holder::Queue(_) | Holder::Replays if calls.waiting_since <= long_ago => calls.count,
            _ => 0,
        };
        self.by_holder.iter().map(count).sum()
    }

    pub fn add(&mut self, queue: &Queue, count: usize, now: Timestamp) {
        self.total += count;
        for holder in Holder::all_of(queue) {
            let none = Calls {
                count: 0,
                waiting_since: now,
            };
            self.by_holder.entry(holder).or_insert(none).count += count;
        }
    }

    pub fn remove_one(&mut self, queue: &Queue) {
        self.total = self.total.saturating_sub(1);
        for holder in Holder::all_of(queue) {
            match self.by_holder.get_mut(&holder) {
                Some(calls) if calls.count > 1 => calls.count -= 1,
                _ => drop(self.by_holder.remove(&holder)),
            }
        }
    }

    pub fn succeeded(&mut self, queue: &Queue, now: Timestamp) {
        if let Some(calls) = self.by_holder.get_mut(&Holder::of(queue)) {
            calls.waiting_since = now;
        }
    }
}
