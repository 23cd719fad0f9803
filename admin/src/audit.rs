//! Searching the audit log.

use crate::error::{Error, Result};
use crate::{Admin, Search, actor::Actor, sentence};
use hookline_api::{Change, Page};
use serde::{Deserialize, Serialize};

pub const ACTIONS: &[&str] = &[
    "approve",
    "reject",
    "replay",
    "suspend",
    "resume",
    "stop",
    "discard",
    "resolve",
    "backfill",
    "subscribe",
    "erase",
    "diff",
    "listen",
    "read",
];

/// The entries that one request looks at.
const WINDOW: usize = 5000;

#[derive(Clone, Default, Serialize, Deserialize, clap::Args, utoipa::IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditSearch {
    /// Words that must all be in the sentence, the reason or the names, in any case
    #[arg(long, value_name = "TEXT")]
    pub find: Option<String>,
    /// Text in the actor or the claimed name, in any case
    #[arg(long, value_name = "NAME")]
    pub actor: Option<String>,
    /// Such as approve, replay, discard or erase
    #[arg(long)]
    pub action: Option<String>,
    /// From this time: 4h or 1w (ago), 2027-01-01 or '2027-01-01 10:40' (UTC)
    #[arg(long, value_name = "TIME")]
    pub since: Option<String>,
    /// Before this time
    #[arg(long, value_name = "TIME")]
    pub until: Option<String>,
    /// Go on after the entry with this id
    #[arg(long, value_name = "ID")]
    pub before: Option<i64>,
    /// The size of the page: 50, or up to 500
    #[arg(skip)]
    pub limit: Option<usize>,
}

impl Admin {
    /// Call it before a whole payload is handed out. `subject` is such as `event 7` or `hold 3`.
    pub async fn record_reading(&self, actor: &Actor, subject: &str) -> Result<()> {
        let store = &self.context.store;
        Ok(store.record_reading(&actor.author(), subject).await?)
    }

    /// Sentences are made here, so they are searched here too.
    pub async fn changes(&self, search: &AuditSearch) -> Result<Page<Change>> {
        let folded = |text: &Option<String>| text.as_deref().unwrap_or("").trim().to_lowercase();
        let [words, actor, action] = [&search.find, &search.actor, &search.action].map(folded);
        if !action.is_empty() && !ACTIONS.contains(&&*action) {
            let known = ACTIONS.join(", ");
            return Err(Error::invalid(format!(
                "action: {action:?} is none of {known}"
            )));
        }
        let range = Search {
            since: search.since.clone(),
            until: search.until.clone(),
            before: search.before,
            limit: search.limit,
            ..Search::default()
        };
        let mut filter = range.filter(&[])?;
        let limit = filter.limit;
        if [&words, &actor, &action].iter().any(|it| !it.is_empty()) {
            filter.limit = WINDOW;
        }

        let Page {
            mut items, next, ..
        } = self.context.store.changes(&filter).await?;
        items.retain_mut(|change| {
            change.sentence = sentence::of(change);
            let names = [change.actor.to_lowercase(), folded(&change.claimed_name)].join(" ");
            let (sentence, reason) = (change.sentence.to_lowercase(), folded(&change.reason));
            let all = format!("{names} {sentence} {reason}");
            (action.is_empty() || change.action == action)
                && names.contains(&actor)
                && words.split_whitespace().all(|word| all.contains(word))
        });
        let mut page = Page::of(items, limit, |change| &change.id);
        page.next = page.next.or(next);
        Ok(page)
    }
}

/// The mark tells a spreadsheet that this is UTF-8.
pub const CSV_HEAD: &str =
    "\u{feff}id,time,actor,claimed name (unverified),action,count,what,why\r\n";

pub fn csv_line(it: Change) -> String {
    let cells = [
        it.id,
        crate::words::instant(it.at),
        it.actor,
        it.claimed_name.unwrap_or_default(),
        it.action,
        it.count.map(|count| count.to_string()).unwrap_or_default(),
        it.sentence,
        it.reason.unwrap_or_default(),
    ];
    let quoted = cells.map(|text| {
        // A spreadsheet would run such a cell as a formula.
        let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
        let guard = if is_formula { "'" } else { "" };
        // A terminal that shows the file would act on these.
        let text = text.replace(|c: char| c.is_control() && c != '\n', " ");
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    });
    quoted.join(",") + "\r\n"
}
