//! Sends the outbox to `notify`.

mod message;
mod troubles;

pub use troubles::Troubles;

use super::{Job, Leader};
use crate::outbound::{Client, Reading};
use hookline_guards::search::{LARGEST_NAMED, with_event};
use hookline_health::words::{MOST_NAMED, short};
use hookline_pipeline::{Pipeline, retry_after};
use hookline_store::Store;
use hookline_telemetry::metrics::{Counters, counters};
use http::header::RETRY_AFTER;
use jiff::Timestamp;
use std::time::Duration;
use tokio::time::Instant;

/// Slack takes one message a second.
const PERIOD: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_DELAY: Duration = Duration::from_secs(300);
const NO_BODY: Reading = Reading {
    bytes: 0,
    time: Duration::ZERO,
};

static ATTEMPTS: Counters = Counters::new(|| {
    counters(
        "notification_attempt_total",
        "Calls to notify: success or failure",
        &["outcome"],
    )
});

#[derive(Default)]
pub struct Notify {
    client: Option<Client>,
}

impl Job for Notify {
    const NAME: &str = "notify";

    async fn step(&mut self, leader: &Leader) -> anyhow::Result<Duration> {
        let (store, pipeline) = (&leader.context.store, leader.context.pipeline());
        let [successes, failures] =
            ["success", "failure"].map(|it| ATTEMPTS.with_label_values(&[it]));
        let Some(notify) = &pipeline.notify else {
            return Ok(Duration::from_hours(24));
        };
        let Some(next) = store.next_notification(TIMEOUT * 2).await? else {
            return Ok(PERIOD);
        };

        let client = self
            .client
            .get_or_insert_with(|| leader.worker.network.client(None));
        let records = record_names(store, &pipeline, &next.event_ids).await?;
        let request = message::request(&pipeline, notify, &next, &records)?;
        let (kind, subject) = (next.kind.name(), &next.subject);
        let (error, pause) = match client
            .send(request, Instant::now() + TIMEOUT, NO_BODY)
            .await
        {
            Ok(reply) if reply.status.is_success() => {
                store.mark_notification_sent(next.id).await?;
                successes.inc();
                tracing::info!(kind, subject, count = next.count, "notification.sent");
                return Ok(PERIOD);
            }
            Ok(reply) => {
                let header = reply
                    .headers
                    .get(RETRY_AFTER)
                    .and_then(|value| value.to_str().ok());
                let pause = header.and_then(|value| retry_after(value, Timestamp::now()));
                (format!("HTTP {}", reply.status.as_u16()), pause)
            }
            Err(failure) => (failure.to_string(), None),
        };
        failures.inc();
        tracing::warn!(
            kind,
            subject,
            attempt = next.attempts,
            error,
            "notification.failed"
        );
        let pause = pause.unwrap_or_default().clamp(PERIOD, LONGEST_DELAY);
        let backoff = Duration::from_secs(2u64.saturating_pow(next.attempts - 1));
        store
            .postpone_notification(next.id, backoff.clamp(pause, LONGEST_DELAY))
            .await?;
        Ok(pause)
    }
}

/// What the first events are about. A message leaves the cluster, so it names nothing that is masked.
async fn record_names(
    store: &Store,
    pipeline: &Pipeline,
    event_ids: &[i64],
) -> anyhow::Result<Vec<String>> {
    let mut names = Vec::new();
    if event_ids.is_empty() {
        return Ok(names);
    }
    let first = &event_ids[..event_ids.len().min(MOST_NAMED)];
    let parcels = store.read_events(first, LARGEST_NAMED).await?;
    for parcel in parcels.into_iter().flatten() {
        let name = with_event(&parcel, |event| pipeline.masked_record_name(event));
        let name = name.as_deref().map(short);
        if let Some(name) = name.filter(|name| !names.contains(name)) {
            names.push(name);
        }
    }
    Ok(names)
}
