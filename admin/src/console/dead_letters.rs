//! Dead letters by cause, and one by one.

use super::forms::{Filters, Mistake};
use super::widgets::{
    ago, attempts, badge, card, facts, figure, link, maybe, moment, pager, search_notes, subject,
    table, to_event,
};
use super::{payload, review, visit::Visit};
use crate::error::Result;
use crate::search::DEAD_LETTER_STATUSES;
use crate::{Admin, Search};
use axum::extract::{Path, Query, State};
use axum::{Extension, response::Response};
use hookline_access::Permission;
use hookline_api::{Cause, DeadLetter};
use jiff::Timestamp;
use maud::{Markup, Render, html};

const PATH: &str = "dead-letters";
const MOST_CAUSES: usize = 20;
const FILTERS: Filters = Filters {
    path: PATH,
    usual: "Open",
    statuses: DEAD_LETTER_STATUSES,
};

pub async fn list(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Query(search): Query<Search>,
) -> Result<Response> {
    let reader = admin.reader(&visit.actor);
    let (page, mistake) = Mistake::within(reader.list::<DeadLetter>(&search).await)?;
    let form = FILTERS.form(&visit, &search, &admin.context.pipeline(), &mistake);
    let Some(page) = page else {
        return Ok(mistake.mark(visit.page("Dead letters", form)));
    };
    let causes = match search.reads_bodies() {
        true => Vec::new(),
        false => reader.causes(&search, Some(MOST_CAUSES)).await?,
    };
    let all = Search {
        before: None,
        ..search.clone()
    };
    let may_repair = visit.actor.may(Permission::Repair);
    let reviewable = may_repair && review::can_select(&search)? && !page.items.is_empty();
    let actions = html! {
        @if reviewable {
            a.button href=(link("review/resolve", &all)) { "Resolve all" }
            a.button href=(link("review/discard", &all)) { "Discard all" }
            a.button.primary href=(link("review/replay", &all)) { "Replay all" }
        }
    };
    let by_cause = [">Count", "Cause", "Target", "First seen", "Last seen", ""];
    let one_by_one = [
        "Dead letter",
        "Failed",
        "About",
        "Target",
        "Error",
        "Status",
    ];
    let content = html! {
        (form)
        (search_notes(&visit, &page))
        @if !causes.is_empty() {
            (card(
                html! { "By cause" @if causes.len() == MOST_CAUSES { small { "the largest groups" } } },
                table(&by_cause, &causes, "", |it| cause(&visit, it, &all, reviewable)),
            ))
        }
        (card("Latest", html! {
            (table(&one_by_one, &page.items, "No dead letters here.", row))
            (pager(&visit, &page))
        }))
    };
    Ok(visit.page_with("Dead letters", actions, content))
}

fn cause(visit: &Visit, it: &Cause, within: &Search, reviewable: bool) -> Markup {
    // A masked cause selects nothing.
    let is_whole = visit.actor.may(Permission::ReadPayloads);
    let group = Search {
        target: Some(it.target.clone()),
        reason: Some(it.reason.clone()),
        cause: is_whole.then(|| it.cause.clone()),
        ..within.clone()
    };
    html! {
        td.number { strong { @if it.estimated { "~" } (figure(it.count)) } }
        td.wide { a.name href=(link(PATH, &group)) { code { (it.cause) } } small { (it.reason) } }
        td { (it.target) }
        td { (ago(it.first_seen)) }
        td { (ago(it.last_seen)) }
        td.number { @if reviewable && is_whole {
            a.button href=(link("review/discard", &group)) { "Discard" } " "
            a.button href=(link("review/replay", &group)) { "Replay" }
        } }
    }
}

fn row(it: &DeadLetter) -> Markup {
    html! {
        td { a href={ (PATH) "/" (it.id) } { "letter " (it.id) } }
        td { (moment(it.failed_at)) }
        td.clip { (subject(it.record.as_deref(), &it.topic)) }
        td { (it.target) }
        td.clip title=(it.error) { code { (it.error) } }
        td { (badge(&it.status)) }
    }
}

pub async fn show(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Path(id): Path<i64>,
) -> Result<Response> {
    page(&admin, &visit, id, &Mistake::default()).await
}

pub async fn page(admin: &Admin, visit: &Visit, id: i64, mistake: &Mistake) -> Result<Response> {
    let reader = admin.reader(&visit.actor);
    let letter = reader.dead_letter(id).await?;
    let event_id = letter.event_id.parse().unwrap_or_default();
    let body = reader.event_body(event_id).await?;
    let details = facts([
        ("Record", maybe(letter.record.as_ref())),
        ("Error", html! { code { (letter.error) } }),
        ("Reason", letter.reason.render()),
        ("Target", letter.target.render()),
        (
            "Event",
            html! { (to_event(&letter.event_id)) " " (letter.topic) },
        ),
        ("Account", letter.account.render()),
        ("Failed", moment(letter.failed_at)),
        ("Reviewed", maybe(letter.reviewed_at.map(moment))),
        ("Note", maybe(letter.note.as_ref())),
    ]);
    let action = |verb| format!("{PATH}/{id}/{verb}");
    let decision = html! {
        (mistake.reason_for_a_choice())
        (mistake.apart_from(&["reason"]))
        .row {
            button formaction=(action("resolve")) { "Resolve" }
            button.danger formaction=(action("discard")) { "Discard" }
        }
    };
    let pending = letter.status == "pending_review" && visit.actor.may(Permission::Repair);
    let aside = html! {
        (badge(&letter.status))
        @if pending { (visit.form(&action("replay"), "row", html! {
            // Sending the form twice then starts one replay.
            input type="hidden" name="as_of" value=(letter.failed_at.max(Timestamp::now()));
            button.primary { "Replay" }
        })) }
    };
    let content = html! {
        .columns {
            .stack {
                (card("Details", details))
                @if !letter.attempts.is_empty() { (card("Attempts", html! { ol.timeline { (attempts(&letter.attempts)) } })) }
                @if pending { (card("Close without sending", visit.form(&action("resolve"), "fields", decision))) }
            }
            (payload::card("Payload", &body, &format!("events/{}/body", letter.event_id)))
        }
    };
    Ok(mistake.mark(visit.page_with(&format!("Dead letter {id}"), aside, content)))
}
