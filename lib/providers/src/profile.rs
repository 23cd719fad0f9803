//! Everything Hookline knows about one provider.

use std::borrow::Cow;
use std::time::Duration;

use hookline_crds::{AccountFormat, Algorithm, OtherBody, Provider};
use http::{HeaderMap, HeaderName};
use jiff::tz::TimeZone;
use sha2::{Digest, Sha256};

use crate::batch::Batch;
use crate::content::Part;
use crate::handshake::Handshake;
use crate::identity::{Fields, canonical};
use crate::inflate::MAX_UNVERIFIED_BYTES;
use crate::records::RecordRule;
use crate::remove::remove;
use crate::scheme::Scheme;
use crate::text::Values;
use crate::token::{self, TokenDigest};
use crate::{Answer, Body, Identity, Key, Record, Refusal, Sample, SecretError, Sensitive};

/// A header named with one of these is not metadata, even under the provider's prefix.
const CONFIDENTIAL: [&str; 8] = [
    "signature",
    "hmac",
    "token",
    "secret",
    "password",
    "api-key",
    "authorization",
    "cookie",
];
/// These describe the connection that a request came on.
const TRANSPORT: [&str; 10] = [
    "host",
    "content-encoding",
    "content-length",
    "transfer-encoding",
    "connection",
    "keep-alive",
    "upgrade",
    "expect",
    "te",
    "trailer",
];
/// Marks an event that Hookline has made of an item of another, so no sender may set it.
pub const ITEM_HEADER: &str = "hookline-item";

#[derive(Clone, Debug)]
pub struct Profile {
    pub(crate) provider: Provider,
    /// A request is read in the first dialect whose signature header it has, and in no other.
    /// Hookline signs in the first.
    pub(crate) dialects: Vec<Dialect>,
    /// The headers that are always kept: the content type, and those that identify an event.
    pub(crate) labels: Vec<HeaderName>,
    /// Further lower-case header names to keep; a final `*` stands for any ending.
    pub(crate) metadata: Vec<String>,
    pub(crate) retry_window: Duration,
    pub(crate) retries: bool,
    pub(crate) other_body: OtherBody,
    /// Paths that are left out when two bodies are compared.
    pub(crate) changes_on_retry: Vec<String>,
    /// Paths whose values are never stored: a token, and those of `removeFromBody`.
    pub(crate) secret_paths: Vec<String>,
    pub(crate) always_names_account: bool,
    pub(crate) account_format: AccountFormat,
    pub(crate) record: Option<RecordRule>,
    /// For times that say nothing of their zone.
    pub(crate) zone: TimeZone,
    pub(crate) batch: Option<Batch>,
    pub(crate) handshakes: Vec<Handshake>,
    pub(crate) handshake_token: Option<TokenDigest>,
    pub(crate) public_url: String,
    pub(crate) answer: Answer,
    pub(crate) silent_refusals: bool,
    pub(crate) sample: Sample,
    pub(crate) sensitive: Sensitive,
}

/// One family of header names.
#[derive(Clone, Debug)]
pub(crate) struct Dialect {
    pub scheme: Scheme,
    pub fields: Fields,
}

impl Profile {
    /// Reads versions that say nothing of their zone in this one, rather than the provider's usual
    /// one.
    pub fn in_zone(self, zone: TimeZone) -> Self {
        Self { zone, ..self }
    }

    /// Gives it the URL that the provider knows, which it needs if it [signs it](Self::signs_url).
    pub fn at_url(self, public_url: String) -> Self {
        Self { public_url, ..self }
    }

    pub fn with_handshake_token(self, token: &[u8]) -> Self {
        Self {
            handshake_token: Some(token::digest(token)),
            ..self
        }
    }

