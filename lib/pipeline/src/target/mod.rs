//! Where events go.

mod address;
mod batch;
mod body;
mod destination;
mod headers;
mod items;
mod kafka;
mod nats;
mod oauth2;
mod path;
mod plan;
mod revision;
mod routing;
mod sqs;
#[cfg(test)]
mod tests;
mod timing;
mod tls;

use std::sync::LazyLock;
use std::time::Duration;

use hookline_crds::{BudgetSpec, Ordering, Payload, RepeatPolicy, TargetSpec, WebhookPipelineSpec};
use hookline_providers::{Key, Profile, profiles};
use http::{HeaderMap, HeaderName, HeaderValue};
use jiff::Timestamp;
use rust_decimal::Decimal;

pub use self::address::Address;
pub use self::batch::Batch;
pub use self::destination::{Destination, Http};
pub use self::items::{ITEM, item_of};
pub use self::kafka::{Kafka, KafkaLogin, KafkaTls};
pub use self::nats::{Nats, NatsLogin};
pub use self::oauth2::OAuth2;
use self::plan::Rules;
pub use self::plan::{Call, Hold, Plan};
pub use self::routing::Routing;
pub use self::sqs::{AwsKeys, Sqs};
pub use self::timing::Debounce;
pub use self::tls::Tls;
use crate::checker::Checker;
use crate::error::suggestion;
use crate::{Breaker, PerAccount, RateLimit, Responses, Retry, Source, Topics, compile_breaker};

/// A worker that is told to stop waits for its calls, so they cannot be allowed much longer.
const MAX_TIMEOUT: Duration = Duration::from_mins(10);

static SIGNER: LazyLock<Profile> = LazyLock::new(profiles::standard_webhooks);

pub struct Target {
    pub name: String,
    pub destination: Destination,
    /// Whether this target or the whole pipeline is suspended.
    pub suspend: bool,
    /// The same for two specs that would make the same calls.
    pub revision: String,
    pub routing: Routing,
    pub ordering: Ordering,
    /// How long a new event waits: `delay`, or the `quiet` of `debounce`.
    pub delay: Option<Duration>,
    pub debounce: Option<Debounce>,
    pub batch: Option<Batch>,
    pub payload: Payload,
    pub repeat_policy: RepeatPolicy,
    /// Whether calls carry a [fingerprint](Call::fingerprint).
    pub only_if_changed: bool,
    /// The headers with a fixed value. They replace any of the provider's with the same name.
    pub headers: HeaderMap,
    pub signing_keys: Vec<Key>,
    /// Whether calls are signed as the event's provider would sign them.
    pub forwards_signature: bool,
    pub tls: Option<Tls>,
    pub timeout: Duration,
    pub retry: Retry,
    pub responses: Responses,
    pub max_concurrency: u32,
    pub rate_limit: Option<RateLimit>,
    pub per_account: PerAccount,
    /// None if it is disabled.
    pub breaker: Option<Breaker>,
    pub budget: Option<Budget>,
    rules: Rules,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub limit: Decimal,
    pub per: Duration,
}

