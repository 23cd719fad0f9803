//! The pauses, as status tells them.

use super::Blame;
use crate::{Queue, Scope, Streak};
use jiff::Timestamp;

/// A scope that is not being called at full pace.
#[derive(Clone, Debug, PartialEq)]
pub struct Pause {
    pub scope: Scope,
    /// When its first failed call began.
    pub since: Timestamp,
    pub error: Option<String>,
    /// Whether the breaker has paused it.
    pub is_broken: bool,
    /// Whether its last failure drew a `Retry-After`, which may have ended by now.
    pub is_told_to_wait: bool,
    /// The end of its `Retry-After`, if it has one.
    pub until: Option<Timestamp>,
}

impl Blame {
    /// Every pause, but for those within a wider scope that the breaker has paused.
    pub fn pauses(&self, now: Timestamp) -> Vec<Pause> {
        let pause_of = |streak: &Streak| {
            let until = streak.waits_until(now);
            (streak.paused_at.is_some() || until.is_some()).then(|| Pause {
                scope: streak.scope.clone(),
                since: streak.began_at().unwrap_or(now),
                error: streak.last_error.clone(),
                is_broken: streak.paused_at.is_some(),
                is_told_to_wait: until.is_some() || self.has_drawn_retry_after(streak),
                until,
            })
        };
        let pauses = self.streaks().filter_map(pause_of);
        pauses
            .filter(|pause| !self.is_within_broken_scope(&pause.scope))
            .collect()
    }

    fn has_drawn_retry_after(&self, streak: &Streak) -> bool {
        // Only owners and the target keep a Retry-After.
        let keeper = match (&streak.scope.account, &streak.scope.topic) {
            (Some(account), Some(topic)) => Queue::live(account, topic).owner(),
            (Some(_), None) => streak.scope.clone(),
            (None, _) => Scope::TARGET,
        };
        let retry_after = self.streak(&keeper).and_then(|it| it.retry_after);
        retry_after > streak.failed_at
    }

    fn is_within_broken_scope(&self, scope: &Scope) -> bool {
        let account = scope.account.as_ref().map(Scope::account);
        let topic = scope.topic.as_ref().map(Scope::topic);
        let mut wider = [Some(Scope::TARGET), account, topic].into_iter().flatten();
        wider.any(|wider| wider != *scope && self.is_broken(&wider))
    }
}
