//! All SQL and migrations, behind domain verbs.
//!
//! Statements name tables as `hookline.x` and functions as `release.x`. [`Store::qualify`] puts the
//! pipeline's schema and this release's prefix in those places. Nothing depends on session state,
//! so a pooler may sit in between.
//!
//! Each verb on the path of an event is one function in `functions/`, so one round trip and one
//! transaction: a client that freezes holds no lock. The queue's tables go from empty to huge
//! between two ANALYZEs, so those functions forbid the plans that look cheap on an empty table, and
//! reach rows by key rather than by join.

pub mod admin;
pub mod recovery;
pub mod watch;

mod accept;
mod admit;
mod batches;
mod call;
mod claim;
mod compression;
mod database_url;
mod encoding;
mod encryption;
mod entity_state;
mod heartbeat;
mod hosts;
mod items;
mod lanes;
mod lookups;
mod parcel;
mod pool;
mod provision;
mod quarantine;
mod queues;
mod replay;
mod schema;
mod settle;
mod source_status;
mod sources;
mod spec;
mod spool;
mod status;
mod storm;
mod virtual_time;

pub use accept::{Acceptance, Accepted, Arrival, Dedup, EntityDigest, MemoryIntake, Route};
pub use admin::Author;
pub use admit::{Admission, AdmissionRequest, Permit};
pub use batches::{BatchStatus, Batching, LeasedBatch, LeasedBatches, Look, NewBatch};
pub use claim::{Claim, ClaimRequest};
pub use database_url::DatabaseUrl;
pub use encoding::{Payload, digest};
pub use encryption::{Bookmark, KEY_REPORT_PERIOD, KeyState, Rewritten, StoredKey, cause_of};
pub use entity_state::EntityState;
pub use heartbeat::Heartbeat;
pub use items::NewItem;
pub use lanes::{EntityRules, Sorted, Sorting, Unsorted};
pub use lookups::{IndexOrder, IndexState, LookedUp, NewPostings};
pub use parcel::{HeldRequest, Leased, Parcel, Parcels};
pub use provision::Installation;
pub use quarantine::{QUARANTINE_BYTES, Suspect};
pub use replay::*;
pub use schema::{RELEASE, schema_name};
pub use settle::{DeadReason, Report, SkipReason, Verdict};
pub use source_status::{NotKept, Occurrences, SourceReport, SourceStatus, Withheld};
pub use sources::SourceName;
pub use spec::{Budget, TargetSettings};
pub use spool::Receipt;
pub use status::{Failed, OpenDelivery, Parked, ParkedWork, Status, TargetStatus};
pub use storm::{Storm, StormEnd};
pub use virtual_time::{Loss, Trip, VirtualTime};

pub use schema::Change as Migration;

use pool::Pool;
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::{AssertSqlSafe, FromRow, PgConnection, Postgres};
use std::sync::{Arc, atomic::AtomicBool};
use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the Postgres URL is not valid: {0}")]
    Url(String),
    #[error("cannot connect to Postgres at {address}: {cause}")]
    Connect { address: String, cause: sqlx::Error },
    #[error("Postgres at {address} did not answer within {limit:?}")]
    Timeout { address: String, limit: Duration },
    #[error("Postgres: {0}")]
    Query(sqlx::Error),
    #[error(
        "the source {old} cannot be renamed to {new}, since its events would lose their order and be delivered again: keep its name, and set path to change its URL. If {new} is another sender, add it first and remove {old} in a later change"
    )]
    RenamedSource { old: String, new: String },
    #[error("cannot read what is stored: {0}")]
    Sealed(#[from] hookline_seal::Error),
    #[error("migration {version}: {cause}")]
    Migration { version: i64, cause: Box<Error> },
}

