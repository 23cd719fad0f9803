//! The events that shops send.

use crate::world::START;
use axum::http::HeaderMap;
use hookline_pipeline::{Body, Origin, Pipeline};
use hookline_store::Arrival;
use hookline_tests::{json, seconds};
use std::time::Duration;

pub type Shop = u64;
/// Its events name no account.
pub const NO_SHOP: Shop = 0;
pub const TOPICS: [&str; 3] = ["orders/create", "orders/updated", "orders/paid"];

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub shop: Shop,
    pub topic: &'static str,
    /// With the shop, its entity and its business key.
    pub order: u64,
    /// From 1, if it is one of those that `forEach` makes.
    pub item: i64,
    pub version: u64,
    /// What `onlyIfChanged` looks at.
    pub value: u64,
    pub cost: u64,
    /// What `holdIf` looks at.
    pub is_risky: bool,
    /// What `filter` looks at.
    pub is_test: bool,
    pub padding: usize,
    pub time_for_rules: Duration,
}

impl Event {
    pub fn of(shop: Shop) -> Self {
        Self {
            shop,
            topic: TOPICS[0],
            order: 1,
            item: 0,
            version: 0,
            value: 0,
            cost: 1,
            is_risky: false,
            is_test: false,
            padding: 0,
            time_for_rules: Duration::ZERO,
        }
    }

    pub fn topic(self, topic: &'static str) -> Self {
        Self { topic, ..self }
    }

    pub fn order(self, order: u64) -> Self {
        Self { order, ..self }
    }

    /// The other topics are actions, which must not be doubled.
    pub fn is_update(&self) -> bool {
        self.topic == TOPICS[1]
    }

    pub fn entity(&self) -> (Shop, u64, i64) {
        (self.shop, self.order, self.item)
    }

    /// What a receiver makes of its webhook, once the signature has been checked.
    pub fn arrival(&self, webhook_id: u64, pipeline: &Pipeline) -> Arrival {
        let mut headers = HeaderMap::new();
        let mut set =
            |name: &'static str, value: &str| headers.insert(name, value.parse().unwrap());
        set("content-type", "application/json");
        set("x-shopify-webhook-id", &webhook_id.to_string());
        set("x-shopify-topic", self.topic);
        if self.shop != NO_SHOP {
            set("x-shopify-shop-domain", &account(self.shop));
        }
        let fields = json!({
            "id": self.order,
            "updated_at": START + seconds(self.version),
            "key": format!("PO-{}-{}", self.shop, self.order),
            "value": self.value,
            "cost": self.cost.to_string(),
            "risky": self.is_risky,
            "test": self.is_test,
        });
        let body = Body::new(fields.to_string() + &" ".repeat(self.padding));
        let source = &pipeline.sources[0];
        let identified = source.identify(&headers, body, "", Origin::Webhook);
        hookline_intake::pack(pipeline, source, identified)
    }
}

pub fn account(shop: Shop) -> String {
    match shop {
        NO_SHOP => String::new(),
        _ => format!("shop-{shop}.myshopify.com"),
    }
}
