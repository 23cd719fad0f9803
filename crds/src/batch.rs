//! `spec.targets[].batch`.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::formats::DURATION;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct TargetBatchSpec {
    /// The most events in one call.
    #[schemars(range(min = 1, max = 1000))]
    pub max_events: u32,
    /// The largest body of a call, up to 16Mi. An event that is larger goes alone.
    pub max_size: Quantity,
    /// How long an event may wait for its batch to fill, up to 1h.
    #[schemars(length(max = 32), pattern(DURATION))]
    pub max_wait: String,
    /// Halves a batch that is rejected or keeps getting a 5xx, until the bad event stands alone.
    /// The halves have new idempotency keys.
    pub split_on_failure: bool,
}

impl Default for TargetBatchSpec {
    fn default() -> Self {
        Self {
            max_events: 500,
            max_size: Quantity("1Mi".into()),
            max_wait: "2s".into(),
            split_on_failure: false,
        }
    }
}
