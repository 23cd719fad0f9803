//! Starts the deliveries that a claim has leased.

use super::Courier;
use crate::delivery::{Delivery, Lease, Line, Progress};
use crate::memory::Reservation;
use hookline_schedule::{Plan, Queue};
use hookline_store::{Claim, Leased, Result};
use std::collections::BTreeMap;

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

        let mut parcels = Ok(claim.parcels);
        if parcels.as_ref().is_ok_and(Vec::is_empty) {
            parcels = self.worker.context.store.load(self.name(), &fitting).await;
        }
        for parcel in parcels.iter_mut().flat_map(|parcels| parcels.drain(..)) {
            let Some(Unloaded {
                queue,
                lease,
                line,
                memory,
            }) = unloaded.remove(&parcel.event_id)
            else {
                continue;
            };
            self.unpaced += 1;
            let delivery = Box::new(Delivery {
                worker: self.worker.clone(),
                endpoint: self.endpoint.clone(),
                courier: self.outbox.clone(),
                progress: Progress::default(),
                queue,
                lease,
                line,
                parcel,
                memory,
            });
            delivery.start();
        }
        for (event_id, Unloaded { queue, lease, .. }) in unloaded {
            self.scheduler.release(&queue);
            self.reports.push(lease.report(event_id));
        }
        parcels.map(drop)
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
