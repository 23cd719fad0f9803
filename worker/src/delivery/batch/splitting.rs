//! When a batch that has failed is broken up. Pure.

use crate::delivery::FailedCall;
use hookline_store::{DeadReason, Report, Verdict};
use std::time::Duration;

/// A 5xx is mostly the target's own, so a whole batch is first tried so many times.
const CALLS_BEFORE_SPLIT: u32 = 3;

#[derive(Clone, Copy)]
pub struct Splitting {
    /// The batch comes of one that was broken up.
    pub is_part: bool,
    next: Next,
}

#[derive(Clone, Copy)]
enum Next {
    Together,
    /// If the failure may be a member's, batches of at most this size take its place.
    MayHalve(usize),
    /// The target has dealt with some members. It would answer the same key in the same way.
    Regroup(usize),
}

impl Splitting {
    pub fn new(is_part: bool) -> Self {
        Self {
            is_part,
            next: Next::Together,
        }
    }

    pub fn called(&mut self, size: usize, have_one_fate: bool, splits_on_failure: bool) {
        if !have_one_fate {
            self.next = Next::Regroup(size);
        } else if splits_on_failure && size > 1 {
            self.next = Next::MayHalve(size.div_ceil(2));
        }
    }

    /// Amends the report that a member would have had alone. A split costs it no attempt, and it
    /// waits for the `pause` after a 5xx. There is none in a scope that is paused already.
    pub fn apply(
        self,
        report: Report,
        call: Option<&FailedCall>,
        pause: Option<Duration>,
    ) -> Report {
        let half = match self.next {
            Next::Regroup(size) if call.is_some() => {
                return Report {
                    batch_limit: Some(size),
                    ..report
                };
            }
            Next::MayHalve(half) => half,
            _ => return report,
        };
        let is_last = report.verdict.ends_delivery();
        let pause = match call {
            None if report.verdict == Verdict::DeadLettered(DeadReason::Rejected) => None,
            // Batches that are all bad pause their scope, and only a split can end that.
            Some(call) if self.suspects_a_member(call, pause.is_none() || is_last) => pause,
            _ => return report,
        };
        Report {
            verdict: Verdict::Deferred,
            batch_limit: Some(half),
            delay_ms: pause.map(|it| it.as_millis() as u64),
            attempts: None,
            age_ms: None,
            ..report
        }
    }

    fn suspects_a_member(self, call: &FailedCall, cannot_wait: bool) -> bool {
        let answer = &call.answer;
        let is_server_error = answer.status >= Some(500) && answer.retry_after.is_none();
        let is_repeated = self.is_part || call.parcel.calls + 1 >= CALLS_BEFORE_SPLIT;
        is_server_error && (is_repeated || cannot_wait)
    }
}
