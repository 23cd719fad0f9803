//! Takes in the deliveries that have ended, and tells the scheduler what they show.

use super::Courier;
use crate::delivery::{self, Circumstances, Done, FailedCall};
use hookline_schedule::Queue;
use hookline_store::{Report, Verdict};
use std::{mem, time::Duration};

const PAUSE_WITHOUT_MEMORY: Duration = Duration::from_millis(100);

impl Courier {
    pub(super) fn delivery_ended(&mut self, done: Done) {
        let Done {
            queue,
            mut report,
            progress,
            ..
        } = done;
        let (now, was_called) = (self.now(), report.called_at.is_some());
        self.scheduler.release(&queue);
        self.unpaced -= usize::from(!progress.asked_admission);

        if let Some(call) = &progress.failed_call {
            report = self.judge(&queue, call, report);
        } else if report.verdict == Verdict::Delivered {
            self.scheduler.succeeded(&queue, now);
            let call_time = Duration::from_millis(report.took_ms.unwrap_or(0).into());
            self.scheduler
                .timed(&queue, progress.rules_time + call_time, now);
        }
        let needed_no_call =
            !was_called && (report.verdict != Verdict::Deferred || progress.is_put_off);
        if needed_no_call {
            self.scheduler.made_no_call(&queue);
        }
        // Only probes that fail need spacing. So thousands of scopes that recover together drain soon.
        if done.lease.is_probe && (needed_no_call || report.verdict == Verdict::Delivered) {
            self.frees_probe = true;
            self.scheduler.free_probe();
        }

        if progress.lacked_memory {
            self.wait_for_memory(&queue);
        } else if report.verdict == Verdict::Deferred {
            let queue = if was_called {
                queue.for_retries()
            } else {
                queue
            };
            self.scheduler
                .deferred(queue, report.delay_ms.map(Duration::from_millis), now);
        } else if done.is_in_lane && report.verdict.ends_delivery() {
            self.scheduler.lane_freed(&queue);
        }
        if let (Verdict::DeadLettered(_), Some(about)) = (report.verdict, done.about) {
            self.doomed.insert(report.event_id, about);
        }
        self.reports.push(report);
    }

    fn judge(&mut self, queue: &Queue, call: &FailedCall, report: Report) -> Report {
        let now = self.now();
        self.scheduler.failed(queue, &call.evidence(), now);
        let blame = self.scheduler.blame();
        let denied_at = call.parcel.denied_at;
        let circumstances = Circumstances {
            is_excused: blame.excuses(queue),
            has_succeeded_since_denial: denied_at
                .is_some_and(|at| blame.has_succeeded_since(queue, at)),
            now,
            random: self.worker.random(),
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
