//! Tells an outage from many accounts that each fail for reasons of their own.
//!
//! Only a call shows whether an account is healthy. So in a paused topic or target, each account and
//! topic that has not failed itself gets one, along with a probe. Once too many are stuck, it is an
//! outage, and only the probes go on.

use crate::probe::Candidate;
use crate::{Blame, Queue, Scope};
use jiff::Timestamp;
use std::collections::BTreeMap;

/// With two probes a second, that makes a hundred calls.
pub const MOST_PER_PROBE: usize = 50;
/// The accounts and topics that have failed or wait, with no success, in what must be an outage.
const OUTAGE: usize = 1000;

/// The queues among the candidates that are owed a call, each scope's best first.
pub fn queues(candidates: &[Candidate], blame: &Blame, now: Timestamp) -> Vec<(Queue, Scope)> {
    let mut by_scope = BTreeMap::<&Scope, Vec<&Queue>>::new();
    for candidate in candidates.iter().filter(|it| it.is_untested()) {
        let queues = by_scope.entry(&candidate.scope).or_default();
        queues.push(&candidate.queue);
    }
    if by_scope.is_empty() || blame.is_target_at_fault(now) {
        return Vec::new();
    }
    let mut owed = Vec::new();
    for (scope, queues) in by_scope {
        if queues.len() + blame.count_begun_within(scope) <= OUTAGE {
            owed.extend(queues.into_iter().map(|it| (it.clone(), scope.clone())));
        }
    }
    owed
}
