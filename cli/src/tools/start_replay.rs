//! `hookline dlq replay`.

use super::cluster::{Cluster, classify};
use super::replays::{follow, path, text};
use super::{Client, preview, selector::Selector};
use anyhow::{Context, Result};
use hookline_admin::{Preview, Progress, ReplayRequest, replay_name, words::number};
use hookline_crds::{DeadLetterReplay, RateLimit, ReplayState};
use kube::ResourceExt;

#[derive(clap::Args)]
pub struct Start {
    #[command(flatten)]
    selector: Selector,
    /// DeadLettered, Delivered, Skipped, Unrouted or Conflict
    #[arg(long, default_value = "DeadLettered", value_parser = parse_state)]
    state: ReplayState,
    /// Show what would be sent, skipped and spent, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// So many go first; if one fails, the rest stay untouched [default: 1]
    #[arg(long, value_name = "N")]
    canary_count: Option<u32>,
    /// Halt when more than this share fails [default: 10]
    #[arg(long, value_name = "PERCENT")]
    max_failure_percent: Option<u32>,
    /// The pace, such as 50/1s or 600/m
    #[arg(long, value_name = "RATE", value_parser = parse_rate)]
    rate_limit: Option<RateLimit>,
    /// Send everything to this target instead of its own
    #[arg(long, value_name = "TARGET")]
    to_target: Option<String>,
    /// Use new idempotency keys, so that a target that deduplicates takes a correction;
    /// needs --target or --to-target
    #[arg(long)]
    new_idempotency_key: bool,
    /// Create the replay paused, for `replays resume`
    #[arg(long)]
    suspend: bool,
    /// What a replay of this name has delivered, it never sends again [default: a new name]
    #[arg(long)]
    name: Option<String>,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Return once the replay is created
    #[arg(long)]
    no_wait: bool,
}

impl Start {
    pub async fn run(self, client: &Client) -> Result<()> {
        let mut spec = self.selector.spec(client, self.state).await?;
        spec.dry_run = self.dry_run;
        spec.canary_count = self.canary_count.unwrap_or(spec.canary_count);
        spec.max_failure_percent = self.max_failure_percent.unwrap_or(spec.max_failure_percent);
        spec.rate_limit = self.rate_limit;
        spec.to_target = self.to_target;
        spec.new_idempotency_key = self.new_idempotency_key;
        spec.suspend = self.suspend;
        let name = self.name.unwrap_or_else(replay_name);
        let mut request = ReplayRequest {
            name: Some(name.clone()),
            spec,
            group: None,
            reason: self.reason,
        };
        if !self.dry_run {
            let confirmed = self.selector.confirm_replay(client, &request).await?;
            request.spec.selector.as_of = Some(confirmed.as_of.to_string());
        } else if !client.json {
            return client.show(&client.post("previews", &request).await?, dry_run_text);
        }
        // A dry run changes nothing, so it leaves no object behind.
        let uid = match client.cluster.as_ref().filter(|_| !self.dry_run) {
            Some(cluster) => create(cluster, &name, &request, client).await?,
            None => None,
        };
        let replay: Progress = match uid {
            Some(uid) => {
                let taken_up = client.poll(&path(&uid)).await;
                taken_up
                    .with_context(|| format!("DeadLetterReplay {name} waits for the operator"))?
            }
            None => client.post("replays", &request).await?,
        };
        if self.no_wait || self.suspend {
            client.show(&replay, text)
        } else {
            follow(client, replay).await
        }
    }
}

fn dry_run_text(found: &Preview) -> String {
    let (totals, calls) = (preview::totals(&found.totals), preview::calls(&found.calls));
    format!(
        "{} matched. Nothing was sent.\n{totals}{calls}",
        number(found.matched)
    )
}

/// Returns the object's UID, or `None` for someone who may not create one. Their role may still allow
/// a replay of this one pipeline.
async fn create(
    cluster: &Cluster,
    name: &str,
    request: &ReplayRequest,
    client: &Client,
) -> Result<Option<String>> {
    let mut object = DeadLetterReplay::new(name, request.spec.clone());
    let notes = object.annotations_mut();
    notes.insert("hookline.dev/requested-by".into(), client.actor.clone());
    if client.credentials.is_proved().await {
        notes.insert(hookline_crds::CREATED_BY.into(), client.actor.clone());
    }
    if let Some(reason) = &request.reason {
        notes.insert("hookline.dev/reason".into(), reason.clone());
    }
    let object = match cluster.replays().create(&<_>::default(), &object).await {
        Err(kube::Error::Api(status)) if lacks_right(&status.message) => return Ok(None),
        created => created.map_err(classify)?,
    };
    eprintln!("Created DeadLetterReplay {name}.");
    let uid = object.uid().context("the cluster gave the replay no UID")?;
    Ok(Some(uid))
}

/// An admission policy's refusal is a 403 too, and must stand.
fn lacks_right(refusal: &str) -> bool {
    refusal.contains(r#"cannot create resource "deadletterreplays""#)
}

/// Also as an event's status is spelt, such as `dead_lettered`.
fn parse_state(text: &str) -> Result<ReplayState, String> {
    use ReplayState::*;
    let word = text.replace(['_', '-'], "");
    [DeadLettered, Delivered, Skipped, Unrouted, Conflict]
        .into_iter()
        .find(|state| format!("{state:?}").eq_ignore_ascii_case(&word))
        .ok_or("expected DeadLettered, Delivered, Skipped, Unrouted or Conflict".into())
}

fn parse_rate(text: &str) -> Result<RateLimit, String> {
    let (requests, per) = text.split_once('/').unwrap_or((text, "s"));
    let per = if per.starts_with(char::is_alphabetic) {
        format!("1{per}")
    } else {
        per.into()
    };
    hookline_pipeline::parse_duration(&per)?;
    Ok(RateLimit {
        requests: requests.parse().or(Err("expected a rate such as 50/1s"))?,
        per,
    })
}
