//! `spec.sources[].custom`: any HMAC scheme.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::formats::{DURATION, HEADER_NAME};
use crate::one_of;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CustomSpec {
    /// The header that holds the signature.
    #[schemars(length(max = 128), pattern(HEADER_NAME))]
    pub header: String,
    /// What precedes a signature, such as `sha256=`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub prefix: Option<String>,
    /// What divides the header, if it is a list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 8))]
    pub separator: Option<String>,
    /// What is signed: text with `{body}`, `{timestamp}` and `{header:NAME}`. The body if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048))]
    pub signed_content: Option<String>,
    /// The hash inside the HMAC.
    #[serde(default)]
    pub hash: Hash,
    /// How the signature is written.
    #[serde(default)]
    pub encoding: Encoding,
    /// How the secret's text becomes the key.
    #[serde(default)]
    pub key_format: KeyFormat,
    /// Where the signed time is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<TimestampSpec>,
    /// Where the id is that stays the same on retries. If absent, duplicates are told by their bodies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<Location>,
    /// Where the topic is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<Location>,
    /// Where the account is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<Location>,
    /// Further headers to store and forward. A final `*` stands for any ending.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(max = 128), pattern(HEADER_NAME)))]
    pub forward_headers: Vec<String>,
    /// How long an identical body without an id is a duplicate. 72h if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), pattern(DURATION))]
    pub retry_window: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Hash {
    Sha1,
    #[default]
    Sha256,
    Sha512,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Encoding {
    #[default]
    Hex,
    Base64,
    Base64Url,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum KeyFormat {
    #[default]
    Text,
    Base64,
    Hex,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = one_of("header", "prefix"))]
pub struct TimestampSpec {
    /// A header of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128), pattern(HEADER_NAME))]
    pub header: Option<String>,
    /// What precedes it in the signature's header, such as `ts=`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    pub prefix: Option<String>,
    /// How it is written.
    #[serde(default)]
    pub format: TimestampFormat,
    /// How far from the present it may be, either way. 5m if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), pattern(DURATION))]
    pub tolerance: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum TimestampFormat {
    #[default]
    Seconds,
    Milliseconds,
    Rfc3339,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = one_of("header", "body"))]
pub struct Location {
    /// A header.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128), pattern(HEADER_NAME))]
    pub header: Option<String>,
    /// A dotted path into a JSON body, such as `data.id`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub body: Option<String>,
}
