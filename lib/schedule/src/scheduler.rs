//! One worker's knowledge of one target, and the plans that follow from it.

use crate::agenda::Agenda;
use crate::ahead::Ahead;
use crate::held::Held;
use crate::pace::{self, AccountPace, HORIZON};
use crate::places::Places;
use crate::planner::{Asked, Planner};
use crate::probe::{self, Aim};
use crate::{
    Ask, Blame, CallFailure, Found, Gate, Hint, Holdings, Limits, Plan, Probe, Queue, TargetState,
};
use jiff::{SignedDuration, Timestamp};
use std::time::Duration;

#[cfg(test)]
mod tests;

/// Surveys find what is due later than this soon enough.
const ALARM_HORIZON: SignedDuration = SignedDuration::from_secs(5);
const ALARM_SLOT_MS: i64 = 10;
/// How soon to ask again when other workers, a ramp or a pace are in the way.
const LOOK_AGAIN: SignedDuration = SignedDuration::from_millis(50);
/// It asks less often while it gets nothing, but before what it knows is [`STALE`].
const LOOK_AGAIN_AT_LATEST: SignedDuration = SignedDuration::from_millis(200);
const LOOK_AGAIN_IF_HALTED: SignedDuration = SignedDuration::from_secs(1);
/// What other workers held longer ago than this says nothing about now.
const STALE: SignedDuration = SignedDuration::from_millis(250);
/// Postgres keeps ended streaks for longer than this, so that every worker hears of their end.
const LONGEST_ABSENCE: SignedDuration = SignedDuration::from_mins(10);
/// A waiting replay gets at least one call for so many live ones.
const LIVE_CALLS_PER_REPLAY: usize = 8;

pub struct Scheduler {
    limits: Limits,
    /// `None` until Postgres has answered.
    state: Option<TargetState>,
    blame: Blame,
    agenda: Agenda,
    held: Held,
    ahead: Ahead,
    account_pace: AccountPace,
    aim: Aim,
    /// Whether the last probe by an event that had been tried already was a replay's.
    has_retried_replay: bool,
    /// Nothing could probe when it last looked, and that lasts at least until then.
    no_probe_until: Option<Timestamp>,
    live_calls_since_replay: usize,
    /// When to read the target's state, even if there is nothing to ask for.
    look_at: Option<Timestamp>,
    leased_at: Timestamp,
}

