//! What a person may do with a pipeline. The roles are made of these.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

pub type Permissions = BTreeSet<Permission>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
pub enum Permission {
    /// See status, counts, and lists without payloads.
    Inspect,
    /// Search, and read payloads with their sensitive fields masked.
    Search,
    /// See held calls whole, and approve or reject them.
    Approve,
    /// Read whole payloads, also by `listen` and `diff`.
    ReadPayloads,
    /// Replay, discard, resolve and backfill.
    Repair,
    Erase,
}

impl Permission {
    pub const ALL: [Self; 6] = [
        Self::Inspect,
        Self::Search,
        Self::Approve,
        Self::ReadPayloads,
        Self::Repair,
        Self::Erase,
    ];

    /// Its RBAC verb on `webhookpipelines`. None is a standard verb, so a role that may read every
    /// kind of object reads no payload.
    pub fn verb(self) -> &'static str {
        match self {
            Self::Inspect => "inspect",
            Self::Search => "search",
            Self::Approve => "approve",
            Self::ReadPayloads => "read-payloads",
            Self::Repair => "repair",
            Self::Erase => "erase",
        }
    }

    pub fn of_verb(verb: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.verb() == verb)
    }

    /// The least of the chart's roles that has it.
    pub fn role(self) -> &'static str {
        match self {
            Self::Inspect => "hookline-viewer",
            Self::Search => "hookline-support",
            Self::Approve => "hookline-approver",
            Self::ReadPayloads | Self::Repair => "hookline-responder",
            Self::Erase => "hookline-admin",
        }
    }
}

impl From<Permission> for &'static str {
    fn from(permission: Permission) -> Self {
        permission.verb()
    }
}

impl TryFrom<String> for Permission {
    type Error = String;

    fn try_from(verb: String) -> Result<Self, String> {
        Self::of_verb(&verb).ok_or_else(|| format!("there is no permission {verb}"))
    }
}
