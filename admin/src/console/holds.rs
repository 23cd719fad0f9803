//! Calls that wait for approval.

use super::forms::{Filters, Mistake};
use super::widgets::{
    ago, attempts, badge, card, facts, maybe, moment, pager, search_notes, subject, table, to_event,
};
use super::{payload, visit::Visit};
use crate::error::{Error, Result};
use crate::{Admin, Search, search::HOLD_STATUSES, words};
use axum::extract::{Path, Query, State};
use axum::{Extension, Form};
use axum::{http::StatusCode, response::Response};
use hookline_access::Permission;
use hookline_api::{Delivery, Hold};
use maud::{Markup, Render, html};

const PATH: &str = "approvals";
const FILTERS: Filters = Filters {
    path: PATH,
    usual: "Held",
    statuses: HOLD_STATUSES.split_at(1).1,
};

pub async fn list(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Query(search): Query<Search>,
) -> Result<Response> {
    let reader = admin.reader(&visit.actor);
    let (page, mistake) = Mistake::within(reader.list::<Hold>(&search).await)?;
    let form = FILTERS.form(&visit, &search, &admin.context.pipeline(), &mistake);
    let Some(page) = page else {
        return Ok(mistake.mark(visit.page("Approvals", form)));
    };
    let head = [
        "Event", "Held", "About", "Target", "Why", ">Cost", "Status", "",
    ];
    let content = html! {
        (form)
        (search_notes(&visit, &page))
        section.card { (table(&head, &page.items, "Nothing waits for approval.", row)) (pager(&visit, &page)) }
    };
    Ok(visit.page("Approvals", content))
}

fn row(it: &Hold) -> Markup {
    html! {
        td { (to_event(&it.event_id)) }
        td { (ago(it.held_at)) }
        td.clip { (subject(it.record.as_deref(), &it.topic)) }
        td { (it.target) }
        td.clip title=(it.reason) { (it.reason) }
        td.number { (maybe(it.cost.as_ref())) }
        td { (badge(&it.status)) }
        td.number { a.button href={ (PATH) "/" (it.id) } { @if it.status == "held" { "Decide" } @else { "View" } } }
    }
}

pub async fn show(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Path(id): Path<i64>,
) -> Result<Response> {
    page(&admin, visit, id, &Mistake::default()).await
}

async fn page(admin: &Admin, visit: Visit, id: i64, mistake: &Mistake) -> Result<Response> {
    let reader = admin.reader(&visit.actor);
    let hold = reader.hold(id).await?;
    let body = reader.held_body(id).await?;
    let details = facts([
        ("Record", maybe(hold.record.as_ref())),
        ("Why", hold.reason.render()),
        (
            "Call",
            html! { code { (hold.method) " " (hold.target) (maybe(hold.path.as_ref())) } },
        ),
        ("Headers", hold.header_list().render()),
        ("Cost", maybe(hold.cost.as_ref())),
        ("Idempotency key", maybe(hold.idempotency_key.as_ref())),
        (
            "Event",
            html! { (to_event(&hold.event_id)) " " (hold.topic) },
        ),
        ("Account", hold.account.render()),
        ("Held", moment(hold.held_at)),
        ("Decided", maybe(hold.decided_at.map(moment))),
        ("Note", maybe(hold.note.as_ref())),
    ]);
    let decision = html! {
        @for warning in &hold.warnings { p.notice.warn { (warning) } }
        (mistake.reason_for_a_choice())
        .row {
            button.primary name="approve" value="true" { "Approve and send" }
            button.danger name="approve" value="false" { "Reject" }
        }
    };
    let content = html! {
        .columns {
            .stack {
                @if hold.status == "held" && visit.actor.may(Permission::Approve) { (card("Decision", visit.form(&visit.path, "fields", decision))) }
                (maybe(hold.outcome.as_ref().map(outcome)))
                (card("Details", details))
            }
            (payload::card("What is sent", &body, &format!("{PATH}/{id}/body")))
        }
    };
    let aside = html! { (badge(&hold.status)) a.button href=(PATH) { "All that wait" } };
    let is_open = hold.outcome.iter().any(|it| it.status == "pending");
    let visit = visit.refreshing(1, is_open);
    Ok(mistake.mark(visit.page_with(&format!("Approval {id}"), aside, content)))
}

fn outcome(delivery: &Delivery) -> Markup {
    let title = html! {
        "Outcome" (badge(delivery.standing()))
        @if let Some(id) = &delivery.dead_letter_id { a href={ "dead-letters/" (id) } { "Dead letter " (id) } }
    };
    let content = html! {
        p.fields role="status" { (words::outcome(delivery)) }
        @if !delivery.attempts.is_empty() { ol.timeline { (attempts(&delivery.attempts)) } }
    };
    card(title, content)
}

#[derive(serde::Deserialize)]
pub struct Answers {
    approve: bool,
    reason: Option<String>,
}

pub async fn decide(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Path(id): Path<i64>,
    Form(answers): Form<Answers>,
) -> Result<Response> {
    let (here, reason) = (&visit.path, answers.reason.as_deref());
    let decided = admin
        .decide(&visit.actor, id, answers.approve, reason)
        .await;
    if let Err(Error(StatusCode::CONFLICT, why)) = &decided {
        return Ok(visit.report(here, "warn", &format!("Nothing was changed: {why}.")));
    }
    match Mistake::within(decided)? {
        (None, mistake) => page(&admin, visit, id, &mistake).await,
        _ if answers.approve => Ok(visit.report(here, "busy", "Approved. Its outcome is below.")),
        _ => Ok(visit.report(here, "good", "Rejected. It will not be sent.")),
    }
}

pub async fn download(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Path(id): Path<i64>,
) -> Result<Response> {
    let body = admin.reader(&visit.actor).held_body(id).await?;
    payload::download(&format!("hold-{id}"), body)
}
