//! One event, with what each of its open deliveries waits for.

use super::Reader;
use crate::error::{Error, Result};
use crate::status::wait_state;
use hookline_api::Event;
use hookline_health::why_waiting;

impl Reader<'_> {
    pub async fn event(&self, id: i64) -> Result<Event> {
        let store = self.store;
        let event = store.event(id).await?;
        let event = event.ok_or_else(|| Error::missing("event", id))?;
        let mut event = self.presented(event).await?;
        let open = store.open_deliveries(id).await?;
        if open.is_empty() {
            return Ok(event);
        }
        let health = self.health().await?;
        for delivery in &mut event.deliveries {
            let open = open.iter().find(|open| open.target == delivery.target);
            if let Some((open, target)) = open.zip(health.target(&delivery.target)) {
                let waits = why_waiting(target, open, health.now);
                delivery.waits = waits.iter().map(wait_state).collect();
            }
        }
        Ok(event)
    }
}
