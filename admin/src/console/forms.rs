//! Fields that keep what was typed, and show what is wrong with it.

use super::{visit::Visit, widgets::label};
use crate::Search;
use crate::error::{Error, Result};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use hookline_access::Permission;
use hookline_pipeline::Pipeline;
use maud::{Markup, html};

/// The value in a form that was refused, if one was.
#[derive(Default)]
pub struct Mistake(Option<Error>);

impl Mistake {
    /// Keeps an error that the person can correct, and passes on any other.
    pub fn within<T>(result: Result<T>) -> Result<(Option<T>, Self)> {
        match result {
            Ok(value) => Ok((Some(value), Self(None))),
            Err(error) if error.is_invalid() => Ok((None, Self(Some(error)))),
            Err(error) => Err(error),
        }
    }

    pub fn field(&self, title: &str, name: &str, value: Option<&str>, example: &str) -> Markup {
        let error = self.0.as_ref().and_then(|error| error.about(name));
        html! {
            label.wrong[error.is_some()] {
                (title)
                input name=(name) value=[value] placeholder=(example)
                    aria-invalid=[error.map(|_| "true")] autofocus[error.is_some()];
                @if let Some(error) = error { span role="alert" { (label(error)) } }
            }
        }
    }

    /// Enter presses a form's first button, and must not make the choice.
    pub fn reason_for_a_choice(&self) -> Markup {
        html! { button disabled hidden {} (self.reason("")) }
    }

    pub fn reason(&self, typed: &str) -> Markup {
        self.field("Why, for the record", "reason", Some(typed), "")
    }

    /// Shows it, unless it is about one of the form's `fields`.
    pub fn apart_from(&self, fields: &[&str]) -> Markup {
        let is_shown = |error: &Error| fields.iter().any(|name| error.about(name).is_some());
        let error = self.0.as_ref().filter(|error| !is_shown(error));
        html! { @if let Some(error) = error { p.notice.bad role="alert" { (error.1) } } }
    }

    /// Gives the page the status that fits.
    pub fn mark(&self, page: Response) -> Response {
        match self.0 {
            Some(_) => (StatusCode::BAD_REQUEST, page).into_response(),
            None => page,
        }
    }

    pub fn time_range(&self, since: &Option<String>, until: &Option<String>) -> Markup {
        html! {
            (self.field("Since (UTC)", "since", since.as_deref(), "4h or 1w"))
            (self.field("Until (UTC)", "until", until.as_deref(), "2027-01-01 10:40"))
        }
    }
}

/// `usual` says what it means to choose nothing.
pub fn choice(title: &str, name: &str, usual: &str, all: &[&str], chosen: Option<&str>) -> Markup {
    html! {
        label { (title) select name=(name) {
            option value="" { (usual) }
            @for &value in all { option value=(value) selected[chosen == Some(value)] { (label(value)) } }
        } }
    }
}

/// The form above a list of events, dead letters or holds.
pub struct Filters<'a> {
    pub path: &'a str,
    /// What is listed without a status.
    pub usual: &'a str,
    pub statuses: &'a [&'a str],
}

impl Filters<'_> {
    pub fn form(
        &self,
        visit: &Visit,
        search: &Search,
        pipeline: &Pipeline,
        mistake: &Mistake,
    ) -> Markup {
        let field = |title, name, value: &Option<String>, example| {
            mistake.field(title, name, value.as_deref(), example)
        };
        let chosen = search.target.as_deref().filter(|name| !name.is_empty());
        let removed = chosen.filter(|name| pipeline.target(name).is_none());
        let targets = pipeline.targets.iter().map(|target| &*target.name);
        let fields = [
            "find",
            "where",
            "topic",
            "account",
            "webhookId",
            "errorContains",
            "since",
            "until",
        ];
        html! {
            form.card.filters action=(self.path) {
                @if visit.may_search() { .searches {
                    (field("Find", "find", &search.find, "An order number, id, email address or phone number"))
                    (field("Where (CEL; reads the bodies)", "where", &search.condition, "body.currency == 'EUR'"))
                } }
                (field("Topic", "topic", &search.topic, "orders/*"))
                (choice("Status", "status", self.usual, self.statuses, search.status.as_deref()))
                label { "Target" select name="target" {
                    option value="" { "Any" }
                    @for name in targets.chain(removed) { option selected[chosen == Some(name)] { (name) } }
                } }
                (field("Account", "account", &search.account, ""))
                (field("Webhook id", "webhookId", &search.webhook_id, ""))
                @if visit.actor.may(Permission::ReadPayloads) {
                    (field("Error contains", "errorContains", &search.error_contains, ""))
                }
                (mistake.time_range(&search.since, &search.until))
                button.primary { "Search" }
            }
            (mistake.apart_from(&fields))
            @for (name, value) in [("source", &search.source), ("cause", &search.cause)] {
                @if let Some(value) = value {
                    p.notice.busy { "Only the " (name) " " code { (value) } ". Search again to see the others." }
                }
            }
        }
    }
}
