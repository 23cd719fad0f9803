//! Finding events among millions, with only the indexes that intake can afford.
//!
//! Each filter gives a clue: ids that an index yields newest first. The clue whose first window of
//! ids reaches furthest back is the most telling, so its ids are the candidates, and the whole
//! filter is tried on those alone. No request looks further, whatever the planner believes.

use super::{Filter, events};
use crate::{Result, Store};
use hookline_api::{Event, Page};

const WINDOW: usize = 5000;
/// Beyond so many, the topics that a pattern matches are no clue.
const TOPICS: usize = 64;

const TO_TARGET: &str = "($3 IS NULL OR target = $3)";
const NOT_REOPENED: &str =
    "NOT EXISTS (SELECT FROM hookline.delivery WHERE event_id = o.event_id AND target = o.target)";

/// Queries of one column `id`, to be united.
type Clue = Vec<String>;

fn events_where(condition: &str) -> String {
    format!("SELECT id FROM hookline.event WHERE {condition}")
}

/// What the filter asks of the other tables, and of an event's standing. `failed` are the events
/// with its error, where Postgres cannot tell.
fn delivery_clues(filter: &Filter, failed: Option<&[i64]>) -> Vec<Clue> {
    let ids = |table: &str, condition: &str| {
        format!("SELECT event_id AS id FROM hookline.{table} o WHERE {TO_TARGET} AND {condition}")
    };
    let status = filter.status.as_deref().map(|status| match status {
        "unrouted" => events_where("unrouted"),
        "conflict" => events_where("conflicts_with IS NOT NULL"),
        "pending" => ids("delivery", "parked IS DISTINCT FROM 'approval'"),
        "held" => ids("hold", "status = 'held'"),
        "dead_lettered" => ids("dead_letter", "status IN ('pending_review', 'discarded')"),
        _ => ids("outcome", &format!("state = $2 AND {NOT_REOPENED}")),
    });
    let error = filter.error_contains.as_ref().map(|_| {
        if let Some(ids) = failed {
            return vec![events_where(&format!("id = ANY (ARRAY{ids:?}::bigint[])"))];
        }
        let found = filter.finds_error_in("error");
        let retried = format!(
            "calls > 0 AND EXISTS (SELECT FROM hookline.attempt
                 WHERE event_id = o.event_id AND target = o.target AND {found} OFFSET 0)"
        );
        vec![ids("dead_letter", &found), ids("delivery", &retried)]
    });
    let names_target = error.is_some() || status.as_ref().is_some_and(|it| it.contains(TO_TARGET));
    let target = filter.target.as_ref().filter(|_| !names_target);
    let target = target.map(|_| vec![ids("delivery", "true"), ids("outcome", "true")]);
    [status.map(|status| vec![status]), error, target]
        .into_iter()
        .flatten()
        .collect()
}

