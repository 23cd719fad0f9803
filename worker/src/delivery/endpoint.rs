//! A target under one version of the spec, with its connections and its token.

use super::evaluator::Evaluator;
use super::lease::Lease;
use super::transport::Transport;
use crate::metrics::TargetMetrics;
use crate::outbound::Network;
use hookline_pipeline::{Pipeline, Target};
use hookline_schedule::{Limits, Queue, Scope};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{collections::HashMap, time::Duration};
use tokio::time::Instant;

pub struct Endpoint {
    pub pipeline: Arc<Pipeline>,
    pub metrics: TargetMetrics,
    pub evaluator: Evaluator,
    pub transport: Transport,
    index: usize,
    is_halted: AtomicBool,
    /// When each account last drew a `Retry-After`, for as long as an earlier lease can last.
    told_to_wait_at: Mutex<HashMap<Scope, Instant>>,
}

impl Endpoint {
    pub fn new(network: &Network, pipeline: Arc<Pipeline>, index: usize) -> Self {
        let target = &pipeline.targets[index];
        Self {
            metrics: TargetMetrics::new(&target.name),
            transport: Transport::new(network, target),
            evaluator: Evaluator::default(),
            is_halted: AtomicBool::new(false),
            told_to_wait_at: Mutex::default(),
            index,
            pipeline,
        }
    }

    pub fn target(&self) -> &Target {
        &self.pipeline.targets[self.index]
    }

    pub fn lease(&self) -> Duration {
        self.target().lease()
    }

    pub fn limits(&self) -> Limits {
        let target = self.target();
        Limits {
            concurrency: self.pipeline.worker_concurrency,
            breaker: target.breaker,
            account_concurrency: target.per_account.max_concurrency.map(|it| it as usize),
            account_pace: target.per_account.rate_limit.map(|it| it.pace()),
        }
    }

    /// Whether a call may still start under this lease. The scheduler decides only what is leased next.
    pub fn allows_call(&self, queue: &Queue, lease: Lease) -> bool {
        let told = self.told_to_wait_at();
        let leased_at = lease.ends - self.lease();
        let is_told = !told.is_empty() && told.get(&queue.owner()) > Some(&leased_at);
        let is_in_time = Instant::now() <= lease.latest_start(self.target());
        is_in_time && !is_told && !self.is_halted()
    }

    /// Notes that the queue's account has drawn a `Retry-After`.
    pub fn told_to_wait(&self, queue: &Queue) {
        let mut told = self.told_to_wait_at();
        if told.len() == told.capacity() {
            told.retain(|_, at| at.elapsed() < self.lease());
        }
        told.insert(queue.owner(), Instant::now());
    }

    fn told_to_wait_at(&self) -> MutexGuard<'_, HashMap<Scope, Instant>> {
        self.told_to_wait_at.lock().expect("no holder panics")
    }

    /// Whether the target has been suspended, or given a later spec.
    pub fn is_halted(&self) -> bool {
        self.is_halted.load(Relaxed)
    }

    pub fn set_halted(&self, is_halted: bool) {
        self.is_halted.store(is_halted, Relaxed);
    }
}
