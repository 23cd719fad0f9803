//! The parts of a target's traffic that can be blamed or limited.

use serde::{Deserialize, Serialize};
use std::{fmt, sync::Arc};

/// The whole target, an account, a topic across accounts, or a topic within an account.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Scope {
    /// `None` for all. Empty for the events that name no account.
    pub account: Option<Arc<str>>,
    /// `None` for all.
    pub topic: Option<Arc<str>>,
}

impl Scope {
    pub const TARGET: Self = Self {
        account: None,
        topic: None,
    };

    pub fn account(account: &Arc<str>) -> Self {
        Self {
            account: Some(account.clone()),
            topic: None,
        }
    }

    pub fn topic(topic: &Arc<str>) -> Self {
        Self {
            account: None,
            topic: Some(topic.clone()),
        }
    }

    pub fn is_target(&self) -> bool {
        *self == Self::TARGET
    }

    /// Whether it is one topic of one account.
    pub fn is_narrowest(&self) -> bool {
        self.account.is_some() && self.topic.is_some()
    }

    /// Whether all of `other` lies within this scope.
    pub fn contains(&self, other: &Self) -> bool {
        let has_account = self.account.is_none() || self.account == other.account;
        let has_topic = self.topic.is_none() || self.topic == other.topic;
        has_account && has_topic
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.account.as_deref(), self.topic.as_deref()) {
            (None | Some(""), None) => write!(f, "the whole target"),
            (None | Some(""), Some(topic)) => write!(f, "topic {topic}"),
            (Some(account), None) => write!(f, "account {account}"),
            (Some(account), Some(topic)) => write!(f, "topic {topic} of account {account}"),
        }
    }
}
