//! Reading events back, to index them or to test them.

use crate::{Error, Parcel, Result, Store};
use hookline_seal::Keyring;
use sqlx::{Row, postgres::PgRow};
use std::ops::RangeInclusive;

/// The most events that are read at once, and the bytes after which a read ends.
const EVENTS_PER_READ: usize = 1000;
const BYTES_PER_READ: i64 = 4 << 20;

/// All that a [`Parcel`] has of its event, but for the headers.
const COLUMNS: &str = "id AS event_id, received_at, source, topic, account, webhook_id,
                       origin = 'backfill' AS backfilled, body, body_size";

#[derive(Clone, Copy, PartialEq)]
pub enum IndexOrder {
    OldestFirst,
    NewestFirst,
}

fn parcel(row: &PgRow, keys: &Keyring) -> Result<Parcel> {
    match Parcel::of_event(row, keys) {
        Err(Error::Sealed(_)) => Parcel::unreadable(row),
        // One damaged body must not stop the index or a list. It counts as empty.
        Err(Error::Query(sqlx::Error::Decode(_))) => Ok(Parcel {
            is_unreadable: false,
            ..Parcel::unreadable(row)?
        }),
        parcel => parcel,
    }
}

impl Store {
    /// The events at one end of a range of ids: at least one, if it has any.
    pub async fn events_in(
        &self,
        ids: RangeInclusive<i64>,
        order: IndexOrder,
        with_headers: bool,
    ) -> Result<Vec<Parcel>> {
        let end = format!(
            "(SELECT release.end_of_read($1, $2, $3, {EVENTS_PER_READ}, {BYTES_PER_READ}))"
        );
        let goes_back = order == IndexOrder::NewestFirst;
        let range = match goes_back {
            true => format!("{end} AND (SELECT $2)"),
            false => format!("(SELECT $1) AND {end}"),
        };
        let headers = if with_headers { "headers" } else { "''::bytea" };
        let query = self.sql(&format!(
            "SELECT {COLUMNS}, {headers} AS headers FROM hookline.event WHERE id BETWEEN {range}"
        ));
        let query = query.bind(*ids.start()).bind(*ids.end()).bind(goes_back);
        let (rows, keys) = (self.bounded(query).await?, self.keys());
        let parcels = rows.iter().map(|row| parcel(row, &keys));
        let mut parcels = parcels.collect::<Result<Vec<_>>>()?;
        parcels.sort_by_key(|parcel| parcel.event_id);
        if goes_back {
            parcels.reverse();
        }
        Ok(parcels)
    }

    /// The events of the first of `ids`, and of one at least, in their order. `None` stands for one
    /// that does not exist, or is larger than `largest`.
    pub async fn read_events(&self, ids: &[i64], largest: i32) -> Result<Vec<Option<Parcel>>> {
        let query = self.sql(&format!(
            "SELECT {COLUMNS}, headers FROM (
                 SELECT e.*, place,
                        sum(body_size) OVER (ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS before
                 FROM unnest($1::bigint[]) WITH ORDINALITY wanted (wanted_id, place) LEFT JOIN LATERAL (
                     SELECT * FROM hookline.event WHERE id = wanted_id AND body_size <= $2 OFFSET 0) e ON true
             ) page WHERE coalesce(before, 0) < {BYTES_PER_READ} ORDER BY place"
        ));
        let first = &ids[..ids.len().min(EVENTS_PER_READ)];
        let query = query.bind(first).bind(largest);
        let (rows, keys) = (self.bounded(query).await?, self.keys());
        let read = |row: &PgRow| {
            let id: Option<i64> = row.try_get("event_id")?;
            id.map(|_| parcel(row, &keys)).transpose()
        };
        rows.iter().map(read).collect()
    }

    /// The ids of the events outside a range, unless there are more than `most`.
    pub async fn ids_outside(
        &self,
        ids: RangeInclusive<i64>,
        most: usize,
    ) -> Result<Option<Vec<i64>>> {
        let call = self
            .call("ids_outside")
            .with("first_id", *ids.start())
            .with("last_id", *ids.end())
            .with("most", most as i64 + 1);
        let (outside,): (Vec<i64>,) = self.one(call.query()).await?;
        Ok((outside.len() <= most).then_some(outside))
    }
}
