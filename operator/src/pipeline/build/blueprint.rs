//! What a pipeline's objects are built from, and what they all have in common.

use crate::pipeline::child::{Child, PIPELINE_LABEL};
use crate::pipeline::{resource::Owner, validate::Valid};
use crate::{cluster::MANAGER, installation::Args};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::{Resource, core::ObjectMeta};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

pub const DATABASE_URL: &str = "HOOKLINE_DATABASE_URL";
pub const WEBHOOK_PORT: i32 = 8080;
pub const METRICS_PORT: i32 = 9090;
pub const SERVICE_PORT: i32 = 80;

type Labels = BTreeMap<String, String>;

pub struct Blueprint<'a> {
    pub args: &'a Args,
    pub owner: &'a Owner,
    pub valid: &'a Valid,
    /// Where Postgres and NATS are.
    pub environment: BTreeMap<String, String>,
    pub postgres_ca: Option<&'a str>,
    pub admin_token: String,
    pub grant_key: String,
}

impl Blueprint<'_> {
    pub(super) fn metadata(&self, child: Child) -> ObjectMeta {
        let owner = self.owner.controller_owner_ref(&());
        ObjectMeta {
            name: Some(self.name(child)),
            labels: Some(self.labels(child)),
            owner_references: owner.map(|owner| vec![owner]),
            ..Default::default()
        }
    }

    pub(super) fn name(&self, child: Child) -> String {
        child.name(&self.valid.pipeline.name)
    }

    /// Selects the pods that `child` serves.
    pub(super) fn selector(&self, child: Child) -> LabelSelector {
        let mut labels = Labels::new();
        labels.insert(PIPELINE_LABEL.into(), self.valid.pipeline.name.clone());
        if let Some(component) = child.component() {
            labels.insert("app.kubernetes.io/component".into(), component.into());
        }
        LabelSelector {
            match_labels: Some(labels),
            ..Default::default()
        }
    }

    pub(super) fn labels(&self, child: Child) -> Labels {
        let mut labels = self.selector(child).match_labels.unwrap_or_default();
        for (key, value) in [
            ("app.kubernetes.io/name", "hookline"),
            ("app.kubernetes.io/instance", &self.valid.pipeline.name),
            ("app.kubernetes.io/managed-by", MANAGER),
        ] {
            labels.insert(key.into(), value.into());
        }
        labels
    }

    /// Salted with the database's password: those who may view a pod must not be able to test
    /// guesses at a secret.
    pub(super) fn digest(&self, value: &Value) -> String {
        let salted = json!([self.environment[DATABASE_URL], value]);
        hex::encode(&Sha256::digest(salted.to_string())[..8])
    }
}
