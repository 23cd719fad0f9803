//! `batch`: many events in one call, as a JSON array of what each would have sent.

use std::time::Duration;

use bytes::Bytes;
use hookline_crds::{BodyFormat, Payload, TargetSpec};
use http::HeaderValue;
use serde_json::value::RawValue;

use super::Call;
use crate::checker::Checker;
use crate::parse_size;

const LARGEST_SIZE: u64 = 16 << 20;
const LONGEST_WAIT: Duration = Duration::from_hours(1);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    pub max_events: usize,
    pub max_size: usize,
    pub max_wait: Duration,
    pub splits_on_failure: bool,
    pub content_type: HeaderValue,
}

impl Batch {
    pub(super) fn compile(target: &TargetSpec, at: &Checker) -> Option<Self> {
        let spec = target.batch.as_ref()?;
        refuse_misfits(target, at);

        let size_at = at.at("maxSize");
        let max_size = size_at.accept(parse_size(&spec.max_size.0))?;
        size_at.require(
            (1..=LARGEST_SIZE).contains(&max_size),
            "must be from 1 byte to 16Mi",
        );
        let wait_at = at.at("maxWait");
        let max_wait = wait_at.duration(&spec.max_wait);
        wait_at.require(max_wait <= LONGEST_WAIT, "must be at most 1h");

        let usual_type = match target.body_format {
            BodyFormat::CloudEvent => "application/cloudevents-batch+json",
            _ => "application/json",
        };
        let content_type = target.content_type.as_deref().unwrap_or(usual_type);
        Some(Self {
            max_events: spec.max_events as usize,
            max_size: max_size as usize,
            max_wait,
            splits_on_failure: spec.split_on_failure,
            content_type: content_type.trim().parse().ok()?,
        })
    }

    /// Whether a body can be an element of the array. Other text could break out of its place.
    pub fn can_hold(body: &[u8]) -> bool {
        serde_json::from_slice::<&RawValue>(body).is_ok()
    }

    /// The call of a batch whose `members` are like `first` but for their bodies.
    pub fn call(&self, first: Call, members: &[Bytes]) -> Call {
        Call {
            body: Self::body(members),
            content_type: Some(self.content_type.clone()),
            ..first
        }
    }

    /// The call of a batch with no other member.
    pub fn alone(&self, call: Call) -> Call {
        let body = call.body.clone();
        self.call(call, &[body])
    }

    /// The array of the members' bodies, which keep their bytes.
    fn body(members: &[Bytes]) -> Bytes {
        let size: usize = members.iter().map(|body| body.len() + 1).sum();
        let mut array = Vec::with_capacity(size + 1);
        array.push(b'[');
        for (index, body) in members.iter().enumerate() {
            if index > 0 {
                array.push(b',');
            }
            array.extend_from_slice(body);
        }
        array.push(b']');
        array.into()
    }
}

fn refuse_misfits(target: &TargetSpec, at: &Checker) {
    at.require(
        target.url.is_some() || target.url_from.is_some(),
        "is for HTTP: a queue deduplicates and orders by each event's own message",
    );
    at.require(
        matches!(
            target.body_format,
            BodyFormat::Json | BodyFormat::CloudEvent
        ),
        "sends a JSON array, so it needs bodyFormat: Json or CloudEvent",
    );
    let content_type = target.content_type.as_deref().unwrap_or_default();
    let lines = ["ndjson", "jsonl", "json-seq", "csv"];
    at.require(
        !lines.iter().any(|it| content_type.contains(it)),
        "sends a JSON array, not lines, so it cannot have this contentType",
    );
    at.require(
        target.payload != Payload::Current,
        "cannot be combined with payload: Current, since a retry must repeat what the batch held",
    );
    at.require(
        !target.forward_signature,
        "cannot be combined with forwardSignature, which is for an app that takes the provider's own requests",
    );
}
