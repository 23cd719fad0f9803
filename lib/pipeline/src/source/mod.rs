//! Where webhooks come from.

mod api;
mod backfill;
mod dedup;
mod entity;
mod intake;
mod profile;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use hookline_crds::{Provider, SecretKeyRef, SourceSpec, TargetSpec, WebhookPipelineSpec};
use hookline_providers::{Key, Profile};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

pub use self::api::{AccountTokens, Api, ApiCredentials};
pub use self::backfill::{Backfill, PolledResource};
pub use self::dedup::Dedup;
pub(crate) use self::entity::{Entities, EntityRule};
pub use self::intake::{Arrival, Reception, Rejection, TargetSet};
use crate::checker::Checker;
use crate::expression::{Expression, Shape, Yields};
use crate::search::Lookups;
use crate::target::needs_entity;
use crate::{Routing, parse_size};

const MAX_BODY_SIZE: u64 = 32 << 20;

pub struct Source {
    pub name: String,
    pub provider: Provider,
    pub profile: Profile,
    /// Without a final slash, unless it is `/`.
    pub path: String,
    /// Where the provider reaches it, if that is known.
    pub public_url: Option<Url>,
    pub secret_refs: Vec<SecretKeyRef>,
    /// In the order of `secret_refs`.
    pub keys: Vec<Key>,
    /// Changes with the secrets and the scheme, that is, whenever a refused signature might now match.
    pub fingerprint: [u8; 32],
    /// As the profile spells them. Empty allows any.
    pub accounts: HashSet<String>,
    pub api_version: Option<String>,
    pub max_body_size: usize,
    pub expect_events_within: Option<Duration>,
    pub api: Option<Api>,
    pub backfill: Option<Backfill>,
    pub erase_on_redact: bool,
    pub(crate) entity: Arc<EntityRule>,
    pub(crate) lookups: Lookups,
    pub(crate) sensitive: hookline_providers::Sensitive,
    dedup_key: Option<Expression>,
    /// What the expressions above read of a body.
    shape: Shape,
    routes: Vec<Route>,
}

/// A target that takes this source's events.
struct Route {
    target: usize,
    routing: Routing,
    needs_entity: bool,
}

impl Source {
    /// `name/key` of each secret, in order.
    pub fn secret_names(&self) -> impl Iterator<Item = String> {
        self.secret_refs
            .iter()
            .map(|SecretKeyRef { name, key }| format!("{name}/{key}"))
    }

    pub(crate) fn compile_all(spec: &WebhookPipelineSpec, at: &Checker) -> Vec<Self> {
        let mut paths = HashSet::new();
        at.each(&spec.sources, |source, at| {
            let path = source
                .path
                .clone()
                .unwrap_or_else(|| format!("/webhooks/{}", source.name));
            let plain = !path.contains("//")
                && !path.split('/').any(|segment| matches!(segment, "." | ".."));
            at.at("path")
                .require(plain, "must not have empty or dot segments");
            let path = format!("/{}", path.trim_matches('/'));
            at.at("path").require(
                paths.insert(path.clone()),
                format_args!("{path} is another source's path too"),
            );
            Self::compile(source, path, spec, &at)
        })
    }

    fn compile(
        spec: &SourceSpec,
        path: String,
        pipeline: &WebhookPipelineSpec,
        at: &Checker,
    ) -> Option<Self> {
        let public_url = public_url(spec, &path, pipeline, &at.at("publicUrl"));
        let api = spec
            .api
            .as_ref()
            .and_then(|api| Api::compile(api, spec.provider, &at.at("api")));
        let profile = profile::compile(spec, &path, pipeline.expose.as_ref(), at);
        let mut fingerprint = Sha256::new_with_prefix(
            json!([spec.provider, spec.signature_scheme, spec.custom]).to_string(),
        );
        if let Some(url) = profile.as_ref().and_then(Profile::signed_url) {
            fingerprint.update(url);
        }
        let keys = at
            .at("secretRefs")
            .each(&spec.secret_refs, |reference, at| {
                let secret = at.secret(reference)?;
                fingerprint.update(Sha256::digest(secret));
                at.accept(profile.as_ref()?.key(secret))
            });
        let dedup_key = at
            .at("dedupKey")
            .expression(spec.dedup_key.as_deref(), Yields::Text);
        let entity = Arc::new(EntityRule::compile(spec, &at.at("entity")));
        let lookups = Lookups::compile(&spec.lookups, &at.at("lookups"));
        at.at("accounts").accounts(&spec.accounts);
        let size = at.at("maxBodySize");
        let max_body_size = size
            .accept(parse_size(&spec.max_body_size.0))
            .unwrap_or_default();
        size.require(
            (1..=MAX_BODY_SIZE).contains(&max_body_size),
            "must be from 1 byte to 32Mi",
        );
        let expect_events_within = spec
            .expect_events_within
            .as_ref()
            .map(|text| at.at("expectEventsWithin").duration(text));
        let backfill = Backfill::compile(spec, &pipeline.targets, at);
        let profile = match api.as_ref().and_then(|api| api.time_zone.clone()) {
            Some(zone) => profile?.in_zone(zone),
            None => profile?,
        };
        Some(Self {
            name: spec.name.clone(),
            provider: spec.provider,
            path,
            public_url,
            secret_refs: spec.secret_refs.clone(),
            keys,
            fingerprint: fingerprint.finalize().into(),
            accounts: spec
                .accounts
                .iter()
                .map(|account| profile.canonical_account(account.trim()).into())
                .collect(),
            api_version: spec.api_version.clone(),
            max_body_size: profile.max_body_size(max_body_size as usize),
            expect_events_within,
            api,
            backfill,
            erase_on_redact: spec.erase_on_redact,
            shape: Shape::of(entity.expressions().chain(&dedup_key)),
            entity,
            dedup_key,
            lookups,
            sensitive: crate::masking::sensitive(spec, &profile, &at.at("sensitive")),
            routes: routes(&spec.name, &pipeline.targets),
            profile,
        })
    }
}

fn public_url(
    spec: &SourceSpec,
    path: &str,
    pipeline: &WebhookPipelineSpec,
    at: &Checker,
) -> Option<Url> {
    let exposed = pipeline
        .expose
        .as_ref()
        .map(|it| format!("https://{}{path}", it.host));
    let url = spec.public_url.clone().or(exposed);
    at.require(
        url.is_some() || spec.subscriptions.is_none(),
        "is required for subscriptions, unless the pipeline has expose",
    );
    at.accept(Url::parse(&url?))
}

fn routes(source: &str, targets: &[TargetSpec]) -> Vec<Route> {
    let route = |(target, spec)| Route {
        target,
        routing: Routing::of(spec),
        needs_entity: needs_entity(spec),
    };
    let routes = targets.iter().enumerate().map(route);
    routes
        .filter(|route| route.routing.takes_source(source))
        .collect()
}
