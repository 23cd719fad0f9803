//! The connection to a target's NATS server.
//!
//! The client is given one address that the guard has passed, and follows neither DNS nor the
//! server's list of its peers. When it loses that address, the name is looked up again here.

use super::{Failure, guard::Guard, shared::SharedConnection, with_causes};
use async_nats::connection::State;
use async_nats::{Client, ConnectOptions, Message, Request, RequestError};
use hookline_pipeline::{Nats, NatsLogin};
use rustls::ClientConfig;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{net::SocketAddr, thread, time::Duration};
use tokio::net::lookup_host;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

const PING_INTERVAL: Duration = Duration::from_secs(5);

pub struct NatsServer {
    server: Nats,
    guard: Guard,
    tls: ClientConfig,
    connection: SharedConnection<NatsConnection>,
}

impl NatsServer {
    pub(super) fn new(server: Nats, guard: Guard, tls: ClientConfig) -> Self {
        Self {
            server,
            guard,
            tls,
            connection: SharedConnection::new(),
        }
    }

    pub async fn connection(&self, deadline: Instant) -> Result<Arc<NatsConnection>, Failure> {
        self.connection
            .get(NatsConnection::is_usable, || self.connect(), deadline)
            .await
    }

    async fn connect(&self) -> Result<NatsConnection, String> {
        let found = lookup_host((self.server.host.as_str(), self.server.port)).await;
        let addresses = found.and_then(|found| self.guard.permitted(found));
        let mut failure = "the name has no address".to_owned();
        for address in addresses.map_err(|error| with_causes(&error))? {
            match self.connect_to(address).await {
                Ok(connection) => return Ok(connection),
                Err(why) => failure = why,
            }
        }
        Err(failure)
    }

    async fn connect_to(&self, address: SocketAddr) -> Result<NatsConnection, String> {
        let options = ConnectOptions::new()
            .name("hookline")
            .ignore_discovered_servers()
            .max_reconnects(1)
            .ping_interval(PING_INTERVAL)
            .tls_client_config(self.tls.clone())
            .tls_server_name(&self.server.host);
        let options = match self.server.requires_tls {
            true => options.require_tls(true),
            false => options.tls_optional(),
        };
        let options = match &self.server.login {
            None => options,
            Some(NatsLogin::Password { user, password }) => {
                options.user_and_password(user.clone(), password.expose().into())
            }
            Some(NatsLogin::Token(token)) => options.token(token.expose().into()),
            Some(NatsLogin::Nkey(seed)) => options.nkey(seed.expose().into()),
            Some(NatsLogin::Credentials(file)) => options
                .credentials(&format!("{}\n", file.expose()))
                .map_err(|_| "credentialsFrom holds no usable credentials")?,
        };
        NatsConnection::open(options, address).await
    }
}

pub struct NatsConnection {
    client: Client,
    /// Stops the client at once, with all that it has not sent.
    stop: DropGuard,
    /// Requests are numbered from 1, in the order in which they are sent.
    latest_sent: AtomicU64,
    latest_answered: AtomicU64,
}

impl NatsConnection {
    /// The client gets a runtime of its own, since ending that is the only way to stop its tasks.
    async fn open(options: ConnectOptions, address: SocketAddr) -> Result<Self, String> {
        let stopped = CancellationToken::new();
        let stop = stopped.clone().drop_guard();
        let (opened, client) = oneshot::channel();
        let run = async move {
            let _ = opened.send(options.connect(format!("nats://{address}")).await);
            std::future::pending::<()>().await;
        };
        thread::spawn(move || {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            if let Ok(runtime) = runtime.enable_all().build() {
                runtime.block_on(stopped.run_until_cancelled(run));
            }
        });
        let client = client.await.map_err(|_| "the NATS client did not start")?;
        Ok(Self {
            client: client.map_err(|error| error.to_string())?,
            stop,
            latest_sent: AtomicU64::default(),
            latest_answered: AtomicU64::default(),
        })
    }

    fn is_usable(&self) -> bool {
        !self.stop.token().is_cancelled() && self.client.connection_state() == State::Connected
    }

    pub fn max_payload(&self) -> usize {
        self.client.max_payload()
    }

    /// `None` if it timed out. The request is then sent no more.
    pub async fn request(
        &self,
        subject: String,
        request: Request,
        deadline: Instant,
    ) -> Option<Result<Message, RequestError>> {
        let number = self.latest_sent.fetch_add(1, Relaxed) + 1;
        let result = timeout_at(deadline, self.client.send_request(subject, request)).await;
        match &result {
            Ok(Ok(_)) => {
                self.latest_answered.fetch_max(number, Relaxed);
            }
            // Unless a later one was answered, it may still be in a buffer. From there it could
            // reach the stream after its entity's next event.
            Err(_) if self.latest_answered.load(Relaxed) < number => self.stop.token().cancel(),
            _ => {}
        }
        result.ok()
    }
}
