//! Providers' APIs, for backfill and refetch.

use crate::Worker;
use bytes::Bytes;
use hookline_pipeline::Pipeline;
use hookline_store::Job;
use std::time::Duration;

#[derive(Default)]
pub struct Apis {}

/// What `payload: Current` makes of a delivery.
#[expect(dead_code)]
pub enum Refetched {
    Body(Bytes),
    /// Skipped, for this reason.
    Skip(&'static str),
    /// Try again after this long, spending no attempt.
    Wait(Duration),
    /// A dead letter.
    Fail(String),
}

impl Apis {
    pub async fn refetch(&self, _: &Worker, _: &Pipeline, _: &Job) -> Refetched {
        Refetched::Fail("refetching is not built yet".into())
    }
}
