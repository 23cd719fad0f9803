//! A list's filters as people write them: in a query, a form or flags.

use crate::Admin;
use crate::error::{Error, Result, storable};
use hookline_pipeline::TopicPattern;
use hookline_store::admin::Filter;
use jiff::{Span, Timestamp, civil::DateTime, tz::TimeZone};
use serde::{Deserialize, Serialize};

pub const EVENT_STATUSES: &[&str] = &[
    "pending",
    "held",
    "delivered",
    "skipped",
    "dead_lettered",
    "unrouted",
    "conflict",
];
pub const DEAD_LETTER_STATUSES: &[&str] = &[
    "pending_review",
    "replaying",
    "resolved",
    "discarded",
    "all",
];
pub const HOLD_STATUSES: &[&str] = &["held", "approved", "rejected", "withdrawn", "all"];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, clap::Args, utoipa::IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Search {
    /// An order number, id, email address, phone number, webhook id or other lookup
    #[arg(long, value_name = "TEXT")]
    pub find: Option<String>,
    /// A CEL condition on each event; it reads the bodies, so give a time range
    #[arg(long = "where", value_name = "CEL")]
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// In the same timeline as the event with this id
    #[arg(long, value_name = "ID")]
    pub entity_of: Option<i64>,
    /// A topic, or a pattern such as orders/*
    #[arg(long)]
    pub topic: Option<String>,
    /// Events: pending, held, delivered, skipped, dead_lettered, unrouted or conflict.
    /// Dead letters: pending_review, replaying, resolved, discarded or all.
    /// Holds: held, approved, rejected, withdrawn or all
    #[arg(long)]
    pub status: Option<String>,
    /// A target's name
    #[arg(long)]
    pub target: Option<String>,
    /// A source's name
    #[arg(long)]
    pub source: Option<String>,
    /// A shop or account
    #[arg(long)]
    pub account: Option<String>,
    /// From this time: 4h or 1w (ago), 2027-01-01 or '2027-01-01 10:40' (UTC)
    #[arg(long, value_name = "TIME")]
    pub since: Option<String>,
    /// Before this time
    #[arg(long, value_name = "TIME")]
    pub until: Option<String>,
    /// Text in the error, in any case
    #[arg(long, alias = "error", value_name = "TEXT")]
    pub error_contains: Option<String>,
    /// The provider's id of the webhook
    #[arg(long, value_name = "ID")]
    pub webhook_id: Option<String>,
    /// Of dead letters only: the `reason` of a group
    #[arg(skip)]
    pub reason: Option<String>,
    /// Of dead letters only: the `cause` of a group
    #[arg(skip)]
    pub cause: Option<String>,
    /// Go on after the entry with this id
    #[arg(long, value_name = "ID")]
    pub before: Option<i64>,
    /// The size of the page: 50, or up to 500
    #[arg(skip)]
    pub limit: Option<usize>,
}

impl Search {
    pub(crate) fn find(&self) -> Option<&str> {
        self.find
            .as_deref()
            .map(str::trim)
            .filter(|it| !it.is_empty())
    }

    pub(crate) fn condition(&self) -> Option<&str> {
        self.condition.as_deref().filter(|it| !it.trim().is_empty())
    }

    pub(crate) fn reads_bodies(&self) -> bool {
        self.condition().is_some() || self.entity_of.is_some()
    }

    /// The filters that a replay has too, by the names of their flags.
    pub fn selecting(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let filters = [
            ("find", &self.find),
            ("source", &self.source),
            ("account", &self.account),
            ("topic", &self.topic),
            ("since", &self.since),
            ("until", &self.until),
            ("error-contains", &self.error_contains),
        ];
        let filters = filters.into_iter();
        filters.filter_map(|(name, value)| Some((name, value.as_deref()?)))
    }

    /// For the audit log, so without the text that may name a person.
    pub(crate) fn in_words(&self) -> String {
        let phrases = self.selecting().map(|(name, value)| match name {
            "find" => "chosen by search".into(),
            "error-contains" => "chosen by error text".into(),
            "since" | "until" => format!("{name} {value}"),
            _ => format!("of {name} {value}"),
        });
        Vec::from_iter(phrases).join(", ")
    }

    /// With each time ago made an instant, which does not move between one request and the next.
    pub fn pinned(mut self) -> Self {
        for time in [&mut self.since, &mut self.until].into_iter().flatten() {
            *time = parse_time(time.trim()).map_or(time.clone(), |instant| instant.to_string());
        }
        self
    }

