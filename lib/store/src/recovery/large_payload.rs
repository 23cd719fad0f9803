//! Events that came as a stub, with a URL for their payload.

use super::StoredEvent;
use crate::encoding::SealedPayloads;
use crate::{Payload, Result, Store};

impl Store {
    /// A page of the last day's events that could be Shopify's stubs, going by topic and size.
    pub async fn possible_stubs(
        &self,
        sources: &[&str],
        largest: usize,
        after: i64,
    ) -> Result<Vec<StoredEvent>> {
        let query = self.event_page(&format!(
            "topic >= 'A' AND topic < '[' AND source = ANY ($2) AND body_size <= $3
             AND received_at > release.now() - interval '1 d' AND {} AND {}",
            self.can_open("headers"),
            self.can_open("body")
        ));
        self.stored_events(query.bind(after).bind(sources).bind(largest as i32))
            .await
    }

    pub async fn replace_body(&self, event_id: i64, payload: &Payload) -> Result<()> {
        let sealed = SealedPayloads::new(self, [payload])?;
        let call = self
            .call("replace_body")
            .with("event_id_", event_id)
            .with("new_size", payload.size)
            .with("new_body", sealed.bodies()[0]);
        self.execute(call.query()).await.map(drop)
    }
}
