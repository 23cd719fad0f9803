//! `spec.sources[]`.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

use crate::formats::{DURATION, NAME, PATH, URL};
use crate::{
    CustomSpec, HeaderSpec, MAX_EXPRESSION, Provider, SecretKeyRef, ValueFrom, keyed_by_name,
    one_of, rule, utc,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(
    transform = rule("has(self.custom) == (self.provider == 'Custom')", "set custom if, and only if, provider is Custom"),
    transform = rule("!has(self.backfill) || has(self.api)", "backfill needs api"),
    transform = rule("!has(self.subscriptions) || has(self.api)", "subscriptions needs api"),
    transform = rule("self.signatureScheme == 'Current' || self.provider == 'Recharge'", "only Recharge has a Legacy signatureScheme"),
    transform = rule("!self.eraseOnRedact || self.provider == 'Shopify'", "eraseOnRedact is for Shopify only")
)]
pub struct SourceSpec {
    /// Names the source in targets, status, metrics and logs.
    #[schemars(length(max = 63), pattern(NAME))]
    pub name: String,
    /// Who sends the webhooks. This decides how they are verified and identified.
    pub provider: Provider,
    /// Which of the provider's signatures is checked. Only Recharge has `Legacy`.
    #[serde(default)]
    pub signature_scheme: SignatureScheme,
    /// The scheme of a `Custom` provider.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub custom: Option<CustomSpec>,
    /// The URL path, `/webhooks/<name>` if absent. What follows it in a request is the topic, if
    /// the provider sends none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 256), pattern(PATH))]
    pub path: Option<String>,
    /// The URL as it is registered with the provider, for schemes that sign it. If absent, it is
    /// `https://`, `expose.host` and `path`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048), pattern(URL))]
    pub public_url: Option<String>,
    /// The token of a handshake that has its own, as Meta's verify token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handshake_token_from: Option<ValueFrom>,
    /// The signing secrets, tokens or public keys. Any one may match, so list the new and the old
    /// one while rotating.
    #[schemars(length(min = 1, max = 8))]
    pub secret_refs: Vec<SecretKeyRef>,
    /// The shops or accounts that may send. Any if absent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 10_000), inner(length(min = 1, max = 256)))]
    pub accounts: Vec<String>,
    /// CEL: what makes two webhooks the same, within this source and one account. The provider's
    /// id if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub dedup_key: Option<String>,
    /// What an event is about, for ordering and backfill. The provider's usual fields if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entity: Option<EntitySpec>,
    /// CEL, by name: further values that search finds an event by. Each gives a value or a list.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 20, "additionalProperties" = {"type": "string", "minLength": 1, "maxLength": MAX_EXPRESSION}))]
    pub lookups: BTreeMap<String, String>,
    /// Fields that the support role cannot see, besides the provider's own, such as `customer.note`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 200), inner(length(min = 1, max = 256)))]
    pub sensitive: Vec<String>,
    /// The API version that bodies should have. Another is accepted, and flagged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    pub api_version: Option<String>,
    /// The largest body accepted, up to 32Mi.
    #[serde(default = "default_max_body_size")]
    pub max_body_size: Quantity,
    /// A longer silence makes the pipeline Degraded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 32), pattern(DURATION))]
    pub expect_events_within: Option<String>,
    /// The provider's API, for `backfill` and for targets with `payload: Current`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub api: Option<ApiSpec>,
    /// Polls the API for changes whose webhooks never arrived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backfill: Option<BackfillSpec>,
    /// Keeps topics subscribed at Shopify or Recharge, for each account.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subscriptions: Option<SubscriptionsSpec>,
    /// Erases stored payloads on Shopify's `customers/redact` and `shop/redact`. The request
    /// itself is still delivered.
    #[serde(default)]
    pub erase_on_redact: bool,
}

fn default_max_body_size() -> Quantity {
    Quantity("25Mi".into())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SignatureScheme {
    #[default]
    Current,
    Legacy,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EntitySpec {
    /// CEL: the entity's key, within this source and one account.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub key: Option<String>,
    /// CEL: its version, as a time or a number. Greater is newer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rule(
    "(has(self.tokenFrom) ? 1 : 0) + (has(self.clientCredentials) ? 1 : 0) + (has(self.accountTokens) ? 1 : 0) == 1",
    "set exactly one of tokenFrom, clientCredentials and accountTokens"
))]
pub struct ApiSpec {
    /// The API's base URL, or the URL of a GitHub hook. Credentials go to this host only. For
    /// Shopify, `{account}` stands for each shop's domain. The provider's usual URL if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048), pattern(URL))]
    pub url: Option<String>,
    /// An access token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token_from: Option<ValueFrom>,
    /// A Shopify app's credentials, which are exchanged for tokens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_credentials: Option<ClientCredentialsSpec>,
    /// Asks your app for each account's token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account_tokens: Option<AccountTokensSpec>,
    /// The IANA time zone of Recharge times that have no offset. America/New_York if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 64))]
    pub time_zone: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = one_of("clientId", "clientIdFrom"))]
pub struct ClientCredentialsSpec {
    /// The client id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub client_id: Option<String>,
    /// The client id, from a Secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_id_from: Option<ValueFrom>,
    /// The client secret.
    pub client_secret_from: ValueFrom,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BackfillSpec {
    /// When to run, as five cron fields. If absent, only `hookline backfill` starts a run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 128))]
    pub schedule: Option<String>,
    /// The IANA time zone of the schedule.
    #[serde(default = "utc")]
    #[schemars(length(min = 1, max = 64))]
    pub time_zone: String,
    /// What to poll.
    #[schemars(length(min = 1, max = 16), transform = keyed_by_name)]
    pub resources: Vec<BackfillResource>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BackfillResource {
    /// Shopify: `orders`, `products` or `customers`. Recharge: `subscriptions`, `charges`,
    /// `customers` or `orders`. Stripe: `events`. GitHub: `deliveries`.
    #[schemars(length(max = 63), pattern(NAME))]
    pub name: String,
    /// The one topic to recover. If absent, those that targets take.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 256))]
    pub topic: Option<String>,
    /// A GraphQL field selection. With it Shopify is polled by GraphQL, and bodies have that shape.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 8192))]
    pub fields: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AccountTokensSpec {
    /// Where to GET a token, with `{account}` in the path or query. The app answers with
    /// `{"access_token": "...", "expires_in": 3600}`, or with 404 if the account has left.
    #[schemars(length(max = 2048), pattern(URL))]
    pub url: String,
    /// Where to GET a JSON array of all accounts. If absent, they are those that have sent events.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048), pattern(URL))]
    pub accounts_url: Option<String>,
    /// Headers for both requests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub headers: Vec<HeaderSpec>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubscriptionsSpec {
    /// The topics, as webhooks spell them.
    #[schemars(length(min = 1, max = 128), inner(length(min = 1, max = 128)))]
    pub topics: Vec<String>,
}
