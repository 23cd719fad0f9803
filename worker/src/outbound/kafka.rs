//! The connection to a target's Kafka cluster.

use super::{Failure, guard::Guard, shared::SharedConnection};
use hookline_kafka::{AddressCheck, Producer, Settings};
use hookline_pipeline::check_address;
use std::sync::Arc;
use tokio::time::Instant;

pub struct KafkaCluster {
    settings: Settings,
    guard: Guard,
    producer: SharedConnection<Producer>,
}

impl KafkaCluster {
    pub(super) fn new(settings: Settings, guard: Guard) -> Self {
        Self {
            settings,
            guard,
            producer: SharedConnection::new(),
        }
    }

    pub async fn producer(&self, deadline: Instant) -> Result<Arc<Producer>, Failure> {
        let connect = || Producer::connect(self.settings.clone(), self.address_check());
        self.producer
            .get(Producer::is_usable, connect, deadline)
            .await
    }

    fn address_check(&self) -> AddressCheck {
        let allow_loopback = self.guard.allow_loopback;
        Box::new(move |address| {
            check_address(address.ip(), allow_loopback).map_err(|refused| refused.to_string())
        })
    }
}
