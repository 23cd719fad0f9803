//! Fixed situations, each of which once stalled delivery or made needless dead letters. All the
//! checks run in them too.

mod batches;
mod blame;
mod fairness;
mod order;
mod places;
mod queues;
mod status;
mod targets;

use crate::history::EventId;
use crate::sim::Sim;
use crate::spec::TargetName;
use crate::traffic::Event;
use hookline_tests::{millis, seconds};
use std::collections::BTreeMap;
use std::{iter::repeat_n, time::Duration};

/// How long events waited for their first call, shortest first.
struct Waits(Vec<Duration>);

impl Waits {
    fn longest(&self) -> Duration {
        *self.0.last().unwrap()
    }

    fn p99(&self) -> Duration {
        self.0[(self.0.len() * 99).div_ceil(100) - 1]
    }

    /// What the promise says of any healthy event.
    fn assert_in_time(&self, what: &str) {
        let (count, p99, longest) = (self.0.len(), self.p99(), self.longest());
        println!("{what}: {count} events waited {p99:?} at p99, and {longest:?} at most");
        assert!(longest < seconds(5), "{what}: an event waited {longest:?}");
    }

    fn assert_prompt(&self, what: &str) {
        self.assert_in_time(what);
        assert!(self.p99() < seconds(1), "{what}: p99 is {:?}", self.p99());
    }
}

impl Sim {
    /// An event that has had no call has waited until now.
    fn waits(&self, target: TargetName, ids: &[EventId]) -> Waits {
        let history = self.world.history();
        let calls = history
            .calls
            .iter()
            .rev()
            .filter(|call| call.target == target);
        let mut first_calls = BTreeMap::new();
        first_calls.extend(calls.map(|call| (call.id, call.start)));
        let wait = |id| first_calls.get(id).copied().unwrap_or(self.now()) - history.events[id].0;
        let mut waits: Vec<_> = ids.iter().map(wait).collect();
        waits.sort();
        Waits(waits)
    }

    async fn send_many(&mut self, count: usize, event: Event) -> Vec<EventId> {
        self.send(repeat_n(event, count)).await
    }

    /// Sends `count` events one by one, `gap_ms` apart.
    async fn trickle(
        &mut self,
        count: u64,
        gap_ms: u64,
        event: impl Fn(u64) -> Event,
    ) -> Vec<EventId> {
        let mut ids = Vec::new();
        for number in 0..count {
            ids.extend(self.send([event(number)]).await);
            self.pass(millis(gap_ms)).await;
        }
        ids
    }

    fn calls(&self) -> usize {
        self.world.history().calls.len()
    }

    fn dead_letters(&self) -> usize {
        self.db.count("hookline.dead_letter")
    }
}
