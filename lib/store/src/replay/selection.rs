//! What a replay sends, and where.

use crate::encryption::open_fields;
use crate::{Result, Store};
use hookline_api::TargetTotals;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum State {
    #[default]
    DeadLettered,
    Delivered,
    Skipped,
    Unrouted,
    Conflict,
}

/// `None` lets everything through.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selector {
    pub state: State,
    /// LIKE patterns.
    pub topics: Option<Vec<String>>,
    pub targets: Option<Vec<String>>,
    pub sources: Option<Vec<String>>,
    pub accounts: Option<Vec<String>>,
    /// Of dead letters, or in the other states, of events.
    pub ids: Option<Vec<i64>>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Spares what reached its state later.
    pub as_of: Option<Timestamp>,
    pub error_contains: Option<String>,
    /// With `cause`, one group of dead letters.
    pub reason: Option<String>,
    pub cause: Option<String>,
    pub find: Option<String>,
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// The events that `find` and `condition` leave. It is worked out anew each time, and until
    /// then either of them selects nothing.
    #[serde(skip)]
    pub event_ids: Option<Vec<i64>>,
}

/// All of a replay that decides which requests it makes.
#[derive(Clone, Debug, Deserialize)]
pub struct Selection {
    /// What a replay of this name has delivered is never sent again under it.
    pub name: String,
    pub selector: Selector,
    pub to_target: Option<String>,
    /// Whether it sends under new idempotency keys.
    pub new_key: bool,
}

/// What routing knows of an event.
#[derive(Clone, Serialize, sqlx::FromRow)]
pub struct EventKind {
    pub source: String,
    pub topic: String,
    pub account: String,
}

/// As the functions take routes: a row for each kind of event and each target that gets it.
pub(super) fn route_rows(routes: &[(EventKind, String)]) -> Json<Vec<impl Serialize>> {
    #[derive(Serialize)]
    struct Row<'a> {
        #[serde(flatten)]
        kind: &'a EventKind,
        target: &'a str,
    }
    let rows = routes.iter().map(|(kind, target)| Row { kind, target });
    Json(rows.collect::<Vec<_>>())
}

impl Store {
    /// The kinds of the events in this state that went to no target, so that a replay must route them.
    pub async fn kinds_to_route(&self, state: State) -> Result<Vec<EventKind>> {
        let condition = match state {
            State::Unrouted => "unrouted",
            State::Conflict => "conflicts_with IS NOT NULL",
            State::DeadLettered | State::Delivered | State::Skipped => return Ok(Vec::new()),
        };
        let query =
            format!("SELECT DISTINCT source, topic, account FROM hookline.event WHERE {condition}");
        let patient = self.with_timeout(Duration::from_secs(45));
        patient.all(self.sql(&query)).await
    }

    /// The targets that the pipeline once had, whose events a replay may still select.
    pub async fn removed_targets(&self) -> Result<Vec<String>> {
        let query = self.sql("SELECT name FROM hookline.target WHERE removed ORDER BY name");
        let names: Vec<(String,)> = self.all(query).await?;
        Ok(names.into_iter().map(|(name,)| name).collect())
    }

    pub async fn selection_of(&self, replay_id: i64) -> Result<Selection> {
        let query = self.sql("SELECT to_json(r) FROM hookline.replay r WHERE id = $1");
        let (selection,) = self.one(query.bind(replay_id)).await?;
        open_fields(&self.keys(), selection)
    }

    /// The events of a selection's entries, also of those that it leaves out. Newest first.
    pub async fn selected_events(
        &self,
        selection: &Selection,
        routes: &[(EventKind, String)],
    ) -> Result<Vec<i64>> {
        let query = self.sql(
            "SELECT to_json(ARRAY(
                 SELECT DISTINCT event_id FROM release.selection(release.selector_of($1), $2, $3) ORDER BY 1 DESC))",
        );
        let query = query.bind(self.searchable(&selection.selector).await?);
        let query = query.bind(&selection.to_target).bind(route_rows(routes));
        let patient = self.with_timeout(self.timeout.max(Duration::from_secs(25)));
        patient.find_one(query).await
    }

    /// Fixes a pending replay's entries. A dry run ends with that, and keeps `totals`.
    pub async fn start_replay(
        &self,
        id: i64,
        selector: &Selector,
        routes: &[(EventKind, String)],
        totals: &[TargetTotals],
    ) -> Result<()> {
        let document = self.searchable(selector).await?;
        let call = self
            .call("start_replay")
            .with("id_of_replay", id)
            .with("opened", document.get("opened"))
            .with("routes", route_rows(routes))
            .with("found_totals", Json(totals));
        let patient = self.with_timeout(Duration::from_secs(600));
        patient.execute(call.query()).await.map(drop)
    }
}
