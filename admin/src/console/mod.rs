//! The web console: pages that are rendered here. Maud escapes all that goes into them.

mod audit;
mod chart;
mod dead_letters;
mod events;
mod forms;
mod holds;
mod layout;
mod overview;
mod payload;
mod preview;
mod replays;
mod review;
mod session;
mod timeline;
mod visit;
mod widgets;

/// What the installation's console builds its own pages from.
pub mod shell {
    pub use super::layout::{Frame, brand, icon, relayed_policy};
    pub use super::session::{FOREIGN_FORM, cookie_named, is_own_form};
    pub use super::widgets::{figure, table};
}

use crate::{Admin, error::Error, routes::Routes};
use axum::routing::{get, post};
use axum::{Router, extract::DefaultBodyLimit, middleware};
use hookline_access::Permission::*;

const LARGEST_FORM: usize = 16 << 10;

pub fn router(admin: &Admin) -> Router<Admin> {
    let pages = Routes::default()
        .needing(Inspect, "/", get(overview::page))
        .needing(Inspect, "/events", get(events::list))
        .needing(Inspect, "/events/{id}", get(events::show))
        .needing(Search, "/events/{id}/body", get(events::download))
        .needing(Search, "/events/{id}/timeline", get(timeline::page))
        .needing(Inspect, "/dead-letters", get(dead_letters::list))
        .needing(Inspect, "/dead-letters/{id}", get(dead_letters::show))
        .needing(Repair, "/dead-letters/{id}/{action}", post(review::one))
        .needing(Repair, "/review/{action}", get(review::ask))
        .needing(Repair, "/review/{action}", post(review::many))
        .needing(Inspect, "/approvals", get(holds::list))
        .needing(Inspect, "/approvals/{id}", get(holds::show))
        .needing(Approve, "/approvals/{id}", post(holds::decide))
        .needing(Search, "/approvals/{id}/body", get(holds::download))
        .needing(Inspect, "/replays", get(replays::list))
        .needing(Inspect, "/replays/{uid}", get(replays::show))
        .needing(Repair, "/replays/{uid}/{action}", post(replays::steer))
        .needing(Inspect, "/audit", get(audit::list))
        .needing(Inspect, "/audit/export", get(audit::export_csv))
        .needing(Inspect, "/audit/export.json", get(audit::export_json))
        .needing(Inspect, "/logout", post(session::logout))
        .into_router()
        .fallback(async || Error::missing("such", "page"))
        .with_state(admin.clone());
    // The guard changes the path, so it must come before the pages are routed.
    Router::new()
        .fallback_service(pages)
        .layer(middleware::from_fn_with_state(
            admin.clone(),
            session::guard,
        ))
        .route("/login", get(session::redeem).post(session::login))
        .layer(DefaultBodyLimit::max(LARGEST_FORM))
}