impl Target {
    pub(crate) fn compile(
        spec: &TargetSpec,
        pipeline: &WebhookPipelineSpec,
        sources: &[Source],
        at: &Checker,
    ) -> Option<Self> {
        let (for_rules, for_answers): (&[&str], &[&str]) = match spec.for_each {
            Some(_) => (items::VARIABLES, &["response", "item", "index"]),
            None => (&[], &["response"]),
        };
        let at = &at.with_variables(for_rules);
        check_sources(spec, pipeline, at);
        Topics::compile(&spec.topics, &at.at("topics"));
        at.at("accounts").accounts(&spec.accounts);
        let routing = Routing::of(spec);
        let per_account = spec.per_account.clone().unwrap_or_default();
        let destination = Destination::compile(spec, at);
        let timeout = at.at("timeout").duration(&spec.timeout);
        at.at("timeout")
            .require(timeout <= MAX_TIMEOUT, "must be at most 10m");
        let taken = Vec::from_iter(sources.iter().filter(|it| routing.takes_source(&it.name)));
        if spec.forward_signature {
            check_forwarding(spec, &taken, &at.at("forwardSignature"));
        }
        let (fixed_headers, header_rules) = headers::compile(spec, &taken, &at.at("headers"));
        let (delay, debounce) = timing::compile(spec, at);
        Some(Self {
            name: spec.name.clone(),
            suspend: spec.suspend || pipeline.suspend,
            revision: revision::of(spec, pipeline, &routing, at),
            routing,
            ordering: spec.ordering,
            delay,
            debounce,
            batch: Batch::compile(spec, &at.at("batch")),
            payload: spec.payload,
            repeat_policy: spec.repeat_policy,
            only_if_changed: !spec.only_if_changed.is_empty(),
            headers: fixed_headers,
            signing_keys: at
                .at("signingSecretRefs")
                .each(&spec.signing_secret_refs, |reference, at| {
                    at.accept(SIGNER.key(at.secret(reference)?))
                }),
            forwards_signature: spec.forward_signature,
            tls: spec
                .tls
                .as_ref()
                .map(|tls| Tls::compile(tls, &at.at("tls"))),
            timeout,
            retry: Retry::compile(&spec.retry, &at.at("retry")),
            responses: Responses::compile(
                &spec.responses.clone().unwrap_or_default(),
                &at.at("responses").with_variables(for_answers),
            ),
            max_concurrency: spec.max_concurrency,
            rate_limit: spec
                .rate_limit
                .as_ref()
                .map(|limit| RateLimit::compile(limit, &at.at("rateLimit"))),
            per_account: PerAccount::compile(&per_account, &at.at("perAccount")),
            breaker: compile_breaker(&spec.circuit_breaker, &at.at("circuitBreaker")),
            budget: spec
                .budget
                .as_ref()
                .and_then(|budget| Budget::compile(budget, &at.at("budget"))),
            rules: Rules::compile(spec, header_rules, sources, at),
            destination: destination?,
        })
    }

    /// Whether `sources`, `topics` and `accounts` route such an event here.
    pub fn wants(&self, source: &str, topic: &str, account: &str) -> bool {
        self.routing.wants(source, topic, account)
    }

    /// Whether an entity's events go one at a time.
    pub fn is_ordered(&self) -> bool {
        self.ordering != Ordering::None || self.only_if_changed || self.debounce.is_some()
    }

    /// Adds the three Standard Webhooks headers, if the target has signing secrets. `id` is the idempotency key.
    pub fn sign(&self, headers: &mut HeaderMap, id: &HeaderValue, body: &[u8], now: Timestamp) {
        if !self.signing_keys.is_empty() {
            headers.insert("webhook-id", id.clone());
            SIGNER
                .sign(headers, body, &self.signing_keys, now)
                .expect("there is a key and an id");
        }
    }
}

impl Budget {
    fn compile(spec: &BudgetSpec, at: &Checker) -> Option<Self> {
        let per = at.at("per").duration(&spec.per);
        Some(Self {
            limit: at
                .at("limit")
                .accept(Decimal::from_str_exact(&spec.limit))?,
            per,
        })
    }
}

pub(crate) fn needs_entity(spec: &TargetSpec) -> bool {
    spec.ordering != Ordering::None
        || !spec.only_if_changed.is_empty()
        || spec.debounce.is_some()
        || spec.payload == Payload::Current
}

fn check_forwarding(spec: &TargetSpec, sources: &[&Source], at: &Checker) {
    let own_header = HeaderName::from_static("webhook-signature");
    for Source { name, profile, .. } in sources {
        if let Err(why) = profile.check_forwarding() {
            at.fail(format!("cannot sign for source \"{name}\": {why}"));
        }
        at.require(
            spec.signing_secret_refs.is_empty() || !profile.signs_in(&own_header),
            format_args!("source \"{name}\" and signingSecretRefs both sign in {own_header}"),
        );
    }
}

fn check_sources(spec: &TargetSpec, pipeline: &WebhookPipelineSpec, at: &Checker) {
    let known = || pipeline.sources.iter().map(|source| &*source.name);
    for (index, name) in spec
        .sources
        .iter()
        .enumerate()
        .filter(|(_, name)| !known().any(|known| known == *name))
    {
        at.at("sources").item(index).fail(format!(
            "there is no source \"{name}\"{}",
            suggestion(name, known())
        ));
    }
    let mut taken = pipeline
        .sources
        .iter()
        .filter(|source| spec.sources.is_empty() || spec.sources.contains(&source.name));
    if spec.payload == Payload::Current
        && let Some(source) = taken.find(|source| source.api.is_none())
    {
        at.at("payload").fail(format!(
            "Current needs an api on source \"{}\"",
            source.name
        ));
    }
}
