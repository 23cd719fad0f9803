//! When a batch that has failed is broken up. Pure.

use crate::delivery::FailedCall;
use hookline_pipeline::AnswerClass;
use hookline_store::{DeadReason, Report, Verdict};
use std::time::Duration;

/// A 5xx is mostly the target's own, so a whole batch is first tried so many times.
const CALLS_BEFORE_SPLIT: u32 = 3;

#[derive(Clone, Copy)]
pub struct Splitting {
    /// The batch comes of one that was broken up.
    is_part: bool,
    /// The members that were called, where those of one lane count as one.
    unrelated: usize,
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

/// What a call has carried.
pub struct Sent {
    pub members: usize,
    /// Those of one lane count as one.
    pub unrelated: usize,
}

impl Splitting {
    pub fn new(is_part: bool) -> Self {
        Self {
            is_part,
            unrelated: 0,
            next: Next::Together,
        }
    }

    pub fn called(&mut self, sent: Sent, have_one_fate: bool, splits_on_failure: bool) {
        let size = sent.members;
        self.unrelated = sent.unrelated;
        if !have_one_fate {
            self.next = Next::Regroup(size);
        } else if splits_on_failure && size > 1 {
            self.next = Next::MayHalve(size.div_ceil(2));
        }
    }

    /// Whether the failure counts towards the `enough` that pause a scope, as an event's first does.
    pub fn is_evidence(self, call: &FailedCall, enough: usize) -> bool {
        let attempts = call.parcel.attempts as usize;
        let may_halve = matches!(self.next, Next::MayHalve(_)) && is_server_error(call);
        match (may_halve, self.is_part) {
            // If a member is at fault, the other half succeeds. In an outage both fail.
            (true, true) => self.unrelated > 1,
            (true, false) => attempts == 0,
            // Each call stands for one member, so that one large batch can show an outage.
            (false, _) => attempts < self.unrelated.min(enough),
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
            Some(call) if is_last && call.answer.class == AnswerClass::Denied => None,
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
        let is_repeated = self.is_part || call.parcel.calls + 1 >= CALLS_BEFORE_SPLIT;
        // A replay would take all the members for failing, and halt.
        let cannot_wait = cannot_wait || call.parcel.replay.is_some();
        is_server_error(call) && (is_repeated || cannot_wait)
    }
}

fn is_server_error(call: &FailedCall) -> bool {
    call.answer.status >= Some(500) && call.answer.retry_after.is_none()
}
