//! `hookline events`.

use super::Client;
use super::list::{List, Notes};
use super::print::{self, or_none};
use anyhow::Result;
use hookline_admin::words::{counted, instant, undelivered};
use hookline_admin::{Attempt, Delivery, Event, Page, Search, Wait};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Search events, newest first
    List(Box<List>),
    /// Show an event, and its attempts at each target
    Show {
        /// The id of the event, from `events list`
        id: u64,
        /// Print only its body, exactly as it was signed
        #[arg(long)]
        body: bool,
    },
    /// Show all events of an event's entity, oldest first, and what each target answered
    Timeline {
        /// The id of any of its events
        id: i64,
    },
}

impl Args {
    pub async fn run(self, client: &Client) -> Result<()> {
        match self.command {
            Command::List(list) => {
                let head = [
                    "ID",
                    "RECEIVED",
                    "TOPIC",
                    "RECORD",
                    "ACCOUNT",
                    "WEBHOOK ID",
                    "DELIVERIES",
                ];
                list.limit
                    .print(client, "events", list.search, head, row)
                    .await
            }
            Command::Timeline { id } => timeline(client, id).await,
            Command::Show { id, body: true } => {
                print::body(&client.download(&format!("events/{id}/body")).await?)
            }
            Command::Show { id, .. } => {
                client.show(&client.get(&format!("events/{id}")).await?, text)
            }
        }
    }
}

async fn timeline(client: &Client, id: i64) -> Result<()> {
    let mut search = Search {
        entity_of: Some(id),
        limit: Some(500),
        ..Search::default()
    };
    let (mut events, mut notes) = (Vec::new(), Notes::start());
    loop {
        let mut page: Page<Event> = client.query("events", &search).await?;
        notes.add(&mut page);
        events.extend(page.items);
        search.before = page.next.map(|id| id.parse()).transpose()?;
        if search.before.is_none() {
            break;
        }
    }
    notes.print();
    events.reverse();
    events.sort_by_key(|event| event.received_at);
    client.show(&events, |events| {
        Vec::from_iter(events.iter().map(text)).join("\n\n")
    })
}

fn row(event: Event) -> [String; 7] {
    let each: Vec<_> = event
        .deliveries
        .iter()
        .map(|it| format!("{}={}", it.target, it.standing()))
        .collect();
    let deliveries = undelivered(&event).map_or(each.join(" "), String::from);
    [
        event.id,
        instant(event.received_at),
        event.topic,
        or_none(event.record),
        event.account,
        event.webhook_id,
        deliveries,
    ]
}

fn text(event: &Event) -> String {
    let fields = print::fields(&[
        ("Event", &event.id),
        ("Webhook id", &event.webhook_id),
        ("Source", &format!("{} ({})", event.source, event.origin)),
        ("Topic", &event.topic),
        ("Record", &or_none(event.record.as_ref())),
        ("Account", &event.account),
        ("Received", &instant(event.received_at)),
        (
            "Body",
            &format!(
                "{}, SHA-256 {}",
                counted(event.body_size, "byte"),
                event.body_sha256
            ),
        ),
        ("Status", &or_none(undelivered(event))),
        ("Conflicts with", &or_none(event.conflicts_with.as_ref())),
        ("Item of", &or_none(event.item_of.as_ref())),
        ("Items", &event.items.join(" ")),
    ]);
    event
        .deliveries
        .iter()
        .map(delivery)
        .fold(fields, |text, more| text + "\n" + &more)
}

fn wait(wait: &Wait) -> String {
    let mut text = wait.explanation.clone();
    if let Some(since) = wait.since {
        text += &format!(", since {}", instant(since));
    }
    if let Some(until) = wait.until {
        text += &format!(", until {}", instant(until));
    }
    text
}

fn delivery(delivery: &Delivery) -> String {
    let waits = Vec::from_iter(delivery.waits.iter().map(wait));
    let waits = (!waits.is_empty()).then(|| waits.join("; "));
    let fields = print::fields(&[
        ("Target", &delivery.target),
        ("Status", delivery.standing()),
        ("Reason", &or_none(delivery.reason.as_ref())),
        ("Note", &or_none(delivery.note.as_ref())),
        ("Waits for", &or_none(waits)),
        ("Dead letter", &or_none(delivery.dead_letter_id.as_ref())),
        ("Hold", &or_none(delivery.hold_id.as_ref())),
    ]);
    fields + &attempts(&delivery.attempts)
}

pub fn attempts(attempts: &[Attempt]) -> String {
    let rows = attempts.iter().map(|it| {
        let result = it.error.as_ref().or(it.answer.as_ref());
        [
            instant(it.at),
            or_none(it.status),
            format!("{}ms", it.took_ms),
            or_none(it.replay.as_ref()),
            or_none(result),
        ]
    });
    let table = print::table(["ATTEMPT", "STATUS", "TOOK", "REPLAY", "RESULT"], rows);
    table
        .lines()
        .filter(|_| !attempts.is_empty())
        .map(|line| format!("  {line}\n"))
        .collect()
}
