//! Starts the deliveries that a claim has leased.

use super::Courier;
use crate::delivery::{Delivery, Lease, Line, Progress};
use crate::memory::Reservation;
use hookline_schedule::{Plan, Queue};
use hookline_store::{Claim, Leased, Parcel, Result};
use std::collections::BTreeMap;
use tokio::task::yield_now;

/// So many are inflated before they get to run. Their bodies are then still in the processor's cache.
const AT_A_TIME: usize = 24;

type ByEvent = BTreeMap<i64, Unloaded>;

/// A leased delivery whose event has yet to be read.
struct Unloaded {
    queue: Queue,
    lease: Lease,
    line: Line,
    memory: Reservation,
}

impl Courier {
    /// Starts those whose bodies there is memory for, and gives the rest back.
    pub(super) async fn start(&mut self, plan: &Plan, claim: Claim, lease: Lease) -> Result<()> {
        let now = self.now();
        let mut lines = vec![Line::default(); plan.asks.len()];
        for leased in claim.leased.chunk_by(|one, next| one.ask == next.ask) {
            let ask = &plan.asks[leased[0].ask];
            self.scheduler.hold(ask, leased.len(), now);
            lines[leased[0].ask] = Line::new(ask.places, leased.len());
        }
        let (mut fitting, mut unloaded) = (Vec::new(), BTreeMap::new());
        for leased in claim.leased {
            if let Some(mut delivery) = self.reserve(plan, &leased, lease) {
                delivery.line = lines[leased.ask].clone();
                unloaded.insert(leased.event_id, delivery);
                fitting.push(leased);
            }
        }
        if fitting.is_empty() {
            return Ok(());
        }

        let started = match claim.parcels.is_empty() {
            true => self.load_and_start(&fitting, &mut unloaded).await,
            false => {
                for parcel in claim.parcels {
                    self.start_one(parcel, &mut unloaded);
                }
                Ok(())
            }
        };
        for (event_id, Unloaded { queue, lease, .. }) in unloaded {
            self.scheduler.release(&queue);
            self.reports.push(lease.report(event_id));
        }
        started
    }

    async fn load_and_start(&mut self, leased: &[Leased], unloaded: &mut ByEvent) -> Result<()> {
        let store = &self.worker.context.store;
        let parcels = store.load_lazily(self.name(), leased).await?;
        for (count, parcel) in (1..).zip(parcels) {
            self.start_one(parcel?, unloaded);
            if count % AT_A_TIME == 0 {
                yield_now().await;
            }
        }
        Ok(())
    }

    fn start_one(&mut self, parcel: Parcel, unloaded: &mut ByEvent) {
        let Some(waiting) = unloaded.remove(&parcel.event_id) else {
            return;
        };
        self.unpaced += 1;
        let delivery = Box::new(Delivery {
            worker: self.worker.clone(),
            endpoint: self.endpoint.clone(),
            courier: self.outbox.clone(),
            progress: Progress::default(),
            queue: waiting.queue,
            lease: waiting.lease,
            line: waiting.line,
            memory: waiting.memory,
            parcel,
        });
        delivery.start();
    }

    fn reserve(&mut self, plan: &Plan, leased: &Leased, lease: Lease) -> Option<Unloaded> {
        let queue = &plan.asks[leased.ask].queue;
        let Some(memory) = self.memory.reserve(queue.owner(), leased.body_size) else {
            self.scheduler.release(queue);
            self.reports.push(lease.report(leased.event_id));
            self.wait_for_memory(queue);
            return None;
        };
        let lease = Lease {
            is_probe: plan.probe.is_some() && leased.ask + 1 == plan.asks.len(),
            is_taken_over: leased.is_taken_over,
            ..lease
        };
        Some(Unloaded {
            queue: queue.clone(),
            lease,
            line: Line::default(),
            memory,
        })
    }
}
