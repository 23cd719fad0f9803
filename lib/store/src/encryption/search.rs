//! Finding errors that Postgres cannot read. They are opened here, and Postgres gets their ids.

use super::{forms, seal_fields, shown};
use crate::admin::Filter;
use crate::{Query, Result, Selector, State, Store};
use serde_json::{Value, json};
use sqlx::{FromRow, types::Json};

#[derive(FromRow)]
struct Candidate {
    id: i64,
    errors: Vec<String>,
    cause: String,
}

impl Store {
    /// A selector as it is stored. If that seals any of it, the field `opened` has what the
    /// functions are to go by in its place.
    pub(crate) async fn searchable(&self, selector: &Selector) -> Result<Value> {
        let mut document = self.with_errors_found(selector).await?;
        // A replay starts from its stored selector, which has them as they were typed.
        if let Some(accounts) = &selector.accounts {
            document["opened"]["accounts"] = json!(accounts);
        }
        let is_search = selector.find.is_some() || selector.condition.is_some();
        if is_search || selector.event_ids.is_some() {
            let ids = selector.event_ids.as_deref().unwrap_or_default();
            document["opened"]["event_ids"] = json!(ids);
        }
        Ok(document)
    }

    async fn with_errors_found(&self, selector: &Selector) -> Result<Value> {
        let keys = self.keys();
        let (text, cause) = (&selector.error_contains, &selector.cause);
        if keys.is_empty() || text.is_none() && cause.is_none() {
            return Ok(seal_fields(&keys, json!(selector), forms::of_selector));
        }
        let mut document = seal_fields(&keys, json!(selector), forms::of_selector);
        document["opened"] = match selector.state {
            State::DeadLettered => {
                let ids = self.dead_letters_with_error(selector).await?;
                json!({"ids": ids, "error_contains": null, "cause": null})
            }
            _ => json!({"error_contains": text, "cause": cause}),
        };
        Ok(document)
    }

    async fn dead_letters_with_error(&self, selector: &Selector) -> Result<Vec<i64>> {
        let (text, cause) = (&selector.error_contains, &selector.cause);
        let others = Selector {
            error_contains: None,
            cause: None,
            ..selector.clone()
        };
        let page = || {
            let query = self.sql(
                "SELECT id, ARRAY(SELECT error WHERE $2) AS errors, cause FROM hookline.dead_letter l
                 WHERE release.selects_dead_letter(release.selector_of($1), l) AND id > $3 ORDER BY id LIMIT 2000",
            );
            query.bind(Json(&others)).bind(text.is_some())
        };
        self.search(page, text.as_deref(), cause.as_deref()).await
    }

    /// The events whose dead letter, or open delivery, has had the filter's error. `None` if
    /// Postgres can find them itself.
    pub(crate) async fn events_with_error(&self, filter: &Filter) -> Result<Option<Vec<i64>>> {
        let text = filter.error_contains.as_deref();
        if text.is_none() || self.keys().is_empty() {
            return Ok(None);
        }
        let mut ids = Vec::new();
        for errors in [
            "hookline.dead_letter",
            "(SELECT a.* FROM hookline.delivery JOIN hookline.attempt a USING (event_id, target) WHERE calls > 0)",
        ] {
            let sql = format!(
                "SELECT event_id AS id, array_agg(error) AS errors, '' AS cause FROM {errors} e
                 WHERE ($1 IS NULL OR target = $1) AND event_id > $2 AND error IS NOT NULL
                 GROUP BY event_id ORDER BY event_id LIMIT 1000"
            );
            let page = || self.sql(&sql).bind(&filter.target);
            ids.extend(self.search(page, text, None).await?);
        }
        Ok(Some(ids))
    }

    /// The last argument of `page` is the id to go on after.
    async fn search(
        &self,
        page: impl Fn() -> Query,
        text: Option<&str>,
        cause: Option<&str>,
    ) -> Result<Vec<i64>> {
        let (keys, text) = (self.keys(), text.map(str::to_lowercase));
        let matches = |it: &Candidate| {
            let has_text = |text: &String| {
                let mut errors = it.errors.iter();
                errors.any(|error| shown(&keys, error).to_lowercase().contains(text))
            };
            cause.is_none_or(|cause| shown(&keys, &it.cause) == cause)
                && text.as_ref().is_none_or(has_text)
        };
        let (mut ids, mut after) = (Vec::new(), 0_i64);
        loop {
            let candidates: Vec<Candidate> = self.planned_afresh(page().bind(after)).await?;
            let Some(last) = candidates.last() else {
                return Ok(ids);
            };
            after = last.id;
            // An error that cannot be read may be the one that is wanted.
            for error in candidates.iter().flat_map(|it| &it.errors) {
                keys.open_text(error)?;
            }
            ids.extend(candidates.iter().filter(|it| matches(it)).map(|it| it.id));
        }
    }
}
