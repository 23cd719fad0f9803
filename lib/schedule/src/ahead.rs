//! Leasing more deliveries than there are places, for queues whose calls are quick.
//!
//! A lease takes two trips to Postgres, which can be far longer than the call. So a place may get
//! several deliveries of one queue, and calls them one after another. Every limit counts places.

use crate::Queue;
use hashbrown::HashMap;
use jiff::{SignedDuration, Timestamp};
use std::time::Duration;

/// How long a place's deliveries are to keep it busy.
const BUSY_FOR: Duration = Duration::from_millis(60);
const MOST_PER_PLACE: usize = 16;
/// A failure sends back all that was leased ahead, so each of those is earned by so many successes.
const SUCCESSES_FOR_EACH: usize = 8;
/// Successes longer ago say nothing about the next call.
const MEMORY: SignedDuration = SignedDuration::from_secs(1);

#[derive(Default)]
pub struct Ahead {
    runs: HashMap<Queue, Run>,
    /// The leased deliveries of each queue beyond its places.
    leased: HashMap<Queue, usize>,
    forgot_at: Timestamp,
}

/// A queue's successes since its last failure.
struct Run {
    successes: usize,
    /// Rises at once with a slow delivery, and falls slowly.
    usual_time: Duration,
    last_at: Timestamp,
}

impl Ahead {
    pub fn succeeded(&mut self, queue: &Queue, took: Duration, now: Timestamp) {
        let run = self.runs.entry(queue.clone()).or_insert(Run {
            successes: 0,
            usual_time: took,
            last_at: now,
        });
        run.successes += 1;
        run.usual_time = took.max((run.usual_time * 7 + took) / 8);
        run.last_at = now;
    }

    /// Ends the queue's run.
    pub fn stumbled(&mut self, queue: &Queue) {
        self.runs.remove(queue);
    }

    pub fn forget_past(&mut self, now: Timestamp) {
        if now.duration_since(self.forgot_at) > MEMORY {
            self.runs.retain(|_, run| run.last_at > now - MEMORY);
            self.forgot_at = now;
        }
    }

    /// How many deliveries to lease beyond one for each of `places`.
    pub fn allowance(&self, queue: &Queue, places: usize) -> usize {
        // A replay's failure ceiling, and a person's Stop, cannot reach what is leased already.
        let Some(run) = self.runs.get(queue).filter(|_| !queue.is_replay) else {
            return 0;
        };
        let per_place = BUSY_FOR.div_duration_f32(run.usual_time) as usize;
        let in_time = places * (per_place.clamp(1, MOST_PER_PLACE) - 1);
        in_time.min(run.successes / SUCCESSES_FOR_EACH)
    }

    pub fn add(&mut self, queue: &Queue, count: usize) {
        if count > 0 {
            *self.leased.entry(queue.clone()).or_default() += count;
        }
    }

    /// Notes that a delivery has ended. Returns whether another one is there to use its place.
    pub fn passes_place_on(&mut self, queue: &Queue) -> bool {
        match self.leased.get_mut(queue) {
            None => return false,
            Some(1) => drop(self.leased.remove(queue)),
            Some(count) => *count -= 1,
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::constant(1_000_000, 0);

    fn after_successes(count: usize, millis: u64) -> (Ahead, Queue) {
        let (mut ahead, queue) = (Ahead::default(), Queue::live("a", "x"));
        for _ in 0..count {
            ahead.succeeded(&queue, Duration::from_millis(millis), NOW);
        }
        (ahead, queue)
    }

    #[test]
    fn only_a_long_run_of_quick_calls_earns_much() {
        for (successes, millis, allowance) in [
            (0, 1, 0),
            (80, 1, 10),
            (8000, 0, 60),
            (8000, 20, 8),
            (8000, 40, 0),
        ] {
            let (ahead, queue) = after_successes(successes, millis);
            assert_eq!(ahead.allowance(&queue, 4), allowance);
        }
    }

    #[test]
    fn a_replay_earns_nothing() {
        let (mut ahead, mut queue) = after_successes(0, 1);
        queue.is_replay = true;
        for _ in 0..8000 {
            ahead.succeeded(&queue, Duration::from_millis(1), NOW);
        }
        assert_eq!(ahead.allowance(&queue, 4), 0);
    }

    #[test]
    fn a_slow_call_a_failure_or_a_silence_ends_it() {
        let ends: [fn(&mut Ahead, &Queue); 3] = [
            |ahead, queue| ahead.succeeded(queue, BUSY_FOR, NOW),
            |ahead, queue| ahead.stumbled(queue),
            |ahead, _| ahead.forget_past(NOW + MEMORY),
        ];
        for end in ends {
            let (mut ahead, queue) = after_successes(8000, 1);
            end(&mut ahead, &queue);
            assert_eq!(ahead.allowance(&queue, 4), 0);
        }
    }
}
