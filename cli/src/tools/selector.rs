//! The flags that select what to replay, discard or resolve.

use super::{Client, Exit, preview, print};
use anyhow::{Result, bail};
use hookline_admin::words::counted;
use hookline_admin::{DeadLetter, Preview, ReplayRequest, parse_time};
use hookline_crds::{DeadLetterReplaySpec, PipelineRef, ReplaySelector, ReplayState};
use jiff::Timestamp;
use std::io::{IsTerminal, stdin};

#[derive(clap::Args)]
pub struct Selector {
    /// Of dead letters, or in another state, of events [default: all that the flags match]
    #[arg(value_name = "ID")]
    ids: Vec<u64>,
    /// Topics, or patterns such as orders/*
    #[arg(long, alias = "topics", value_delimiter = ',')]
    topic: Vec<String>,
    /// Targets
    #[arg(long, alias = "targets", value_delimiter = ',')]
    target: Vec<String>,
    /// Sources
    #[arg(long, alias = "sources", value_delimiter = ',')]
    source: Vec<String>,
    /// Shops or accounts
    #[arg(long, alias = "accounts", value_delimiter = ',')]
    account: Vec<String>,
    /// What was alive, from receipt to last attempt, at or after this: 4h, 2027-01-01T10:00:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// What was alive before this
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Timestamp>,
    /// Text in the last error, in any case
    #[arg(long, alias = "error", value_name = "TEXT")]
    error_contains: Option<String>,
    /// An order number, id, email address, phone number, webhook id or other lookup
    #[arg(long, value_name = "TEXT")]
    find: Option<String>,
    /// A CEL condition on each event
    #[arg(long = "where", value_name = "CEL")]
    condition: Option<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Selector {
    /// A replay of the selection with every default.
    pub async fn spec(&self, client: &Client, state: ReplayState) -> Result<DeadLetterReplaySpec> {
        let selector = ReplaySelector {
            state,
            topics: self.topic.clone(),
            since: self.since.map(|time| time.to_string()),
            until: self.until.map(|time| time.to_string()),
            as_of: None,
            targets: self.target.clone(),
            sources: self.source.clone(),
            accounts: self.account.clone(),
            ids: self.ids.iter().map(u64::to_string).collect(),
            error_contains: self.error_contains.clone(),
            find: self.find.clone(),
            condition: self.condition.clone(),
        };
        let PipelineRef { name } = client.get("pipeline").await?;
        Ok(DeadLetterReplaySpec {
            selector,
            ..DeadLetterReplaySpec::new(name)
        })
    }

    /// Shows what a replay would do, and has the person agree to it.
    pub async fn confirm_replay(
        &self,
        client: &Client,
        request: &ReplayRequest,
    ) -> Result<Preview> {
        // Payloads are for a person who decides, not for a script's log.
        let shows_calls = self.asks() && stdin().is_terminal();
        let path = format!("previews?withoutCalls={}", !shows_calls);
        let preview: Preview = client.post(&path, request).await?;
        eprint!("{}", preview::totals(&preview.totals));
        if shows_calls {
            eprintln!("{}", preview::calls(&preview.calls));
        }
        if let Some(name) = &preview.running {
            eprintln!("Replay {name} has the same selection, and has not ended.");
        }
        self.confirm(client, "replay", request, preview).await
    }

    /// Counts the dead letters, and has the person agree to `verb` them.
    pub async fn confirm_review(
        &self,
        client: &Client,
        verb: &str,
        request: &ReplayRequest,
    ) -> Result<Preview> {
        let counted = client.post("previews?countOnly=true", request).await?;
        self.confirm(client, verb, request, counted).await
    }

    /// Whoever names one entry needs no asking.
    fn asks(&self) -> bool {
        !self.yes && self.ids.len() != 1
    }

    async fn confirm(
        &self,
        client: &Client,
        verb: &str,
        request: &ReplayRequest,
        preview: Preview,
    ) -> Result<Preview> {
        let dead = request.spec.selector.state == ReplayState::DeadLettered;
        if dead && preview.matched < self.ids.len() as u64 {
            for id in &self.ids {
                let DeadLetter { status, .. } = client.get(&format!("dead-letters/{id}")).await?;
                if status != "pending_review" {
                    bail!("dead letter {id} is already {status}");
                }
            }
        }
        if preview.totals.is_empty() && !self.ids.is_empty() {
            return Err(Exit::NotFound.because("nothing matches both these ids and the flags"));
        } else if preview.matched > 0 {
            let what = counted(preview.matched, if dead { "dead letter" } else { "event" });
            let pipeline = &request.spec.pipeline_ref.name;
            print::confirm(
                &format!("This will {verb} {what} of pipeline {pipeline}."),
                !self.asks(),
            )?;
        }
        Ok(preview)
    }
}
