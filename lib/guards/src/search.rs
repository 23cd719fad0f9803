//! Putting a question to stored events, for lists and for the selections of replays.

use crate::{preview, rules};
use hookline_pipeline::{Body, Event, ExpressionError, Pipeline, Question, terms_of_query};
use hookline_store::{IndexState, LookedUp, Parcel, Result, Selection, Store};
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A search itself reads the events that the index has yet to cover, if they are so few.
const MOST_READ_BY_A_SEARCH: usize = 500;
const READING_TIME_OF_A_SEARCH: Duration = Duration::from_secs(2);
/// Beyond so many, listing the events that the index lacks saves a selection nothing.
const MOST_LISTED_FOR_A_SELECTION: usize = 10_000;
/// A larger body is not read just to name its record.
pub const LARGEST_NAMED: i32 = 1 << 20;

/// Whether an event is one that is looked for.
#[derive(PartialEq)]
pub enum Answer {
    Yes,
    No,
    Failed(ExpressionError),
    /// Its encryption key is missing.
    Unreadable,
}

/// Gives `read` a parcel's event as rules see it.
pub fn with_event<T>(parcel: &Parcel, read: impl FnOnce(&Event) -> T) -> T {
    let body = Body::new(parcel.body.clone());
    read(&rules::event(parcel, &body))
}

/// What `read` makes of each event, in the order of `ids`, or `None` where one is gone or larger than
/// `largest`. It stops at the deadline, but not before the first.
pub async fn read_each<T: Send + 'static>(
    store: &Store,
    ids: &[i64],
    largest: i32,
    deadline: Instant,
    read: impl Fn(&Parcel) -> T + Clone + Send + 'static,
) -> Result<Vec<Option<T>>> {
    let mut results = Vec::new();
    while results.len() < ids.len() && (results.is_empty() || Instant::now() < deadline) {
        let parcels = store.read_events(&ids[results.len()..], largest).await?;
        let read = read.clone();
        // Expressions may be slow, and the process has other work.
        let work = tokio::task::spawn_blocking(move || {
            let mut results = Vec::new();
            for parcel in parcels {
                results.push(parcel.as_ref().map(&read));
                if Instant::now() >= deadline {
                    break;
                }
            }
            results
        });
        let page = work.await;
        results.extend(page.unwrap_or_else(|error| resume_unwind(error.into_panic())));
    }
    Ok(results)
}

/// The answers for the first of `ids`: for all of them, unless the deadline comes first.
pub async fn ask(
    store: &Store,
    pipeline: Arc<Pipeline>,
    question: Arc<Question>,
    ids: &[i64],
    deadline: Instant,
) -> Result<Vec<Answer>> {
    let test = move |parcel: &Parcel| {
        if parcel.is_unreadable {
            return Answer::Unreadable;
        }
        match with_event(parcel, |event| question.test(&pipeline, event)) {
            Ok(true) => Answer::Yes,
            Ok(false) => Answer::No,
            Err(error) => Answer::Failed(error),
        }
    };
    let answers = read_each(store, ids, i32::MAX, deadline, test).await?;
    let answers = answers.into_iter().map(|it| it.unwrap_or(Answer::No));
    Ok(answers.collect())
}

/// What a search has found.
pub struct Found {
    /// Newest first.
    pub event_ids: Vec<i64>,
    pub index: IndexState,
    /// Whether the index was made with this process's key and rules.
    pub is_index_usable: bool,
    /// Whether some events were neither in the index nor read.
    pub has_gap: bool,
}

/// The ids that the index speaks for.
fn covered(store: &Store, pipeline: &Pipeline, index: &IndexState) -> Option<RangeInclusive<i64>> {
    let version = store.index_version(&pipeline.rules_of_terms());
    (index.version == Some(version)).then_some(index.oldest..=index.newest)
}

/// The ids of the events that the index does not speak for, unless there are more than `most`.
async fn uncovered(
    store: &Store,
    pipeline: &Pipeline,
    index: &IndexState,
    most: usize,
) -> Result<Option<Vec<i64>>> {
    let covered = covered(store, pipeline, index);
    let is_complete = covered.is_some() && !index.has_older && index.next_arrived_at.is_none();
    let outside = match is_complete {
        true => Some(Vec::new()),
        // No event has the id 0.
        false => store.ids_outside(covered.unwrap_or(0..=0), most).await?,
    };
    Ok(outside.map(|ids| [ids, index.repeats.clone()].concat()))
}

