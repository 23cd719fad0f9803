//! The members of a batch, in order of arrival, and what has become of each.
//!
//! Several may be of one lane. Each then meets the entity as the one before will leave it, so when
//! one drops out, the rest of its lane goes back undecided.

use super::splitting::Sent;
use crate::delivery::{Delivery, Done, Ready};
use futures::FutureExt;
use hookline_guards::batch::Element;
use hookline_store::{Admission, AdmissionRequest, Batching, DeadReason, EntityState};
use hookline_store::{LeasedBatch, Permit, Report, SkipReason, Verdict};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::{mem, time::Duration};
use tokio::task::yield_now;
use tokio::time::Instant;
use uuid::Uuid;

/// A new batch goes without the members whose rules have not begun by then.
const TIME_TO_PREPARE: Duration = Duration::from_secs(2);
/// How long the rules may keep the worker's thread from other tasks.
const TIME_SLICE: Duration = Duration::from_millis(2);

pub struct Members {
    all: Vec<Member>,
    /// To be recorded with the batches. See [`Self::fix_skips_before`].
    pub fixed_skips: BTreeMap<i64, SkipReason>,
}

struct Member {
    delivery: Delivery,
    state: State,
}

enum State {
    Undecided,
    Ready(Box<Ready>),
    /// An earlier member makes it needless, if the target accepts that one.
    SkippedIfSent(Report),
    Reported(Report),
}

/// What the members so far mean for the next of their lane.
#[derive(Default)]
struct Lane {
    entity: Option<EntityState>,
    has_ready_member: bool,
    is_stopped: bool,
}

impl Members {
    pub fn new(deliveries: impl Iterator<Item = Delivery>) -> Self {
        let undecided = |delivery| Member {
            delivery,
            state: State::Undecided,
        };
        Self {
            all: deliveries.map(undecided).collect(),
            fixed_skips: BTreeMap::new(),
        }
    }

    /// Runs the rules on each.
    pub async fn prepare(&mut self, leased: &LeasedBatch) {
        let (started, mut yielded) = (Instant::now(), Instant::now());
        let mut lanes: HashMap<Uuid, Lane> = HashMap::new();
        let (mut bytes, mut has_unknown_lane) = (0, false);
        for member in &mut self.all {
            let is_enough = bytes > Batching::LARGEST_ROOM || started.elapsed() > TIME_TO_PREPARE;
            let key = member.delivery.parcel.lane;
            let mut alone = Lane::default();
            let lane = key.map_or(&mut alone, |key| lanes.entry(key).or_default());
            if lane.is_stopped
                || has_unknown_lane && key.is_some()
                || is_enough && leased.key.is_none()
            {
                member.give_back(None);
                continue;
            }

            has_unknown_lane |= member.delivery.parcel.is_unreadable;
            member.prepare(lane, leased.id.is_none()).await;
            if let State::Ready(ready) = &member.state {
                bytes += ready.call.body.len();
            }
            if yielded.elapsed() > TIME_SLICE {
                yield_now().await;
                yielded = Instant::now();
            }
        }
    }

    pub fn ready(&self) -> impl Iterator<Item = (&Delivery, &Ready)> {
        self.indexed().map(|(_, delivery, ready)| (delivery, ready))
    }

    pub fn sent(&self) -> Sent {
        let lanes = Vec::from_iter(self.ready().map(|(member, _)| member.parcel.lane));
        let without_lane = lanes.iter().filter(|lane| lane.is_none()).count();
        let distinct: HashSet<_> = lanes.iter().flatten().collect();
        Sent {
            members: lanes.len(),
            unrelated: without_lane + distinct.len(),
        }
    }

    pub fn ready_mut(&mut self) -> impl Iterator<Item = (&mut Delivery, &mut Ready)> {
        self.all.iter_mut().filter_map(|it| match &mut it.state {
            State::Ready(ready) => Some((&mut it.delivery, &mut **ready)),
            _ => None,
        })
    }

