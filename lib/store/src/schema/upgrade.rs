//! The connection on which a schema is changed, by one process at a time and without holding up
//! the pipeline's pods.

use crate::{Error, Result, Store};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout};

/// Pods queue behind a change that waits for a lock, so it soon gives way. This is also well under
/// Postgres's `deadlock_timeout`, so a deadlock with a worker ends with the change giving way.
const LOCK_TIMEOUT: &str = "100ms";
const PAUSE: Duration = Duration::from_millis(250);
/// How long a change keeps trying for its locks.
const PATIENCE: Duration = Duration::from_secs(120);
/// Frees the schema from a process that has frozen in the middle of an upgrade.
const LONGEST_STEP: Duration = Duration::from_secs(1800);
const STOP_AUTOVACUUM: &str = include_str!("stop_autovacuum.sql");

pub struct Upgrade<'a> {
    pub store: &'a Store,
    /// Holds the lock in an open transaction, since a pooler does not keep a session's locks.
    guard: PgConnection,
    db: PgConnection,
}

impl<'a> Upgrade<'a> {
    /// Waits until no other process is changing the schema.
    pub async fn begin(store: &'a Store) -> Result<Self> {
        let connect = async { Ok((store.pool.connect().await?, store.pool.connect().await?)) };
        let (guard, db) = within(store, store.timeout, connect).await?;
        let mut upgrade = Self { store, guard, db };
        // Waiting inside Postgres would hold a snapshot, which the other's index build waits for.
        while !upgrade.try_lock().await? {
            sleep(PAUSE).await;
        }
        // Postgres finishes and commits a transaction whose client was killed.
        let step = upgrade.step_lock();
        let is_stepping = format!("SELECT WHERE NOT pg_try_advisory_xact_lock({step})");
        upgrade.wait_while(&is_stepping).await?;
        Ok(upgrade)
    }

    /// The key of a lock that each transaction holds for itself.
    fn step_lock(&self) -> String {
        format!("hashtextextended('{}', 1)", self.store.schema)
    }

    async fn try_lock(&mut self) -> Result<bool> {
        let (schema, idle_s) = (&self.store.schema, LONGEST_STEP.as_secs());
        let lock = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED;
             SET LOCAL idle_in_transaction_session_timeout = '{idle_s}s';
             SELECT WHERE pg_try_advisory_xact_lock(hashtextextended('{schema}', 0))"
        );
        let guard = &mut self.guard;
        within(self.store, self.store.timeout, async {
            let rows = guard.fetch_all(sqlx::raw_sql(AssertSqlSafe(lock))).await?;
            if rows.is_empty() {
                guard.execute("ROLLBACK").await?;
            }
            Ok(!rows.is_empty())
        })
        .await
    }

    /// Runs `script` as one transaction within the schema, again and again until it gets its locks.
    /// Returns the number of rows that it gave.
    pub async fn transaction(&mut self, script: &str) -> Result<usize> {
        let (schema, step) = (&self.store.schema, self.step_lock());
        let enter = format!(
            "SET LOCAL client_min_messages = warning;
             SET LOCAL search_path = {schema};
             DO $$ BEGIN PERFORM pg_advisory_xact_lock({step}); END $$;"
        );
        let script = format!("SET LOCAL lock_timeout = '{LOCK_TIMEOUT}';\n{script}");
        let started = Instant::now();
        let mut result = self.statement(&format!("{enter}{script}")).await;
        while result.as_ref().is_err_and(gave_way) && started.elapsed() < PATIENCE {
            sleep(PAUSE).await;
            let again = format!("{enter}{STOP_AUTOVACUUM}{script}");
            result = self.statement(&again).await;
        }
        result
    }

    /// Runs `sql` as it is. Returns the number of rows that it gave.
    pub async fn statement(&mut self, sql: &str) -> Result<usize> {
        let sql = sqlx::raw_sql(AssertSqlSafe(self.store.qualify(sql)));
        let (guard, db) = (&mut self.guard, &mut self.db);
        within(self.store, LONGEST_STEP, async {
            // Shows that the lock is still held, and that its holder is alive.
            guard.execute("SELECT").await?;
            Ok(db.fetch_all(sql).await?.len())
        })
        .await
    }

    /// The same, free of the role's time limit, which would cancel it at the same point every time.
    pub async fn long_statement(&mut self, sql: &str) -> Result<()> {
        let store = self.store;
        let connect = store.pool.connect_without_statement_timeout();
        let unlimited = within(store, store.timeout, connect).await?;
        let usual = std::mem::replace(&mut self.db, unlimited);
        let result = self.statement(sql).await;
        let unlimited = std::mem::replace(&mut self.db, usual);
        result?;
        within(store, store.timeout, async { Ok(unlimited.close().await?) }).await
    }

    /// Whether `query` gives a row.
    pub async fn finds(&mut self, query: &str) -> Result<bool> {
        Ok(self.statement(query).await? > 0)
    }

    /// Waits until `query` gives no row.
    pub async fn wait_while(&mut self, query: &str) -> Result<()> {
        while self.finds(query).await? {
            sleep(PAUSE).await;
        }
        Ok(())
    }

    pub async fn end(mut self) -> Result<()> {
        within(self.store, self.store.timeout, async {
            self.guard.execute("ROLLBACK").await?;
            self.guard.close().await?;
            Ok(self.db.close().await?)
        })
        .await
    }
}

async fn within<T>(
    store: &Store,
    limit: Duration,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let late = |_| Error::Timeout {
        address: store.pool.address(),
        limit,
    };
    timeout(limit, work).await.map_err(late)?
}

fn gave_way(error: &Error) -> bool {
    const LOCK_NOT_AVAILABLE: &str = "55P03";
    const DEADLOCK: &str = "40P01";
    let Error::Query(sqlx::Error::Database(error)) = error else {
        return false;
    };
    matches!(error.code().as_deref(), Some(LOCK_NOT_AVAILABLE | DEADLOCK))
}
