//! `hookline dlq replay` and `hookline replays`.

use super::cluster::{Cluster, classify};
use super::print::{self, Ticker, or_none};
use super::{Client, list::Limit, selector::Selector};
use anyhow::{Context, Result, bail};
use hookline_admin::words::{instant, number};
use hookline_admin::{Progress, ReplayRequest, Search, Steer, replay_name};
use hookline_crds::{DeadLetterReplay, RateLimit, ReplayState};
use kube::ResourceExt;
use kube::api::Patch;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

#[derive(clap::Args)]
pub struct Start {
    #[command(flatten)]
    selector: Selector,
    /// DeadLettered, Delivered, Skipped, Unrouted or Conflict
    #[arg(long, default_value = "DeadLettered", value_parser = parse_state)]
    state: ReplayState,
    /// Count the selection and show a sample, and send nothing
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
    /// Use new idempotency keys, so that a target that deduplicates takes a correction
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
        let request =
            ReplayRequest { name: Some(name.clone()), spec, group: None, reason: self.reason };
        if !self.dry_run {
            self.selector.confirm(client, "replay", &request).await?;
        }
        // A dry run changes nothing, so it leaves no object behind.
        let replay: Progress = match client.cluster.as_ref().filter(|_| !self.dry_run) {
            Some(cluster) => {
                let uid = create(cluster, &name, request, &client.actor).await?;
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

/// Returns the object's UID.
async fn create(
    cluster: &Cluster,
    name: &str,
    request: ReplayRequest,
    actor: &str,
) -> Result<String> {
    let mut object = DeadLetterReplay::new(name, request.spec);
    let notes = object.annotations_mut();
    notes.insert("hookline.dev/requested-by".into(), actor.into());
    notes.extend(request.reason.map(|reason| ("hookline.dev/reason".into(), reason)));
    let object = cluster.replays().create(&<_>::default(), &object).await.map_err(classify)?;
    eprintln!("Created DeadLetterReplay {name}.");
    object.uid().context("the cluster gave the replay no UID")
}

async fn follow(client: &Client, mut replay: Progress) -> Result<()> {
    let name = replay.name.clone();
    if !replay.dry_run && replay.finished_at.is_none() {
        let stop = client.command(&format!("replays stop {name}"));
        eprintln!("The replay goes on if you leave. To stop it: {stop}");
    }
    let mut ticker = Ticker::start();
    while replay.finished_at.is_none() {
        ticker.show(&match &*phase(&replay) {
            "Pending" => "Pending: waiting for a worker to fix the selection".into(),
            phase => format!(
                "{phase}: {} of {}, {} failed",
                number(replay.ended()),
                number(replay.matched),
                replay.failed
            ),
        });
        replay = client.poll(&path(&replay.uid)).await?;
    }
    drop(ticker);
    client.show(&replay, text)?;
    if replay.phase == "Failed" {
        bail!("replay {name} failed: {}", replay.message.unwrap_or_default());
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List replays, newest first
    List(Limit),
    /// Show how far a replay has come
    Show {
        name: String,
        /// Follow it to its end
        #[arg(long)]
        wait: bool,
    },
    /// Pause a replay
    Suspend { name: String },
    /// Let a paused replay go on
    Resume { name: String },
    /// End a replay, and leave the rest untouched
    Stop { name: String },
}

impl Args {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self.command {
            Command::List(limit) => {
                let head =
                    ["NAME", "CREATED", "PHASE", "MATCHED", "SUCCEEDED", "FAILED", "SKIPPED"];
                limit.print(client, "replays", Search::default(), head, row).await
            }
            Command::Show { name, wait: true } => {
                follow(client, client.get(&path(&name)).await?).await
            }
            Command::Show { name, .. } => client.show(&client.get(&path(&name)).await?, text),
            Command::Suspend { name } => steer(client, &name, Steer::Suspend).await,
            Command::Resume { name } => steer(client, &name, Steer::Resume).await,
            Command::Stop { name } => steer(client, &name, Steer::Stop).await,
        }
    }
}

async fn steer(client: &Client, name: &str, action: Steer) -> Result<()> {
    let mut replay: Progress = client.get(&path(name)).await?;
    let (path, suspend) = (path(&replay.uid), action == Steer::Suspend);
    let Some(cluster) = client.cluster.as_ref().filter(|_| replay.has_resource()) else {
        return client.show(&client.post(&format!("{path}/{}", action.as_str()), &()).await?, text);
    };
    if action == Steer::Stop {
        cluster.replays().delete(&replay.name, &<_>::default()).await.map_err(classify)?;
    } else {
        let patch = Patch::Merge(json!({"spec": {"suspend": suspend}}));
        cluster.replays().patch(&replay.name, &<_>::default(), &patch).await.map_err(classify)?;
    }
    let mut ticker = Ticker::start();
    while replay.finished_at.is_none() && (action == Steer::Stop || replay.suspended != suspend) {
        ticker.show("Waiting for the operator");
        replay = client.poll(&path).await?;
    }
    drop(ticker);
    client.show(&replay, text)
}

fn path(name: &str) -> String {
    format!("replays/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

fn phase(replay: &Progress) -> String {
    match replay.finished_at {
        None if replay.suspended => "Suspended".into(),
        _ if replay.dry_run && replay.phase != "Pending" => format!("{} (dry run)", replay.phase),
        _ => replay.phase.clone(),
    }
}

fn row(it: Progress) -> [String; 7] {
    let [matched, succeeded, failed, skipped] =
        [it.matched, it.succeeded, it.failed, it.skipped].map(number);
    [it.name.clone(), instant(it.created_at), phase(&it), matched, succeeded, failed, skipped]
}

fn text(replay: &Progress) -> String {
    let count = |count| or_none((!replay.dry_run).then(|| number(count)));
    let fields = print::fields(&[
        ("Replay", &replay.name),
        ("Phase", &phase(replay)),
        ("Matched", &number(replay.matched)),
        ("Succeeded", &count(replay.succeeded)),
        ("Failed", &count(replay.failed)),
        ("Skipped", &count(replay.skipped)),
        ("Message", &or_none(replay.message.as_ref())),
    ]);
    if !replay.dry_run || replay.sample.is_empty() {
        return fields;
    }
    let rows = replay.sample.iter();
    let rows = rows.map(|it| {
        [it.event_id.clone(), instant(it.received_at), it.topic.clone(), it.target.clone()]
    });
    fields + "\n" + &print::table(["EVENT", "RECEIVED", "TOPIC", "TARGET"], rows)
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
    let per = if per.starts_with(char::is_alphabetic) { format!("1{per}") } else { per.into() };
    hookline_pipeline::parse_duration(&per)?;
    Ok(RateLimit { requests: requests.parse().or(Err("expected a rate such as 50/1s"))?, per })
}
