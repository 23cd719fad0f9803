//! The `DeadLetterReplay` resource.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

use crate::formats::NAME;
use crate::{
    RateLimit, frozen, keyed_by_type, known_formats, undescribed, unobserved, unobserved_by_default,
};

/// What to send again, and how carefully. Only `suspend` can be changed.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "hookline.dev",
    version = "v1alpha1",
    kind = "DeadLetterReplay",
    namespaced
)]
#[kube(
    shortname = "dlr",
    category = "hookline",
    status = "DeadLetterReplayStatus"
)]
#[kube(doc = "Sends a selection of a pipeline's dead letters or other stored events again.")]
#[kube(derive = "PartialEq")]
#[kube(
    printcolumn(
        name = "Pipeline",
        type_ = "string",
        json_path = ".spec.pipelineRef.name"
    ),
    printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"),
    printcolumn(name = "Matched", type_ = "integer", json_path = ".status.matched"),
    printcolumn(name = "Succeeded", type_ = "integer", json_path = ".status.succeeded"),
    printcolumn(name = "Failed", type_ = "integer", json_path = ".status.failed"),
    printcolumn(
        name = "Age",
        type_ = "date",
        json_path = ".metadata.creationTimestamp"
    )
)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = frozen(FROZEN, "only suspend can be changed; create another replay"))]
#[schemars(transform = known_formats)]
pub struct DeadLetterReplaySpec {
    /// The pipeline, in the same namespace.
    pub pipeline_ref: PipelineRef,
    /// What to replay. The selection is fixed when the replay starts.
    #[serde(default)]
    pub selector: ReplaySelector,
    /// Reports in `status.totals` what the replay would do, and sends nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// So many entries go first. If one of them fails, the rest stay untouched.
    #[serde(default = "default_canary_count")]
    #[schemars(range(max = 10_000))]
    pub canary_count: u32,
    /// The replay halts when more than this share of its entries fails.
    #[serde(default = "default_max_failure_percent")]
    #[schemars(range(max = 100))]
    pub max_failure_percent: u32,
    /// Paces the replay. The target's own limits apply as well.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate_limit: Option<RateLimit>,
    /// Sends every entry to this target instead of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63), pattern(NAME))]
    pub to_target: Option<String>,
    /// Uses new idempotency keys, so that a target that deduplicates takes a correction. The targets must be named.
    #[serde(default)]
    pub new_idempotency_key: bool,
    /// Pauses the replay.
    #[serde(default)]
    pub suspend: bool,
}

const FROZEN: &[&str] = &[
    "pipelineRef",
    "selector",
    "dryRun",
    "canaryCount",
    "maxFailurePercent",
    "rateLimit",
    "toTarget",
    "newIdempotencyKey",
];

fn default_canary_count() -> u32 {
    1
}

fn default_max_failure_percent() -> u32 {
    10
}

impl DeadLetterReplaySpec {
    /// A replay of all of a pipeline's dead letters, with every default.
    pub fn new(pipeline: impl Into<String>) -> Self {
        Self {
            pipeline_ref: PipelineRef {
                name: pipeline.into(),
            },
            selector: ReplaySelector::default(),
            dry_run: false,
            canary_count: default_canary_count(),
            max_failure_percent: default_max_failure_percent(),
            rate_limit: None,
            to_target: None,
            new_idempotency_key: false,
            suspend: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PipelineRef {
    /// The name of the WebhookPipeline.
    #[schemars(length(max = 63), pattern(NAME))]
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplaySelector {
    /// The state that entries must be in.
    #[serde(default)]
    pub state: ReplayState,
    /// Their topics, where `*` stands for any text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256), inner(length(min = 1, max = 256)))]
    pub topics: Vec<String>,
    /// Matches what was alive, from its receipt to its last attempt, at or after this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), extend("format" = "date-time"))]
    pub since: Option<String>,
    /// Matches what was alive before this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), extend("format" = "date-time"))]
    pub until: Option<String>,
    /// Leaves out what reached its state after this time, such as that of a preview.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64), extend("format" = "date-time"))]
    pub as_of: Option<String>,
    /// Their targets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(max = 63), pattern(NAME)))]
    pub targets: Vec<String>,
    /// Their sources.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), inner(length(max = 63), pattern(NAME)))]
    pub sources: Vec<String>,
    /// Their shops or accounts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000), inner(length(min = 1, max = 256)))]
    pub accounts: Vec<String>,
    /// The ids of dead letters or events.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000), inner(length(min = 1, max = 128)))]
    pub ids: Vec<String>,
    /// Text that their last error contains.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub error_contains: Option<String>,
    /// An order number, id, email address or other lookup that their events have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub find: Option<String>,
    /// CEL: a condition on their events. If it fails on any of them, the replay fails and sends nothing.
    #[serde(rename = "where", default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 2000))]
    pub condition: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ReplayState {
    #[default]
    DeadLettered,
    Delivered,
    Skipped,
    Unrouted,
    Conflict,
}

/// How far the replay has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = unobserved_by_default)]
pub struct DeadLetterReplayStatus {
    /// The generation that this status describes, or -1 before the operator has seen any.
    #[serde(default = "unobserved")]
    pub observed_generation: i64,
    /// Where the replay stands.
    #[serde(default)]
    pub phase: ReplayPhase,
    /// The entries selected.
    #[serde(default)]
    pub matched: i64,
    /// Those that were delivered.
    #[serde(default)]
    pub succeeded: i64,
    /// Those that failed again.
    #[serde(default)]
    pub failed: i64,
    /// Those that a rule skipped, or that needed no sending.
    #[serde(default)]
    pub skipped: i64,
    /// A few entries of the selection.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sample: Vec<ReplaySample>,
    /// What a dry run found for each target.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub totals: Vec<ReplayTotals>,
    /// When the selection was fixed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Time>,
    /// When the replay completed or failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Time>,
    /// It ends with `Complete` or `Failed`, for `kubectl wait`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(transform = keyed_by_type, transform = undescribed)]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ReplayPhase {
    #[default]
    Pending,
    Canary,
    Running,
    Complete,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplaySample {
    /// The event's id.
    pub event_id: String,
    /// Its topic.
    pub topic: String,
    /// The target it goes to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// When it arrived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub received_at: Option<Time>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplayTotals {
    /// The target.
    pub target: String,
    /// The entries for it.
    pub matched: i64,
    /// Those that would be sent.
    pub sent: i64,
    /// Those sent that would follow a later event of their entity.
    pub out_of_order: i64,
    /// The later updates and deletions that would be sent again after those. They are no part of `matched`.
    #[serde(default)]
    pub restored: i64,
    /// Those that would wait for approval.
    pub held: i64,
    /// Those that would be dead letters without a call.
    pub failing: i64,
    /// Those that would be skipped, by reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub skipped: BTreeMap<String, i64>,
    /// Those beyond the number that a dry run runs the rules on.
    pub unexamined: i64,
    /// What the selector matches but the replay does not take, by reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub left_out: BTreeMap<String, i64>,
    /// What the replay would take from the target's budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<ReplayBudget>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplayBudget {
    /// The cost of the entries that would be sent or held.
    pub cost: String,
    /// What has been spent within the budget's window.
    pub spent: String,
    /// The budget's limit.
    pub limit: String,
    /// Whether the cost fits now. Otherwise some entries would wait.
    pub fits: bool,
}
