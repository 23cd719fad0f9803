//! One claimed delivery: rules, admission, the call, and a report to the courier.

mod approval;
mod endpoint;
mod excerpt;
mod request;
mod rules;
mod verdict;

pub use endpoint::Endpoint;

use crate::{Worker, api::Refetched};
use futures::FutureExt;
use hookline_pipeline::{Call, Payload, RepeatPolicy};
use hookline_runtime::{trace::Span, warn_seldom};
use hookline_store::{Admission, AdmissionRequest, Job, Report, Verdict};
use jiff::Timestamp;
use request::Key;
use rules::Decision;
use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

/// What a lease must have left beyond the call's timeout.
const LEASE_MARGIN: Duration = Duration::from_secs(1);
const RETRY_LATER_MS: u64 = 250;

#[derive(Clone, Copy)]
pub struct Lease {
    pub fence: i64,
    pub ends: Instant,
    pub probe: bool,
}

impl Lease {
    /// A report that gives the delivery back as it was.
    pub fn report(self, event_id: i64) -> Report {
        Report { event_id, fence: self.fence, probe: self.probe, ..Default::default() }
    }
}

pub enum Message {
    Admit(AdmissionRequest, oneshot::Sender<Admitted>),
    Done { report: Report, asked_admission: bool },
}

pub struct Admitted {
    pub admission: Admission,
    pub start: Instant,
}

struct Delivery {
    worker: Arc<Worker>,
    endpoint: Arc<Endpoint>,
    lease: Lease,
    courier: mpsc::UnboundedSender<Message>,
    asked_admission: bool,
}

pub fn start(
    worker: Arc<Worker>,
    endpoint: Arc<Endpoint>,
    job: Job,
    lease: Lease,
    memory: OwnedSemaphorePermit,
    courier: mpsc::UnboundedSender<Message>,
) {
    tokio::spawn(async move {
        let mut delivery = Delivery { worker, endpoint, lease, courier, asked_admission: false };
        let blank = lease.report(job.event_id);
        // An event that makes a library panic must not take its call's place with it.
        let report = AssertUnwindSafe(delivery.run(job)).catch_unwind().await;
        let report = report.unwrap_or_else(|_| {
            blank.dead("InternalError", "the worker panicked on this event".into())
        });
        drop(memory);
        let _ = delivery
            .courier
            .send(Message::Done { report, asked_admission: delivery.asked_admission });
    });
}

impl Delivery {
    async fn run(&mut self, mut job: Job) -> Report {
        let endpoint = self.endpoint.clone();
        let report = self.lease.report(job.event_id);
        if endpoint.target().payload == Payload::Current && job.approved.is_none() {
            match Box::pin(self.worker.apis.refetch(&self.worker, &endpoint.pipeline, &job)).await {
                Refetched::Body(body) => job.body = body,
                Refetched::Skip(reason) => return self.skip(&job, reason, report),
                Refetched::Wait(wait) => {
                    return Report { delay_ms: Some(wait.as_millis() as u64), ..report };
                }
                Refetched::Fail(error) => return report.dead("RefetchFailed", error),
            }
        }
        let (job, decision) = endpoint.decide(job).await;
        let (call, version) = match decision {
            Decision::Send { call, version } => (call, version),
            Decision::Skip { reason, version } => {
                return self.skip(&job, reason, Report { version, ..report });
            }
            Decision::Fail(error) => return report.dead("ExpressionFailed", error.to_string()),
            Decision::Queue(lane) => return Report { lane: Some(lane), ..report },
        };
        if call.hold.is_some() {
            return Box::pin(self.hold(&job, &call, report)).await;
        }

        let key = Key::of(&job, &endpoint.target().name, call.idempotency_key.as_ref());
        let reserved = match self.admit(&job, &call, &key).await {
            Ok(reserved) => reserved,
            Err(refusal) => return refusal,
        };
        if Instant::now() + endpoint.target().timeout + LEASE_MARGIN > self.lease.ends {
            return Report { refund: reserved, ..report };
        }
        let fingerprint = call.fingerprint.map(hex::encode);
        let report = self.call(&job, call, &key, report).await;
        match report.verdict {
            Verdict::Delivered => Report { version, fingerprint, ..report },
            _ => Report { refund: report.refund && reserved, ..report },
        }
    }

