//! One request of someone who has signed in, and the pages and redirects that answer it.

use super::layout::{self, Frame};
use super::widgets::claim;
use crate::{access::Keys, actor::Actor};
use axum::response::{IntoResponse, Redirect, Response};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use hookline_access::same;
use maud::{Markup, html};
use std::sync::Arc;

/// In a query, the result of the action that led to the page.
pub const NOTICE: &str = "notice=";

#[derive(Clone)]
pub struct Visit {
    pub actor: Actor,
    pub pipeline: String,
    pub namespace: String,
    /// What all links are relative to.
    pub root: String,
    /// Below the console's root, as all links are.
    pub path: String,
    /// Without the notice.
    pub query: String,
    pub signed_notice: Option<String>,
    /// `None` in the installation's console, which keeps its own sessions.
    pub session: Option<String>,
    /// What the forms carry, and another site cannot know.
    pub form_key: String,
    pub keys: Arc<Keys>,
    pub refresh_seconds: Option<u32>,
}

impl Visit {
    /// Has the page keep itself up to date while `is_changing`.
    pub fn refreshing(mut self, seconds: u32, is_changing: bool) -> Self {
        self.refresh_seconds = is_changing.then_some(seconds);
        self
    }

    pub fn may_search(&self) -> bool {
        self.actor.may(hookline_access::Permission::Search)
    }

    pub fn page(&self, title: &str, content: Markup) -> Response {
        self.page_with(title, html! {}, content)
    }

    /// `actions` go next to the title.
    pub fn page_with(&self, title: &str, actions: Markup, content: Markup) -> Response {
        let name = Some(&*self.actor.claimed_name).filter(|name| !name.is_empty());
        let author = self.actor.author();
        let who = author.actor();
        let account = html! { span title=(who) { (who) (claim(name)) } button { "Sign out" } };
        let pipeline = html! { small { (self.namespace) } strong { (self.pipeline) } };
        let body = html! {
            a.skip.button href={ (self.address()) "#content" } { "Skip to the content" }
            aside {
                (layout::brand())
                @if self.session.is_some() { .pipeline { (pipeline) } }
                @else { a.pipeline href="/" title="All pipelines" { (pipeline) } }
                @if self.may_search() {
                    form.find action="events" role="search" {
                        input type="search" name="find" aria-label="Find events" placeholder="Order, email or id";
                    }
                }
                (layout::menu(&self.path))
                (self.form("logout", "account", account))
            }
            main id="content" tabindex="-1" {
                header { h1 { (title) } .row { (actions) } }
                @if let Some((tone, text)) = self.notice() { p.notice.(tone) role="status" { (text) } }
                (content)
            }
        };
        let frame = Frame {
            root: Some(self.root.clone()),
            refresh_seconds: self.refresh_seconds,
        };
        frame.around(&format!("{title} · {}", self.pipeline), body)
    }

    pub fn form(&self, action: &str, class: &str, content: Markup) -> Markup {
        html! {
            form class=(class) method="post" action=(action) {
                input type="hidden" name="key" value=(self.form_key);
                (content)
            }
        }
    }

    pub fn go_to(&self, path: &str) -> Response {
        Redirect::to(&format!("{}{path}", self.root)).into_response()
    }

    /// Leads to a page that starts with `text`. It is signed, so that no link can put words there.
    pub fn report(&self, path: &str, tone: &str, text: &str) -> Response {
        let notice = BASE64.encode(format!("{tone} {text}"));
        let joint = if path.contains('?') { '&' } else { '?' };
        let signature = self.signature(&notice);
        self.go_to(&format!("{path}{joint}{NOTICE}{notice}.{signature}"))
    }

    /// Its tone and its text.
    fn notice(&self) -> Option<(String, String)> {
        let (notice, signature) = self.signed_notice.as_ref()?.split_once('.')?;
        if !same(signature, &self.signature(notice)) {
            return None;
        }
        let notice = String::from_utf8(BASE64.decode(notice).ok()?).ok()?;
        let (tone, text) = notice.split_once(' ')?;
        Some((tone.into(), text.into()))
    }

    fn signature(&self, notice: &str) -> String {
        self.keys
            .sign("notice", &format!("{} {notice}", self.form_key))
    }

    /// This page, as a link.
    fn address(&self) -> String {
        match &*self.query {
            "" => format!("./{}", self.path),
            query => format!("./{}?{query}", self.path),
        }
    }

    /// This list, going on after the entry `before`, or else from its start.
    pub fn list_from(&self, before: Option<&str>) -> String {
        let is_kept = |pair: &&str| !pair.is_empty() && !pair.starts_with("before=");
        let mut pairs = Vec::from_iter(self.query.split('&').filter(is_kept).map(String::from));
        pairs.extend(before.map(|id| format!("before={id}")));
        format!("{}?{}", self.path, pairs.join("&"))
    }
}
