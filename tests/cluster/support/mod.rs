//! The cluster, the release on it, and a tenant's view of both.

mod api;
mod people;
mod release;
mod shop;
mod tools;
mod traffic;

pub use api::*;
pub use people::*;
pub use release::*;
pub use shop::*;
pub use tools::*;
pub use traffic::*;

use hookline_tests::eventually_within;
pub use hookline_tests::{Reply, SECRET, Target, Value, Webhook, json, millis, seconds};

/// On a busy node, starting pods takes far longer than anything that the local tests wait for.
const PATIENCE: std::time::Duration = seconds(240);

pub async fn eventually(what: &str, condition: impl AsyncFnMut() -> bool) {
    eventually_within(PATIENCE, what, condition).await;
}

pub async fn found<T>(what: &str, search: impl AsyncFnMut() -> Option<T>) -> T {
    eventually_within(PATIENCE, what, search).await
}
