//! Replays and their progress.

use super::widgets::{
    ago, badge, card, claim, facts, figure, maybe, moment, pager, table, to_event,
};
use super::{preview, visit::Visit};
use crate::error::{Error, Result};
use crate::words::{counted, decimal, number};
use crate::{Admin, Search, Steer};
use axum::Extension;
use axum::extract::{Path, Query, State};
use axum::{http::StatusCode, response::Response};
use hookline_access::Permission;
use hookline_api::{Progress, ReplayFailure, Sample};
use maud::{Markup, html};

pub async fn list(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Query(search): Query<Search>,
) -> Result<Response> {
    let page = admin.context.store.replays(&search.filter(&[])?).await?;
    let head = [
        "Replay",
        "Created",
        "Phase",
        "Progress",
        ">Matched",
        ">Succeeded",
        ">Failed",
        ">Skipped",
    ];
    let content = html! {
        section.card { (table(&head, &page.items, "Nothing has been replayed yet.", row)) (pager(&visit, &page)) }
    };
    let visit = visit.refreshing(2, page.items.iter().any(is_running));
    Ok(visit.page("Replays", content))
}

fn row(it: &Progress) -> Markup {
    html! {
        td.clip { a.name href={ "replays/" (it.uid) } { (it.name) } }
        td { (ago(it.created_at)) }
        td { (phase(it)) }
        td { (bar(it)) }
        @for count in [it.matched, it.succeeded, it.failed, it.skipped] { td.number { (figure(count)) } }
    }
}

pub async fn show(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Path(key): Path<String>,
) -> Result<Response> {
    let replay = admin.progress(&visit.actor, &key).await?;
    let button = |action: Steer, class: &str, text: &str| {
        let path = format!("replays/{}/{}", replay.uid, action.as_str());
        visit.form(&path, "row", html! { button.(class) { (text) } })
    };
    let may_repair = visit.actor.may(Permission::Repair);
    let aside = html! {
        (phase(&replay))
        @if may_repair && replay.finished_at.is_none() && !replay.has_resource() {
            @if replay.suspended { (button(Steer::Resume, "primary", "Resume")) } @else { (button(Steer::Suspend, "", "Suspend")) }
            (button(Steer::Stop, "danger", "Stop"))
        }
        @if may_repair && replay.rest > 0 { (button(Steer::Continue, "primary", &format!("Replay the other {}", number(replay.rest)))) }
    };
    let totals = [
        ("Matched", replay.matched),
        ("Succeeded", replay.succeeded),
        ("Failed", replay.failed),
        ("Skipped", replay.skipped),
        ("In flight", replay.in_flight),
    ];
    let details = facts([
        ("Progress", bar(&replay)),
        ("Selection", maybe(replay.selection.as_ref())),
        ("Started by", starter(&replay)),
        ("Reason", maybe(replay.reason.as_ref())),
        ("To target", maybe(replay.to_target.as_ref())),
        ("Keys", maybe(replay.new_idempotency_key.then_some("New"))),
        ("Rate", rate(&replay)),
        ("Safeguards", safeguards(&replay)),
        (
            "Steered by",
            maybe(replay.has_resource().then_some("its DeadLetterReplay")),
        ),
        ("Created", moment(replay.created_at)),
        ("Finished", maybe(replay.finished_at.map(moment))),
    ]);
    let none = if replay.started_at.is_some() {
        "Nothing matched."
    } else {
        "A worker has yet to fix the selection."
    };
    let content = html! {
        (message(&replay))
        @if !replay.waits_for.is_empty() { p.notice.warn { "It waits for " (replay.waiting()) "." } }
        .totals { @for (name, count) in totals { .card { small { (name) } strong { (number(count)) } } } }
        @if !replay.failures.is_empty() {
            (card("Failures", table(&["Dead letter", "Event", "Target", "Reason", "Status"], &replay.failures, "", failure)))
        }
        (card("Details", details))
        @if !replay.totals.is_empty() { (preview::totals(&replay.totals)) }
        (card("Sample", table(&["Event", "Received", "Topic", "Target"], &replay.sample, none, sample)))
    };
    let visit = visit.refreshing(2, is_running(&replay));
    Ok(visit.page_with(&replay.name, aside, content))
}

fn message(replay: &Progress) -> Markup {
    html! {
        @match replay.message.as_deref() {
            Some("deleted") => p.notice.plain { "It was stopped by the deletion of its DeadLetterReplay." },
            Some(message) if replay.stopped => p.notice.plain { "It was " (message) "." },
            Some(message) => p.notice.bad { (message) },
            None => {},
        }
    }
}

fn starter(replay: &Progress) -> Markup {
    html! {
        @if let Some(person) = &replay.person { (person) }
        @else if replay.has_resource() { "DeadLetterReplay/" (replay.name) } @else { "admin token" }
        (claim(replay.requested_by.as_deref()))
    }
}

fn rate(replay: &Progress) -> Markup {
    html! {
        @if let Some(rate) = replay.per_second { "At most " (decimal(rate)) " a second" }
        @else { "As fast as the target allows" }
    }
}

fn safeguards(replay: &Progress) -> Markup {
    html! {
        "It tries " (counted(replay.canary_count.into(), "call")) " first, and halts above "
        (replay.max_failure_percent) "% failures"
    }
}

fn failure(it: &ReplayFailure) -> Markup {
    html! {
        td { a href={ "dead-letters/" (it.dead_letter_id) } { "letter " (it.dead_letter_id) } }
        td { (to_event(&it.event_id)) }
        td { (it.target) }
        td { (it.reason) }
        td { (badge(&it.status)) }
    }
}

fn sample(it: &Sample) -> Markup {
    html! { td { (to_event(&it.event_id)) } td { (moment(it.received_at)) } td.clip { (it.topic) } td { (it.target) } }
}

pub async fn steer(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Path((key, action)): Path<(String, Steer)>,
) -> Result<Response> {
    let replay = match admin.steer(&visit.actor, &key, action).await {
        Err(Error(StatusCode::CONFLICT, why)) => {
            let here = format!("replays/{}", admin.progress(&visit.actor, &key).await?.uid);
            return Ok(visit.report(&here, "warn", &format!("Nothing was changed: {why}.")));
        }
        steered => steered?,
    };
    let result = match action {
        Steer::Suspend => "Suspended. Calls that have begun still end.",
        Steer::Resume => "Resumed.",
        Steer::Stop => "Stopped. Calls that have begun still end, and the rest stay untouched.",
        Steer::Continue => "This replay sends what the other left untouched.",
    };
    Ok(visit.report(&format!("replays/{}", replay.uid), "good", result))
}

fn is_running(replay: &Progress) -> bool {
    replay.finished_at.is_none() || replay.in_flight > 0
}

fn phase(replay: &Progress) -> Markup {
    badge(match replay.dry_run {
        true => "dry_run",
        false => replay.standing(),
    })
}

fn bar(replay: &Progress) -> Markup {
    let ends = [
        ("plain", replay.ended()),
        ("bad", replay.succeeded + replay.failed),
        ("good", replay.succeeded),
    ];
    let label = format!("{} of {}", number(replay.ended()), number(replay.matched));
    html! {
        svg.bar viewBox={ "0 0 " (replay.matched.max(1)) " 1" } preserveAspectRatio="none" role="img" aria-label=(label) {
            @for (tone, end) in ends { rect.(tone) width=(end) height="1" {} }
        }
    }
}
