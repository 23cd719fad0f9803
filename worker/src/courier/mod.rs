//! All of one worker's dealings with Postgres for one target. Each statement carries whatever has
//! gathered during the one before, so batches grow with the load.
//!
//! What to lease is for the [`Scheduler`] to say. The courier only asks, starts and reports.

mod admissions;
mod batches;
mod clock;
mod exchange;
mod reports;
mod start;
mod subscription;

use crate::Worker;
use crate::delivery::{About, Admitted, Endpoint, Message};
use crate::memory::Memory;
use clock::Clock;
use hookline_schedule::Scheduler;
use hookline_store::{AdmissionRequest, Report};
use hookline_task::restart_on_panic;
use hookline_telemetry::warn_seldom;
use jiff::Timestamp;
use std::{collections::HashMap, future::pending, sync::Arc, time::Duration};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::task::yield_now;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::task::AbortOnDropHandle;

const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(250);
/// How long a worker that is stopping keeps trying to record its last outcomes.
const LAST_TRIES: Duration = Duration::from_secs(20);

pub struct Courier {
    worker: Arc<Worker>,
    endpoint: Arc<Endpoint>,
    scheduler: Scheduler,
    memory: Arc<Memory>,
    clock: Clock,
    fence: i64,
    /// The deliveries that have not asked for admission yet.
    unpaced: usize,
    admissions: Vec<(AdmissionRequest, oneshot::Sender<Admitted>)>,
    reports: Vec<Report>,
    /// The events of the reports that ask for a dead letter.
    doomed: HashMap<i64, About>,
    frees_probe: bool,
    /// Something has happened since the last plan.
    has_news: bool,
    /// Until when a busy courier waits for a fuller batch.
    gather_until: Option<Instant>,
    /// The heartbeat has found due work that nobody holds.
    wants_survey: bool,
    next_survey_at: Instant,
    failing_since: Option<Instant>,
    is_stopping: bool,
    outbox: mpsc::UnboundedSender<Message>,
}

/// Runs until the sender of `endpoint` is dropped and all calls have been recorded.
pub async fn run(
    worker: Arc<Worker>,
    endpoint: watch::Receiver<Arc<Endpoint>>,
    survey: Arc<Notify>,
) {
    restart_on_panic("courier", || {
        serve(worker.clone(), endpoint.clone(), &survey)
    })
    .await;
}

async fn serve(worker: Arc<Worker>, mut endpoint: watch::Receiver<Arc<Endpoint>>, survey: &Notify) {
    let (outbox, mut inbox) = mpsc::unbounded_channel();
    let (hint_sender, mut hints) = mpsc::channel(1024);
    let mut courier = Courier::new(worker, endpoint.borrow_and_update().clone(), outbox);
    let dispatch = courier.worker.context.dispatch.clone();
    let subscription = subscription::run(dispatch, courier.name().into(), hint_sender);
    let subscription = AbortOnDropHandle::new(tokio::spawn(subscription));

    while !courier.is_finished() {
        // Biased, so that all that is waiting is taken in before the last branch acts on it.
        tokio::select! {
            biased;
            changed = endpoint.changed(), if !courier.is_stopping => match changed {
                Ok(()) => courier.follow(endpoint.borrow_and_update().clone()),
                Err(_) => {
                    courier.is_stopping = true;
                    subscription.abort();
                }
            },
            Some(first) = inbox.recv() => {
                courier.receive(first);
                while let Ok(message) = inbox.try_recv() {
                    courier.receive(message);
                }
            }
            Some(hints) = hints.recv() => {
                hints.into_iter().for_each(|hint| courier.scheduler.hint(hint));
                courier.has_news = true;
            }
            () = survey.notified() => courier.wants_survey = true,
            () = yield_now(), if courier.has_work() => courier.work().await,
            () = sleep_until_any(courier.wake_at()), if !courier.has_work() => {
                courier.gather_until = None;
                courier.has_news = true;
            }
        }
    }
}

async fn sleep_until_any(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => pending().await,
    }
}

impl Courier {
    fn new(
        worker: Arc<Worker>,
        endpoint: Arc<Endpoint>,
        outbox: mpsc::UnboundedSender<Message>,
    ) -> Self {
        Self {
            scheduler: Scheduler::new(endpoint.limits()),
            memory: Memory::new(worker.memory.clone()),
            clock: Clock::default(),
            fence: (worker.random() * (i64::MAX / 2) as f64) as i64,
            unpaced: 0,
            admissions: Vec::new(),
            reports: Vec::new(),
            doomed: HashMap::new(),
            frees_probe: false,
            has_news: true,
            gather_until: None,
            wants_survey: true,
            next_survey_at: Instant::now(),
            failing_since: None,
            is_stopping: false,
            worker,
            endpoint,
            outbox,
        }
    }

    fn name(&self) -> &str {
        &self.endpoint.target().name
    }

    /// By Postgres's clock.
    fn now(&self) -> Timestamp {
        self.clock.now().unwrap_or_else(|| self.worker.now())
    }

    fn follow(&mut self, endpoint: Arc<Endpoint>) {
        // Deliveries that were leased under the old spec and have not called yet go back.
        if endpoint.target().revision != self.endpoint.target().revision {
            self.endpoint.set_halted(true);
        }
        self.scheduler.set_limits(endpoint.limits());
        self.endpoint = endpoint;
        self.has_news = true;
    }

    fn receive(&mut self, message: Message) {
        self.has_news = true;
        match message {
            Message::Admit(request, reply) => {
                self.unpaced -= 1;
                self.admissions.push((request, reply));
            }
            Message::Done(done) => self.delivery_ended(*done),
            Message::BatchDone(done) => self.batch_ended(*done),
        }
    }

    fn is_finished(&self) -> bool {
        self.is_stopping && self.scheduler.busy() == 0 && self.reports.is_empty()
    }

    fn is_survey_due(&self) -> bool {
        self.wants_survey && !self.is_stopping && self.next_survey_at <= Instant::now()
    }

    fn has_work(&self) -> bool {
        let has_plan_due = self.has_news && (self.gather_until.is_none() || self.has_full_batch());
        has_plan_due || !self.admissions.is_empty() || self.is_survey_due()
    }

    fn wake_at(&self) -> Option<Instant> {
        if self.gather_until.is_some() || self.is_stopping {
            return self.gather_until;
        }
        let plan_at = self.scheduler.wake_at();
        let plan_at = plan_at.map(|time| self.clock.local(time).unwrap_or_else(Instant::now));
        let survey_at = self.wants_survey.then_some(self.next_survey_at);
        plan_at.into_iter().chain(survey_at).min()
    }

    async fn work(&mut self) {
        // Outcomes must be recorded even if admission has failed.
        let admitted = self.admit().await;
        let exchanged = self.exchange().await;
        let Err(error) = admitted.and(exchanged) else {
            self.failing_since = None;
            return;
        };
        warn_seldom!(target = self.name(), %error, "claim.failed");
        let failing_for = self
            .failing_since
            .get_or_insert_with(Instant::now)
            .elapsed();
        if self.is_stopping && failing_for > LAST_TRIES {
            self.reports.clear();
        }
        self.has_news = true;
        sleep(PAUSE_AFTER_ERROR).await;
    }
}
