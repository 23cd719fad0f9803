//! `spec.targets[].kafka`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{MAX_EXPRESSION, ValueFrom};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KafkaTargetSpec {
    /// The brokers to ask for the rest of the cluster, each as `HOST:PORT`.
    #[schemars(length(min = 1, max = 16), inner(length(min = 1, max = 260)))]
    pub brokers: Vec<String>,
    /// CEL: the topic, as a string or a list of parts to join with dots. It must exist.
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub topic: String,
    /// CEL: the record's key, which picks its partition. The event's entity if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MAX_EXPRESSION))]
    pub key: Option<String>,
    /// The SASL mechanism to log in with, together with `user` and `passwordFrom`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mechanism: Option<SaslMechanism>,
    /// The user to log in as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub user: Option<String>,
    /// That user's password.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub password_from: Option<ValueFrom>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SaslMechanism {
    #[serde(rename = "PLAIN")]
    Plain,
    #[serde(rename = "SCRAM-SHA-256")]
    ScramSha256,
    #[serde(rename = "SCRAM-SHA-512")]
    ScramSha512,
}

impl SaslMechanism {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Plain => "PLAIN",
            Self::ScramSha256 => "SCRAM-SHA-256",
            Self::ScramSha512 => "SCRAM-SHA-512",
        }
    }
}
