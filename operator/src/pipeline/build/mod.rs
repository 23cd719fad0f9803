//! Step three: the objects that a pipeline should have. No I/O.

mod blueprint;
mod deployment;
mod expose;
mod network;
mod pod;
mod secret;
mod service_account;
#[cfg(test)]
mod tests;

pub use blueprint::{Blueprint, DATABASE_URL};
pub use expose::source_url;
pub use secret::{ADMIN_TOKEN_KEY, LAST_VALID_KEY};

use super::child::Child;
use kube::{ResourceExt, api::DynamicObject};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub type Desired = BTreeMap<Child, DynamicObject>;

impl Blueprint<'_> {
    pub fn build(&self) -> Desired {
        let receiver_config = self.config(Child::ReceiverConfig);
        let worker_config = self.config(Child::WorkerConfig);
        let object = |child| match child {
            Child::LastValid => Some(self.finish(self.last_valid_secret())),
            Child::AdminToken => Some(self.finish(self.admin_secret())),
            Child::ReceiverConfig => Some(self.finish(self.config_secret(&receiver_config))),
            Child::WorkerConfig => Some(self.finish(self.config_secret(&worker_config))),
            Child::WorkerAccount => Some(self.finish(self.service_account()?)),
            Child::NetworkPolicy => Some(self.finish(self.network_policy()?)),
            Child::Webhooks => Some(self.finish(self.webhook_service())),
            Child::WorkerMetrics => Some(self.finish(self.metrics_service())),
            Child::DisruptionBudget => Some(self.finish(self.disruption_budget())),
            Child::Receivers => Some(self.finish(self.receivers(&receiver_config))),
            Child::Workers => Some(self.finish(self.workers(&worker_config))),
            Child::Ingress => Some(self.finish(self.ingress()?)),
            Child::HttpRoute => Some(self.finish(self.http_route()?)),
        };
        Child::ALL
            .into_iter()
            .filter_map(|child| Some((child, object(child)?)))
            .collect()
    }

    /// Brings an object of any kind into the form that is compared and written.
    fn finish(&self, object: impl Serialize) -> DynamicObject {
        let mut value = json!(object);
        prune(&mut value);
        let digest = self.digest(&value);
        let mut object: DynamicObject =
            serde_json::from_value(value).expect("each object has metadata");
        let annotations = object.annotations_mut();
        annotations.insert("hookline.dev/digest".into(), digest);
        object
    }
}

/// Removes nulls and empty lists, which the API server would not hand back.
fn prune(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null() && *value != json!([]));
            fields.values_mut().for_each(prune);
        }
        Value::Array(items) => items.iter_mut().for_each(prune),
        _ => {}
    }
}
