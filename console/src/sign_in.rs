//! Signing in and out.

use crate::pages::{self, Failure};
use crate::session::{self, Session};
use crate::{Console, oidc::Challenge};
use anyhow::{Context, bail};
use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use hookline_access::{digest, same};
use hookline_admin::shell::{FOREIGN_FORM, is_own_form};
use hookline_crds::User;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::{sync::Arc, time::Duration};

const PENDING: &str = "sign-in";
const PENDING_LIFE: Duration = Duration::from_mins(15);
/// It has to fit into a cookie.
const LONGEST_PAGE: usize = 2000;

/// What ties the provider's answer to the browser that asked.
#[derive(Serialize, Deserialize)]
struct Pending {
    challenge: Challenge,
    page: String,
    expires_at: Timestamp,
}

/// Each sign-in has a cookie of its own, since several tabs may sign in at once.
fn pending_cookie(state: &str) -> String {
    format!("{PENDING}-{}", &digest(state)[..8])
}

#[derive(Deserialize)]
pub struct Destination {
    #[serde(default)]
    page: String,
}

pub async fn start(
    State(console): State<Arc<Console>>,
    Query(Destination { page }): Query<Destination>,
) -> Response {
    let page = own_page(&page);
    let (url, challenge) = match console.provider.start().await {
        Ok(started) => started,
        Err(error) => return failed(&error, page),
    };
    let pending = Pending {
        challenge,
        page: page.into(),
        expires_at: Timestamp::now() + PENDING_LIFE,
    };
    let value = console.key.wrap(PENDING, &pending);
    let name = pending_cookie(&pending.challenge.state);
    let cookie = console.cookies.set(&name, &value, PENDING_LIFE);
    ([cookie], Redirect::to(url.as_str())).into_response()
}

/// So that signing in never leads to another site.
fn own_page(page: &str) -> &str {
    let is_plain = page.len() <= LONGEST_PAGE && page.bytes().all(|it| it.is_ascii_graphic());
    if is_plain && page.starts_with("/pipelines/") {
        page
    } else {
        "/"
    }
}

/// What the provider sends the browser back with.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Callback {
    state: String,
    code: Option<String>,
    error: String,
    error_description: String,
}

pub async fn finish(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    Query(callback): Query<Callback>,
) -> Result<Response, Failure> {
    let cookie_name = pending_cookie(&callback.state);
    let cookie = console.cookies.get(&cookie_name, &headers);
    let pending = cookie
        .and_then(|value| console.key.open::<Pending>(PENDING, value))
        .filter(|it| same(&callback.state, &it.challenge.state))
        .filter(|it| Timestamp::now() < it.expires_at);
    let Some(pending) = pending else {
        let why = "That sign-in is too old, or did not start in this browser.";
        return Ok(pages::sign_in(Some(why), "/"));
    };
    let user = match identify(&console, callback, pending.challenge).await {
        Ok(user) => user,
        Err(error) => return Ok(failed(&error, &pending.page)),
    };
    tracing::info!(user = user.username, "console.signed_in");
    let secret = console.start_session(user).await?;
    let cookies = AppendHeaders([
        console.cookies.set(session::COOKIE, &secret, session::LIFE),
        console.cookies.clear(&cookie_name),
    ]);
    Ok((cookies, Redirect::to(&pending.page)).into_response())
}

async fn identify(
    console: &Console,
    callback: Callback,
    challenge: Challenge,
) -> anyhow::Result<User> {
    let Some(code) = callback.code else {
        let (error, description) = (callback.error, callback.error_description);
        bail!("the provider answered {error}: {description}");
    };
    let wanted = console.naming.claims();
    let claims = console.provider.finish(code, challenge, wanted).await?;
    let user = console.naming.user(&claims);
    user.context("the console cannot tell who you are")
}

fn failed(error: &anyhow::Error, page: &str) -> Response {
    tracing::warn!(error = format!("{error:#}"), "console.sign_in_failed");
    pages::sign_in(Some(&format!("Signing in failed: {error:#}")), page)
}

/// Each root of pages has this route, since each has a form key of its own.
pub async fn sign_out(
    State(console): State<Arc<Console>>,
    session: Session,
    uri: Uri,
    headers: HeaderMap,
    form: Bytes,
) -> Result<Response, Failure> {
    let root = uri.path().trim_end_matches("logout");
    if !is_own_form(&headers, &form, &console.form_key(&session, root)) {
        return Err(Failure(StatusCode::FORBIDDEN, FOREIGN_FORM.into()));
    }
    console.end_session(&session).await?;
    tracing::info!(user = session.user.username, "console.signed_out");
    Ok(([console.cookies.clear(session::COOKIE)], Redirect::to("/")).into_response())
}

#[cfg(test)]
mod tests {
    use super::own_page;

    #[test]
    fn signing_in_leads_only_to_the_console() {
        let page = "/pipelines/shop/orders/events?topic=a";
        assert_eq!(own_page(page), page);
        for other in [
            "",
            "//example.com",
            "https://example.com",
            "/pipelines/\r\n",
        ] {
            assert_eq!(own_page(other), "/");
        }
    }
}
