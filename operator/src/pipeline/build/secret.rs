//! The pipeline's Secrets.

use super::blueprint::{Blueprint, DATABASE_URL};
use crate::pipeline::child::{CONFIG_LABEL, Child};
use hookline_access::CONSOLE_PORT;
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::ResourceExt;
use serde_json::json;
use std::collections::BTreeMap;

pub const LAST_VALID_KEY: &str = "last-valid.json";
pub const ADMIN_TOKEN_KEY: &str = "token";
/// Where pods find the files of their config.
pub const MOUNT: &str = "/etc/hookline";
pub const MANIFEST_FILE: &str = "pipeline.yaml";
const POSTGRES_CA_FILE: &str = "postgres-ca.pem";

/// All that one revision of the receivers or the workers is told. Any change makes a new name, so
/// a pod that restarts finds what it first started with.
pub struct Config {
    child: Child,
    pub name: String,
    pub variables: BTreeMap<String, String>,
    pub files: BTreeMap<String, String>,
}

impl Blueprint<'_> {
    pub(super) fn config(&self, child: Child) -> Config {
        let mut variables = self.environment.clone();
        for ((component, name), value) in &self.valid.variables {
            if child.component() == Some(*component) {
                variables.insert(name.clone(), value.clone());
            }
        }
        if child == Child::ReceiverConfig {
            variables.insert("HOOKLINE_ADMIN_TOKEN".into(), self.admin_token.clone());
            variables.insert("HOOKLINE_GRANT_KEY".into(), self.grant_key.clone());
            if self.args.console_namespace.is_some() {
                let address = format!("[::]:{CONSOLE_PORT}");
                variables.insert("HOOKLINE_CONSOLE_LISTEN".into(), address);
            }
        }

        let mut files = BTreeMap::from([(MANIFEST_FILE.into(), self.valid.manifest.clone())]);
        // A file, since a bundle of certificates can be larger than a variable may be.
        if let Some(certificates) = self.postgres_ca {
            let path = format!("{MOUNT}/{POSTGRES_CA_FILE}");
            variables.insert("PGSSLROOTCERT".into(), path);
            files.insert(POSTGRES_CA_FILE.into(), certificates.into());
        }

        // With the release in it, the config that a pod uses tells whether the pod is old.
        let release = (&self.args.image, &*hookline_store::RELEASE);
        let digest = self.digest(&json!([release, variables, files]));
        Config {
            child,
            name: format!("{}-{digest}", self.name(child)),
            variables,
            files,
        }
    }

    pub(super) fn config_secret(&self, config: &Config) -> Secret {
        let values = config.variables.iter().chain(&config.files);
        let values = values.map(|(key, value)| (key.as_str(), value.as_str()));
        let mut secret = self.secret(config.child, values);
        secret.metadata.name = Some(config.name.clone());
        secret.immutable = Some(true);
        let labels = secret.labels_mut();
        labels.insert(CONFIG_LABEL.into(), "true".into());
        secret
    }

    pub(super) fn last_valid_secret(&self) -> Secret {
        let inputs = self.valid.inputs.to_json();
        let values = [
            (LAST_VALID_KEY, inputs.as_str()),
            (DATABASE_URL, &self.environment[DATABASE_URL]),
        ];
        self.secret(Child::LastValid, values)
    }

    pub(super) fn admin_secret(&self) -> Secret {
        self.secret(Child::AdminToken, [(ADMIN_TOKEN_KEY, &*self.admin_token)])
    }

    fn secret<'v>(
        &self,
        child: Child,
        values: impl IntoIterator<Item = (&'v str, &'v str)>,
    ) -> Secret {
        let data = values
            .into_iter()
            .map(|(key, value)| (key.into(), ByteString(value.into())));
        Secret {
            metadata: self.metadata(child),
            data: Some(data.collect()),
            ..Default::default()
        }
    }
}
