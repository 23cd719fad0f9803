//! One worker's process. Its tasks run within one Tokio task, so a crash drops them all at once, and
//! the seed decides which of them runs next.

use super::{Answer, World, targets};
use crate::history::Time;
use axum::http::Request;
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::task::AtomicWaker;
use hookline_worker::{Failure, Reply, Simulator};
use jiff::Timestamp;
use std::collections::{BTreeMap, BTreeSet};
use std::future::poll_fn;
use std::mem;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use tokio::time::sleep;

/// A worker that runs so many steps while no time passes is in a busy loop.
const MOST_STEPS_AT_ONCE: usize = 100_000;

type Task = BoxFuture<'static, ()>;

pub struct Machine {
    pub number: usize,
    world: Arc<World>,
    spawned: Mutex<Vec<Task>>,
    ready: Arc<Ready>,
}

/// The numbers of the tasks that can go on. It forgets in which order they were woken, since Tokio's
/// channels wake in a random one.
#[derive(Default)]
struct Ready {
    tasks: Mutex<BTreeSet<u64>>,
    machine: AtomicWaker,
    /// The task that ran last, and whether it keeps the worker's thread to itself.
    last: AtomicU64,
    is_blocked: AtomicBool,
}

struct TaskWaker(u64, Arc<Ready>);

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        let Self(number, ready) = &*self;
        ready.tasks.lock().unwrap().insert(*number);
        ready.machine.wake();
    }
}

#[derive(Default)]
struct Tasks {
    running: BTreeMap<u64, (Task, Waker)>,
    started: u64,
    /// A time, and the steps that have run at it.
    steps: (Time, usize),
}

impl Machine {
    pub fn new(number: usize, world: Arc<World>) -> Arc<Self> {
        Arc::new(Self {
            number,
            world,
            spawned: Mutex::default(),
            ready: Arc::default(),
        })
    }

    /// Runs until all its tasks have ended, or it crashes.
    pub async fn run(self: Arc<Self>) {
        let mut tasks = Tasks::default();
        poll_fn(|context| self.step(&mut tasks, context)).await;
        let unstarted = mem::take(&mut *self.spawned.lock().unwrap());
        drop(unstarted);
    }

    pub fn crash(&self) {
        self.world.note(format!("worker {} crashes", self.number));
        let (mut history, now) = (self.world.history(), self.world.now());
        history.crashes.entry(self.number).or_insert(now);
        history.upset_at = history.upset_at.max(now);
        self.ready.machine.wake();
    }

    fn step(&self, tasks: &mut Tasks, context: &mut Context) -> Poll<()> {
        self.ready.machine.register(context.waker());
        for task in mem::take(&mut *self.spawned.lock().unwrap()) {
            tasks.started += 1;
            let waker = Waker::from(Arc::new(TaskWaker(tasks.started, self.ready.clone())));
            waker.wake_by_ref();
            tasks.running.insert(tasks.started, (task, waker));
        }
        if tasks.running.is_empty() || self.world.history().crashes.contains_key(&self.number) {
            return Poll::Ready(());
        }
        let Some(number) = self.choose() else {
            return Poll::Pending;
        };
        if let Some((task, waker)) = tasks.running.get_mut(&number)
            && task
                .as_mut()
                .poll(&mut Context::from_waker(waker))
                .is_ready()
        {
            tasks.running.remove(&number);
        }
        self.count_step(&mut tasks.steps);
        context.waker().wake_by_ref();
        Poll::Pending
    }

    fn choose(&self) -> Option<u64> {
        let mut ready = self.ready.tasks.lock().unwrap();
        if self.ready.is_blocked.load(Relaxed) {
            return ready.take(&self.ready.last.load(Relaxed));
        }
        let from = self.world.dice.among(*ready.first()?..=*ready.last()?);
        let number = *ready.range(from..).next()?;
        self.ready.last.store(number, Relaxed);
        ready.take(&number)
    }

    fn count_step(&self, (time, steps): &mut (Time, usize)) {
        let now = self.world.now();
        *steps = if *time == now { *steps + 1 } else { 0 };
        *time = now;
        if *steps > MOST_STEPS_AT_ONCE {
            let violation = format!("worker {} is in a busy loop at {now:?}", self.number);
            self.world.history().violations.push(violation);
            self.crash();
        }
    }
}

impl Simulator for Machine {
    fn now(&self) -> Timestamp {
        self.world.timestamp()
    }

    fn random(&self) -> f64 {
        self.world.dice.fraction()
    }

    fn spawn(&self, task: Task) {
        self.spawned.lock().unwrap().push(task);
    }

    fn spend_on_rules(&self, event_id: i64, in_place: bool) -> Task {
        // An item has another id in the history, and its rules take no time.
        let event = self.world.history().events.get(&event_id).copied();
        let time = event.map(|(_, it)| it.time_for_rules).unwrap_or_default();
        let ready = self.ready.clone();
        Box::pin(async move {
            if time.is_zero() {
                return;
            }
            ready.is_blocked.store(in_place, Relaxed);
            sleep(time).await;
            ready.is_blocked.store(false, Relaxed);
        })
    }

    fn send(&self, request: Request<Bytes>) -> BoxFuture<'static, Result<Reply, Failure>> {
        if super::sqs::is_for_queue(&request) {
            return super::sqs::send(&request, |call| self.send(call));
        }
        let call = targets::Incoming::begin(self.world.clone(), self.number, request);
        if call.answer == Answer::KillsWorker {
            self.crash();
        }
        Box::pin(call.reply())
    }
}
