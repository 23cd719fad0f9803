//! What a worker asks of Postgres, and what it learns in return.

use crate::{Holdings, Queue, Scope, Streak};
use jiff::Timestamp;
use std::time::Duration;

/// The deliveries to lease, and what must still be true for that.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub asks: Vec<Ask>,
    pub probe: Option<Probe>,
    /// The [`TargetState::terms_version`] that it was made for.
    pub terms_version: i64,
    /// The most calls that other workers may hold by now.
    pub others_at_most: usize,
    /// The most calls that other workers may hold in these scopes.
    pub others_at_most_in: Holdings,
    /// What to tell other workers that this one holds, if the plan leases anything.
    pub held_if_granted: Holdings,
    /// `maxConcurrency` is holding this worker back, so the others should leave it a share.
    pub wants_more: bool,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.asks.is_empty()
    }

    pub fn places(&self) -> usize {
        self.asks.iter().map(|ask| ask.places).sum()
    }
}

/// Some of a queue's due deliveries.
#[derive(Clone, Debug, PartialEq)]
pub struct Ask {
    pub queue: Queue,
    pub count: usize,
    /// The calls that they may make at once. It is less than `count` if some are leased ahead.
    pub places: usize,
    /// Nothing is due before this. It spares Postgres the index entries of finished work.
    pub from: Timestamp,
}

/// Marks the plan's last ask as one call into a paused scope.
#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    pub scope: Scope,
    /// How long the next probe of any scope must wait.
    pub gap: Duration,
}

/// What Postgres found for one ask.
#[derive(Clone, Copy, Debug, Default)]
pub struct Found {
    /// Counts those too that had to be parked behind another event of their entity.
    pub count: usize,
    pub last_due_at: Option<Timestamp>,
}

/// What all workers share of a target, as of one statement.
#[derive(Clone, Debug, Default)]
pub struct TargetState {
    /// Postgres's clock.
    pub now: Timestamp,
    /// The target is suspended or removed, or this worker's spec for it has been superseded.
    pub is_halted: bool,
    pub max_concurrency: usize,
    /// The time between two calls under `rateLimit`, and its next free place.
    pub pace: Option<Duration>,
    pub next_call_at: Option<Timestamp>,
    /// The end of its last suspension.
    pub resumed_at: Option<Timestamp>,
    pub next_probe_at: Option<Timestamp>,
    pub succeeded_at: Option<Timestamp>,
    /// The calls that other workers hold.
    pub others: usize,
    pub others_holdings: Holdings,
    /// The other workers that `maxConcurrency` is holding back.
    pub rivals: usize,
    /// Grows with each new spec, pause, resumption and probe.
    pub terms_version: i64,
    /// Grows with each change to a streak.
    pub streaks_version: i64,
    /// Those that have changed since the version that the worker knew.
    pub streaks: Vec<Streak>,
}
