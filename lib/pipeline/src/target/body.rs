//! The body that a target gets, and its content type.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use hookline_crds::{BodyFormat, TargetSpec};
use http::HeaderValue;
use http::header::CONTENT_TYPE;
use jiff::Timestamp;
use serde_json::value::{RawValue, to_raw_value};

use super::Batch;
use crate::checker::Checker;
use crate::expression::{Expression, Shape, Variables, Yields};
use crate::{Event, ExpressionError};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const TEXT: &str = "text/plain; charset=utf-8";
const CLOUD_EVENT: &str = "application/cloudevents+json";
/// The variable in which a transform has the event's own `Idempotency-Key`.
const KEY: &str = "idempotencyKey";

pub(super) struct BodyRule {
    pub format: BodyFormat,
    pub transform: Option<Expression>,
    /// For a batch without a transform: makes JSON of a body that is a form.
    as_json: Option<Expression>,
    /// `None` leaves the provider's.
    content_type: Option<HeaderValue>,
}

impl BodyRule {
    pub fn compile(spec: &TargetSpec, at: &Checker) -> Self {
        let format = spec.body_format;
        let type_at = at.at("contentType");
        let given = spec.content_type.as_deref();
        let syntax = given.and_then(Syntax::of);
        let is_made = spec.transform.is_some() || spec.for_each.is_some() || spec.batch.is_some();
        if let Some(syntax) = syntax
            && (is_made || format != BodyFormat::Json)
        {
            type_at.accept(syntax.check(format));
        }
        at.at("bodyFormat").require(
            format != BodyFormat::Text || spec.transform.is_some(),
            "Text needs a transform",
        );

        let item = spec.for_each.as_ref().map(|_| "item");
        let transform = spec.transform.as_deref().or(item);
        let (transform, yields, usual_type) = match format {
            BodyFormat::Json => (transform, Yields::Json, transform.map(|_| JSON)),
            BodyFormat::CloudEvent => (transform, Yields::Json, Some(CLOUD_EVENT)),
            BodyFormat::Form => (transform.or(Some("body")), Yields::Form, Some(FORM)),
            BodyFormat::Text if syntax == Some(Syntax::Xml) => (transform, Yields::Xml, None),
            BodyFormat::Text => (transform, Yields::Text, Some(TEXT)),
        };
        let content_type = given.or(usual_type);
        let variables: &[&str] = match spec.for_each {
            Some(_) => &["item", "index", KEY],
            None => &[KEY],
        };
        let transform_at = at.at("transform").with_variables(variables);
        let needs_json = spec.batch.is_some() && format == BodyFormat::Json;
        let as_json = needs_json.then_some("body");
        Self {
            format,
            transform: transform_at.expression(transform, yields),
            as_json: at.at("batch").expression(as_json, Yields::Json),
            content_type: content_type.and_then(|text| type_at.accept(media_type(text))),
        }
    }

    pub fn reads_key(&self) -> bool {
        self.transform.as_ref().is_some_and(|rule| rule.reads(KEY))
    }

    /// For a CloudEvent, this is only its data.
    pub fn body(&self, variables: &Variables) -> Result<Bytes, ExpressionError> {
        let Some(rule) = &self.transform else {
            return self.original(variables.event);
        };
        Ok(match self.format {
            BodyFormat::Json | BodyFormat::CloudEvent => rule.json(variables)?.into(),
            BodyFormat::Form => rule.optional_text(variables)?.unwrap_or_default().into(),
            BodyFormat::Text => rule.text(variables)?.into(),
        })
    }

    fn original(&self, event: &Event) -> Result<Bytes, ExpressionError> {
        let bytes = event.body.bytes();
        match &self.as_json {
            Some(rule) if !Batch::can_hold(bytes) => {
                Ok(rule.json(&Variables::new(event, Shape::whole()))?.into())
            }
            _ => Ok(bytes.clone()),
        }
    }

    pub fn content_type(&self, event: &Event) -> Option<HeaderValue> {
        let configured = self.content_type.as_ref();
        configured.or(event.headers.get(CONTENT_TYPE)).cloned()
    }
}

fn media_type(text: &str) -> Result<HeaderValue, &'static str> {
    let value = HeaderValue::from_str(text.trim()).ok();
    value
        .filter(|_| text.contains('/'))
        .ok_or("must be a media type, such as application/xml")
}

/// A kind of content in which a payload's text must be escaped.
#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Json,
    Form,
    Xml,
}

impl Syntax {
    fn of(content_type: &str) -> Option<Self> {
        let essence = content_type.split(';').next()?.trim().to_ascii_lowercase();
        match essence.rsplit(['/', '+']).next()? {
            "json" => Some(Self::Json),
            "xml" => Some(Self::Xml),
            "x-www-form-urlencoded" => Some(Self::Form),
            _ => None,
        }
    }

    /// Only one format escapes for each.
    fn check(self, format: BodyFormat) -> Result<(), &'static str> {
        match (self, format) {
            (Self::Json, BodyFormat::Json | BodyFormat::CloudEvent)
            | (Self::Form, BodyFormat::Form)
            | (Self::Xml, BodyFormat::Text) => Ok(()),
            (Self::Json, _) => Err("is JSON, which needs bodyFormat: Json"),
            (Self::Form, _) => Err("is a form, which needs bodyFormat: Form"),
            (Self::Xml, _) => {
                Err("is XML, which needs bodyFormat: Text and a transform with xml()")
            }
        }
    }
}

/// CloudEvents 1.0, in the structured mode of its JSON format. Data that is JSON keeps its bytes.
pub(super) fn cloud_event(data: &[u8], event: &Event, id: &str, time: Timestamp) -> Bytes {
    let text = |text: &str| to_raw_value(text).expect("text is JSON");
    let mut members = BTreeMap::from([
        ("specversion", text("1.0")),
        ("id", text(id)),
        ("source", text(&format!("/sources/{}", event.source))),
        ("type", text(event.topic)),
        ("time", text(&time.to_string())),
    ]);
    if !event.account.is_empty() {
        members.insert("account", text(event.account));
    }
    let data_type = match serde_json::from_slice::<Box<RawValue>>(data) {
        Ok(json) => {
            members.insert("data", json);
            Some(JSON)
        }
        Err(_) => {
            members.insert("data_base64", text(&BASE64_STANDARD.encode(data)));
            let original = event.headers.get(CONTENT_TYPE);
            original.and_then(|value| value.to_str().ok())
        }
    };
    members.extend(data_type.map(|it| ("datacontenttype", text(it))));
    serde_json::to_vec(&members).expect("it is JSON").into()
}
