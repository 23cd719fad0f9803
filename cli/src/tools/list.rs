//! Following a list through its pages.

use super::Client;
use super::print::{self, Ticker};
use anyhow::Result;
use hookline_admin::{Page, Scan, Search, parse_time, words::scanned};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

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
        search: impl Serialize,
        head: [&str; N],
        row: impl Fn(T) -> [String; N],
    ) -> Result<()> {
        let mut query = query_of(search);
        let usual = if self.all {
            usize::MAX
        } else if client.json {
            1000
        } else {
            50
        };
        let (limit, mut seen, mut rows) = (self.limit.map_or(usual, usize::from), 0, Vec::new());
        let mut notes = Notes::start();
        let next = loop {
            query.insert("limit".into(), json!((limit - seen).min(PAGE)));
            let mut page: Page<T> = client.query(path, &query).await?;
            notes.add(&mut page);
            for item in page.items {
                if client.json {
                    let lead = if seen == 0 { "[" } else { "," };
                    print::bytes(format!("{lead}\n{}", print::json(&item)).as_bytes())?;
                } else {
                    rows.push(row(item));
                }
                seen += 1;
            }
            query.insert("before".into(), json!(page.next));
            let last = page.next.is_none() || seen >= limit;
            // A search that reads bodies is slow, and may be stopped at any time.
            if rows.len() >= PAGE || (last || notes.scan.is_some()) && !rows.is_empty() {
                notes.ticker.clear();
                print::bytes(print::table(head, rows.drain(..)).as_bytes())?;
            }
            if last {
                break page.next;
            }
        };
        notes.print();
        if client.json {
            print::bytes(if seen == 0 { b"[]\n" } else { b"\n]\n" })?;
        } else if seen == 0 {
            eprintln!("Nothing found.");
        }
        if let Some(id) = next {
            eprintln!("The list goes on after id {id}: add --all, or a higher --limit");
        }
        Ok(())
    }
}

/// With each time ago made an instant, which does not move between one page and the next.
fn query_of(search: impl Serialize) -> Map<String, Value> {
    let mut query = json!(search).as_object().cloned().unwrap_or_default();
    query.retain(|_, value| !value.is_null());
    for name in ["since", "until"] {
        let text = query.get(name).and_then(Value::as_str);
        if let Some(time) = text.and_then(|text| parse_time(text.trim()).ok()) {
            query.insert(name.into(), json!(time));
        }
    }
    query
}

/// What the pages of a search say besides their entries.
pub struct Notes {
    ticker: Ticker,
    scan: Option<Scan>,
    incomplete: Option<String>,
}

impl Notes {
    pub fn start() -> Self {
        Self {
            ticker: Ticker::start(),
            scan: None,
            incomplete: None,
        }
    }

    pub fn add<T>(&mut self, page: &mut Page<T>) {
        self.incomplete = self.incomplete.take().or(page.incomplete.take());
        if let Some(step) = page.scan.take() {
            let total = self.scan.get_or_insert_default();
            total.read += step.read;
            total.failed += step.failed;
            total.back_to = step.back_to.or(total.back_to);
            total.error = step.error.or(total.error.take());
            self.ticker.show(&scanned(total));
        }
    }

    pub fn print(self) {
        drop(self.ticker);
        let scan = self.scan.as_ref().map(scanned);
        for note in scan.into_iter().chain(self.incomplete) {
            eprint!("{}", print::lines(&note));
        }
    }
}
