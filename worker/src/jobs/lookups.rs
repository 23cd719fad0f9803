//! Keeps the search index: it adds new events, then older ones, and removes those that are gone.
//!
//! It is off the path of an event, and lets a burst pass before it reads it.

use super::{Job, Leader};
use anyhow::Result;
use hookline_guards::search::with_event;
use hookline_pipeline::Pipeline;
use hookline_store::{IndexOrder, IndexState, NewPostings, Parcel, Store};
use jiff::SignedDuration;
use std::{ops::RangeInclusive, sync::Arc, time::Duration};
use tokio::time::Instant;

const PERIOD: Duration = Duration::from_secs(1);
/// From so many events a second, intake counts as busy.
const BUSY_RATE: f64 = 1000.0;
/// While intake is busy, the index stays this far behind.
const LONGEST_LAG: SignedDuration = SignedDuration::from_secs(30);
const READS_PER_STEP: usize = 8;
/// Each search reads all unfiled postings, and each filing rewrites much of a segment.
const MOST_UNFILED_BYTES: u64 = 1 << 20;
const MOST_UNFILED_BATCHES: u64 = 4000;

#[derive(Default)]
pub struct IndexEvents {
    /// When the rate of intake was last measured, and the newest id then.
    measured: Option<(Instant, i64)>,
    is_busy: bool,
}

impl Job for IndexEvents {
    const NAME: &str = "lookups";

    async fn step(&mut self, leader: &Leader) -> Result<Duration> {
        let (store, pipeline) = (&leader.context.store, leader.context.pipeline());
        let _writing = leader.index_writer.lock().await;
        let started = Instant::now();
        let mut state = store.index_state().await?;
        self.measure_intake(state.last_event, started);

        let version = store.index_version(&pipeline.rules_of_terms());
        // Other keys may open the events that were passed by.
        let has_other_keys = state.unread_with.iter().any(|it| *it != store.key_ids());
        if state.version != Some(version) || has_other_keys {
            let Some(settled_id) = store.settled_event_id().await? else {
                return Ok(PERIOD);
            };
            store.restart_index(&mut state, version, settled_id).await?;
            return Ok(Duration::ZERO);
        }

        let lag = state.next_arrived_at.map(|it| state.now.duration_since(it));
        let takes_newer = is_due(lag, self.is_busy);
        let mut indexer = Indexer {
            store,
            pipeline,
            new: NewPostings::default(),
        };
        let has_newer = takes_newer && indexer.read_newer(&state).await?;
        if !has_newer && state.has_older {
            indexer.read_older(&state).await?;
        }
        indexer.read_repeats(&state).await?;
        indexer.write(&mut state).await?;

        if state.unfiled_bytes >= MOST_UNFILED_BYTES
            || state.unfiled_batches >= MOST_UNFILED_BATCHES
        {
            store.file_postings(&mut state).await?;
        }
        if let Some(segment) = state.segment_to_clean {
            store.clean_segment(&mut state, segment).await?;
        }
        let has_other_work = state.has_older || state.segment_to_clean.is_some();
        // It works at most half of the time.
        Ok(match has_newer || has_other_work && !self.is_busy {
            true => started.elapsed(),
            false => PERIOD,
        })
    }
}

impl IndexEvents {
    fn measure_intake(&mut self, last_event: i64, now: Instant) {
        let (then, last_then) = *self.measured.get_or_insert((now, last_event));
        if now - then >= PERIOD {
            let rate = (last_event - last_then) as f64 / (now - then).as_secs_f64();
            self.is_busy = rate >= BUSY_RATE;
            self.measured = Some((now, last_event));
        }
    }
}

/// Whether to index new events, the first of which has waited for `lag`.
fn is_due(lag: Option<SignedDuration>, is_busy: bool) -> bool {
    lag.is_some_and(|lag| !is_busy || lag >= LONGEST_LAG)
}

/// Removes the postings of all that has been erased.
pub async fn remove_erased(leader: &Leader) -> Result<()> {
    let store = &leader.context.store;
    loop {
        let _writing = leader.index_writer.lock().await;
        let mut state = store.index_state().await?;
        let Some(segment) = state.segment_to_clean else {
            return Ok(());
        };
        store.clean_segment(&mut state, segment).await?;
    }
}

/// Gathers the postings of one step.
struct Indexer<'a> {
    store: &'a Store,
    pipeline: Arc<Pipeline>,
    new: NewPostings,
}

impl Indexer<'_> {
    /// Returns whether it has left some.
    async fn read_newer(&mut self, state: &IndexState) -> Result<bool> {
        let Some(settled_id) = self.store.settled_event_id().await? else {
            return Ok(false);
        };
        let mut newest = state.newest;
        for _ in 0..READS_PER_STEP {
            let last = self.read(newest + 1..=settled_id, IndexOrder::OldestFirst);
            newest = last.await?.unwrap_or(settled_id);
            self.new.newest = Some(newest);
            if newest == settled_id {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn read_older(&mut self, state: &IndexState) -> Result<()> {
        let mut oldest = state.oldest;
        for _ in 0..READS_PER_STEP {
            let Some(last) = self.read(0..=oldest - 1, IndexOrder::NewestFirst).await? else {
                break;
            };
            oldest = last;
            self.new.oldest = Some(oldest);
        }
        Ok(())
    }

    async fn read_repeats(&mut self, state: &IndexState) -> Result<()> {
        for &id in state.repeats.iter().take(READS_PER_STEP) {
            self.read(id..=id, IndexOrder::OldestFirst).await?;
            self.new.repeated.push(id);
        }
        Ok(())
    }

    /// Reads the events at one end of a range. Returns the last id that it read.
    async fn read(&mut self, ids: RangeInclusive<i64>, order: IndexOrder) -> Result<Option<i64>> {
        let with_headers = self.pipeline.terms_need_expressions();
        let parcels = self.store.events_in(ids, order, with_headers).await?;
        let last = parcels.last().map(|parcel| parcel.event_id);
        self.new.has_passed_unreadable |= parcels.iter().any(|it| it.is_unreadable);

        let pipeline = self.pipeline.clone();
        let work = move || Vec::from_iter(parcels.iter().map(|it| terms(&pipeline, it)));
        // A source's own lookups may be slow, and must not hold up deliveries.
        let events = match self.pipeline.has_own_lookups() {
            true => tokio::task::spawn_blocking(work).await?,
            false => work(),
        };
        for (id, terms) in events {
            self.new.add(self.store, id, &terms);
        }
        Ok(last)
    }

    async fn write(self, state: &mut IndexState) -> Result<()> {
        let new = self.new;
        if new.oldest.is_some() || new.newest.is_some() || !new.repeated.is_empty() {
            self.store.add_postings(state, new).await?;
        }
        Ok(())
    }
}

fn terms(pipeline: &Pipeline, parcel: &Parcel) -> (i64, Vec<String>) {
    let terms = with_event(parcel, |event| pipeline.terms(event));
    (parcel.event_id, terms)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_way_to_a_burst_but_not_for_ever() {
        let lag = |seconds| Some(SignedDuration::from_secs(seconds));
        assert!(is_due(lag(0), false));
        assert!(!is_due(lag(29), true));
        assert!(is_due(lag(30), true));
        assert!(!is_due(None, false));
    }
}
