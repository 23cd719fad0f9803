//! Decodes the needed parts of a JSON body into CEL values, which borrow its text.
//!
//! Each level is split into raw pieces first, so that numbers are read from their digits.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelUInt,
};
use cel::common::value::Val;
use serde::Deserializer;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::Shape;
use super::decimal::{self, Exact};
use crate::Body;

pub const NOT_JSON: &str = "the body is not JSON";
const MAX_DEPTH: usize = 64;
const MAX_VALUES: usize = 500_000;
/// A piece is scanned once for each level above it. This bounds a body that is both huge and deep.
const MAX_SCANNED: usize = 512 << 20;

pub type Decoded<'a> = Result<Box<dyn Val + 'a>, &'static str>;

pub fn decode<'a>(body: &'a Body, shape: &Shape) -> Decoded<'a> {
    let mut decoder = Decoder::default();
    if !body.is_object() {
        return decoder.value(body.json().ok_or(NOT_JSON)?.raw(), shape, 0);
    }
    let mut members = HashMap::new();
    for (name, value) in body.members() {
        if let Some(shape) = shape.field(&name) {
            members.insert(CelMapKey::String(name.into()), decoder.value(value.raw(), shape, 1)?);
        }
    }
    Ok(Box::new(CelMap::from(members)))
}

#[derive(Default)]
struct Decoder {
    values: usize,
    scanned: usize,
}

impl Decoder {
    /// `raw` is known to be well formed.
    fn value<'a>(&mut self, raw: &'a str, shape: &Shape, depth: usize) -> Decoded<'a> {
        self.values += 1;
        self.scanned += raw.len();
        if self.values > MAX_VALUES || self.scanned > MAX_SCANNED {
            return Err("reads more than 500000 values of the body, or too much of it too deeply");
        }
        Ok(match raw.as_bytes()[0] {
            b'{' | b'[' if depth >= MAX_DEPTH => {
                return Err("reads a part of the body that nests more than 64 deep");
            }
            b'{' | b'[' => {
                let mut failure = NOT_JSON;
                let level = Level { decoder: self, shape, depth: depth + 1, failure: &mut failure };
                serde_json::Deserializer::from_str(raw)
                    .deserialize_any(level)
                    .map_err(|_| failure)?
            }
            b'"' => Box::new(CelString::from(string(raw)?)),
            b't' | b'f' => Box::new(CelBool::from(raw == "true")),
            b'n' => Box::new(CelNull),
            _ => number(raw).ok_or("reads a number with more digits than can be kept exact")?,
        })
    }
}

fn string(raw: &str) -> Result<Cow<'_, str>, &'static str> {
    if raw.contains('\\') {
        serde_json::from_str(raw)
            .map(Cow::Owned)
            .map_err(|_| "reads a string that is not valid Unicode")
    } else {
        Ok(raw[1..raw.len() - 1].into())
    }
}

/// An int, a uint or a double if that loses nothing, and otherwise a decimal.
fn number(raw: &str) -> Option<Box<dyn Val>> {
    if let Ok(int) = raw.parse::<i64>() {
        return Some(Box::new(CelInt::from(int)));
    }
    if let Ok(uint) = raw.parse::<u64>() {
        return Some(Box::new(CelUInt::from(uint)));
    }
    let double = raw.parse::<f64>().ok()?;
    let digits = |text: &str| {
        text.split(['e', 'E'])
            .next()
            .unwrap_or_default()
            .replace(['-', '.'], "")
            .trim_matches('0')
            .to_owned()
    };
    if raw.contains(['.', 'e', 'E']) && digits(raw) == digits(&format!("{double:e}")) {
        return Some(Box::new(CelDouble::from(double)));
    }
    Some(Box::new(Exact(decimal::parse(raw)?)))
}

/// One object or list.
struct Level<'d> {
    decoder: &'d mut Decoder,
    shape: &'d Shape,
    depth: usize,
    failure: &'d mut &'static str,
}

impl Level<'_> {
    fn fail<E: de::Error>(&mut self, failure: &'static str) -> E {
        *self.failure = failure;
        E::custom(failure)
    }
}

impl<'a> Visitor<'a> for Level<'_> {
    type Value = Box<dyn Val + 'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a list")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = HashMap::new();
        while let Some((name, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            let name = string(name.get()).map_err(|failure| self.fail(failure))?;
            if let Some(shape) = self.shape.field(&name) {
                let value = self
                    .decoder
                    .value(value.get(), shape, self.depth)
                    .map_err(|failure| self.fail(failure))?;
                members.insert(CelMapKey::String(name.into()), value);
            }
        }
        Ok(Box::new(CelMap::from(members)))
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element::<&RawValue>()? {
            if let Some(shape) = self.shape.element() {
                items.push(
                    self.decoder
                        .value(item.get(), shape, self.depth)
                        .map_err(|failure| self.fail(failure))?,
                );
            }
        }
        Ok(Box::new(CelList::from(items)))
    }
}
