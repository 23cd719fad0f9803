use super::{Job, Leader};
use std::time::Duration;

#[derive(Default)]
pub struct History;

impl Job for History {
    const NAME: &str = "history";

    async fn step(&mut self, leader: &Leader) -> anyhow::Result<Duration> {
        let _ = &leader.worker;
        Ok(Duration::from_secs(3600))
    }
}
