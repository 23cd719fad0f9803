//! An ordered target gets one event of an entity at a time, in order of arrival.

use super::{GRACE, before};
use crate::history::{Call, EventId, History, Time};
use crate::sim::Sim;
use hookline_pipeline::Ordering;
use std::collections::BTreeMap;

pub fn holds(history: &History) {
    for calls in history
        .calls_by(|call| (call.target, call.event.entity()))
        .values()
    {
        for (earlier, later) in calls.iter().zip(&calls[1..]) {
            let from = before(earlier.start, GRACE);
            let mut settings = history.settings_between(later.target, from, later.start);
            if !settings.all(|it| it.is_ordered()) {
                continue;
            }
            let lines = || format!("{}\n{}", earlier.line(), later.line());
            let is_one_request = earlier.batch.is_some()
                && (earlier.worker, earlier.start) == (later.worker, later.start)
                && earlier.batch.as_ref().map(|it| &it.0) == later.batch.as_ref().map(|it| &it.0);
            assert!(
                is_one_request || earlier.end <= later.start,
                "two of an entity at once:\n{}",
                lines()
            );
            let are_live = earlier.replay.is_none() && later.replay.is_none();
            let is_known = earlier.succeeded() && !history.may_be_unrecorded(earlier);
            let may_begin_again = earlier.batch.is_some() && !is_one_request && !is_known;
            assert!(
                !are_live || earlier.id <= later.id || may_begin_again,
                "out of order:\n{}",
                lines()
            );
            let mut settings =
                history.settings_between(later.target, before(later.start, GRACE), later.start);
            let goes_by_version = settings.all(|it| it.ordering == Ordering::LatestWins);
            assert!(
                !(are_live && goes_by_version && is_known)
                    || earlier.event.version <= later.event.version,
                "an older version followed:\n{}",
                lines()
            );
        }
    }
}

/// An ordered target ends on the newest value that it was given or spared.
pub fn ends_on_newest_values(history: &History, sim: &Sim) {
    let settled = "SELECT target, event_id FROM hookline.outcome
                   WHERE state = 'delivered' OR reason IN ('unchanged', 'superseded')";
    let calls_by_entity = history.calls_by(|call| (call.target, call.event.entity()));
    let settled = sim.db.rows::<(String, EventId)>(settled);
    let settled = Vec::from_iter(settled.iter().map(|(target, id)| sim.delivery(target, *id)));
    let mut newest_versions = BTreeMap::new();
    for (target, id) in &settled {
        let (_, event) = history.events[id];
        let newest = newest_versions.entry((*target, event.entity()));
        let newest = newest.or_insert(event.version);
        *newest = event.version.max(*newest);
    }
    for (target, id) in settled {
        let (_, event) = history.events[&id];
        let present = history.pipeline().target(target).unwrap();
        if present.has_items() && event.item == 0 {
            continue;
        }
        let mut settings = history.settings_between(target, Time::ZERO, Time::MAX);
        if !present.is_ordered() || settings.any(|it| it.ordering != present.ordering) {
            continue;
        }
        let calls = &calls_by_entity[&(target, event.entity())];
        // What was skipped between the members of a batch stays skipped if they fail.
        let got_through = |id| calls.iter().any(|it| it.id == id && it.succeeded());
        if calls
            .iter()
            .any(|it| it.batch.is_some() && !got_through(it.id))
        {
            continue;
        }
        let last = calls
            .iter()
            .rev()
            .find(|call| call.answer.has_effect())
            .unwrap();
        let is_as_new = match present.ordering {
            // A version that was spared as unchanged supersedes older ones too.
            Ordering::LatestWins => {
                last.event.version >= event.version
                    || event.version < newest_versions[&(target, event.entity())]
            }
            _ => last.id >= id || may_stay_undone(history, id, calls, last),
        };
        assert!(
            is_as_new || last.event.value == event.value,
            "event {id} is newer than what the target ends on:\n{}",
            last.line()
        );
    }
}

/// Under plain `PerEntity` a replay sends an action however late it is. Only an update can then be
/// sent again, and only where that buys nothing.
fn may_stay_undone(history: &History, id: EventId, calls: &[&Call], last: &Call) -> bool {
    let (_, spec, _) = history.specs.last().unwrap();
    if last.replay.is_none() || spec.has(last.target, "onlyIfChanged") {
        return false;
    }
    let is_sent_update = |call: &&Call| call.id == id && call.event.is_update() && call.succeeded();
    if !calls.iter().any(is_sent_update) {
        return true;
    }
    if last.event.is_update() {
        return false;
    }
    let buys = ["idempotencyKey", "budget"]
        .iter()
        .any(|it| spec.has(last.target, it));
    // The action may have taken effect unheard, and the update may have failed or been refused since.
    let has_failed = !calls.last().unwrap().succeeded();
    let is_refused = |call: &&Call| history.refusals.contains_key(&call.delivery());
    buys || has_failed || calls.iter().any(is_refused)
}
