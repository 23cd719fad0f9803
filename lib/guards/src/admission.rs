//! What a call must be granted before it starts: its key, its cost and its place in the pace.

use crate::key::{Key, business_key};
use hookline_pipeline::{Call, Target};
use hookline_store::{AdmissionRequest, Parcel};
use std::time::Duration;

/// `None` if the call needs none of those, and so no round trip.
pub fn request(
    target: &Target,
    parcel: &Parcel,
    call: &Call,
    key: &Key,
    fence: i64,
) -> Option<AdmissionRequest> {
    let is_paced = target.batch.is_none();
    let business_key = business_key(target, parcel, call);
    let key_is_unfixed = key.custom().is_some() && parcel.key.is_none();
    let is_needed = business_key.is_some()
        || key_is_unfixed
        || call.cost.is_some()
        || is_paced && allowed_lateness(target).is_some();
    is_needed.then(|| AdmissionRequest {
        event_id: parcel.event_id,
        fence,
        key: key.custom().map(String::from),
        business_key,
        cost: call.cost,
        approved: parcel.approved.is_some(),
        is_paced,
    })
}

/// A place in the pace for a whole batch, in the name of one member. `None` without a rate limit.
pub fn request_for_batch(target: &Target, event_id: i64, fence: i64) -> Option<AdmissionRequest> {
    allowed_lateness(target).map(|_| AdmissionRequest {
        event_id,
        fence,
        key: None,
        business_key: None,
        cost: None,
        approved: false,
        is_paced: true,
    })
}

/// How long after its start time a call may begin without crowding those after it. `None` if the
/// target has no rate limit.
pub fn allowed_lateness(target: &Target) -> Option<Duration> {
    let limits = [target.rate_limit, target.per_account.rate_limit];
    let shortest_period = limits.into_iter().flatten().map(|limit| limit.per).min()?;
    Some((shortest_period / 25).max(Duration::from_millis(20)))
}