impl Scheduler {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            state: None,
            blame: Blame::default(),
            agenda: Agenda::default(),
            held: Held::default(),
            ahead: Ahead::default(),
            account_pace: AccountPace::default(),
            aim: Aim::default(),
            has_retried_replay: false,
            no_probe_until: None,
            live_calls_since_replay: 0,
            look_at: Some(Timestamp::UNIX_EPOCH),
            leased_at: Timestamp::UNIX_EPOCH,
        }
    }

    /// The spec has changed.
    pub fn set_limits(&mut self, limits: Limits) {
        self.limits = limits;
        self.look_at = Some(Timestamp::UNIX_EPOCH);
    }

    pub fn blame(&self) -> &Blame {
        &self.blame
    }

    /// The calls that this worker holds.
    pub fn busy(&self) -> usize {
        self.held.total()
    }

    pub fn expects_more_than(&self, count: usize) -> bool {
        self.agenda.expects_more_than(count)
    }

    /// The version of the streaks that it knows, or zero if it needs them all.
    pub fn streaks_version(&self, now: Timestamp) -> i64 {
        let state = self.state.as_ref();
        let recent = state.filter(|state| now.duration_since(state.now) < LONGEST_ABSENCE);
        recent.map_or(0, |state| state.streaks_version)
    }

    pub fn hint(&mut self, hint: Hint) {
        self.no_probe_until = None;
        self.agenda.hint(hint);
    }

    /// A leased delivery has been given back: due after `delay`, or without one, in its old place.
    pub fn deferred(&mut self, queue: Queue, delay: Option<Duration>, now: Timestamp) {
        match delay {
            // Postgres counts the delay from when it records it, a moment later.
            Some(delay) => self.expect(queue, now + delay.max(Duration::from_millis(1)), now),
            None => self.given_back(&queue, now),
        }
    }

    /// Deliveries are back in their old places, and are to be left there until `time`.
    pub fn given_back(&mut self, queue: &Queue, time: Timestamp) {
        self.ahead.stumbled(queue);
        self.agenda.remove(queue);
        self.agenda
            .set_alarm(queue.clone(), next_slot(time), Timestamp::UNIX_EPOCH);
    }

    /// The entity's next event, if it has one, falls due when this one is recorded. It is usually of
    /// the same account and topic, so the same statement can lease it.
    pub fn lane_freed(&mut self, queue: &Queue) {
        let Some(state) = &self.state else { return };
        let queue = Queue {
            is_retry: false,
            ..queue.clone()
        };
        self.hint(Hint {
            queue,
            due_at: state.now,
            count: 1,
        });
    }

    /// Notes work that falls due at `due_at` or a little later, which may be in the future.
    fn expect(&mut self, queue: Queue, due_at: Timestamp, now: Timestamp) {
        if due_at <= now {
            self.hint(Hint::uncounted(queue, due_at));
        } else if due_at < now + ALARM_HORIZON {
            self.agenda.set_alarm(queue, next_slot(due_at), due_at);
        }
    }

    /// Takes in every queue that has work, with the time at which its first delivery is due.
    pub fn surveyed(&mut self, queues: Vec<(Queue, Timestamp)>, now: Timestamp) {
        for (queue, due_at) in queues {
            self.expect(queue, due_at, now);
        }
        self.blame.forget_ended(now);
        self.account_pace.forget_past(now);
    }

    pub fn succeeded(&mut self, queue: &Queue, now: Timestamp) {
        self.held.succeeded(queue, now);
        self.blame.succeeded(queue, now);
    }

    /// Notes how long the rules and the call of a delivery that succeeded took.
    pub fn timed(&mut self, queue: &Queue, took: Duration, now: Timestamp) {
        self.ahead.succeeded(queue, took, now);
    }

    pub fn failed(&mut self, queue: &Queue, failure: &CallFailure, now: Timestamp) {
        self.ahead.stumbled(queue);
        self.blame.failed(queue, failure, self.limits.breaker, now);
    }

    /// Frees the place of a leased delivery, unless one that was leased ahead needs it.
    pub fn release(&mut self, queue: &Queue) {
        if !self.ahead.passes_place_on(queue) {
            self.held.remove_one(queue);
        }
    }

    /// A delivery has ended or been parked without a call, which leaves its account's pace to the next.
    pub fn made_no_call(&mut self, queue: &Queue) {
        if let Some(pace) = self.limits.account_pace {
            self.account_pace.give_back(&queue.owner(), pace);
            self.hint(Hint::uncounted(queue.clone(), Timestamp::UNIX_EPOCH));
        }
    }

    /// A probe has succeeded, or ended without a call, so the next need not wait.
    pub fn free_probe(&mut self) {
        if let Some(state) = &mut self.state {
            state.next_probe_at = None;
        }
    }

    /// A call has been given this place in the target's pace.
    pub fn admitted(&mut self, start_at: Timestamp) {
        if let Some(state) = &mut self.state
            && let Some(pace) = state.pace
        {
            state.next_call_at = state.next_call_at.max(Some(start_at + pace));
        }
    }

    /// Whether to go to Postgres even with an empty plan.
    pub fn needs_state(&self, now: Timestamp) -> bool {
        self.look_at.is_some_and(|time| time <= now)
    }

    /// When to make a plan again, if nothing else happens.
    pub fn wake_at(&self) -> Option<Timestamp> {
        let state = self.state.as_ref().filter(|state| !state.is_halted);
        let probe_at = state
            .filter(|_| self.agenda.has_any_out_of_line())
            .and_then(|state| state.next_probe_at.max(self.no_probe_until));
        let times = [self.look_at, self.agenda.next_alarm(), probe_at];
        times.into_iter().flatten().min()
    }

    /// `unpaced` counts the leased deliveries that have no place in the target's pace yet. A worker
    /// that is stopping is not `claiming`.
    pub fn plan(&mut self, unpaced: usize, claiming: bool, now: Timestamp) -> Plan {
        self.agenda.ring_alarms(now);
        self.ahead.forget_past(now);
        let Some(state) = &mut self.state else {
            return Plan::default();
        };
        if now.duration_since(state.now) > STALE {
            // If that is wrong, Postgres refuses the plan and says what is true.
            state.others = 0;
            state.rivals = 0;
            state.others_holdings = Default::default();
        }
        let state = &*state;
        let paced_room = state.pace.map_or(usize::MAX, |pace| {
            pace::room(pace, state.next_call_at, now).saturating_sub(unpaced)
        });
        let places = Places::new(
            &self.held,
            &self.limits,
            state,
            &self.blame,
            paced_room,
            now,
        );
        let mut planner = Planner {
            agenda: &mut self.agenda,
            places,
            blame: &self.blame,
            limits: &self.limits,
            account_pace: &self.account_pace,
            now,
            asked: Asked::default(),
        };

        let mut probe = None;
        if claiming && !state.is_halted {
            if self.live_calls_since_replay >= LIVE_CALLS_PER_REPLAY {
                planner.ask_for_one_replay();
            }
            planner.ask_for_rest();
            if state.pace.is_none() && self.limits.account_pace.is_none() {
                planner.ask_ahead(&self.ahead);
            }
            let may_probe = state.next_probe_at.max(self.no_probe_until) <= Some(now);
            if may_probe && planner.agenda.has_any_out_of_line() {
                let (breaker, prefers_replay) = (self.limits.breaker, !self.has_retried_replay);
                let candidates = probe::candidates(
                    planner.agenda,
                    &self.blame,
                    breaker,
                    self.aim,
                    prefers_replay,
                    now,
                );
                probe = planner.ask_for_probe(candidates);
                self.no_probe_until = probe.is_none().then(|| now + probe::GAP / 2);
            }
        }

        let has_work = planner.agenda.len() > 0;
        let Planner { places, asked, .. } = planner;
        if has_work && (state.is_halted || places.is_held_back) {
            let look_at = next_look(state, self.leased_at);
            self.look_at = Some(self.look_at.map_or(look_at, |time| time.min(look_at)));
        }
        Plan {
            probe: probe.map(|scope| Probe {
                scope,
                gap: probe::GAP.unsigned_abs(),
            }),
            terms_version: state.terms_version,
            others_at_most: places.others_at_most(),
            others_at_most_in: places.others_at_most_in(asked.asks.iter().map(|ask| &ask.queue)),
            held_if_granted: match asked.asks.is_empty() {
                true => Holdings::default(),
                false => places.holdings(),
            },
            wants_more: places.wants_more,
            asks: asked.asks,
        }
    }

    /// What to tell other workers that this one holds, if its plan leases nothing.
    pub fn holdings(&self, now: Timestamp) -> Holdings {
        let Some(state) = &self.state else {
            return Holdings::default();
        };
        Places::new(&self.held, &self.limits, state, &self.blame, 0, now).holdings()
    }

    /// Takes in the answer to a plan. `found` has an item for each ask, or none if it was refused.
    /// Call [`Self::hold`] for each ask that leased any.
    pub fn answered(&mut self, plan: &Plan, found: &[Found], mut state: TargetState) {
        let now = state.now;
        if self.streaks_version(now) == 0 {
            self.blame.forget_streaks();
        }
        let paused: Vec<_> = match state.streaks.iter().any(|it| it.resumed_at.is_some()) {
            true => self
                .agenda
                .out_of_line()
                .map(|(queue, _)| queue.clone())
                .collect(),
            false => Vec::new(),
        };
        self.blame.read(state.streaks.drain(..), state.succeeded_at);
        self.state = Some(state);
        self.look_at = None;

        for (index, (ask, found)) in plan.asks.iter().zip(found).enumerate() {
            let is_probe = plan.probe.is_some() && index + 1 == plan.asks.len();
            if found.count < ask.count {
                self.agenda.remove(&ask.queue);
                // Other workers think that it holds more than it does.
                self.look_at = (!plan.held_if_granted.is_empty()).then(|| now + LOOK_AGAIN);
            } else if is_probe {
                self.agenda.leased(&ask.queue, 0, None);
                self.aim = self.aim.other();
                if ask.queue.is_retry {
                    self.has_retried_replay = ask.queue.is_replay;
                }
            } else {
                self.agenda
                    .leased(&ask.queue, found.count, found.last_due_at);
            }
        }
        self.resume(paused, now);
    }

    /// Puts those of the queues that are no longer paused back in the line. If their scope is soon
    /// paused again, the calls until then were best spent on the queues that have not failed.
    fn resume(&mut self, paused: Vec<Queue>, now: Timestamp) {
        let mut open = Vec::new();
        for queue in paused {
            if let Some(entry) = self.agenda.entry(&queue)
                && self.blame.gate(&queue, now) == Gate::Open
            {
                open.push(Hint::uncounted(queue, entry.from));
            }
        }
        open.sort_by_cached_key(|hint| (self.blame.is_failing(&hint.queue), hint.due_at));
        open.into_iter().for_each(|hint| self.agenda.hint(hint));
    }

    /// Gives the `count` deliveries that an ask has leased their places.
    pub fn hold(&mut self, ask: &Ask, count: usize, now: Timestamp) {
        let (queue, places) = (&ask.queue, ask.places.min(count));
        self.held.add(queue, places, now);
        self.leased_at = now;
        self.ahead.add(queue, count - places);
        self.live_calls_since_replay = match queue.is_replay {
            true => 0,
            false => self.live_calls_since_replay.saturating_add(count),
        };
        if let Some(pace) = self.limits.account_pace {
            self.account_pace.leased(queue.owner(), count, pace, now);
        }
    }
}

/// Alarms that are close together ring as one, a little late.
fn next_slot(time: Timestamp) -> Timestamp {
    let slot = time.as_millisecond() / ALARM_SLOT_MS + 2;
    Timestamp::from_millisecond(slot * ALARM_SLOT_MS).unwrap_or(time)
}

/// When to read the state again, if it is what holds the work back.
fn next_look(state: &TargetState, leased_at: Timestamp) -> Timestamp {
    let waited = state.now.duration_since(leased_at);
    let soonest = state.now + (waited / 2).clamp(LOOK_AGAIN, LOOK_AGAIN_AT_LATEST);
    let latest = state.now + LOOK_AGAIN_IF_HALTED;
    match state.next_call_at {
        _ if state.is_halted => latest,
        Some(time) => (time - HORIZON / 2).clamp(soonest, latest),
        None => soonest,
    }
}
