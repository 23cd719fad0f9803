//! Which event of a storm a debouncing target gets, and when. Pure.
//!
//! A storm is the open events of one entity and topic that the rules would send. A deletion is never
//! part of one, so no update takes its place.

use crate::rules;
use hookline_pipeline::{Body, Debounce, Pipeline, Plan, Target, Version, item_of};
use hookline_store::{Parcel, Storm, StormEnd};
use jiff::Timestamp;
use std::collections::{HashMap, HashSet};
use uuid::Uuid;

/// An event that may take the place of others, or give its own up.
#[derive(Clone)]
pub struct Member {
    event_id: i64,
    received_at: Timestamp,
    version: Option<Version>,
}

/// Replays, retries, approved calls and items are sent as they are.
pub fn applies(target: &Target, parcel: &Parcel) -> bool {
    target.debounce.is_some()
        && parcel.lane.is_some()
        && parcel.calls == 0
        && parcel.replay.is_none()
        && parcel.approved.is_none()
        && item_of(&parcel.headers).is_none()
}

/// `None` if the event is no part of any storm.
pub fn member(pipeline: &Pipeline, target: &Target, parcel: &Parcel) -> Option<Member> {
    let body = Body::new(parcel.body.clone());
    let source = pipeline.source(&parcel.source)?;
    let (plan, entity) = target.plan_with_entity(&rules::event(parcel, &body), source);
    let entity = entity.filter(|entity| !entity.deleted)?;
    let would_be_sent = !matches!(plan, Plan::Skip(_) | Plan::Fail(_));
    would_be_sent.then_some(Member {
        event_id: parcel.event_id,
        received_at: parcel.received_at,
        version: entity.version,
    })
}

/// `None` if there are no members.
pub fn end(debounce: Debounce, storm: &Storm, mut members: Vec<Member>) -> Option<StormEnd> {
    members.sort_by_key(|it| (it.received_at, it.event_id));
    let (first, last) = (members.first()?.received_at, members.last()?.received_at);
    let since = storm.since.map_or(first, |since| since.min(first));
    let at = (last + debounce.quiet).min(since + debounce.max_wait);
    let newest = members.iter().reduce(newer)?.event_id;
    let ids = members.iter().map(|it| it.event_id);
    Some(StormEnd {
        newest,
        older: ids.filter(|id| *id != newest).collect(),
        since,
        at,
        is_over: at <= storm.now && !storm.has_more,
    })
}

/// By version, and where that does not tell, by arrival.
fn newer<'a>(earlier: &'a Member, later: &'a Member) -> &'a Member {
    match (&earlier.version, &later.version) {
        (Some(first), Some(second)) if second < first => earlier,
        _ => later,
    }
}

/// Works out which events a target that keeps up would be spared.
#[derive(Default)]
pub struct Storms {
    /// By lane and topic, each with its newest event.
    open: HashMap<(Option<Uuid>, String), (Member, StormEnd)>,
    debounced: HashSet<i64>,
}

impl Storms {
    /// Events must be noted in the order of their `received_at`.
    pub fn note(&mut self, pipeline: &Pipeline, target: &Target, parcel: &Parcel) {
        let is_routed = target.wants(&parcel.source, &parcel.topic, &parcel.account);
        let Some(debounce) = target.debounce.filter(|_| is_routed) else {
            return;
        };
        let Some(new) = member(pipeline, target, parcel) else {
            return;
        };
        let key = (rules::lane(pipeline, parcel), parcel.topic.clone());
        let (mut storm, mut members) = (Storm::default(), Vec::new());
        if let Some((newest, end)) = self.open.remove(&key)
            && new.received_at < end.at
        {
            storm.since = Some(end.since);
            members.push(newest);
        }
        members.push(new);
        let end = end(debounce, &storm, members.clone()).expect("it has a member");
        self.debounced.extend(&end.older);
        let newest = members.into_iter().find(|it| it.event_id == end.newest);
        self.open
            .insert(key, (newest.expect("it is a member"), end));
    }

    pub fn debounced(self) -> HashSet<i64> {
        self.debounced
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    const DEBOUNCE: Debounce = Debounce {
        quiet: Duration::from_secs(5),
        max_wait: Duration::from_secs(60),
    };

    fn second(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    /// Each event's id is the second of its arrival.
    fn end_of(now: i64, since: Option<i64>, events: &[(i64, Option<i128>)]) -> StormEnd {
        let member = |&(event_id, version): &(i64, Option<i128>)| Member {
            event_id,
            received_at: second(event_id),
            version: version.map(Version::from),
        };
        let storm = Storm {
            now: second(now),
            since: since.map(second),
            ..Storm::default()
        };
        end(DEBOUNCE, &storm, events.iter().map(member).collect()).unwrap()
    }

    #[test]
    fn the_newest_version_wins_and_else_the_last_to_arrive() {
        let late = end_of(9, None, &[(1, Some(7)), (2, Some(9)), (3, Some(8))]);
        assert_eq!((late.newest, late.older), (2, vec![1, 3]));
        assert_eq!(end_of(9, None, &[(2, Some(7)), (1, Some(7))]).newest, 2);
        assert_eq!(end_of(9, None, &[(1, None), (2, None)]).newest, 2);
    }

    #[test]
    fn a_storm_ends_with_quiet_or_at_max_wait() {
        let young = end_of(6, None, &[(1, None), (4, None)]);
        assert_eq!((young.at, young.is_over), (second(9), false));
        let old = end_of(61, Some(1), &[(58, None), (60, None)]);
        assert_eq!((old.at, old.is_over), (second(61), true));
    }
}
