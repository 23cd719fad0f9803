//! Following a list through its pages.

use super::{Client, print};
use anyhow::Result;
use hookline_admin::{Page, Search};
use serde::{Serialize, de::DeserializeOwned};

const PAGE: usize = 500;

#[derive(clap::Args)]
pub struct Limit {
    /// The most to list [default: 50, or 1000 as JSON]
    #[arg(long, value_name = "N")]
    limit: Option<std::num::NonZeroUsize>,
    /// List everything
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

#[derive(clap::Args)]
pub struct List {
    #[command(flatten)]
    pub search: Search,
    #[command(flatten)]
    pub limit: Limit,
}

impl Limit {
    /// Prints page by page, so that a long list takes little memory.
    pub async fn print<T: Serialize + DeserializeOwned, const N: usize>(
        &self,
        client: &Client,
        path: &str,
        mut search: Search,
        head: [&str; N],
        row: impl Fn(T) -> [String; N],
    ) -> Result<()> {
        search = search.pinned();
        let usual = if self.all {
            usize::MAX
        } else if client.json {
            1000
        } else {
            50
        };
        let (limit, mut seen, mut rows) = (self.limit.map_or(usual, usize::from), 0, Vec::new());
        loop {
            search.limit = Some((limit - seen).min(PAGE));
            let page: Page<T> = client.query(path, &search).await?;
            for item in page.items {
                if client.json {
                    let lead = if seen == 0 { "[" } else { "," };
                    print::bytes(format!("{lead}\n{}", print::json(&item)).as_bytes())?;
                } else {
                    rows.push(row(item));
                }
                seen += 1;
            }
            search.before = page.next.map(|id| id.parse()).transpose()?;
            let last = search.before.is_none() || seen >= limit;
            if rows.len() >= PAGE || last && !rows.is_empty() {
                print::bytes(print::table(head, rows.drain(..)).as_bytes())?;
            }
            if last {
                break;
            }
        }
        if client.json {
            print::bytes(if seen == 0 { b"[]\n" } else { b"\n]\n" })?;
        } else if seen == 0 {
            eprintln!("Nothing found.");
        }
        if let Some(id) = search.before {
            eprintln!("The list goes on after id {id}: add --all, or a higher --limit");
        }
        Ok(())
    }
}
