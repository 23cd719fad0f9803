//! `spec.targets[]`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::formats::{AMOUNT, DURATION, HEADER_NAME, NAME, URL};
use crate::{KafkaTargetSpec, NatsTargetSpec, SqsTargetSpec};
use crate::{MAX_EXPRESSION, RateLimit, SecretKeyRef, ValueFrom};
use crate::{is_default, keyed_by_name, one_among, one_of, rule};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = one_among(["url", "urlFrom", "nats", "kafka", "sqs"]))]
pub struct TargetSpec {
    /// Names the target in status, metrics and dead letters. Renaming it removes the old target.
    #[schemars(length(max = 63), pattern(NAME))]
    pub name: String,
    /// The URL to call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048), pattern(URL))]
    pub url: Option<String>,
    /// The URL, from a Secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url_from: Option<ValueFrom>,
    /// Publishes to a JetStream stream, in place of calling a URL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nats: Option<NatsTargetSpec>,
    /// Writes to a Kafka topic, in place of calling a URL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kafka: Option<KafkaTargetSpec>,
    /// Sends to an Amazon SQS queue, in place of calling a URL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sqs: Option<SqsTargetSpec>,
    /// The HTTP method.
    #[serde(default)]
    pub method: Method,
    /// CEL: a path to append to the URL. It is escaped, and cannot change the host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub path: Option<String>,
    /// Stops calls to this target. Its events wait.
    #[serde(default)]
    pub suspend: bool,
    /// The sources whose events it gets. All if absent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(max = 63), pattern(NAME)))]
    pub sources: Vec<String>,
    /// The topics it gets, where `*` stands for any text. All if absent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), inner(length(min = 1, max = 256)))]
    pub topics: Vec<String>,
    /// The shops or accounts whose events it gets. All if absent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 10_000), inner(length(min = 1, max = 256)))]
    pub accounts: Vec<String>,
    /// CEL: a list of up to 500 items, each of which gets a delivery of its own. The other rules
    /// then also have `item` and `index`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub for_each: Option<String>,
    /// CEL: events for which this is false are skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub filter: Option<String>,
    /// CEL: skips an event if these values equal those last delivered for its entity.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = MAX_EXPRESSION)))]
    pub only_if_changed: Vec<String>,
    /// `PerEntity` delivers one event at a time for each entity. `LatestWins` also skips versions
    /// older than the last one delivered.
    #[serde(default)]
    pub ordering: Ordering,
    /// How long after its arrival an event is first sent, up to 30d.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), pattern(DURATION))]
    pub delay: Option<String>,
    /// Sends only the newest of the events that come close together for one entity and topic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub debounce: Option<DebounceSpec>,
    /// Sends many events in one call, as a JSON array of what each would have sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<crate::TargetBatchSpec>,
    /// `Current` fetches the entity from the source's API at delivery, and sends that.
    #[serde(default)]
    pub payload: Payload,
    /// CEL: the body to send, written as `bodyFormat` says. The original bytes if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub transform: Option<String>,
    /// How the body is written. `Json` if absent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub body_format: BodyFormat,
    /// The `Content-Type`, in place of the provider's or that of `bodyFormat`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 3, max = 256))]
    pub content_type: Option<String>,
    /// Headers to add to each call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), transform = keyed_by_name)]
    pub headers: Vec<TargetHeaderSpec>,
    /// CEL: the `Idempotency-Key`. If absent, one that is stable for each event and target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub idempotency_key: Option<String>,
    /// `Skip` skips an event whose idempotency key this target has already accepted.
    #[serde(default)]
    pub repeat_policy: RepeatPolicy,
    /// Secrets (`whsec_...`) that each add a Standard Webhooks signature to the calls.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8))]
    pub signing_secret_refs: Vec<SecretKeyRef>,
    /// Signs each call as the event's provider would, with the source's secret. For HMAC schemes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub forward_signature: bool,
    /// Gets a bearer token by the OAuth2 client credentials grant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oauth2: Option<OAuth2Spec>,
    /// A private CA, a client certificate, or both. For `nats` and `kafka`, even `{}` insists on TLS.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls: Option<TlsSpec>,
    /// How long one call may take, up to 10m.
    #[serde(default = "default_timeout")]
    #[schemars(length(max = 32), pattern(DURATION))]
    pub timeout: String,
    /// When a failed call is tried again.
    #[serde(default)]
    pub retry: RetrySpec,
    /// Exceptions to the rule that 2xx succeeds, that 401, 403, 404, 408, 425, 429 and 5xx are
    /// retried, and that anything else is permanent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub responses: Option<ResponsesSpec>,
    /// The most calls in flight, over all workers.
    #[serde(default = "default_max_concurrency")]
    #[schemars(range(min = 1, max = 10_000))]
    pub max_concurrency: u32,
    /// Paces calls evenly, over all workers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate_limit: Option<RateLimit>,
    /// Limits for each account. Events that name no account are limited by topic.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per_account: Option<PerAccountSpec>,
    /// Pauses the account, topic or target that is failing, so that waiting events keep their
    /// attempts.
    #[serde(default)]
    pub circuit_breaker: CircuitBreakerSpec,
    /// Caps what deliveries may cost in a rolling window.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<BudgetSpec>,
    /// CEL: events for which this is true wait for a person's approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub hold_if: Option<String>,
}

impl TargetSpec {
    /// The field that names its queue, unless it is called over HTTP.
    pub fn queue_field(&self) -> Option<&'static str> {
        match (&self.nats, &self.kafka, &self.sqs) {
            (Some(_), _, _) => Some("nats"),
            (_, Some(_), _) => Some("kafka"),
            (_, _, Some(_)) => Some("sqs"),
            _ => None,
        }
    }
}

