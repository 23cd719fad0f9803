//! A worker's side of the store, with plans and reports that the test writes.

use crate::rig::Rig;
use hookline_schedule::{Ask, Plan, Queue, StreakChanges};
use hookline_store::{
    AdmissionRequest, Claim, ClaimRequest, DeadReason, EntityState, Report, Store, Verdict,
};
use hookline_tests::*;
use jiff::Timestamp;
use std::{collections::BTreeMap, time::Duration};

pub const LEASE: Duration = seconds(40);

/// The queue of [`order`](crate::rig::order)s that have not been called yet.
pub fn new_orders() -> Queue {
    Queue::live(SHOP, "orders/create")
}

pub fn ids(claim: &Claim) -> Vec<i64> {
    claim.leased.iter().map(|it| it.event_id).collect()
}

/// Works for `erp`.
pub struct Worker {
    pub store: Store,
    pub steady: bool,
    /// Sent with the next exchange.
    pub streak_changes: StreakChanges,
    pub wakes_budget: bool,
    pub sent_at: Option<Timestamp>,
    id: i64,
    revision: String,
    terms_version: i64,
    last_fence: i64,
    /// Of the leases that it has not reported on.
    open: BTreeMap<i64, i64>,
    /// Of all that it has had.
    fences: BTreeMap<i64, i64>,
}

impl Worker {
    /// With the spec as it is now.
    pub async fn start(rig: &Rig, id: i64) -> Self {
        let target = &rig.db.rows("SELECT * FROM target WHERE name = 'erp'").await[0];
        Self {
            store: Store::clone(rig),
            steady: true,
            streak_changes: StreakChanges::default(),
            wakes_budget: false,
            sent_at: None,
            id,
            revision: target["revision"].as_str().unwrap().into(),
            terms_version: target["terms_version"].as_i64().unwrap(),
            last_fence: id * 1_000_000,
            open: BTreeMap::new(),
            fences: BTreeMap::new(),
        }
    }

    /// Assumes nothing of other workers.
    pub fn plan(&self, queue: Queue, count: usize) -> Plan {
        let from = Timestamp::UNIX_EPOCH;
        Plan {
            asks: vec![Ask {
                queue,
                count,
                places: count,
                from,
            }],
            terms_version: self.terms_version,
            others_at_most: 1_000_000,
            ..Plan::default()
        }
    }

    pub async fn exchange(&mut self, reports: &[Report], plan: &Plan) -> Claim {
        for report in reports {
            self.open.remove(&report.event_id);
        }
        self.last_fence += 1;
        let request = ClaimRequest {
            batching: None,
            target: "erp",
            revision: &self.revision,
            worker: self.id,
            steady: self.steady,
            fence: self.last_fence,
            lease: LEASE,
            busy: self.open.len(),
            held: Default::default(),
            plan,
            frees_probe: false,
            streak_changes: &std::mem::take(&mut self.streak_changes),
            known_streaks: 0,
            wakes_budget: self.wakes_budget,
            sent_at: self.sent_at,
        };
        let claim = self.store.exchange(reports, &request).await.unwrap();
        self.terms_version = claim.state.terms_version;
        for id in ids(&claim) {
            self.open.insert(id, self.last_fence);
            self.fences.insert(id, self.last_fence);
        }
        claim
    }

    pub async fn claim_from(&mut self, queue: Queue, count: usize) -> Claim {
        self.exchange(&[], &self.plan(queue, count)).await
    }

    /// Leases new orders, and gives their ids.
    pub async fn claim(&mut self, count: usize) -> Vec<i64> {
        ids(&self.claim_from(new_orders(), count).await)
    }

    pub async fn settle(&mut self, reports: &[Report]) -> Claim {
        self.exchange(reports, &Plan::default()).await
    }

    pub fn fence(&self, event_id: i64) -> i64 {
        self.fences[&event_id]
    }

    /// To make a call that the target accepts once under `key`.
    pub fn asking(&self, event_id: i64, key: Option<&str>, cost: Option<i64>) -> AdmissionRequest {
        AdmissionRequest {
            event_id,
            fence: self.fence(event_id),
            key: key.map(Into::into),
            business_key: key.map(Into::into),
            cost: cost.map(Into::into),
            is_paced: true,
            approved: false,
        }
    }

    /// Without a call.
    pub fn report(&self, event_id: i64, verdict: Verdict) -> Report {
        Report {
            event_id,
            fence: self.fence(event_id),
            verdict,
            ..Report::default()
        }
    }

    /// 200 delivers it, 422 makes a dead letter of it, and anything else defers it for a minute.
    pub fn answered(&self, event_id: i64, status: u16) -> Report {
        let verdict = match status {
            200 => Verdict::Delivered,
            422 => Verdict::DeadLettered(DeadReason::Rejected),
            _ => Verdict::Deferred,
        };
        let has_failed = status != 200;
        Report {
            called_at: Some(crate::rig::START),
            took_ms: Some(7),
            status: Some(status),
            error: has_failed.then(|| format!("HTTP {status}: order {event_id}")),
            attempts: has_failed.then_some(1),
            delay_ms: has_failed.then_some(60_000),
            ..self.report(event_id, verdict)
        }
    }

    /// Leases as many new orders as there are statuses, and reports those as their answers.
    pub async fn call(&mut self, statuses: &[u16]) -> Claim {
        let leased = self.claim(statuses.len()).await;
        assert_eq!(leased.len(), statuses.len());
        let answers = leased.into_iter().zip(statuses);
        let reports = Vec::from_iter(answers.map(|(id, &status)| self.answered(id, status)));
        self.settle(&reports).await
    }
}

/// What a report says of a target that now has this version of the entity.
pub fn at_version(version: &str) -> Option<Box<EntityState>> {
    Some(Box::new(EntityState {
        version: Some(version.into()),
        ..EntityState::default()
    }))
}