impl Store {
    /// Newest first: by time if the filter has one, and otherwise by id.
    pub async fn events(&self, filter: &Filter) -> Result<Page<Event>> {
        let failed = self.events_with_error(filter).await?;
        let candidates = self.candidates(filter, failed.as_deref()).await?;
        let clues: String = delivery_clues(filter, failed.as_deref())
            .iter()
            .map(|clue| clue.join(" UNION ALL "))
            .map(|ids| format!(" AND EXISTS (SELECT FROM ({ids}) clue WHERE id = e.id OFFSET 0)"))
            .collect();
        let text = format!(
            "SELECT {} FROM (
                 SELECT e.*, place FROM unnest($14) WITH ORDINALITY candidate (event_id, place), LATERAL (
                     SELECT * FROM hookline.event e WHERE id = candidate.event_id OFFSET 0) e
                 WHERE ($1 IS NULL OR topic LIKE $1) AND ($4 IS NULL OR source = $4)
                 AND ($5 IS NULL OR account = $5) AND ($9 IS NULL OR webhook_id = $9) {clues}
                 AND ($15::bigint[] IS NULL OR e.id = ANY ($15))
                 ORDER BY place LIMIT $13
             ) e ORDER BY place",
            events::document()
        );
        let events = self
            .find_all(
                self.filtered(&text, filter)
                    .bind(&candidates)
                    .bind(&filter.event_ids),
            )
            .await?;
        let mut page = Page::of(events, filter.limit, |event: &Event| &event.id);
        page.next = page.next.or(candidates.get(WINDOW - 1).map(i64::to_string));
        Ok(page)
    }

    async fn candidates(&self, filter: &Filter, failed: Option<&[i64]>) -> Result<Vec<i64>> {
        if filter.since.is_none() && filter.until.is_none() {
            return self.best_window(filter, failed).await;
        }
        // Ids are not in the order of time, as the quarantine releases events late. So here a clue
        // helps if one window holds all of it, and otherwise only by its greatest id.
        let all = self
            .best_window(
                &Filter {
                    before: None,
                    ..filter.clone()
                },
                failed,
            )
            .await?;
        let by_time = match filter.status.as_deref() {
            Some("dead_lettered") => {
                "(SELECT DISTINCT received_at, event_id AS id FROM hookline.dead_letter ORDER BY 1 DESC, 2 DESC)"
            }
            _ => "hookline.event",
        };
        let after_last = self.after_last_listed(filter).await?;
        let text = format!(
            "SELECT to_json(ARRAY(
                 SELECT id FROM {by_time} e WHERE ($14 IS NULL OR id = ANY ($14)) AND id <= $15
                 AND ($6 IS NULL OR received_at >= $6) AND ($7 IS NULL OR received_at < $7)
                 AND {after_last} ORDER BY received_at DESC, id DESC LIMIT {WINDOW}))"
        );
        let greatest = all.first().copied();
        let whole = (all.len() < WINDOW).then_some(all);
        self.find_one(self.filtered(&text, filter).bind(whole).bind(greatest))
            .await
    }

    /// The condition that continues a list by time. Its last entry may have been erased or have
    /// expired since, and the event before that one then marks the place.
    async fn after_last_listed(&self, filter: &Filter) -> Result<&'static str> {
        let Some(last) = filter.before else {
            return Ok("true");
        };
        let exists = self.sql("SELECT to_json(EXISTS (SELECT FROM hookline.event WHERE id = $1))");
        let exists: bool = self.find_one(exists.bind(last)).await?;
        Ok(match exists {
            true => {
                "(received_at, id) < ((SELECT received_at FROM hookline.event WHERE id = $12), $12)"
            }
            false => {
                "(id < $12 OR received_at < (SELECT received_at FROM hookline.event WHERE id < $12 ORDER BY id DESC LIMIT 1))"
            }
        })
    }

    /// The stored account that someone means by `typed`, which may be in another case, or a URL.
    pub async fn account_meant(&self, typed: &str) -> Result<Option<String>> {
        let host = typed.rsplit("://").next().unwrap_or(typed);
        let query = self.sql(
            r#"WITH RECURSIVE known (name) AS (
                   SELECT min(account) FROM hookline.event
                   UNION ALL
                   SELECT (SELECT min(account) FROM hookline.event WHERE account > name) FROM known WHERE name IS NOT NULL)
               SELECT to_json($1::text) WHERE (SELECT min(account) FROM hookline.event WHERE account >= $1) = $1
               UNION ALL
               SELECT to_json(name) FROM known WHERE lower(name COLLATE "default") IN (lower($1), lower($2))
               LIMIT 1"#,
        );
        let query = query.bind(typed).bind(host.trim_end_matches('/'));
        Ok(self.find_all(query).await?.pop())
    }

    async fn best_window(&self, filter: &Filter, failed: Option<&[i64]>) -> Result<Vec<i64>> {
        if let Some(found) = &filter.event_ids {
            let is_ahead = |id: &i64| filter.before.is_none_or(|before| *id < before);
            return Ok(found
                .iter()
                .copied()
                .filter(is_ahead)
                .take(WINDOW)
                .collect());
        }
        let topics = self.topics_like(filter).await?;
        let by_topic = (1..=topics.len()).map(|n| events_where(&format!("topic = $14[{n}]")));
        let own = [
            filter
                .webhook_id
                .as_ref()
                .map(|_| vec!["SELECT unnest(release.events_with_webhook_id($9)) AS id".into()]),
            filter
                .account
                .as_ref()
                .map(|_| vec![events_where("account = $5")]),
            filter
                .topic
                .as_ref()
                .filter(|_| topics.len() <= TOPICS)
                .map(|_| by_topic.collect()),
        ];
        let mut clues: Vec<Clue> = own
            .into_iter()
            .flatten()
            .chain(delivery_clues(filter, failed))
            .collect();
        if clues.is_empty() {
            clues.push(vec![events_where("true")]);
        }

        let mut best = Vec::new();
        for clue in clues {
            let windows = clue.iter().map(|ids| {
                format!(
                    " UNION ALL (SELECT DISTINCT id FROM ({ids}) clue WHERE $12 IS NULL OR id < $12
                                 ORDER BY id DESC LIMIT {WINDOW})"
                )
            });
            let text = format!(
                "SELECT to_json(ARRAY(SELECT DISTINCT id FROM (SELECT 0::bigint AS id WHERE false {}) ids
                                      ORDER BY id DESC LIMIT {WINDOW}))",
                windows.collect::<String>()
            );
            let window: Vec<i64> = self
                .find_one(self.filtered(&text, filter).bind(&topics))
                .await?;
            if window.len() < WINDOW {
                return Ok(window);
            } else if best.is_empty() || window.last() < best.last() {
                best = window;
            }
        }
        Ok(best)
    }

    /// Hops from each topic in the index to the next.
    async fn topics_like(&self, filter: &Filter) -> Result<Vec<String>> {
        let Some(pattern) = &filter.topic else {
            return Ok(Vec::new());
        };
        let query = self.sql(
            "WITH RECURSIVE known (name) AS (
                 SELECT min(topic) FROM hookline.event
                 UNION ALL
                 SELECT (SELECT min(topic) FROM hookline.event WHERE topic > name) FROM known WHERE name IS NOT NULL)
             SELECT to_json(name) FROM known WHERE name LIKE $1 LIMIT $2",
        );
        self.find_all(query.bind(pattern).bind(TOPICS as i64 + 1))
            .await
    }
}
