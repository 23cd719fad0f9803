//! The JSON API, for the CLI and for scripts.

mod feed;
pub mod openapi;
mod read;
mod recovery;
mod write;

pub use feed::{FedEvent, Feed, FeedPurpose, FeedRequest};
pub use openapi::openapi;
pub use recovery::{Backfill, BackfillRequest, Erasure, ErasureRequest};
pub use write::Ticket;

use crate::{Admin, error::Error, routes::Routes};
use axum::extract::{DefaultBodyLimit, FromRequest, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use hookline_access::Permission::*;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub fn router(admin: &Admin) -> Router<Admin> {
    Routes::default()
        .needing(Inspect, "/openapi.json", get(async || Json(openapi())))
        .needing(Inspect, "/pipeline", get(read::pipeline))
        .needing(Inspect, "/status", get(read::status))
        .needing(Inspect, "/events", get(read::events))
        .needing(Inspect, "/events/{id}", get(read::event))
        .needing(Search, "/events/{id}/body", get(read::event_body))
        .needing(Inspect, "/dead-letters", get(read::dead_letters))
        .needing(Inspect, "/dead-letters/causes", get(read::causes))
        .needing(Repair, "/dead-letters/discard", post(write::discard))
        .needing(Repair, "/dead-letters/resolve", post(write::resolve))
        .needing(Inspect, "/dead-letters/{id}", get(read::dead_letter))
        .needing(Inspect, "/holds", get(read::holds))
        .needing(Inspect, "/holds/{id}", get(read::hold))
        .needing(Search, "/holds/{id}/body", get(read::hold_body))
        .needing(Approve, "/holds/{id}/approve", post(write::approve))
        .needing(Approve, "/holds/{id}/reject", post(write::reject))
        .needing(Repair, "/previews", post(write::preview))
        .needing(Inspect, "/replays", get(read::replays))
        .needing(Repair, "/replays", post(write::replay))
        .needing(Inspect, "/replays/{name}", get(read::replay))
        .needing(Repair, "/replays/{name}/{action}", post(write::steer))
        .needing(
            Repair,
            "/replays/{name}/{action}/record",
            post(write::record_steering),
        )
        .needing(ReadPayloads, "/feed", post(feed::feed))
        .needing(ReadPayloads, "/rules", get(feed::rules))
        .needing(Repair, "/backfills", post(recovery::start_backfill))
        .needing(Repair, "/backfills/{id}", get(recovery::backfill))
        .needing(Erase, "/erasures", post(recovery::start_erasure))
        .needing(Erase, "/erasures/{id}", get(recovery::erasure))
        .needing(Inspect, "/audit", get(read::audit))
        .needing(Inspect, "/tickets", post(write::ticket))
        .needing(Inspect, "/sessions/renew", post(write::renew_sessions))
        .into_router()
        .fallback(async || Error::missing("such", "route"))
        .layer(DefaultBodyLimit::max(1 << 20))
        .layer(middleware::from_fn_with_state(admin.clone(), guard))
}

async fn guard(State(admin): State<Admin>, mut request: Request, next: Next) -> Response {
    let Some(actor) = admin.keys.caller(request.headers()) else {
        let error = Error(
            StatusCode::UNAUTHORIZED,
            "the admin token is missing or wrong, and no valid grant came in its place".into(),
        );
        return ([(header::WWW_AUTHENTICATE, "Bearer")], error).into_response();
    };
    request.extensions_mut().insert(actor);
    Error::within(next.run(request).await).await.into_response()
}

/// JSON with no unknown field at any depth: a misspelt selector would select everything.
struct Strict<T>(T);

impl<T: DeserializeOwned> FromRequest<Admin> for Strict<T> {
    type Rejection = Error;

    async fn from_request(request: Request, admin: &Admin) -> Result<Self, Error> {
        let json = Json::<Value>::from_request(request, admin).await;
        let Json(json) = json.map_err(|refusal| Error(refusal.status(), refusal.body_text()))?;
        let mut unknown = None;
        let value = serde_ignored::deserialize(json, |path| unknown = Some(path.to_string()));
        match unknown {
            Some(path) => Err(Error::invalid(format!("{path}: there is no such field"))),
            None => value.map(Self).map_err(Error::invalid),
        }
    }
}
