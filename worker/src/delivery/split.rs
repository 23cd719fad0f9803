//! Giving each item of an event a delivery of its own.

use super::{Delivery, RETRY_LATER_MS};
use hookline_guards::item;
use hookline_schedule::{Hint, Queue};
use hookline_store::{EntityState, Report, SkipReason};
use hookline_telemetry::warn_seldom;

/// Of the copies of the body that one statement makes, as it holds the target's lock meanwhile.
const STATEMENT_BYTES: usize = 8 << 20;

impl Delivery {
    /// If it is cut short, the next lease goes on with the items that are missing.
    pub(super) async fn split(
        &self,
        identities: Vec<String>,
        entity: Option<Box<EntityState>>,
    ) -> Report {
        let (context, parcel) = (&self.worker.context, &self.parcel);
        let target = &self.endpoint.target().name;
        let claim = (parcel.event_id, self.lease.fence);
        let later = Report {
            delay_ms: Some(RETRY_LATER_MS),
            ..self.report()
        };
        let at_once = (STATEMENT_BYTES / parcel.body.len().max(1)).max(1);
        for some in identities.chunks(at_once) {
            if self.endpoint.is_halted() || self.lease.is_ending() {
                return later;
            }
            let items = Vec::from_iter(some.iter().map(|it| item::new(parcel, it)));
            let due_at = match context.store.open_items(target, claim, &items).await {
                Ok(Some(due_at)) => due_at,
                Ok(None) => return later,
                Err(error) => {
                    warn_seldom!(%error, "webhook.not_split");
                    return later;
                }
            };
            let hint = Hint {
                queue: Queue::live(&parcel.account, &parcel.topic),
                due_at,
                count: items.len(),
            };
            context.dispatch.publish(target, &[hint]);
        }
        Report {
            entity,
            ..self.skip(SkipReason::Split)
        }
    }
}
