//! The first page: what needs attention, the charts, and each target and source.

use super::chart::{History, Series};
use super::visit::Visit;
use super::widgets::{ago, badge, card, figure, maybe, table};
use crate::words::{approximate, last_backfill, number};
use crate::{Admin, SourceState, Status, TargetState, error::Result};
use axum::extract::{Query, State};
use axum::{Extension, response::Response};
use hookline_health::{Reason, Trouble};
use hookline_store::watch::{Period, Point};
use jiff::Timestamp;
use maud::{Markup, html};

const PERIODS: [(Period, &str); 3] = [
    (Period::Hour, "hour"),
    (Period::Day, "day"),
    (Period::Week, "week"),
];

const THROUGHPUT: &[Series] = &[
    Series {
        name: "Received",
        tone: "busy",
        value: |it| per_minute(it.received, it),
    },
    Series {
        name: "Delivered",
        tone: "good",
        value: |it| per_minute(it.delivered, it),
    },
];
const BACKLOG: &[Series] = &[
    Series {
        name: "Open work",
        tone: "warn",
        value: |it| it.backlog as f64,
    },
    Series {
        name: "Dead letters",
        tone: "bad",
        value: |it| it.dead_letters as f64,
    },
];
const FAILURES: &[Series] = &[Series {
    name: "Failed calls",
    tone: "bad",
    value: |it| per_minute(it.failed_calls, it),
}];

fn per_minute(count: u64, point: &Point) -> f64 {
    60.0 * count as f64 / point.seconds
}

#[derive(serde::Deserialize)]
pub struct Choice {
    #[serde(default)]
    period: Period,
}

pub async fn page(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Query(Choice { period }): Query<Choice>,
) -> Result<Response> {
    let reader = admin.reader(&visit.actor);
    let (health, points) = tokio::join!(reader.health(), admin.context.store.history(period, None));
    let health = health?;
    let status = Status::of(&admin.context.pipeline(), &health);
    let history = History {
        period,
        points: points?,
        now: Timestamp::now(),
    };
    let periods = html! {
        nav.tabs { @for (each, name) in PERIODS {
            a href={ "./?period=" (name) } aria-current=[(each == period).then_some("true")] { "Last " (name) }
        } }
    };
    let targets = [
        "Target",
        "State",
        "Waiting for",
        ">Backlog",
        ">Oldest",
        ">Dead letters",
        ">Delivered",
        ">Budget",
    ];
    let sources = [
        "Source",
        "Path",
        ">Received",
        ">Last event",
        ">Wrong signatures",
        ">Quarantined",
        ">Last backfill",
    ];
    let content = html! {
        @if health.troubles.is_empty() {
            p.notice.good { "All is well. Nothing is failing, and nothing waits for you." }
        } @else {
            ul.card.problems { @for it in &health.troubles { (trouble(it)) } }
        }
        (totals(&status, &history.points))
        .charts {
            (history.chart("Throughput", "per minute", THROUGHPUT))
            (history.chart("Backlog", "events", BACKLOG))
            (history.chart("Failures", "per minute", FAILURES))
        }
        (card("Targets", table(&targets, &status.targets, "This pipeline has no targets.", target)))
        (card("Sources", table(&sources, &status.sources, "This pipeline has no sources.", source)))
    };
    let visit = visit.refreshing(15, true);
    Ok(visit.page_with("Overview", periods, content))
}

fn trouble(trouble: &Trouble) -> Markup {
    let is_bad = trouble.reason.degrades() || trouble.reason == Reason::DeadLetters;
    let message = trouble.to_string();
    let (first, rest) = message.split_at(1);
    html! {
        li.(if is_bad { "bad" } else { "warn" }) {
            p { strong { (first.to_uppercase()) (rest) } " " span.quiet { (trouble.advice) } }
            @if let Some(since) = trouble.since { span.quiet { (ago(since)) } }
            @if let Some((verb, path)) = next_step(trouble.reason) {
                a.button href={ (path) (trouble.subject.name()) } { (verb) }
            }
        }
    }
}

/// A button's text, and its path without the name of the target or source.
fn next_step(reason: Reason) -> Option<(&'static str, &'static str)> {
    match reason {
        Reason::DeadLetters => Some(("Review", "dead-letters?target=")),
        Reason::Held => Some(("Decide", "approvals?target=")),
        Reason::BreakerOpen
        | Reason::TargetFailing
        | Reason::Unanswered
        | Reason::Retrying
        | Reason::BacklogStuck
        | Reason::BudgetExhausted
        | Reason::Suspended => Some(("Inspect", "events?status=pending&target=")),
        Reason::ComplianceUnrouted | Reason::BackfillUnrouted => {
            Some(("Inspect", "events?status=unrouted&source="))
        }
        Reason::ConflictsWithheld => Some(("Inspect", "events?status=conflict&source=")),
        _ => None,
    }
}

fn totals(status: &Status, points: &[Point]) -> Markup {
    let sum = |field: fn(&Point) -> u64| points.iter().map(field).sum::<u64>();
    let (delivered, calls) = (
        sum(|it| it.delivered),
        sum(|it| it.delivered + it.failed_calls),
    );
    // Rounded down, so that 100% means no failure.
    let success = (delivered * 1000)
        .checked_div(calls)
        .map_or("–".into(), |it| format!("{}%", it as f64 / 10.0));
    let about = |count| approximate(count, status.targets.iter().any(|it| it.estimated));
    let totals = [
        ("Received", number(sum(|it| it.received)), "events"),
        ("Delivered", number(delivered), "events?status=delivered"),
        ("Successful calls", success, "events?status=delivered"),
        (
            "Backlog now",
            about(status.backlog),
            "events?status=pending",
        ),
        (
            "Dead letters now",
            about(status.dead_letters),
            "dead-letters",
        ),
    ];
    html! { .totals { @for (name, value, path) in totals { a.card href=(path) { small { (name) } strong { (value) } } } } }
}

fn target(it: &TargetState) -> Markup {
    html! {
        td { a.name href={ "events?target=" (it.name) } { (it.name) } }
        td { (badge(&it.state)) }
        td.clip { (maybe(it.all_waited_for())) @if let Some(error) = it.failing_with() { small { (error) } } }
        td.number { @if it.estimated { "~" } (figure(it.backlog)) }
        td.number { (maybe(it.oldest_queued_at.map(ago))) }
        td.number { @if it.estimated && it.dead_letters > 0 { "~" } (figure(it.dead_letters)) }
        td.number { (figure(it.delivered)) }
        td.number { @if let (Some(spent), Some(limit)) = (&it.spent, &it.budget) { (spent) span.quiet { " of " (limit) } } }
    }
}

fn source(it: &SourceState) -> Markup {
    html! {
        td { a.name href={ "events?source=" (it.name) } { (it.name) } }
        td { code { (it.path) } }
        td.number { (figure(it.received)) }
        td.number { (maybe(it.last_event_at.map(ago))) }
        td.number { (figure(it.rejected_in_a_row)) }
        td.number { (figure(it.quarantined)) }
        td.number { (maybe(it.backfill.as_ref().map(last_backfill))) }
    }
}
