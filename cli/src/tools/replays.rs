//! `hookline replays`.

use super::print::{self, Ticker, or_none};
use super::{Client, cluster::classify, list::Limit, preview};
use anyhow::{Result, bail};
use hookline_admin::words::{decimal, instant, number};
use hookline_admin::{Progress, Search, Steer};
use kube::api::Patch;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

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
        /// The replay's name
        name: String,
        /// Follow it to its end
        #[arg(long)]
        wait: bool,
    },
    /// Pause a replay
    Suspend {
        /// The replay's name
        name: String,
    },
    /// Let a paused replay go on
    Resume {
        /// The replay's name
        name: String,
    },
    /// End a replay, and leave the rest untouched
    Stop {
        /// The replay's name
        name: String,
    },
    /// Replay what a failed or stopped replay left untouched, without what failed in it
    Continue {
        /// The replay's name
        name: String,
    },
}

impl Args {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self.command {
            Command::List(limit) => {
                let head = [
                    "NAME",
                    "CREATED",
                    "PHASE",
                    "MATCHED",
                    "SUCCEEDED",
                    "FAILED",
                    "SKIPPED",
                ];
                limit
                    .print(client, "replays", Search::default(), head, row)
                    .await
            }
            Command::Show { name, wait: true } => {
                follow(client, client.get(&path(&name)).await?).await
            }
            Command::Show { name, .. } => client.show(&client.get(&path(&name)).await?, text),
            Command::Suspend { name } => steer(client, &name, Steer::Suspend).await,
            Command::Resume { name } => steer(client, &name, Steer::Resume).await,
            Command::Stop { name } => steer(client, &name, Steer::Stop).await,
            Command::Continue { name } => {
                let path = format!("{}/{}", path(&name), Steer::Continue.as_str());
                follow(client, client.post(&path, &()).await?).await
            }
        }
    }
}

async fn steer(client: &Client, name: &str, action: Steer) -> Result<()> {
    let mut replay: Progress = client.get(&path(name)).await?;
    let (path, suspend) = (path(&replay.uid), action == Steer::Suspend);
    let Some(cluster) = client.cluster.as_ref().filter(|_| replay.has_resource()) else {
        return client.show(
            &client
                .post(&format!("{path}/{}", action.as_str()), &())
                .await?,
            text,
        );
    };
    if action == Steer::Stop {
        cluster
            .replays()
            .delete(&replay.name, &<_>::default())
            .await
            .map_err(classify)?;
    } else {
        let patch = Patch::Merge(json!({"spec": {"suspend": suspend}}));
        cluster
            .replays()
            .patch(&replay.name, &<_>::default(), &patch)
            .await
            .map_err(classify)?;
    }
    if client.credentials.is_proved().await {
        let record = format!("{path}/{}/record", action.as_str());
        if let Err(error) = client.post::<()>(&record, &()).await {
            eprintln!("The change is made, but the audit log lacks your name: {error:#}");
        }
    }
    let mut ticker = Ticker::start();
    while replay.finished_at.is_none() && (action == Steer::Stop || replay.suspended != suspend) {
        ticker.show("Waiting for the operator");
        replay = client.poll(&path).await?;
    }
    drop(ticker);
    client.show(&replay, text)
}

pub async fn follow(client: &Client, mut replay: Progress) -> Result<()> {
    let name = replay.name.clone();
    if !replay.dry_run && replay.finished_at.is_none() {
        let stop = client.command(&format!("replays stop {name}"));
        eprintln!("The replay goes on if you leave. To stop it: {stop}");
    }
    let mut ticker = Ticker::start();
    while replay.finished_at.is_none() {
        ticker.show(&match &*phase(&replay) {
            "Pending" => "Pending: waiting for a worker to fix the selection".into(),
            phase if !replay.waits_for.is_empty() => format!(
                "{phase}: {} of {}, waiting for {}",
                number(replay.ended()),
                number(replay.matched),
                replay.waiting()
            ),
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
    if replay.rest > 0 {
        let command = client.command(&format!("replays continue {name}"));
        eprintln!("To replay the other {}: {command}", number(replay.rest));
    }
    if replay.stopped {
        bail!("replay {name} was stopped");
    } else if replay.phase == "Failed" {
        bail!(
            "replay {name} failed: {}",
            replay.message.unwrap_or_default()
        );
    }
    Ok(())
}

pub fn path(name: &str) -> String {
    format!("replays/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

fn phase(replay: &Progress) -> String {
    match replay.standing() {
        phase if replay.dry_run && phase != "Pending" => format!("{phase} (dry run)"),
        phase => phase.into(),
    }
}

fn row(it: Progress) -> [String; 7] {
    let [matched, succeeded, failed, skipped] =
        [it.matched, it.succeeded, it.failed, it.skipped].map(number);
    [
        it.name.clone(),
        instant(it.created_at),
        phase(&it),
        matched,
        succeeded,
        failed,
        skipped,
    ]
}

pub fn text(replay: &Progress) -> String {
    let count = |count| or_none((!replay.dry_run).then(|| number(count)));
    let requester = replay.requested_by.as_ref();
    let requester = requester.map(|name| format!("{name} (unverified)"));
    let requester = replay.person.clone().or(requester);
    let rate = replay.per_second.map(|it| decimal(it) + " a second");
    let failures = Vec::from_iter(replay.failures.iter().map(|it| &*it.dead_letter_id));
    let fields = print::fields(&[
        ("Replay", &replay.name),
        ("Phase", &phase(replay)),
        ("Selection", &or_none(replay.selection.as_ref())),
        ("Requested by", &or_none(requester)),
        ("Reason", &or_none(replay.reason.as_ref())),
        ("Rate limit", &or_none(rate)),
        ("Waits for", &replay.waiting()),
        ("Matched", &number(replay.matched)),
        ("Succeeded", &count(replay.succeeded)),
        ("Failed", &count(replay.failed)),
        ("Dead letters", &failures.join(", ")),
        ("Skipped", &count(replay.skipped)),
        ("Message", &or_none(replay.message.as_ref())),
    ]);
    let fields = fields + &preview::totals(&replay.totals);
    if !replay.dry_run || replay.sample.is_empty() {
        return fields;
    }
    let rows = replay.sample.iter();
    let rows = rows.map(|it| {
        [
            it.event_id.clone(),
            instant(it.received_at),
            it.topic.clone(),
            it.target.clone(),
        ]
    });
    fields + "\n" + &print::table(["EVENT", "RECEIVED", "TOPIC", "TARGET"], rows)
}
