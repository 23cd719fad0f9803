//! The resources through which people come in. Hookline makes and removes them itself.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// On a DeadLetterReplay. An admission policy lets people put only their own name there.
pub const CREATED_BY: &str = "hookline.dev/created-by";

/// Who is asking, and for what.
#[derive(CustomResource, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "hookline.dev",
    version = "v1alpha1",
    kind = "AccessRequest",
    namespaced,
    status = "AccessRequestStatus"
)]
#[kube(doc = "Proves to a pipeline who runs the hookline command. It is removed after a minute.")]
#[serde(rename_all = "camelCase")]
pub struct AccessRequestSpec {
    /// An admission policy refuses anyone but the request's own creator.
    pub user: User,
    /// The pipeline to get a grant for. Without it, the answer lists pipelines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pipeline: Option<String>,
    /// The SHA-256 of a secret, without which the grant does not work.
    pub holder: String,
}

/// Someone as RBAC sees them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct User {
    pub username: String,
    #[serde(default)]
    pub uid: String,
    #[serde(default)]
    pub groups: Vec<String>,
    /// Some clusters narrow or widen a user's rights by it.
    #[serde(default)]
    pub extra: BTreeMap<String, Vec<String>>,
}

/// The operator's answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AccessRequestStatus {
    /// Why there is no other answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The user's name and permissions, signed for the pipeline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grant: Option<String>,
    /// The installation's console, which passes requests on for those who may not forward ports.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub console_url: Option<String>,
    /// Those that the user may inspect, in all namespaces.
    #[serde(default)]
    pub pipelines: Vec<PipelineSummary>,
}

/// How a pipeline is doing. It has no messages, since those may quote a target's answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PipelineSummary {
    pub namespace: String,
    pub name: String,
    /// Whether it is degraded or not ready.
    pub failing: bool,
    /// The reasons of all that is wrong or waits for a person, gravest first.
    #[serde(default)]
    pub troubles: Vec<String>,
    /// The counts are absent while they are unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backlog: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dead_letters: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held: Option<i64>,
}

/// Who has signed in, and until when.
#[derive(CustomResource, Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "hookline.dev",
    version = "v1alpha1",
    kind = "ConsoleSession",
    namespaced
)]
#[kube(doc = "A sign-in to the installation's console. Deleting it signs the person out.")]
#[kube(
    printcolumn(name = "User", type_ = "string", json_path = ".spec.user.username"),
    printcolumn(name = "Expires", type_ = "string", json_path = ".spec.expiresAt")
)]
#[serde(rename_all = "camelCase")]
pub struct ConsoleSessionSpec {
    pub user: User,
    pub expires_at: Time,
}
