//! Lists that come in parts.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Part of a list, newest first.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Gives the next page as `before`. Only its absence ends the list: a search of events that
    /// has looked far enough for one request returns a short or empty page.
    pub next: Option<String>,
    /// How far this request has come in reading bodies, if it reads them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scan: Option<Scan>,
    /// Why matches may be missing, if the search index lags.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Scan {
    pub read: u64,
    /// The time of the last entry that was read.
    pub back_to: Option<Timestamp>,
    /// Those on which `where` failed, which do not match, and the last such error.
    pub failed: u64,
    pub error: Option<String>,
}

impl<T> Page<T> {
    /// `items` has one more than `limit` if the list goes on.
    pub fn of(mut items: Vec<T>, limit: usize, id: impl Fn(&T) -> &String) -> Self {
        let more = items.len() > limit;
        items.truncate(limit);
        Self {
            next: items.last().filter(|_| more).map(id).cloned(),
            items,
            scan: None,
            incomplete: None,
        }
    }
}
