//! Lists of events, dead letters and holds: searched, and with the record that each is about.

use super::{Reader, mask};
use crate::Search;
use crate::actor::Sight;
use crate::error::{Error, Result, storable};
use crate::search::{DEAD_LETTER_STATUSES, EVENT_STATUSES, HOLD_STATUSES};
use crate::words::{counted, gap_in_search};
use hookline_api::{Cause, DeadLetter, Event, Hold, Page, Scan};
use hookline_guards::search::{self, Answer, LARGEST_NAMED};
use hookline_health::words::short;
use hookline_pipeline::{Pipeline, Question, entity_id, item_of};
use hookline_store::admin::{Filter, merged_causes};
use hookline_store::{Parcel, Result as StoreResult, Store};
use jiff::Timestamp;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// One request reads bodies for so long, and then says where to go on.
const READING_TIME: Duration = Duration::from_secs(2);
const CANDIDATES_PER_STEP: usize = 500;
/// Masking makes one group of many, so it starts from this many.
const MOST_CAUSES_MASKED: usize = 10_000;

pub trait Listed: Sized + Send {
    const STATUSES: &[&str];

    fn page(store: &Store, filter: &Filter)
    -> impl Future<Output = StoreResult<Page<Self>>> + Send;
    fn id(&self) -> &String;
    fn event_id(&self) -> i64;
    /// What the list is ordered by, more or less.
    fn time(&self) -> Timestamp;
    fn set_record(&mut self, name: Option<String>);
    fn mask(&mut self, pipeline: &Pipeline, sight: Sight);
}

macro_rules! listed {
    ($type:ty, $statuses:expr, $page:ident, $event_id:ident, $time:ident, $mask:expr) => {
        impl Listed for $type {
            const STATUSES: &[&str] = $statuses;

            async fn page(store: &Store, filter: &Filter) -> StoreResult<Page<Self>> {
                store.$page(filter).await
            }
            fn id(&self) -> &String {
                &self.id
            }
            fn event_id(&self) -> i64 {
                self.$event_id.parse().expect("the store gives a number")
            }
            fn time(&self) -> Timestamp {
                self.$time
            }
            fn set_record(&mut self, name: Option<String>) {
                self.record = name;
            }
            fn mask(&mut self, pipeline: &Pipeline, sight: Sight) {
                let mask: fn(&mut Self, &Pipeline, Sight) = $mask;
                mask(self, pipeline, sight);
            }
        }
    };
}

listed! {Event, EVENT_STATUSES, events, id, received_at, mask::event}
listed! {DeadLetter, DEAD_LETTER_STATUSES, dead_letters, event_id, failed_at, |it, _, _| mask::dead_letter(it)}
listed! {Hold, HOLD_STATUSES, holds, event_id, held_at, |it, _, sight| mask::hold(it, sight)}

/// A search, as the store takes it.
struct Prepared {
    filter: Filter,
    /// Why matches may be missing.
    incomplete: Option<String>,
}

