//! Reviewing dead letters and deciding holds, whether people ask through the API or the console.

use crate::error::{Error, Result, given};
use crate::{Admin, Group, actor::Actor, schemas};
use hookline_api::{Hold, Reviewed};
use hookline_crds::{ReplaySelector, ReplayState};
use hookline_store::admin::Review;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ReviewRequest {
    #[schema(value_type = schemas::ReplaySelector)]
    pub selector: ReplaySelector,
    pub group: Option<Group>,
    /// From a preview. What has failed since then is left alone.
    pub as_of: Option<Timestamp>,
    /// Why, for the record.
    pub reason: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// Why, for the record. A rejection needs one.
    pub reason: Option<String>,
}

fn required(reason: Option<&str>) -> Result<&str> {
    given(reason)?.ok_or_else(|| Error::invalid("reason: say why, for the record"))
}

impl Admin {
    pub async fn review(
        &self,
        actor: &Actor,
        request: &ReviewRequest,
        discard: bool,
    ) -> Result<Reviewed> {
        let reason = required(Some(&request.reason))?;
        if request.selector.state != ReplayState::DeadLettered {
            return Err(Error::invalid(
                "selector.state: only dead letters are reviewed",
            ));
        }
        let selection = self.replay_of(request.selector.clone(), request.group.clone());
        let mut selector = self.selection(actor, &selection).await?.selector;
        selector.as_of = selector.as_of.into_iter().chain(request.as_of).min();
        let review = Review {
            selector: &selector,
            discard,
            author: &actor.author(),
            reason,
        };
        Ok(self.context.store.review(&review).await?)
    }

    pub async fn decide(
        &self,
        actor: &Actor,
        id: i64,
        approved: bool,
        reason: Option<&str>,
    ) -> Result<Hold> {
        let reason = if approved {
            given(reason)?
        } else {
            Some(required(reason)?)
        };
        match self
            .context
            .store
            .decide_hold(id, approved, &actor.author(), reason)
            .await?
        {
            Some(was) if was != "held" => {
                Err(Error::conflict(format!("hold {id} is already {was}")))
            }
            _ => self.reader(actor).hold(id).await,
        }
    }
}
