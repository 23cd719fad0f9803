//! The search index. It holds keyed digests of terms, so that it tells nothing to whoever has only
//! the database.

mod postings;
mod reading;
mod writing;

pub use reading::IndexOrder;
pub use writing::{IndexState, NewPostings};

use crate::encoding::column;
use crate::{Result, Store, digest};
use postings::{Posting, TermDigest, shard_of};
use sqlx::types::Json;

/// What the index says of some terms.
pub struct LookedUp {
    /// In no order. Some may have expired or been erased since.
    pub event_ids: Vec<i64>,
    pub state: IndexState,
}

#[derive(sqlx::FromRow)]
struct LookUpRow {
    state: Json<IndexState>,
    by_webhook_id: Vec<i64>,
    segments: Vec<i64>,
    postings: Vec<Vec<u8>>,
}

impl Store {
    /// The same connections, with the secret that the index's digests are keyed by.
    pub fn with_lookup_secret(&self, secret: &str) -> Self {
        Self {
            lookup_key: digest(&[b"lookups", secret.as_bytes()]),
            ..self.clone()
        }
    }

    /// What [`IndexState::version`] is for an index of this key and these rules.
    pub fn index_version(&self, rules: &str) -> i64 {
        let version = digest(&[b"version", self.lookup_key.as_bytes(), rules.as_bytes()]);
        version.as_u64_pair().0 as i64
    }

    fn term_digest(&self, term: &str) -> TermDigest {
        let whole = digest(&[self.lookup_key.as_bytes(), term.as_bytes()]);
        *whole.as_bytes().first_chunk().expect("it has 16 bytes")
    }

    /// The events that have any of the terms, or this webhook id.
    pub async fn look_up(&self, terms: &[String], webhook_id: &str) -> Result<LookedUp> {
        let digests = column(terms, |term| self.term_digest(term));
        let call = self
            .call("look_up")
            .with("shards", column(&digests, |it| shard_of(*it)))
            .with("digests", column(&digests, |it| &it[..]))
            .with("typed", webhook_id);
        let row: LookUpRow = self.one(call.query()).await?;

        let mut event_ids = row.by_webhook_id;
        for (segment, postings) in row.segments.into_iter().zip(&row.postings) {
            let wanted = Posting::all_in(postings).filter(|it| digests.contains(&it.digest()));
            event_ids.extend(wanted.map(|posting| posting.event_id(segment)));
        }
        Ok(LookedUp {
            event_ids,
            state: row.state.0,
        })
    }
}
