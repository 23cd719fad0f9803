//! What the running components share: a compiled pipeline put in the store's terms, the one way in
//! for events, and the figures that they all report.

mod depth;
mod gauges;
mod health;
pub mod intake;
pub mod metrics;
mod prepare;
mod replay;
mod throttle;
pub mod trace;

pub use depth::{Waiting, depth, target_depth};
pub use gauges::Gauges;
pub use health::{Trouble, troubles};
pub use prepare::prepare;
pub use replay::new_replay;
pub use throttle::Throttle;

use hookline_dispatch::Dispatch;
use hookline_pipeline::Pipeline;
use hookline_store::Store;
use std::sync::Arc;
use tokio::sync::watch;

/// A pipeline as one component of a process reaches it.
#[derive(Clone)]
pub struct Context {
    /// The last valid spec.
    pub pipeline: watch::Receiver<Arc<Pipeline>>,
    pub store: Store,
    pub dispatch: Dispatch,
}

impl Context {
    pub fn pipeline(&self) -> Arc<Pipeline> {
        self.pipeline.borrow().clone()
    }
}
