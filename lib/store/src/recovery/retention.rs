//! What expires when. Events are walked by id, and other tables by page, which needs no index.

use crate::encoding::interval;
use crate::{Result, Store};
use std::time::Duration;

const PAGES_PER_STEP: i64 = 32;

/// The field of `retention` that gives a table's age.
#[derive(Clone, Copy, PartialEq)]
pub enum KeptFor {
    Events,
    Dedup,
    Audit,
}

/// One table's rule.
#[derive(Clone, Copy)]
pub struct Sweep {
    pub table: &'static str,
    pub kept_for: KeptFor,
    /// When row `it` has expired, given the `cutoff`. Events have [a function](Store::expire_events).
    expired: &'static str,
}

const fn short(table: &'static str, expired: &'static str) -> Sweep {
    Sweep {
        table,
        kept_for: KeptFor::Events,
        expired,
    }
}

const fn long(table: &'static str, expired: &'static str) -> Sweep {
    Sweep {
        table,
        kept_for: KeptFor::Dedup,
        expired,
    }
}

/// Terms that the rules use.
const TERMS: [(&str, &str); 4] = [
    (
        "{event is gone}",
        "(SELECT true FROM hookline.event WHERE id = it.event_id) IS NULL",
    ),
    // An overdue event may still be delivered, and must then meet what the target knew at the time.
    (
        "{held cutoff}",
        "(SELECT least(release.now(), min(received_at) + $4) - greatest($3, $4) FROM hookline.event)",
    ),
    // Whoever follows a run has a minute to see its end.
    (
        "{run cutoff}",
        "least({cutoff}, release.now() - interval '1 min')",
    ),
    ("{cutoff}", "release.now() - $3"),
];

impl Sweep {
    pub const ALL: [Self; 14] = [
        short("event", ""),
        short("quarantine", "received_at < {cutoff}"),
        short("seat", "greatest(seen_at, leased_until) < release.now() - interval '1 hour'"),
        short(
            "batch",
            "at < release.now() - interval '10 min' AND (
                 SELECT true FROM hookline.delivery WHERE event_id = ANY (it.members) AND batch = it.id LIMIT 1) IS NULL",
        ),
        short(
            "spend",
            "at < {cutoff} AND {event is gone}
             AND coalesce(at < release.now() - (SELECT budget_window FROM hookline.target WHERE name = it.target), true)",
        ),
        short(
            "replay_entry",
            "{event is gone} AND coalesce(
                 (SELECT finished_at IS NOT NULL AND in_flight = 0 FROM hookline.replay WHERE id = it.replay_id), true)",
        ),
        short(
            "backfill_run",
            "finished_at < {run cutoff} AND (source NOT IN (SELECT name FROM hookline.source) OR id < (
                 SELECT max(id) FROM hookline.backfill_run WHERE source = it.source AND finished_at IS NOT NULL))",
        ),
        long("dedup", "at < {cutoff} AND {event is gone}"),
        long("sighting", "at < {cutoff} AND {event is gone}"),
        long(
            "lane",
            "at < CASE WHEN version IS NULL AND fingerprint IS NULL THEN {cutoff} ELSE {held cutoff} END
             AND (SELECT true FROM hookline.delivery WHERE lane = it.key AND target = it.target LIMIT 1) IS NULL",
        ),
        long("used_key", "at < {held cutoff}"),
        long(
            "replay",
            "finished_at < {run cutoff} AND in_flight = 0
             AND id NOT IN (SELECT DISTINCT replay_id FROM hookline.replay_entry)",
        ),
        long(
            "erasure",
            "finished_at < {run cutoff} AND (SELECT true FROM hookline.event WHERE id = it.request_id) IS NULL",
        ),
        Sweep {
            table: "audit",
            kept_for: KeptFor::Audit,
            expired: "at < least({cutoff}, release.now() - $4)",
        },
    ];
}

/// What one step did.
#[derive(sqlx::FromRow)]
pub struct Expired {
    /// Where the next step starts, unless the pass is over.
    #[sqlx(rename = "next_id")]
    pub next: Option<i64>,
    pub removed: i64,
    /// The work that the next pass will do again: events that had to stay, or pages.
    pub passed: i64,
}

impl Store {
    /// One step over the events older than `age`. Redaction requests of the `redacting` sources
    /// stay until they have been read.
    pub async fn expire_events(
        &self,
        from: i64,
        age: Duration,
        redacting: &[&str],
        redaction_topics: &[&str],
    ) -> Result<Expired> {
        let call = self
            .call("expire_events")
            .with("after_id", from)
            .with("age", interval(age))
            .with("redacting", redacting)
            .with("redaction_topics", redaction_topics);
        self.one(call.query()).await
    }

    /// One step over another table. It waits for no row, so it needs no lock on a target.
    pub async fn expire_rows(
        &self,
        Sweep { table, expired, .. }: Sweep,
        from: i64,
        age: Duration,
        age_of_events: Duration,
    ) -> Result<Expired> {
        let expired = TERMS.iter().fold(expired.to_owned(), |rule, (term, sql)| {
            rule.replace(term, sql)
        });
        let narrows_backfill = matches!(table, "dedup" | "sighting" | "erasure");
        let query = self.sql(&format!(
            "WITH gone AS (
                 DELETE FROM hookline.{table} WHERE ctid = ANY (ARRAY(
                     SELECT ctid FROM hookline.{table} it
                     WHERE ctid >= format('(%s,0)', $1)::tid AND ctid < format('(%s,0)', $2)::tid AND {expired}
                     FOR UPDATE SKIP LOCKED))
                 RETURNING 1
             ), noted AS (
                 UPDATE hookline.source SET forgotten_until = greatest(forgotten_until, release.now() - $3)
                 WHERE {narrows_backfill} AND EXISTS (SELECT FROM gone)
             )
             SELECT CASE WHEN $2 < pages THEN $2 END AS next_id, (SELECT count(*) FROM gone) AS removed,
                    greatest(0, least($2, pages) - $1) AS passed
             FROM (SELECT pg_relation_size('hookline.{table}') / current_setting('block_size')::bigint) size (pages)"
        ));
        let query = query.bind(from).bind(from + PAGES_PER_STEP);
        let steps = self.planned_afresh(query.bind(interval(age)).bind(interval(age_of_events)));
        Ok(steps.await?.pop().expect("it selects one row"))
    }
}
