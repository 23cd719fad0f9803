//! What a target gets for an event, as a document, and how two such documents differ.

use hookline_guards::approval::appended_path;
use hookline_guards::trial::Outcome;
use hookline_pipeline::{Address, Call, Target};
use reqwest::header::HeaderValue;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const LONGEST_VALUE: usize = 120;

/// `body` is JSON where the call's is, and otherwise text.
pub fn describe(target: &Target, outcome: &Outcome) -> Value {
    let mut document = describe_without_body(target, outcome);
    if let Outcome::Called(call) = outcome {
        let as_text = |_| String::from_utf8_lossy(&call.body).into();
        document["body"] = serde_json::from_slice(&call.body).unwrap_or_else(as_text);
    }
    if let Outcome::Split(items) = outcome {
        document["items"] = items.iter().map(|(_, it)| describe(target, it)).collect();
    }
    document
}

pub fn describe_without_body(target: &Target, outcome: &Outcome) -> Value {
    match outcome {
        Outcome::NotRouted | Outcome::Skipped(_) => json!({"outcome": outcome.name()}),
        Outcome::Split(items) => {
            let items = items
                .iter()
                .map(|(_, it)| describe_without_body(target, it));
            json!({"outcome": outcome.name(), "items": Value::from_iter(items)})
        }
        Outcome::Waiting(reason) => json!({"outcome": outcome.name(), "reason": reason}),
        Outcome::Failed(error) => json!({"outcome": outcome.name(), "reason": error.to_string()}),
        Outcome::Called(call) => {
            let path = match &call.address {
                Address::Http(..) => appended_path(target, call),
                _ => None,
            };
            let mut document = json!({
                "outcome": outcome.name(),
                "reason": call.hold.as_ref().map(ToString::to_string),
                "method": call.address.method(),
                "path": path,
                "subject": null,
                "contentType": call.content_type.as_ref().map(text),
                "headers": headers(call),
                "idempotencyKey": call.idempotency_key.as_ref().map(text),
                "inBatch": target.batch.is_some(),
                "cost": call.cost.map(|cost| cost.normalize().to_string()),
            });
            for (name, part) in call.address.queue_parts() {
                document[name] = json!(part);
            }
            document
        }
    }
}

/// Those that expressions give, by lower-case name.
pub fn headers(call: &Call) -> BTreeMap<&str, String> {
    let headers = call.headers.iter();
    headers
        .map(|(name, value)| (name.as_str(), text(value)))
        .collect()
}

pub fn text(value: &HeaderValue) -> String {
    String::from_utf8_lossy(value.as_bytes()).into_owned()
}

/// One place at which two documents differ, with each one's value there.
#[derive(Debug, PartialEq, serde::Serialize)]
pub struct Difference {
    pub path: String,
    pub before: String,
    pub after: String,
}

pub fn differences(path: &str, before: Option<&Value>, after: Option<&Value>) -> Vec<Difference> {
    match (before, after) {
        _ if before == after => Vec::new(),
        (Some(Value::Object(before)), Some(Value::Object(after))) => {
            let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
            let dot = if path.is_empty() { "" } else { "." };
            let within = |name: &String| {
                differences(
                    &format!("{path}{dot}{name}"),
                    before.get(name),
                    after.get(name),
                )
            };
            names.into_iter().flat_map(within).collect()
        }
        (Some(Value::Array(before)), Some(Value::Array(after))) => {
            let within = |index: usize| {
                differences(
                    &format!("{path}[{index}]"),
                    before.get(index),
                    after.get(index),
                )
            };
            (0..before.len().max(after.len()))
                .flat_map(within)
                .collect()
        }
        _ => vec![Difference {
            path: path.into(),
            before: brief(before),
            after: brief(after),
        }],
    }
}

fn brief(value: Option<&Value>) -> String {
    let text = value.map_or("nothing".into(), Value::to_string);
    match text.char_indices().nth(LONGEST_VALUE) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
