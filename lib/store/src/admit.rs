//! The last step before a call: its key, its cost and its place in the target's pace.

use crate::encryption::forms;
use crate::{Result, Store};
use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::Serialize;
use std::collections::HashSet;

#[derive(Serialize)]
pub struct AdmissionRequest {
    pub event_id: i64,
    pub fence: i64,
    /// The Idempotency-Key to fix, unless it is the default.
    pub key: Option<String>,
    /// If the target has accepted this with another event, the call is a repeat.
    pub business_key: Option<String>,
    pub cost: Option<Decimal>,
    pub approved: bool,
    /// Whether it takes a place in the pace. The members of a batch take one together.
    pub is_paced: bool,
}

pub enum Admission {
    Go(Permit),
    /// The target has accepted this key before.
    Repeat,
    /// A person has said no to another event with this key, or has yet to decide on it.
    NeedsApproval,
    OverBudget,
    /// Another delivery has the key, or the pace has no place soon.
    Later,
}

pub struct Permit {
    /// When to call, by Postgres's clock.
    pub start_at: Timestamp,
    /// That clock when the permit was given.
    pub given_at: Timestamp,
    /// The cost was reserved now, not by an earlier attempt, so a refusal may free it.
    pub reserved: bool,
}

impl Store {
    /// Answers each request, in order.
    pub async fn admit(
        &self,
        target: &str,
        requests: &[AdmissionRequest],
    ) -> Result<Vec<Admission>> {
        let call = self
            .call("admit")
            .with("target_name", target)
            .with("requests", self.sealed(&requests, forms::of_admission))
            .with("has_twins", has_twins(requests));
        let rows: Vec<Row> = self.all(call.query()).await?;
        Ok(rows.into_iter().map(Admission::from).collect())
    }
}

/// Postgres compares each business key with all before it, unless it knows that they differ.
fn has_twins(requests: &[AdmissionRequest]) -> bool {
    let mut seen = HashSet::new();
    let mut keys = requests.iter().filter_map(|it| it.business_key.as_ref());
    keys.any(|key| !seen.insert(key))
}

#[derive(sqlx::FromRow)]
struct Row {
    verdict: Answer,
    start_at: jiff_sqlx::Timestamp,
    reserved: bool,
    moment: jiff_sqlx::Timestamp,
}

#[derive(sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
enum Answer {
    Go,
    Repeat,
    NeedsApproval,
    OverBudget,
    Later,
}

impl From<Row> for Admission {
    fn from(row: Row) -> Self {
        match row.verdict {
            Answer::Go => Self::Go(Permit {
                start_at: row.start_at.to_jiff(),
                given_at: row.moment.to_jiff(),
                reserved: row.reserved,
            }),
            Answer::Repeat => Self::Repeat,
            Answer::NeedsApproval => Self::NeedsApproval,
            Answer::OverBudget => Self::OverBudget,
            Answer::Later => Self::Later,
        }
    }
}
