//! What `hookline diff` and `hookline listen` read. They run the rules on their own machine, so
//! neither a slow listener nor a costly rule affects the pipeline.

use super::Strict;
use crate::error::{Error, Result};
use crate::{Admin, Search, actor::Actor};
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::{Extension, Json};
use base64::{Engine, prelude::BASE64_STANDARD};
use hookline_store::Parcel;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use utoipa::ToSchema;

/// A reader is audited again after so long.
const AUDIT_PERIOD: Duration = Duration::from_hours(1);
const HIDDEN_URL: &str = "https://hidden.invalid";

/// When each reader was last audited.
static AUDITED: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct FeedRequest {
    pub purpose: FeedPurpose,
    /// The `next` of the page before. Without it the feed starts at `since`, or else now.
    pub after: Option<i64>,
    /// A topic, or a pattern such as `orders/*`.
    pub topic: Option<String>,
    pub source: Option<String>,
    pub account: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum FeedPurpose {
    Diff,
    /// Events appear a second after they have come.
    Listen,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Feed {
    /// It may be empty although more follow.
    pub events: Vec<FedEvent>,
    pub next: i64,
    /// `next` reaches this once the feed has caught up.
    pub newest: i64,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FedEvent {
    pub id: String,
    pub received_at: Timestamp,
    pub source: String,
    pub topic: String,
    pub account: String,
    pub webhook_id: String,
    pub backfilled: bool,
    /// Each is a name and a value.
    pub headers: Vec<(String, String)>,
    /// In base64.
    pub body: String,
}

impl From<Parcel> for FedEvent {
    fn from(parcel: Parcel) -> Self {
        let headers = parcel.headers.iter();
        Self {
            id: parcel.event_id.to_string(),
            headers: headers
                .map(|(name, value)| {
                    (
                        name.to_string(),
                        String::from_utf8_lossy(value.as_bytes()).into(),
                    )
                })
                .collect(),
            body: BASE64_STANDARD.encode(&parcel.body),
            received_at: parcel.received_at,
            source: parcel.source,
            topic: parcel.topic,
            account: parcel.account,
            webhook_id: parcel.webhook_id,
            backfilled: parcel.backfilled,
        }
    }
}

impl FedEvent {
    /// `None` if it is malformed.
    pub fn into_parcel(self) -> Option<Parcel> {
        let mut headers = HeaderMap::new();
        for (name, value) in self.headers {
            let value = HeaderValue::from_bytes(value.as_bytes()).ok()?;
            headers.append(name.parse::<HeaderName>().ok()?, value);
        }
        Some(Parcel {
            event_id: self.id.parse().ok()?,
            headers,
            body: BASE64_STANDARD.decode(self.body).ok()?.into(),
            received_at: self.received_at,
            source: self.source,
            topic: self.topic,
            account: self.account,
            webhook_id: self.webhook_id,
            backfilled: self.backfilled,
            ..Parcel::default()
        })
    }
}

/// Read whole events, oldest first
#[utoipa::path(post, path = "/feed", request_body = FeedRequest, responses((status = OK, body = Feed)))]
pub async fn feed(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Strict(request): Strict<FeedRequest>,
) -> Result<Json<Feed>> {
    let search = Search {
        topic: request.topic,
        source: request.source,
        account: request.account,
        since: request.since.map(|time| time.to_string()),
        until: request.until.map(|time| time.to_string()),
        ..Search::default()
    };
    let filter = admin.filter(&search, &[]).await?;
    let pipeline = admin.context.pipeline();
    if let Some(source) = filter
        .source
        .as_ref()
        .filter(|it| pipeline.source(it).is_none())
    {
        return Err(Error::missing("source", source));
    }
    audit(
        &admin,
        &actor,
        request.purpose,
        &search,
        request.after.is_none(),
    )
    .await?;
    let is_live = request.purpose == FeedPurpose::Listen;
    let page = admin
        .reader(&actor)
        .feed(&filter, request.after, is_live)
        .await?;
    Ok(Json(Feed {
        events: page.events.into_iter().map(Into::into).collect(),
        next: page.next,
        newest: page.newest,
    }))
}

/// A reader that joins in with `after` is recorded too.
async fn audit(
    admin: &Admin,
    actor: &Actor,
    purpose: FeedPurpose,
    search: &Search,
    is_first_page: bool,
) -> Result<()> {
    let action = match purpose {
        FeedPurpose::Diff => "diff",
        FeedPurpose::Listen => "listen",
    };
    let subject = format!("events {}", search.in_words());
    let reader = format!("{:?} {action} {subject}", actor.author());
    let audited = || AUDITED.lock().expect("no holder panics");
    audited().retain(|_, at| at.elapsed() < AUDIT_PERIOD);
    if is_first_page || !audited().contains_key(&reader) {
        let store = &admin.context.store;
        store
            .record_change(&actor.author(), action, subject.trim(), None)
            .await?;
        audited().insert(reader, Instant::now());
    }
    Ok(())
}

/// Get the running manifest's sources and targets, without URLs or header values that may be secret
#[utoipa::path(get, path = "/rules", responses((status = OK, body = Object)))]
pub async fn rules(State(admin): State<Admin>) -> Json<Value> {
    let pipeline = admin.context.pipeline();
    let spec = &pipeline.spec;
    let mut rules = json!({"sources": spec.sources, "targets": spec.targets});
    hide_secrets(&mut rules);
    if let Some(expose) = &spec.expose {
        rules["expose"] = json!(expose);
    }
    Json(json!({
        "apiVersion": "hookline.dev/v1alpha1", "kind": "WebhookPipeline",
        "metadata": {"name": pipeline.name}, "spec": rules,
    }))
}

fn hide_secrets(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.retain(|header| header.get("name").is_none() || header.get("value").is_none());
            items.iter_mut().for_each(hide_secrets);
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                match field.as_str() {
                    Some(url)
                        if url.starts_with("http") && (name == "url" || name.ends_with("Url")) =>
                    {
                        let account = if url.contains("{account}") {
                            "/{account}"
                        } else {
                            ""
                        };
                        *field = format!("{HIDDEN_URL}{account}").into();
                    }
                    _ => hide_secrets(field),
                }
            }
        }
        _ => {}
    }
}
