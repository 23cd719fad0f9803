//! What a replay would find, read without changing anything.

use super::selection::{EventKind, Selection, route_rows};
use crate::encoding::column;
use crate::{EntityState, Parcel, Result, Store};
use hookline_api::LeftOut;
use hookline_seal::Keyring;
use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::Deserialize;
use sqlx::{Row, postgres::PgRow, types::Json};
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Deserialize)]
pub struct Survey {
    pub as_of: Timestamp,
    pub counts: Vec<Count>,
    /// The first of the entries, in the order in which they would go.
    pub first: Vec<Entry>,
    /// What each budget has spent within its window, by target.
    pub spent: BTreeMap<String, Decimal>,
    /// The name of an unfinished replay of the same selection.
    pub running: Option<String>,
}

#[derive(Deserialize)]
pub struct Count {
    pub target: String,
    /// `None` for those that the replay takes.
    pub left_out: Option<LeftOut>,
    pub count: u64,
}

#[derive(Deserialize)]
pub struct Entry {
    pub event_id: i64,
    pub target: String,
    /// `None` if the event is gone.
    pub body_size: Option<usize>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct KeyHolder {
    pub event_id: i64,
    /// Otherwise a person has said no to it, or has yet to decide.
    pub is_accepted: bool,
}

/// An entry as a worker would get it.
pub struct Prospect {
    pub target: String,
    pub parcel: Parcel,
    /// The target has accepted it under the key that would be sent, and the budget was charged.
    pub paid: bool,
    /// What earlier calls under that key have reserved within the budget's window.
    pub counted: Decimal,
    /// The digests of those of its items that the target has had.
    pub known_items: Vec<uuid::Uuid>,
}

impl Prospect {
    fn read(row: &PgRow, keys: &Keyring) -> Result<Self> {
        let parcel = Parcel {
            lane: row.try_get("lane")?,
            resend: row.try_get("resend")?,
            key: Parcel::key_of(row, keys)?,
            key_suffix: row.try_get("key_suffix")?,
            entity: EntityState::of(row, keys)?,
            newest_follows: row.try_get("newest_follows")?,
            ..Parcel::of_event(row, keys)?
        };
        Ok(Self {
            target: row.try_get("target")?,
            parcel,
            paid: row.try_get("paid")?,
            counted: row.try_get("counted")?,
            known_items: row.try_get("known_items")?,
        })
    }
}

impl Store {
    /// Counts a selection, and lists up to `most_entries` of it.
    pub async fn survey_replay(
        &self,
        selection: &Selection,
        routes: &[(EventKind, String)],
        most_entries: u32,
    ) -> Result<Survey> {
        let document = self.searchable(&selection.selector).await?;
        let call = self
            .call("survey_replay")
            .with("replay_name", &selection.name)
            .with("document", document)
            .with("destination", &selection.to_target)
            .with("new_keys", selection.new_key)
            .with("routes", route_rows(routes))
            .with("most_entries", most_entries as i32);
        // Delivered events may be millions.
        let patient = self.with_timeout(self.timeout.max(Duration::from_secs(40)));
        patient.find_one(call.query()).await
    }

    /// Those whose events still exist, in the order given.
    pub async fn prospects(
        &self,
        selection: &Selection,
        entries: &[Entry],
    ) -> Result<Vec<Prospect>> {
        let call = self
            .call("prospects")
            .with("ids", column(entries, |it| it.event_id))
            .with("targets", column(entries, |it| &it.target))
            .with("replay_name", &selection.name)
            .with("new_keys", selection.new_key)
            .with("document", Json(&selection.selector))
            .with("found_ids", &selection.selector.event_ids);
        let (keys, rows) = (self.keys(), self.rows(call.query()).await?);
        rows.iter().map(|row| Prospect::read(row, &keys)).collect()
    }

    /// For each target and business key, the event that stands in the way of others with that key.
    pub async fn key_holders(&self, keys: &[(String, String)]) -> Result<Vec<Option<KeyHolder>>> {
        let query = self
            .sql(
                "SELECT (SELECT json_build_object('event_id', holder, 'is_accepted', confirmed) FROM hookline.used_key u
                         WHERE target = k.target AND key = release.key_digest(k.key)
                         AND (confirmed OR release.is_in_doubt(u)))
                 FROM unnest($1::text[], $2::text[]) WITH ORDINALITY k (target, key, place) ORDER BY place",
            )
            .bind(column(keys, |(target, _)| target))
            .bind(column(keys, |(_, key)| key));
        let holders: Vec<(Option<Json<KeyHolder>>,)> = self.all(query).await?;
        Ok(holders
            .into_iter()
            .map(|(holder,)| Some(holder?.0))
            .collect())
    }
}
