//! The objects that a pipeline can own.

use super::resource::Owner;
use hookline_crds::WebhookPipelineSpec;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Secret, Service, ServiceAccount};
use k8s_openapi::api::networking::v1::{Ingress, NetworkPolicy};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::{Api, Client, ResourceExt};

pub const PIPELINE_LABEL: &str = "hookline.dev/pipeline";
/// Marks the Secrets that configure pods.
pub const CONFIG_LABEL: &str = "hookline.dev/config";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Child {
    /// What the operator falls back on while the resource is invalid, also after a restart.
    LastValid,
    AdminToken,
    ReceiverConfig,
    WorkerConfig,
    WorkerAccount,
    NetworkPolicy,
    Webhooks,
    WorkerMetrics,
    DisruptionBudget,
    Receivers,
    Workers,
    Ingress,
    HttpRoute,
}

impl Child {
    /// In the order in which they are written.
    pub const ALL: [Self; 13] = [
        Self::LastValid,
        Self::AdminToken,
        Self::ReceiverConfig,
        Self::WorkerConfig,
        Self::WorkerAccount,
        Self::NetworkPolicy,
        Self::Webhooks,
        Self::WorkerMetrics,
        Self::DisruptionBudget,
        Self::Receivers,
        Self::Workers,
        Self::Ingress,
        Self::HttpRoute,
    ];

    /// The immutable Secrets, of which each revision has its own.
    pub const CONFIGS: [Self; 2] = [Self::ReceiverConfig, Self::WorkerConfig];

    pub fn kind(self) -> ApiResource {
        match self {
            Self::LastValid | Self::AdminToken | Self::ReceiverConfig | Self::WorkerConfig => {
                ApiResource::erase::<Secret>(&())
            }
            Self::WorkerAccount => ApiResource::erase::<ServiceAccount>(&()),
            Self::NetworkPolicy => ApiResource::erase::<NetworkPolicy>(&()),
            Self::Webhooks | Self::WorkerMetrics => ApiResource::erase::<Service>(&()),
            Self::DisruptionBudget => ApiResource::erase::<PodDisruptionBudget>(&()),
            Self::Receivers | Self::Workers => ApiResource::erase::<Deployment>(&()),
            Self::Ingress => ApiResource::erase::<Ingress>(&()),
            Self::HttpRoute => {
                let kind = GroupVersionKind::gvk("gateway.networking.k8s.io", "v1", "HTTPRoute");
                ApiResource::from_gvk(&kind)
            }
        }
    }

    /// The pods that it serves, unless it serves all.
    pub fn component(self) -> Option<&'static str> {
        match self {
            Self::LastValid | Self::AdminToken | Self::NetworkPolicy => None,
            Self::WorkerConfig | Self::WorkerAccount | Self::WorkerMetrics | Self::Workers => {
                Some("worker")
            }
            _ => Some("receiver"),
        }
    }

    /// Whether the spec puts something into it that the API server may refuse.
    pub fn takes_unchecked_fields(self, spec: &WebhookPipelineSpec) -> bool {
        let (receiver, worker) = (&spec.receiver, &spec.worker);
        match self {
            Self::Receivers => receiver.pod_template.is_some() || receiver.resources.is_some(),
            Self::Workers => worker.pod_template.is_some() || worker.resources.is_some(),
            Self::Webhooks => !receiver.service_annotations.is_empty(),
            Self::WorkerAccount => !worker.service_account_annotations.is_empty(),
            Self::Ingress | Self::HttpRoute => true,
            // A Secret may be too large.
            Self::LastValid | Self::ReceiverConfig | Self::WorkerConfig => true,
            _ => false,
        }
    }

    /// Those of [`Self::CONFIGS`] go on with a digest of what they hold.
    pub fn name(self, pipeline: &str) -> String {
        let suffix = match self {
            Self::LastValid => "last-valid",
            Self::AdminToken => "admin",
            _ => self.component().unwrap_or("hookline"),
        };
        format!("{pipeline}-{suffix}")
    }

    pub fn api(self, client: &Client, owner: &Owner) -> Api<DynamicObject> {
        let namespace = owner.namespace().unwrap_or_default();
        Api::namespaced_with(client.clone(), &namespace, &self.kind())
    }
}

/// The one Secret of version 0.1.0, which held both the pods' configuration and the last valid
/// spec. Pods of that version refuse newer fields, so it is never written.
pub fn first_release_config(pipeline: &str) -> String {
    format!("{pipeline}-hookline")
}

/// The label alone is enough, as a restore or a re-created pipeline changes the owner's UID.
pub fn belongs_to(owner: &Owner, object: &DynamicObject) -> bool {
    let is_labelled = object.labels().get(PIPELINE_LABEL) == owner.metadata.name.as_ref();
    let mut owners = object.owner_references().iter();
    is_labelled || owners.any(|by| Some(&by.uid) == owner.metadata.uid.as_ref())
}
