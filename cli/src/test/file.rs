//! A file of tests, as people write it.

use anyhow::{Result, bail};
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;

const OUTCOMES: &[&str] = &[
    "sent",
    "held",
    "waiting",
    "failed",
    "not_routed",
    "filter",
    "superseded",
    "unchanged",
    "repeat",
    "debounced",
    "split",
    "no_items",
    "duplicate",
    "conflict",
    "refused",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestFile {
    pub tests: Vec<Test>,
}

/// Each starts with a pipeline that has had no event.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Test {
    pub name: String,
    /// Its events come at one moment, unless they have `after`. Otherwise they are then too far apart
    /// to be debounced.
    #[serde(default)]
    pub burst: bool,
    pub events: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Step {
    pub source: Option<String>,
    pub topic: Option<String>,
    pub account: Option<String>,
    /// How long after the one before it comes.
    pub after: Option<String>,
    /// The webhook id. Each event has its own unless it is given.
    pub id: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// A string is the body as it stands, and anything else is written as JSON.
    pub body: Option<Value>,
    /// Relative to the file of tests.
    pub body_file: Option<PathBuf>,
    /// By target. One that is left out must not be called, and must not fail.
    #[serde(deserialize_with = "short_or_long")]
    pub expect: BTreeMap<String, Expected>,
}

/// Fields that are left out may have any value.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Expected {
    #[serde(default = "sent")]
    pub outcome: String,
    /// A part of the error, or of the reason for a hold.
    pub reason: Option<String>,
    method: Option<String>,
    path: Option<String>,
    subject: Option<String>,
    topic: Option<String>,
    key: Option<String>,
    group: Option<String>,
    content_type: Option<String>,
    /// Those that expressions give, by lower-case name.
    headers: Option<BTreeMap<String, String>>,
    idempotency_key: Option<String>,
    pub cost: Option<Value>,
    body: Option<Value>,
    /// What becomes of each item, under `forEach`.
    #[serde(skip)]
    pub items: Option<Vec<Expected>>,
}

fn sent() -> String {
    "sent".into()
}

fn short_or_long<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<BTreeMap<String, Expected>, D::Error> {
    let mut targets = BTreeMap::new();
    for (target, value) in BTreeMap::<String, Value>::deserialize(from)? {
        let expected =
            read(value).map_err(|error| D::Error::custom(format!("{target}: {error}")))?;
        targets.insert(target, expected);
    }
    Ok(targets)
}

/// From an outcome, from fields, or from a list with one of those for each item.
fn read(value: Value) -> Result<Expected> {
    let expected = match value {
        Value::String(outcome) => Expected {
            outcome,
            ..Expected::default()
        },
        Value::Array(items) => Expected {
            outcome: "split".into(),
            items: Some(items.into_iter().map(read).collect::<Result<_>>()?),
            ..Expected::default()
        },
        long => serde_json::from_value(long)?,
    };
    if !OUTCOMES.contains(&&*expected.outcome) {
        bail!(
            "the outcome {:?} is not one of {}",
            expected.outcome,
            OUTCOMES.join(", ")
        );
    }
    Ok(expected)
}

/// Whether a file holds tests rather than a manifest.
pub fn holds_tests(text: &str) -> bool {
    let has_key = serde_yaml::from_str::<Value>(text).map(|file| file.get("tests").is_some());
    has_key.unwrap_or_else(|_| text.lines().any(|line| line.starts_with("tests:")))
}
