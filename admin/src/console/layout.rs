//! What surrounds every page.

use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{IntoResponse, Response};
use base64::{Engine, engine::general_purpose::STANDARD};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};
use std::sync::LazyLock;

/// Inline, so that the port serves nothing at all without a session.
const STYLE: &str = include_str!("style.css");
const REFRESH: &str = include_str!("refresh.js");

static POLICY: LazyLock<String> = LazyLock::new(|| policy(&hash_source(STYLE)));

/// For a pipeline's page in the installation's console. During an upgrade its style may be another release's.
pub fn relayed_policy() -> String {
    policy("'unsafe-inline'")
}

fn policy(style: &str) -> String {
    format!(
        "default-src 'none'; style-src {style}; script-src {}; connect-src 'self'; \
         img-src data:; form-action 'self'; base-uri 'self'; frame-ancestors 'none'",
        hash_source(REFRESH)
    )
}

fn hash_source(text: &str) -> String {
    format!("'sha256-{}'", STANDARD.encode(Sha256::digest(text)))
}

const HOOK: &str = "M15 7v8a4.5 4.5 0 0 1-9 0v-3l3 2.5M15 7a2 2 0 1 0 0-4 2 2 0 0 0 0 4";

/// Paths, names and icons.
const SECTIONS: [(&str, &str, &str); 6] = [
    ("", "Overview", "M3 13h4l3-8 4 14 3-6h4"),
    ("events", "Events", "M4 6h16M4 12h16M4 18h10"),
    ("dead-letters", "Dead letters", "M3 6h18v13H3zM3 7l9 7 9-7"),
    (
        "approvals",
        "Approvals",
        "M12 3l8 3v6c0 5-4 8-8 9-4-1-8-4-8-9V6zM9 12l2 2 4-4",
    ),
    ("replays", "Replays", "M4 12a8 8 0 1 0 3-6L4 9M4 4v5h5"),
    ("audit", "Audit log", "M6 3h9l4 4v14H6zM10 12h5M10 16h5"),
];

#[derive(Default)]
pub struct Frame {
    /// What links are relative to. Only those who have signed in may learn it.
    pub root: Option<String>,
    /// Only a page that refreshes has a script.
    pub refresh_seconds: Option<u32>,
}

impl Frame {
    pub fn around(&self, title: &str, body: Markup) -> Response {
        let icon = format!(
            "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 24 24'>\
             <path d='{HOOK}' fill='none' stroke='slateblue' stroke-width='2.5'/></svg>"
        );
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    @if let Some(root) = &self.root { base href=(root); }
                    title { (title) " · Hookline" }
                    link rel="icon" href=(icon);
                    style { (PreEscaped(STYLE)) }
                    @if self.refresh_seconds.is_some() { script type="module" { (PreEscaped(REFRESH)) } }
                }
                body data-refresh=[self.refresh_seconds] {
                    (body)
                    p.notice.warn id="stale" role="status" hidden { "This page is out of date. It keeps trying to refresh." }
                }
            }
        };
        ([(CONTENT_SECURITY_POLICY, POLICY.as_str())], page).into_response()
    }
}

pub fn brand() -> Markup {
    html! { .brand { (icon(HOOK)) "Hookline" } }
}

pub fn icon(path: &str) -> Markup {
    html! { svg.icon viewBox="0 0 24 24" aria-hidden="true" { path d=(path) {} } }
}

/// With the section that `path` lies in marked.
pub fn menu(path: &str) -> Markup {
    let here = path.replacen("review", "dead-letters", 1);
    let mut paths = SECTIONS.iter().map(|(path, ..)| *path);
    let current = paths.rfind(|path| here.starts_with(path));
    html! {
        nav {
            @for (path, name, outline) in SECTIONS {
                a href={ "./" (path) } aria-current=[(current == Some(path)).then_some("page")] {
                    (icon(outline)) (name)
                }
            }
        }
    }
}
