//! One leased delivery: rules, admission, the call, and a report to the courier.

mod admission;
mod answer;
mod batch;
mod call;
mod debounce;
mod endpoint;
mod evaluator;
mod excerpt;
mod lease;
mod line;
mod record;
pub mod request;
mod split;
mod transport;
mod verdict;

pub use admission::Admitted;
pub use batch::{Batch, BatchDone};
pub use endpoint::Endpoint;
pub use lease::Lease;
pub use line::Line;
pub use record::{About, dead_lettered};
pub use verdict::{Circumstances, FailedCall};

use crate::{
    Worker,
    api::{Apis, Refetched},
    memory::Reservation,
};
use futures::FutureExt;
use hookline_guards::rules::{self, Decision};
use hookline_guards::{approval, key::Key};
use hookline_pipeline::{Call, Hold, Payload};
use hookline_schedule::Queue;
use hookline_store::{
    AdmissionRequest, DeadReason, EntityState, Parcel, Report, SkipReason, Verdict,
};
use hookline_telemetry::warn_seldom;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::{sync::Arc, time::Duration};
use tokio::sync::{mpsc, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, timeout_at};

/// What a lease must have to spare when the rules begin.
const TIME_FOR_RULES: Duration = Duration::from_secs(4);
/// What a lease has to spare for downloading a large payload. A slower one is left to its job.
const TIME_FOR_PAYLOAD: Duration = Duration::from_secs(5);
const RETRY_LATER_MS: u64 = 250;

pub enum Message {
    Admit(AdmissionRequest, oneshot::Sender<Admitted>),
    Done(Box<Done>),
    BatchDone(Box<BatchDone>),
}

/// How a delivery has ended.
pub struct Done {
    pub queue: Queue,
    pub lease: Lease,
    pub report: Report,
    pub progress: Progress,
    pub is_in_lane: bool,
    /// For the log, if it may become a dead letter.
    pub about: Option<About>,
}

impl Done {
    /// Whether it has ended or been parked without a call.
    pub fn needed_no_call(&self) -> bool {
        let is_given_back = self.report.verdict == Verdict::Deferred && !self.progress.is_put_off;
        self.report.called_at.is_none() && !is_given_back
    }
}

/// A call that the rules have decided on.
struct Ready {
    call: Call,
    key: Key,
    /// What the target has of the entity once it has accepted the call.
    entity: Option<Box<EntityState>>,
    is_out_of_order: bool,
    /// Its cost was reserved just now, so a refusal may free it.
    is_reserved: bool,
}

/// What the courier must know besides the report.
#[derive(Default)]
pub struct Progress {
    pub asked_admission: bool,
    pub lacked_memory: bool,
    /// It waits for its storm to end.
    pub is_put_off: bool,
    /// All that it took to learn what to send.
    pub rules_time: Duration,
    /// The courier completes the report, as that takes knowledge of the other calls.
    pub failed_call: Option<Box<FailedCall>>,
}

pub struct Delivery {
    pub worker: Arc<Worker>,
    pub endpoint: Arc<Endpoint>,
    pub courier: mpsc::UnboundedSender<Message>,
    pub queue: Queue,
    pub lease: Lease,
    pub line: Line,
    pub parcel: Parcel,
    pub memory: Reservation,
    pub progress: Progress,
}

impl Delivery {
    pub fn start(mut self: Box<Self>) {
        self.worker.clone().spawn(async move {
            // An event that makes a library panic must not take its call's place with it.
            let report = match AssertUnwindSafe(self.run()).catch_unwind().await {
                Ok(report) => report,
                Err(_) => self.panicked(),
            };
            let courier = self.courier.clone();
            let _ = courier.send(Message::Done(Box::new(self.done(report))));
        });
    }

    fn panicked(&self) -> Report {
        let error = "the worker panicked on this event";
        self.dead(DeadReason::InternalError, error)
    }

    fn done(self, report: Report) -> Done {
        if let Verdict::Skipped(reason) = report.verdict {
            record::skipped(&self.endpoint, &self.parcel, reason.as_str());
        }
        Done {
            about: report.error.is_some().then(|| About::of(&self.parcel)),
            is_in_lane: self.parcel.lane.is_some(),
            queue: self.queue,
            lease: self.lease,
            progress: self.progress,
            report,
        }
    }

