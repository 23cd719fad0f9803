//! Calls that wait for a person's approval.

use crate::Delivery;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct Hold {
    pub id: String,
    pub event_id: String,
    /// What its event is about, such as `order #1042`.
    pub record: Option<String>,
    pub webhook_id: String,
    pub topic: String,
    pub account: String,
    pub target: String,
    /// `held`, `approved`, `rejected` or `withdrawn`.
    pub status: String,
    /// Why it was held.
    pub reason: String,
    pub method: String,
    /// What is appended to the target's URL.
    pub path: Option<String>,
    /// The headers that expressions gave, each as a name and a value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<Vec<String>>))]
    pub headers: Vec<(String, String)>,
    pub idempotency_key: Option<String>,
    /// What it takes from the target's budget, as an exact decimal.
    pub cost: Option<String>,
    pub held_at: Timestamp,
    pub decided_at: Option<Timestamp>,
    /// Why it was approved or rejected.
    pub note: Option<String>,
    /// While it is held, what may keep it from arriving once approved. Lists leave it out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Once it is approved, what has become of the call. Lists leave it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Delivery>,
}

impl Hold {
    /// Its headers on one line, for people.
    pub fn header_list(&self) -> String {
        let headers = self.headers.iter();
        Vec::from_iter(headers.map(|(name, value)| format!("{name}: {value}"))).join(", ")
    }
}
