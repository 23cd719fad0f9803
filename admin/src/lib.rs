//! The admin API and web console. The public types are those that clients send and receive.

mod access;
mod actor;
mod api;
mod audit;
mod changes;
mod console;
mod error;
mod reader;
mod replays;
mod routes;
mod schemas;
mod search;
mod sentence;
mod status;
pub mod words;

pub use access::ACTOR_HEADER;
pub use api::{Backfill, BackfillRequest, Erasure, ErasureRequest, Ticket, openapi};
pub use api::{FedEvent, Feed, FeedPurpose, FeedRequest};
pub use audit::{AuditSearch, CSV_HEAD, csv_line};
pub use changes::{Decision, ReviewRequest};
pub use console::shell;
pub use error::Failure;
pub use hookline_api::*;
pub use replays::{Group, ReplayRequest, Steer, replay_name};
pub use search::{Search, parse_time};
pub use status::{FailingPart, SourceState, Status, TargetState, TroubleState};

use access::Keys;
use axum::http::{HeaderValue, header};
use axum::{Router, middleware, response::Response};
use hookline_access::Key;
use hookline_context::Context;
use std::sync::Arc;

#[derive(Clone)]
struct Admin {
    context: Context,
    keys: Arc<Keys>,
}

/// Everything on the admin port. Nothing answers without `token`, or a grant that `grant_key` has signed.
pub fn router(context: Context, token: &str, grant_key: Option<&str>) -> Router {
    let admin = Admin {
        context,
        keys: Arc::new(Keys::new(token, grant_key)),
    };
    console::router(&admin)
        .nest("/api/v1", api::router(&admin))
        .layer(middleware::map_response(keep_private))
        .with_state(admin)
}

/// The same for the port that the installation's console calls. That one is open to the cluster, so
/// it takes nothing but grants.
pub fn for_grants_only(router: Router, grant_key: &str) -> Router {
    let key = Key::new(grant_key);
    router.layer(middleware::from_fn_with_state(key, access::require_grant))
}

pub async fn keep_private(mut response: Response) -> Response {
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'none'; frame-ancestors 'none'",
        ),
    ] {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
