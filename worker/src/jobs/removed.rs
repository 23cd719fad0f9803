//! Turns the open work of removed targets into dead letters.

use super::{Job, Leader};
use crate::metrics;
use std::time::Duration;

#[derive(Default)]
pub struct RemovedTargets;

impl Job for RemovedTargets {
    const NAME: &str = "removed-targets";

    async fn step(&mut self, leader: &Leader) -> anyhow::Result<Duration> {
        let dead = leader.context.store.abandon_removed_targets().await?;
        for (target, event_id) in &dead {
            metrics::dead_lettered(target, *event_id, Some("TargetRemoved"));
        }
        Ok(Duration::from_secs(if dead.is_empty() { 5 } else { 0 }))
    }
}
