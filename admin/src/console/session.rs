//! Signing in, and keeping other sites out.
//!
//! The cookie belongs to the host name that was signed in to, so a name that is rebound to this
//! address has none. Browsers do not keep cookies apart by port, but they do by path. So all pages
//! lie under a secret path, which another server on the same host cannot know.

use super::LARGEST_FORM;
use super::layout::{self, Frame};
use super::visit::{NOTICE, Visit};
use crate::error::{Error, Result};
use crate::{Admin, access::Pass, actor::Actor};
use axum::extract::{Query, Request, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use hookline_access::{pipeline_root, same};
use maud::html;
use serde::Deserialize;

const RETRY_SECONDS: u32 = 3;
pub const FOREIGN_FORM: &str =
    "This form is not from the console, or is from an earlier session. Nothing was changed.";

/// Lets a session through to the pages, which are routed without the console's root.
pub async fn guard(State(admin): State<Admin>, request: Request, next: Next) -> Response {
    let is_read = request.method().is_safe();
    let visit = match visit(&admin, request.uri(), request.headers()).await {
        Ok(Some(visit)) => visit,
        Ok(None) => {
            let wanted = request.uri().path_and_query().filter(|_| is_read);
            let (_, page) = split_at_root(wanted.map_or("", |it| it.as_str()));
            return sign_in_page(None, page);
        }
        Err(_) => return unavailable_page(is_read),
    };
    let answer = async {
        let mut request = from_own_page(request, &visit).await?;
        let within = format!("/{}?{}", visit.path, visit.query);
        *request.uri_mut() = within.parse().map_err(Error::invalid)?;
        request.extensions_mut().insert(visit.actor.clone());
        request.extensions_mut().insert(visit.clone());
        Error::within(next.run(request).await).await
    };
    let answer = answer.await;
    answer.unwrap_or_else(|error| error_page(visit, error, is_read))
}

/// `/console/SECRET/` if the path starts so, and the rest.
fn split_at_root(path: &str) -> (&str, &str) {
    let after_secret = path.strip_prefix("/console/");
    match after_secret.and_then(|rest| rest.split_once('/')) {
        Some((_, page)) => path.split_at(path.len() - page.len()),
        None => ("", path.trim_start_matches('/')),
    }
}

/// How a browser has come in.
struct Entry {
    actor: Actor,
    root: String,
    session: Option<String>,
    form_key: String,
}

/// Through the installation's console, which sends a grant with each request.
fn entry_by_grant(admin: &Admin, headers: &HeaderMap) -> Option<Entry> {
    let grant = admin.keys.grant_in(headers)?;
    let pipeline = admin.context.pipeline();
    Some(Entry {
        form_key: grant.form_key.clone()?,
        actor: Actor::proved(grant),
        root: pipeline_root(&pipeline.namespace, &pipeline.name),
        session: None,
    })
}

async fn entry_by_cookie(admin: &Admin, uri: &Uri, headers: &HeaderMap) -> Result<Option<Entry>> {
    let (root, _) = split_at_root(uri.path());
    let session = cookie_named(&cookie_name(admin), headers);
    let Some(session) = session.filter(|_| same(root, &admin.keys.console_root())) else {
        return Ok(None);
    };
    let actor = admin.holder(Pass::Session, session).await?;
    Ok(actor.map(|actor| Entry {
        actor,
        root: root.into(),
        session: Some(session.into()),
        form_key: admin.keys.form_key(session),
    }))
}

async fn visit(admin: &Admin, uri: &Uri, headers: &HeaderMap) -> Result<Option<Visit>> {
    let entry = match entry_by_grant(admin, headers) {
        None => entry_by_cookie(admin, uri, headers).await?,
        by_grant => by_grant,
    };
    let pairs = uri.query().unwrap_or_default().split('&');
    let (notices, others): (Vec<_>, Vec<_>) = pairs.partition(|it| it.starts_with(NOTICE));
    let pipeline = admin.context.pipeline();
    Ok(entry.and_then(|entry| {
        Some(Visit {
            actor: entry.actor,
            pipeline: pipeline.name.clone(),
            namespace: pipeline.namespace.clone(),
            path: uri.path().strip_prefix(&entry.root)?.into(),
            root: entry.root,
            query: others.join("&"),
            signed_notice: notices.first().map(|it| it[NOTICE.len()..].into()),
            session: entry.session,
            form_key: entry.form_key,
            keys: admin.keys.clone(),
            refresh_seconds: None,
        })
    }))
}

/// Browsers put the one with the longest path first.
pub fn cookie_named<'a>(name: &str, headers: &'a HeaderMap) -> Option<&'a str> {
    let lines = headers.get_all(header::COOKIE).into_iter();
    let mut cookies = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    cookies.find_map(|cookie| {
        let (key, value) = str::from_utf8(cookie).ok()?.trim().split_once('=')?;
        (key == name).then_some(value)
    })
}

