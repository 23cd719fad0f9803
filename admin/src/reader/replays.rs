//! What a replay or a review selects, and what it would send.

use super::{Reader, mask};
use crate::error::{Error, Result};
use crate::sentence;
use crate::words::counted;
use hookline_access::Permission;
use hookline_api::Preview;
use hookline_guards::search::Narrowed;
use hookline_guards::{preview, search};
use hookline_store::{Selection, Selector};
use std::time::{Duration, Instant};

/// How long a request may read bodies for `find` and `where`.
const SEARCH_TIME: Duration = Duration::from_secs(30);

impl Reader<'_> {
    /// A selector's `where` runs on whole bodies, whoever has written it.
    pub fn allow_selector(&self, selector: &Selector) -> Result<()> {
        if selector.condition.is_some() {
            self.actor.require(Permission::ReadPayloads)?;
        }
        let tests_errors = selector.error_contains.is_some() || selector.cause.is_some();
        self.allow_filters(selector.find.is_some(), tests_errors)
    }

    /// With the events worked out that its `find` and `where` leave.
    pub async fn narrowed(&self, mut selection: Selection) -> Result<Selection> {
        self.allow_selector(&selection.selector)?;
        if selection.selector.condition.is_some() {
            self.record_condition().await?;
        }
        let deadline = Instant::now() + SEARCH_TIME;
        let narrowed = search::narrow(self.store, self.pipeline.clone(), &mut selection, deadline);
        match narrowed.await? {
            Narrowed::Done => Ok(selection),
            Narrowed::OutOfTime => Err(Error::invalid(
                "the search has too many events to read: give a shorter time, a topic or a target",
            )),
            Narrowed::ConditionFailed(count, error) => Err(Error::invalid(format!(
                "where: the condition fails on {} ({}). Test for a field with has(), or give a topic",
                counted(count as u64, "event"),
                error.message
            ))),
        }
    }

    pub async fn preview(&self, selection: &Selection, with_calls: bool) -> Result<Preview> {
        let mut preview = preview::preview(self.store, self.pipeline.clone(), selection).await?;
        if !with_calls || !self.sees_all() {
            preview.calls.clear();
        }
        if !preview.calls.is_empty() {
            let ids = Vec::from_iter(preview.calls.iter().map(|call| &*call.event_id));
            let subject = format!("events {} in a preview", ids.join(", "));
            self.admin.record_reading(self.actor, &subject).await?;
        }
        Ok(preview)
    }

    pub fn in_words(&self, mut selector: Selector) -> String {
        if !self.sees_all() {
            mask::selector(&mut selector);
        }
        sentence::selection(&selector, None)
    }
}
