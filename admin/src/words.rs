//! Numbers and times as the CLI and the console say them.

use hookline_api::{Delivery, Event, LeftAlone, Scan};
use hookline_guards::search::Found;
use jiff::{SignedDuration, Timestamp};

pub use hookline_health::words::{counted, number};

/// A search index that is no further behind is not worth a word.
const USUAL_LAG: SignedDuration = SignedDuration::from_secs(2);

/// With three significant digits, so that a low rate is not taken for none.
pub fn decimal(value: f64) -> String {
    if value <= 0.0 || value >= 100.0 {
        return number(value.round() as u64);
    }
    let places = (2.0 - value.log10().floor()) as usize;
    let text = format!("{value:.places$}");
    text.trim_end_matches('0').trim_end_matches('.').into()
}

/// Sets a name that was only claimed apart from the actor.
pub fn actor(proved: &str, claimed_name: Option<&str>) -> String {
    match claimed_name {
        Some(name) => format!("{proved} ({name}, unverified)"),
        None => proved.into(),
    }
}

/// The result of a review. `done` is `Discarded` or `Resolved`.
pub fn reviewed(done: &str, changed: u64, left_alone: &LeftAlone) -> String {
    let reasons = [
        (left_alone.replaying, "being replayed"),
        (left_alone.resolved, "already replayed or resolved"),
        (left_alone.discarded, "already discarded"),
        (left_alone.failed_later, "that failed after the count"),
    ];
    let reasons = reasons.iter().filter(|(count, _)| *count > 0);
    let reasons = Vec::from_iter(reasons.map(|(count, why)| format!("{} {why}", number(*count))));
    let mut text = format!("{done} {}.", counted(changed, "dead letter"));
    if !reasons.is_empty() {
        text += &format!(" Left alone: {}.", reasons.join(", "));
    }
    text
}

/// How far a search has come in reading bodies.
pub fn scanned(scan: &Scan) -> String {
    let mut text = format!("Read {}", counted(scan.read, "event"));
    text.extend(scan.back_to.map(|it| format!(", back to {}", instant(it))));
    if let Some(error) = &scan.error {
        let count = number(scan.failed);
        text += &format!(". The condition failed on {count} ({error})");
    }
    text + "."
}

/// Why a search may have missed events, if it may have.
pub(crate) fn gap_in_search(found: &Found) -> Option<String> {
    let index = &found.index;
    let mut sentences = Vec::new();
    if found.has_gap && !found.is_index_usable {
        let why = "The search index has yet to be built for this spec, so events may be missing. \
                   If that lasts, check that a worker runs, with the same HOOKLINE_SPOOL_KEY.";
        return Some(why.into());
    }
    let behind = index.next_arrived_at.map(|it| index.now.duration_since(it));
    if let Some(behind) = behind.filter(|it| found.has_gap && *it > USUAL_LAG) {
        let behind = span(behind.as_secs());
        sentences.push(format!(
            "The search index is {behind} behind, so newer events may be missing."
        ));
    }
    if found.has_gap && index.has_older {
        let next = index.oldest;
        sentences.push(format!(
            "Events before event {next} are still being indexed, and may be missing."
        ));
    }
    if index.unread_with.is_some() {
        sentences.push("Events whose encryption key is missing cannot be found.".into());
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// What has become of a delivery, as a sentence.
pub fn outcome(delivery: &Delivery) -> String {
    let (target, reason) = (&delivery.target, delivery.reason.as_deref().unwrap_or(""));
    let error = delivery.attempts.last().and_then(|it| it.error.as_deref());
    let waits = Vec::from_iter(delivery.waits.iter().map(|it| it.explanation.as_str()));
    let waits = waits.join(", and ");
    match (&*delivery.status, error) {
        ("delivered", _) => format!("It was delivered to {target}."),
        ("skipped", _) => format!("It was not sent, but skipped ({reason})."),
        ("dead_lettered", _) => format!(
            "It failed, and is a dead letter: {}",
            error.unwrap_or(reason)
        ),
        (_, Some(error)) => format!("It will be tried again, after this failure: {error}"),
        _ if waits.is_empty() => "It is on its way.".into(),
        _ => format!("It has not arrived yet, and waits for {waits}."),
    }
}

/// In a form that `--since` reads.
pub fn instant(time: Timestamp) -> String {
    format!("{time:.0}")
}

pub fn ago(time: Timestamp) -> String {
    format!(
        "{} ago",
        span(Timestamp::now().duration_since(time).as_secs())
    )
}

pub fn span(seconds: i64) -> String {
    match seconds.max(0) {
        s @ ..120 => format!("{s}s"),
        s @ ..3600 => format!("{}m", s / 60),
        s @ ..172_800 if s % 3600 < 60 => format!("{}h", s / 3600),
        s @ ..172_800 => format!("{}h{}m", s / 3600, s % 3600 / 60),
        s => format!("{}d", s / 86_400),
    }
}

pub fn last_backfill(run: &crate::Backfill) -> String {
    let result = run
        .error
        .as_ref()
        .map_or(format!("{} missing", number(run.missing)), |_| {
            "failed".into()
        });
    format!("{}, {result}", run.finished_at.map(ago).unwrap_or_default())
}

/// Why an event has no deliveries.
pub fn undelivered(event: &Event) -> Option<&'static str> {
    let why = if event.conflicts_with.is_some() {
        "conflict"
    } else {
        "unrouted"
    };
    event.deliveries.is_empty().then_some(why)
}

/// `~1,200` for a count that may come from a sample.
pub fn approximate(count: u64, may_be_estimated: bool) -> String {
    let mark = if may_be_estimated && count > 0 {
        "~"
    } else {
        ""
    };
    format!("{mark}{}", number(count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_at_a_glance() {
        assert_eq!(
            [0, 999, 1000, 12_003_045].map(number),
            ["0", "999", "1,000", "12,003,045"]
        );
        assert_eq!(
            [0.0, 0.00833, 0.5, 0.6000000000000001, 10.0, 99.99, 1234.5].map(decimal),
            ["0", "0.00833", "0.5", "0.6", "10", "100", "1,235"]
        );
        assert_eq!(
            [-3, 119, 120, 3601, 3660, 200_000].map(span),
            ["0s", "119s", "2m", "1h", "1h1m", "2d"]
        );
    }
}
