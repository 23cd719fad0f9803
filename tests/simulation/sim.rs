//! What a test can do to a simulated pipeline.

use crate::checks::Watch;
use crate::history::{EventId, Scope, Time};
use crate::spec::{Spec, TargetName};
use crate::traffic::Event;
use crate::world::{Ailment, Answer, Database, Hints, Machine, Victims, World};
use hookline_context::Context;
use hookline_dispatch::Dispatch;
use hookline_pipeline::Pipeline;
use hookline_store::{Accepted, Store};
use hookline_tests::{Value, seconds};
use hookline_worker::Simulator;
use std::{sync::Arc, time::Duration};
use tokio::{sync::watch, task::JoinHandle, time::sleep};
use tokio_util::sync::CancellationToken;

/// How often the checks look, and missing workers are replaced.
const TICK: Duration = Duration::from_secs(1);

pub struct Sim {
    pub world: Arc<World>,
    pub db: Database,
    pub spec: Spec,
    /// The workers to keep running.
    pub replicas: usize,
    pub watch: Watch,
    dispatch: Dispatch,
    workers: Vec<Worker>,
    workers_started: usize,
    webhooks_sent: u64,
    next_tick: Time,
}

struct Worker {
    machine: Arc<Machine>,
    pipeline: watch::Sender<Arc<Pipeline>>,
    stop: CancellationToken,
    process: JoinHandle<()>,
}

impl Sim {
    pub fn new(world: Arc<World>, spec: Spec) -> Self {
        let mut sim = Self {
            db: Database::start(world.clone()),
            dispatch: Dispatch::through(Hints::new(world.clone())),
            world,
            spec,
            replicas: 2,
            watch: Watch::default(),
            workers: Vec::new(),
            workers_started: 0,
            webhooks_sent: 0,
            next_tick: Time::ZERO,
        };
        sim.apply_spec();
        sim
    }

    pub fn now(&self) -> Time {
        self.world.now()
    }

    pub fn pipeline(&self) -> Arc<Pipeline> {
        self.world.history().pipeline().clone()
    }

    /// Lets time pass, while the checks watch.
    pub async fn pass(&mut self, time: Duration) {
        let end = self.now() + time;
        while self.next_tick <= end {
            sleep(self.next_tick.saturating_sub(self.now())).await;
            self.next_tick += TICK;
            self.supervise();
            self.watch.look(&self.world, &self.db, self.replicas).await;
            let violation = self.world.history().violations.first().cloned();
            if let Some(violation) = violation {
                panic!("{violation}");
            }
        }
        sleep(end.saturating_sub(self.now())).await;
    }

    /// Lets time pass until nothing is open, which must take less than `limit`.
    pub async fn drain(&mut self, limit: Duration) {
        let end = self.now() + limit;
        while !self.is_idle() {
            assert!(self.now() < end, "work is still open after {limit:?}");
            self.pass(seconds(1)).await;
        }
    }

