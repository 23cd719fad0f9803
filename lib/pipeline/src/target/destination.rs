//! How a target's calls travel. The rules decide what to send, and know no more of this than an
//! [`Address`](super::Address).

use hookline_crds::{self as crds, TargetSpec};
use http::{Method, Uri};
use url::{Position, Url};

use super::{Kafka, Nats, OAuth2, Sqs};
use crate::checker::Checker;

pub enum Destination {
    Http(Http),
    Nats(Nats),
    Kafka(Kafka),
    Sqs(Sqs),
}

pub struct Http {
    /// May hold a secret.
    pub url: Url,
    pub oauth2: Option<OAuth2>,
    pub(super) method: Method,
    /// `url` again, in the form that is cheap to hand to each call.
    pub(super) uri: Uri,
}

impl Destination {
    pub(super) fn compile(spec: &TargetSpec, at: &Checker) -> Option<Self> {
        if let Some(queue) = spec.queue_field() {
            refuse_http_fields(spec, queue, at);
        }
        match (&spec.nats, &spec.kafka, &spec.sqs) {
            (Some(nats), _, _) => {
                Nats::compile(nats, spec.tls.is_some(), &at.at("nats")).map(Self::Nats)
            }
            (_, Some(kafka), _) => Some(Self::Kafka(Kafka::compile(kafka, spec, at))),
            (_, _, Some(sqs)) => Sqs::compile(sqs, spec, at).map(Self::Sqs),
            _ => Http::compile(spec, at).map(Self::Http),
        }
    }
}

impl Http {
    fn compile(spec: &TargetSpec, at: &Checker) -> Option<Self> {
        let url = at.url_or_from(&spec.url, &spec.url_from);
        let may_use_tls =
            spec.oauth2.is_some() || url.as_ref().is_none_or(|url| url.scheme() == "https");
        at.at("tls")
            .require(spec.tls.is_none() || may_use_tls, "needs an https:// URL");
        let oauth2 = spec.oauth2.as_ref();
        let oauth2 = oauth2.and_then(|oauth2| OAuth2::compile(oauth2, &at.at("oauth2")));
        let url = url?;
        Some(Self {
            method: match spec.method {
                crds::Method::Post => Method::POST,
                crds::Method::Put => Method::PUT,
                crds::Method::Patch => Method::PATCH,
                crds::Method::Delete => Method::DELETE,
            },
            uri: url.as_str().parse().expect("checked with the URL"),
            url,
            oauth2,
        })
    }

    pub(super) fn uri_at(&self, path: Option<&str>) -> Option<Uri> {
        let Some(path) = path else {
            return Some(self.uri.clone());
        };
        let base = self.url[..Position::AfterPath].trim_end_matches('/');
        let query = &self.url[Position::AfterPath..];
        format!("{base}{path}{query}").parse().ok()
    }
}

fn refuse_http_fields(spec: &TargetSpec, queue: &str, at: &Checker) {
    let mut responses = spec.responses.clone().unwrap_or_default();
    responses.keep_excerpt = None;
    for (field, is_set) in [
        ("method", spec.method != crds::Method::Post),
        ("path", spec.path.is_some()),
        ("oauth2", spec.oauth2.is_some()),
        ("responses", responses != crds::ResponsesSpec::default()),
    ] {
        at.at(field).require(
            !is_set,
            format_args!("is for HTTP, and this target has {queue}"),
        );
    }
}
