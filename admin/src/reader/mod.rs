//! The one way to what payloads hold, and to the errors, answers and calls that may quote them.
//!
//! A [`Reader`] gives each caller as much as their [`Sight`] allows. The store's methods that give
//! more are refused elsewhere in this crate, by its `clippy.toml`.

#![allow(clippy::disallowed_methods)]

mod bodies;
mod event;
mod hold;
mod lists;
mod mask;
mod replays;

pub use bodies::ShownBody;

use crate::Admin;
use crate::actor::{Actor, Sight};
use crate::error::Result;
use hookline_access::Permission;
use hookline_health::{Health, SpoolHealth};
use hookline_pipeline::Pipeline;
use hookline_store::Store;
use std::sync::Arc;

pub struct Reader<'a> {
    admin: &'a Admin,
    actor: &'a Actor,
    sight: Sight,
    store: &'a Store,
    pipeline: Arc<Pipeline>,
}

impl Admin {
    pub fn reader<'a>(&'a self, actor: &'a Actor) -> Reader<'a> {
        Reader {
            admin: self,
            actor,
            sight: actor.sight(),
            store: &self.context.store,
            pipeline: self.context.pipeline(),
        }
    }
}

impl Reader<'_> {
    fn sees_all(&self) -> bool {
        self.sight == Sight::Whole
    }

    /// A filter tells what it tests, so it needs the right to see that.
    fn allow_filters(&self, tests_payloads: bool, tests_errors: bool) -> Result<()> {
        if tests_payloads {
            self.actor.require(Permission::Search)?;
        }
        if tests_errors {
            self.actor.require(Permission::ReadPayloads)?;
        }
        Ok(())
    }

    /// Without Postgres there are no figures, but the error tells how the spool is doing.
    pub async fn health(&self) -> Result<Health> {
        let health = hookline_health::read(self.store, &self.pipeline);
        let (health, spool) = tokio::join!(health, SpoolHealth::of(&self.admin.context));
        let mut health = health.map_err(|error| {
            let mut error = crate::error::Error::from(error);
            error.1 += &format!(". {}", spool.describe());
            error
        })?;
        if !self.sees_all() {
            mask::health(&mut health);
        }
        Ok(health.with_spool(&spool))
    }

    pub async fn status(&self) -> Result<crate::Status> {
        Ok(crate::Status::of(&self.pipeline, &self.health().await?))
    }
}
