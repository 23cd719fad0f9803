//! The pages that the console renders itself.

use crate::{Console, session::Session};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use hookline_access::pipeline_root;
use hookline_admin::shell::{Frame, brand, figure, icon, table};
use hookline_admin::words::number;
use hookline_crds::{PipelineSummary, User};
use maud::{Markup, html};
use std::sync::Arc;

const REFRESH_SECONDS: u32 = 15;
const GRID: &str = "M4 4h7v7H4zM13 4h7v7h-7zM4 13h7v7H4zM13 13h7v7h-7z";

/// The first page: all the pipelines that this person may see.
pub async fn pipelines(
    State(console): State<Arc<Console>>,
    session: Session,
) -> Result<Response, Failure> {
    let user = &session.user;
    let mut pipelines = console.rbac.visible_pipelines(user).await?;
    pipelines.sort_by_key(|it| (!it.failing, it.troubles.is_empty()));
    let head = ["Pipeline", "State", ">Backlog", ">Dead letters", ">Held"];
    let body = html! {
        aside {
            (brand())
            nav { a href="/" aria-current="page" { (icon(GRID)) "Pipelines" } }
            form.account method="post" action="/logout" {
                input type="hidden" name="key" value=(console.form_key(&session, "/"));
                span title=(user.username) { (user.username) }
                button { "Sign out" }
            }
        }
        main {
            header { h1 { "Pipelines" } }
            @if pipelines.is_empty() {
                (no_pipelines(user))
            } @else {
                (totals(&pipelines))
                section.card { (table(&head, &pipelines, "", row)) }
            }
        }
    };
    let frame = Frame {
        root: Some("/".into()),
        refresh_seconds: Some(REFRESH_SECONDS),
    };
    Ok(frame.around("Pipelines", body))
}

fn totals(pipelines: &[PipelineSummary]) -> Markup {
    let sum = |count: fn(&PipelineSummary) -> Option<i64>| {
        pipelines.iter().filter_map(count).sum::<i64>() as u64
    };
    let troubled = pipelines.iter().filter(|it| !it.troubles.is_empty());
    let totals = [
        ("Pipelines", pipelines.len() as u64),
        ("Need attention", troubled.count() as u64),
        ("Backlog", sum(|it| it.backlog)),
        ("Dead letters", sum(|it| it.dead_letters)),
        ("Held for approval", sum(|it| it.held)),
    ];
    html! { .totals { @for (name, count) in totals { .card { small { (name) } strong { (number(count)) } } } } }
}

fn row(it: &PipelineSummary) -> Markup {
    let root = pipeline_root(&it.namespace, &it.name);
    let count = |count: Option<i64>, page: &str| match count {
        Some(count @ 1..) => html! { a href={ (root) (page) } { (figure(count as u64)) } },
        Some(_) => figure(0),
        None => html! { span.quiet { "unknown" } },
    };
    html! {
        td { a.name href=(root) { (it.name) } small { (it.namespace) } }
        td.wide { .row {
            @if it.troubles.is_empty() { span.badge.good { "All is well" } }
            @for (index, reason) in it.troubles.iter().enumerate() {
                span.badge.(if it.failing && index == 0 { "bad" } else { "warn" }) { (in_words(reason)) }
            }
        } }
        td.number { (count(it.backlog, "events?status=pending")) }
        td.number { (count(it.dead_letters, "dead-letters")) }
        td.number { (count(it.held, "approvals")) }
    }
}

/// `DeadLetters` as `Dead letters`.
fn in_words(reason: &str) -> String {
    let mut words = String::new();
    for letter in reason.chars() {
        if letter.is_ascii_uppercase() && !words.is_empty() {
            words.extend([' ', letter.to_ascii_lowercase()]);
        } else {
            words.push(letter);
        }
    }
    words
}

fn no_pipelines(user: &User) -> Markup {
    html! {
        section.card {
            h2 { "You have no role for any pipeline" }
            p.fields.quiet { "Ask an administrator to bind a role to one of these names, in a pipeline's namespace." }
            dl {
                dt { "User" } dd { code { (user.username) } }
                dt { "Groups" } dd {
                    @for group in &user.groups { div { code { (group) } } }
                    @if user.groups.is_empty() { span.quiet { "The identity provider named none." } }
                }
            }
        }
    }
}

/// `page` is where signing in leads.
pub fn sign_in(failure: Option<&str>, page: &str) -> Response {
    let query = serde_urlencoded::to_string([("page", page)]).unwrap_or_default();
    let body = html! {
        .card.login {
            (brand())
            @if let Some(failure) = failure { p.notice.bad role="alert" { (failure) } }
            p.quiet { "Use your organization's account to see its webhooks." }
            a.button.primary href={ "/sign-in?" (query) } { "Sign in" }
        }
    };
    let page = Frame::default().around("Sign in", body);
    (StatusCode::UNAUTHORIZED, page).into_response()
}

/// Why a request was not met.
pub struct Failure(pub StatusCode, pub String);

impl Failure {
    pub fn missing(message: &str) -> Self {
        Self(StatusCode::NOT_FOUND, message.into())
    }
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        tracing::warn!(%error, "console.kubernetes_failed");
        let why = "Kubernetes does not answer the console, so it cannot tell what you may do. The console's log says more.";
        Self(StatusCode::SERVICE_UNAVAILABLE, why.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self(status, message) = self;
        let body = html! {
            .card.login {
                (brand())
                p.notice.bad role="alert" { (message) }
                a.button href="/" { "All pipelines" }
            }
        };
        let title = status.canonical_reason().unwrap_or_default();
        (status, Frame::default().around(title, body)).into_response()
    }
}
