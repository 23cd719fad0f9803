//! Fills a worker's free places from its agenda.

use crate::agenda::{Agenda, Position};
use crate::ahead::Ahead;
use crate::pace::{self, AccountPace, HORIZON};
use crate::places::{Full, Places};
use crate::probe::Candidate;
use crate::{Ask, Blame, Gate, Limits, Queue, Scope, untested};
use hashbrown::{HashMap, HashSet};
use jiff::Timestamp;
use std::time::Duration;

/// Keeps the answer to a plan within a socket's buffer.
const MOST_CALLS: usize = 1024;
/// A plan leases ahead only up to this many in all. More would save little, and take memory.
const MOST_WHEN_AHEAD: usize = 384;

pub struct Planner<'a> {
    pub agenda: &'a mut Agenda,
    pub places: Places<'a>,
    pub blame: &'a Blame,
    pub limits: &'a Limits,
    pub account_pace: &'a AccountPace,
    pub now: Timestamp,
    pub asked: Asked,
}

/// What the plan asks for so far.
#[derive(Default)]
pub struct Asked {
    pub asks: Vec<Ask>,
    places: HashMap<Queue, usize>,
    by_owner: HashMap<Scope, usize>,
    total: usize,
}

impl Asked {
    fn of(&self, queue: &Queue) -> usize {
        self.places.get(queue).map_or(0, |&at| self.asks[at].count)
    }
}

impl Planner<'_> {
    /// Asks for one call of the first candidate that has room, and returns the scope that it probes.
    /// Queues that are [`untested`] come along.
    pub fn ask_for_probe(&mut self, candidates: Vec<Candidate>) -> Option<Scope> {
        let untested = untested::queues(&candidates, self.blame, self.now);
        let place = self.asked.asks.len();
        let mut candidates = candidates.into_iter().map(|it| (it.queue, it.scope));
        let scope = self.ask_in_pause(&mut candidates)?;

        let is_idle = |(queue, _): &(Queue, Scope)| !self.places.has_calls_for(queue);
        let mut untested = Vec::from_iter(untested.into_iter().filter(is_idle)).into_iter();
        for _ in 0..untested::MOST_PER_PROBE {
            if self.ask_in_pause(&mut untested).is_none() {
                break;
            }
        }
        // The probe is a plan's last ask.
        self.asked.asks[place..].rotate_left(1);
        Some(scope)
    }

    /// Asks for one call of the next queue that has room, and returns its paused scope.
    fn ask_in_pause(&mut self, queues: &mut impl Iterator<Item = (Queue, Scope)>) -> Option<Scope> {
        for (queue, scope) in queues {
            match self.places.room_for(&queue) {
                Ok(_) if self.places.may_probe(&queue, &scope) && self.paced_room(&queue) > 0 => {
                    self.ask(&queue, 1);
                    return Some(scope);
                }
                Err(Full::Target) => break,
                _ => {}
            }
        }
        None
    }

    /// Asks for one call of a replay, ahead of live events.
    pub fn ask_for_one_replay(&mut self) {
        self.fill(Some(Position::BEFORE_REPLAYS), 1);
    }

    /// Asks for all that there is room for.
    pub fn ask_for_rest(&mut self) {
        self.fill(None, MOST_CALLS - self.asked.total);
    }

    /// Adds to the asks so far what their places can call soon after their first deliveries.
    pub fn ask_ahead(&mut self, ahead: &Ahead) {
        for ask in &mut self.asked.asks {
            let expected = self.agenda.entry(&ask.queue).map_or(0, |it| it.expected);
            let count = ahead
                .allowance(&ask.queue, ask.places)
                .min(expected.saturating_sub(ask.count))
                .min(MOST_WHEN_AHEAD.saturating_sub(self.asked.total));
            if count > 0 {
                ask.count += count;
                self.asked.total += count;
                self.agenda.charge(&ask.queue, count);
            }
        }
    }

    /// Goes along the line. A queue that is served moves back in it, and so comes up again.
    fn fill(&mut self, mut position: Option<Position>, mut wanted: usize) {
        let (mut full_topics, mut kept_topics) = (HashSet::new(), HashSet::new());
        while wanted > 0 {
            let has_room = |queue: &Queue| {
                let is_kept_out = kept_topics.contains(&queue.topic)
                    && self.blame.successes.last_of_owner(queue).is_none();
                !is_kept_out && !full_topics.contains(&queue.topic)
            };
            let Some((next, queue)) = self.agenda.next_after(position, has_room) else {
                break;
            };
            position = Some(next);
            let available = self.available(&queue);
            if available == 0 {
                continue;
            }
            match self.places.room_for(&queue) {
                Ok(room) => {
                    let equal_part = (room / self.agenda.len()).max(1);
                    let count = equal_part.min(available).min(wanted);
                    self.ask(&queue, count);
                    self.agenda.charge(&queue, count);
                    wanted -= count;
                }
                Err(Full::Queue) => {}
                Err(Full::Topic) => drop(full_topics.insert(queue.topic)),
                Err(Full::TopicButForSound) => drop(kept_topics.insert(queue.topic)),
                Err(Full::Target) => break,
            }
        }
    }

    /// How many more deliveries the queue could supply. One that must wait leaves the line.
    fn available(&mut self, queue: &Queue) -> usize {
        match self.blame.gate(queue, self.now) {
            Gate::Open => {}
            Gate::ProbesOnly(_) => {
                self.agenda.leave_line(queue);
                return 0;
            }
            Gate::ClosedUntil(time) => {
                self.agenda.rest(queue, time);
                return 0;
            }
        }
        let expected = self.agenda.entry(queue).map_or(0, |entry| entry.expected);
        (expected - self.asked.of(queue)).min(self.paced_room(queue))
    }

    /// What `perAccount.rateLimit` has room for.
    fn paced_room(&mut self, queue: &Queue) -> usize {
        let Some(pace) = self.limits.account_pace else {
            return usize::MAX;
        };
        let owner = queue.owner();
        let next = self.account_pace.next(&owner);
        let room = pace::room(pace, next, self.now);
        if let Some(next) = next.filter(|_| room == 0) {
            self.agenda
                .rest(queue, next - HORIZON + Duration::from_micros(1));
        }
        room.saturating_sub(self.asked.by_owner.get(&owner).copied().unwrap_or(0))
    }

    fn ask(&mut self, queue: &Queue, count: usize) {
        let from = self.agenda.entry(queue).expect("it is on the agenda").from;
        let asked = &mut self.asked;
        let place = *asked
            .places
            .entry(queue.clone())
            .or_insert(asked.asks.len());
        match asked.asks.get_mut(place) {
            Some(ask) => {
                ask.count += count;
                ask.places += count;
            }
            None => asked.asks.push(Ask {
                queue: queue.clone(),
                count,
                places: count,
                from,
            }),
        }
        if self.limits.account_pace.is_some() {
            *asked.by_owner.entry(queue.owner()).or_default() += count;
        }
        asked.total += count;
        self.places.occupy(queue, count);
    }
}