    /// Waits for the call's turn, and says whether its cost was reserved just now.
    async fn admit(&mut self, job: &Job, call: &Call, key: &Key) -> Result<bool, Report> {
        let target = self.endpoint.target();
        let once = target.repeat_policy == RepeatPolicy::Skip;
        let unfixed = key.custom().is_some() && job.key.is_none();
        if !(unfixed
            || once && key.custom().is_some()
            || call.cost.is_some()
            || target.rate_limit.is_some())
        {
            return Ok(false);
        }
        let request = AdmissionRequest {
            event_id: job.event_id,
            fence: self.lease.fence,
            key: key.custom().map(String::from),
            once: once && key.custom().is_some() && !job.resend,
            cost: call.cost,
            approved: job.approved.is_some(),
        };
        let (reply, admitted) = oneshot::channel();
        self.asked_admission = true;
        let _ = self.courier.send(Message::Admit(request, reply));

        let report = self.lease.report(job.event_id);
        match admitted.await {
            Ok(Admitted { admission: Admission::Go(permit), start }) => {
                let Some(limit) = target.rate_limit else { return Ok(permit.reserved) };
                sleep_until(start).await;
                // A call later than the pace's margin would crowd those after it.
                let late = start.elapsed() > (limit.per / 25).max(Duration::from_millis(20));
                if late {
                    Err(Report { refund: permit.reserved, ..report })
                } else {
                    Ok(permit.reserved)
                }
            }
            Ok(Admitted { admission: Admission::Repeat, .. }) => {
                Err(self.skip(job, "repeat", report))
            }
            Ok(Admitted { admission: Admission::OverBudget, .. }) => {
                Err(Report { verdict: Verdict::OverBudget, cost: call.cost, ..report })
            }
            Ok(Admitted { admission: Admission::Later, .. }) | Err(_) => {
                Err(Report { delay_ms: Some(RETRY_LATER_MS), ..report })
            }
        }
    }

    async fn call(&self, job: &Job, call: Call, key: &Key, report: Report) -> Report {
        let (endpoint, target) = (&self.endpoint, self.endpoint.target());
        let (started, called_at) = (Instant::now(), Timestamp::now());
        let first_live_call = job.calls == 0 && job.replay.is_none();
        let span = Span::deliver(&job.headers, first_live_call.then(|| job.received_at.into()));
        let request = request::build(target, job, call, key, span.as_ref(), called_at);
        let answer = endpoint.send(request, started + target.timeout).await;
        let took = started.elapsed();

        let report =
            Report { called_at: Some(called_at), took_ms: Some(took.as_millis() as u32), ..report };
        let report = verdict::judge(target, job, &answer, took, rand::random(), report);
        let (status, error) =
            (report.status, (report.verdict != Verdict::Delivered).then(|| answer.summary()));
        if let Some(span) = span {
            span.set("hookline.target", target.name.clone());
            span.set("hookline.event_id", job.event_id);
            status.inspect(|&status| span.set("http.response.status_code", i64::from(status)));
            error.as_ref().inspect(|error| span.fail(error.to_string()));
        }

        let metrics = &endpoint.metrics;
        metrics.call_time.observe(took.as_secs_f64());
        metrics.retries.inc_by((job.calls > 0).into());
        let Job { event_id, webhook_id, topic, account, replay, .. } = job;
        let (target, attempt, duration_ms) = (&target.name, job.calls + 1, report.took_ms);
        if error.is_some() {
            let permanent = report.reason == Some(verdict::REJECTED);
            if permanent { &metrics.permanent_failures } else { &metrics.retriable_failures }.inc();
            tracing::warn!(
                event_id,
                webhook_id,
                topic,
                account,
                target,
                attempt,
                status,
                error,
                replay,
                "webhook.failed"
            );
        } else if replay.is_some() {
            metrics.successes.inc();
            tracing::info!(
                event_id,
                webhook_id,
                topic,
                target,
                attempt,
                status,
                duration_ms,
                replay,
                "webhook.replayed"
            );
        } else {
            metrics.successes.inc();
            metrics.processing_time.observe(
                (called_at.duration_since(job.received_at).as_secs_f64() + took.as_secs_f64())
                    .max(0.0),
            );
            tracing::info!(
                event_id,
                webhook_id,
                topic,
                target,
                attempt,
                status,
                duration_ms,
                "webhook.delivered"
            );
        }
        report
    }

    /// The store ends the lease itself. The report matters only if it could not.
    async fn hold(&self, job: &Job, call: &Call, report: Report) -> Report {
        let (target, reason) = (
            self.endpoint.target(),
            call.hold.as_ref().map(ToString::to_string).unwrap_or_default(),
        );
        let (request, body) = approval::snapshot(target, job, call);
        let claim = (job.event_id, self.lease.fence);
        match self.worker.context.store.hold(&target.name, claim, &reason, &request, body).await {
            Ok(()) => tracing::info!(
                event_id = job.event_id,
                webhook_id = job.webhook_id,
                target = target.name,
                "webhook.held"
            ),
            Err(error) => warn_seldom!(%error, "webhook.not_held"),
        }
        Report { delay_ms: Some(RETRY_LATER_MS), ..report }
    }

    fn skip(&self, job: &Job, reason: &'static str, report: Report) -> Report {
        let Job { event_id, webhook_id, topic, .. } = job;
        self.endpoint.metrics.skips.inc();
        tracing::info!(
            event_id,
            webhook_id,
            topic,
            target = self.endpoint.target().name,
            reason,
            "webhook.skipped"
        );
        Report { verdict: Verdict::Skipped, reason: Some(reason), ..report }
    }
}
