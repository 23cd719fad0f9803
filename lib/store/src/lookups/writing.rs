//! Changing the search index. A change fails if another has come since its [`IndexState`] was read.

use super::postings::{Posting, by_shard, segment_of};
use crate::call::FunctionCall;
use crate::encoding::column;
use crate::{Result, Store};
use jiff::Timestamp;
use serde::Deserialize;
use sqlx::types::Json;
use std::collections::{BTreeMap, HashSet};

const BYTES_PER_FILING: i64 = 4 << 20;
const SHARDS_PER_STEP: i64 = 128;

#[derive(Debug, Deserialize)]
pub struct IndexState {
    fence: i64,
    /// See [`Store::index_version`]. `None` until a worker has begun.
    pub version: Option<i64>,
    /// It covers the ids from `oldest` to `newest`, but for `repeats`.
    pub oldest: i64,
    pub newest: i64,
    /// Some of the events whose body has been replaced.
    pub repeats: Vec<i64>,
    /// The [keys](Store::key_ids) that did not open some event, which was passed by.
    pub unread_with: Option<String>,
    pub unfiled_bytes: u64,
    pub unfiled_batches: u64,
    /// One with postings that are due for removal.
    pub segment_to_clean: Option<i64>,
    pub now: Timestamp,
    pub last_event: i64,
    /// Of the first event after `newest`.
    pub next_arrived_at: Option<Timestamp>,
    /// Whether there is an event before `oldest`.
    pub has_older: bool,
}

/// What one step adds to the index.
#[derive(Default)]
pub struct NewPostings {
    by_segment: BTreeMap<i64, Vec<u8>>,
    /// What the index covers with these, where that grows.
    pub oldest: Option<i64>,
    pub newest: Option<i64>,
    /// The [`IndexState::repeats`] that it deals with.
    pub repeated: Vec<i64>,
    pub has_passed_unreadable: bool,
}

impl NewPostings {
    pub fn add(&mut self, store: &Store, event_id: i64, terms: &[String]) {
        for term in terms {
            let posting = Posting::new(store.term_digest(term), event_id);
            let segment = self.by_segment.entry(segment_of(event_id));
            segment.or_default().extend(posting.bytes());
        }
    }
}

impl Store {
    pub async fn index_state(&self) -> Result<IndexState> {
        let (Json(state),) = self.one(self.call("index_state").query()).await?;
        Ok(state)
    }

    /// An id up to which no further event can appear. `None` while a writer is held up.
    pub async fn settled_event_id(&self) -> Result<Option<i64>> {
        let (id,) = self.one(self.call("settled_event_id").query()).await?;
        Ok(id)
    }

    /// Names the encryption keys that this process has.
    pub fn key_ids(&self) -> String {
        String::from_iter(self.keys().keys().iter().map(|it| it.key.id()))
    }

    async fn change_index(&self, state: &mut IndexState, call: FunctionCall<'_>) -> Result<()> {
        self.execute(call.with("seen_fence", state.fence).query())
            .await?;
        state.fence += 1;
        Ok(())
    }

    /// Empties the index, which then grows from `settled_id` in both directions.
    pub async fn restart_index(
        &self,
        state: &mut IndexState,
        version: i64,
        settled_id: i64,
    ) -> Result<()> {
        let call = self
            .call("restart_index")
            .with("new_version", version)
            .with("settled_id", settled_id);
        self.change_index(state, call).await
    }

    pub async fn add_postings(&self, state: &mut IndexState, new: NewPostings) -> Result<()> {
        let (segments, postings): (Vec<_>, Vec<_>) = new.by_segment.into_iter().unzip();
        let keys_that_failed = new.has_passed_unreadable.then(|| self.key_ids());
        let call = self
            .call("add_postings")
            .with("new_oldest", new.oldest)
            .with("new_newest", new.newest)
            .with("keys_that_failed", keys_that_failed)
            .with("repeated", new.repeated)
            .with("segments", segments)
            .with("new_postings", postings);
        self.change_index(state, call).await
    }

    /// Moves all new postings into their shards.
    pub async fn file_postings(&self, state: &mut IndexState) -> Result<()> {
        loop {
            let query = self.sql(
                "SELECT id, segment, postings FROM (
                     SELECT *, sum(length(postings)) OVER (ORDER BY id) - length(postings) AS before
                     FROM hookline.lookup_batch
                 ) page WHERE before < $1 ORDER BY id",
            );
            let batches: Vec<(i64, i64, Vec<u8>)> = self.all(query.bind(BYTES_PER_FILING)).await?;
            let Some((last_batch, ..)) = batches.last() else {
                return Ok(());
            };
            let postings = batches.iter().map(|(_, segment, it)| (*segment, &it[..]));
            let (rows, postings): (Vec<_>, Vec<_>) = by_shard(postings).into_iter().unzip();
            let call = self
                .call("file_postings")
                .with("last_batch", last_batch)
                .with("segments", column(&rows, |(segment, _)| *segment))
                .with("shards", column(&rows, |(_, shard)| *shard))
                .with("new_postings", postings);
            self.change_index(state, call).await?;
        }
    }

    /// Removes the postings of a segment's events that have expired or been erased.
    pub async fn clean_segment(&self, state: &mut IndexState, segment: i64) -> Result<()> {
        self.file_postings(state).await?;
        let query =
            self.sql("SELECT id, event_ids FROM hookline.lookup_removal WHERE segment = $1");
        let removals: Vec<(i64, Vec<i64>)> = self.all(query.bind(segment)).await?;
        let (removals, gone): (Vec<_>, Vec<_>) = removals.into_iter().unzip();
        let gone: HashSet<i64> = gone.into_iter().flatten().collect();

        let mut after = -1_i16;
        loop {
            let query = self.sql(
                "SELECT shard, postings FROM hookline.lookup WHERE segment = $1 AND shard > $2 ORDER BY shard LIMIT $3",
            );
            let query = query.bind(segment).bind(after).bind(SHARDS_PER_STEP);
            let page: Vec<(i16, Vec<u8>)> = self.planned_afresh(query).await?;
            let is_last_page = page.len() < SHARDS_PER_STEP as usize;

            let (mut shards, mut kept) = (Vec::new(), Vec::new());
            for (shard, postings) in page {
                after = shard;
                let is_kept = |it: &Posting| !gone.contains(&it.event_id(segment));
                let rest = Posting::all_in(&postings).filter(is_kept);
                let rest = Vec::from_iter(rest.flat_map(Posting::bytes));
                if rest.len() < postings.len() {
                    shards.push(shard);
                    kept.push(rest);
                }
            }
            let ended: &[i64] = if is_last_page { &removals } else { &[] };
            let call = self
                .call("replace_postings")
                .with("of_segment", segment)
                .with("shards", shards)
                .with("kept", kept)
                .with("removals", ended);
            self.change_index(state, call).await?;
            if is_last_page {
                return Ok(());
            }
        }
    }
}
