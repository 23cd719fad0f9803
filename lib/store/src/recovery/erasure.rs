//! Erasures: a row that someone writes and the leading worker carries out, a page at a time.

use super::StoredEvent;
use crate::encoding::without_nul;
use crate::{Result, Store, digest};
use jiff::Timestamp;
use serde::Deserialize;
use sqlx::types::Json;
use std::collections::{BTreeMap, HashSet};
use uuid::Uuid;

#[derive(Clone, Debug, Deserialize)]
pub struct Erasure {
    pub id: i64,
    pub account: String,
    /// What identifies the customer, by [`subject_digest`]. `None` is the whole account.
    pub subject: Option<HashSet<Uuid>>,
    /// `None` is all sources.
    pub source: Option<String>,
    /// The event by which the provider asked for it.
    pub request_id: Option<i64>,
    pub dry_run: bool,
    /// The account's events that were looked at.
    pub checked: u64,
    /// Rows by table.
    pub removed: BTreeMap<String, u64>,
    /// The requests that it may cover, but that need a missing key.
    pub unreadable: u64,
    pub requested_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

/// What a provider has asked to have erased.
pub struct Redaction {
    pub account: String,
    pub subject: Option<Vec<Uuid>>,
}

/// An id or email address of a `customer`, or the id of an `order`, in the form that is kept.
pub fn subject_digest(noun: &str, identifier: &str) -> Uuid {
    digest(&[noun.as_bytes(), identifier.trim().to_lowercase().as_bytes()])
}

impl Store {
    /// Asks to erase what is stored of an account, or of one customer's id or email address there.
    pub async fn request_erasure(
        &self,
        account: &str,
        customer: Option<&str>,
        dry_run: bool,
    ) -> Result<Erasure> {
        let customer = customer.map(|it| it.trim().trim_start_matches("gid://shopify/Customer/"));
        let query = self
            .sql(
                "INSERT INTO hookline.erasure AS r (account, subject, dry_run, last_event_id)
                 SELECT $1, $2, $3, coalesce(max(id), 0) FROM hookline.event RETURNING to_json(r)",
            )
            .bind(without_nul(account.trim()))
            .bind(customer.map(|customer| [subject_digest("customer", customer)]));
        let (Json(erasure),) = self.one(query.bind(dry_run)).await?;
        Ok(erasure)
    }

    pub async fn erasure(&self, id: i64) -> Result<Option<Erasure>> {
        let query = self
            .sql("SELECT to_json(r) FROM hookline.erasure r WHERE id = $1 AND account IS NOT NULL");
        self.document(query.bind(id)).await
    }

    /// A page of the events of these sources that claim to be redaction requests, and are unread.
    pub async fn unread_redactions(
        &self,
        sources: &[&str],
        topics: &[&str],
    ) -> Result<Vec<StoredEvent>> {
        let query = self.event_page(&format!(
            "topic = ANY ($3) AND source = ANY ($2) AND {} AND {}
             AND (SELECT id FROM hookline.erasure WHERE request_id = e.id) IS NULL",
            self.can_open("headers"),
            self.can_open("body")
        ));
        self.stored_events(query.bind(0_i64).bind(sources).bind(topics))
            .await
    }

    /// Marks a request as read, and asks to erase what it names of all that came before it.
    pub async fn read_redaction(&self, event_id: i64, asked: Option<Redaction>) -> Result<()> {
        let query = self
            .sql(
                "WITH asked AS (
                     INSERT INTO hookline.erasure (account, subject, source, request_id, last_event_id, requested_at, finished_at)
                     SELECT $2, $3, source, id, id, received_at, CASE WHEN $2 IS NULL THEN release.now() END
                     FROM hookline.event WHERE id = $1 ON CONFLICT DO NOTHING RETURNING *
                 ) INSERT INTO hookline.audit (actor, action, subject, reason)
                 SELECT 'source ' || source, 'erase',
                        CASE WHEN subject IS NULL THEN 'all' ELSE 'one customer' END || ' of ' || to_json(account)::text,
                        'asked for by event ' || request_id
                 FROM asked WHERE account IS NOT NULL",
            )
            .bind(event_id)
            .bind(asked.as_ref().map(|asked| without_nul(&asked.account)))
            .bind(asked.and_then(|asked| asked.subject));
        self.execute(query).await.map(drop)
    }

