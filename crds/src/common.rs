//! Types and schema rules that several parts of the resources share.

use schemars::{JsonSchema, Schema, transform::transform_subschemas};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::formats::{DURATION, HOST, SECRET_KEY};

/// The most characters that a CEL expression may have.
pub const MAX_EXPRESSION: usize = 8192;

/// A key of a Secret in the resource's namespace.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct SecretKeyRef {
    /// The name of the Secret.
    #[schemars(length(max = 253), pattern(HOST))]
    pub name: String,
    /// The key within the Secret. Its value loses trailing line ends.
    #[schemars(length(max = 253), pattern(SECRET_KEY))]
    pub key: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ValueFrom {
    /// A key of a Secret in the same namespace.
    pub secret_key_ref: SecretKeyRef,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RateLimit {
    /// How many requests may start in each period.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub requests: u32,
    /// The length of the period.
    #[serde(default = "one_second")]
    #[schemars(length(max = 32), pattern(DURATION))]
    pub per: String,
}

fn one_second() -> String {
    "1s".into()
}

pub(crate) fn utc() -> String {
    "UTC".into()
}

/// Makes the API server refuse repeated names, and merge the list item by item.
pub(crate) fn keyed_by_name(schema: &mut Schema) {
    schema.insert("x-kubernetes-list-type".into(), json!("map"));
    schema.insert("x-kubernetes-list-map-keys".into(), json!(["name"]));
}

pub(crate) fn keyed_by_type(schema: &mut Schema) {
    keyed_by_name(schema);
    schema.insert("x-kubernetes-list-map-keys".into(), json!(["type"]));
}

/// Drops the descriptions inside one of Kubernetes' own types, which would triple the CRD's size.
pub(crate) fn undescribed(schema: &mut Schema) {
    let mut strip = |inner: &mut Schema| {
        inner.remove("description");
        undescribed(inner);
    };
    transform_subschemas(&mut strip, schema);
}

/// Drops the formats of unsigned integers, which the API server warns of. Their bounds say the same.
pub(crate) fn known_formats(schema: &mut Schema) {
    if schema
        .get("format")
        .and_then(|format| format.as_str())
        .is_some_and(|format| format.starts_with("uint"))
    {
        schema.remove("format");
    }
    transform_subschemas(&mut known_formats, schema);
}

/// Adds a CEL rule for the API server. `hookline check` runs the same rules.
pub(crate) fn rule(rule: impl Into<String>, message: impl Into<String>) -> impl FnMut(&mut Schema) {
    let entry = json!({"rule": rule.into(), "message": message.into()});
    move |schema| {
        let rules = schema
            .ensure_object()
            .entry("x-kubernetes-validations")
            .or_insert(json!([]));
        rules
            .as_array_mut()
            .expect("rules are a list")
            .push(entry.clone());
    }
}

pub(crate) fn one_of(a: &str, b: &str) -> impl FnMut(&mut Schema) {
    rule(
        format!("has(self.{a}) != has(self.{b})"),
        format!("set exactly one of {a} and {b}"),
    )
}

pub(crate) fn one_among<const N: usize>(fields: [&str; N]) -> impl FnMut(&mut Schema) {
    let counts = fields.map(|field| format!("(has(self.{field}) ? 1 : 0)"));
    let (others, last) = (fields[..N - 1].join(", "), fields[N - 1]);
    rule(
        format!("{} == 1", counts.join(" + ")),
        format!("set exactly one of {others} and {last}"),
    )
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Stops fields from being changed, added or removed.
pub(crate) fn frozen(fields: &[&str], message: &str) -> impl FnMut(&mut Schema) {
    let same = |f| {
        format!("(has(self.{f}) ? has(oldSelf.{f}) && self.{f} == oldSelf.{f} : !has(oldSelf.{f}))")
    };
    rule(
        fields.iter().map(same).collect::<Vec<_>>().join(" && "),
        message,
    )
}