impl Error {
    /// Whether Postgres cannot be reached or is not taking connections, whoever asks.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Timeout { .. } => true,
            // Out of resources, or starting or stopping, or a pooler that has lost its server.
            Self::Connect { cause, .. } | Self::Query(cause) => {
                matches!(cause, sqlx::Error::Io(_)) || is_of_class(cause, &["08", "53", "57"])
            }
            _ => false,
        }
    }

    /// Whether Postgres would refuse the same values at any time.
    pub fn blames_the_data(&self) -> bool {
        matches!(self, Self::Query(cause) if is_of_class(cause, &["22", "23"]))
    }
}

/// A class is the first two characters of an SQLSTATE.
fn is_of_class(error: &sqlx::Error, classes: &[&str]) -> bool {
    let code = error.as_database_error().and_then(|error| error.code());
    code.is_some_and(|code| classes.iter().any(|class| code.starts_with(class)))
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Query(error)
    }
}

pub type Result<T> = std::result::Result<T, Error>;
type Query = sqlx::query::Query<'static, Postgres, PgArguments>;

/// One pipeline's tables. Clones share their connections.
#[derive(Clone)]
pub struct Store {
    pool: Arc<Pool>,
    schema: Arc<str>,
    timeout: Duration,
    virtual_time: Option<VirtualTime>,
    lookup_key: uuid::Uuid,
    keys: encryption::KeySource,
    /// Whether pods of 0.1.0 may read what this stores. Each `accept` finds out.
    may_have_0_1_0: Arc<AtomicBool>,
}

impl Store {
    /// Connects only when needed, with at most `connections` at once.
    pub fn open(url: &str, namespace: &str, name: &str, connections: usize) -> Result<Self> {
        let no_keys = hookline_seal::Keyring::default();
        Ok(Self {
            pool: Pool::new(url, connections)?,
            schema: schema_name(namespace, name).into(),
            timeout: Duration::from_secs(8),
            virtual_time: None,
            lookup_key: uuid::Uuid::nil(),
            keys: Arc::new(move || no_keys.clone()),
            may_have_0_1_0: Arc::new(true.into()),
        })
    }

    /// The same connections, with another limit on the time of each verb.
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self {
            timeout,
            ..self.clone()
        }
    }

    /// The same connections, with the time that a test chooses in place of Postgres's clock.
    pub fn with_virtual_time(&self, time: VirtualTime) -> Self {
        Self {
            virtual_time: Some(time),
            ..self.clone()
        }
    }

    /// Puts the pipeline's schema in the place of `hookline.`, and this release in that of `release.`.
    pub fn qualify(&self, sql: &str) -> String {
        let schema = &self.schema;
        sql.replace("hookline.", &format!("{schema}."))
            .replace("release.", &format!("{schema}.{}", *schema::RELEASE))
    }

    fn sql(&self, text: &str) -> Query {
        sqlx::query(AssertSqlSafe(self.qualify(text)))
    }

    /// Runs `work` on a connection, within this store's time limit.
    async fn run<T>(&self, work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>) -> Result<T> {
        match &self.virtual_time {
            None => self.pool.run(self.timeout, work).await,
            Some(time) => Box::pin(time.run(&self.pool, self.timeout, work)).await,
        }
    }

    async fn rows(&self, query: Query) -> Result<Vec<PgRow>> {
        self.run(async |db| Ok(query.fetch_all(db).await?)).await
    }

    async fn all<T: for<'r> FromRow<'r, PgRow>>(&self, query: Query) -> Result<Vec<T>> {
        self.rows(query)
            .await?
            .iter()
            .map(|row| Ok(T::from_row(row)?))
            .collect()
    }

    async fn optional<T: for<'r> FromRow<'r, PgRow>>(&self, query: Query) -> Result<Option<T>> {
        Ok(self.all(query).await?.pop())
    }

    async fn one<T: for<'r> FromRow<'r, PgRow>>(&self, query: Query) -> Result<T> {
        self.optional(query)
            .await?
            .ok_or(Error::Query(sqlx::Error::RowNotFound))
    }

    /// Returns the number of rows changed.
    async fn execute(&self, query: Query) -> Result<u64> {
        self.run(async |db| Ok(query.execute(db).await?.rows_affected()))
            .await
    }
}