impl Reader<'_> {
    pub async fn list<T: Listed>(&self, search: &Search) -> Result<Page<T>> {
        let mut prepared = self.prepare(search, T::STATUSES).await?;
        let condition = search.condition().map(|it| storable("where", it));
        let question = Question::new(None, condition.transpose()?).map_err(Error::invalid)?;
        let mut question = question.masked(!self.sees_all());
        if search.condition().is_some() && self.sees_all() {
            self.record_condition().await?;
        }
        if let Some(id) = search.entity_of {
            question = question.in_timeline(self.keep_to_timeline(id, &mut prepared).await?);
        }
        let mut page = match question.is_empty() {
            true => T::page(self.store, &prepared.filter).await?,
            false => self.scan(prepared.filter, question.into()).await?,
        };
        self.present(&mut page.items).await?;
        page.incomplete = prepared.incomplete;
        // Without a condition, reading an event fails only for want of its key.
        let of_timeline = page.scan.take_if(|_| search.condition().is_none());
        if let Some(scan) = of_timeline.filter(|it| it.failed > 0) {
            let events = counted(scan.failed, "event");
            let note = format!("This leaves out {events} whose encryption key is missing.");
            page.incomplete.get_or_insert(note);
        }
        Ok(page)
    }

    pub async fn causes(&self, search: &Search, most: Option<usize>) -> Result<Vec<Cause>> {
        if search.reads_bodies() {
            return Err(Error::invalid(
                "dead letters are not grouped by `where` or `entityOf`: list them instead",
            ));
        }
        let mut filter = self.prepare(search, DEAD_LETTER_STATUSES).await?.filter;
        let most = most.unwrap_or(filter.limit);
        filter.limit = if self.sees_all() {
            most
        } else {
            MOST_CAUSES_MASKED
        };
        let mut causes = self.store.causes(&filter).await?;
        if !self.sees_all() {
            causes.iter_mut().for_each(mask::cause);
            causes = merged_causes(causes);
            causes.truncate(most);
        }
        Ok(causes)
    }

    pub async fn dead_letter(&self, id: i64) -> Result<DeadLetter> {
        let letter = self.store.dead_letter(id).await?;
        let letter = letter.ok_or_else(|| Error::missing("dead letter", id))?;
        self.presented(letter).await
    }

    pub(super) async fn presented<T: Listed>(&self, mut item: T) -> Result<T> {
        self.present(std::slice::from_mut(&mut item)).await?;
        Ok(item)
    }

    /// Masks the items, and names their records. Names are read from the bodies, so that nothing
    /// more is stored that quotes them.
    async fn present<T: Listed>(&self, items: &mut [T]) -> Result<()> {
        let (sees_all, pipeline) = (self.sees_all(), self.pipeline.clone());
        for item in items.iter_mut().filter(|_| !sees_all) {
            item.mask(&pipeline, self.sight);
        }
        if self.sight == Sight::Nothing {
            return Ok(());
        }
        let name = move |parcel: &Parcel| {
            let name = search::with_event(parcel, |event| match sees_all {
                true => pipeline.record_name(event),
                false => pipeline.masked_record_name(event),
            });
            match item_of(&parcel.headers) {
                Some(_) => name.map(|name| format!("an item of {name}")),
                None => name,
            }
        };
        let ids = Vec::from_iter(items.iter().map(T::event_id));
        let deadline = Instant::now() + READING_TIME;
        let names = search::read_each(self.store, &ids, LARGEST_NAMED, deadline, name).await?;
        for (item, name) in items.iter_mut().zip(names) {
            item.set_record(name.flatten().as_deref().map(short));
        }
        Ok(())
    }

    /// A condition can tell all of a body, but its own text may name a person.
    pub(super) async fn record_condition(&self) -> Result<()> {
        let subject = "events by a condition";
        self.admin.record_reading(self.actor, subject).await
    }

    async fn prepare(&self, search: &Search, statuses: &[&str]) -> Result<Prepared> {
        let filter = self.admin.filter(search, statuses).await?;
        let tests_errors = filter.error_contains.is_some() || filter.cause.is_some();
        self.allow_filters(
            search.find().is_some() || search.reads_bodies(),
            tests_errors,
        )?;
        let mut prepared = Prepared {
            filter,
            incomplete: None,
        };
        if let Some(typed) = search.find() {
            self.keep_to_found(storable("find", typed)?, &mut prepared)
                .await?;
        }
        Ok(prepared)
    }

    async fn keep_to_found(&self, typed: &str, prepared: &mut Prepared) -> Result<()> {
        let found = search::find(self.store, self.pipeline.clone(), typed).await?;
        prepared.incomplete = gap_in_search(&found);
        let mut ids = found.event_ids;
        if let Some(earlier) = &prepared.filter.event_ids {
            ids.retain(|id| earlier.binary_search_by(|it| id.cmp(it)).is_ok());
        }
        prepared.filter.event_ids = Some(ids);
        Ok(())
    }

    /// Leaves only the events that may be in the same timeline as this one, and returns its key.
    async fn keep_to_timeline(&self, event_id: i64, prepared: &mut Prepared) -> Result<String> {
        let parcel = self.store.read_events(&[event_id], i32::MAX).await?.pop();
        let parcel = parcel.flatten();
        let parcel = parcel.ok_or_else(|| Error::missing("event", event_id))?;
        if parcel.is_unreadable {
            // Opening it tells which key it needs.
            self.store.event_body(event_id).await?;
        }
        let key = search::with_event(&parcel, |event| self.pipeline.timeline_key(event));
        let unknown = format!("event {event_id} is about no known entity");
        let key = key.ok_or_else(|| Error::invalid(unknown))?;
        self.keep_to_found(&entity_id(&key).replace('\0', ""), prepared)
            .await?;
        prepared.filter.source = Some(parcel.source);
        prepared.filter.account = Some(parcel.account);
        Ok(key)
    }

    /// Reads what the filter lets through, until it has a page of matches or its time is up.
    async fn scan<T: Listed>(
        &self,
        mut filter: Filter,
        question: Arc<Question>,
    ) -> Result<Page<T>> {
        let deadline = Instant::now() + READING_TIME;
        let limit = std::mem::replace(&mut filter.limit, CANDIDATES_PER_STEP);
        let (mut items, mut scan) = (Vec::new(), Scan::default());
        let next = loop {
            let candidates = T::page(self.store, &filter).await?;
            let ids = Vec::from_iter(candidates.items.iter().map(T::event_id));
            let (pipeline, question) = (self.pipeline.clone(), question.clone());
            let answers = search::ask(self.store, pipeline, question, &ids, deadline).await?;

            let mut unread = ids.len();
            let mut last_read = None;
            for (item, answer) in candidates.items.into_iter().zip(answers) {
                if items.len() == limit {
                    break;
                }
                unread -= 1;
                last_read = Some(item.id().clone());
                scan.read += 1;
                scan.back_to = Some(item.time());
                match answer {
                    Answer::Yes => items.push(item),
                    Answer::No => {}
                    Answer::Failed(error) => {
                        scan.failed += 1;
                        scan.error = Some(error.message);
                    }
                    Answer::Unreadable => {
                        scan.failed += 1;
                        scan.error = Some("the event's encryption key is missing".into());
                    }
                }
            }
            let next = match unread {
                0 => candidates.next,
                _ => last_read,
            };
            filter.before = next.as_ref().and_then(|id| id.parse().ok());
            if next.is_none() || items.len() == limit || Instant::now() >= deadline {
                break next;
            }
        };
        Ok(Page {
            items,
            next,
            scan: Some(scan),
            incomplete: None,
        })
    }
}
