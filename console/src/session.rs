//! Sessions. Each is a ConsoleSession object, so it starts and ends on all replicas at once.
//!
//! The cookie holds a random secret, and the object is named by a keyed digest of it.

use crate::Console;
use crate::pages::{self, Failure};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use hookline_access::{digest, random_secret};
use hookline_crds::{ConsoleSession, ConsoleSessionSpec, User};
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{Api, ResourceExt};
use std::{sync::Arc, time::Duration};

pub const COOKIE: &str = "session";
pub const LIFE: Duration = Duration::from_hours(12);

/// A handler that takes one answers only those who have signed in.
pub struct Session {
    pub user: User,
    secret: String,
}

impl FromRequestParts<Arc<Console>> for Session {
    type Rejection = Response;

    async fn from_request_parts(
        head: &mut Parts,
        console: &Arc<Console>,
    ) -> Result<Self, Response> {
        let found = match console.cookies.get(COOKIE, &head.headers) {
            Some(secret) => console.session(secret).await,
            None => Ok(None),
        };
        let wanted = head.uri.path_and_query().filter(|_| head.method.is_safe());
        match found {
            Ok(Some(session)) => Ok(session),
            Ok(None) => Err(pages::sign_in(None, wanted.map_or("/", |it| it.as_str()))),
            Err(error) => Err(Failure::from(error).into_response()),
        }
    }
}

impl Console {
    /// Returns the cookie's value.
    pub async fn start_session(&self, user: User) -> kube::Result<String> {
        self.clear_expired_sessions().await?;
        let secret = random_secret();
        let expires_at = Time(Timestamp::now() + LIFE);
        let spec = ConsoleSessionSpec { user, expires_at };
        let object = ConsoleSession::new(&self.object_name(&secret), spec);
        self.sessions().create(&<_>::default(), &object).await?;
        Ok(secret)
    }

    pub async fn end_session(&self, session: &Session) -> kube::Result<()> {
        self.delete(&self.object_name(&session.secret)).await
    }

    /// What the forms of the pages under `root` carry. One pipeline learns none that works for another.
    pub fn form_key(&self, session: &Session, root: &str) -> String {
        self.key.sign("form", &format!("{} {root}", session.secret))
    }

    async fn session(&self, secret: &str) -> kube::Result<Option<Session>> {
        let object = self.sessions().get_opt(&self.object_name(secret)).await?;
        Ok(object.filter(is_valid).map(|object| Session {
            user: object.spec.user,
            secret: secret.into(),
        }))
    }

    async fn clear_expired_sessions(&self) -> kube::Result<()> {
        for object in self.sessions().list(&<_>::default()).await? {
            if !is_valid(&object) {
                self.delete(&object.name_any()).await?;
            }
        }
        Ok(())
    }

    async fn delete(&self, name: &str) -> kube::Result<()> {
        match self.sessions().delete(name, &<_>::default()).await {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
            deleted => deleted.map(drop),
        }
    }

    fn object_name(&self, secret: &str) -> String {
        digest(&self.key.sign("session", secret))
    }

    fn sessions(&self) -> Api<ConsoleSession> {
        Api::default_namespaced(self.rbac.client.clone())
    }
}

fn is_valid(session: &ConsoleSession) -> bool {
    Timestamp::now() < session.spec.expires_at.0
}