    async fn run(&mut self) -> Report {
        let mut ready = match self.prepare(true).await {
            Ok(ready) => ready,
            Err(report) => return report,
        };
        if let Some(request) = self.admission_request(&ready.call, &ready.key) {
            match Box::pin(self.admit(request, &ready.call)).await {
                Ok(is_reserved) => ready.is_reserved = is_reserved,
                Err(refusal) => return refusal,
            }
        }
        let place = self.line.wait().await;
        if place.is_none() || !self.endpoint.allows_call(&self.queue, self.lease) {
            return Report {
                refund: ready.is_reserved,
                ..self.report()
            };
        }
        if ready.is_out_of_order {
            request::mark_out_of_order(&mut self.parcel);
        }
        let report = self.call(ready.call, &ready.key).await;
        // The failure may pause the queue, which only the scheduler can tell.
        if self.progress.failed_call.is_some() {
            self.line.close();
        }
        verdict::after_call(report, ready.is_reserved, ready.entity)
    }

    /// All that comes before admission. Rare steps are boxed, to keep the task small.
    async fn prepare(&mut self, may_debounce: bool) -> Result<Ready, Report> {
        let started = Instant::now();
        if self.parcel.is_unreadable {
            warn_seldom!(event_id = self.parcel.event_id, "webhook.not_decrypted");
            return Err(verdict::without_key(
                &self.parcel,
                self.worker.now(),
                self.report(),
            ));
        }
        if self.lease.is_taken_over {
            let (lease, random) = (self.endpoint.lease(), self.worker.random());
            if let Some(report) = verdict::after_lapse(&self.parcel, lease, random, self.report()) {
                return Err(report);
            }
        }
        let Parcel {
            source,
            topic,
            body,
            ..
        } = &self.parcel;
        if let Some((stub, limit)) = Apis::stub(&self.endpoint.pipeline, source, topic, body) {
            let (worker, id) = (&self.worker, self.parcel.event_id);
            let whole =
                Box::pin(
                    worker
                        .apis
                        .store_payload(worker, id, &stub, limit, TIME_FOR_PAYLOAD),
                )
                .await;
            self.use_refetched(whole)?;
        }
        if may_debounce
            && hookline_guards::debounce::applies(self.endpoint.target(), &self.parcel)
            && let Some(report) = Box::pin(self.debounce()).await
        {
            return Err(report);
        }
        let refetches = self.endpoint.target().payload == Payload::Current;
        if refetches && self.parcel.approved.is_none() {
            Box::pin(self.refetch()).await?;
        }
        let (call, entity, is_out_of_order) = match self.decide().await? {
            Decision::Send {
                call,
                entity,
                is_out_of_order,
            } => (call, entity, is_out_of_order),
            Decision::Skip { reason, entity } => {
                return Err(Report {
                    entity,
                    ..self.skip(reason)
                });
            }
            Decision::Split { items, entity } => {
                return Err(Box::pin(self.split(items, entity)).await);
            }
            Decision::Fail(error) => return Err(self.dead(DeadReason::ExpressionFailed, error)),
            Decision::Queue(lane) => {
                return Err(Report {
                    lane: Some(lane),
                    ..self.report()
                });
            }
        };
        if call.body.as_ptr() != self.parcel.body.as_ptr() {
            self.memory.grow(call.body.len());
        }
        if let Some(why) = &call.hold {
            return Err(Box::pin(self.hold(&call, why)).await);
        }

        self.progress.rules_time = started.elapsed();

        let target = &self.endpoint.target().name;
        Ok(Ready {
            key: Key::of(&self.parcel, target, call.idempotency_key.as_ref()),
            call,
            entity,
            is_out_of_order,
            is_reserved: false,
        })
    }

    fn latest_start(&self) -> Instant {
        self.lease.latest_start(self.endpoint.target())
    }

