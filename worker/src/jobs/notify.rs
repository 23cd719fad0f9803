use super::{Job, Leader};
use std::time::Duration;

#[derive(Default)]
pub struct Notify;

impl Job for Notify {
    const NAME: &str = "notify";

    async fn step(&mut self, leader: &Leader) -> anyhow::Result<Duration> {
        let _ = &leader.worker;
        Ok(Duration::from_secs(3600))
    }
}
