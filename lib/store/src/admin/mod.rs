//! What the admin API reads and changes. Statements build the documents of `hookline_api` as JSON.

mod audit;
mod dead_letters;
mod events;
mod feed;
mod holds;
mod passes;
mod replays;
mod search;

pub use audit::Author;
pub use dead_letters::{Review, fixed_text, merged_causes};
pub use feed::FeedPage;
pub use holds::Obstacles;
pub use passes::PassHolder;

use crate::{Query, Result, Store};
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use serde::de::DeserializeOwned;
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, Connection};
use std::time::Duration;

/// `None` lets everything through.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// A LIKE pattern.
    pub topic: Option<String>,
    pub status: Option<String>,
    pub target: Option<String>,
    pub source: Option<String>,
    pub account: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub error_contains: Option<String>,
    pub webhook_id: Option<String>,
    /// With `cause`, one group of dead letters.
    pub reason: Option<String>,
    pub cause: Option<String>,
    /// What a search has found, newest first.
    pub event_ids: Option<Vec<i64>>,
    /// The `next` of the page before.
    pub before: Option<i64>,
    pub limit: usize,
}

impl Filter {
    /// A condition on `column`. Folding case by bytes is several times faster, where it is enough.
    fn finds_error_in(&self, column: &str) -> String {
        let ascii = self
            .error_contains
            .as_ref()
            .is_some_and(|text| text.is_ascii());
        let collation = if ascii { r#""C""# } else { r#""default""# };
        format!("strpos(lower({column} COLLATE {collation}), lower($8 COLLATE {collation})) > 0")
    }
}

impl Store {
    /// A statement with the filter's fields as `$1` to `$13`. It is planned with their values, so
    /// `$n IS NULL OR ...` costs nothing.
    fn filtered(&self, text: &str, filter: &Filter) -> Query {
        self.sql(text)
            .bind(&filter.topic)
            .bind(&filter.status)
            .bind(&filter.target)
            .bind(&filter.source)
            .bind(&filter.account)
            .bind(filter.since.map(ToSqlx::to_sqlx))
            .bind(filter.until.map(ToSqlx::to_sqlx))
            .bind(&filter.error_contains)
            .bind(&filter.webhook_id)
            .bind(&filter.reason)
            .bind(&filter.cause)
            .bind(filter.before)
            .bind(filter.limit as i64 + 1)
    }

    /// Runs a statement that Postgres itself gives up on, just before this side would: one that
    /// was merely abandoned would go on competing with intake.
    pub(crate) async fn bounded(&self, query: Query) -> Result<Vec<PgRow>> {
        let limit = self
            .timeout
            .saturating_sub(Duration::from_secs(1))
            .as_millis()
            .max(1);
        let begin = format!(
            "BEGIN; SET LOCAL statement_timeout = {limit}; SET LOCAL idle_in_transaction_session_timeout = '5s';
             SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off"
        );
        let work = self.run(async |db| {
            let mut transaction = db.begin_with(AssertSqlSafe(begin)).await?;
            let rows = query.fetch_all(&mut *transaction).await;
            // Committing a transaction that has failed rolls it back.
            transaction.commit().await?;
            Ok(rows?)
        });
        work.await
    }

    /// Runs a statement whose rows are each one JSON document.
    async fn find_all<T: DeserializeOwned>(&self, query: Query) -> Result<Vec<T>> {
        let rows = self.bounded(query).await?;
        rows.iter().map(|row| self.opened(row)).collect()
    }

    pub(crate) async fn find_one<T: DeserializeOwned>(&self, query: Query) -> Result<T> {
        Ok(self
            .find_all(query)
            .await?
            .pop()
            .ok_or(sqlx::Error::RowNotFound)?)
    }
}
