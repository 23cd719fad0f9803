//! Periodic jobs, which one worker runs for all: the one that leads.
//!
//! A job is cancelled wherever it stands when the lead is lost, and a frozen leader may overlap with
//! the next for a moment. So each step of a job is one statement that is safe to repeat.

mod backfill;
mod erase;
mod history;
mod lanes;
mod large_payloads;
mod lookups;
mod notify;
mod quarantine;
mod removed;
mod replay;
mod reseal;
mod retention;
mod spool;
mod streaks;

use crate::Worker;
use futures::future::{BoxFuture, join_all};
use hookline_context::Context;
use hookline_task::restart_on_panic;
use hookline_telemetry::Throttle;
use std::{sync::Arc, time::Duration};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep, timeout_at};

const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(2);

/// What a job works with.
pub struct Leader {
    /// With connections apart from those for deliveries.
    pub context: Context,
    pub worker: Arc<Worker>,
    /// Held by the job that is changing the search index.
    index_writer: Mutex<()>,
}

/// A job's state lasts as long as the lead.
pub trait Job: Default + Send + 'static {
    const NAME: &str;

    /// Does some work, and says how long to rest. A change of spec ends the rest early.
    fn step(&mut self, leader: &Leader) -> impl Future<Output = anyhow::Result<Duration>> + Send;
}

/// `leads` holds the time until which this worker leads.
pub async fn run(
    worker: Arc<Worker>,
    context: Context,
    mut leads: watch::Receiver<Option<Instant>>,
) {
    let leader = Leader {
        context,
        worker,
        index_writer: Mutex::default(),
    };
    while leads
        .wait_for(|until| until.is_some_and(|until| until > Instant::now()))
        .await
        .is_ok()
    {
        let jobs = join_all([
            repeat::<spool::Drain>(&leader),
            repeat::<replay::Replays>(&leader),
            repeat::<lanes::SortIntoLanes>(&leader),
            repeat::<removed::RemovedTargets>(&leader),
            repeat::<quarantine::Recheck>(&leader),
            repeat::<quarantine::Trim>(&leader),
            repeat::<notify::Notify>(&leader),
            repeat::<notify::Troubles>(&leader),
            repeat::<history::History>(&leader),
            repeat::<backfill::Backfill>(&leader),
            repeat::<large_payloads::LargePayloads>(&leader),
            repeat::<lookups::IndexEvents>(&leader),
            repeat::<erase::Erase>(&leader),
            repeat::<retention::Retention>(&leader),
            repeat::<reseal::Reseal>(&leader),
            repeat::<streaks::IdleStreaks>(&leader),
        ]);
        tokio::select! {
            biased;
            () = lead_lost(&mut leads) => {}
            _ = jobs => {}
        }
    }
}

async fn lead_lost(leads: &mut watch::Receiver<Option<Instant>>) {
    loop {
        let Some(until) = *leads.borrow_and_update() else {
            return;
        };
        if !matches!(timeout_at(until, leads.changed()).await, Ok(Ok(()))) {
            return;
        }
    }
}

fn repeat<J: Job>(leader: &Leader) -> BoxFuture<'_, ()> {
    Box::pin(restart_on_panic(J::NAME, || step_for_ever::<J>(leader)))
}

async fn step_for_ever<J: Job>(leader: &Leader) {
    let (mut job, throttle) = (J::default(), Throttle::new());
    let mut spec = leader.context.pipeline.clone();
    loop {
        spec.mark_unchanged();
        let rest = job.step(leader).await.unwrap_or_else(|error| {
            if throttle.allows() {
                tracing::warn!(job = J::NAME, error = format!("{error:#}"), "job.failed");
            }
            PAUSE_AFTER_ERROR
        });
        tokio::select! {
            biased;
            Ok(()) = spec.changed() => {}
            () = sleep(rest) => {}
        }
    }
}
