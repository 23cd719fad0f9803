//! A call's body and headers as an SQS message. Pure.

use crate::delivery::request::IDEMPOTENCY_KEY;
use aws_sdk_sqs::types::{MessageAttributeValue, SendMessageBatchRequestEntry};
use bytes::Bytes;
use hookline_pipeline::Sqs;
use http::{HeaderMap, HeaderValue};
use std::collections::BTreeMap;

/// These and the spec's headers are an attribute each.
const APART: [&str; 5] = [
    "content-type",
    "idempotency-key",
    "hookline-topic",
    "hookline-account",
    "traceparent",
];
/// A JSON object of all other headers, since a message has only ten attributes.
const OTHERS: &str = "hookline-headers";
const TYPE: &str = "String";

pub struct Message {
    /// It is text.
    body: Bytes,
    attributes: Vec<(String, String)>,
    deduplication_id: Option<String>,
    group: Option<String>,
    /// As SQS counts it.
    pub size: usize,
}

impl Message {
    /// The error says why SQS cannot carry it.
    pub fn new(
        queue: &Sqs,
        group: Option<String>,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<Self, String> {
        Sqs::check_body(&body)?;
        let attributes = attributes(queue, headers);
        let sizes = attributes.iter();
        let sizes = sizes.map(|(name, value)| name.len() + TYPE.len() + value.len());
        let size = body.len() + sizes.sum::<usize>();
        Sqs::check_size(size)?;

        let key = headers[IDEMPOTENCY_KEY].as_bytes();
        let deduplication_id = queue.is_fifo.then(|| Sqs::id(key));
        Ok(Self {
            body,
            attributes,
            // An event without an entity waits for no other.
            group: deduplication_id.clone().map(|own| group.unwrap_or(own)),
            deduplication_id,
            size,
        })
    }

    /// `index` is its place in the request.
    pub fn entry(&self, index: usize) -> SendMessageBatchRequestEntry {
        let mut entry = SendMessageBatchRequestEntry::builder()
            .id(index.to_string())
            .message_body(str::from_utf8(&self.body).expect("it was checked"))
            .set_message_deduplication_id(self.deduplication_id.clone())
            .set_message_group_id(self.group.clone());
        for (name, text) in &self.attributes {
            let value = MessageAttributeValue::builder().data_type(TYPE);
            let value = value.string_value(text).build().expect("it has a type");
            entry = entry.message_attributes(name, value);
        }
        entry.build().expect("it has an id and a body")
    }
}

fn attributes(queue: &Sqs, headers: &HeaderMap) -> Vec<(String, String)> {
    let (mut attributes, mut others) = (Vec::new(), BTreeMap::new());
    for name in headers.keys() {
        let values = headers.get_all(name).iter().map(text);
        let value = Vec::from_iter(values).join(", ");
        let name = name.as_str();
        let is_apart = APART.contains(&name) || queue.headers.iter().any(|it| it == name);
        if !is_apart {
            others.insert(name, value);
        } else if !value.is_empty() {
            attributes.push((name.to_owned(), value));
        }
    }
    let others = serde_json::to_string(&others).expect("strings are JSON");
    attributes.push((OTHERS.into(), others));
    attributes
}

fn text(value: &HeaderValue) -> String {
    let text = String::from_utf8_lossy(value.as_bytes());
    match text.is_ascii() {
        true => text.into_owned(),
        false => text.replace(|c| !Sqs::carries(c), "\u{fffd}"),
    }
}
