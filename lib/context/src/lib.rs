//! A compiled pipeline together with its store and its stream, and its spec in the store's terms.

mod prepare;
mod replay;

pub use prepare::{apply, entity_rules, prepare};
pub use replay::new_replay;

use anyhow::Context as _;
use hookline_dispatch::{Dispatch, Spool};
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
    /// `None` if this process was given no key for it.
    pub spool: Option<Spool>,
}

impl Context {
    pub fn pipeline(&self) -> Arc<Pipeline> {
        self.pipeline.borrow().clone()
    }

    /// The spool, if events may be written to it.
    pub fn enabled_spool(&self) -> Option<&Spool> {
        self.pipeline.borrow().spool_size.and(self.spool.as_ref())
    }

    /// Succeeds if the spool is enabled, and its stream is as the spec asks.
    pub async fn prepare_spool(&self) -> anyhow::Result<()> {
        let size = self.pipeline().spool_size.context("the spool is off")?;
        let spool = self.spool.as_ref().context("the spool has no key")?;
        spool.prepare(size).await
    }
}
