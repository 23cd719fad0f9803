//! `hookline status`.

use super::Client;
use super::print::{self, or_none};
use crate::output::printable;
use anyhow::Result;
use hookline_admin::words::{ago, approximate, counted, instant, last_backfill, number};
use hookline_admin::{Status, TroubleState};

pub async fn run(client: &Client) -> Result<()> {
    client.show(&client.get("status").await?, |status: &Status| {
        let verdict = match status.troubles.len() {
            0 => "all is well".into(),
            count => format!("{} to look at", counted(count as u64, "thing")),
        };
        let title = printable(&format!(
            "Pipeline {}/{}: {verdict}",
            status.namespace, status.pipeline
        ));
        let troubles = status.troubles.iter().map(|it| trouble(client, it));
        let parts = [title + "\n"]
            .into_iter()
            .chain(troubles)
            .chain([targets(status), sources(status)])
            .chain(keys(status));
        parts.collect::<Vec<_>>().join("\n")
    })
}

fn trouble(client: &Client, trouble: &TroubleState) -> String {
    let lines = [
        Some(format!("! {}", trouble.message)),
        trouble
            .since
            .map(|since| format!("  Since {} ({})", instant(since), ago(since))),
        Some(format!("  {}", trouble.advice)),
        trouble
            .command
            .as_ref()
            .map(|command| format!("  $ {}", client.command(command))),
    ];
    let lines = lines
        .iter()
        .flatten()
        .filter(|line| !line.trim().is_empty());
    lines.map(|line| printable(line) + "\n").collect()
}

fn targets(status: &Status) -> String {
    let head = [
        "TARGET",
        "STATE",
        "BACKLOG",
        "OLDEST",
        "WAITING FOR",
        "DEAD LETTERS",
        "DELIVERED",
        "BUDGET",
        "FAILING WITH",
    ];
    let rows = status.targets.iter().map(|it| {
        let about = |count| approximate(count, it.estimated);
        let budget = it.spent.as_ref().zip(it.budget.as_ref());
        [
            it.name.clone(),
            it.state.clone(),
            about(it.backlog),
            or_none(it.oldest_queued_at.map(ago)),
            or_none(it.all_waited_for()),
            about(it.dead_letters),
            number(it.delivered),
            or_none(budget.map(|(spent, limit)| format!("{spent} of {limit}"))),
            or_none(it.failing_with()),
        ]
    });
    print::table(head, rows)
}

fn sources(status: &Status) -> String {
    let rows = status.sources.iter().map(|it| {
        let backfill = or_none(it.backfill.as_ref().map(last_backfill));
        let last = or_none(it.last_event_at.map(ago));
        [
            it.name.clone(),
            it.path.clone(),
            number(it.received),
            last,
            number(it.quarantined),
            backfill,
        ]
    });
    print::table(
        [
            "SOURCE",
            "PATH",
            "RECEIVED",
            "LAST EVENT",
            "QUARANTINED",
            "LAST BACKFILL",
        ],
        rows,
    )
}

fn keys(status: &Status) -> Option<String> {
    let keys = &status.encryption_keys;
    let rows = keys
        .iter()
        .map(|it| [&it.name, &it.id, &it.state].map(String::clone));
    (!keys.is_empty()).then(|| print::table(["ENCRYPTION KEY", "ID", "STATE"], rows))
}