async fn look_up(store: &Store, typed: &str) -> Result<LookedUp> {
    store.look_up(&terms_of_query(typed), typed.trim()).await
}

/// The events that have what was typed as a lookup, or as their webhook id.
pub async fn find(store: &Store, pipeline: Arc<Pipeline>, typed: &str) -> Result<Found> {
    let LookedUp { event_ids, state } = look_up(store, typed).await?;
    let mut found = BTreeSet::from_iter(event_ids);
    let is_index_usable = covered(store, &pipeline, &state).is_some();

    let mut has_gap = true;
    if let Some(ids) = uncovered(store, &pipeline, &state, MOST_READ_BY_A_SEARCH).await? {
        let question = Question::finding(typed).into();
        let deadline = Instant::now() + READING_TIME_OF_A_SEARCH;
        let answers = ask(store, pipeline, question, &ids, deadline).await?;
        has_gap = answers.len() < ids.len();
        found.extend(matching(ids, answers));
    }
    Ok(Found {
        event_ids: found.into_iter().rev().collect(),
        index: state,
        is_index_usable,
        has_gap,
    })
}

fn matching(ids: Vec<i64>, answers: Vec<Answer>) -> impl Iterator<Item = i64> {
    let answered = ids.into_iter().zip(answers);
    answered.filter_map(|(id, answer)| (answer == Answer::Yes).then_some(id))
}

/// Whether a selection could be worked out.
pub enum Narrowed {
    Done,
    OutOfTime,
    /// On so many events. Leaving them out would pass for their not matching.
    ConditionFailed(usize, ExpressionError),
}

/// Works out what only the stored events can tell of a selector: how its accounts are spelt, and
/// which events its `find` and `where` leave. What the index has yet to cover is read, so that a
/// replay misses nothing.
pub async fn narrow(
    store: &Store,
    pipeline: Arc<Pipeline>,
    selection: &mut Selection,
    deadline: Instant,
) -> Result<Narrowed> {
    for typed in selection.selector.accounts.iter_mut().flatten() {
        if let Some(stored) = store.account_meant(typed).await? {
            *typed = stored;
        }
    }
    let mut wider = selection.clone();
    let (typed, condition) = (wider.selector.find.take(), wider.selector.condition.take());
    // One that is not valid selects nothing. It was checked when the replay was created.
    let question = Question::new(typed.as_deref(), condition.as_deref());
    let Some(question) = question.ok().filter(|it| !it.is_empty()) else {
        return Ok(Narrowed::Done);
    };
    if let Some(typed) = &typed {
        let LookedUp { event_ids, state } = look_up(store, typed).await?;
        let others = uncovered(store, &pipeline, &state, MOST_LISTED_FOR_A_SELECTION).await?;
        let others = others.filter(|_| state.unread_with.is_none());
        wider.selector.event_ids = others.map(|others| [event_ids, others].concat());
    }
    let routes = preview::routes(store, &pipeline, &wider).await?;
    let candidates = store.selected_events(&wider, &routes).await?;

    let answers = ask(store, pipeline, question.into(), &candidates, deadline).await?;
    // An event that cannot be read may be the one that is wanted. Opening it tells which key it needs.
    if let Some(place) = answers.iter().position(|it| *it == Answer::Unreadable) {
        store.event_body(candidates[place]).await?;
    }
    let mut failures = answers.iter().filter_map(|it| match it {
        Answer::Failed(error) => Some(error),
        _ => None,
    });
    if let Some(first) = failures.next() {
        return Ok(Narrowed::ConditionFailed(
            1 + failures.count(),
            first.clone(),
        ));
    }
    if answers.len() < candidates.len() {
        return Ok(Narrowed::OutOfTime);
    }
    selection.selector.event_ids = Some(matching(candidates, answers).collect());
    Ok(Narrowed::Done)
}
