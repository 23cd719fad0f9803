//! The routes that take a POST.

use super::Strict;
use crate::{Admin, Decision, ReplayRequest, ReviewRequest, Steer, error::Result};
use crate::{access::Pass, actor::Actor};
use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use hookline_api::{Hold, Preview, Progress, Reviewed};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Ticket {
    /// On the admin port. It works once, within two minutes.
    pub path: String,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Depth {
    /// Runs no rules, and so reports every entry as unexamined
    #[serde(default)]
    count_only: bool,
    /// Leaves out the first calls, so that no payload is read
    #[serde(default)]
    without_calls: bool,
}

/// Check a replay, and say what it would do
#[utoipa::path(post, path = "/previews", params(Depth), request_body = ReplayRequest,
    responses((status = OK, body = Preview)))]
pub async fn preview(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Query(depth): Query<Depth>,
    Strict(request): Strict<ReplayRequest>,
) -> Result<Json<Preview>> {
    match depth.count_only {
        true => admin.count(&actor, &request).await.map(Json),
        false => admin
            .preview(&actor, &request, !depth.without_calls)
            .await
            .map(Json),
    }
}

/// Start a replay that has no resource
#[utoipa::path(post, path = "/replays", request_body = ReplayRequest, responses((status = OK, body = Progress)))]
pub async fn replay(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Strict(request): Strict<ReplayRequest>,
) -> Result<Json<Progress>> {
    admin.replay(&actor, &request).await.map(Json)
}

/// Suspend, resume or stop a replay that has no resource, or continue any that has ended early
#[utoipa::path(post, path = "/replays/{name}/{action}",
    params(("name" = String, Path), ("action" = inline(Steer), Path)), responses((status = OK, body = Progress)))]
pub async fn steer(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Path((key, action)): Path<(String, Steer)>,
) -> Result<Json<Progress>> {
    admin.steer(&actor, &key, action).await.map(Json)
}

/// Put the caller's name in the audit log for a change that they have made to a DeadLetterReplay
#[utoipa::path(post, path = "/replays/{name}/{action}/record",
    params(("name" = String, Path), ("action" = inline(Steer), Path)), responses((status = OK)))]
pub async fn record_steering(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Path((key, action)): Path<(String, Steer)>,
) -> Result<Json<()>> {
    admin.record_steering(&actor, &key, action).await.map(Json)
}

/// Give up on dead letters
#[utoipa::path(post, path = "/dead-letters/discard", request_body = ReviewRequest, responses((status = OK, body = Reviewed)))]
pub async fn discard(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Strict(request): Strict<ReviewRequest>,
) -> Result<Json<Reviewed>> {
    admin.review(&actor, &request, true).await.map(Json)
}

/// Mark dead letters as dealt with in another way
#[utoipa::path(post, path = "/dead-letters/resolve", request_body = ReviewRequest, responses((status = OK, body = Reviewed)))]
pub async fn resolve(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Strict(request): Strict<ReviewRequest>,
) -> Result<Json<Reviewed>> {
    admin.review(&actor, &request, false).await.map(Json)
}

/// Let a held call go
#[utoipa::path(post, path = "/holds/{id}/approve", params(("id" = String, Path)), request_body = Decision,
    responses((status = OK, body = Hold)))]
pub async fn approve(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Path(id): Path<i64>,
    Strict(decision): Strict<Decision>,
) -> Result<Json<Hold>> {
    admin
        .decide(&actor, id, true, decision.reason.as_deref())
        .await
        .map(Json)
}

/// Skip a held call
#[utoipa::path(post, path = "/holds/{id}/reject", params(("id" = String, Path)), request_body = Decision,
    responses((status = OK, body = Hold)))]
pub async fn reject(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Path(id): Path<i64>,
    Strict(decision): Strict<Decision>,
) -> Result<Json<Hold>> {
    admin
        .decide(&actor, id, false, decision.reason.as_deref())
        .await
        .map(Json)
}

/// Get a link that signs a browser in to the console
#[utoipa::path(post, path = "/tickets", responses((status = OK, body = Ticket)))]
pub async fn ticket(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
) -> Result<Json<Ticket>> {
    let ticket = admin.issue(Pass::Ticket, &actor).await?;
    let path = format!("/login?ticket={ticket}");
    Ok(Json(Ticket { path }))
}

/// Keep the caller's console sessions going. Those of a proved person lapse after 30 seconds without it
#[utoipa::path(post, path = "/sessions/renew", responses((status = OK)))]
pub async fn renew_sessions(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
) -> Result<Json<()>> {
    admin.renew_passes(&actor).await.map(Json)
}
