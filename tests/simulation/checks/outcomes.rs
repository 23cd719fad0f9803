//! Nothing vanishes, and what Postgres says of each delivery is what happened.

use crate::history::{Call, EventId, History, Time};
use crate::sim::Sim;
use crate::world::{Answer, Database};

pub fn nothing_vanishes(history: &History, db: &Database) {
    let known = "(SELECT event_id, target FROM hookline.delivery
                  UNION SELECT event_id, target FROM hookline.outcome) known
                 WHERE event_id NOT IN (SELECT event_id FROM hookline.item)";
    let expected = history.webhooks.len() * history.pipeline().targets.len();
    assert_eq!(db.count(known), expected, "deliveries have vanished");
    if history.pipeline().targets.iter().any(|it| it.has_items()) {
        let lacking = "hookline.outcome o WHERE reason = 'split' AND 2 <> (
            SELECT count(*) FROM hookline.item WHERE parent_id = o.event_id AND release.is_known_to(event_id, o.target))";
        assert_eq!(db.count(lacking), 0, "items have vanished");
    }
}

pub fn are_true(history: &History, sim: &Sim) {
    let outcomes = "
        SELECT target, event_id, state, coalesce(o.reason, ''), l.id IS NOT NULL
        FROM hookline.outcome o LEFT JOIN hookline.dead_letter l USING (event_id, target)";
    let calls_by_delivery = history.calls_by(Call::delivery);
    for row in sim
        .db
        .rows::<(String, EventId, String, String, bool)>(outcomes)
    {
        let (target, id, state, reason, has_dead_letter) = row;
        let delivery = sim.delivery(&target, id);
        let (target, id) = delivery;
        let own = history.events[&id].1;
        let is_parent = sim.spec.has(target, "forEach") && own.item == 0;
        let calls = calls_by_delivery
            .get(&delivery)
            .map_or(&[][..], Vec::as_slice);
        let is_true = match (state.as_str(), reason.as_str()) {
            ("delivered", _) => calls.iter().any(|call| call.succeeded()),
            ("dead_lettered", _) => has_dead_letter && deserves(history, calls, &reason),
            ("skipped", "filter") => own.is_test,
            ("skipped", "split") => is_parent,
            ("skipped", "superseded") if is_parent => {
                let mut others = history.events.values().map(|(_, other)| other);
                others.any(|it| it.entity() == own.entity() && it.version > own.version)
            }
            ("skipped", "rejected") => history.refusals.contains_key(&delivery),
            ("skipped", "repeat" | "superseded" | "unchanged") => {
                let entity = own.entity();
                let mut others = history.calls.iter().filter(|it| it.target == target);
                let may_count = |call: &Call| call.answer.has_effect() || call.batch.is_some();
                others.any(|call| call.event.entity() == entity && may_count(call))
            }
            ("skipped", "debounced") => history.events.iter().any(|(other_id, (_, other))| {
                let is_newer = (other.version, *other_id) > (own.version, id);
                is_newer && (other.entity(), other.topic) == (own.entity(), own.topic)
            }),
            _ => false,
        };
        assert!(
            is_true,
            "{delivery:?} has no cause to be {state} ({reason})"
        );
    }
}

/// Whether these calls are cause for a dead letter.
fn deserves(history: &History, calls: &[&Call], reason: &str) -> bool {
    let count = |test: fn(&Call) -> bool| calls.iter().filter(|call| test(call)).count();
    let Some(last) = calls.last() else {
        return false;
    };
    match reason {
        "Rejected" => {
            let denials = count(|call| matches!(call.answer, Answer::Status(401 | 403 | 404)));
            count(|call| call.answer.is_permanent()) > 0 || denials > 1
        }
        "AttemptsExhausted" => {
            let settings = history.settings_between(last.target, Time::ZERO, last.start);
            let attempts = settings.map(|it| it.retry.max_attempts).min().unwrap();
            // A canary has fewer attempts, and a replay that halts gives up on what is failing.
            let attempts = if last.replay.is_some() { 1 } else { attempts };
            count(|call| !call.succeeded()) >= attempts as usize
        }
        "WorkerLost" => count(|call| call.answer == Answer::KillsWorker) > 0,
        _ => false,
    }
}
