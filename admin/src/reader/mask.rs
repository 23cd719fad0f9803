//! What is left of each document for those who may not read whole payloads. Pure.
//!
//! Each function names every field, so a new one does not compile until it is decided here.

use crate::actor::Sight;
use hookline_api::{Attempt, Cause, DeadLetter, Delivery, Event, Hold};
use hookline_health::{Health, Reason};
use hookline_pipeline::{MASK, Pipeline};
use hookline_store::Selector;

/// Its errors are a provider's own words from start to end.
const REFETCH_FAILED: &str = "RefetchFailed";

#[rustfmt::skip]
pub fn event(event: &mut Event, pipeline: &Pipeline, sight: Sight) {
    let Event {
        source, body_sha256, deliveries, headers,
        // Made from the masked body.
        record: _,
        id: _, webhook_id: _, topic: _, account: _, origin: _, received_at: _, body_size: _,
        unrouted: _, conflicts_with: _, item_of: _, items: _,
    } = event;
    // With the rest of a body, it would confirm a guess at what is masked.
    *body_sha256 = MASK.into();
    deliveries.iter_mut().for_each(delivery);
    if sight == Sight::Nothing {
        headers.clear();
    }
    for (name, value) in headers {
        if name.parse().ok().is_none_or(|name| pipeline.masks_header(source, &name)) {
            *value = MASK.into();
        }
    }
}

#[rustfmt::skip]
fn delivery(delivery: &mut Delivery) {
    let Delivery {
        attempts,
        target: _, status: _, reason: _, due_at: _, finished_at: _, dead_letter_id: _,
        dead_letter_status: _, reviewed_at: _, note: _, hold_id: _, waits: _,
    } = delivery;
    attempts.iter_mut().for_each(attempt);
}

#[rustfmt::skip]
fn attempt(attempt: &mut Attempt) {
    let Attempt { error, answer, at: _, status: _, took_ms: _, replay: _ } = attempt;
    error.iter_mut().for_each(after_colon);
    answer.iter_mut().for_each(all);
}

#[rustfmt::skip]
pub fn dead_letter(letter: &mut DeadLetter) {
    let DeadLetter {
        reason, error, attempts,
        record: _, id: _, event_id: _, webhook_id: _, source: _, topic: _, account: _, target: _,
        status: _, received_at: _, failed_at: _, reviewed_at: _, note: _,
    } = letter;
    final_error(error, reason);
    attempts.iter_mut().for_each(attempt);
}

#[rustfmt::skip]
pub fn cause(cause: &mut Cause) {
    let Cause {
        reason, cause,
        target: _, count: _, estimated: _, first_seen: _, last_seen: _, example: _,
    } = cause;
    final_error(cause, reason);
}

#[rustfmt::skip]
pub fn hold(hold: &mut Hold, sight: Sight) {
    let Hold {
        reason, path, headers, idempotency_key, cost, outcome,
        record: _, id: _, event_id: _, webhook_id: _, topic: _, account: _, target: _, status: _,
        method: _, held_at: _, decided_at: _, note: _, warnings: _,
    } = hold;
    outcome.iter_mut().for_each(delivery);
    if sight >= Sight::HeldCallsWhole {
        return;
    }
    after_colon(reason);
    if let Some((_cost, rest)) = reason.strip_prefix("the cost, ").and_then(|it| it.split_once(", ")) {
        *reason = format!("the cost {rest}");
    }
    headers.iter_mut().for_each(|(_, value)| all(value));
    path.iter_mut().for_each(|path| *path = format!("/{MASK}"));
    idempotency_key.iter_mut().for_each(all);
    *cost = None;
}

#[rustfmt::skip]
pub fn selector(selector: &mut Selector) {
    let Selector {
        error_contains, cause, find, condition,
        state: _, topics: _, targets: _, sources: _, accounts: _, ids: _, since: _, until: _,
        as_of: _, reason: _, event_ids: _,
    } = selector;
    [error_contains, cause, find, condition].into_iter().flatten().for_each(all);
}

/// A target's errors are without its own words here already. Those of a provider's API are not.
pub fn health(health: &mut Health) {
    let failed = health.troubles.iter_mut();
    for trouble in failed.filter(|it| it.reason == Reason::BackfillFailed) {
        trouble.error.iter_mut().for_each(all);
    }
    let sources = health.sources.iter_mut();
    for run in sources.filter_map(|source| source.backfill.as_mut()) {
        run.error.iter_mut().chain(&mut run.warnings).for_each(all);
    }
}

fn final_error(error: &mut String, reason: &str) {
    match reason {
        REFETCH_FAILED => all(error),
        _ => after_colon(error),
    }
}

/// Before its first colon an error has an HTTP status, a kind of failure or the name of a rule.
fn after_colon(error: &mut String) {
    if let Some((head, _)) = error.split_once(':') {
        *error = format!("{head}: {MASK}");
    }
}

fn all(text: &mut String) {
    *text = MASK.into();
}
