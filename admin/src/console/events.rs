//! Searching events, and one event's story.

use super::forms::{Filters, Mistake};
use super::widgets::{
    self, badge, card, facts, label, labelled_badge, maybe, moment, pager, search_notes, subject,
    table, to_event,
};
use super::{payload, visit::Visit};
use crate::error::Result;
use crate::search::EVENT_STATUSES;
use crate::{Admin, Search, words::undelivered};
use axum::extract::{Path, Query, State};
use axum::{Extension, response::Response};
use hookline_api::{Delivery, Event, Wait};
use maud::{Markup, Render, html};

const FILTERS: Filters = Filters {
    path: "events",
    usual: "Any",
    statuses: EVENT_STATUSES,
};

pub async fn list(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Query(search): Query<Search>,
) -> Result<Response> {
    let reader = admin.reader(&visit.actor);
    let (page, mistake) = Mistake::within(reader.list::<Event>(&search).await)?;
    let form = FILTERS.form(&visit, &search, &admin.context.pipeline(), &mistake);
    let Some(page) = page else {
        return Ok(mistake.mark(visit.page("Events", form)));
    };
    let head = [
        "Event",
        "Received",
        "About",
        "Account and webhook id",
        "Deliveries",
    ];
    let none = if page.next.is_some() {
        "No match so far."
    } else {
        "No event matches."
    };
    let content = html! {
        (form)
        (search_notes(&visit, &page))
        section.card { (table(&head, &page.items, none, row)) (pager(&visit, &page)) }
    };
    Ok(visit.page("Events", content))
}

fn row(event: &Event) -> Markup {
    html! {
        td { (to_event(&event.id)) }
        td { (moment(event.received_at)) }
        td.clip { a.name href={ "events/" (event.id) } { (subject(event.record.as_deref(), &event.topic)) } }
        td.clip { (event.account) small { (event.webhook_id) } }
        td { .row {
            (maybe(undelivered(event).map(badge)))
            @for it in &event.deliveries {
                @if it.status == "delivered" { (labelled_badge(&it.status, &it.target)) }
                @else { (labelled_badge(it.standing(), &format!("{}: {}", it.target, it.standing().replace('_', " ")))) }
            }
        } }
    }
}

pub async fn show(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Path(id): Path<i64>,
) -> Result<Response> {
    let reader = admin.reader(&visit.actor);
    let event = reader.event(id).await?;
    let body = reader.event_body(id).await?;
    let details = facts([
        ("Record", maybe(event.record.as_ref())),
        ("Topic", event.topic.render()),
        (
            "Source",
            html! { (event.source) " " span.quiet { "by " (event.origin) } },
        ),
        ("Account", event.account.render()),
        ("Received", moment(event.received_at)),
        ("Webhook id", event.webhook_id.render()),
        (
            "Conflicts with",
            maybe(event.conflicts_with.as_deref().map(to_event)),
        ),
        ("Item of", maybe(event.item_of.as_deref().map(to_event))),
        (
            "Items",
            html! { @for id in &event.items { (to_event(id)) " " } },
        ),
        ("SHA-256", html! { code { (event.body_sha256) } }),
    ]);
    let headers = event
        .headers
        .iter()
        .map(|(name, value)| (&**name, html! { code { (value) } }));
    let content = html! {
        .columns {
            .stack {
                (card("Details", details))
                @for it in &event.deliveries { (delivery(&event, it)) }
                @if !event.headers.is_empty() { (card("Headers", facts(headers))) }
            }
            (payload::card("Payload", &body, &format!("events/{id}/body")))
        }
    };
    let aside = html! {
        (maybe(undelivered(&event).map(badge)))
        @if event.record.is_some() { a.button href={ "events/" (id) "/timeline" } { "Timeline" } }
    };
    let is_open = event.deliveries.iter().any(|it| it.status == "pending");
    Ok(visit
        .refreshing(3, is_open)
        .page_with(&format!("Event {id}"), aside, content))
}

pub fn delivery(event: &Event, delivery: &Delivery) -> Markup {
    let title = html! {
        "To " (delivery.target) (badge(delivery.standing()))
        @if let Some(id) = &delivery.dead_letter_id { a href={ "dead-letters/" (id) } { "Dead letter " (id) } }
        @if let Some(id) = &delivery.hold_id { a href={ "approvals/" (id) } { "Approval " (id) } }
    };
    let step = |tone: &str, text: Markup, time: Option<_>| {
        html! { li.(tone) { .row { strong { (text) } (maybe(time.map(moment))) } } }
    };
    let reason = maybe(delivery.reason.as_ref());
    let timeline = html! {
        ol.timeline {
            (step("plain", html! { "Received" }, Some(event.received_at)))
            (widgets::attempts(&delivery.attempts))
            @match &*delivery.status {
                "skipped" => (step("plain", html! { "Skipped: " (reason) }, delivery.finished_at)),
                "dead_lettered" => (step("bad", html! { "Dead-lettered: " (reason) }, delivery.finished_at)),
                _ => {},
            }
            @if delivery.standing() != delivery.status {
                (step("plain", html! { (label(delivery.standing())) ": " (maybe(delivery.note.as_ref())) }, delivery.reviewed_at))
            }
            @for it in &delivery.waits { (wait(it)) }
        }
    };
    card(title, timeline)
}

fn wait(wait: &Wait) -> Markup {
    html! {
        li.warn { .row {
            strong { "Waiting for " (wait.explanation) }
            @if let Some(since) = wait.since { span.quiet { "since" } (moment(since)) }
            @if let Some(until) = wait.until { span.quiet { "until" } (moment(until)) }
        } }
    }
}

pub async fn download(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Path(id): Path<i64>,
) -> Result<Response> {
    let body = admin.reader(&visit.actor).event_body(id).await?;
    payload::download(&format!("event-{id}"), body)
}
