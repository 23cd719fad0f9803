//! How values are laid out in columns.

use crate::{Store, compression};
use bytes::Bytes;
use hookline_seal::Keyring;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest, Sha256};
use sqlx::{Row, postgres::PgRow};
use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;
use uuid::Uuid;

/// 128 bits that identify a sequence of parts, whatever bytes they hold.
pub fn digest(parts: &[&[u8]]) -> Uuid {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    Uuid::from_slice(&hash.finalize()[..16]).expect("16 bytes")
}

/// A request's headers and body, ready to be sealed and stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct Payload {
    pub(crate) size: i32,
    pub(crate) sha256: [u8; 32],
    pub(crate) headers: Bytes,
    pub(crate) body: Bytes,
}

impl Payload {
    pub fn new(headers: &HeaderMap, body: &[u8]) -> Self {
        let mut lines = Vec::with_capacity(512);
        for (name, value) in headers {
            for part in [name.as_ref(), &b":"[..], value.as_bytes(), b"\n"] {
                lines.extend_from_slice(part);
            }
        }
        Self {
            size: body
                .len()
                .try_into()
                .expect("bodies are limited far below 2 GiB"),
            sha256: Sha256::digest(body).into(),
            headers: lines.into(),
            body: compression::compress(body).into(),
        }
    }

    pub fn body(&self) -> crate::Result<Bytes> {
        decompress(&self.body, self.size)
    }

    fn body_as_lz4(&self) -> crate::Result<Cow<'_, [u8]>> {
        let block = compression::as_lz4(&self.body, self.size as usize);
        Ok(block.map_err(sqlx::Error::decode)?)
    }

    /// The bytes that it takes in a statement.
    pub fn stored_size(&self) -> usize {
        self.headers.len() + self.body.len()
    }
}

/// The columns `headers` and `body` of some payloads.
pub(crate) struct SealedPayloads<'a>(Vec<[Cow<'a, [u8]>; 2]>);

impl<'a> SealedPayloads<'a> {
    pub fn new(
        store: &Store,
        payloads: impl IntoIterator<Item = &'a Payload>,
    ) -> crate::Result<Self> {
        let keys = store.keys();
        let may_have_0_1_0 = store.may_have_0_1_0.load(Relaxed);
        let mut rows = Vec::new();
        for payload in payloads {
            let body = match may_have_0_1_0 {
                true => Cow::Owned(keys.seal(&payload.body_as_lz4()?).into_owned()),
                false => keys.seal(&payload.body),
            };
            rows.push([keys.seal(&payload.headers), body]);
        }
        Ok(Self(rows))
    }

    pub fn headers(&self) -> Vec<&[u8]> {
        column(&self.0, |[headers, _]| &headers[..])
    }

    pub fn bodies(&self) -> Vec<&[u8]> {
        column(&self.0, |[_, body]| &body[..])
    }
}

/// Reads the column `headers`. Unchecked, as this runs for every event.
pub(crate) fn headers(row: &PgRow, keys: &Keyring) -> crate::Result<HeaderMap> {
    let lines = keys.open(row.try_get_unchecked("headers")?)?;
    Ok(parse_headers(lines.into_owned().into()))
}

/// Leaves room for those that a call adds.
fn parse_headers(lines: Bytes) -> HeaderMap {
    let mut headers = HeaderMap::with_capacity(20);
    headers.extend(lines.split(|&byte| byte == b'\n').filter_map(|line| {
        let colon = line.iter().position(|&byte| byte == b':')?;
        let value = HeaderValue::from_maybe_shared(lines.slice_ref(&line[colon + 1..]));
        HeaderName::from_bytes(&line[..colon]).ok().zip(value.ok())
    }));
    headers
}

/// Reads the columns `body` and `body_size`.
pub(crate) fn body(row: &PgRow, keys: &Keyring) -> crate::Result<Bytes> {
    let block = keys.open(row.try_get_unchecked("body")?)?;
    decompress(&block, row.try_get_unchecked("body_size")?)
}

fn decompress(block: &[u8], size: i32) -> crate::Result<Bytes> {
    let body = compression::decompress(block, size as usize);
    Ok(body.map_err(sqlx::Error::decode)?.into())
}

/// One field of each row, as an array parameter.
pub(crate) fn column<'a, R, T>(rows: &'a [R], field: impl Fn(&'a R) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}

/// Postgres refuses NUL in text, and one such value would fail a whole batch.
pub(crate) fn without_nul(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// Reads a column of a time that may be null.
pub(crate) fn time(row: &PgRow, name: &str) -> sqlx::Result<Option<jiff::Timestamp>> {
    Ok(row
        .try_get::<Option<jiff_sqlx::Timestamp>, _>(name)?
        .map(jiff_sqlx::Timestamp::to_jiff))
}

/// Postgres has no interval finer than a microsecond.
pub(crate) fn interval(duration: std::time::Duration) -> sqlx::postgres::types::PgInterval {
    sqlx::postgres::types::PgInterval {
        months: 0,
        days: 0,
        microseconds: duration.as_micros().max(1) as i64,
    }
}

/// Serializes text that Postgres would refuse as it is.
pub(crate) fn storable<S: Serializer>(
    text: &Option<String>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    text.as_deref().map(without_nul).serialize(serializer)
}
