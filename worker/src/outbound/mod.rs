//! Every request that a worker makes: to targets, token endpoints, providers' APIs and `notify`.
//!
//! Redirects are never followed, and no proxy is used.

mod guard;
mod token;

pub use token::Tokens;

use bytes::Bytes;
use guard::Guard;
use hookline_pipeline::Tls;
use http::header::USER_AGENT;
use http::{HeaderMap, HeaderValue, Request, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::RootCertStore;
use std::{error::Error, sync::Arc, time::Duration};
use tokio::time::{Instant, timeout_at};

const AGENT: HeaderValue =
    HeaderValue::from_static(concat!("Hookline/", env!("CARGO_PKG_VERSION")));

/// Why there is no response. The text never holds the URL, which may be secret.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// The request certainly did not arrive.
    #[error("{0}")]
    NotSent(String),
    #[error("{0}")]
    Broken(String),
    #[error("timed out")]
    TimedOut,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// As much as arrived within the limits.
    pub body: Bytes,
    /// Whether that is all of it.
    pub whole: bool,
}

/// How much of a response's body to wait for.
#[derive(Clone, Copy)]
pub struct Reading {
    pub bytes: usize,
    pub time: Duration,
}

/// Makes clients.
pub struct Network {
    guard: Guard,
    system_roots: Arc<RootCertStore>,
}

impl Network {
    pub fn new(allow_loopback: bool) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Self { guard: Guard { allow_loopback }, system_roots: Arc::new(roots) }
    }

    /// A client with connections of its own.
    pub fn client(&self, tls: Option<&Tls>) -> Client {
        let mut tcp = HttpConnector::new_with_resolver(self.guard);
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(Duration::from_secs(30)));
        tcp.set_connect_timeout(Some(Duration::from_secs(10)));
        let tls = tls.unwrap_or(&Tls::default()).client_config(&self.system_roots);
        let connector =
            HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_http1();
        // Servers close idle connections after as little as five seconds; leaving first avoids the race.
        let http = legacy::Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(Duration::from_secs(4))
            .http1_max_buf_size(64 << 10)
            .build(connector.wrap_connector(tcp));
        Client { http, guard: self.guard }
    }
}

pub struct Client {
    http: legacy::Client<HttpsConnector<HttpConnector<Guard>>, Full<Bytes>>,
    guard: Guard,
}

impl Client {
    /// Once the status is in there is a reply, whatever becomes of the body.
    pub async fn send(
        &self,
        mut request: Request<Bytes>,
        deadline: Instant,
        reading: Reading,
    ) -> Result<Reply, Failure> {
        self.guard
            .check_literal(request.uri())
            .map_err(|refused| Failure::NotSent(refused.to_string()))?;
        request.headers_mut().entry(USER_AGENT).or_insert(AGENT);
        let response = timeout_at(deadline, self.http.request(request.map(Full::new))).await;
        let (head, mut incoming) =
            response.map_err(|_| Failure::TimedOut)?.map_err(failure)?.into_parts();

        let mut body = Vec::new();
        let read = async {
            while let Some(frame) = incoming.frame().await {
                let Ok(data) = frame.ok()?.into_data() else { continue };
                let room = reading.bytes - body.len();
                body.extend_from_slice(&data[..data.len().min(room)]);
                (data.len() <= room).then_some(())?;
            }
            Some(())
        };
        let whole =
            timeout_at(deadline.min(Instant::now() + reading.time), read).await == Ok(Some(()));
        Ok(Reply { status: head.status, headers: head.headers, body: body.into(), whole })
    }
}

fn failure(error: legacy::Error) -> Failure {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let text = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
    if error.is_connect() { Failure::NotSent(text) } else { Failure::Broken(text) }
}
