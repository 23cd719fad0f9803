//! Deliveries that were leased together, and share one call.
//!
//! Each member is a [`Delivery`], and goes through the same rules and admission as one that is alone.
//! Those that remain are recorded as a batch, so that a retry finds them again, and are then sent.

mod call;
mod members;
mod splitting;

pub use splitting::Splitting;

use super::{Delivery, Done, Endpoint, Lease, Line, Message, Progress, RETRY_LATER_MS};
use crate::{Worker, memory::Reservation};
use futures::FutureExt;
use hookline_guards::admission;
use hookline_guards::batch::{self, Element};
use hookline_schedule::Queue;
use hookline_store::{Admission, DeadReason, LeasedBatch, NewBatch, Parcel, Report};
use hookline_telemetry::warn_seldom;
use members::Members;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use tokio::sync::mpsc;
use uuid::Uuid;

pub struct Batch {
    pub worker: Arc<Worker>,
    pub endpoint: Arc<Endpoint>,
    pub courier: mpsc::UnboundedSender<Message>,
    pub queue: Queue,
    pub lease: Lease,
    pub leased: LeasedBatch,
    pub memory: Reservation,
}

/// How a batch has ended.
pub struct BatchDone {
    pub queue: Queue,
    pub lease: Lease,
    pub members: Vec<Done>,
    pub splitting: Splitting,
}

/// The members that have no report yet go back, and are due again after so many milliseconds.
struct GiveBack(Option<u64>);

const AT_ONCE: GiveBack = GiveBack(None);
const LATER: GiveBack = GiveBack(Some(RETRY_LATER_MS));

impl Batch {
    pub fn start(mut self) {
        self.worker.clone().spawn(async move {
            let mut splitting = Splitting::new(self.leased.is_part);
            let members = match self.load().await {
                Ok(mut members) => {
                    let run = AssertUnwindSafe(self.run(&mut members, &mut splitting));
                    match run.catch_unwind().await {
                        Ok(Ok(())) => {}
                        Ok(Err(GiveBack(delay_ms))) => members.give_back(delay_ms),
                        Err(_) => members.fail(
                            DeadReason::InternalError,
                            "the worker panicked on this batch",
                        ),
                    }
                    members.done()
                }
                Err(error) => {
                    warn_seldom!(%error, "batch.not_loaded");
                    self.unloaded()
                }
            };
            drop(self.memory);
            let done = BatchDone {
                queue: self.queue,
                lease: self.lease,
                members,
                splitting,
            };
            let _ = self.courier.send(Message::BatchDone(Box::new(done)));
        });
    }

    async fn load(&self) -> hookline_store::Result<Members> {
        let (store, target) = (&self.worker.context.store, self.endpoint.target());
        let parcels = store.load_batch(&target.name, &self.leased).await?;
        Ok(Members::new(parcels.into_iter().map(|it| self.member(it))))
    }

    fn member(&self, parcel: Parcel) -> Delivery {
        Delivery {
            worker: self.worker.clone(),
            endpoint: self.endpoint.clone(),
            courier: self.courier.clone(),
            queue: self.queue.clone(),
            lease: self.lease,
            line: Line::default(),
            parcel,
            memory: self.memory.sibling(),
            progress: Progress::default(),
        }
    }

    fn unloaded(&self) -> Vec<Done> {
        let done = |&event_id: &i64| Done {
            queue: self.queue.clone(),
            lease: self.lease,
            report: Report {
                delay_ms: Some(RETRY_LATER_MS),
                ..self.lease.report(event_id)
            },
            progress: Progress::default(),
            is_in_lane: false,
            about: None,
        };
        self.leased.event_ids.iter().map(done).collect()
    }

    async fn run(
        &mut self,
        members: &mut Members,
        splitting: &mut Splitting,
    ) -> Result<(), GiveBack> {
        members.prepare(&self.leased).await;
        self.keep_together(members)?;
        let others = self.set_others_aside(members);
        self.admit(members).await?;
        self.keep_together(members)?;
        members.fix_skips_before(&Vec::from_iter(members.elements().map(|(index, _)| index)));
        let Some(key) = self.record(members, others).await? else {
            return Ok(());
        };
        self.wait_for_pace(members).await?;
        if !self.endpoint.allows_call(&self.queue, self.lease) {
            return Err(AT_ONCE);
        }
        self.call(members, key, splitting).await;
        Ok(())
    }

