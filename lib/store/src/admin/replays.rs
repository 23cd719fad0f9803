//! Watching replays, and steering those that have no resource.

use super::Filter;
use crate::{Author, Result, Store};
use hookline_api::{Page, Progress, ReplayFailure};

const REPLAYS: &str = "
    SELECT json_build_object(
        'id', id::text, 'name', name, 'uid', uid, 'phase', phase, 'message', message, 'dryRun', dry_run,
        'suspended', suspended, 'toTarget', to_target, 'matched', matched, 'succeeded', succeeded,
        'failed', failed, 'skipped', skipped, 'inFlight', in_flight, 'createdAt', created_at,
        'startedAt', started_at, 'finishedAt', finished_at, 'totals', totals,
        'stopped', (phase = 'Failed' AND (message = 'deleted' OR message LIKE 'stopped by %')) IS TRUE,
        'person', person, 'requestedBy', nullif(requested_by, ''), 'reason', request_reason, 'newIdempotencyKey', new_key,
        'perSecond', 1 / date_part('epoch', pace), 'canaryCount', canary_count,
        'maxFailurePercent', max_failure_percent,
        'sample', ARRAY(
            SELECT json_build_object('eventId', s->>'event_id', 'target', s->'target', 'topic', s->'topic',
                                     'receivedAt', s->'received_at')
            FROM jsonb_array_elements(sample) s))
    FROM hookline.replay";

impl Store {
    pub async fn replays(&self, filter: &Filter) -> Result<Page<Progress>> {
        let text = format!("{REPLAYS} WHERE $12 IS NULL OR id < $12 ORDER BY id DESC LIMIT $13");
        let replays = self.find_all(self.filtered(&text, filter)).await?;
        Ok(Page::of(replays, filter.limit, |replay: &Progress| {
            &replay.id
        }))
    }

    /// The replay with this UID, or the latest of this name.
    pub async fn progress(&self, key: &str) -> Result<Option<Progress>> {
        let text = format!("{REPLAYS} WHERE uid = $1 OR name = $1 ORDER BY id DESC LIMIT 1");
        Ok(self.find_all(self.sql(&text).bind(key)).await?.pop())
    }

    /// The first few of a replay's entries that ended as dead letters.
    pub async fn replay_failures(&self, uid: &str) -> Result<Vec<ReplayFailure>> {
        let query = self.sql(
            "SELECT json_build_object('deadLetterId', l.id::text, 'eventId', l.event_id::text, 'target', l.target,
                                      'status', l.status, 'reason', l.reason)
             FROM hookline.replay_entry p JOIN hookline.dead_letter l USING (event_id, target)
             WHERE p.replay_id = (SELECT id FROM hookline.replay WHERE uid = $1) AND p.state = 'dead_lettered'
             ORDER BY p.event_id LIMIT 20",
        );
        self.find_all(query.bind(uid)).await
    }

    /// `action` is `suspend`, `resume` or `stop`. Returns false if the replay is over.
    pub async fn steer_replay(&self, uid: &str, action: &str, author: &Author) -> Result<bool> {
        let query = self.sql(
            "WITH steered AS (
                 UPDATE hookline.replay SET suspended = $2 = 'suspend',
                     phase = CASE $2 WHEN 'stop' THEN 'Failed' ELSE phase END,
                     message = CASE $2 WHEN 'stop' THEN concat(
                         'stopped by ', $4::text, ' (' || nullif($3, '') || ', unverified)') ELSE message END,
                     finished_at = CASE $2 WHEN 'stop' THEN release.now() END
                 WHERE uid = $1 AND finished_at IS NULL RETURNING name
             ) INSERT INTO hookline.audit (at, actor, claimed_name, action, subject)
               SELECT release.now(), $4, $3, $2, 'replay ' || name FROM steered",
        );
        let query = query.bind(uid).bind(action);
        let query = query.bind(&author.claimed_name).bind(author.actor());
        Ok(self.execute(query).await? > 0)
    }
}
