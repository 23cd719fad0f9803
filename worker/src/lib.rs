//! Delivery, and the periodic jobs.
//!
//! Each target has a [`courier`], which claims and settles in batches and starts a [`delivery`] for
//! each claim. The heartbeat tells couriers when to survey, and decides who runs the [`jobs`].

mod api;
mod courier;
mod delivery;
mod heartbeat;
mod jobs;
mod memory;
mod metrics;
mod outbound;
mod reply;
mod simulator;
mod steadiness;

pub use outbound::{Failure, Reply};
pub use simulator::Simulator;

pub use delivery::request::{Request, build as build_request};

use delivery::Endpoint;
use futures::FutureExt;
use hookline_context::Context;
use jiff::Timestamp;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use steadiness::Steadiness;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// What all parts of a worker share.
struct Worker {
    context: Context,
    id: i64,
    steadiness: Mutex<Steadiness>,
    memory: memory::Pool,
    network: outbound::Network,
    apis: api::Apis,
    simulator: Option<Arc<dyn Simulator>>,
}

impl Worker {
    fn new(context: Context, network: outbound::Network) -> Self {
        Self {
            context,
            id: rand::random(),
            steadiness: Mutex::default(),
            memory: memory::Pool::default(),
            network,
            apis: api::Apis::default(),
            simulator: None,
        }
    }

    fn now(&self) -> Timestamp {
        match &self.simulator {
            None => Timestamp::now(),
            Some(simulator) => simulator.now(),
        }
    }

    /// From 0 to 1.
    fn random(&self) -> f64 {
        match &self.simulator {
            None => rand::random(),
            Some(simulator) => simulator.random(),
        }
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        // A delivery's task takes 4 KB, which tokio would copy several times.
        let task = Box::pin(task);
        match &self.simulator {
            None => drop(tokio::spawn(task)),
            Some(simulator) => simulator.spawn(task),
        }
    }

    fn is_steady(&self) -> bool {
        self.steadiness().holds(Instant::now())
    }

    fn steadiness(&self) -> MutexGuard<'_, Steadiness> {
        self.steadiness.lock().expect("no holder panics")
    }
}

/// How the heartbeat and a change of spec reach a courier. Dropping it stops the courier.
struct Handle {
    endpoint: watch::Sender<Arc<Endpoint>>,
    survey: Arc<Notify>,
}

/// Delivers until `stop`, then finishes the calls in flight.
///
/// Deliveries go through `context`. Jobs go through `background`, so they cannot take its connections.
pub async fn run(
    context: Context,
    background: Context,
    allow_loopback: bool,
    stop: CancellationToken,
) {
    let worker = Worker::new(context, outbound::Network::new(allow_loopback));
    serve(Arc::new(worker), background, stop).await;
}

/// The same as [`run`], in a simulation.
pub async fn run_in(simulator: Arc<dyn Simulator>, context: Context, stop: CancellationToken) {
    let network = outbound::Network::simulated(simulator.clone());
    let worker = Worker {
        id: (simulator.random() * i64::MAX as f64) as i64,
        simulator: Some(simulator),
        ..Worker::new(context.clone(), network)
    };
    serve(Arc::new(worker), context, stop).await;
}

async fn serve(worker: Arc<Worker>, background: Context, stop: CancellationToken) {
    let context = &worker.context;
    let couriers = TaskTracker::new();
    let (handles, _) = watch::channel(HashMap::new());
    let (leads, leading) = watch::channel(None);
    let deliver = async {
        let mut pipeline = context.pipeline.clone();
        loop {
            pipeline.mark_unchanged();
            handles.send_modify(|handles| follow_spec(&worker, handles, &couriers));
            if !matches!(
                stop.run_until_cancelled(pipeline.changed()).await,
                Some(Ok(()))
            ) {
                break;
            }
        }
        handles.send_modify(HashMap::clear);
        couriers.close();
        couriers.wait().await;
    };
    let (jobs, running_jobs) = (
        jobs::run(worker.clone(), background, leading),
        TaskTracker::new(),
    );
    let jobs = stop.clone().run_until_cancelled_owned(jobs).map(drop);
    worker.spawn(running_jobs.track_future(jobs));
    running_jobs.close();
    // The heartbeat outlasts `stop`: it keeps the seats of the calls that are finishing.
    tokio::select! {
        biased;
        () = deliver => {}
        () = heartbeat::run(&worker, handles.subscribe(), leads) => {}
    }
    running_jobs.wait().await;
    let _ = context
        .store
        .with_timeout(Duration::from_secs(2))
        .retire(worker.id)
        .await;
}

fn follow_spec(
    worker: &Arc<Worker>,
    handles: &mut HashMap<String, Handle>,
    couriers: &TaskTracker,
) {
    let pipeline = worker.context.pipeline();
    handles.retain(|name, _| pipeline.target(name).is_some());
    for (index, target) in pipeline.targets.iter().enumerate() {
        let endpoint = Arc::new(Endpoint::new(&worker.network, pipeline.clone(), index));
        if let Some(handle) = handles.get(&target.name) {
            handle.endpoint.send_replace(endpoint);
        } else {
            let handle = Handle {
                endpoint: watch::Sender::new(endpoint),
                survey: Arc::default(),
            };
            let endpoint = handle.endpoint.subscribe();
            let courier = courier::run(worker.clone(), endpoint, handle.survey.clone());
            worker.spawn(couriers.track_future(courier));
            handles.insert(target.name.clone(), handle);
        }
    }
}
