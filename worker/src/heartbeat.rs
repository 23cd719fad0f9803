//! A worker's one periodic statement: it keeps its seats and its lead, and learns what to sweep.

use crate::{Handle, Worker};
use hookline_runtime::warn_seldom;
use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

const PERIOD: Duration = Duration::from_secs(1);
/// Without hints, the sweep is what finds new events.
const PERIOD_WITHOUT_NATS: Duration = Duration::from_millis(100);
const STEADY_AFTER: Duration = Duration::from_secs(5);
/// A little less than Postgres grants.
const LEAD: Duration = Duration::from_secs(7);

/// Sends on `leads` the time until which this worker may run the jobs.
pub async fn run(
    worker: &Worker,
    handles: watch::Receiver<HashMap<String, Handle>>,
    leads: watch::Sender<Option<Instant>>,
) {
    let store = worker.context.store.with_timeout(Duration::from_secs(4));
    let mut up_since = None;
    loop {
        let asked_at = Instant::now();
        match store.heartbeat(worker.id, worker.steady.load(Relaxed)).await {
            Ok(beat) => {
                up_since.get_or_insert_with(Instant::now);
                leads.send_replace(beat.leads.then(|| asked_at + LEAD));
                let handles = handles.borrow();
                beat.due
                    .iter()
                    .filter_map(|name| handles.get(name))
                    .for_each(|handle| handle.sweep.notify_one());
            }
            Err(error) => {
                up_since = None;
                warn_seldom!(%error, "heartbeat.failed");
            }
        }
        worker.steady.store(up_since.is_some_and(|since| since.elapsed() >= STEADY_AFTER), Relaxed);
        let hinted = worker.context.dispatch.is_connected();
        sleep(if hinted || up_since.is_none() { PERIOD } else { PERIOD_WITHOUT_NATS }).await;
    }
}