    /// Those that are ready, each with its index.
    pub fn elements(&self) -> impl Iterator<Item = (usize, Element<'_>)> {
        self.indexed().map(|(index, delivery, ready)| {
            let (parcel, call) = (&delivery.parcel, &ready.call);
            (index, Element { parcel, call })
        })
    }

    pub fn admission_requests(&self) -> impl Iterator<Item = (usize, AdmissionRequest)> {
        self.indexed().filter_map(|(index, delivery, ready)| {
            Some((index, delivery.admission_request(&ready.call, &ready.key)?))
        })
    }

    fn indexed(&self) -> impl Iterator<Item = (usize, &Delivery, &Ready)> {
        let members = self.all.iter().enumerate();
        members.filter_map(|(index, it)| match &it.state {
            State::Ready(ready) => Some((index, &it.delivery, &**ready)),
            _ => None,
        })
    }

    pub fn forget_bodies(&mut self) {
        for member in &mut self.all {
            drop(mem::take(&mut member.delivery.parcel.body));
        }
    }

    pub fn note_permit(&mut self, index: usize, permit: &Permit) {
        if let State::Ready(ready) = &mut self.all[index].state {
            ready.is_reserved = permit.reserved;
        }
    }

    pub async fn refuse(&mut self, index: usize, admission: Admission, was_called: bool) {
        // It may wait for a business key that another member holds, so the others must go without it.
        let must_leave = was_called && matches!(admission, Admission::Later);
        let batch_limit = must_leave.then_some(self.all.len());
        let member = &mut self.all[index];
        let State::Ready(ready) = &member.state else {
            return;
        };
        if let Err(report) = member.delivery.permit(admission, &ready.call).await {
            member.state = State::Reported(Report {
                batch_limit,
                ..report
            });
            self.set_rest_of_lane_aside(index);
        }
    }

    /// Makes final the skips that come before these members in their lanes. If one were decided again
    /// after those had gone, it would be taken for an event that came late.
    pub fn fix_skips_before(&mut self, indexes: &[usize]) {
        let lane_of = |index: usize| Some((self.all[index].delivery.parcel.lane?, index));
        let last_of_lane: HashMap<_, _> = indexes.iter().copied().filter_map(lane_of).collect();
        for (index, member) in self.all.iter_mut().enumerate() {
            let parcel = &member.delivery.parcel;
            let last = parcel.lane.and_then(|lane| last_of_lane.get(&lane));
            if last.is_none_or(|last| *last < index) {
                continue;
            }
            if let State::SkippedIfSent(report) = &mut member.state {
                // What it knows of the entity depends on a call that has yet to succeed.
                report.entity = None;
                member.state = State::Reported(mem::take(report));
            }
            if let State::Reported(report) = &member.state
                && let Verdict::Skipped(reason) = report.verdict
            {
                self.fixed_skips.insert(parcel.event_id, reason);
            }
        }
    }

    /// Leaves a member for another batch.
    pub fn set_aside(&mut self, index: usize) {
        if !matches!(self.all[index].state, State::Reported(_)) {
            self.all[index].give_back(None);
            self.set_rest_of_lane_aside(index);
        }
    }

    fn set_rest_of_lane_aside(&mut self, index: usize) {
        let Some(lane) = self.all[index].delivery.parcel.lane else {
            return;
        };
        for later in &mut self.all[index + 1..] {
            if later.delivery.parcel.lane == Some(lane) {
                later.give_back(None);
            }
        }
    }

    /// The longest delay of the members that have dropped out and stay open, if there are any.
    pub fn longest_wait(&self) -> Option<Option<u64>> {
        let waits = self.all.iter().filter_map(|it| match &it.state {
            State::Reported(report) if !report.verdict.ends_delivery() => Some(report.delay_ms),
            _ => None,
        });
        waits.max()
    }

