//! When calls last succeeded. Postgres knows that only of the whole target.

use crate::{Queue, Scope};
use hashbrown::HashMap;
use jiff::Timestamp;

const MOST_REMEMBERED: usize = 20_000;

#[derive(Clone, Debug, Default)]
pub(crate) struct Successes {
    of_target: Option<Timestamp>,
    of_owners: HashMap<Scope, Timestamp>,
    /// Of each topic, and of each topic of an account.
    of_topics: HashMap<Scope, Timestamp>,
}

impl Successes {
    pub fn add(&mut self, queue: &Queue, now: Timestamp) {
        self.of_target = Some(now);
        self.of_owners.insert(queue.owner(), now);
        self.of_topics.insert(Scope::topic(&queue.topic), now);
        self.of_topics.insert(queue.narrowest_scope(), now);
    }

    /// Takes in the last success of any worker.
    pub fn add_of_others(&mut self, time: Option<Timestamp>) {
        self.of_target = self.of_target.max(time);
    }

    pub fn last_in(&self, scope: &Scope) -> Option<Timestamp> {
        match (&scope.account, &scope.topic) {
            (None, None) => self.of_target,
            (Some(_), None) => self.of_owners.get(scope).copied(),
            (_, Some(_)) => self.of_topics.get(scope).copied(),
        }
    }

    pub fn last_of_owner(&self, queue: &Queue) -> Option<Timestamp> {
        self.of_owners.get(&queue.owner()).copied()
    }

    pub fn has_any_owner(&self) -> bool {
        !self.of_owners.is_empty()
    }

    /// Whether the queue's account has succeeded, and no other.
    pub fn is_only_owner(&self, queue: &Queue) -> bool {
        self.of_owners.len() == 1 && self.last_of_owner(queue).is_some()
    }

    /// Only if there are very many.
    pub fn forget_before(&mut self, cutoff: Timestamp) {
        for times in [&mut self.of_owners, &mut self.of_topics] {
            if times.len() > MOST_REMEMBERED {
                times.retain(|_, time| *time > cutoff);
            }
        }
    }
}
