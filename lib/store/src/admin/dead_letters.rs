//! Listing, grouping and reviewing dead letters.

use super::{Filter, events::ATTEMPTS};
use crate::{Query, Result, Selector, Store};
use hookline_api::{Cause, DeadLetter, Page, Reviewed};
use std::time::Duration;

/// The most that one review changes.
const STEP: u64 = 10_000;

/// The longest piece of one line that every error of this cause holds.
pub fn fixed_text(cause: &str) -> Option<&str> {
    let pieces = cause
        .split(|c: char| c == '#' || c.is_control())
        .map(str::trim);
    pieces
        .filter(|piece| !piece.is_empty())
        .max_by_key(|piece| piece.len())
}

pub struct Review<'a> {
    pub selector: &'a Selector,
    /// Or else resolve.
    pub discard: bool,
    pub author: &'a crate::Author,
    pub reason: &'a str,
}

/// Takes a filter's fields, and as `$14` its [`selector`].
const MATCHING: &str = "
    FROM hookline.dead_letter l
    WHERE CASE WHEN $2 IS NULL THEN status IN ('pending_review', 'replaying') ELSE $2 = 'all' OR status = $2 END
    AND release.selects_dead_letter(release.selector_of($14), l)
    AND ($9 IS NULL OR event_id = ANY (ARRAY(
        SELECT id FROM hookline.event WHERE id = ANY (release.events_with_webhook_id($9)) AND webhook_id = $9)))";

/// All of a filter that a replay could select by, so that a list shows what a replay would take.
fn selector(filter: &Filter) -> Selector {
    let only = |value: &Option<String>| value.clone().map(|value| vec![value]);
    Selector {
        topics: only(&filter.topic),
        targets: only(&filter.target),
        sources: only(&filter.source),
        accounts: only(&filter.account),
        since: filter.since,
        until: filter.until,
        error_contains: filter.error_contains.clone(),
        reason: filter.reason.clone(),
        cause: filter.cause.clone(),
        event_ids: filter.event_ids.clone(),
        ..Selector::default()
    }
}

fn documents_of(rows: &str) -> String {
    format!(
        "SELECT json_build_object(
             'id', id::text, 'eventId', event_id::text, 'source', source, 'topic', topic, 'account', account,
             'webhookId', coalesce((SELECT webhook_id FROM hookline.event WHERE id = w.event_id), ''),
             'target', target, 'status', status, 'reason', reason, 'error', error, 'receivedAt', received_at,
             'failedAt', failed_at, 'reviewedAt', reviewed_at, 'note', note, 'attempts', {ATTEMPTS})
         FROM (SELECT * {rows}) w ORDER BY id DESC"
    )
}

/// Makes one group of those that read alike, largest first.
pub fn merged_causes(groups: Vec<Cause>) -> Vec<Cause> {
    let mut merged: Vec<Cause> = Vec::new();
    for group in groups {
        let is_same = |it: &&mut Cause| {
            it.cause == group.cause && it.reason == group.reason && it.target == group.target
        };
        match merged.iter_mut().find(is_same) {
            Some(same) => {
                same.count += group.count;
                same.estimated |= group.estimated;
                same.first_seen = same.first_seen.min(group.first_seen);
                same.last_seen = same.last_seen.max(group.last_seen);
            }
            None => merged.push(group),
        }
    }
    merged.sort_by_key(|group| std::cmp::Reverse(group.count));
    merged
}

impl Store {
    async fn matching(&self, text: &str, filter: &Filter) -> Result<Query> {
        let selector = self.searchable(&selector(filter)).await?;
        Ok(self.filtered(text, filter).bind(selector))
    }

    /// Without a status, those that are pending review or being replayed.
    pub async fn dead_letters(&self, filter: &Filter) -> Result<Page<DeadLetter>> {
        let rows = format!("{MATCHING} AND ($12 IS NULL OR id < $12) ORDER BY id DESC LIMIT $13");
        let letters = self
            .find_all(self.matching(&documents_of(&rows), filter).await?)
            .await?;
        Ok(Page::of(letters, filter.limit, |letter: &DeadLetter| {
            &letter.id
        }))
    }

