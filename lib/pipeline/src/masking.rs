//! An event as those see it who may not read whole payloads.

use hookline_crds::SourceSpec;
use hookline_providers::{MASK, Profile, Sensitive};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::checker::Checker;
use crate::{Body, Event, Pipeline};

/// The provider's paths, and the source's own.
pub(crate) fn sensitive(spec: &SourceSpec, profile: &Profile, at: &Checker) -> Sensitive {
    let mut all = profile.sensitive().clone();
    at.each(&spec.sensitive, |path, at| {
        let mut own = Sensitive::default();
        at.accept(own.add(path))?;
        if let Some(field) = profile.identity_paths().find(|it| own.covers(it)) {
            at.fail(format!(
                "covers {field}, which every role sees as part of an event's id, topic or account"
            ));
        }
        all.add(path).ok()
    });
    all
}

impl Pipeline {
    /// `None` if nothing says which of its fields are sensitive, so that none may be shown.
    pub fn masked_body(&self, source: &str, body: &Body) -> Option<String> {
        self.source(source)?.sensitive.mask(body)
    }

    /// Any other than the content type and those that identify the event may quote the payload.
    pub fn masks_header(&self, source: &str, name: &HeaderName) -> bool {
        let source = self.source(source);
        source.is_none_or(|source| !source.profile.is_label(name))
    }

    /// Gives `read` the event with its body and headers masked. A body that may not be shown is empty.
    pub fn with_masked<T>(&self, event: &Event, read: impl FnOnce(&Event) -> T) -> T {
        let body = self.masked_body(event.source, event.body);
        let mut headers = HeaderMap::new();
        for (name, value) in event.headers {
            let shown = match self.masks_header(event.source, name) {
                true => HeaderValue::from_static(MASK),
                false => value.clone(),
            };
            headers.append(name, shown);
        }
        read(&Event {
            headers: &headers,
            body: &Body::new(body.unwrap_or_else(|| "{}".into())),
            ..*event
        })
    }

    /// As [`Self::record_name`], unless the name would tell something that is masked.
    pub fn masked_record_name(&self, event: &Event) -> Option<String> {
        let name = self.record_name(event)?;
        let masked = self.with_masked(event, |masked| self.record_name(masked));
        masked.filter(|masked| *masked == name)
    }
}
