//! The parts that several pages share.

use super::visit::Visit;
use crate::words;
use hookline_api::{Attempt, Page};
use jiff::Timestamp;
use maud::{Markup, PreEscaped, Render, html};
use serde::Serialize;

/// `path` with the fields of `search` as its query.
pub fn link(path: &str, search: &impl Serialize) -> String {
    let query = serde_urlencoded::to_string(search).expect("a search is flat");
    if query.is_empty() {
        path.into()
    } else {
        format!("{path}?{query}")
    }
}

pub fn badge(status: &str) -> Markup {
    labelled_badge(status, &label(status))
}

pub fn labelled_badge(status: &str, text: &str) -> Markup {
    let tone = match status {
        "ok" | "delivered" | "resolved" | "approved" | "Complete" => "good",
        "failing" | "dead_lettered" | "pending_review" | "Failed" => "bad",
        "held" | "suspended" | "Suspended" | "conflict" => "warn",
        "pending" | "replaying" | "Pending" | "Canary" | "Running" => "busy",
        _ => "plain",
    };
    html! { span.badge.(tone) title=(label(status)) { (text) } }
}

/// `pending_review` as `Pending review`.
pub fn label(status: &str) -> String {
    let mut letters = status.chars().map(|c| if c == '_' { ' ' } else { c });
    let label: String = letters
        .next()
        .map(|c| c.to_ascii_uppercase())
        .into_iter()
        .chain(letters)
        .collect();
    if label == "Ok" {
        "Active".into()
    } else {
        label
    }
}

pub fn ago(time: Timestamp) -> Markup {
    html! { time datetime=(words::instant(time)) title=(words::instant(time)) { (words::ago(time)) } }
}

pub fn moment(time: Timestamp) -> Markup {
    html! { time datetime=(words::instant(time)) title=(words::ago(time)) { (time.strftime("%b %-d, %T UTC")) } }
}

/// A figure that is dimmed when there is nothing to see.
pub fn figure(count: u64) -> Markup {
    html! { span.quiet[count == 0] { (words::number(count)) } }
}

pub fn card(title: impl Render, content: Markup) -> Markup {
    html! { section.card { h2 { (title) } (content) } }
}

/// A heading that starts with `>` is that of a column of numbers.
pub fn table<T>(head: &[&str], items: &[T], if_empty: &str, row: impl Fn(&T) -> Markup) -> Markup {
    html! {
        @if items.is_empty() {
            p.empty { (if_empty) }
        } @else {
            .scroll { table {
                thead { tr { @for name in head { th.number[name.starts_with('>')] { (name.trim_start_matches('>')) } } } }
                tbody { @for item in items { tr { (with_headings(head, row(item))) } } }
            } }
        }
    }
}

/// Gives each cell its column's heading, for a narrow screen, where a row becomes a list.
fn with_headings(head: &[&str], row: Markup) -> Markup {
    // All text is escaped, so this can only be a tag.
    let cells = row.0.split("<td").skip(1).zip(head);
    let cells = cells.map(|(rest, name)| {
        let name = name.trim_start_matches('>');
        format!("<td data-heading=\"{name}\"{rest}")
    });
    PreEscaped(cells.collect())
}

pub fn pager<T>(visit: &Visit, page: &Page<T>) -> Markup {
    let is_later_page = visit.query.contains("before=");
    html! {
        @if is_later_page || page.next.is_some() {
            footer.row {
                @if is_later_page { a.button href=(visit.list_from(None)) { "Newest" } }
                @if let Some(next) = &page.next {
                    a.button href=(visit.list_from(Some(next))) {
                        @if page.items.len() < 50 { "Search further back" } @else { "Older" }
                    }
                }
            }
        }
    }
}

/// What a search has to say besides its matches. One that has yet to find any goes on by itself,
/// unless it has failures to show.
pub fn search_notes<T>(visit: &Visit, page: &Page<T>) -> Markup {
    let has_failures = page.scan.as_ref().is_some_and(|scan| scan.failed > 0);
    let goes_on = page.next.as_deref();
    let goes_on = goes_on.filter(|_| page.items.is_empty() && !has_failures);
    html! {
        @if let Some(why) = &page.incomplete { p.notice.warn role="status" { (why) } }
        @if let Some(scan) = &page.scan {
            p.notice.row.(if has_failures { "warn" } else { "plain" }) role="status" {
                @if visit.query.contains("before=") { "In this step: " }
                (words::scanned(scan))
                @if let Some(next) = goes_on {
                    meta http-equiv="refresh" content={ "1; url=" (visit.list_from(Some(next))) };
                    " Searching further back." a.button href=(visit.path) { "Stop" }
                }
            }
        }
    }
}

/// The record that an event is about, above its topic.
pub fn subject(record: Option<&str>, topic: &str) -> Markup {
    html! { @if let Some(record) = record { strong { (record) } small { (topic) } } @else { (topic) } }
}

/// A name that nothing has verified.
pub fn claim(name: Option<&str>) -> Markup {
    html! { @if let Some(name) = name { small.claim { "unverified: " bdi { (name) } } } }
}

pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Markup)>) -> Markup {
    html! {
        dl { @for (name, value) in facts { @if !value.0.is_empty() { dt { (name) } dd { (value) } } } }
    }
}

pub fn maybe(value: Option<impl Render>) -> Markup {
    html! { @if let Some(value) = value { (value) } }
}

/// Never as `#1042`, which is how shops write an order's number.
pub fn to_event(id: &str) -> Markup {
    html! { a href={ "events/" (id) } { "event " (id) } }
}

/// The items of an `ol.timeline`.
pub fn attempts(attempts: &[Attempt]) -> Markup {
    html! {
        @for attempt in attempts {
            li.(if attempt.error.is_some() { "bad" } else { "good" }) {
                .row {
                    strong { @if let Some(status) = attempt.status { "HTTP " (status) } @else if attempt.error.is_none() { "Acknowledged" } @else { "No answer" } }
                    span.quiet { (words::number(attempt.took_ms)) " ms" }
                    @if let Some(name) = &attempt.replay { a href={ "replays/" (name) } { "replay" } }
                    (moment(attempt.at))
                }
                @if let Some(answer) = &attempt.answer { code { (answer) } }
                @if let Some(error) = &attempt.error {
                    code { (error.trim_start_matches(&format!("HTTP {}: ", attempt.status.unwrap_or(0)))) }
                }
            }
        }
    }
}