    async fn refetch(&mut self) -> Result<(), Report> {
        let (worker, pipeline) = (&self.worker, &self.endpoint.pipeline);
        let current = worker.apis.refetch(worker, pipeline, &self.parcel).await;
        self.use_refetched(current)
    }

    #[expect(
        clippy::result_large_err,
        reason = "a report is how every step of a delivery ends"
    )]
    fn use_refetched(&mut self, refetched: Refetched) -> Result<(), Report> {
        match refetched {
            Refetched::Body(_) if !self.memory.may_grow() => Err(Report {
                delay_ms: Some(RETRY_LATER_MS),
                ..self.report()
            }),
            Refetched::Body(body) => {
                self.memory.grow(body.len());
                self.parcel.body = body;
                Ok(())
            }
            Refetched::Skip(reason) => Err(self.skip(reason)),
            Refetched::Wait(wait) => Err(Report {
                delay_ms: Some(wait.as_millis() as u64),
                ..self.report()
            }),
            Refetched::Fail(error) => Err(self.dead(DeadReason::RefetchFailed, error)),
        }
    }

    /// Runs the rules, unless there is no time or no memory for them.
    async fn decide(&mut self) -> Result<Decision, Report> {
        let (endpoint, size) = (self.endpoint.clone(), self.parcel.body.len());
        let target = endpoint.target();
        if !target.has_rules() && !target.is_ordered() {
            return Ok(rules::decide(&endpoint.pipeline, target, &self.parcel));
        }
        let mut thread = None;
        if !endpoint.evaluator.may_run_here(&self.queue, size) {
            let waiting = Box::pin(endpoint.evaluator.wait_for_thread(&self.queue));
            let permit = timeout_at(self.latest_start() - TIME_FOR_RULES, waiting).await;
            thread = Some(permit.map_err(|_| self.report())?);
        }
        if !self.memory.may_grow() {
            self.progress.lacked_memory = true;
            return Err(self.report());
        }

        let started = Instant::now();
        if let Some(simulator) = &self.worker.simulator {
            let in_place = thread.is_none();
            simulator
                .spend_on_rules(self.parcel.event_id, in_place)
                .await;
        }
        let decision = match thread {
            None => rules::decide(&endpoint.pipeline, target, &self.parcel),
            Some(_) => {
                let (endpoint, parcel) = (endpoint.clone(), Box::new(self.parcel.clone()));
                let decide = move || rules::decide(&endpoint.pipeline, endpoint.target(), &parcel);
                let decision = spawn_blocking(decide).await;
                decision.unwrap_or_else(|error| resume_unwind(error.into_panic()))
            }
        };
        endpoint
            .evaluator
            .record(&self.queue, size, started.elapsed());
        let is_too_late =
            started.elapsed() > TIME_FOR_RULES && Instant::now() > self.latest_start();
        if is_too_late && matches!(decision, Decision::Send { .. }) {
            let (random, report) = (self.worker.random(), self.report());
            return Err(verdict::after_slow_rules(
                &self.parcel,
                &target.retry,
                random,
                report,
            ));
        }
        Ok(decision)
    }

    /// The store ends the lease itself. The report matters only if it could not.
    async fn hold(&self, call: &Call, why: &Hold) -> Report {
        let (target, parcel) = (self.endpoint.target(), &self.parcel);
        let reason = why.to_string();
        let (request, body) = approval::snapshot(target, parcel, call);
        let claim = (parcel.event_id, self.lease.fence);
        let store = &self.worker.context.store;
        match store
            .hold(&target.name, claim, &reason, &request, body)
            .await
        {
            Ok(()) => record::held(&self.endpoint, parcel),
            Err(error) => warn_seldom!(%error, "webhook.not_held"),
        }
        Report {
            delay_ms: Some(RETRY_LATER_MS),
            ..self.report()
        }
    }

    fn report(&self) -> Report {
        self.lease.report(self.parcel.event_id)
    }

    fn dead(&self, reason: DeadReason, error: impl ToString) -> Report {
        self.report().dead(reason, error.to_string())
    }

    fn skip(&self, reason: SkipReason) -> Report {
        Report {
            verdict: Verdict::Skipped(reason),
            ..self.report()
        }
    }
}
