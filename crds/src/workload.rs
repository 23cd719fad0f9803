//! `spec.receiver` and `spec.worker`.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Affinity, ResourceRequirements, Toleration, TopologySpreadConstraint,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::formats::{ENV_NAME, HOST};
use crate::{ValueFrom, keyed_by_name, one_of, rule, undescribed};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ReceiverSpec {
    /// The number of pods.
    #[schemars(range(min = 1, max = 100))]
    pub replicas: i32,
    /// The container's requests and limits, as in a Pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = undescribed)]
    pub resources: Option<ResourceRequirements>,
    /// Metadata, scheduling and telemetry settings for the pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_template: Option<PodTemplate>,
    /// Annotations for the Service, such as those of a cloud's load balancer.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub service_annotations: BTreeMap<String, String>,
    /// The pace at which the pods are replaced.
    pub rollout: RolloutSpec,
}

impl Default for ReceiverSpec {
    fn default() -> Self {
        Self {
            replicas: 2,
            resources: None,
            pod_template: None,
            service_annotations: BTreeMap::new(),
            rollout: RolloutSpec::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct RolloutSpec {
    /// How long a new pod is ready before an old one goes. If absent, 30 with `expose` and 0 without.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 300))]
    pub min_ready_seconds: Option<i32>,
    /// How long a pod that is going still serves. If absent, 60 with `expose` and 8 without.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 3600))]
    pub drain_seconds: Option<i32>,
    /// How many new pods start at once, as a percentage of `replicas`.
    #[schemars(range(min = 1, max = 100))]
    pub max_surge_percent: i32,
}

impl Default for RolloutSpec {
    fn default() -> Self {
        Self {
            min_ready_seconds: None,
            drain_seconds: None,
            max_surge_percent: 100,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct WorkerSpec {
    /// The calls in flight for each worker, target, account and topic. Other accounts and topics may have as many again, and more while calls hang. A worker divides at most 4096 among its targets.
    #[schemars(range(min = 1, max = 4096))]
    pub concurrency: u32,
    /// How the number of pods is chosen.
    pub autoscaling: AutoscalingSpec,
    /// The container's requests and limits, as in a Pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(transform = undescribed)]
    pub resources: Option<ResourceRequirements>,
    /// Metadata, scheduling and telemetry settings for the pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_template: Option<PodTemplate>,
    /// Annotations for the workers' own service account, such as the IAM role of an `sqs` target.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub service_account_annotations: BTreeMap<String, String>,
}

impl Default for WorkerSpec {
    fn default() -> Self {
        Self {
            concurrency: 32,
            autoscaling: Default::default(),
            resources: None,
            pod_template: None,
            service_account_annotations: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[schemars(transform = rule("self.minReplicas <= self.maxReplicas", "minReplicas must not exceed maxReplicas"))]
pub struct AutoscalingSpec {
    /// `Builtin` scales on the work that is ready. `Unmanaged` leaves replicas to KEDA, an HPA or you.
    pub mode: AutoscalingMode,
    /// The fewest workers. One must run, as workers also do the periodic jobs.
    #[schemars(range(min = 1, max = 1000))]
    pub min_replicas: i32,
    /// The most workers.
    #[schemars(range(min = 1, max = 1000))]
    pub max_replicas: i32,
    /// How many ready deliveries justify one worker.
    #[schemars(range(min = 1, max = 10_000_000))]
    pub backlog_per_replica: u32,
}

impl Default for AutoscalingSpec {
    fn default() -> Self {
        Self {
            mode: AutoscalingMode::Builtin,
            min_replicas: 1,
            max_replicas: 10,
            backlog_per_replica: 500,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AutoscalingMode {
    #[default]
    Builtin,
    Unmanaged,
}

// An allow-list: whoever may edit a pipeline must not gain a service account, an image or the host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PodTemplate {
    /// Labels to add.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Annotations to add.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    /// As in a Pod.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub node_selector: BTreeMap<String, String>,
    /// As in a Pod.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), transform = undescribed)]
    pub tolerations: Vec<Toleration>,
    /// As in a Pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = undescribed)]
    pub affinity: Option<Affinity>,
    /// As in a Pod.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), transform = undescribed)]
    pub topology_spread_constraints: Vec<TopologySpreadConstraint>,
    /// As in a Pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(HOST))]
    pub priority_class_name: Option<String>,
    /// Environment variables for tracing and logs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), transform = keyed_by_name)]
    pub env: Vec<EnvSpec>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = one_of("value", "valueFrom"))]
pub struct EnvSpec {
    /// `RUST_LOG`, or a name that starts with `OTEL_`.
    #[schemars(length(max = 128), pattern(ENV_NAME))]
    pub name: String,
    /// Its value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 4096))]
    pub value: Option<String>,
    /// Its value, from a Secret.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value_from: Option<ValueFrom>,
}
