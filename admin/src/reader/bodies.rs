//! The bodies of events and of held calls.

use super::Reader;
use crate::actor::Sight;
use crate::error::{Error, Result};
use axum::body::Bytes;
use axum::http::StatusCode;
use hookline_access::Permission;
use hookline_pipeline::Body;
use hookline_store::admin::{FeedPage, Filter};
use std::panic::resume_unwind;

pub enum ShownBody {
    Whole(Bytes),
    Masked(Bytes),
    /// With the reason, as a sentence.
    Withheld(&'static str),
}

impl ShownBody {
    pub fn into_bytes(self) -> Result<Bytes> {
        match self {
            Self::Whole(bytes) | Self::Masked(bytes) => Ok(bytes),
            Self::Withheld(why) => Err(Error(StatusCode::FORBIDDEN, format!("forbidden: {why}"))),
        }
    }
}

impl Reader<'_> {
    pub async fn event_body(&self, id: i64) -> Result<ShownBody> {
        if self.sight == Sight::Nothing {
            return Ok(ShownBody::Withheld("Your role does not show payloads."));
        }
        let missing = || Error::missing("event", id);
        let body = self.store.event_body(id).await?.ok_or_else(missing)?;
        if self.sees_all() {
            return self.whole(body, &format!("event {id}")).await;
        }
        let source = self.store.event(id).await?.ok_or_else(missing)?.source;
        let pipeline = self.pipeline.clone();
        // A body may have many megabytes, and this thread also serves intake.
        let work = move || pipeline.masked_body(&source, &Body::new(body));
        let masked = tokio::task::spawn_blocking(work).await;
        let masked = masked.unwrap_or_else(|error| resume_unwind(error.into_panic()));
        Ok(match masked {
            Some(masked) => ShownBody::Masked(masked.into()),
            None => ShownBody::Withheld(
                "Your role shows only masked payloads, and this one cannot be masked: \
                 its source lists no sensitive fields, or it is neither JSON nor a form.",
            ),
        })
    }

    pub async fn held_body(&self, id: i64) -> Result<ShownBody> {
        if self.sight < Sight::HeldCallsWhole {
            return Ok(ShownBody::Withheld("Your role does not show held calls."));
        }
        let body = self.store.held_body(id).await?;
        let body = body.ok_or_else(|| Error::missing("hold", id))?;
        self.whole(body, &format!("hold {id}")).await
    }

    async fn whole(&self, body: Bytes, subject: &str) -> Result<ShownBody> {
        self.admin.record_reading(self.actor, subject).await?;
        Ok(ShownBody::Whole(body))
    }

    /// Whole events. The caller records the reading.
    pub async fn feed(
        &self,
        filter: &Filter,
        after: Option<i64>,
        is_live: bool,
    ) -> Result<FeedPage> {
        self.actor.require(Permission::ReadPayloads)?;
        Ok(self.store.feed(filter, after, is_live).await?)
    }
}
