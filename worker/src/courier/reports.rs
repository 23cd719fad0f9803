//! Takes in the deliveries that have ended, and tells the scheduler what they show.

use super::Courier;
use crate::delivery::{self, Circumstances, Done, FailedCall, Lease};
use hookline_schedule::Queue;
use hookline_store::{Report, Verdict};
use std::{mem, time::Duration};

const PAUSE_WITHOUT_MEMORY: Duration = Duration::from_millis(100);

impl Courier {
    pub(super) fn delivery_ended(&mut self, mut done: Done) {
        let (now, queue, progress) = (self.now(), &done.queue, &done.progress);
        self.scheduler.release(queue);
        self.unpaced -= usize::from(!progress.asked_admission);

        let has_succeeded = done.report.verdict == Verdict::Delivered;
        if let Some(call) = &progress.failed_call {
            self.scheduler.failed(queue, &call.evidence(), now);
            done.report = self.judge(queue, call, self.worker.random(), done.report);
        } else if has_succeeded {
            self.scheduler.succeeded(queue, now);
            let call_time = Duration::from_millis(done.report.took_ms.unwrap_or(0).into());
            self.scheduler
                .timed(queue, progress.rules_time + call_time, now);
        }
        self.note_unspent(queue, done.lease, done.needed_no_call(), has_succeeded);
        self.file(done);
    }

    /// Hands on a place in the account's pace, or the right to probe, that the lease has not used up.
    pub(super) fn note_unspent(
        &mut self,
        queue: &Queue,
        lease: Lease,
        needed_no_call: bool,
        has_succeeded: bool,
    ) {
        if needed_no_call {
            self.scheduler.made_no_call(queue);
        }
        // Only probes that fail need spacing. So thousands of scopes that recover together drain soon.
        if lease.is_probe && (needed_no_call || has_succeeded) {
            self.frees_probe = true;
            self.scheduler.free_probe();
        }
    }

    /// Keeps the report for the next statement, and tells the scheduler what work will follow from it.
    pub(super) fn file(&mut self, done: Done) {
        let Done { queue, report, .. } = done;
        if done.progress.lacked_memory {
            self.wait_for_memory(&queue);
        } else if report.verdict == Verdict::Deferred {
            let queue = match report.called_at {
                Some(_) => queue.for_retries(),
                None => queue,
            };
            let delay = report.delay_ms.map(Duration::from_millis);
            self.scheduler.deferred(queue, delay, self.now());
        } else if done.is_in_lane && report.verdict.ends_delivery() {
            self.scheduler.lane_freed(&queue);
        }
        if let (Verdict::DeadLettered(_), Some(about)) = (report.verdict, done.about) {
            self.doomed.insert(report.event_id, about);
        }
        self.reports.push(report);
    }

    /// The scheduler must know of the failure already.
    pub(super) fn judge(
        &self,
        queue: &Queue,
        call: &FailedCall,
        random: f64,
        report: Report,
    ) -> Report {
        let now = self.now();
        let blame = self.scheduler.blame();
        let denied_at = call.parcel.denied_at;
        let circumstances = Circumstances {
            is_excused: blame.excuses(queue),
            has_succeeded_since_denial: denied_at
                .is_some_and(|at| blame.has_succeeded_since(queue, at)),
            now,
            random,
        };
        call.judge(&self.endpoint.target().retry, &circumstances, report)
    }

    /// Leasing again at once would only fetch more that there is no memory for.
    pub(super) fn wait_for_memory(&mut self, queue: &Queue) {
        self.scheduler
            .given_back(queue, self.now() + PAUSE_WITHOUT_MEMORY);
    }

    /// `dead` are those of the reports that did make a dead letter.
    pub(super) fn reports_recorded(&mut self, dead: &[i64]) {
        let doomed = mem::take(&mut self.doomed);
        for report in self.reports.drain(..) {
            if let Verdict::DeadLettered(reason) = report.verdict
                && dead.contains(&report.event_id)
                && let Some(about) = doomed.get(&report.event_id)
            {
                delivery::dead_lettered(&self.endpoint.target().name, about, reason);
            }
        }
        self.frees_probe = false;
    }
}
