//! The cluster, the release on it, and a tenant's view of both.

mod release;
mod shop;
mod tools;
mod traffic;

pub use release::*;
pub use shop::*;
pub use tools::*;
pub use traffic::*;

pub use hookline_tests::{Reply, SECRET, Target, Value, Webhook};
pub use hookline_tests::{eventually, eventually_within, json, millis, seconds};
