//! Samples the pipeline's totals, for the console's charts.

use super::{Job, Leader};
use std::time::Duration;
use tokio::time::Instant;

const PERIOD: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct History;

impl Job for History {
    const NAME: &str = "history";

    async fn step(&mut self, leader: &Leader) -> anyhow::Result<Duration> {
        let (store, started) = (&leader.context.store, Instant::now());
        store.record_history(&store.status().await?).await?;
        Ok(rest_after_status(started, PERIOD))
    }
}

/// Reading the status counts the whole backlog. However large that is, a job that does so takes no
/// more than a fiftieth of one connection.
pub fn rest_after_status(started: Instant, usual: Duration) -> Duration {
    (started.elapsed() * 50).clamp(usual, Duration::from_secs(120))
}
