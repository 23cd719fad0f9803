//! Events put through a target's rules in memory, one after another, as if each call succeeded.
//! Pure.

use crate::key::business_key;
use crate::rules::{self, Decision};
use crate::{debounce::Storms, item};
use hookline_pipeline::{Call, Destination, ExpressionError, Hold, Pipeline, Sqs, Target};
use hookline_store::{EntityState, Parcel, SkipReason, digest};
use rust_decimal::Decimal;
use std::collections::{HashMap, HashSet};
use uuid::Uuid;

/// What one target has had so far.
#[derive(Default)]
pub struct Trial {
    entities: HashMap<Uuid, EntityState>,
    used_keys: HashSet<Uuid>,
    debounced: HashSet<i64>,
    /// Absent where time passes between events, so that whatever waits is taken to go in the end.
    backlog: Option<Backlog>,
}

/// What makes later events wait.
#[derive(Default)]
struct Backlog {
    spent: Decimal,
    stopped_lanes: HashSet<Uuid>,
    held_keys: HashSet<Uuid>,
}

pub enum Outcome {
    NotRouted,
    Skipped(SkipReason),
    Failed(ExpressionError),
    /// For this reason. Only in a trial with a backlog.
    Waiting(&'static str),
    /// Held, if the call says so.
    Called(Box<Call>),
    /// What becomes of each item, by its identity.
    Split(Vec<(String, Outcome)>),
}

impl Trial {
    /// `storms` has been shown all the events that will be offered.
    pub fn new(storms: Storms) -> Self {
        Self {
            debounced: storms.debounced(),
            ..Self::default()
        }
    }

    /// For events that all come within one window of the budget, while nobody decides on a held
    /// call.
    pub fn with_backlog(self) -> Self {
        Self {
            backlog: Some(Backlog::default()),
            ..self
        }
    }

    /// `parcel` needs only its event's fields.
    pub fn offer(&mut self, pipeline: &Pipeline, target: &Target, parcel: &Parcel) -> Outcome {
        if pipeline.source(&parcel.source).is_none()
            || !target.wants(&parcel.source, &parcel.topic, &parcel.account)
        {
            return Outcome::NotRouted;
        }
        if self.debounced.contains(&parcel.event_id) {
            return Outcome::Skipped(SkipReason::Debounced);
        }
        let lane = target
            .is_ordered()
            .then(|| rules::lane(pipeline, parcel))
            .flatten();
        if let Some((backlog, lane)) = self.backlog.as_ref().zip(lane)
            && backlog.stopped_lanes.contains(&lane)
        {
            return Outcome::Waiting("an earlier event of its entity has not gone");
        }
        let decision = match lane {
            None => rules::decide(pipeline, target, parcel),
            Some(key) => {
                let entity = self.entities.get(&key).cloned().unwrap_or_default();
                rules::decide(
                    pipeline,
                    target,
                    &Parcel {
                        lane,
                        entity,
                        ..parcel.clone()
                    },
                )
            }
        };
        let (outcome, entity) = match decision {
            Decision::Skip { reason, entity } => (Outcome::Skipped(reason), entity),
            Decision::Split { items, entity } => {
                let offer = |identity: String| {
                    let item = item::parcel(parcel, item::new(parcel, &identity));
                    (identity, self.offer(pipeline, target, &item))
                };
                (
                    Outcome::Split(items.into_iter().map(offer).collect()),
                    entity,
                )
            }
            Decision::Fail(error) => (Outcome::Failed(error), None),
            Decision::Queue(_) => unreachable!("it has been given its lane"),
            Decision::Send { call, entity, .. } => {
                let outcome = match refusal_by_transport(target, &call) {
                    Some(error) => Outcome::Failed(error),
                    None => self.admit(target, parcel, call),
                };
                let entity = entity.filter(|_| outcome.is_sent());
                (outcome, entity)
            }
        };
        self.entities.extend(lane.zip(entity.map(|state| *state)));
        if let Some(backlog) = &mut self.backlog
            && outcome.stops_lane()
        {
            backlog.stopped_lanes.extend(lane);
        }
        outcome
    }

    /// The checks that `release.admit` makes under the target's lock, in their order.
    fn admit(&mut self, target: &Target, parcel: &Parcel, mut call: Call) -> Outcome {
        let key = business_key(target, parcel, &call).map(|key| digest(&[key.as_bytes()]));
        let is_among = |keys: &HashSet<Uuid>| key.is_some_and(|key| keys.contains(&key));
        if call.hold.is_none() && is_among(&self.used_keys) {
            return Outcome::Skipped(SkipReason::Repeat);
        }
        if let Some(backlog) = &mut self.backlog {
            if call.hold.is_none() && is_among(&backlog.held_keys) {
                call.hold = Some(Hold::KeyInDoubt);
            }
            if call.hold.is_some() {
                backlog.held_keys.extend(key);
            } else if let Some((budget, cost)) = target.budget.zip(call.cost) {
                if cost > budget.limit - backlog.spent {
                    return Outcome::Waiting("the budget is spent");
                }
                backlog.spent += cost;
            }
        }
        if call.hold.is_none() {
            self.used_keys.extend(key);
        }
        Outcome::Called(call.into())
    }
}

impl Outcome {
    fn is_sent(&self) -> bool {
        matches!(self, Self::Called(call) if call.hold.is_none())
    }

    fn stops_lane(&self) -> bool {
        matches!(self, Self::Called(_) | Self::Waiting(_)) && !self.is_sent()
    }

    /// `sent`, `held`, `waiting`, `failed`, `not_routed`, or the reason for a skip.
    pub fn name(&self) -> &'static str {
        match self {
            Self::NotRouted => "not_routed",
            Self::Skipped(reason) => reason.as_str(),
            Self::Failed(_) => "failed",
            Self::Split(_) => SkipReason::Split.as_str(),
            Self::Waiting(_) => "waiting",
            Self::Called(call) if call.hold.is_some() => "held",
            Self::Called(_) => "sent",
        }
    }
}

/// What a worker finds only when it comes to send the call.
fn refusal_by_transport(target: &Target, call: &Call) -> Option<ExpressionError> {
    let Destination::Sqs(_) = target.destination else {
        return None;
    };
    Some(ExpressionError {
        expression: "sqs".into(),
        message: Sqs::check_body(&call.body).err()?,
    })
}
