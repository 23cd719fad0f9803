//! Entries of the audit log, and selections, in words.

use crate::words::{counted, decimal, instant, number};
use hookline_api::Change;
use hookline_store::{Selector, State};
use serde::Deserialize;
use serde_json::{Value, json};

/// What a subject says in place of text that may quote a payload.
const WITHHELD: [&str; 2] = ["by error text", "by search"];

/// Those of a replay that are not the defaults.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Options {
    to_target: Option<String>,
    new_key: bool,
    per_second: Option<f64>,
    canary_count: Option<u32>,
    max_failure_percent: Option<u32>,
}

pub fn of(change: &Change) -> String {
    let subject = &change.subject;
    let verb = match &*change.action {
        "replay" => {
            let name = subject.split(' ').next().unwrap_or_default();
            return format!("Started replay {name} of {}", selected(change));
        }
        "discard" if subject.starts_with("dead letters") => {
            return format!("Discarded {}", selected(change));
        }
        "resolve" if subject.starts_with("dead letters") => {
            return format!("Resolved {}", selected(change));
        }
        "discard" => "Discarded",
        "resolve" => "Resolved",
        "approve" => "Approved",
        "reject" => "Rejected",
        "suspend" => "Suspended",
        "resume" => "Resumed",
        "stop" => "Stopped",
        "backfill" => "Started a backfill of",
        "subscribe" => "Subscribed",
        "erase" => "Asked to erase",
        "diff" => "Tried a changed manifest on",
        "listen" => "Listened to",
        "read" => "Read the whole payload of",
        other => other,
    };
    format!("{verb} {subject}")
}

/// The subject of a bulk change holds its selector and its options as one JSON object.
fn selected(change: &Change) -> String {
    let subject = &change.subject;
    let object = subject.find('{').zip(subject.rfind('}'));
    let object = object.and_then(|(start, end)| subject.get(start..=end));
    let object = object.and_then(|text| serde_json::from_str::<Value>(text).ok());
    let mut object = object.unwrap_or(json!({}));
    if object["state"].is_null() {
        object["state"] = json!(State::DeadLettered);
    }
    let selector = Selector::deserialize(&object).unwrap_or_default();
    let mut phrases = vec![selection(&selector, change.count)];
    let ending = subject.rsplit('}').next().unwrap_or_default();
    let ways = WITHHELD.iter().filter(|way| ending.contains(**way));
    phrases.extend(ways.map(|way| format!("chosen {way}")));
    phrases.extend(Options::deserialize(&object).unwrap_or_default().phrases());
    phrases.join(", ")
}

/// `406 dead letters, for target erp, on topic orders/*`.
pub fn selection(selector: &Selector, count: Option<u64>) -> String {
    let noun = match selector.state {
        State::DeadLettered => "dead letter",
        State::Delivered => "delivered event",
        State::Skipped => "skipped event",
        State::Unrouted => "unrouted event",
        State::Conflict => "conflicting event",
    };
    let list = |values: &Option<Vec<String>>| values.as_ref().map(|all| all.join(" or "));
    let ids = selector.ids.as_ref();
    let ids = ids.map(|ids| Vec::from_iter(ids.iter().map(i64::to_string)));
    let conditions = [
        ("with id", list(&ids)),
        ("for target", list(&selector.targets)),
        ("from source", list(&selector.sources)),
        ("on topic", list(&selector.topics).map(|it| unescaped(&it))),
        ("of account", list(&selector.accounts)),
        ("since", selector.since.map(instant)),
        ("until", selector.until.map(instant)),
        ("found by", selector.find.clone()),
        ("where", selector.condition.clone()),
        ("with reason", selector.reason.clone()),
        ("with cause", selector.cause.clone()),
        ("with an error that has", selector.error_contains.clone()),
    ];
    let mut text = count.map_or(format!("{noun}s"), |count| counted(count, noun));
    for (name, value) in conditions {
        text.extend(value.map(|value| format!(", {name} {value}")));
    }
    text
}

/// A LIKE pattern as it was typed.
fn unescaped(pattern: &str) -> String {
    let (mut letters, mut typed) = (pattern.chars(), String::new());
    while let Some(letter) = letters.next() {
        match letter {
            '%' => typed.push('*'),
            '\\' => typed.extend(letters.next()),
            _ => typed.push(letter),
        }
    }
    typed
}

impl Options {
    fn phrases(self) -> impl Iterator<Item = String> {
        let (canaries, ceiling) = (self.canary_count, self.max_failure_percent);
        let phrases = [
            self.to_target.map(|name| format!("sent to {name}")),
            self.new_key.then(|| "with new idempotency keys".into()),
            self.per_second
                .map(|rate| format!("at most {} a second", decimal(rate))),
            canaries.map(|count| format!("with {} as canaries", number(count.into()))),
            ceiling.map(|percent| format!("halting above {percent}% failures")),
        ];
        phrases.into_iter().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sentence(action: &str, subject: &str, count: Option<u64>) -> String {
        let change = json!({
            "id": "1", "at": "2027-01-01T00:00:00Z", "actor": "admin token",
            "action": action, "subject": subject, "count": count,
        });
        of(&serde_json::from_value(change).unwrap())
    }

    #[test]
    fn a_selector_and_its_options_become_words() {
        let replay = r#"fix {"state": "Delivered", "topics": ["draft\\_orders/%"], "new_key": true, "per_second": 0.5}"#;
        assert_eq!(
            sentence("replay", replay, Some(1406)),
            "Started replay fix of 1,406 delivered events, on topic draft_orders/*, \
             with new idempotency keys, at most 0.5 a second"
        );
        let discard = r#"dead letters {"targets": ["erp"]} by error text"#;
        assert_eq!(
            sentence("discard", discard, Some(3)),
            "Discarded 3 dead letters, for target erp, chosen by error text"
        );
        assert_eq!(
            sentence("resolve", "dead letters", Some(2)),
            "Resolved 2 dead letters"
        );
        assert_eq!(
            sentence("resolve", "dead letter 7", Some(1)),
            "Resolved dead letter 7"
        );
    }
}