    /// A batch that may have been called goes whole, or waits for the member that must wait.
    fn keep_together(&self, members: &mut Members) -> Result<(), GiveBack> {
        match members.longest_wait().filter(|_| self.leased.key.is_some()) {
            Some(delay_ms) => Err(GiveBack(delay_ms)),
            None => Ok(()),
        }
    }

    /// Keeps the members that can go with the first. Returns the batches that the others make.
    fn set_others_aside(&mut self, members: &mut Members) -> Vec<NewBatch> {
        let (indexes, elements): (Vec<usize>, Vec<Element>) = members.elements().unzip();
        let are_alike = elements.iter().all(|it| it.is_like(elements[0]));
        if self.leased.key.is_some() && are_alike {
            return Vec::new();
        }
        // A new spec may send its members to different places.
        self.leased.key = None;

        let numbers = batch::assign(&elements, self.settings().max_size);
        let mut others: Vec<NewBatch> = Vec::new();
        for (element, number) in elements.iter().zip(&numbers) {
            let Some(other) = number.and_then(|number| number.checked_sub(1)) else {
                continue;
            };
            if other == others.len() {
                others.push(NewBatch::default());
            }
            others[other].event_ids.push(element.parcel.event_id);
        }
        let placed = indexes.iter().zip(&numbers);
        let in_others = placed.filter(|(_, number)| **number > Some(0));
        members.fix_skips_before(&Vec::from_iter(in_others.map(|(index, _)| *index)));
        for (index, number) in indexes.into_iter().zip(numbers) {
            if number != Some(0) {
                members.set_aside(index);
            }
        }
        others
    }

    /// Asks for the members' keys and costs.
    async fn admit(&self, members: &mut Members) -> Result<(), GiveBack> {
        let (indexes, requests): (Vec<_>, Vec<_>) = members.admission_requests().unzip();
        if requests.is_empty() {
            return Ok(());
        }
        let (store, target) = (&self.worker.context.store, self.endpoint.target());
        let admissions = store.admit(&target.name, &requests).await;
        let admissions = admissions.map_err(|error| {
            warn_seldom!(%error, "batch.not_admitted");
            LATER
        })?;
        // Reservations come first, since a member that is refused sends the rest of its lane back.
        let mut refusals = Vec::new();
        for (index, admission) in indexes.into_iter().zip(admissions) {
            match admission {
                Admission::Go(permit) => members.note_permit(index, &permit),
                refusal => refusals.push((index, refusal)),
            }
        }
        for (index, refusal) in refusals {
            members
                .refuse(index, refusal, self.leased.key.is_some())
                .await;
        }
        Ok(())
    }

    /// Returns the key to call with, unless no member is left to send.
    async fn record(
        &self,
        members: &Members,
        mut batches: Vec<NewBatch>,
    ) -> Result<Option<Uuid>, GiveBack> {
        let keyed = Vec::from_iter(members.ready().map(|(it, ready)| (&it.parcel, &ready.key)));
        let has_members = !keyed.is_empty();
        if self.leased.key.is_some() {
            return Ok(self.leased.key.filter(|_| has_members));
        }
        let key = has_members.then(|| batch::key(&keyed));
        if has_members {
            let event_ids = keyed.iter().map(|(parcel, _)| parcel.event_id).collect();
            batches.push(NewBatch { key, event_ids });
        }
        if batches.is_empty() && self.leased.id.is_none() {
            return Ok(None);
        }

        let (store, target) = (&self.worker.context.store, self.endpoint.target());
        let (fence, skipped) = (self.lease.fence, &members.fixed_skips);
        let recorded = store.record_batches(&target.name, fence, self.leased.id, &batches, skipped);
        match recorded.await {
            Ok(true) => Ok(key),
            Ok(false) => Err(AT_ONCE),
            Err(error) => {
                warn_seldom!(%error, "batch.not_recorded");
                Err(LATER)
            }
        }
    }

    async fn wait_for_pace(&self, members: &mut Members) -> Result<(), GiveBack> {
        let (first, ready) = members.ready_mut().next().expect("it has a member");
        let (target, event_id) = (self.endpoint.target(), first.parcel.event_id);
        let Some(request) = admission::request_for_batch(target, event_id, self.lease.fence) else {
            return Ok(());
        };
        let admitted = first.admit(request, &ready.call).await;
        admitted.map(drop).map_err(|it| GiveBack(it.delay_ms))
    }

    fn settings(&self) -> &hookline_pipeline::Batch {
        let settings = self.endpoint.target().batch.as_ref();
        settings.expect("batches are leased only for such a target")
    }
}
