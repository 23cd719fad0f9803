//! Limits hold over all workers, as the target counts.

use super::{GRACE, before};
use crate::history::{Call, History, Scope};
use hookline_pipeline::{RateLimit, Target};

pub fn hold_for_concurrency(history: &History) {
    for calls in history.requests_by(|call| Scope::all(call.target)).values() {
        at_most_at_once(history, calls, |it| Some(it.max_concurrency));
    }
    for calls in history.requests_by(|call| call.scope().owner()).values() {
        at_most_at_once(history, calls, |it| it.per_account.max_concurrency);
    }
}

pub fn hold_for_rates(history: &History) {
    for calls in history.requests_by(|call| Scope::all(call.target)).values() {
        at_most_in_window(history, calls, |it| it.rate_limit);
    }
    for calls in history.requests_by(|call| call.scope().owner()).values() {
        at_most_in_window(history, calls, |it| it.per_account.rate_limit);
    }
}

fn at_most_at_once(history: &History, calls: &[&Call], limit: fn(&Target) -> Option<u32>) {
    let mut in_flight = Vec::<&Call>::new();
    for call in calls {
        in_flight.retain(|other| other.end > call.start);
        in_flight.push(call);
        let mut settings =
            history.settings_between(call.target, before(call.start, GRACE), call.start);
        assert!(
            settings.any(|it| limit(it).is_none_or(|limit| in_flight.len() <= limit as usize)),
            "too many calls at once:\n{}",
            lines(&in_flight)
        );
    }
}

fn at_most_in_window(history: &History, calls: &[&Call], limit: fn(&Target) -> Option<RateLimit>) {
    for (index, call) in calls.iter().enumerate() {
        let present = history
            .settings_between(call.target, call.start, call.start)
            .last();
        let Some(rate) = present.and_then(limit) else {
            continue;
        };
        let Some(first) = index.checked_sub(rate.requests as usize) else {
            continue;
        };
        let from = before(calls[first].start, GRACE);
        let mut settings = history.settings_between(call.target, from, call.start);
        assert!(
            call.start - calls[first].start >= rate.per
                || settings.any(|it| limit(it) != Some(rate)),
            "more calls than {rate:?}:\n{}",
            lines(&calls[first..=index])
        );
    }
}

fn lines(calls: &[&Call]) -> String {
    Vec::from_iter(calls.iter().map(|call| call.line())).join("\n")
}
