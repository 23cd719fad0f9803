//! What to do with a claimed event, given the spec and what the target has confirmed. Pure.

use crate::approval;
use crate::item;
use crate::key::Key;
use crate::order::{self, Change, Standing};
use hookline_intake::entity_key;
use hookline_pipeline::{
    Batch, Body, Call, Entity, Event, ExpressionError, Judgement, Ordering, Origin, Pipeline, Plan,
    Response, Target, item_of,
};
use hookline_store::{EntityState, Parcel, SkipReason, Sorted};
use http::HeaderValue;
use uuid::Uuid;

/// `entity` is what the target then has of the event's entity, if that changes.
#[expect(clippy::large_enum_variant, reason = "nearly every decision is a call")]
pub enum Decision {
    Send {
        call: Call,
        entity: Option<Box<EntityState>>,
        /// The target has had an event of the entity that arrived later.
        is_out_of_order: bool,
    },
    Skip {
        reason: SkipReason,
        entity: Option<Box<EntityState>>,
    },
    /// Each of the items with these identities gets a delivery of its own.
    Split {
        items: Vec<String>,
        entity: Option<Box<EntityState>>,
    },
    Fail(ExpressionError),
    /// It was queued before the target was ordered, and must first wait in this lane.
    Queue(Uuid),
}

pub fn origin(parcel: &Parcel) -> Origin {
    if parcel.backfilled {
        Origin::Backfill
    } else {
        Origin::Webhook
    }
}

/// The event of a parcel. `body` is the parcel's.
pub(crate) fn event<'a>(parcel: &'a Parcel, body: &'a Body) -> Event<'a> {
    Event {
        source: &parcel.source,
        topic: &parcel.topic,
        account: &parcel.account,
        origin: origin(parcel),
        webhook_id: Some(parcel.webhook_id.as_str()).filter(|id| !id.is_empty()),
        headers: &parcel.headers,
        body,
    }
}

/// The lane that intake would give the parcel's event now.
pub fn lane(pipeline: &Pipeline, parcel: &Parcel) -> Option<Uuid> {
    sort(pipeline, parcel)?.lane
}

/// The same, with what a lane remembers of the event. `None` if its source has been removed.
pub fn sort(pipeline: &Pipeline, parcel: &Parcel) -> Option<Sorted> {
    let body = Body::new(parcel.body.clone());
    let source = pipeline.source(&parcel.source)?;
    let entity = source.entity(&event(parcel, &body));
    let lane = entity.as_ref().map(|entity| lane_of(parcel, entity));
    let change = entity.map(Change::of_entity).unwrap_or_default();
    Some(Sorted {
        event_id: parcel.event_id,
        lane,
        is_deletion: change.is_deletion,
        is_state: change.is_state(),
        version: change.version.map(|version| version.to_string()),
    })
}

fn lane_of(parcel: &Parcel, entity: &Entity) -> Uuid {
    let lane = entity_key(&parcel.source, &parcel.account, &entity.key);
    item_of(&parcel.headers).map_or(lane, |identity| item::lane(lane, identity))
}

pub fn decide(pipeline: &Pipeline, target: &Target, parcel: &Parcel) -> Decision {
    let body = Body::new(parcel.body.clone());
    let event = event(parcel, &body);
    let source = target
        .is_ordered()
        .then(|| pipeline.source(&parcel.source))
        .flatten();
    let key_of = |by_rule: Option<&HeaderValue>| Key::of(parcel, &target.name, by_rule).to_string();
    let (plan, entity) = target.plan_stored(&event, source, &key_of);
    let skip = |reason, state: Option<EntityState>| Decision::Skip {
        reason,
        entity: state.map(Box::new),
    };
    let call = match (approval::approved(target, parcel, &event), plan) {
        (Some(call), _) if target.batch.is_some() && !Batch::can_hold(&call.body) => {
            return Decision::Fail(ExpressionError {
                expression: "batch".into(),
                message: "the body that was approved is not JSON".into(),
            });
        }
        (Some(call), _) => call,
        (None, Plan::Send(mut call)) => {
            if target.has_envelope() {
                let key = key_of(call.idempotency_key.as_ref());
                target.envelop(&mut call, &event, &key, parcel.received_at);
            }
            call
        }
        (None, Plan::Skip(_)) => return skip(SkipReason::Filter, None),
        (None, Plan::Split(items)) => return split(target, parcel, entity, items),
        (None, Plan::Fail(error)) => return Decision::Fail(error),
    };
    if let (None, Some(entity)) = (parcel.lane, &entity) {
        return Decision::Queue(lane_of(parcel, entity));
    }

    let is_in_lane = target.is_ordered() && parcel.lane.is_some();
    let standing = is_in_lane.then(|| order::standing(parcel, Change::of(target, entity, &call)));
    let (state, is_out_of_order) = match standing {
        Some(Standing::Superseded) => return skip(SkipReason::Superseded, None),
        Some(Standing::Unchanged(state)) => return skip(SkipReason::Unchanged, Some(state)),
        Some(Standing::Next(state)) => (Some(state), false),
        Some(Standing::Late(state)) => (Some(state), true),
        None => (None, false),
    };
    Decision::Send {
        call,
        entity: state.map(Box::new),
        is_out_of_order,
    }
}

/// An event that is older than one which was split gives no items, not even those that the newer lacks.
fn split(target: &Target, parcel: &Parcel, entity: Option<Entity>, items: Vec<String>) -> Decision {
    if let (None, Some(entity)) = (parcel.lane, &entity) {
        return Decision::Queue(lane_of(parcel, entity));
    }
    let is_in_lane = target.is_ordered() && parcel.lane.is_some();
    let change = Change {
        latest_wins: target.ordering == Ordering::LatestWins,
        ..entity.map(Change::of_entity).unwrap_or_default()
    };
    let entity = match is_in_lane.then(|| order::standing(parcel, change)) {
        None => None,
        Some(Standing::Next(state) | Standing::Late(state) | Standing::Unchanged(state)) => {
            Some(Box::new(state))
        }
        Some(Standing::Superseded) => {
            let reason = SkipReason::Superseded;
            return Decision::Skip {
                reason,
                entity: None,
            };
        }
    };
    if items.is_empty() {
        let reason = SkipReason::NoItems;
        return Decision::Skip { reason, entity };
    }
    Decision::Split { items, entity }
}

/// What the target's `retryIf` and `failIf` make of its answer to the parcel's call.
pub fn judge(
    target: &Target,
    parcel: &Parcel,
    response: &Response,
) -> Result<Judgement, ExpressionError> {
    let body = Body::new(parcel.body.clone());
    target.judge(&event(parcel, &body), response)
}