    pub async fn dead_letter(&self, id: i64) -> Result<Option<DeadLetter>> {
        let query = self.sql(&documents_of("FROM hookline.dead_letter WHERE id = $1"));
        Ok(self.find_all(query.bind(id)).await?.pop())
    }

    /// None if the filter names more than a target, or there are few enough to count.
    async fn estimated_causes(&self, filter: &Filter) -> Result<Vec<Cause>> {
        let but_for_target = Selector {
            targets: None,
            ..selector(filter)
        };
        let is_narrowed = filter.status.is_some() || filter.webhook_id.is_some();
        if is_narrowed || but_for_target != Selector::default() {
            return Ok(Vec::new());
        }
        let call = self
            .call("estimate_causes")
            .with("target_name", &filter.target)
            .with("most", filter.limit as i32);
        self.find_all(call.query()).await
    }

    /// The largest groups.
    pub async fn causes(&self, filter: &Filter) -> Result<Vec<Cause>> {
        let text = format!(
            "SELECT json_build_object('target', target, 'reason', reason, 'cause', cause, 'count', count(*),
                 'firstSeen', min(failed_at), 'lastSeen', max(failed_at), 'example', max(id)::text)
             {MATCHING} GROUP BY target, reason, cause ORDER BY count(*) DESC, max(id) DESC LIMIT $13 - 1"
        );
        let mut groups = self.estimated_causes(filter).await?;
        if groups.is_empty() {
            groups = self.find_all(self.matching(&text, filter).await?).await?;
        }
        // While keys rotate, Postgres sees one cause as a group for each key.
        Ok(merged_causes(groups))
    }

    /// Takes one step, and waits for no lock: a dead letter that has one is being replayed.
    pub async fn review(&self, review: &Review<'_>) -> Result<Reviewed> {
        let query = self.sql(
            "WITH chosen AS (
                 SELECT l.id FROM release.selection(release.selector_of($1), NULL, '[]') s, LATERAL (
                     SELECT id FROM hookline.dead_letter WHERE id = s.dead_letter_id AND status = 'pending_review'
                     AND (failed_at > (release.selector_of($1)).as_of) IS NOT TRUE FOR UPDATE SKIP LOCKED) l
                 LIMIT $6
             ), changed AS (
                 UPDATE hookline.dead_letter SET status = $2, reviewed_at = release.now(), note = $5
                 WHERE id = ANY (ARRAY(SELECT id FROM chosen)) RETURNING id
             ), recorded AS (
                 INSERT INTO hookline.audit (at, actor, claimed_name, action, subject, reason, count)
                 SELECT release.now(), $7, $4, $3, CASE count(*) WHEN 1 THEN 'dead letter ' || min(id)
                     ELSE rtrim('dead letters ' || release.described($1 - 'state')) END, $5, count(*)
                 FROM changed HAVING count(*) > 0
             ), left_alone AS (
                 SELECT CASE status WHEN 'pending_review' THEN 'failedLater' ELSE status END AS why, count(*)
                 FROM hookline.dead_letter l WHERE release.selects_dead_letter(release.selector_of($1 - 'as_of'), l)
                 AND (status = 'replaying' OR greatest(failed_at, reviewed_at) > (release.selector_of($1)).as_of
                      OR status <> 'pending_review' AND (release.selector_of($1)).ids IS NOT NULL)
                 GROUP BY 1
             ) SELECT json_build_object('changed', count(*), 'more', count(*) = $6,
                   'leftAlone', (SELECT coalesce(json_object_agg(why, count), '{}') FROM left_alone))
               FROM changed",
        );
        let (status, action) = if review.discard {
            ("discarded", "discard")
        } else {
            ("resolved", "resolve")
        };
        let query = query
            .bind(self.searchable(review.selector).await?)
            .bind(status)
            .bind(action)
            .bind(&review.author.claimed_name)
            .bind(review.reason)
            .bind(STEP as i64)
            .bind(review.author.actor());
        self.with_timeout(Duration::from_secs(30))
            .find_one(query)
            .await
    }
}
