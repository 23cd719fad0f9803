//! `hookline audit`.

use super::print::{self, or_none};
use super::{Client, list::Limit};
use anyhow::Result;
use hookline_admin::words::{actor, instant};
use hookline_admin::{AuditSearch, CSV_HEAD, Change, Page, csv_line};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    search: AuditSearch,
    #[command(flatten)]
    limit: Limit,
    /// Print all that match as CSV, for a spreadsheet
    #[arg(long, conflicts_with_all = ["limit", "output"])]
    csv: bool,
}

impl Args {
    pub async fn run(self, client: &Client) -> Result<()> {
        if self.csv {
            return print_csv(client, self.search).await;
        }
        let row = |it: Change| {
            let who = actor(&it.actor, it.claimed_name.as_deref());
            [instant(it.at), who, it.sentence, or_none(it.reason)]
        };
        let head = ["TIME", "WHO", "WHAT", "WHY"];
        self.limit
            .print(client, "audit", self.search, head, row)
            .await
    }
}

async fn print_csv(client: &Client, mut search: AuditSearch) -> Result<()> {
    search.limit = Some(500);
    let mut text = String::from(CSV_HEAD);
    loop {
        let page: Page<Change> = client.query("audit", &search).await?;
        text.extend(page.items.into_iter().map(csv_line));
        print::bytes(std::mem::take(&mut text).as_bytes())?;
        search.before = page.next.and_then(|id| id.parse().ok());
        if search.before.is_none() {
            return Ok(());
        }
    }
}
