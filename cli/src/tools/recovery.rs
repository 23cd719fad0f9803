//! `hookline backfill` and `hookline erase`.

use super::Client;
use super::print::{self, Ticker};
use crate::output::printable;
use anyhow::{Result, bail};
use hookline_admin::words::{counted, number};
use hookline_admin::{BackfillRequest, Erasure, ErasureRequest, parse_time};
use jiff::Timestamp;

#[derive(clap::Args)]
pub struct Backfill {
    /// A source that has `backfill` in its spec
    #[arg(long, value_name = "NAME")]
    source: String,
    /// What has changed since: 4h, 2027-01-01T10:00:00Z [default: since the last run]
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
}

impl Backfill {
    pub async fn run(self, client: &Client) -> Result<()> {
        let request = BackfillRequest {
            source: self.source,
            since: self.since,
        };
        let mut run: hookline_admin::Backfill = client.post("backfills", &request).await?;
        let mut ticker = Ticker::start();
        while run.finished_at.is_none() {
            ticker.show(&progress(run.started_at, run.checked, "record"));
            run = client.poll(&format!("backfills/{}", run.id)).await?;
        }
        drop(ticker);
        let lost = run
            .missing_subscriptions
            .iter()
            .map(|topic| format!("the subscription to {topic} is gone"));
        for warning in run.warnings.iter().cloned().chain(lost) {
            eprintln!("warning: {}", printable(&warning));
        }
        client.show(&run, |run| {
            format!(
                "Checked {}, and added {} missing.\n",
                counted(run.checked, "record"),
                number(run.missing)
            )
        })?;
        if let Some(error) = run.error {
            bail!("the backfill is incomplete: {error}");
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Erase {
    /// The shop or account
    #[arg(long, value_name = "SHOP")]
    account: String,
    /// Only this customer, by id or email address
    #[arg(long, value_name = "ID")]
    customer: Option<String>,
    /// Only count what would go
    #[arg(long)]
    dry_run: bool,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Erase {
    pub async fn run(self, client: &Client) -> Result<()> {
        if !self.dry_run && !self.yes {
            let what = removed(&self.erase(client, true).await?);
            print::confirm(
                &format!("This will erase {what} of {} for good.", self.account),
                false,
            )?;
        }
        let verb = if self.dry_run {
            "Would erase"
        } else {
            "Erased"
        };
        client.show(&self.erase(client, self.dry_run).await?, |it| {
            format!("{verb} {}.\n", removed(it))
        })
    }

    async fn erase(&self, client: &Client, dry_run: bool) -> Result<Erasure> {
        let request = ErasureRequest {
            account: self.account.clone(),
            customer: self.customer.clone(),
            reason: self.reason.clone(),
            dry_run,
        };
        let mut erasure: Erasure = client.post("erasures", &request).await?;
        let mut ticker = Ticker::start();
        while erasure.finished_at.is_none() {
            ticker.show(&match erasure.unreadable {
                0 => progress(erasure.started_at, erasure.checked, "event"),
                count => format!("{}. The erasure waits for it", needs_key(count)),
            });
            erasure = client.poll(&format!("erasures/{}", erasure.id)).await?;
        }
        drop(ticker);
        if erasure.unreadable > 0 {
            eprintln!(
                "{}. The count may be too low.",
                needs_key(erasure.unreadable)
            );
        }
        Ok(erasure)
    }
}

fn needs_key(count: u64) -> String {
    let requests = counted(count, "request");
    format!("{requests} cannot be read without an encryption key that `hookline status` names")
}

fn progress(started_at: Option<Timestamp>, checked: u64, noun: &str) -> String {
    started_at.map_or("Waiting for a worker".into(), |_| {
        format!("Checked {}", counted(checked, noun))
    })
}

fn removed(erasure: &Erasure) -> String {
    let events = counted(erasure.removed.get("event").copied().unwrap_or(0), "event");
    let others = erasure
        .removed
        .iter()
        .filter(|(kind, count)| *kind != "event" && **count > 0);
    let others: Vec<_> = others
        .map(|(kind, count)| format!("{kind}: {}", number(*count)))
        .collect();
    if others.is_empty() {
        events
    } else {
        printable(&format!("{events} ({})", others.join(", ")))
    }
}
