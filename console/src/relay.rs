//! Passing a request on to a pipeline's receivers.
//!
//! All pipelines share this origin, and whoever may edit one namespace decides what answers there. So
//! a pipeline gets no cookie, and sets neither a cookie nor the content security policy.

use crate::{Console, pages::Failure, session::Session};
use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::http::header::{
    CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HeaderName, LOCATION,
};
use axum::http::{HeaderMap, StatusCode, request::Parts};
use axum::response::{IntoResponse, Response};
use hookline_access::{CONSOLE_PORT, GRANT_HEADER, Grant, Key, Permission, pipeline_root};
use hookline_admin::shell::relayed_policy;
use jiff::Timestamp;
use reqwest::Url;
use serde::Deserialize;
use std::{sync::Arc, time::Duration};

const FORWARDED: [HeaderName; 2] = [CONTENT_TYPE, HeaderName::from_static("sec-fetch-site")];
const RETURNED: [HeaderName; 3] = [CONTENT_TYPE, CONTENT_DISPOSITION, LOCATION];

pub fn client() -> reqwest::Result<reqwest::Client> {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none())
        // A connection that is kept could lead to a receiver that is leaving.
        .pool_max_idle_per_host(0)
        .connect_timeout(Duration::from_secs(5))
        .read_timeout(Duration::from_secs(120))
        .build()
}

#[derive(Deserialize)]
pub struct Pipeline {
    namespace: String,
    name: String,
}

impl Pipeline {
    /// Of `path` on its receivers. `None` unless both names are fit for a host name.
    fn url(&self, path: &str) -> Option<Url> {
        let Self { namespace, name } = self;
        let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
        let is_label = |text: &str| (1..=63).contains(&text.len()) && text.bytes().all(is_allowed);
        if !is_label(namespace) || !is_label(name) {
            return None;
        }
        let url = format!("http://{name}-receiver.{namespace}.svc:{CONSOLE_PORT}{path}");
        url.parse().ok()
    }

    fn root(&self) -> String {
        pipeline_root(&self.namespace, &self.name)
    }

    fn grant_key(&self, console: &Console) -> Key {
        console.key.of_pipeline(&self.namespace, &self.name)
    }
}

/// For a browser. The pipeline decides from the grant whether this page or form is allowed.
pub async fn page(
    State(console): State<Arc<Console>>,
    session: Session,
    Path(pipeline): Path<Pipeline>,
    head: Parts,
    body: Bytes,
) -> Result<Response, Failure> {
    let path = head.uri.path_and_query().map_or("/", |it| it.as_str());
    // Dots must not lead from the pages to the API, which checks no form key.
    let is_page = |url: &Url| url.path().starts_with(&pipeline.root());
    let url = pipeline.url(path).filter(is_page);
    let url = url.ok_or_else(|| Failure::missing("There is no such pipeline."))?;
    let (Pipeline { namespace, name }, user) = (&pipeline, &session.user);
    let permissions = console.rbac.permissions(user, namespace, name).await?;
    if !permissions.contains(&Permission::Inspect) {
        let who = &user.username;
        let why = format!("{who} has no role for the pipeline {namespace}/{name}.");
        return Err(Failure(StatusCode::FORBIDDEN, why));
    }
    let mut grant = Grant::new(&user.username, permissions, Timestamp::now());
    grant.form_key = Some(console.form_key(&session, &pipeline.root()));
    let grant = grant.sign(&pipeline.grant_key(&console));
    send(&console, &pipeline, &grant, url, &head, body).await
}

/// For the command line, which brings a grant from the operator. A cookie counts for nothing here.
pub async fn api(
    State(console): State<Arc<Console>>,
    Path(pipeline): Path<Pipeline>,
    head: Parts,
    body: Bytes,
) -> Response {
    let grant = head.headers.get(GRANT_HEADER);
    let grant = grant.and_then(|it| it.to_str().ok()).unwrap_or_default();
    let key = pipeline.grant_key(&console);
    let path = head.uri.path_and_query().map_or("/", |it| it.as_str());
    let path = path.strip_prefix(pipeline.root().trim_end_matches('/'));
    let is_granted = Grant::verify(grant, &key, Timestamp::now()).is_some();
    let url = path.and_then(|path| pipeline.url(path));
    let answer = match url.filter(|_| is_granted) {
        Some(url) => send(&console, &pipeline, grant, url, &head, body).await,
        None => {
            let why = "the console passes on only calls with a valid grant";
            Err(Failure(StatusCode::UNAUTHORIZED, why.into()))
        }
    };
    answer.unwrap_or_else(|Failure(status, error)| {
        (status, Json(hookline_admin::Failure { error })).into_response()
    })
}

async fn send(
    console: &Console,
    pipeline: &Pipeline,
    grant: &str,
    url: Url,
    head: &Parts,
    body: Bytes,
) -> Result<Response, Failure> {
    let request = console
        .http
        .request(head.method.clone(), url)
        .headers(only(&FORWARDED, &head.headers))
        .header(GRANT_HEADER, grant)
        .body(body);
    let answer = match request.send().await {
        Ok(answer) => answer,
        Err(error) => return Err(unreachable(console, pipeline, error).await),
    };
    let status = answer.status();
    if status == StatusCode::UNAUTHORIZED {
        let why = "The pipeline does not accept the console's grant. Restart the console if the release's credentials \
                   have been replaced. Otherwise the clocks of their nodes may differ.";
        return Err(Failure(StatusCode::BAD_GATEWAY, why.into()));
    }
    let mut headers = only(&RETURNED, answer.headers());
    let location = headers.get(LOCATION).map(|it| it.as_bytes());
    if location.is_some_and(|it| !it.starts_with(pipeline.root().as_bytes())) {
        headers.remove(LOCATION);
    }
    let policy = [(CONTENT_SECURITY_POLICY, relayed_policy())];
    let body = Body::new(reqwest::Body::from(answer));
    Ok((status, headers, policy, body).into_response())
}

fn only(names: &[HeaderName], headers: &HeaderMap) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| names.contains(name));
    kept.map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

async fn unreachable(console: &Console, pipeline: &Pipeline, error: reqwest::Error) -> Failure {
    let Pipeline { namespace, name } = pipeline;
    if let Ok(all) = console.rbac.all_pipelines().await
        && !all
            .iter()
            .any(|it| (&it.namespace, &it.name) == (namespace, name))
    {
        return Failure::missing(&format!("There is no pipeline {namespace}/{name}."));
    }
    // The URL may hold what someone has searched for.
    let error = format!("{:#}", anyhow::Error::from(error.without_url()));
    tracing::warn!(namespace, name, error, "console.pipeline_unreachable");
    let why = format!("No receiver of the pipeline {namespace}/{name} answers: {error}");
    Failure(StatusCode::SERVICE_UNAVAILABLE, why)
}
