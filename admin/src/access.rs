//! Who may come in: holders of the token or of a grant, and of the passes that stand in for those
//! in a browser.
//!
//! A pass is a random secret. Postgres holds its digest under the token, so it starts and ends on
//! all receivers at once, and changing the token voids it.

use crate::error::{Error, Result};
use crate::{Admin, actor::Actor};
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::{middleware::Next, response::Response};
use hookline_access::{GRANT_HEADER, GRANT_LIFE, Grant, Key, Permission, random_secret, same};
use hookline_store::admin::PassHolder;
use jiff::Timestamp;
use std::time::Duration;

/// Says in UTF-8 who is calling. Whoever holds the token may say anything.
pub const ACTOR_HEADER: &str = "hookline-actor";

#[derive(Clone, Copy)]
pub enum Pass {
    /// Goes into a URL, so it works only once, and briefly.
    Ticket,
    Session,
}

impl Pass {
    fn life(self) -> Duration {
        match self {
            Self::Ticket => Duration::from_mins(2),
            Self::Session => Duration::from_hours(12),
        }
    }
}

pub struct Keys {
    token: Key,
    /// Without it, only the token lets anyone in.
    grant_key: Option<Key>,
}

impl Keys {
    pub fn new(token: &str, grant_key: Option<&str>) -> Self {
        Self {
            token: Key::new(token),
            grant_key: grant_key.map(Key::new),
        }
    }

    pub fn is_token(&self, text: &str) -> bool {
        same(text.trim(), self.token.secret())
    }

    pub fn grant_in(&self, headers: &HeaderMap) -> Option<Grant> {
        grant_in(headers, self.grant_key.as_ref()?)
    }

    /// Who is calling the API. Someone who has both a grant and the token is named by the one, and
    /// may do all that the other allows.
    pub fn caller(&self, headers: &HeaderMap) -> Option<Actor> {
        let text = |name: &str| {
            let value = headers.get(name).map(|it| it.as_bytes());
            String::from_utf8_lossy(value.unwrap_or_default())
        };
        let authorization = text(AUTHORIZATION.as_str());
        let (scheme, token) = authorization.split_once(' ').unwrap_or_default();
        let has_token = scheme.eq_ignore_ascii_case("bearer") && self.is_token(token);
        let Some(mut grant) = self.grant_in(headers) else {
            return has_token.then(|| Actor::claiming(&text(ACTOR_HEADER)));
        };
        if has_token {
            grant.permissions = Permission::ALL.into();
        }
        Some(Actor::proved(grant))
    }

    /// What a session's forms carry, and another site cannot know.
    pub fn form_key(&self, session: &str) -> String {
        self.sign("form", session)
    }

    /// The path that all pages lie under. Only those who have signed in know it.
    pub fn console_root(&self) -> String {
        format!("/console/{}/", &self.sign("root", "")[..16])
    }

    pub fn sign(&self, purpose: &str, text: &str) -> String {
        self.token.sign(purpose, text)
    }

    fn digest(&self, pass: Pass, secret: &str) -> String {
        match pass {
            Pass::Ticket => self.sign("ticket pass", secret),
            Pass::Session => self.sign("session pass", secret),
        }
    }
}

fn grant_in(headers: &HeaderMap, key: &Key) -> Option<Grant> {
    let header = headers.get(GRANT_HEADER)?.to_str().ok()?;
    Grant::verify(header, key, Timestamp::now())
}

pub async fn require_grant(
    State(key): State<Key>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    if grant_in(request.headers(), &key).is_none() {
        let why = "this port takes only calls with a valid grant";
        return Err(Error(StatusCode::UNAUTHORIZED, why.into()));
    }
    request.headers_mut().remove(AUTHORIZATION);
    request.headers_mut().remove(COOKIE);
    Ok(next.run(request).await)
}

impl Admin {
    /// Returns the pass's secret.
    pub async fn issue(&self, pass: Pass, actor: &Actor) -> Result<String> {
        let secret = random_secret();
        let (store, digest) = (&self.context.store, self.keys.digest(pass, &secret));
        store
            .issue_pass(&digest, &actor.into(), pass.life(), GRANT_LIFE)
            .await?;
        Ok(secret)
    }

    /// A person's passes work only for as long as a grant would, so that they follow RBAC. This
    /// prolongs them, with the permissions that the person has now.
    pub async fn renew_passes(&self, actor: &Actor) -> Result<()> {
        let store = &self.context.store;
        Ok(store.renew_passes(&actor.into(), GRANT_LIFE).await?)
    }

    pub async fn holder(&self, pass: Pass, secret: &str) -> Result<Option<Actor>> {
        let digest = self.keys.digest(pass, secret);
        let holder = self.context.store.pass_holder(&digest).await?;
        Ok(holder.map(Actor::from))
    }

    /// Returns its holder, if it was still valid.
    pub async fn end(&self, pass: Pass, secret: &str) -> Result<Option<Actor>> {
        let digest = self.keys.digest(pass, secret);
        let holder = self.context.store.end_pass(&digest).await?;
        Ok(holder.map(Actor::from))
    }
}

impl From<&Actor> for PassHolder {
    fn from(actor: &Actor) -> Self {
        let verbs = actor.permissions.iter().map(|it| it.verb().into());
        Self {
            person: actor.person.clone(),
            claimed_name: actor.claimed_name.clone(),
            permissions: verbs.collect(),
        }
    }
}

impl From<PassHolder> for Actor {
    fn from(holder: PassHolder) -> Self {
        let verbs = holder.permissions.iter();
        Self {
            permissions: verbs.filter_map(|it| Permission::of_verb(it)).collect(),
            person: holder.person,
            claimed_name: holder.claimed_name,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_holds_only_for_its_purpose_and_token() {
        let digest = |token, pass| Keys::new(token, None).digest(pass, "secret");
        let session = digest("token", Pass::Session);
        assert_ne!(session, digest("token", Pass::Ticket));
        assert_ne!(session, digest("other", Pass::Session));
    }
}
