//! Backfills and erasures: each is asked for here, run by a worker, and polled to its end.

use super::Strict;
use crate::error::{Error, Result, storable};
use crate::{Admin, actor::Actor};
use axum::extract::{Path, State};
use axum::{Extension, Json};
use hookline_store::recovery;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BackfillRequest {
    pub source: String,
    /// By default each resource goes on from where the last run got to.
    pub since: Option<Timestamp>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Backfill {
    pub id: String,
    pub source: String,
    pub checked: u64,
    /// Those of the checked records that had not arrived, and now have.
    pub missing: u64,
    /// Why it was left unfinished.
    pub error: Option<String>,
    pub warnings: Vec<String>,
    /// Topics whose subscription the provider once listed, and lists no more.
    pub missing_subscriptions: Vec<String>,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ErasureRequest {
    /// With `customer` it may be empty, for events that have no account.
    pub account: String,
    /// An id or an email address. Without it, all of the account is erased.
    pub customer: Option<String>,
    /// Only counts.
    #[serde(default)]
    pub dry_run: bool,
    /// Why, for the record.
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Erasure {
    pub id: String,
    pub account: String,
    pub dry_run: bool,
    /// The account's events that were looked at.
    pub checked: u64,
    /// By kind of record. A `delivery` is open work that is cancelled.
    pub removed: BTreeMap<String, u64>,
    /// The requests that it may cover, but that need a missing encryption key. While there are
    /// any, only a dry run finishes.
    #[serde(default)]
    pub unreadable: u64,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

impl From<recovery::BackfillRun> for Backfill {
    fn from(run: recovery::BackfillRun) -> Self {
        Self {
            id: run.id.to_string(),
            source: run.source,
            checked: run.checked,
            missing: run.missing,
            error: run.error,
            warnings: run.warnings,
            missing_subscriptions: run.missing_subscriptions,
            started_at: run.started_at,
            finished_at: run.finished_at,
        }
    }
}

impl From<recovery::Erasure> for Erasure {
    fn from(erasure: recovery::Erasure) -> Self {
        Self {
            id: erasure.id.to_string(),
            account: erasure.account,
            dry_run: erasure.dry_run,
            checked: erasure.checked,
            removed: erasure.removed,
            unreadable: erasure.unreadable,
            started_at: erasure.started_at,
            finished_at: erasure.finished_at,
        }
    }
}

/// Fetch from a provider's API what its webhooks have missed
#[utoipa::path(post, path = "/backfills", request_body = BackfillRequest, responses((status = OK, body = Backfill)))]
pub async fn start_backfill(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Strict(BackfillRequest { source, since }): Strict<BackfillRequest>,
) -> Result<Json<Backfill>> {
    let (pipeline, store) = (admin.context.pipeline(), &admin.context.store);
    if pipeline
        .source(&source)
        .ok_or_else(|| Error::missing("source", &source))?
        .backfill
        .is_none()
    {
        return Err(Error::invalid(format!(
            "source {source} has no `backfill` in its spec"
        )));
    } else if since.is_some_and(|since| since > Timestamp::now()) {
        return Err(Error::invalid("since: must not be in the future"));
    }
    let subject = since.map_or(format!("source {source}"), |since| {
        format!("source {source} since {since:.0}")
    });
    store
        .record_change(&actor.author(), "backfill", &subject, None)
        .await?;
    Ok(Json(store.request_backfill(&source, since).await?.into()))
}

/// How far a backfill has come
#[utoipa::path(get, path = "/backfills/{id}", params(("id" = String, Path)), responses((status = OK, body = Backfill)))]
pub async fn backfill(State(admin): State<Admin>, Path(id): Path<i64>) -> Result<Json<Backfill>> {
    admin
        .context
        .store
        .backfill_run(id)
        .await?
        .map(|it| Json(it.into()))
        .ok_or_else(|| Error::missing("backfill", id))
}

/// Erase what is stored of an account, or of one of its customers
#[utoipa::path(post, path = "/erasures", request_body = ErasureRequest, responses((status = OK, body = Erasure)))]
pub async fn start_erasure(
    State(admin): State<Admin>,
    Extension(actor): Extension<Actor>,
    Strict(request): Strict<ErasureRequest>,
) -> Result<Json<Erasure>> {
    let (store, customer) = (&admin.context.store, request.customer.as_deref());
    let account = storable("account", request.account.trim())?;
    // A blank is what an unset shell variable gives.
    if customer.unwrap_or(account).trim().is_empty() {
        return Err(Error::invalid(format!(
            "{}: must not be blank",
            customer.map_or("account", |_| "customer")
        )));
    }
    if !request.dry_run {
        // The record must not name the customer whom it forgets.
        let subject = format!(
            "{} of {account:?}",
            customer.map_or("all", |_| "one customer")
        );
        let reason = crate::error::given(request.reason.as_deref())?;
        store
            .record_change(&actor.author(), "erase", &subject, reason)
            .await?;
    }
    Ok(Json(
        store
            .request_erasure(account, customer, request.dry_run)
            .await?
            .into(),
    ))
}

/// How far an erasure has come
#[utoipa::path(get, path = "/erasures/{id}", params(("id" = String, Path)), responses((status = OK, body = Erasure)))]
pub async fn erasure(State(admin): State<Admin>, Path(id): Path<i64>) -> Result<Json<Erasure>> {
    admin
        .context
        .store
        .erasure(id)
        .await?
        .map(|it| Json(it.into()))
        .ok_or_else(|| Error::missing("erasure", id))
}
