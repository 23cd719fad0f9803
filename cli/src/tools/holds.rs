//! `hookline held`.

use super::print::{self, or_none};
use super::{Client, list::List};
use anyhow::Result;
use hookline_admin::words::{instant, outcome};
use hookline_admin::{Decision, Hold};
use std::io::{IsTerminal, stdin};
use std::time::{Duration, Instant};

/// How long an approval waits to see what becomes of the call.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the calls that wait for a decision, newest first
    List(Box<List>),
    /// Show a held call
    Show {
        /// The hold's id
        id: u64,
        /// Print only its body, exactly as it is sent if approved
        #[arg(long)]
        body: bool,
    },
    /// Let a held call go
    Approve {
        /// The hold's id
        id: u64,
        /// Why, for the record
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// Do not ask, although there is a warning
        #[arg(short, long)]
        yes: bool,
    },
    /// Skip a held call
    Reject {
        /// The hold's id
        id: u64,
        /// Why, for the record
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
}

impl Args {
    pub async fn run(self, client: &Client) -> Result<()> {
        let decide = async |id, verb, reason| {
            client
                .post(&format!("holds/{id}/{verb}"), &Decision { reason })
                .await
        };
        let hold = match self.command {
            Command::List(list) => {
                let head = [
                    "ID", "EVENT", "HELD", "TARGET", "TOPIC", "RECORD", "STATUS", "COST", "REASON",
                ];
                return list
                    .limit
                    .print(client, "holds", list.search, head, row)
                    .await;
            }
            Command::Show { id, body: true } => {
                return print::body(&client.download(&format!("holds/{id}/body")).await?);
            }
            Command::Show { id, .. } => client.get(&format!("holds/{id}")).await?,
            Command::Approve { id, reason, yes } => {
                warn(client, id, yes).await?;
                follow(client, decide(id, "approve", reason).await?).await
            }
            Command::Reject { id, reason } => decide(id, "reject", Some(reason)).await?,
        };
        client.show(&hold, text)
    }
}

/// Only a person at a terminal is asked.
async fn warn(client: &Client, id: u64, yes: bool) -> Result<()> {
    let Hold { warnings, .. } = client.get(&format!("holds/{id}")).await?;
    eprint!("{}", print::lines(&warnings.join("\n")));
    let goes_on = yes || warnings.is_empty() || !stdin().is_terminal();
    print::confirm("Approve it all the same?", goes_on)
}

/// The approval stands even if its outcome cannot be read.
async fn follow(client: &Client, mut hold: Hold) -> Hold {
    let start = Instant::now();
    let is_open = |hold: &Hold| hold.outcome.iter().any(|it| it.status == "pending");
    while is_open(&hold) && start.elapsed() < PATIENCE {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let latest = client.get(&format!("holds/{}", hold.id)).await;
        hold = latest.unwrap_or(hold);
    }
    hold
}

fn row(it: Hold) -> [String; 9] {
    [
        it.id,
        it.event_id,
        instant(it.held_at),
        it.target,
        it.topic,
        or_none(it.record),
        it.status,
        or_none(it.cost),
        it.reason,
    ]
}

fn text(hold: &Hold) -> String {
    print::fields(&[
        ("Hold", &hold.id),
        ("Status", &hold.status),
        ("Warning", &hold.warnings.join(" ")),
        ("Outcome", &or_none(hold.outcome.as_ref().map(outcome))),
        ("Note", &or_none(hold.note.as_ref())),
        ("Event", &hold.event_id),
        ("Topic", &hold.topic),
        ("Record", &or_none(hold.record.as_ref())),
        ("Account", &hold.account),
        (
            "Call",
            &format!(
                "{} {}{}",
                hold.method,
                hold.target,
                or_none(hold.path.as_ref())
            ),
        ),
        ("Headers", &hold.header_list()),
        ("Idempotency key", &or_none(hold.idempotency_key.as_ref())),
        ("Cost", &or_none(hold.cost.as_ref())),
        ("Reason", &hold.reason),
        ("Held", &instant(hold.held_at)),
        ("Decided", &or_none(hold.decided_at.map(instant))),
    ])
}
