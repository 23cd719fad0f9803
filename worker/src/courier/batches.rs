//! Batches, each of which is one call to the scheduler.

use super::Courier;
use crate::delivery::{Batch, BatchDone, Lease};
use hookline_schedule::{Hint, Plan};
use hookline_store::{Batching, LeasedBatch, LeasedBatches, Verdict};

impl Courier {
    pub(super) fn batching(&self, plan: &Plan) -> Option<Batching> {
        let batching = hookline_guards::batch::batching(self.endpoint.target())?;
        let owners = plan.asks.iter().map(|ask| ask.queue.owner());
        let rooms = owners.map(|owner| self.memory.room(&owner, Batching::LARGEST_ROOM));
        Some(Batching {
            rooms: rooms.collect(),
            ..batching
        })
    }

    pub(super) fn start_batches(&mut self, plan: &Plan, leased: LeasedBatches, lease: Lease) {
        let now = self.now();
        for look in leased.looks {
            let queue = &plan.asks[look.ask].queue;
            match look.at <= now {
                true => self
                    .scheduler
                    .hint(Hint::uncounted(queue.clone(), look.from)),
                false => self.scheduler.given_back(queue, look.at),
            }
        }
        for batch in leased.batches {
            let lease = Lease {
                is_probe: plan.probe.is_some() && batch.ask + 1 == plan.asks.len(),
                is_taken_over: batch.is_taken_over,
                ..lease
            };
            self.start_batch(plan, batch, lease);
        }
    }

    fn start_batch(&mut self, plan: &Plan, leased: LeasedBatch, lease: Lease) {
        let ask = &plan.asks[leased.ask];
        let Some(memory) = self.memory.reserve(ask.queue.owner(), leased.bytes) else {
            let reports = leased.event_ids.iter().map(|&id| lease.report(id));
            self.reports.extend(reports);
            self.wait_for_memory(&ask.queue);
            return;
        };
        self.scheduler.hold(ask, 1, self.now());
        self.unpaced += 1;
        let batch = Batch {
            worker: self.worker.clone(),
            endpoint: self.endpoint.clone(),
            courier: self.outbox.clone(),
            queue: ask.queue.clone(),
            lease,
            leased,
            memory,
        };
        batch.start();
    }

    pub(super) fn batch_ended(&mut self, done: BatchDone) {
        let BatchDone {
            queue,
            lease,
            members,
            splitting,
        } = done;
        let now = self.now();
        self.scheduler.release(&queue);
        self.unpaced -= usize::from(!members.iter().any(|it| it.progress.asked_admission));

        let mut progress = members.iter().map(|it| &it.progress);
        if let Some(call) = progress.find_map(|it| it.failed_call.as_ref()) {
            let breaker = self.endpoint.target().breaker;
            let enough = breaker.map_or(1, |it| it.failures as usize);
            let mut evidence = call.evidence();
            evidence.is_first = splitting.is_evidence(call, enough);
            self.scheduler.failed(&queue, &evidence, now);
        }
        let mut verdicts = members.iter().map(|it| it.report.verdict);
        let has_succeeded = verdicts.any(|it| it == Verdict::Delivered);
        if has_succeeded {
            self.scheduler.succeeded(&queue, now);
        }
        let needed_no_call = members.iter().all(|it| it.needed_no_call());
        self.note_unspent(&queue, lease, needed_no_call, has_succeeded);

        // With one draw for all, the members are due together.
        let random = self.worker.random();
        // In a paused scope the halves keep their place, so that the next probe is by one of them.
        let is_paused = self.scheduler.blame().excuses(&queue);
        let pause = (!is_paused).then(|| self.endpoint.target().retry.backoff(1, random));
        for mut member in members {
            let call = member.progress.failed_call.take();
            if let Some(call) = &call {
                member.report = self.judge(&queue, call, random, member.report);
            }
            member.report = splitting.apply(member.report, call.as_deref(), pause);
            self.file(member);
        }
    }
}
