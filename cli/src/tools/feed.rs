//! What `diff` and `listen` have in common: stored events, and the rules that are running.

use super::Client;
use crate::input::compile_rules;
use anyhow::{Context, Result};
use hookline_admin::{FedEvent, FeedPurpose, FeedRequest};
use hookline_pipeline::Pipeline;
use hookline_pipeline::manifest::Manifest;
use hookline_store::Parcel;
use serde_json::Value;

#[derive(Clone, clap::Args)]
pub struct Filters {
    /// A topic, or a pattern such as orders/*
    #[arg(long)]
    topic: Option<String>,
    /// A source's name
    #[arg(long)]
    source: Option<String>,
    /// A shop or account
    #[arg(long)]
    account: Option<String>,
}

impl Filters {
    pub fn request(self, purpose: FeedPurpose) -> FeedRequest {
        FeedRequest {
            purpose,
            after: None,
            topic: self.topic,
            source: self.source,
            account: self.account,
            since: None,
            until: None,
        }
    }
}

pub async fn running_rules(client: &Client) -> Result<Pipeline> {
    let resource: Value = client.get("rules").await?;
    let compiled = Manifest::parse(&resource.to_string())
        .map_err(Into::into)
        .and_then(compile_rules);
    compiled
        .context("cannot read the running spec: use the version of hookline that the pipeline runs")
}

pub fn parcel_of(event: FedEvent) -> Result<Parcel> {
    event
        .into_parcel()
        .context("the admin API has sent a malformed event")
}
