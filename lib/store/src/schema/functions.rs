//! Each release installs its SQL functions under a prefix of its own, so that old and new pods work
//! side by side during a rollout.

use super::upgrade::Upgrade;
use crate::encoding::interval;
use crate::{Result, Store, digest};
use std::{sync::LazyLock, time::Duration};

macro_rules! files {
    ($($name:literal),+ $(,)?) => {
        concat!($(include_str!(concat!("../../functions/", $name, ".sql")), "\n"),+)
    };
}

/// A type, and a function with a `RETURN` for its body, must come before its users.
const FUNCTIONS: &str = files![
    "clock",
    "encryption",
    "causes",
    "intake",
    "search",
    "lookups",
    "queues",
    "streaks",
    "spec",
    "budgets",
    "lanes",
    "lane_sorting",
    "entities",
    "lane_records",
    "batch_members",
    "batches",
    "claim",
    "load",
    "admission",
    "notifications",
    "settle",
    "timing",
    "items",
    "holds",
    "audit",
    "replay_selection",
    "replay_preview",
    "replay_opening",
    "replay_progress",
    "backfill",
    "retention",
    "erasure",
    "counts",
    "source_status",
    "status",
];
const TRIGGERS: &str = files!["triggers"];

/// The prefix of this release's functions. Any change to them makes a new one.
pub static RELEASE: LazyLock<String> = LazyLock::new(|| {
    let hash = digest(&[FUNCTIONS.as_bytes(), TRIGGERS.as_bytes()]);
    format!("r{}_", hex::encode(&hash.as_bytes()[..4]))
});

/// Makes this release the current one.
pub async fn install(upgrade: &mut Upgrade<'_>) -> Result<()> {
    let name = &*RELEASE;
    let is_installed = format!("SELECT FROM hookline.release WHERE name = '{name}'");
    let is_current = format!("{is_installed} AND superseded_at IS NULL");
    if upgrade.finds(&is_current).await? {
        return Ok(());
    }
    let functions = match upgrade.finds(&is_installed).await? {
        true => "",
        false => FUNCTIONS,
    };
    let script = format!(
        "{functions}
         UPDATE release SET superseded_at = release.now() WHERE superseded_at IS NULL;
         INSERT INTO release (name) VALUES ('{name}')
         ON CONFLICT (name) DO UPDATE SET superseded_at = NULL;
         {TRIGGERS}"
    );
    upgrade.transaction(&script).await?;
    Ok(())
}

/// The other releases that were superseded at least `age` ago.
pub async fn superseded(store: &Store, age: Duration) -> Result<Vec<String>> {
    let query = store.sql(
        "SELECT name FROM hookline.release WHERE superseded_at + $1 <= release.now() AND name <> $2",
    );
    let names: Vec<(String,)> = store.all(query.bind(interval(age)).bind(&*RELEASE)).await?;
    Ok(names.into_iter().map(|(name,)| name).collect())
}

/// Drops a release's functions and types.
pub async fn uninstall(upgrade: &mut Upgrade<'_>, name: &str) -> Result<()> {
    let script = include_str!("uninstall.sql").replace("{name}", name);
    upgrade.transaction(&script).await?;
    Ok(())
}