    pub fn is_idle(&self) -> bool {
        let open = "(SELECT FROM hookline.delivery UNION ALL
                     SELECT FROM hookline.replay WHERE finished_at IS NULL LIMIT 1) open";
        self.db.count(open) == 0
    }

    /// Stores the events, and returns their ids.
    pub async fn send(&mut self, events: impl IntoIterator<Item = Event>) -> Vec<EventId> {
        let (pipeline, events) = (self.pipeline(), Vec::from_iter(events));
        let numbered = events.iter().zip(self.webhooks_sent..);
        let arrivals = numbered.map(|(event, number)| event.arrival(number, &pipeline));
        let arrivals: Vec<_> = arrivals.collect();
        self.webhooks_sent += events.len() as u64;
        let (_, context) = self.context(self.db.store());
        let answers = hookline_intake::enter_all(&context, &arrivals).await;

        let (mut history, mut ids) = (self.world.history(), Vec::new());
        let has_items = pipeline.targets.iter().any(|it| it.has_items());
        for (event, answer) in events.into_iter().zip(answers.unwrap()) {
            let Accepted::Stored(id) = answer else {
                panic!("a new event was taken for {answer:?}");
            };
            history.events.insert(id, (self.now(), event));
            if has_items {
                history.add_items(id, self.now(), event);
            }
            let number = history.webhooks.len() as u64;
            history.webhooks.insert(number, id);
            ids.push(id);
        }
        let (first, last) = (ids[0], ids[ids.len() - 1]);
        history
            .notes
            .push((self.now(), format!("events {first} to {last} arrive")));
        ids
    }

    /// Makes calls fail until [`Self::heal`].
    pub fn ail(&self, scope: Scope, victims: Victims, answer: Answer) {
        let until = Time::MAX;
        self.add_ailment(Ailment {
            scope,
            victims,
            answer,
            until,
        });
    }

    pub fn add_ailment(&self, ailment: Ailment) {
        self.world.note(format!("{ailment:?}"));
        let number = self.world.history().notes.len();
        let mut weather = self.world.weather();
        let of_scope = weather.ailments.entry(ailment.scope).or_default();
        of_scope.push((number, ailment));
    }

    pub fn heal(&self) {
        self.world.note("the targets recover".into());
        self.world.weather().ailments.clear();
    }

    /// Postgres and receivers have the change at once. Each worker gets it a little later.
    pub fn change(&mut self, target: TargetName, settings: Value) {
        self.spec = self.spec.clone().with(target, settings);
        self.apply_spec();
    }

    pub fn change_entity_key(&mut self) {
        self.spec.entity_keys += 1;
        self.apply_spec();
    }

    fn apply_spec(&mut self) {
        let pipeline = self.spec.compile();
        self.world.note(format!("spec {}", self.spec.to_json()));
        self.db.apply(&pipeline);
        let applied = (self.now(), self.spec.clone(), pipeline);
        self.world.history().specs.push(applied);
    }

    pub fn crash_one(&self) {
        if let Some(worker) = self.any_worker() {
            worker.machine.crash();
        }
    }

    /// As a rollout or a scale-down does.
    pub fn stop_one(&self) {
        if let Some(worker) = self.any_worker() {
            self.stop(worker);
        }
    }

    /// Replaces all workers at once.
    pub fn restart(&mut self, by_crash: bool) {
        for worker in &self.workers {
            match by_crash {
                true => worker.machine.crash(),
                false => self.stop(worker),
            }
        }
        self.supervise();
    }

    fn stop(&self, worker: &Worker) {
        self.world
            .note(format!("worker {} stops", worker.machine.number));
        worker.stop.cancel();
    }

    fn any_worker(&self) -> Option<&Worker> {
        let workers = Vec::from_iter(&self.workers);
        (!workers.is_empty()).then(|| self.world.dice.pick(&workers))
    }

    /// What Kubernetes does: it keeps the replicas running, and brings them the spec.
    fn supervise(&mut self) {
        self.workers.retain(|worker| !worker.process.is_finished());
        let crashes = self.world.history().crashes.clone();
        let is_serving = |worker: &&Worker| {
            !worker.stop.is_cancelled() && !crashes.contains_key(&worker.machine.number)
        };
        let serving: Vec<_> = self.workers.iter().filter(is_serving).collect();
        let mut is_upset = serving.len() != self.replicas || serving.is_empty();
        for worker in serving.iter().skip(self.replicas) {
            self.stop(worker);
        }
        let pipeline = self.pipeline();
        for worker in &serving {
            let is_behind = !Arc::ptr_eq(&worker.pipeline.borrow(), &pipeline);
            is_upset |= is_behind;
            if is_behind && self.world.dice.percent(60) {
                worker.pipeline.send_replace(pipeline.clone());
            }
        }
        for _ in serving.len()..self.replicas {
            self.start_worker();
        }
        if is_upset {
            let mut history = self.world.history();
            history.upset_at = history.upset_at.max(self.now());
        }
    }

    fn start_worker(&mut self) {
        self.workers_started += 1;
        self.world
            .note(format!("worker {} starts", self.workers_started));
        let machine = Machine::new(self.workers_started, self.world.clone());
        let (pipeline, context) = self.context(self.db.distant_store());
        let stop = CancellationToken::new();
        let run = hookline_worker::run_in(machine.clone(), context, stop.clone());
        machine.spawn(Box::pin(run));
        let process = tokio::spawn(machine.clone().run());
        self.workers.push(Worker {
            machine,
            pipeline,
            stop,
            process,
        });
    }

    fn context(&self, store: Store) -> (watch::Sender<Arc<Pipeline>>, Context) {
        let (sender, pipeline) = watch::channel(self.pipeline());
        let dispatch = self.dispatch.clone();
        (
            sender,
            Context {
                pipeline,
                store,
                dispatch,
                spool: None,
            },
        )
    }
}
