//! The record of changes.

use super::forms::{Mistake, choice};
use super::widgets::{claim, link, maybe, moment, pager, table};
use super::{payload::attachment, visit::Visit};
use crate::audit::{ACTIONS, CSV_HEAD, csv_line};
use crate::error::{Error, Result};
use crate::{Admin, AuditSearch};
use axum::extract::{Query, State};
use axum::{Extension, response::Response};
use hookline_api::Change;
use maud::{Markup, html};

const MOST_EXPORTED: usize = 100_000;

pub async fn list(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Query(search): Query<AuditSearch>,
) -> Result<Response> {
    let (page, mistake) = Mistake::within(admin.changes(&search).await)?;
    let all = AuditSearch {
        before: None,
        ..search.clone()
    };
    let export = html! {
        a.button href=(link("audit/export", &all)) { "Export as CSV" }
        a.button href=(link("audit/export.json", &all)) { "Export as JSON" }
    };
    let content = html! {
        form.card.filters action="audit" {
            (mistake.field("Words", "find", search.find.as_deref(), "discarded erp"))
            (mistake.field("Who", "actor", search.actor.as_deref(), ""))
            (choice("Action", "action", "Any", ACTIONS, search.action.as_deref()))
            (mistake.time_range(&search.since, &search.until))
            button.primary { "Search" }
        }
        (mistake.apart_from(&["since", "until"]))
        @if let Some(page) = &page {
            section.card {
                (table(&["Time", "Who", "What", "Why"], &page.items, "No change matches.", row))
                (pager(&visit, page))
            }
        }
    };
    Ok(mistake.mark(visit.page_with("Audit log", export, content)))
}

fn row(it: &Change) -> Markup {
    html! {
        td { (moment(it.at)) }
        td.clip { (it.actor) (claim(it.claimed_name.as_deref())) }
        td.wide { (with_links(&it.sentence)) }
        td.wide { (maybe(it.reason.as_ref())) }
    }
}

/// Links the word after `hold`, `event`, `dead letter` or `replay` to its page.
fn with_links(sentence: &str) -> Markup {
    let words = Vec::from_iter(sentence.split(' '));
    let path_of = |index: usize| {
        let name = words[index].trim_end_matches([':', ',']);
        let is_id = name.parse::<u64>().is_ok();
        let is_name = name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
        let section = match words[index.checked_sub(1)?] {
            "hold" if is_id => "approvals",
            "event" if is_id => "events",
            "letter" if is_id => "dead-letters",
            "replay" if is_name => "replays",
            _ => return None,
        };
        Some(format!("{section}/{name}"))
    };
    html! {
        @for (index, word) in words.iter().enumerate() {
            @if let Some(path) = path_of(index) { a href=(path) { (word) } } @else { (word) }
            " "
        }
    }
}

pub async fn export_csv(
    State(admin): State<Admin>,
    Query(search): Query<AuditSearch>,
) -> Result<Response> {
    let mut text = String::from(CSV_HEAD);
    text.extend(exported(&admin, search).await?.into_iter().map(csv_line));
    Ok(attachment("audit.csv", text.into()))
}

pub async fn export_json(
    State(admin): State<Admin>,
    Query(search): Query<AuditSearch>,
) -> Result<Response> {
    let changes = exported(&admin, search).await?;
    let text = serde_json::to_vec(&changes).expect("it is plain data");
    Ok(attachment("audit.json", text.into()))
}

async fn exported(admin: &Admin, mut search: AuditSearch) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    search.limit = Some(500);
    loop {
        let page = admin.changes(&search).await?;
        changes.extend(page.items);
        search.before = page.next.and_then(|id| id.parse().ok());
        if search.before.is_none() {
            return Ok(changes);
        } else if changes.len() >= MOST_EXPORTED {
            return Err(Error::invalid(
                "More than 100,000 entries match. Choose a shorter time, or run: hookline audit --all --csv",
            ));
        }
    }
}
