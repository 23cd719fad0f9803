//! The routes that change nothing.

use crate::error::{Error, Result};
use crate::{Admin, AuditSearch, Search, Status, actor::Actor};
use axum::extract::{Path, Query, State};
use axum::{Extension, Json, body::Bytes};
use hookline_api::{Cause, Change, DeadLetter, Event, Hold, Page, Progress};
use hookline_crds::PipelineRef;
use serde::Deserialize;

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// Go on after the entry with this id
    before: Option<i64>,
    /// The size of the page: 50, or up to 500
    limit: Option<usize>,
}

impl Paging {
    fn filter(self) -> Result<hookline_store::admin::Filter> {
        Search {
            before: self.before,
            limit: self.limit,
            ..Search::default()
        }
        .filter(&[])
    }
}

/// The `pipelineRef` that names this pipeline
#[utoipa::path(get, path = "/pipeline", responses((status = OK, body = Object)))]
pub async fn pipeline(State(admin): State<Admin>) -> Json<PipelineRef> {
    Json(PipelineRef {
        name: admin.context.pipeline().name.clone(),
    })
}

/// What is wrong, and how each target and source is doing
#[utoipa::path(get, path = "/status", responses((status = OK, body = Status)))]
pub async fn status(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
) -> Result<Json<Status>> {
    admin.reader(&actor).status().await.map(Json)
}

/// Search events
#[utoipa::path(get, path = "/events", params(Search), responses((status = OK, body = Page<Event>)))]
pub async fn events(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Query(search): Query<Search>,
) -> Result<Json<Page<Event>>> {
    admin.reader(&actor).list(&search).await.map(Json)
}

/// An event with its deliveries and their attempts
#[utoipa::path(get, path = "/events/{id}", params(("id" = String, Path)), responses((status = OK, body = Event)))]
pub async fn event(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Path(id): Path<i64>,
) -> Result<Json<Event>> {
    admin.reader(&actor).event(id).await.map(Json)
}

/// An event's body: exactly as it was signed, or masked if the caller may not read whole payloads
#[utoipa::path(get, path = "/events/{id}/body", params(("id" = String, Path)),
    responses((status = OK, content_type = "application/octet-stream")))]
pub async fn event_body(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Path(id): Path<i64>,
) -> Result<Bytes> {
    admin.reader(&actor).event_body(id).await?.into_bytes()
}

/// Dead letters; by default those pending review or being replayed
#[utoipa::path(get, path = "/dead-letters", params(Search), responses((status = OK, body = Page<DeadLetter>)))]
pub async fn dead_letters(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Query(search): Query<Search>,
) -> Result<Json<Page<DeadLetter>>> {
    admin.reader(&actor).list(&search).await.map(Json)
}

/// The same dead letters grouped by cause, largest group first
#[utoipa::path(get, path = "/dead-letters/causes", params(Search), responses((status = OK, body = Vec<Cause>)))]
pub async fn causes(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Query(search): Query<Search>,
) -> Result<Json<Vec<Cause>>> {
    if search.before.is_some() {
        return Err(Error::invalid("before: causes are not paged"));
    }
    admin.reader(&actor).causes(&search, None).await.map(Json)
}

/// A dead letter with its attempts
#[utoipa::path(get, path = "/dead-letters/{id}", params(("id" = String, Path)), responses((status = OK, body = DeadLetter)))]
pub async fn dead_letter(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Path(id): Path<i64>,
) -> Result<Json<DeadLetter>> {
    admin.reader(&actor).dead_letter(id).await.map(Json)
}

/// Holds; by default those that wait for a decision
#[utoipa::path(get, path = "/holds", params(Search), responses((status = OK, body = Page<Hold>)))]
pub async fn holds(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Query(search): Query<Search>,
) -> Result<Json<Page<Hold>>> {
    admin.reader(&actor).list(&search).await.map(Json)
}

/// A held call
#[utoipa::path(get, path = "/holds/{id}", params(("id" = String, Path)), responses((status = OK, body = Hold)))]
pub async fn hold(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Path(id): Path<i64>,
) -> Result<Json<Hold>> {
    admin.reader(&actor).hold(id).await.map(Json)
}

/// A held call's body, exactly as it is sent if approved
#[utoipa::path(get, path = "/holds/{id}/body", params(("id" = String, Path)),
    responses((status = OK, content_type = "application/octet-stream")))]
pub async fn hold_body(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Path(id): Path<i64>,
) -> Result<Bytes> {
    admin.reader(&actor).held_body(id).await?.into_bytes()
}

/// Replays, with or without a resource
#[utoipa::path(get, path = "/replays", params(Paging), responses((status = OK, body = Page<Progress>)))]
pub async fn replays(
    State(admin): State<Admin>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Progress>>> {
    Ok(Json(admin.context.store.replays(&paging.filter()?).await?))
}

/// The latest replay of this name, or the one with this uid
#[utoipa::path(get, path = "/replays/{name}", params(("name" = String, Path)),
    operation_id = "progress", responses((status = OK, body = Progress)))]
pub async fn replay(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Path(key): Path<String>,
) -> Result<Json<Progress>> {
    admin.progress(&actor, &key).await.map(Json)
}

/// Who changed what, when and why
#[utoipa::path(get, path = "/audit", params(AuditSearch), responses((status = OK, body = Page<Change>)))]
pub async fn audit(
    State(admin): State<Admin>,
    Query(search): Query<AuditSearch>,
) -> Result<Json<Page<Change>>> {
    admin.changes(&search).await.map(Json)
}
