//! How each kind of text is sealed. A form leaves readable just what SQL needs of it.

use super::cause_of;
use hookline_seal::Keyring;
use regex::Regex;
use sha2::{Digest, Sha256};
use std::sync::LazyLock;

/// Without a key, each gives the text as it is.
pub type Form = fn(&Keyring, &str) -> String;
/// The form of the text under each field of a JSON document. `None` leaves it readable.
pub type Fields = fn(&str) -> Option<Form>;

/// An HTTP status, or the name of a rule.
static HEAD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:HTTP [0-9]+|[a-z][A-Za-z.]*(?:\[#\])?:)").expect("it is valid")
});

pub fn text(keys: &Keyring, text: &str) -> String {
    keys.seal_text(text)
}

/// Its head and a colon stay readable, for messages that must quote no response.
pub fn cause(keys: &Keyring, cause: &str) -> String {
    if keys.is_empty() {
        return cause.into();
    }
    let head = HEAD.find(cause).map_or("", |head| head.as_str());
    format!("{}:{}", head.trim_end_matches(':'), keys.seal_text(cause))
}

/// Its cause comes first, for `cause_of` in causes.sql.
pub fn error(keys: &Keyring, error: &str) -> String {
    if keys.is_empty() {
        return error.into();
    }
    cause(keys, &cause_of(error)) + &keys.seal_text(error)
}

/// Only what follows a colon can quote a payload.
pub fn hold_reason(keys: &Keyring, reason: &str) -> String {
    match reason.split_once(':') {
        Some((head, _)) if !keys.is_empty() => {
            let cause = keys.seal_text(&cause_of(reason));
            format!("{head}:{cause}{}", keys.seal_text(reason))
        }
        _ => reason.into(),
    }
}

/// Its digest comes first, for `key_digest` in admission.sql. If it ends as a replay's new key does,
/// the digest of the rest follows, for `stem_digest`.
pub fn idempotency_key(keys: &Keyring, key: &str) -> String {
    if keys.is_empty() || key.is_empty() {
        return key.into();
    }
    let is_suffix = |end: &str| end.len() == 8 && end.bytes().all(|it| it.is_ascii_hexdigit());
    let stem = key.rsplit_once('-').filter(|(_, end)| is_suffix(end));
    let digested = [key].into_iter().chain(stem.map(|(stem, _)| stem));
    let digests: String = digested.map(|it| hex::encode(Sha256::digest(it))).collect();
    digests + &keys.seal_text(key)
}

/// A time or a number stays readable, so that a lost key does not stop its entity for good.
pub fn version(keys: &Keyring, version: &str) -> String {
    match version.chars().all(|it| "0123456789TZ:.+-".contains(it)) {
        true => version.into(),
        false => keys.seal_text(version),
    }
}

pub fn of_report(field: &str) -> Option<Form> {
    match field {
        "error" => Some(error),
        "answer" => Some(text),
        "version" => Some(version),
        _ => None,
    }
}

pub fn of_admission(field: &str) -> Option<Form> {
    (field == "key").then_some(idempotency_key)
}

pub fn of_held_request(field: &str) -> Option<Form> {
    match field {
        "method" | "cost" | "fingerprint" => None,
        "idempotency_key" => Some(idempotency_key),
        _ => Some(text),
    }
}

pub fn of_selector(field: &str) -> Option<Form> {
    match field {
        "cause" => Some(cause),
        "error_contains" | "find" | "where" => Some(text),
        _ => None,
    }
}

pub fn of_trouble(field: &str) -> Option<Form> {
    (field == "text").then_some(text)
}

pub fn of_list(_: &str) -> Option<Form> {
    Some(text)
}
