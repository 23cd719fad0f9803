use super::{Job, Leader};
use std::time::Duration;

#[derive(Default)]
pub struct Backfill;

impl Job for Backfill {
    const NAME: &str = "backfill";

    async fn step(&mut self, leader: &Leader) -> anyhow::Result<Duration> {
        let _ = &leader.worker;
        Ok(Duration::from_secs(3600))
    }
}
