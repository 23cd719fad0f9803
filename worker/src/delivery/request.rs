//! The request that a target gets. Pure.

use bytes::Bytes;
use hookline_guards::key::{Key, identity};
use hookline_guards::rules::origin;
use hookline_pipeline::{Address, Body, Call, Source, Target};
use hookline_store::Parcel;
use hookline_telemetry::trace::{Span, TRACEPARENT};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};
use jiff::Timestamp;
use uuid::Uuid;

pub(super) const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
const EVENT_ID: HeaderName = HeaderName::from_static("hookline-event-id");
const TOPIC: HeaderName = HeaderName::from_static("hookline-topic");
const ACCOUNT: HeaderName = HeaderName::from_static("hookline-account");
const ATTEMPT: HeaderName = HeaderName::from_static("hookline-attempt");
const RECEIVED_AT: HeaderName = HeaderName::from_static("hookline-received-at");
const ORIGIN: HeaderName = HeaderName::from_static("hookline-origin");
const REPLAY: HeaderName = HeaderName::from_static("hookline-replay");
const BATCH_SIZE: HeaderName = HeaderName::from_static("hookline-batch-size");
const OUT_OF_ORDER: HeaderName = HeaderName::from_static("hookline-out-of-order");

/// All that is sent, whichever way it travels.
pub struct Request {
    pub address: Address,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    /// It was built for the first of so many events.
    pub(super) fn mark_as_batch(&mut self, size: usize) {
        self.headers.remove(EVENT_ID);
        self.headers.insert(BATCH_SIZE, size.into());
    }

    /// Signs it as the provider of the event's source would. That source may have left the spec.
    pub fn forward_signature(
        &mut self,
        source: Option<&Source>,
        now: Timestamp,
    ) -> Result<(), String> {
        let source =
            source.ok_or("forwardSignature: the event's source is no longer in the spec")?;
        let body = Body::new(self.body.clone());
        let signed = source
            .profile
            .forward(&mut self.headers, &body, &source.keys, now);
        signed.map_err(|why| format!("forwardSignature: cannot sign for {}: {why}", source.name))
    }
}

/// Tells the target that it has had a later event of the entity.
pub fn mark_out_of_order(parcel: &mut Parcel) {
    parcel
        .headers
        .insert(OUT_OF_ORDER, HeaderValue::from_static("true"));
}

/// Takes the parcel's headers.
pub fn build(
    target: &Target,
    parcel: &mut Parcel,
    call: Call,
    key: &Key,
    span: Option<&Span>,
    now: Timestamp,
) -> Request {
    let text = |text: &str| {
        HeaderValue::from_bytes(text.as_bytes())
            .expect("intake and the rules let no control character in")
    };
    let key = match key {
        Key::Default(uuid) => text(uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer())),
        Key::Custom(key) => text(key),
    };
    let mut headers = std::mem::take(&mut parcel.headers);
    for (name, value) in &target.headers {
        headers.insert(name, value.clone());
    }
    for (name, value) in call.headers {
        headers.insert(name, value);
    }
    if let Some(content_type) = call.content_type {
        headers.insert(CONTENT_TYPE, content_type);
    }
    target.sign(&mut headers, &key, &call.body, now);
    headers.insert(IDEMPOTENCY_KEY, key);
    headers.insert(EVENT_ID, parcel.event_id.into());
    headers.insert(TOPIC, text(&parcel.topic));
    headers.insert(ACCOUNT, text(&parcel.account));
    headers.insert(ATTEMPT, (parcel.calls + 1).into());
    headers.insert(RECEIVED_AT, text(&parcel.received_at.to_string()));
    headers.insert(ORIGIN, HeaderValue::from_static(origin(parcel).as_str()));
    if let Some(replay) = &parcel.replay {
        headers.insert(REPLAY, text(replay));
    }
    match span {
        Some(span) => span.inject(&mut headers),
        // Without tracing, all calls for an event still share a trace id.
        None => drop(headers.entry(TRACEPARENT).or_insert_with(|| {
            let trace = identity(parcel, "");
            text(&format!(
                "00-{}-{:016x}-01",
                trace.simple(),
                trace.as_u64_pair().1
            ))
        })),
    }
    Request {
        address: call.address,
        headers,
        body: call.body,
    }
}
