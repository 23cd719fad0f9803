//! Connections that are only ever used under a deadline.
//!
//! The pool is deadpool's. sqlx's pings each connection as it comes back, with no time limit. That
//! costs a round trip per statement, and a connection that has gone silent keeps its place for good.

use crate::{Error, Result, hosts::Hosts};
use deadpool::managed::{self, Metrics, PoolError, QueueMode, RecycleError, RecycleResult};
use sqlx::Connection;
use sqlx::postgres::{PgConnection, PgSeverity};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio::time::{sleep, timeout};

const CLOSE_WHEN_IDLE: Duration = Duration::from_secs(15);
const PING_WHEN_IDLE: Duration = Duration::from_millis(1500);
const PING_TIME: Duration = Duration::from_secs(1);
/// One that took less cannot have grown the buffers enough to be worth growing them again.
const LARGE_STATEMENT: Duration = Duration::from_millis(15);

pub struct Pool(managed::Pool<Server>);

impl Pool {
    pub fn new(url: &str, size: usize) -> Result<Arc<Self>> {
        let server = Server {
            hosts: Hosts::of(url)?,
            failed_at: Mutex::default(),
        };
        // Using the newest first lets the others fall idle.
        let pool = managed::Pool::builder(server)
            .max_size(size)
            .queue_mode(QueueMode::Lifo)
            .build()
            .expect("a pool without timeouts needs no runtime");
        tokio::spawn(close_idle(pool.weak()));
        Ok(Arc::new(Self(pool)))
    }

    /// Runs `work` on a connection, which is closed if `work` is cut short.
    pub async fn run<T>(
        &self,
        limit: Duration,
        work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>,
    ) -> Result<T> {
        timeout(limit, self.lend(work)).await.unwrap_or_else(|_| {
            self.0.manager().note_failure();
            Err(Error::Timeout {
                address: self.address(),
                limit,
            })
        })
    }

    async fn lend<T>(&self, work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>) -> Result<T> {
        // Boxed, or else every verb's future would have room for making a connection.
        let mut slot = Box::pin(self.0.get()).await.map_err(|error| match error {
            PoolError::Backend(error) => error,
            _ => unreachable!("the pool has no timeouts or hooks, and is never closed"),
        })?;
        let mut connection = slot.connection.take().expect("empty slots are discarded");
        let started = Instant::now();
        let result = work(&mut connection).await;
        if result
            .as_ref()
            .is_err_and(|it| !leaves_connection_usable(it))
        {
            self.0.manager().note_failure();
            return result;
        }
        if started.elapsed() > LARGE_STATEMENT {
            connection.shrink_buffers();
        }
        *slot = Slot::holding(connection);
        result
    }

    /// A new connection, which is not counted among the pool's.
    pub async fn connect(&self) -> Result<PgConnection> {
        self.0.manager().hosts.connect().await
    }

    /// PgBouncer refuses that, and then the role's limit holds.
    pub async fn connect_without_statement_timeout(&self) -> Result<PgConnection> {
        let hosts = self.0.manager().hosts.without_statement_timeout();
        match hosts.connect().await {
            Ok(connection) => Ok(connection),
            Err(_) => self.connect().await,
        }
    }

    pub fn address(&self) -> String {
        self.0.manager().hosts.address()
    }
}

struct Slot {
    /// Taken out while in use, so that one which is left in the middle of a statement never returns.
    connection: Option<PgConnection>,
    idle_since: Instant,
}

impl Slot {
    fn holding(connection: PgConnection) -> Self {
        Self {
            connection: Some(connection),
            idle_since: Instant::now(),
        }
    }
}

struct Server {
    hosts: Hosts,
    /// What broke one connection has probably broken those that were idle then.
    failed_at: Mutex<Option<Instant>>,
}

impl Server {
    fn note_failure(&self) {
        *self.failed_at.lock().expect("no holder panics") = Some(Instant::now());
    }

    fn has_failed_since(&self, time: Instant) -> bool {
        *self.failed_at.lock().expect("no holder panics") >= Some(time)
    }
}

impl managed::Manager for Server {
    type Type = Slot;
    type Error = Error;

    async fn create(&self) -> Result<Slot> {
        Ok(Slot::holding(self.hosts.connect().await?))
    }

    async fn recycle(&self, slot: &mut Slot, _: &Metrics) -> RecycleResult<Error> {
        let Some(connection) = &mut slot.connection else {
            return Err(RecycleError::message("it was closed"));
        };
        if self.has_failed_since(slot.idle_since) {
            return Err(RecycleError::message("another one has failed"));
        }
        if slot.idle_since.elapsed() >= PING_WHEN_IDLE {
            let answer = timeout(PING_TIME, connection.ping()).await;
            if !matches!(answer, Ok(Ok(()))) {
                self.note_failure();
                return Err(RecycleError::message("it does not answer"));
            }
        }
        Ok(())
    }
}

/// A server that has become a standby refuses writes for good, so that too needs a new connection.
fn leaves_connection_usable(error: &Error) -> bool {
    const READ_ONLY: &str = "25006";
    let Error::Query(sqlx::Error::Database(error)) = error else {
        return false;
    };
    let error: &sqlx::postgres::PgDatabaseError = error.downcast_ref();
    error.severity() == PgSeverity::Error && error.code() != READ_ONLY
}

async fn close_idle(pool: managed::WeakPool<Server>) {
    loop {
        sleep(CLOSE_WHEN_IDLE / 3).await;
        let Some(pool) = pool.upgrade() else { return };
        let slots = pool.retain(|slot, _| slot.idle_since.elapsed() < CLOSE_WHEN_IDLE);
        for connection in slots.removed.into_iter().filter_map(|slot| slot.connection) {
            let _ = timeout(PING_TIME, connection.close()).await;
        }
    }
}
