//! What black-box tests and the benchmark share: real servers, the real binary, a fake provider and fake targets.
//!
//! ```text
//! let erp = Target::start().await;
//! let pipeline = Pipeline::new(json!({"targets": [{"name": "erp", "url": erp.url()}]})).await;
//! let hookline = pipeline.dev().await;
//! hookline.accept(&Webhook::order(1)).await;
//! assert_eq!(erp.wait_for(1).await[0].json()["id"], 1);
//! ```
//!
//! Everything here panics on failure, and stops what it started when dropped.

mod browser;
mod hookline;
mod metrics;
mod nats;
mod pipeline;
mod postgres;
mod process;
mod proxy;
mod roles;
mod target;
mod tls;
mod wait;
mod webhook;

pub use browser::Browser;
pub use hookline::{Hookline, Output, binary, cli, command};
pub use metrics::Metrics;
pub use nats::Nats;
pub use pipeline::{ADMIN_TOKEN, Pipeline, Storage};
pub use postgres::Postgres;
pub use process::{Process, Signal, free_port, program, scratch};
pub use proxy::Proxy;
pub use roles::{FORM_KEY, GRANT_HEADER, ROLES, console_root, grant};
pub use serde_json::{Value, json};
pub use target::{Call, Reply, Target};
pub use tls::{Authority, Identity};
pub use wait::{PATIENCE, eventually, eventually_within, millis, seconds};
pub use webhook::{SECRET, SHOP, Webhook, http, noise, sign};
