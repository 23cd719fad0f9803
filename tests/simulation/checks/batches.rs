//! A retry has the same members under the same key.

use crate::history::{Call, History, Time};
use std::collections::BTreeMap;

pub fn keep_their_members(history: &History) {
    let mut members_by_key = BTreeMap::new();
    for members in history.calls.chunk_by(|_, next| !next.is_request()) {
        let first = &members[0];
        let Some((key, _)) = &first.batch else {
            continue;
        };
        let own_keys = Vec::from_iter(members.iter().map(|it| &it.key));
        let earlier = members_by_key.entry((first.target, key));
        let earlier = earlier.or_insert_with(|| own_keys.clone());
        // A member may have ended meanwhile.
        assert!(
            own_keys.iter().all(|it| earlier.contains(it)),
            "a batch has gained a member:\n{}",
            first.line()
        );
    }
}

pub fn keep_their_keys(history: &History) {
    let key = |call: &Call| call.batch.clone().map(|(key, _)| key);
    for calls in history.calls_by(Call::delivery).values() {
        for (earlier, later) in calls.iter().zip(&calls[1..]) {
            let mut specs = history.specs_between(Time::ZERO, later.start).iter();
            let may_regroup = specs.any(|(_, spec, pipeline)| {
                let batch = &pipeline.target(later.target).unwrap().batch;
                let may_wait = ["budget", "holdIf"]
                    .iter()
                    .any(|it| spec.has(later.target, it));
                may_wait || batch.as_ref().is_none_or(|it| it.splits_on_failure)
            });
            assert!(
                key(earlier) == key(later) || later.replay.is_some() || may_regroup,
                "an event has changed its batch:\n{}\n{}",
                earlier.line(),
                later.line()
            );
        }
    }
}
