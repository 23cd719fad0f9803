//! The workers' own service account, to which a cloud ties an identity. It has no rights in the cluster.

use super::blueprint::Blueprint;
use crate::pipeline::child::Child;
use k8s_openapi::api::core::v1::{PodTemplateSpec, ServiceAccount};
use serde_json::json;

impl Blueprint<'_> {
    /// Only where it is needed: other pods keep the namespace's default, with its pull secrets.
    pub(super) fn service_account(&self) -> Option<ServiceAccount> {
        let spec = &self.valid.inputs.spec;
        let annotations = &spec.worker.service_account_annotations;
        let mut queues = spec.targets.iter().filter_map(|it| it.sqs.as_ref());
        let needs_identity = queues.any(|sqs| sqs.access_key_id_from.is_none());
        if annotations.is_empty() && !needs_identity {
            return None;
        }
        let mut metadata = self.metadata(Child::WorkerAccount);
        metadata.annotations = Some(annotations.clone());
        Some(ServiceAccount {
            metadata,
            automount_service_account_token: Some(false),
            ..Default::default()
        })
    }

    pub(super) fn use_service_account(&self, workers: &mut PodTemplateSpec) {
        let Some(ServiceAccount { metadata, .. }) = self.service_account() else {
            return;
        };
        let pod = workers.spec.get_or_insert_default();
        // The API server copies the name to this older field, and would copy it back once it is removed.
        pod.service_account = metadata.name.clone();
        pod.service_account_name = metadata.name;

        // A pod gets its identity when it is created, so another one takes new pods.
        let digest = self.digest(&json!(metadata.annotations));
        let own = workers.metadata.get_or_insert_default();
        let annotations = own.annotations.get_or_insert_default();
        annotations.insert("hookline.dev/service-account".into(), digest);
    }
}
