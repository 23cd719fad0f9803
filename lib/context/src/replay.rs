//! A replay in the store's terms, whether it comes from a resource, the CLI or the console.

use hookline_pipeline::{Replay, ReplayState};
use hookline_store::{NewReplay, Selection, Selector, State};

pub fn new_replay(replay: &Replay, uid: &str) -> NewReplay {
    let any_of = |values: &[String]| (!values.is_empty()).then(|| values.to_vec());
    let selector = Selector {
        state: match replay.state {
            ReplayState::DeadLettered => State::DeadLettered,
            ReplayState::Delivered => State::Delivered,
            ReplayState::Skipped => State::Skipped,
            ReplayState::Unrouted => State::Unrouted,
            ReplayState::Conflict => State::Conflict,
        },
        topics: any_of(&replay.topics.to_like()),
        targets: any_of(&replay.targets),
        sources: any_of(&replay.sources),
        accounts: any_of(&replay.accounts),
        // An id that is no number matches nothing; it must not widen the selection.
        ids: any_of(&replay.ids).map(|ids| ids.iter().filter_map(|id| id.parse().ok()).collect()),
        since: replay.since,
        until: replay.until,
        as_of: replay.as_of,
        error_contains: replay.error_contains.clone(),
        reason: None,
        cause: None,
        find: replay.find.clone(),
        condition: replay.condition.clone(),
        event_ids: None,
    };
    NewReplay {
        uid: uid.into(),
        selection: Selection {
            name: replay.name.clone(),
            selector,
            to_target: replay.to_target.clone(),
            new_key: replay.new_idempotency_key,
        },
        dry_run: replay.dry_run,
        canary_count: replay.canary_count,
        max_failure_percent: replay.max_failure_percent,
        pace: replay.rate_limit.map(|limit| limit.interval()),
        suspended: replay.suspend,
        author: Default::default(),
        reason: None,
    }
}
