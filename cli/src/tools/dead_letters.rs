//! `hookline dlq`.

use super::list::{List, Notes};
use super::print::{self, Ticker, or_none};
use super::{Client, events::attempts, selector::Selector, start_replay::Start};
use anyhow::Result;
use hookline_admin::words::{ago, approximate, instant, number, reviewed};
use hookline_admin::{Cause, DeadLetter, ReplayRequest, ReviewRequest, Reviewed, Search};
use hookline_crds::ReplayState;
use hookline_store::admin::fixed_text;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    search: Search,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List dead letters, newest first; by default those pending review or being replayed
    List(List),
    /// Show a dead letter and its attempts
    Show {
        /// The dead letter's id
        id: u64,
        /// Print only its event's body
        #[arg(long)]
        body: bool,
    },
    /// Send dead letters, or other stored events, again
    Replay(Start),
    /// Give up on dead letters
    Discard(Review),
    /// Mark dead letters as dealt with in another way
    Resolve(Review),
}

#[derive(clap::Args)]
struct Review {
    #[command(flatten)]
    selector: Selector,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

impl Args {
    pub async fn run(self, client: &Client) -> Result<()> {
        let Some(command) = self.command else {
            return causes(client, self.search).await;
        };
        if self.search != Search::default() {
            // Ignored, they would widen a replay or a discard.
            return Err(super::Exit::Usage.because("filters go after the subcommand"));
        }
        match command {
            Command::List(list) => {
                let head = [
                    "ID", "EVENT", "FAILED", "TARGET", "TOPIC", "RECORD", "STATUS", "ATTEMPTS",
                    "ERROR",
                ];
                list.limit
                    .print(client, "dead-letters", list.search, head, row)
                    .await
            }
            Command::Show { id, body } => {
                let letter: DeadLetter = client.get(&format!("dead-letters/{id}")).await?;
                match body {
                    true => print::body(
                        &client
                            .download(&format!("events/{}/body", letter.event_id))
                            .await?,
                    ),
                    false => client.show(&letter, text),
                }
            }
            Command::Replay(start) => start.run(client).await,
            Command::Discard(review) => review.run(client, "discard", "Discarded").await,
            Command::Resolve(review) => review.run(client, "resolve", "Resolved").await,
        }
    }
}

async fn causes(client: &Client, search: Search) -> Result<()> {
    const MOST: usize = 500;
    let search = Search {
        limit: Some(MOST),
        ..search
    };
    let causes: Vec<Cause> = client.query("dead-letters/causes", &search).await?;
    client.show(&causes, |causes| {
        let Some(largest) = causes.first() else {
            return "No dead letters.\n".into();
        };
        let rows = causes.iter().map(|it| {
            let (first, last) = (ago(it.first_seen), ago(it.last_seen));
            [
                approximate(it.count, it.estimated),
                it.target.clone(),
                it.reason.clone(),
                first,
                last,
                it.example.clone(),
                it.cause.clone(),
            ]
        });
        let table = print::table(
            [
                "COUNT", "TARGET", "REASON", "FIRST", "LAST", "EXAMPLE", "CAUSE",
            ],
            rows,
        );
        let show = client.command(&format!("dlq show {}", largest.example));
        // The canary could otherwise be one whose cause has not been fixed.
        let mixed = causes[1..].iter().any(|it| it.target == largest.target);
        let narrow =
            fixed_text(&largest.cause).filter(|_| mixed && search.error_contains.is_none());
        let filters = search
            .selecting()
            .chain(narrow.map(|text| ("error-contains", text)));
        let flags = filters.map(|(name, value)| format!(" --{name}={}", print::quoted(value)));
        let flags = String::from_iter(flags);
        let replay = client.command(&format!("dlq replay --target {}{flags}", largest.target));
        table + &print::lines(&format!("\nLook at one:  {show}\nAfter a fix:  {replay}"))
    })?;
    if causes.len() == MOST {
        eprintln!("These are the {MOST} largest groups.");
    }
    if search.find.is_some() {
        // Only a list says how complete the search index is.
        let first = Search {
            limit: Some(1),
            ..search
        };
        let mut notes = Notes::start();
        notes.add::<DeadLetter>(&mut client.query("dead-letters", &first).await?);
        notes.print();
    }
    Ok(())
}

fn row(it: DeadLetter) -> [String; 9] {
    let attempts = it.attempts.len().to_string();
    [
        it.id,
        it.event_id,
        instant(it.failed_at),
        it.target,
        it.topic,
        or_none(it.record),
        it.status,
        attempts,
        it.error,
    ]
}

fn text(letter: &DeadLetter) -> String {
    let fields = print::fields(&[
        ("Dead letter", &letter.id),
        ("Status", &letter.status),
        ("Note", &or_none(letter.note.as_ref())),
        ("Event", &letter.event_id),
        ("Webhook id", &letter.webhook_id),
        ("Topic", &letter.topic),
        ("Record", &or_none(letter.record.as_ref())),
        ("Account", &letter.account),
        ("Target", &letter.target),
        ("Received", &instant(letter.received_at)),
        ("Failed", &instant(letter.failed_at)),
        ("Reason", &letter.reason),
        ("Error", &letter.error),
    ]);
    fields + &attempts(&letter.attempts)
}

impl Review {
    async fn run(self, client: &Client, verb: &str, done: &str) -> Result<()> {
        let spec = self
            .selector
            .spec(client, ReplayState::DeadLettered)
            .await?;
        let selection = ReplayRequest {
            name: None,
            spec,
            group: None,
            reason: None,
        };
        let preview = self
            .selector
            .confirm_review(client, verb, &selection)
            .await?;
        let request = ReviewRequest {
            selector: selection.spec.selector,
            group: None,
            as_of: Some(preview.as_of),
            reason: self.reason,
        };
        let (path, mut ticker) = (format!("dead-letters/{verb}"), Ticker::start());
        // Later steps would count what the earlier ones have changed as left alone.
        let mut total: Reviewed = client.post(&path, &request).await?;
        while total.more {
            let (changed, matched) = (number(total.changed), number(preview.matched));
            ticker.show(&format!("{done} {changed} of {matched}"));
            let step: Reviewed = client.post(&path, &request).await?;
            total.changed += step.changed;
            total.more = step.more;
        }
        drop(ticker);
        let result = serde_json::json!({"changed": total.changed, "leftAlone": total.left_alone});
        client.show(&result, |_| {
            reviewed(done, total.changed, &total.left_alone) + "\n"
        })
    }
}
