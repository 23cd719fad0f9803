use super::{Job, Leader};
use std::time::Duration;

#[derive(Default)]
pub struct Erase;

impl Job for Erase {
    const NAME: &str = "erase";

    async fn step(&mut self, leader: &Leader) -> anyhow::Result<Duration> {
        let _ = &leader.worker;
        Ok(Duration::from_secs(3600))
    }
}
