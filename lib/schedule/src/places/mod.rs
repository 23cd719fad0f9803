//! Shares the places for calls, so that what hangs or is slow cannot take them all.
//!
//! One rule does most of it: a part of the traffic gets another place only while it holds less than so
//! many times what is free. Alone, it gets most places. What it leaves is enough for the next to start.
//! Many parts may hang at once, so the last places are kept for first calls, and for queues whose calls
//! are succeeding.

mod share;
mod target;
mod worker;

pub(crate) use share::Full;
pub use share::share;

use crate::held::{Held, Holder};
use crate::{Blame, Breaker, Holdings, Queue, Scope, TargetState, blame};
use jiff::Timestamp;
use share::{Call, Room, least};
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::time::Duration;

/// What a worker's own spec says of a target.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The calls that one worker makes at once for one queue.
    pub concurrency: usize,
    /// `None` if it is disabled.
    pub breaker: Option<Breaker>,
    pub account_concurrency: Option<usize>,
    /// The time between two calls for one account.
    pub account_pace: Option<Duration>,
}

/// What is to be expected of a queue's next call.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    /// This worker has seen its account succeed, and the queue has neither failed nor stalled.
    Sound,
    Unproven,
    /// The last call of its account and topic has failed.
    Failing,
}

/// A queue that wants places.
struct Applicant {
    owner: Holder,
    topic: Holder,
    is_replay: bool,
    /// Its own calls on this worker. All replays count as one queue.
    calls: usize,
    /// Another worker has calls for its account and topic.
    is_called_elsewhere: bool,
    call: Call,
    /// No other account has been seen to succeed, and its own has.
    is_only_owner: bool,
    standing: Standing,
}

/// The places while one plan is made.
pub(crate) struct Places<'a> {
    held: &'a Held,
    /// What the plan adds to that.
    planned: Held,
    limits: &'a Limits,
    state: &'a TargetState,
    blame: &'a Blame,
    now: Timestamp,
    /// Of the held calls. Each takes a pass over them, which a plan seldom needs.
    stalled: OnceCell<usize>,
    unproven: OnceCell<usize>,
    failing: OnceCell<usize>,
    planned_failing: usize,
    /// What the plan may still take under `rateLimit`.
    paced_room: usize,
    /// Something ran into a limit that will not give way when one of this worker's calls ends.
    pub is_held_back: bool,
    pub wants_more: bool,
}

impl<'a> Places<'a> {
    pub fn new(
        held: &'a Held,
        limits: &'a Limits,
        state: &'a TargetState,
        blame: &'a Blame,
        paced_room: usize,
        now: Timestamp,
    ) -> Self {
        Self {
            held,
            planned: Held::default(),
            limits,
            state,
            blame,
            now,
            stalled: OnceCell::new(),
            unproven: OnceCell::new(),
            failing: OnceCell::new(),
            planned_failing: 0,
            paced_room,
            is_held_back: false,
            wants_more: false,
        }
    }

    /// How many more calls the queue may have.
    pub fn room_for(&mut self, queue: &Queue) -> Room {
        let applicant = self.applicant(queue);
        let usual = self.usual_room(&applicant);
        if usual.is_ok() || self.spare_places() == 0 {
            return self.within_limits(queue, &applicant, usual?, false);
        }
        let spare = self.spare_room(&applicant);
        match spare.and_then(|room| self.within_limits(queue, &applicant, room, true)) {
            // Others of its topic may still get a usual place.
            Err(Full::Topic | Full::TopicButForSound) if usual == Err(Full::Queue) => usual,
            room => room,
        }
    }

    /// How much of the room `in_worker` the target's limits and ramps leave.
    fn within_limits(
        &mut self,
        queue: &Queue,
        applicant: &Applicant,
        in_worker: usize,
        is_spare: bool,
    ) -> Room {
        let in_target = self.room_in_target(applicant, is_spare);
        self.wants_more |= in_target.is_err() && self.state.others > 0;
        let over_time = least([
            (self.paced_room, Full::Target),
            (self.room_in_ramp(&Scope::TARGET), Full::Target),
            (self.room_in_ramps(queue), Full::Queue),
        ]);
        self.is_held_back |= self.wants_more || over_time.is_err();
        Ok(in_worker.min(in_target?).min(over_time?))
    }

    fn applicant(&self, queue: &Queue) -> Applicant {
        let scope = Holder::Scope(queue.narrowest_scope());
        Applicant {
            owner: Holder::Scope(queue.owner()),
            topic: Holder::Scope(Scope::topic(&queue.topic)),
            is_replay: queue.is_replay,
            calls: self.held_here(&Holder::of(queue)),
            is_called_elsewhere: self.state.others_holdings.of(&scope) > 0,
            call: match self.held_by_all(&scope) {
                0 => Call::First,
                _ => Call::Further,
            },
            is_only_owner: self.blame.successes.is_only_owner(queue),
            standing: self.standing(queue),
        }
    }