    /// Starts the oldest unfinished erasure. One that was cut short starts over after the others.
    pub async fn start_erasure(&self) -> Result<Option<Erasure>> {
        self.document(self.sql(
            "UPDATE hookline.erasure r
             SET started_at = release.now(), checked = 0, removed = CASE WHEN dry_run THEN '{}' ELSE removed END
             WHERE id = (SELECT id FROM hookline.erasure WHERE finished_at IS NULL ORDER BY started_at NULLS FIRST, id LIMIT 1)
             RETURNING to_json(r)",
        ))
        .await
    }

    /// A page of an account's events that an erasure may apply to.
    pub async fn erasable_events(
        &self,
        erasure: &Erasure,
        account: &str,
        after: i64,
    ) -> Result<Vec<StoredEvent>> {
        let query = self.event_page(
            "account = $2 AND coalesce(source = $3, true)
             AND (id <= (SELECT last_event_id FROM hookline.erasure WHERE id = $4)
                  OR received_at < (SELECT requested_at FROM hookline.erasure WHERE id = $4))",
        );
        let query = query
            .bind(after)
            .bind(account)
            .bind(&erasure.source)
            .bind(erasure.id);
        let (keys, rows) = (self.keys(), self.rows_planned_afresh(query).await?);
        let event = |row| StoredEvent::read_if_possible(row, &keys);
        rows.iter().map(event).collect()
    }

    /// Records what more has been found to identify the customer.
    pub async fn widen_erasure(&self, erasure: &Erasure) -> Result<()> {
        let subject = erasure
            .subject
            .as_ref()
            .map(|all| all.iter().copied().collect::<Vec<_>>());
        let query = self.sql("UPDATE hookline.erasure SET subject = $2 WHERE id = $1");
        self.execute(query.bind(erasure.id).bind(subject))
            .await
            .map(drop)
    }

    /// Erases `event_ids`, out of `checked` events. A dry run only counts.
    pub async fn erase_events(&self, id: i64, checked: usize, event_ids: &[i64]) -> Result<()> {
        let call = self
            .call("erase")
            .with("erasure_id", id)
            .with("seen", checked as i64)
            .with("erased_ids", event_ids);
        self.execute(call.query()).await.map(drop)
    }

    /// As [`Self::erase_events`], for requests in quarantine.
    pub async fn erase_suspects(&self, erasure: &Erasure, suspect_ids: &[i64]) -> Result<()> {
        let query = self.sql(
            "WITH gone AS (DELETE FROM hookline.quarantine WHERE id = ANY ($2) AND NOT $3)
             SELECT release.count_erased($1, 0, jsonb_build_object('quarantine', cardinality($2)))",
        );
        self.execute(
            query
                .bind(erasure.id)
                .bind(suspect_ids)
                .bind(erasure.dry_run),
        )
        .await
        .map(drop)
    }

    pub async fn count_unreadable(&self, id: i64, count: u64) -> Result<()> {
        let query = self.sql("UPDATE hookline.erasure SET unreadable = $2 WHERE id = $1");
        let query = query.bind(id).bind(count as i64);
        self.execute(query).await.map(drop)
    }

    pub async fn finish_erasure(&self, id: i64) -> Result<Option<Erasure>> {
        let query = self.sql(
            "UPDATE hookline.erasure r SET finished_at = release.now() WHERE id = $1 RETURNING to_json(r)",
        );
        self.document(query.bind(id)).await
    }

    /// The real erasures, finished or not, that apply to a source's account.
    pub async fn erasures_of(&self, source: &str, account: &str) -> Result<Vec<Erasure>> {
        let query = self.sql(
            "SELECT to_json(r) FROM hookline.erasure r
             WHERE lower(account) = lower($2) AND coalesce(source = $1, true) AND NOT dry_run",
        );
        let erasures: Vec<(Json<Erasure>,)> = self.all(query.bind(source).bind(account)).await?;
        Ok(erasures
            .into_iter()
            .map(|(Json(erasure),)| erasure)
            .collect())
    }
}
