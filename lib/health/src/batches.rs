//! What `batch` changes in a target's status.

use hookline_guards::batch::batching;
use hookline_pipeline::Pipeline;
use hookline_store::{Result, Store, TargetStatus};

/// What waits for a fuller batch is due but not ready, and a batch in flight is one call.
pub(crate) async fn amend(
    store: &Store,
    pipeline: &Pipeline,
    status: &mut TargetStatus,
) -> Result<()> {
    let target = pipeline.target(&status.name).filter(|_| status.backlog > 0);
    let Some(batching) = target.and_then(batching) else {
        return Ok(());
    };
    let batches = store.batch_status(&status.name, &batching).await?;
    status.gathering = batches.gathering;
    status.gathering_since = batches.gathering_since;
    status.ready_since = batches.ready_since;
    status.ready = match batches.ready_since {
        Some(_) => status.ready.saturating_sub(batches.gathering).max(1),
        None => 0,
    };
    status.in_flight = status.in_flight.min(batches.calls.max(1));
    Ok(())
}
