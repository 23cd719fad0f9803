//! The variables of expressions. Each is built when it is first read, and then shared.

use std::any::Any;
use std::collections::HashMap;
use std::sync::OnceLock;

use cel::common::types::{CelInt, CelMap, CelMapKey, CelString, Kind, Type};
use cel::common::value::{CowVal, StaticVal, Val};
use cel::context::VariableResolver;
use http::{HeaderMap, HeaderValue};
use regex::Regex;

use super::Shape;
use super::json::{self, Decoded};
use crate::{Body, Event};

pub const NAMES: [&str; 7] = [
    "body",
    "headers",
    "topic",
    "account",
    "source",
    "origin",
    "webhookId",
];
/// With a number after it, the variable that holds one of an expression's compiled patterns.
pub const PATTERN: &str = "@pattern";

/// Gives an event's `Idempotency-Key`, from what the `idempotencyKey` rule has made of it.
pub type KeyOf<'a> = &'a (dyn Fn(Option<&HeaderValue>) -> String + Sync);

/// One event, for the expressions that `shape` was made of.
pub(crate) struct Variables<'a> {
    pub event: &'a Event<'a>,
    /// Absent for an event that is not stored, and so has no key of its own.
    pub key_of: Option<KeyOf<'a>>,
    key: OnceLock<String>,
    shape: &'a Shape,
    body: OnceLock<Decoded<'a>>,
    headers: OnceLock<CelMap<'a>>,
    /// Those that only some expressions have.
    further: Vec<(&'static str, Box<dyn Val + 'a>)>,
}

impl<'a> Variables<'a> {
    pub fn new(event: &'a Event<'a>, shape: &'a Shape) -> Self {
        Self {
            event,
            key_of: None,
            key: OnceLock::new(),
            shape,
            body: OnceLock::new(),
            headers: OnceLock::new(),
            further: Vec::new(),
        }
    }

    /// Sets `idempotencyKey`.
    pub fn set_key(&self, by_rule: Option<&HeaderValue>) {
        self.key.get_or_init(|| match (self.key_of, by_rule) {
            (Some(key_of), _) => key_of(by_rule),
            (None, Some(key)) => String::from_utf8_lossy(key.as_bytes()).into(),
            (None, None) => "(its key)".into(),
        });
    }

    /// Sets `item` and `index`.
    pub fn set_item(&mut self, json: &'a Body, index: usize) -> Result<(), String> {
        let item = json::decode(json, Shape::whole())?;
        let index = CelInt::from(index as i64);
        self.further = vec![("item", item), ("index", Box::new(index))];
        Ok(())
    }

    /// Adds `response`. Its `body` is the text unless that is JSON, and an empty map if there is none.
    pub fn with_response(
        mut self,
        status: u16,
        head: &'a HeaderMap,
        body: Option<&'a Body>,
    ) -> Self {
        let mut fields = HashMap::<CelMapKey<'a>, Box<dyn Val + 'a>>::new();
        fields.insert("status".into(), Box::new(CelInt::from(i64::from(status))));
        fields.insert("headers".into(), Box::new(headers(head)));
        if let Some(body) = body {
            let text = CelString::from(String::from_utf8_lossy(body.bytes()));
            let value: Box<dyn Val + 'a> = match json::decode(body, Shape::whole()) {
                Ok(value) => value,
                Err(_) if text.trim().is_empty() => Box::new(CelMap::default()),
                Err(_) => Box::new(text.clone()),
            };
            fields.insert("body".into(), value);
            fields.insert("text".into(), Box::new(text));
        }
        self.further
            .push(("response", Box::new(CelMap::from(fields))));
        self
    }

    /// Why `body` has no value.
    pub(super) fn body_error(&self) -> &str {
        self.body
            .get()
            .and_then(|body| body.as_ref().err().map(String::as_str))
            .unwrap_or(json::NOT_JSON)
    }

    fn get(&self, name: &str) -> Option<CowVal<'_, '_>> {
        let event = self.event;
        let text = match name {
            "body" => {
                return Some(CowVal::Borrowed(
                    &**self
                        .body
                        .get_or_init(|| json::decode(event.body, self.shape))
                        .as_ref()
                        .ok()?,
                ));
            }
            "headers" => {
                return Some(CowVal::Borrowed(
                    self.headers.get_or_init(|| headers(event.headers)),
                ));
            }
            "topic" => event.topic,
            "account" => event.account,
            "source" => event.source,
            "origin" => event.origin.as_str(),
            "webhookId" => event.webhook_id.unwrap_or_default(),
            "idempotencyKey" => self.key.get()?,
            _ => {
                let (_, value) = self.further.iter().find(|(known, _)| *known == name)?;
                return Some(CowVal::Borrowed(&**value));
            }
        };
        Some(CowVal::owned(CelString::from(text)))
    }
}

/// By lower-case name. Of a repeated header the first counts.
fn headers(headers: &HeaderMap) -> CelMap<'_> {
    let mut map = HashMap::<_, Box<dyn Val>>::new();
    for (name, value) in headers {
        let value = CelString::from(String::from_utf8_lossy(value.as_bytes()));
        map.entry(CelMapKey::from(name.as_str()))
            .or_insert(Box::new(value));
    }
    map.into()
}

/// What one expression can name.
pub(super) struct Scope<'s, 'a> {
    pub variables: &'s Variables<'a>,
    pub patterns: &'s [Pattern],
}

impl VariableResolver for Scope<'_, '_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        match name.strip_prefix(PATTERN) {
            Some(number) => Some(CowVal::Borrowed(
                self.patterns.get(number.parse::<usize>().ok()?)?,
            )),
            None => self.variables.get(name),
        }
    }
}

/// A regular expression that was compiled with the spec.
#[derive(Clone, Debug)]
pub(super) struct Pattern(pub Regex);

impl StaticVal for Pattern {}

impl Val for Pattern {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        static TYPE: Type = Type::simple_type(Kind::Opaque, "pattern");
        &TYPE
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
        Box::new(self.clone())
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}
