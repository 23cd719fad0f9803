//! `spec.targets[].sqs`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ValueFrom;
use crate::formats::{NAME, URL};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SqsTargetSpec {
    /// The queue's URL. One that ends in `.fifo` gets a deduplication id and a group with each message.
    #[schemars(length(max = 2048), pattern(URL))]
    pub queue_url: String,
    /// The region to sign for. If absent, the one in the URL's host, or else `us-east-1`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(NAME))]
    pub region: Option<String>,
    /// The id of an access key. Without one, workers use the identity of their own service account.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub access_key_id_from: Option<ValueFrom>,
    /// That key's secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_access_key_from: Option<ValueFrom>,
    /// The session token, if the key is a temporary one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_token_from: Option<ValueFrom>,
}

impl SqsTargetSpec {
    pub fn is_fifo(&self) -> bool {
        self.queue_url.trim_end().ends_with(".fifo")
    }
}
