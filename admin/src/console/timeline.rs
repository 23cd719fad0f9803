//! All events of one entity, and what each target answered.

use super::widgets::{card, maybe, moment, pager, search_notes, to_event};
use super::{events::delivery, visit::Visit};
use crate::{Admin, Search, error::Result, words::undelivered};
use axum::extract::{Path, Query, State};
use axum::{Extension, response::Response};
use hookline_api::Event;
use maud::{Markup, html};

pub async fn page(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Path(id): Path<i64>,
    Query(search): Query<Search>,
) -> Result<Response> {
    let search = Search {
        entity_of: Some(id),
        ..search
    };
    let page = admin.reader(&visit.actor).list::<Event>(&search).await?;
    let record = page
        .items
        .iter()
        .rev()
        .filter(|event| event.item_of.is_none())
        .find_map(|event| event.record.as_deref());
    let title = format!("Timeline of {}", record.unwrap_or("an entity"));
    let content = html! {
        (search_notes(&visit, &page))
        @for event in page.items.iter().rev() { (entry(event)) }
        (pager(&visit, &page))
    };
    Ok(visit.page(&title, content))
}

fn entry(event: &Event) -> Markup {
    let title = html! {
        (event.topic) small { (maybe(event.record.as_ref())) } small { (moment(event.received_at)) }
        (maybe(undelivered(event).map(super::widgets::badge)))
        (to_event(&event.id))
    };
    let deliveries = html! {
        @if !event.deliveries.is_empty() { .deliveries { @for it in &event.deliveries { (delivery(event, it)) } } }
    };
    card(title, deliveries)
}