    /// The provider as a manifest spells it.
    pub fn name(&self) -> &'static str {
        self.provider.name()
    }

    /// Prepares a secret, less its trailing line ends.
    pub fn key(&self, secret: impl AsRef<[u8]>) -> Result<Key, SecretError> {
        let mut secret = secret.as_ref();
        while let [rest @ .., b'\r' | b'\n'] = secret {
            secret = rest;
        }
        Key::new(self.scheme().key_kind(), secret)
    }

    pub fn signs_url(&self) -> bool {
        self.scheme().content.has(&Part::Url)
    }

    pub fn signed_url(&self) -> Option<&str> {
        self.signs_url().then_some(&self.public_url)
    }

    pub fn has_handshake_token(&self) -> bool {
        self.handshakes.iter().any(|it| it.token.is_some())
    }

    /// Whether the sender may wait to be asked for its password.
    pub fn is_basic(&self) -> bool {
        self.scheme().algorithm == Algorithm::Basic
    }

    /// Whether verifying parses the body, which takes many times as long as hashing it.
    pub fn parses_to_verify(&self) -> bool {
        self.scheme().reads_body()
    }

    pub fn has_public_key(&self) -> bool {
        self.scheme().has_public_key()
    }

    /// The largest body to accept, of a source that allows `wanted`.
    pub fn max_body_size(&self, wanted: usize) -> usize {
        if self.parses_to_verify() || self.has_public_key() {
            wanted.min(MAX_UNVERIFIED_BYTES)
        } else {
            wanted
        }
    }

    /// The events in a request's body.
    pub fn split(&self, body: &Body) -> Result<Vec<Body>, Refusal> {
        match &self.batch {
            Some(batch) => batch.split(body),
            None => Ok(vec![body.clone()]),
        }
    }

    pub fn is_batched(&self) -> bool {
        self.batch.is_some()
    }

    /// Reads the body only if the provider puts part of the identity there.
    pub fn identify<'a>(&self, headers: &'a HeaderMap, body: &'a Body) -> Identity<'a> {
        self.identify_in(headers, body, body)
    }

    /// As [`Self::identify`], for an event that was [split](Self::split) from `batch`.
    pub fn identify_in<'a>(
        &self,
        headers: &'a HeaderMap,
        body: &'a Body,
        batch: &'a Body,
    ) -> Identity<'a> {
        let values = Values {
            headers,
            batch,
            ..Values::of_body(body)
        };
        let identity = self.dialect(headers).fields.read(values);
        Identity {
            account: identity
                .account
                .map(|it| canonical(self.account_format, it)),
            ..identity
        }
    }

    /// An account as [`Self::identify`] spells it. Pass configured accounts through this before
    /// comparing.
    pub fn canonical_account<'a>(&self, account: &'a str) -> Cow<'a, str> {
        canonical(self.account_format, account.into())
    }

    /// What the event is about, if the body says.
    pub fn entity(&self, topic: &str, body: &Body) -> Option<Record> {
        self.record.as_ref()?.read(topic, body, &self.zone)
    }

    /// How long an identical body without an id may be a repeat.
    pub fn retry_window(&self) -> Duration {
        self.retry_window
    }

    /// Whether the provider sends an event again after a failure, and so perhaps after later ones.
    pub fn retries(&self) -> bool {
        self.retries
    }

    pub fn other_body(&self) -> OtherBody {
        self.other_body
    }

    /// A hash of an event that is the same in each attempt, if the body itself is not.
    pub fn digest_across_retries(&self, body: &Body) -> Option<String> {
        if self.changes_on_retry.is_empty() {
            return None;
        }
        let lasting = remove(body, &self.changes_on_retry, None);
        Some(hex::encode(&Sha256::digest(lasting.bytes())[..16]))
    }

    pub(crate) fn without_secrets(&self, whole: &Body) -> Body {
        remove(whole, &self.secret_paths, self.batch.as_ref())
    }

    /// Whether a request that names no account has been tampered with.
    pub fn always_names_account(&self) -> bool {
        self.always_names_account
    }

    /// Whether a header is stored with the event and forwarded to targets.
    pub fn is_metadata(&self, name: &HeaderName) -> bool {
        let text = name.as_str();
        let listed = |pattern: &String| {
            pattern
                .strip_suffix('*')
                .map_or(text == pattern, |start| text.starts_with(start))
        };
        self.labels.contains(name)
            || self.metadata.iter().any(listed) && !is_withheld(&self.dialects, name)
    }

    /// Whether a header is the content type, or one that identifies an event.
    pub fn is_label(&self, name: &HeaderName) -> bool {
        self.labels.contains(name)
    }

    /// The places in a body that an event's id, topic and account are read from.
    pub fn identity_paths(&self) -> impl Iterator<Item = &str> {
        self.dialects.iter().flat_map(|it| it.fields.body_paths())
    }

    /// Empty unless its preset lists them.
    pub fn sensitive(&self) -> &Sensitive {
        &self.sensitive
    }

    /// The answer to a request whose events are stored.
    pub fn answer(&self) -> &Answer {
        &self.answer
    }

    /// Whether a refusal must have no body.
    pub fn has_silent_refusals(&self) -> bool {
        self.silent_refusals
    }

    pub fn sample(&self) -> &Sample {
        &self.sample
    }

    /// Dialects differ only in their names, so the first speaks for all.
    pub(crate) fn scheme(&self) -> &Scheme {
        &self.dialects[0].scheme
    }

    pub(crate) fn dialect(&self, headers: &HeaderMap) -> &Dialect {
        let is_used = |dialect: &&Dialect| {
            let header = dialect.scheme.place.header();
            header.is_some_and(|name| headers.contains_key(name))
        };
        self.dialects
            .iter()
            .find(is_used)
            .unwrap_or(&self.dialects[0])
    }
}

pub(crate) fn is_withheld(dialects: &[Dialect], name: &HeaderName) -> bool {
    dialects.iter().any(|dialect| dialect.scheme.owns(name)) || never_forwarded(name.as_str())
}

pub(crate) fn never_forwarded(header: &str) -> bool {
    CONFIDENTIAL.iter().any(|word| header.contains(word))
        || TRANSPORT.contains(&header)
        || header == ITEM_HEADER
}