async fn from_own_page(request: Request, visit: &Visit) -> Result<Request> {
    if request.method().is_safe() {
        return Ok(request);
    }
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, LARGEST_FORM)
        .await
        .map_err(Error::invalid)?;
    if !is_own_form(&head.headers, &body, &visit.form_key) {
        return Err(Error(StatusCode::FORBIDDEN, FOREIGN_FORM.into()));
    }
    Ok(Request::from_parts(head, body.into()))
}

pub fn is_own_form(headers: &HeaderMap, body: &[u8], form_key: &str) -> bool {
    #[derive(Deserialize)]
    struct Keyed {
        key: String,
    }
    let form = serde_urlencoded::from_bytes::<Keyed>(body);
    form.is_ok_and(|form| same(&form.key, form_key)) && !is_foreign(headers)
}

fn is_foreign(headers: &HeaderMap) -> bool {
    headers
        .get("sec-fetch-site")
        .is_some_and(|site| site != "same-origin")
}

#[derive(Deserialize)]
pub struct Link {
    ticket: Option<String>,
}

pub async fn redeem(State(admin): State<Admin>, Query(link): Query<Link>) -> Response {
    let Some(ticket) = link.ticket else {
        return sign_in_page(None, "");
    };
    match admin.end(Pass::Ticket, &ticket).await {
        Ok(Some(actor)) => enter(&admin, &actor, "").await,
        Ok(None) => sign_in_page(Some("That link has been used, or is too old."), ""),
        Err(_) => unavailable_page(false),
    }
}

#[derive(Deserialize)]
pub struct Login {
    name: String,
    token: String,
    #[serde(default)]
    page: String,
}

pub async fn login(
    State(admin): State<Admin>,
    headers: HeaderMap,
    Form(form): Form<Login>,
) -> Response {
    if is_foreign(&headers) || !admin.keys.is_token(&form.token) {
        return sign_in_page(Some("That is not this pipeline's admin token."), &form.page);
    }
    enter(&admin, &Actor::claiming(&form.name), &form.page).await
}

pub async fn logout(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
) -> Result<Response> {
    if let Some(session) = &visit.session {
        admin.end(Pass::Session, session).await?;
    }
    let cookie = cookie(&admin, "") + "; Max-Age=0";
    Ok(([(header::SET_COOKIE, cookie)], Redirect::to("/login")).into_response())
}

async fn enter(admin: &Admin, actor: &Actor, page: &str) -> Response {
    let Ok(session) = admin.issue(Pass::Session, actor).await else {
        return unavailable_page(false);
    };
    let mut address = admin.keys.console_root();
    address.extend(page.chars().filter(char::is_ascii_graphic));
    let cookie = cookie(admin, &session);
    ([(header::SET_COOKIE, cookie)], Redirect::to(&address)).into_response()
}

fn cookie(admin: &Admin, session: &str) -> String {
    let (name, root) = (cookie_name(admin), admin.keys.console_root());
    format!("{name}={session}; HttpOnly; SameSite=Lax; Path={root}")
}

/// The consoles of several pipelines may be open on one host.
fn cookie_name(admin: &Admin) -> String {
    let pipeline = admin.context.pipeline();
    hookline_store::schema_name(&pipeline.namespace, &pipeline.name)
}

/// `page` is where signing in leads.
fn sign_in_page(failure: Option<&str>, page: &str) -> Response {
    let body = html! {
        form.card.login method="post" action="/login" {
            (layout::brand())
            @if let Some(failure) = failure { p.notice.bad role="alert" { (failure) } }
            p.quiet { "Run " code { "hookline console" } " to be signed in, or give the admin token." }
            input type="hidden" name="page" value=(page);
            label { "Your name, which is recorded as unverified" input name="name" autocomplete="username"; }
            label { "Admin token" input name="token" type="password" required; }
            button.primary { "Sign in" }
        }
    };
    let page = Frame::default().around("Sign in", body);
    (StatusCode::UNAUTHORIZED, page).into_response()
}

fn unavailable_page(tries_again: bool) -> Response {
    let body = html! {
        .card.login {
            (layout::brand())
            p.notice.bad role="alert" { "Postgres does not answer, so the console cannot tell who you are." }
            p.quiet { code { "hookline status" } " says more, also of the spool." }
        }
    };
    let frame = Frame {
        root: None,
        refresh_seconds: tries_again.then_some(RETRY_SECONDS),
    };
    let page = frame.around("Unavailable", body);
    (StatusCode::SERVICE_UNAVAILABLE, page).into_response()
}

fn error_page(visit: Visit, Error(status, message): Error, is_read: bool) -> Response {
    let title = match status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::CONFLICT => "Too late",
        StatusCode::FORBIDDEN => "Refused",
        _ if status.is_server_error() => "Unavailable",
        _ => "That was not understood",
    };
    let visit = visit.refreshing(RETRY_SECONDS, is_read && status.is_server_error());
    let content = html! { p.notice.bad role="alert" { (message) } };
    (status, visit.page(title, content)).into_response()
}