fn default_timeout() -> String {
    "30s".into()
}

fn default_max_concurrency() -> u32 {
    256
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    #[default]
    Post,
    Put,
    Patch,
    Delete,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Ordering {
    #[default]
    None,
    PerEntity,
    LatestWins,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DebounceSpec {
    /// The newest event is sent once no other has come for this long.
    #[schemars(length(max = 32), pattern(DURATION))]
    pub quiet: String,
    /// It is sent at the latest this long after the first. Ten times `quiet` if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), pattern(DURATION))]
    pub max_wait: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Payload {
    #[default]
    Original,
    Current,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RepeatPolicy {
    #[default]
    Deliver,
    Skip,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum BodyFormat {
    #[default]
    Json,
    Form,
    Text,
    CloudEvent,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = one_among(["value", "valueFrom", "expression"]))]
pub struct TargetHeaderSpec {
    /// The header's name. Those that Hookline sets or that frame the request are refused.
    #[schemars(length(max = 128), pattern(HEADER_NAME))]
    pub name: String,
    /// Its value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 8192))]
    pub value: Option<String>,
    /// Its value, from a Secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value_from: Option<ValueFrom>,
    /// CEL: its value for each event. Null or an empty string leaves the header out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub expression: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = one_of("value", "valueFrom"))]
pub struct HeaderSpec {
    /// The header's name. Those that Hookline sets or that frame the request are refused.
    #[schemars(length(max = 128), pattern(HEADER_NAME))]
    pub name: String,
    /// Its value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 8192))]
    pub value: Option<String>,
    /// Its value, from a Secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value_from: Option<ValueFrom>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = one_of("clientId", "clientIdFrom"))]
pub struct OAuth2Spec {
    /// The token endpoint.
    #[schemars(length(max = 2048), pattern(URL))]
    pub token_url: String,
    /// The client id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub client_id: Option<String>,
    /// The client id, from a Secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_id_from: Option<ValueFrom>,
    /// The client secret.
    pub client_secret_from: ValueFrom,
    /// Whether the credentials go in a Basic `Authorization` header or in the form.
    #[serde(default)]
    pub client_authentication: ClientAuthentication,
    /// The scopes to ask for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = 512)))]
    pub scopes: Vec<String>,
    /// The `audience` parameter, which some servers require.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub audience: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ClientAuthentication {
    #[default]
    Basic,
    Form,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule("has(self.certificateFrom) == has(self.keyFrom)", "set certificateFrom and keyFrom together"))]
pub struct TlsSpec {
    /// PEM certificates to trust in place of the system's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_from: Option<ValueFrom>,
    /// The PEM client certificate, followed by its chain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate_from: Option<ValueFrom>,
    /// The client certificate's PEM private key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_from: Option<ValueFrom>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RetrySpec {
    /// The most calls for one event, the first included.
    #[schemars(range(min = 1, max = 1000))]
    pub max_attempts: u32,
    /// The wait after the first failure. It doubles after each further one, with jitter.
    #[schemars(length(max = 32), pattern(DURATION))]
    pub initial_delay: String,
    /// The longest wait, unless `Retry-After` asks for more.
    #[schemars(length(max = 32), pattern(DURATION))]
    pub max_delay: String,
    /// How long to keep trying, from the first attempt.
    #[schemars(length(max = 32), pattern(DURATION))]
    pub max_age: String,
}

impl Default for RetrySpec {
    fn default() -> Self {
        Self {
            max_attempts: 20,
            initial_delay: "2s".into(),
            max_delay: "10m".into(),
            max_age: "72h".into(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResponsesSpec {
    /// Statuses that count as delivered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(range(min = 200, max = 599)))]
    pub success: Vec<u16>,
    /// Statuses that are retried.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(range(min = 200, max = 599)))]
    pub retry: Vec<u16>,
    /// Statuses that make a dead letter at once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(range(min = 200, max = 599)))]
    pub permanent: Vec<u16>,
    /// CEL, which also has `response`: a success for which this is true is retried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub retry_if: Option<String>,
    /// CEL, which also has `response`: a success for which this is true makes a dead letter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub fail_if: Option<String>,
    /// Keeps the start of each successful answer with its event. If absent, it is true for a target
    /// with `retryIf` or `failIf`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keep_excerpt: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PerAccountSpec {
    /// The most calls in flight for one account, over all workers. If absent, an account gets up to
    /// seven eighths of the target's `maxConcurrency`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 10_000))]
    pub max_concurrency: Option<u32>,
    /// Paces each account's calls evenly, over all workers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate_limit: Option<RateLimit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct CircuitBreakerSpec {
    /// Whether failures may pause anything.
    pub enabled: bool,
    /// A scope is paused when so many of its events in a row fail their first attempt in a way that
    /// is retried.
    #[schemars(range(min = 1, max = 10_000))]
    pub failures: u32,
    /// The wait between the probes of a paused scope by events that were tried already.
    #[schemars(length(max = 32), pattern(DURATION))]
    pub cooldown: String,
}

impl Default for CircuitBreakerSpec {
    fn default() -> Self {
        Self {
            enabled: true,
            failures: 5,
            cooldown: "30s".into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BudgetSpec {
    /// CEL: what one delivery costs. If that is unknown, negative or above the limit, the delivery
    /// is held for approval.
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub cost: String,
    /// The most to spend in the window, as an exact decimal in quotes.
    #[schemars(length(max = 28), pattern(AMOUNT))]
    pub limit: String,
    /// The length of the window.
    #[schemars(length(max = 32), pattern(DURATION))]
    pub per: String,
}
