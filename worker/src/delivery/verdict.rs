//! What a target's answer means for a delivery. Pure.

use super::answer::{Answer, Effect};
use hookline_pipeline::{AnswerClass, Retry};
use hookline_schedule::CallFailure;
use hookline_store::{DeadReason, EntityState, Parcel, Report, Verdict};
use jiff::Timestamp;
use std::time::Duration;

#[cfg(test)]
mod tests;

/// A replay waits for its canaries, so they do not get the whole schedule.
const CANARY_ATTEMPTS: u32 = 3;
/// A denial is the event's own once it has come again this often, each time after a success.
const OWN_DENIALS: u16 = 2;
/// Workers die for many reasons, so an event is suspected only after this many lapsed leases.
const INNOCENT_LAPSES: u32 = 2;
const MOST_LAPSES: u32 = 6;
const SHORTEST_WAIT_FOR_KEY: Duration = Duration::from_secs(1);
const LONGEST_WAIT_FOR_KEY: Duration = Duration::from_secs(30);

/// A call that may be tried again.
pub struct FailedCall {
    pub answer: Answer,
    pub took: Duration,
    /// As it was before this call.
    pub parcel: Parcel,
}

/// What is known of the call's account and topic, this failure included.
pub struct Circumstances {
    /// Its scope is paused, so the call costs no attempt.
    pub is_excused: bool,
    /// A call there has succeeded since the event was last denied.
    pub has_succeeded_since_denial: bool,
    pub now: Timestamp,
    /// From 0 to 1.
    pub random: f64,
}

impl FailedCall {
    /// What it says of the target.
    pub fn evidence(&self) -> CallFailure {
        let answer = &self.answer;
        CallFailure {
            error: answer.summary.clone(),
            is_unreachable: answer.effect == Effect::NotSent,
            retry_after: answer.pause(),
            took: self.took,
            is_first: self.parcel.attempts == 0,
        }
    }

    /// Completes the call's report with a retry or a dead letter.
    pub fn judge(
        &self,
        retry: &Retry,
        circumstances: &Circumstances,
        mut report: Report,
    ) -> Report {
        let parcel = &self.parcel;
        let attempts = parcel.attempts + 1;
        let backoff = retry.backoff(attempts, circumstances.random);
        let retry_after = self.answer.retry_after.unwrap_or_default();
        if circumstances.is_excused && !parcel.canary {
            report.delay_ms = Some(milliseconds(backoff.max(retry_after)));
            return report;
        }

        let mut denials = parcel.denials;
        if self.answer.class == AnswerClass::Denied {
            denials += u16::from(circumstances.has_succeeded_since_denial);
            report.denials = Some(denials);
            report.denied_at = Some(circumstances.now);
        }
        let age = parcel.age + self.took;
        let time_left = retry.max_age.saturating_sub(age);
        let delay = backoff.min(time_left).max(retry_after);
        report.attempts = Some(attempts);
        report.age_ms = Some(milliseconds(age + delay));
        report.delay_ms = Some(milliseconds(delay));

        let most_attempts = match parcel.canary {
            true => retry.max_attempts.min(CANARY_ATTEMPTS),
            false => retry.max_attempts,
        };
        if denials >= OWN_DENIALS {
            report.verdict = Verdict::DeadLettered(DeadReason::Rejected);
        } else if attempts >= most_attempts {
            report.verdict = Verdict::DeadLettered(DeadReason::AttemptsExhausted);
        } else if time_left.is_zero() {
            report.verdict = Verdict::DeadLettered(DeadReason::MaxAgeExceeded);
        }
        report
    }
}

/// Adds to a call's report what was known before it: whether its cost was reserved just then, and what
/// the target has of the entity after a success.
pub fn after_call(
    mut report: Report,
    is_reserved: bool,
    entity: Option<Box<EntityState>>,
) -> Report {
    report.refund &= is_reserved;
    if report.verdict == Verdict::Delivered {
        report.entity = entity;
    }
    report
}

/// What to do in place of a call, with an event that may be killing its workers. It first waits for
/// a random time, to part it from the innocent events that were lost with it.
pub fn after_lapse(
    parcel: &Parcel,
    lease: Duration,
    random: f64,
    report: Report,
) -> Option<Report> {
    if parcel.lapses >= MOST_LAPSES {
        let error = format!("its worker was lost {MOST_LAPSES} times in a row while sending it");
        return Some(report.dead(DeadReason::WorkerLost, error));
    }
    let suspicion = parcel
        .lapses
        .checked_sub(INNOCENT_LAPSES)
        .filter(|it| *it > 0)?;
    Some(Report {
        delay_ms: Some(milliseconds((lease * suspicion).mul_f64(random))),
        ..report
    })
}

/// An event that this worker cannot decrypt waits, and spends no attempt. A young one comes back
/// soon, since in a rollout another worker has its key.
pub fn without_key(parcel: &Parcel, now: Timestamp, report: Report) -> Report {
    let age = now.duration_since(parcel.received_at).unsigned_abs();
    let wait = (age / 10).clamp(SHORTEST_WAIT_FOR_KEY, LONGEST_WAIT_FOR_KEY);
    Report {
        delay_ms: Some(milliseconds(wait)),
        ..report
    }
}

/// Rules that outlast a lease are tried again like a failed call, as the worker may have been starved.
pub fn after_slow_rules(parcel: &Parcel, retry: &Retry, random: f64, report: Report) -> Report {
    let attempts = parcel.attempts + 1;
    if attempts >= retry.max_attempts {
        let error = "its rules take too long together".into();
        return report.dead(DeadReason::ExpressionFailed, error);
    }
    Report {
        attempts: Some(attempts),
        delay_ms: Some(milliseconds(retry.backoff(attempts, random))),
        ..report
    }
}

fn milliseconds(duration: Duration) -> u64 {
    duration.as_micros().div_ceil(1000) as u64
}
