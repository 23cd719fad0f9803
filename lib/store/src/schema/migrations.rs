//! The changes to the tables, in order. A released one is never edited.
//!
//! The previous release's pods run on the changed tables during a rollout. So a migration adds
//! columns only with a constant default or none, and checks only as `NOT VALID`, with a later one
//! to validate them. It builds indexes concurrently, and rewrites rows in batches.

use super::upgrade::Upgrade;
use crate::{Error, Result};

pub enum Change {
    /// Quick statements, which run as one transaction.
    Tables(&'static str),
    /// One `CREATE INDEX CONCURRENTLY`. It has no search path, so it names its table `hookline.x`.
    Index {
        name: &'static str,
        sql: &'static str,
    },
    /// A statement that changes some of the rows that still need it, and returns a row if it did.
    Rewrite(&'static str),
}

macro_rules! file {
    ($name:literal) => {
        include_str!(concat!("../../migrations/", $name, ".sql"))
    };
}

const MIGRATIONS: &[(i64, Change)] = &[
    (9, Change::Tables(file!("0009_tables"))),
    (10, Change::Tables(file!("0010_releases"))),
    (11, Change::Tables(file!("0011_blame"))),
    (12, Change::Rewrite(file!("0012_fill_queues"))),
    (
        13,
        Change::Index {
            name: "delivery_queue",
            sql: file!("0013_delivery_queue"),
        },
    ),
    (20, Change::Tables(file!("0020_guards"))),
    (
        21,
        Change::Index {
            name: "delivery_lane_order",
            sql: file!("0021_delivery_lane_order"),
        },
    ),
    (
        22,
        Change::Index {
            name: "quarantine_by_secrets",
            sql: file!("0022_quarantine_by_secrets"),
        },
    ),
    (23, Change::Tables(file!("0023_replay_lanes"))),
    (
        24,
        Change::Index {
            name: "replay_entry_by_lane",
            sql: file!("0024_replay_entry_by_lane"),
        },
    ),
    (25, Change::Rewrite(file!("0025_business_keys"))),
    (26, Change::Tables(file!("0026_entity_rules"))),
    (30, Change::Tables(file!("0030_status"))),
    (
        31,
        Change::Index {
            name: "delivery_parked",
            sql: file!("0031_delivery_parked"),
        },
    ),
    (
        32,
        Change::Index {
            name: "dead_letter_pending",
            sql: file!("0032_dead_letter_pending"),
        },
    ),
    (
        33,
        Change::Index {
            name: "event_withheld",
            sql: file!("0033_event_withheld"),
        },
    ),
    (40, Change::Tables(file!("0040_source_provider"))),
    (50, Change::Tables(file!("0050_spool"))),
    (51, Change::Tables(file!("0051_encryption"))),
    (52, Change::Tables(file!("0052_spool_key"))),
    (65, Change::Tables(file!("0065_states"))),
    (66, Change::Tables(file!("0066_validate_states"))),
    (70, Change::Tables(file!("0070_backfill"))),
    (
        71,
        Change::Index {
            name: "sighting_by_action",
            sql: file!("0071_sighting_by_action"),
        },
    ),
    (80, Change::Tables(file!("0080_console"))),
    (90, Change::Tables(file!("0090_answers"))),
    (91, Change::Tables(file!("0091_timing"))),
    (92, Change::Tables(file!("0092_items"))),
    (
        100,
        Change::Index {
            name: "dead_letter_by_cause",
            sql: file!("0100_dead_letter_by_cause"),
        },
    ),
    (110, Change::Tables(file!("0110_batches"))),
    (
        111,
        Change::Index {
            name: "attempt_by_time",
            sql: file!("0111_attempt_by_time"),
        },
    ),
    (120, Change::Tables(file!("0120_lookups"))),
    (121, Change::Tables(file!("0121_validate_search"))),
    (130, Change::Tables(file!("0130_people"))),
    (140, Change::Tables(file!("0140_room_in_pages"))),
];

/// CREATE SCHEMA IF NOT EXISTS would need the right to create one even where it exists.
const CREATE_SCHEMA: &str = "
    DO $$ BEGIN
        IF to_regnamespace('{schema}') IS NULL THEN CREATE SCHEMA {schema}; END IF;
    END $$;
    CREATE TABLE migration (
        version bigint PRIMARY KEY,
        description text NOT NULL,
        installed_on timestamptz NOT NULL DEFAULT now(),
        success boolean NOT NULL,
        checksum bytea NOT NULL,
        execution_time bigint NOT NULL
    );";

/// Applies this release's migrations, and then the `later` ones.
pub async fn apply(upgrade: &mut Upgrade<'_>, later: &[(i64, Change)]) -> Result<()> {
    let is_new = "SELECT WHERE to_regclass('hookline.migration') IS NULL";
    if upgrade.finds(is_new).await? {
        create(upgrade).await?;
    }
    for (version, change) in MIGRATIONS.iter().chain(later) {
        let is_applied = format!("SELECT FROM hookline.migration WHERE version = {version}");
        if upgrade.finds(&is_applied).await? {
            continue;
        }
        let applied = apply_one(upgrade, *version, change).await;
        applied.map_err(|cause| Error::Migration {
            version: *version,
            cause: cause.into(),
        })?;
    }
    Ok(())
}

/// A new schema has no rows and no users, so it is made in one transaction.
async fn create(upgrade: &mut Upgrade<'_>) -> Result<()> {
    let mut script = CREATE_SCHEMA.replace("{schema}", &upgrade.store.schema);
    for (version, change) in MIGRATIONS {
        match change {
            Change::Tables(sql) => script += sql,
            Change::Index { sql, .. } => script += &sql.replace(" CONCURRENTLY", ""),
            Change::Rewrite(_) => {}
        }
        script += &mark_applied(*version);
    }
    upgrade.transaction(&script).await?;
    Ok(())
}

async fn apply_one(upgrade: &mut Upgrade<'_>, version: i64, change: &Change) -> Result<()> {
    let mut last_step = String::new();
    match change {
        Change::Tables(sql) => last_step += sql,
        Change::Index { name, sql } => build_index(upgrade, name, sql).await?,
        Change::Rewrite(sql) => while upgrade.transaction(sql).await? > 0 {},
    }
    last_step += &mark_applied(version);
    upgrade.transaction(&last_step).await?;
    Ok(())
}

async fn build_index(upgrade: &mut Upgrade<'_>, name: &str, sql: &str) -> Result<()> {
    // Postgres goes on with a build whose client was killed.
    let index = format!("to_regclass('hookline.{name}')");
    let is_building =
        format!("SELECT FROM pg_stat_progress_create_index WHERE index_relid = {index}");
    upgrade.wait_while(&is_building).await?;

    let is_whole = format!("SELECT FROM pg_index WHERE indexrelid = {index} AND indisvalid");
    if !upgrade.finds(&is_whole).await? {
        let drop_remains = format!("DROP INDEX CONCURRENTLY IF EXISTS hookline.{name}");
        upgrade.long_statement(&drop_remains).await?;
        upgrade.long_statement(sql).await?;
    }
    Ok(())
}

fn mark_applied(version: i64) -> String {
    format!(
        "\n; INSERT INTO migration (version, description, success, checksum, execution_time)
         VALUES ({version}, '', true, '', 0);\n"
    )
}
