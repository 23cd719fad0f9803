//! Requests whose signature was well-formed but wrong, kept in case the secret was the mistake.

use crate::encoding::{self, SealedPayloads, column, without_nul};
use crate::{Payload, Result, Store};
use bytes::Bytes;
use hookline_seal::Keyring;
use http::HeaderMap;
use jiff::Timestamp;
use jiff_sqlx::ToSqlx;
use sqlx::{Row, postgres::PgRow};

/// The most that the quarantine holds of one source. The oldest requests make way.
pub const QUARANTINE_BYTES: i64 = 256 << 20;

pub struct Suspect {
    pub source: String,
    /// What followed the source's path.
    pub suffix: String,
    pub received_at: Timestamp,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Suspect {
    /// With its id.
    fn read(row: &PgRow, keys: &Keyring) -> Result<(i64, Self)> {
        let suspect = Self {
            source: row.try_get("source")?,
            suffix: row.try_get("suffix")?,
            received_at: row
                .try_get::<jiff_sqlx::Timestamp, _>("received_at")?
                .to_jiff(),
            headers: encoding::headers(row, keys)?,
            body: encoding::body(row, keys)?,
        };
        Ok((row.try_get("id")?, suspect))
    }
}

impl Store {
    /// Keeps requests, each with the fingerprint of the secrets that refused it.
    pub async fn quarantine(&self, suspects: &[(Suspect, Vec<u8>)]) -> Result<()> {
        let payloads = column(suspects, |(suspect, _)| {
            Payload::new(&suspect.headers, &suspect.body)
        });
        let sealed = SealedPayloads::new(self, &payloads)?;
        let query = self
            .sql(
                "INSERT INTO hookline.quarantine (source, suffix, received_at, checked_with, body_size, headers, body)
                 SELECT * FROM unnest($1::text[], $2::text[], $3::timestamptz[], $4::bytea[], $5::integer[],
                                      $6::bytea[], $7::bytea[])",
            )
            .bind(column(suspects, |(suspect, _)| &suspect.source))
            .bind(column(suspects, |(suspect, _)| without_nul(&suspect.suffix)))
            .bind(column(suspects, |(suspect, _)| suspect.received_at.to_sqlx()))
            .bind(column(suspects, |(_, secrets)| secrets))
            .bind(column(&payloads, |payload| payload.size))
            .bind(sealed.headers())
            .bind(sealed.bodies());
        self.execute(query).await.map(drop)
    }

    /// The oldest requests after `after` that these secrets have not been tried on, with their ids:
    /// a few megabytes of them, or one. Those whose key is missing are left for later.
    pub async fn unchecked_suspects(
        &self,
        source: &str,
        secrets: &[u8],
        after: i64,
    ) -> Result<Vec<(i64, Suspect)>> {
        let query = self.sql(&format!(
            "SELECT * FROM (
                 SELECT *, sum(body_size) OVER (ORDER BY id) - body_size AS before FROM hookline.quarantine
                 WHERE source = $1 AND checked_with <> $2 AND id > $3 AND {} ORDER BY id LIMIT 256
             ) page WHERE before < 4194304 ORDER BY id",
            self.can_open("headers")
        ));
        let query = query.bind(source).bind(secrets).bind(after);
        let (keys, rows) = (self.keys(), self.rows(query).await?);
        rows.iter().map(|row| Suspect::read(row, &keys)).collect()
    }

    /// How many of a source's requests are sealed with a key that this process lacks.
    pub async fn count_unreadable_suspects(&self, source: &str) -> Result<u64> {
        let query = self.sql(&format!(
            "SELECT count(*) FROM hookline.quarantine WHERE source = $1 AND NOT {}",
            self.can_open("headers")
        ));
        let (count,): (i64,) = self.one(query.bind(source)).await?;
        Ok(count as u64)
    }

    /// Removes the requests that have been accepted, and notes that `secrets` refused the others.
    pub async fn release_suspects(
        &self,
        accepted: &[i64],
        refused: &[i64],
        secrets: &[u8],
    ) -> Result<()> {
        let query = self.sql(
            "WITH released AS (DELETE FROM hookline.quarantine WHERE id = ANY ($1))
             UPDATE hookline.quarantine SET checked_with = $3 WHERE id = ANY ($2)",
        );
        self.execute(query.bind(accepted).bind(refused).bind(secrets))
            .await
            .map(drop)
    }

    /// Drops what is older than three days or beyond [`QUARANTINE_BYTES`]. Returns how many.
    pub async fn trim_quarantine(&self) -> Result<u64> {
        let query = self.sql(
            "WITH dropped AS (
                 DELETE FROM hookline.quarantine WHERE id IN (
                     SELECT id FROM (
                         SELECT id, received_at, sum(octet_length(body) + octet_length(headers) + 2048)
                             OVER (PARTITION BY source ORDER BY id DESC) AS kept
                         FROM hookline.quarantine
                     ) newest_first WHERE kept > $1 OR received_at < release.now() - interval '72 hours')
                 RETURNING source, received_at
             ) SELECT requests FROM (
                 SELECT source, count(*) AS requests, min(received_at) AS first_at FROM dropped GROUP BY source
             ) losses, release.note_dropped(source, requests, first_at)",
        );
        let losses: Vec<(i64,)> = self.all(query.bind(QUARANTINE_BYTES)).await?;
        Ok(losses.iter().map(|(requests,)| *requests as u64).sum())
    }
}