    /// An empty field, as a form sends it, is no filter.
    pub(crate) fn filter(&self, statuses: &[&str]) -> Result<Filter> {
        let text = |field: &str, value: &Option<String>| {
            let value = value
                .as_deref()
                .map(str::trim)
                .filter(|value| !value.is_empty());
            value
                .map(|value| storable(field, value).map(String::from))
                .transpose()
        };
        let named = |field: &'static str| move |why| Error::invalid(format!("{field}: {why}"));
        let time = |field, value| {
            text(field, value)?
                .map(|text| parse_time(&text).map_err(named(field)))
                .transpose()
        };
        let topic = text("topic", &self.topic)?.map(|text| TopicPattern::parse(&text));
        let filter = Filter {
            topic: topic
                .transpose()
                .map_err(named("topic"))?
                .map(|topic| topic.to_like()),
            status: text("status", &self.status)?.map(|it| it.to_lowercase()),
            target: text("target", &self.target)?.map(|it| it.to_lowercase()),
            source: text("source", &self.source)?.map(|it| it.to_lowercase()),
            account: text("account", &self.account)?,
            since: time("since", &self.since)?,
            until: time("until", &self.until)?,
            error_contains: text("errorContains", &self.error_contains)?,
            webhook_id: text("webhookId", &self.webhook_id)?,
            reason: text("reason", &self.reason)?,
            // Cut off at a fixed length, a cause may end in a space.
            cause: text("cause", &self.cause)?.and(self.cause.clone()),
            event_ids: None,
            before: self.before,
            limit: self.limit.unwrap_or(50),
        };
        if let Some(status) = filter.status.as_deref().filter(|it| !statuses.contains(it)) {
            Err(Error::invalid(format!(
                "status: {status:?} is none of {}",
                statuses.join(", ")
            )))
        } else if filter
            .since
            .zip(filter.until)
            .is_some_and(|(since, until)| since >= until)
        {
            Err(Error::invalid("until: must be after since"))
        } else if !(1..=500).contains(&filter.limit) {
            Err(Error::invalid("limit: must be from 1 to 500"))
        } else if statuses != DEAD_LETTER_STATUSES
            && (self.reason.is_some() || self.cause.is_some())
        {
            Err(Error::invalid(
                "only dead letters have a reason and a cause",
            ))
        } else {
            Ok(filter)
        }
    }
}

impl Admin {
    /// As [`Search::filter`], with the account as it is stored.
    pub async fn filter(&self, search: &Search, statuses: &[&str]) -> Result<Filter> {
        let mut filter = search.filter(statuses)?;
        if let Some(typed) = &mut filter.account
            && let Some(stored) = self.context.store.account_meant(typed).await?
        {
            *typed = stored;
        }
        Ok(filter)
    }
}

/// Reads an instant, a day or a time ago. Without a zone a time is in UTC, as all that are shown.
pub fn parse_time(text: &str) -> std::result::Result<Timestamp, String> {
    let in_utc = || {
        let time: DateTime = text.trim_end_matches("UTC").trim_end().parse().ok()?;
        TimeZone::UTC.to_timestamp(time).ok()
    };
    let time = text.parse().ok().or_else(in_utc).or_else(|| ago(text));
    time.filter(|time| *time >= Timestamp::UNIX_EPOCH)
        .ok_or_else(|| format!("{text:?} is not a time such as 4h, 1w or 2027-01-01 10:40"))
}

/// Reads `1d4h`, `1w` or `2 days ago`.
fn ago(text: &str) -> Option<Timestamp> {
    // As a span, `10:40:00` would be ten hours and forty minutes.
    if text.contains(':') {
        return None;
    }
    let span: Span = text.parse().ok()?;
    let now = Timestamp::now().to_zoned(TimeZone::UTC);
    Some(now.checked_sub(span.abs()).ok()?.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_instants_days_or_ages() {
        for (text, instant) in [
            ("2027-01-01 10:00+02:00", "2027-01-01T08:00:00Z"),
            ("2027-01-01", "2027-01-01T00:00:00Z"),
            ("2027-01-02 10:40", "2027-01-02T10:40:00Z"),
            ("2027-01-02T10:40:05 UTC", "2027-01-02T10:40:05Z"),
        ] {
            assert_eq!(parse_time(text).unwrap().to_string(), instant);
        }
        for (text, hours) in [("1d4h", 28), ("1w", 168), ("2 days ago", 48), ("1.5h", 1)] {
            let then = parse_time(text).unwrap();
            assert_eq!(Timestamp::now().duration_since(then).as_hours(), hours);
        }
        for ambiguous in ["10:00", "10:40:00", "4", "yesterday", "99999w", "1/2/27"] {
            assert!(parse_time(ambiguous).is_err(), "{ambiguous}");
        }
    }
}
