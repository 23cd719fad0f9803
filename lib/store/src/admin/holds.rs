//! Calls that wait for a person's approval.

use super::Filter;
use crate::{Result, Store};
use bytes::Bytes;
use hookline_api::{Hold, Page};
use sqlx::Row;

const HOLDS: &str = "
    SELECT json_build_object(
        'id', h.id::text, 'eventId', e.id::text, 'webhookId', webhook_id, 'topic', topic, 'account', account,
        'target', target, 'status', status, 'reason', reason, 'method', request->>'method',
        'path', request->>'path', 'headers', coalesce(request->'headers', '[]'), 'cost', request->>'cost',
        'idempotencyKey', coalesce(request->>'sent_key', request->>'idempotency_key'),
        'heldAt', held_at, 'decidedAt', decided_at, 'note', note)
    FROM hookline.hold h JOIN hookline.event e ON e.id = h.event_id";

/// What would keep a held call from going, were it approved now.
#[derive(serde::Deserialize)]
pub struct Obstacles {
    /// Another event that the target has accepted under the same business key.
    pub key_used_by: Option<i64>,
    pub is_over_budget: bool,
}

impl Store {
    /// Without a status, those that are still held.
    pub async fn holds(&self, filter: &Filter) -> Result<Page<Hold>> {
        let text = format!(
            "{HOLDS} WHERE ($2 = 'all' OR status = coalesce($2, 'held'))
             AND ($1 IS NULL OR topic LIKE $1) AND ($3 IS NULL OR target = $3) AND ($4 IS NULL OR source = $4)
             AND ($5 IS NULL OR account = $5) AND ($6 IS NULL OR held_at >= $6) AND ($7 IS NULL OR held_at < $7)
             AND ($8 IS NULL OR {}) AND ($9 IS NULL OR webhook_id = $9)
             AND ($14::bigint[] IS NULL OR event_id = ANY ($14))
             AND ($12 IS NULL OR h.id < $12) ORDER BY h.id DESC LIMIT $13",
            filter.finds_error_in("split_part(reason, chr(1), 1)")
        );
        let holds = self
            .find_all(self.filtered(&text, filter).bind(&filter.event_ids))
            .await?;
        Ok(Page::of(holds, filter.limit, |hold: &Hold| &hold.id))
    }

    pub async fn held(&self, id: i64) -> Result<Option<Hold>> {
        Ok(self
            .find_all(self.sql(&format!("{HOLDS} WHERE h.id = $1")).bind(id))
            .await?
            .pop())
    }

    /// Exactly as it is sent if approved.
    pub async fn held_body(&self, id: i64) -> Result<Option<Bytes>> {
        let query = self
            .sql("SELECT body, event_id FROM hookline.hold WHERE id = $1")
            .bind(id);
        let Some(row) = self.bounded(query).await?.pop() else {
            return Ok(None);
        };
        match row.try_get::<Option<&[u8]>, _>("body")? {
            Some(body) => Ok(Some(self.keys().open(body)?.into_owned().into())),
            None => self.event_body(row.try_get("event_id")?).await,
        }
    }

    pub async fn obstacles(&self, hold_id: i64) -> Result<Option<Obstacles>> {
        // An approved call that costs more than the whole budget does not wait for it.
        let query = self.sql(
            "SELECT json_build_object(
                 'key_used_by', (
                     SELECT holder FROM hookline.used_key WHERE target = h.target AND confirmed AND holder <> h.event_id
                     AND key = release.key_digest(h.request->>'idempotency_key')),
                 'is_over_budget', (cost > 0 AND cost <= budget_limit AND cost + release.spent(t) > budget_limit) IS TRUE)
             FROM hookline.hold h JOIN hookline.target t ON t.name = h.target,
                  LATERAL (SELECT (h.request->>'cost')::numeric AS cost) price
             WHERE h.id = $1",
        );
        Ok(self.find_all(query.bind(hold_id)).await?.pop())
    }

    /// Changes only a hold that is `held`. Returns the status that it had, if it exists.
    pub async fn decide_hold(
        &self,
        id: i64,
        approved: bool,
        author: &crate::Author,
        reason: Option<&str>,
    ) -> Result<Option<String>> {
        let call = self
            .call("decide_hold")
            .with("hold_id_", id)
            .with("approved", approved)
            .with("who", author.actor())
            .with("claimed", &author.claimed_name)
            .with("why", reason);
        let (status,) = self.one(call.query()).await?;
        Ok(status)
    }
}
