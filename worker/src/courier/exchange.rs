//! The statement that records what has ended and leases what the scheduler has planned.

use super::Courier;
use crate::delivery::Lease;
use hookline_schedule::Plan;
use hookline_store::{Claim, ClaimRequest, Result};
use std::{mem, time::Duration};
use tokio::time::Instant;

/// A statement costs as much as thirty events. So after a claim of this many, the next waits a
/// little for a full batch.
const MANY: usize = 16;
const FULL_BATCH: usize = 256;
/// The busier the worker, the longer it waits.
const GATHER_FOR_EACH: Duration = Duration::from_micros(125);
const SHORTEST_GATHER: Duration = Duration::from_millis(8);
const LONGEST_GATHER: Duration = Duration::from_millis(24);
/// A survey of many queues is followed by a rest of so many times its length, up to a limit.
const SURVEY_REST: u32 = 10;
const LONGEST_SURVEY_REST: Duration = Duration::from_secs(2);

impl Courier {
    /// Whether a full batch is waiting, and there are places to start it.
    pub(super) fn has_full_batch(&self) -> bool {
        let concurrency = self.endpoint.pipeline.worker_concurrency;
        let free = concurrency.saturating_sub(self.scheduler.busy());
        free > (concurrency / 2).min(FULL_BATCH) && self.scheduler.expects_more_than(FULL_BATCH)
    }

    pub(super) async fn exchange(&mut self) -> Result<()> {
        let surveys = self.is_survey_due();
        if self.gather_until.is_some() && !self.has_full_batch() && !surveys {
            return Ok(());
        }
        self.has_news = false;
        self.gather_until = None;
        let now = self.now();
        let plan = self.scheduler.plan(self.unpaced, !self.is_stopping, now);
        let has_something_to_say = !plan.is_empty() || !self.reports.is_empty();
        if !has_something_to_say && !surveys && !self.scheduler.needs_state(now) {
            return Ok(());
        }

        self.fence += 1;
        let lease = Lease {
            fence: self.fence,
            ends: Instant::now() + self.endpoint.lease(),
            is_probe: false,
            is_taken_over: false,
        };
        let mut claim = self.claim(&plan, lease, surveys).await?;
        self.clock.observe(claim.state.now, Instant::now());
        self.endpoint.set_halted(claim.state.is_halted);
        self.reports_recorded(&claim.dead);
        self.scheduler
            .answered(&plan, &claim.found, mem::take(&mut claim.state));
        claim
            .hints
            .drain(..)
            .for_each(|hint| self.scheduler.hint(hint));
        self.has_news = true;

        // An entity's next event waits for the outcome of its last, so ordered targets do not gather.
        if claim.leased.len() >= MANY && !self.endpoint.target().is_ordered() {
            let gather = GATHER_FOR_EACH * claim.leased.len() as u32;
            let gather = gather.clamp(SHORTEST_GATHER, LONGEST_GATHER);
            self.gather_until = Some(Instant::now() + gather);
        }
        self.start_batches(&plan, mem::take(&mut claim.batches), lease);
        self.start(&plan, claim, lease).await?;
        if surveys {
            self.survey().await?;
        }
        Ok(())
    }

    async fn claim(&self, plan: &Plan, lease: Lease, wakes_budget: bool) -> Result<Claim> {
        let target = self.endpoint.target();
        let request = ClaimRequest {
            target: &target.name,
            revision: &target.revision,
            worker: self.worker.id,
            steady: self.worker.is_steady(),
            fence: lease.fence,
            lease: self.endpoint.lease(),
            busy: self.scheduler.busy(),
            held: self.scheduler.holdings(self.now()),
            plan,
            frees_probe: self.frees_probe,
            streak_changes: self.scheduler.blame().unwritten(),
            known_streaks: self.scheduler.streaks_version(self.now()),
            wakes_budget,
            batching: self.batching(plan),
            sent_at: self.clock.now(),
        };
        self.worker
            .context
            .store
            .exchange(&self.reports, &request)
            .await
    }

    /// Finds the work that no hint has named: retries, lost hints and the leases of dead workers.
    async fn survey(&mut self) -> Result<()> {
        let (store, started) = (&self.worker.context.store, Instant::now());
        let queues = store.survey(self.name(), self.worker.is_steady()).await?;
        self.scheduler.surveyed(queues, self.now());
        self.wants_survey = false;
        self.next_survey_at =
            Instant::now() + (started.elapsed() * SURVEY_REST).min(LONGEST_SURVEY_REST);
        Ok(())
    }
}
