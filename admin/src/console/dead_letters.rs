//! Dead letters by cause, and one by one.

use super::forms::{Filters, Mistake};
use super::widgets::{
    ago, attempts, badge, card, facts, figure, link, maybe, moment, pager, table, to_event,
};
use super::{payload, review, visit::Visit};
use crate::error::{Error, Result};
use crate::search::DEAD_LETTER_STATUSES;
use crate::{Admin, Search};
use axum::extract::{Path, Query, State};
use axum::{Extension, response::Response};
use hookline_access::Permission;
use hookline_api::{Cause, DeadLetter};
use hookline_store::admin::Filter;
use jiff::Timestamp;
use maud::{Markup, Render, html};

const PATH: &str = "dead-letters";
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
    let (filter, mistake) = Mistake::within(admin.filter(&search, DEAD_LETTER_STATUSES).await)?;
    let form = FILTERS.form(&search, &admin.context.pipeline(), &mistake);
    let Some(filter) = filter else {
        return Ok(mistake.mark(visit.page("Dead letters", form)));
    };
    let store = &admin.context.store;
    let largest = Filter {
        limit: 20,
        ..filter.clone()
    };
    let (causes, page) = tokio::try_join!(store.causes(&largest), store.dead_letters(&filter))?;
    let all = Search {
        before: None,
        ..search.clone()
    };
    let may_repair = visit.actor.may(Permission::Repair);
    let reviewable = may_repair && review::can_select(&filter) && !causes.is_empty();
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
        "Topic",
        "Target",
        "Error",
        "Status",
    ];
    let content = html! {
        (form)
        @if !causes.is_empty() {
            (card(
                html! { "By cause" @if causes.len() == largest.limit { small { "the largest groups" } } },
                table(&by_cause, &causes, "", |it| cause(it, &all, reviewable)),
            ))
        }
        (card("Latest", html! {
            (table(&one_by_one, &page.items, "No dead letters here.", row))
            (pager(&visit, &page))
        }))
    };
    Ok(visit.page_with("Dead letters", actions, content))
}

fn cause(it: &Cause, within: &Search, reviewable: bool) -> Markup {
    let [target, reason, cause] =
        [&it.target, &it.reason, &it.cause].map(|text| Some(text.clone()));
    let group = Search {
        target,
        reason,
        cause,
        ..within.clone()
    };
    html! {
        td.number { strong { @if it.estimated { "~" } (figure(it.count)) } }
        td.wide { a.name href=(link(PATH, &group)) { code { (it.cause) } } small { (it.reason) } }
        td { (it.target) }
        td { (ago(it.first_seen)) }
        td { (ago(it.last_seen)) }
        td.number { @if reviewable {
            a.button href=(link("review/discard", &group)) { "Discard" } " "
            a.button href=(link("review/replay", &group)) { "Replay" }
        } }
    }
}

fn row(it: &DeadLetter) -> Markup {
    html! {
        td { a href={ (PATH) "/" (it.id) } { "letter " (it.id) } }
        td { (moment(it.failed_at)) }
        td.clip { (it.topic) }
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
    let store = &admin.context.store;
    let letter = store
        .dead_letter(id)
        .await?
        .ok_or_else(|| Error::missing("dead letter", id))?;
    let body = store
        .event_body(letter.event_id.parse().unwrap_or_default())
        .await?;
    let details = facts([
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
            (payload::card("Payload", &body.unwrap_or_default(), &format!("events/{}/body", letter.event_id)))
        }
    };
    Ok(mistake.mark(visit.page_with(&format!("Dead letter {id}"), aside, content)))
}
