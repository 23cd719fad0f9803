use super::{Job, Leader};
use std::time::Duration;

#[derive(Default)]
pub struct Retention;

impl Job for Retention {
    const NAME: &str = "retention";

    async fn step(&mut self, leader: &Leader) -> anyhow::Result<Duration> {
        let _ = &leader.worker;
        Ok(Duration::from_secs(3600))
    }
}