    /// All that have no report yet. Those that were to go back at once wait as long, since any of
    /// them would bring its batch along.
    pub fn give_back(&mut self, delay_ms: Option<u64>) {
        for member in &mut self.all {
            member.give_back(delay_ms);
            if let State::Reported(report) = &mut member.state
                && report.verdict == Verdict::Deferred
            {
                report.delay_ms = report.delay_ms.or(delay_ms);
            }
        }
    }

    pub fn fail(&mut self, reason: DeadReason, error: &str) {
        self.report_ready(|delivery, _| delivery.dead(reason, error));
    }

    /// Has `report` say what has become of each member that is ready, in order.
    pub fn report_ready(&mut self, mut report: impl FnMut(&mut Delivery, Ready) -> Report) {
        let mut failed_lanes = HashSet::new();
        for member in &mut self.all {
            let lane = member.delivery.parcel.lane;
            let reported = match mem::replace(&mut member.state, State::Undecided) {
                State::Ready(ready) => {
                    let reported = report(&mut member.delivery, *ready);
                    failed_lanes.extend(lane.filter(|_| reported.verdict != Verdict::Delivered));
                    reported
                }
                State::SkippedIfSent(_) if lane.is_some_and(|it| failed_lanes.contains(&it)) => {
                    member.delivery.report()
                }
                State::SkippedIfSent(reported) | State::Reported(reported) => reported,
                State::Undecided => member.delivery.report(),
            };
            member.state = State::Reported(reported);
        }
    }

    /// Of a lane's members, only the last that knows it reports the entity's state.
    pub fn done(mut self) -> Vec<Done> {
        let (mut known_lanes, mut doubtful_lanes) = (HashSet::new(), HashSet::new());
        let mut done = Vec::with_capacity(self.all.len());
        while let Some(Member { delivery, state }) = self.all.pop() {
            let mut report = match state {
                State::Reported(report) => report,
                _ => delivery.report(),
            };
            let lane = delivery.parcel.lane;
            if report.called_at.is_some() && report.verdict != Verdict::Delivered {
                doubtful_lanes.insert(lane);
            }
            if report.entity.is_some() && !known_lanes.insert(lane) {
                report.entity = None;
            }
            // A later call that failed may still have been applied.
            if let Some(entity) = &mut report.entity
                && doubtful_lanes.contains(&lane)
            {
                entity.fingerprint = None;
            }
            done.push(delivery.done(report));
        }
        done.reverse();
        done
    }
}

impl Member {
    async fn prepare(&mut self, lane: &mut Lane, may_debounce: bool) {
        let delivery = &mut self.delivery;
        if let Some(entity) = &lane.entity {
            delivery.parcel.entity = entity.clone();
        }
        let prepared = AssertUnwindSafe(delivery.prepare(may_debounce)).catch_unwind();
        let prepared = match prepared.await {
            Ok(prepared) => prepared,
            Err(_) => Err(delivery.panicked()),
        };
        let (entity, state) = match prepared {
            Ok(ready) => {
                lane.has_ready_member = true;
                (ready.entity.clone(), State::Ready(ready.into()))
            }
            Err(report) if lane.has_ready_member && depends_on_entity(report.verdict) => {
                (report.entity.clone(), State::SkippedIfSent(report))
            }
            Err(report) => {
                lane.is_stopped = !report.verdict.ends_delivery();
                (report.entity.clone(), State::Reported(report))
            }
        };
        if let Some(entity) = entity {
            lane.entity = Some(*entity);
        }
        self.state = state;
    }

    /// Unless it has a report already.
    fn give_back(&mut self, delay_ms: Option<u64>) {
        let refund = match &self.state {
            State::Reported(_) => return,
            State::Ready(ready) => ready.is_reserved,
            State::Undecided | State::SkippedIfSent(_) => false,
        };
        self.state = State::Reported(Report {
            refund,
            delay_ms,
            ..self.delivery.report()
        });
    }
}

fn depends_on_entity(verdict: Verdict) -> bool {
    use SkipReason::{Superseded, Unchanged};
    matches!(verdict, Verdict::Skipped(Superseded | Unchanged))
}
