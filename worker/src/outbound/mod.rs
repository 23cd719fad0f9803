//! Every request that a worker makes: to targets, token endpoints, providers' APIs and `notify`.
//!
//! Redirects are never followed.

mod aws;
mod connection;
mod guard;
mod kafka;
mod nats;
mod pool;
mod route;
mod shared;
mod token;
mod upload;

pub use crate::reply::{Failure, Reply};
pub use kafka::KafkaCluster;
pub use nats::NatsServer;
pub use token::{TokenCache, Tokens};

use crate::Simulator;
use bytes::Bytes;
use deadpool::managed;
use guard::Guard;
use hookline_pipeline::{Nats, Tls};
use http::header::{HOST, USER_AGENT};
use http::{HeaderValue, Request, Uri};
use hyper_rustls::HttpsConnectorBuilder;
use pool::Pools;
use route::Route;
use rustls::RootCertStore;
use std::{error::Error, mem, sync::Arc, time::Duration};
use tokio::time::{Instant, timeout_at};
use upload::Upload;

const AGENT: HeaderValue =
    HeaderValue::from_static(concat!("Hookline/", env!("CARGO_PKG_VERSION")));

/// How much of a response's body to wait for.
#[derive(Clone, Copy)]
pub struct Reading {
    pub bytes: usize,
    pub time: Duration,
}

/// Makes clients.
pub struct Network {
    guard: Guard,
    route: Route,
    system_roots: Arc<RootCertStore>,
    simulator: Option<Arc<dyn Simulator>>,
}

impl Network {
    pub fn new(allow_loopback: bool) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Self::trusting(roots, Guard { allow_loopback })
    }

    fn trusting(roots: RootCertStore, guard: Guard) -> Self {
        Self {
            guard,
            route: Route::from_environment(guard),
            system_roots: Arc::new(roots),
            simulator: None,
        }
    }

    /// Its requests go to the simulator, and open no connection.
    pub fn simulated(simulator: Arc<dyn Simulator>) -> Self {
        let allow_loopback = false;
        Self {
            simulator: Some(simulator),
            ..Self::trusting(RootCertStore::empty(), Guard { allow_loopback })
        }
    }

    /// It connects when it is first used.
    pub fn nats(&self, server: &Nats, tls: Option<&Tls>) -> NatsServer {
        let tls = tls
            .unwrap_or(&Tls::default())
            .client_config(&self.system_roots);
        NatsServer::new(server.clone(), self.guard, tls)
    }

    /// It connects when it is first used.
    pub fn kafka(&self, settings: hookline_kafka::Settings) -> KafkaCluster {
        KafkaCluster::new(settings, self.guard)
    }

    /// A client with connections of its own.
    pub fn client(&self, tls: Option<&Tls>) -> Client {
        let tls = tls
            .unwrap_or(&Tls::default())
            .client_config(&self.system_roots);
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_or_http()
            .enable_http1();
        Client {
            pools: Pools::new(connector.wrap_connector(self.route.clone())),
            guard: Some(self.guard),
            simulator: self.simulator.clone(),
        }
    }
}

pub struct Client {
    pools: Arc<Pools>,
    /// For an address in the URL itself. Names are always guarded.
    guard: Option<Guard>,
    simulator: Option<Arc<dyn Simulator>>,
}

impl Client {
    /// Once the status is in there is a reply, whatever becomes of the body.
    pub async fn send(
        &self,
        mut request: Request<Bytes>,
        deadline: Instant,
        reading: Reading,
    ) -> Result<Reply, Failure> {
        if let Some(guard) = self.guard {
            let checked = guard.check_literal(request.uri());
            checked.map_err(|refused| Failure::NotSent(refused.to_string()))?;
        }
        request.headers_mut().entry(USER_AGENT).or_insert(AGENT);
        if let Some(simulator) = &self.simulator {
            let reply = timeout_at(deadline, simulator.send(request)).await;
            return reply.unwrap_or(Err(Failure::TimedOut));
        }

        let url = address_by_path(&mut request)?;
        let (head, body) = request.into_parts();
        let (upload, body) = Upload::follow(body);
        let mut request = Request::from_parts(head, body);
        let (mut connection, mut slot, response) = loop {
            let (mut connection, slot) = timeout_at(deadline, self.pools.get(&url))
                .await
                .map_err(|_| Failure::NotSent("connecting timed out".into()))?
                .map_err(|error| Failure::NotSent(with_causes(&*error)))?;
            let sent = timeout_at(deadline, connection.send(request)).await;
            let mut error = match sent.map_err(|_| Failure::TimedOut)? {
                Ok(response) => break (connection, slot, response),
                Err(error) => error,
            };
            // A request that finds its kept connection closed moves to another, but only if none
            // of it was written. So nothing is repeated that a server may have acted on.
            let was_kept = managed::Object::metrics(&slot).recycle_count > 0;
            request = match error.take_message() {
                Some(unsent) if was_kept => unsent,
                _ => return Err(Failure::Broken(with_causes(error.error()))),
            };
        };

        let (head, incoming) = response.into_parts();
        let mut body = Vec::new();
        let deadline = deadline.min(Instant::now() + reading.time);
        let read = connection.read(incoming, &mut body, reading.bytes);
        let whole = timeout_at(deadline, read).await == Ok(true);
        // A server may answer without reading the body.
        if whole && upload.is_complete() {
            slot.keep(connection);
        }
        Ok(Reply {
            status: head.status,
            headers: head.headers,
            body: body.into(),
            whole,
        })
    }
}

/// Moves the host from the request's line to its header, as HTTP/1.1 asks. Returns the whole URL.
fn address_by_path(request: &mut Request<Bytes>) -> Result<Uri, Failure> {
    let url = mem::take(request.uri_mut());
    let authority = url.authority().map(|authority| authority.as_str());
    let host = authority.and_then(|it| it.rsplit('@').next()?.parse().ok());
    let host = host.ok_or_else(|| Failure::NotSent("the URL has no host".into()))?;
    request.headers_mut().insert(HOST, host);
    let path = url.path_and_query().cloned();
    *request.uri_mut() = path.map(Uri::from).unwrap_or_default();
    Ok(url)
}

pub fn with_causes(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&cause| cause.source());
    let texts: Vec<_> = causes.map(ToString::to_string).collect();
    texts.join(": ")
}
