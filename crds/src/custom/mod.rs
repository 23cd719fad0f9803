//! `spec.sources[].custom`: how a provider signs and identifies its webhooks. Presets are written
//! in it too.

mod parts;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::parts::*;
use crate::formats::{DURATION, HEADER_NAME};
use crate::{is_default, one_among};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = one_among(["header", "query", "body"]))]
pub struct CustomSpec {
    /// The header that holds the signature or token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128), pattern(HEADER_NAME))]
    pub header: Option<String>,
    /// The parameter of the URL that holds it instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub query: Option<String>,
    /// The path into the body that holds it instead. In a batch, each event has its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub body: Option<String>,
    /// How a request proves its sender. `Hmac` if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub algorithm: Algorithm,
    /// What precedes a signature, such as `sha256=`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub prefix: Option<String>,
    /// What divides the header, if it is a list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 8))]
    pub separator: Option<String>,
    /// What is signed: text with `{body}`, `{timestamp}`, `{header:NAME}`, `{body:PATH}`, `{url}`,
    /// `{form}`, `{line:NAME}`, `{crc32}` and `{secret}`. The body if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048))]
    pub signed_content: Option<String>,
    /// The hash inside the HMAC or the RSA signature.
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
    /// Where the public key is fetched from, if the provider names it in each request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate: Option<CertificateSpec>,
    /// Where the events are, if a request can hold several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<BatchSpec>,
    /// Where the id is that stays the same on retries. If absent, duplicates are told by their bodies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<Location>,
    /// What a request is that has a known id, but another body. `Conflict` if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub same_id_other_body: OtherBody,
    /// Paths whose values differ from one attempt to the next, such as a count of them. They are left
    /// out when `NewEvent` compares bodies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8), inner(length(min = 1, max = 256)))]
    pub changes_on_retry: Vec<String>,
    /// Paths whose values become null once the request is verified, such as a signature that would
    /// vouch for any event.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8), inner(length(min = 1, max = 256)))]
    pub remove_from_body: Vec<String>,
    /// Where the topic is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<Location>,
    /// Where the account is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<Location>,
    /// How accounts are spelt before they are compared. `Text` if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub account_format: AccountFormat,
    /// Every request names its account, so `accounts` refuses one that does not.
    #[serde(default, skip_serializing_if = "is_default")]
    pub always_names_account: bool,
    /// Where the API version is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api_version: Option<Location>,
    /// Which record an event is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entity: Option<RecordSpec>,
    /// Further headers to store and forward. A final `*` stands for any ending.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(max = 128), pattern(HEADER_NAME)))]
    pub forward_headers: Vec<String>,
    /// How long an identical body without an id is a duplicate. 72h if absent; with 0s, never.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), pattern(DURATION))]
    pub retry_window: Option<String>,
    /// The provider sends no event again after a failure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub never_retries: bool,
    /// The requests by which the provider checks a URL. They are answered, and not stored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 4))]
    pub handshakes: Vec<HandshakeSpec>,
    /// The answer to a stored event. An empty 200 if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<AnswerSpec>,
    /// A refusal has no body.
    #[serde(default, skip_serializing_if = "is_default")]
    pub silent_refusals: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Algorithm {
    #[default]
    Hmac,
    // SHA-256 of the secret followed by the content.
    PrefixedSha256,
    Token,
    Basic,
    Ed25519,
    Ecdsa,
    Rsa,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OtherBody {
    #[default]
    Conflict,
    Duplicate,
    NewEvent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AccountFormat {
    #[default]
    Text,
    Lowercase,
    // In lower case, without scheme or final slash.
    Site,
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
    // Text in which HTML's special characters may be escaped.
    Html,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = one_among(["header", "prefix", "body"]))]
pub struct TimestampSpec {
    /// A header of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128), pattern(HEADER_NAME))]
    pub header: Option<String>,
    /// What precedes it in the signature's header, such as `ts=`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    pub prefix: Option<String>,
    /// A path into the body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub body: Option<String>,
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
#[schemars(transform = one_among(["header", "body", "text"]))]
pub struct Location {
    /// A header.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 128), pattern(HEADER_NAME))]
    pub header: Option<String>,
    /// A dotted path into the body, such as `data.id` or `entry.0.id`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub body: Option<String>,
    /// Text with `{header:NAME}`, `{body:PATH}` and `{batch:PATH}`. Of several, divided by ` | `, the
    /// first counts whose values are all there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub text: Option<String>,
}