    fn standing(&self, queue: &Queue) -> Standing {
        let own = Holder::of(queue);
        // One call may hang for reasons of its own.
        let has_stalled = self.held_here(&own) > 1 && self.held.has_stalled(&own, self.now);
        let has_succeeded = self.blame.successes.last_of_owner(queue).is_some();
        if self.blame.is_failing(queue) {
            Standing::Failing
        } else if has_succeeded && !has_stalled && !queue.is_replay {
            Standing::Sound
        } else {
            Standing::Unproven
        }
    }

    fn room_in_ramps(&self, queue: &Queue) -> usize {
        let rooms = queue.scopes().map(|scope| self.room_in_ramp(&scope));
        rooms.min().unwrap_or(usize::MAX)
    }

    fn room_in_ramp(&self, scope: &Scope) -> usize {
        match self.ramp(scope) {
            Some(limit) => limit.saturating_sub(self.held_by_all(&Holder::Scope(scope.clone()))),
            None => usize::MAX,
        }
    }

    fn ramp(&self, scope: &Scope) -> Option<usize> {
        let suspended_until = self.state.resumed_at.filter(|_| scope.is_target());
        let after_suspension = suspended_until.and_then(|start| blame::ramp(start, self.now));
        let after_pause = self.blame.ramp(scope, self.now);
        after_suspension.into_iter().chain(after_pause).min()
    }

    /// Probes may hang, so a paused scope gets at most half of `maxConcurrency`. An account in it that
    /// is sound may have all but the last place.
    pub fn may_probe(&self, queue: &Queue, scope: &Scope) -> bool {
        let held = self.held_by_all(&Holder::Scope(scope.clone()));
        let is_sound = || self.standing(queue) == Standing::Sound;
        scope.is_target()
            || held < self.state.max_concurrency.div_ceil(2)
            || is_sound() && self.free_in_target() > 1
    }

    /// Whether a call for the queue's account and topic is in flight or planned.
    pub fn has_calls_for(&self, queue: &Queue) -> bool {
        self.held_by_all(&Holder::Scope(queue.narrowest_scope())) > 0
    }

    pub fn occupy(&mut self, queue: &Queue, count: usize) {
        self.planned.add(queue, count, self.now);
        self.paced_room -= count;
        if self.blame.is_failing(queue) {
            self.planned_failing += count;
        }
    }

    fn total(&self) -> usize {
        self.held.total() + self.planned.total()
    }

    fn held_here(&self, holder: &Holder) -> usize {
        self.held.of(holder) + self.planned.of(holder)
    }

    fn held_by_all(&self, holder: &Holder) -> usize {
        match holder {
            Holder::Scope(scope) if scope.is_target() => self.total() + self.state.others,
            _ => self.held_here(holder) + self.state.others_holdings.of(holder),
        }
    }

    /// This worker's calls for live queues that are not sound.
    fn unproven_here(&self) -> usize {
        let is_unproven = |queue: &Queue| self.standing(queue) != Standing::Sound;
        let held = self
            .unproven
            .get_or_init(|| self.held.in_queues(is_unproven));
        held + self.planned.in_queues(is_unproven)
    }

    /// This worker's calls for queues that are failing.
    fn failing_here(&self) -> usize {
        if self.blame.is_empty() {
            return 0;
        }
        let count = || self.held.in_queues(|queue| self.blame.is_failing(queue));
        self.failing.get_or_init(count) + self.planned_failing
    }

    /// How many calls the other workers may hold without making this plan wrong. While a quarter of
    /// the places stay free, no share binds.
    pub fn others_at_most(&self) -> usize {
        if self.ramp(&Scope::TARGET).is_some() {
            return self.state.others;
        }
        let margin = self.state.max_concurrency.div_ceil(4);
        self.state.others + self.free_in_target().saturating_sub(margin)
    }

    /// The same for those scopes of `queues` that have an exact limit.
    pub fn others_at_most_in<'q>(&self, queues: impl Iterator<Item = &'q Queue>) -> Holdings {
        let mut bounds = BTreeMap::new();
        for queue in queues {
            for scope in queue.scopes().filter(|scope| !scope.is_target()) {
                let Some(limit) = self.exact_limit(&scope) else {
                    continue;
                };
                let holder = Holder::Scope(scope);
                let bound = limit.saturating_sub(self.held_here(&holder));
                bounds.extend(holder.key().map(|key| (key, bound)));
            }
        }
        Holdings(bounds)
    }

    fn exact_limit(&self, scope: &Scope) -> Option<usize> {
        let is_owner = match scope.account.as_deref() {
            Some("") => true,
            account => account.is_some() && scope.topic.is_none(),
        };
        let of_account = self.limits.account_concurrency.filter(|_| is_owner);
        of_account.into_iter().chain(self.ramp(scope)).min()
    }

    /// What other workers need to know. With thousands of accounts, most hold too little to matter.
    pub fn holdings(&self) -> Holdings {
        let notable = self.state.max_concurrency.div_ceil(64);
        let matters = |holder: &Holder, count: usize| match holder {
            Holder::Scope(scope) => count >= notable || self.exact_limit(scope).is_some(),
            _ => count >= notable,
        };
        let mut holdings = Holdings::of_failing(self.failing_here());
        for (holder, count) in self.held.counts_with(&self.planned) {
            if matters(holder, count) {
                holdings.0.extend(holder.key().map(|key| (key, count)));
            }
        }
        holdings
    }
}
