//! A whole pipeline, checked.

use std::fmt;
use std::time::Duration;

use hookline_crds::{NotifyFormat, SpoolSpec, WebhookPipeline, WebhookPipelineSpec};
use hookline_seal::{Keyring, NamedKey};
use jiff::Timestamp;
use serde_json::json;
use url::Url;

use crate::checker::Checker;
use crate::units::parse_size;
use crate::{FieldError, Secrets, Source, Target, schema};

#[cfg(test)]
mod tests;

/// Over all targets. Each call's connection takes some 20 KB of a worker's memory.
const CALLS_PER_WORKER: usize = 4096;
const SMALLEST_SPOOL: u64 = 1 << 20;

pub struct Pipeline {
    pub name: String,
    pub namespace: String,
    /// Known only for a resource that has been in a cluster.
    pub created_at: Option<Timestamp>,
    /// What it was compiled from. It names Secrets, and holds none of their values.
    pub spec: WebhookPipelineSpec,
    pub suspend: bool,
    pub sources: Vec<Source>,
    /// At most 64.
    pub targets: Vec<Target>,
    pub notify: Option<Notify>,
    pub retention: Retention,
    /// The most bytes that the spool holds. `None` if it is turned off.
    pub spool_size: Option<u64>,
    /// Empty if it is not encrypted.
    pub keys: Keyring,
    /// Calls in flight for each worker and target.
    pub worker_concurrency: usize,
    pub backlog_per_replica: u64,
}

#[derive(Clone)]
pub struct Notify {
    /// May hold a secret.
    pub url: Url,
    pub format: NotifyFormat,
    pub include_response_text: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    pub events: Duration,
    pub dedup: Duration,
    pub audit: Duration,
}

/// Checks a resource against its schema and against all that a schema cannot say, and finds every error.
pub fn compile(resource: &WebhookPipeline, secrets: &Secrets) -> Result<Pipeline, Vec<FieldError>> {
    let WebhookPipeline { metadata, spec, .. } = resource;
    Checker::run(secrets, |at| {
        schema::PIPELINE.check_values(&json!(resource), at);
        let at = at.at("spec");
        let sources = Source::compile_all(spec, &at.at("sources"));
        let targets = at.at("targets").each(&spec.targets, |target, at| {
            Target::compile(target, spec, &sources, &at)
        });
        let notify = spec.notify.as_ref().and_then(|notify| {
            Some(Notify {
                url: at.at("notify").url_or_from(&notify.url, &notify.url_from)?,
                format: notify.format,
                include_response_text: notify.include_response_text,
            })
        });
        Some(Pipeline {
            namespace: metadata
                .namespace
                .clone()
                .unwrap_or_else(|| "default".into()),
            created_at: metadata.creation_timestamp.as_ref().map(|time| time.0),
            spec: spec.clone(),
            suspend: spec.suspend,
            sources,
            targets,
            notify,
            retention: Retention {
                events: at.at("retention.events").duration(&spec.retention.events),
                dedup: at.at("retention.dedup").duration(&spec.retention.dedup),
                audit: at.at("retention.audit").duration(&spec.retention.audit),
            },
            spool_size: spool_size(&spec.spool, &at.at("spool.maxSize")),
            keys: keys(spec, &at.at("encryption.keyRefs")),
            worker_concurrency: (spec.worker.concurrency as usize)
                .min(CALLS_PER_WORKER / spec.targets.len().max(1)),
            backlog_per_replica: spec.worker.autoscaling.backlog_per_replica.into(),
            name: metadata.name.clone()?,
        })
    })
}

fn spool_size(spec: &SpoolSpec, at: &Checker) -> Option<u64> {
    let size = at.accept(parse_size(&spec.max_size.0))?;
    at.require(size >= SMALLEST_SPOOL, "must be at least 1Mi");
    spec.enabled.then_some(size)
}

fn keys(spec: &WebhookPipelineSpec, at: &Checker) -> Keyring {
    let Some(encryption) = &spec.encryption else {
        return Keyring::default();
    };
    Keyring::new(at.each(&encryption.key_refs, |reference, at| {
        let name = format!("{}/{}", reference.name, reference.key);
        at.accept(NamedKey::new(name, at.own_secret(reference)?))
    }))
}

impl Pipeline {
    /// The source with the longest path that starts this one, and the rest, which is still percent-encoded.
    pub fn source_at<'a>(&self, path: &'a str) -> Option<(&Source, &'a str)> {
        let candidates = self.sources.iter().filter_map(|source| {
            let rest = path.strip_prefix(source.path.trim_end_matches('/'))?;
            (rest.is_empty() || rest.starts_with('/')).then_some((source, rest))
        });
        candidates
            .min_by_key(|(_, rest)| rest.len())
            .map(|(source, rest)| (source, rest.trim_matches('/')))
    }

    pub fn source(&self, name: &str) -> Option<&Source> {
        self.sources.iter().find(|source| source.name == name)
    }

    pub fn target(&self, name: &str) -> Option<&Target> {
        self.targets.iter().find(|target| target.name == name)
    }
}

/// Only the name, since URLs may hold secrets.
impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pipeline({}/{})", self.namespace, self.name)
    }
}
