//! Manifest files: YAML documents that hold pipelines, replays and the Secrets they name.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hookline_crds::{DeadLetterReplay, WebhookPipeline};
use kube::Resource;
use kube::core::ObjectMeta;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::checker::Checker;
use crate::error::suggestion;
use crate::schema::{self, Schema};
use crate::{FieldError, Invalid, Pipeline, Secrets, compile, secret_refs};

pub(crate) mod invisible;
#[cfg(test)]
mod tests;
mod yaml;

const KINDS: [&str; 3] = ["WebhookPipeline", "DeadLetterReplay", "Secret"];

/// Reads a file that holds exactly one pipeline, and compiles it with the Secrets beside it.
pub fn load(text: &str) -> Result<Pipeline, Invalid> {
    let manifest = Manifest::parse(text)?;
    match &manifest.pipelines[..] {
        [pipeline] => manifest.compile(pipeline),
        found => {
            let message = format!(
                "the file must hold one WebhookPipeline, but holds {}",
                found.len()
            );
            Err(FieldError::new("", message).into())
        }
    }
}

/// The file that [`load`] reads: the pipeline's spec, and only those Secret values that it refers to.
///
/// The text changes only if the spec or one of those values does.
pub fn write(pipeline: &WebhookPipeline, secrets: &Secrets) -> String {
    let ObjectMeta {
        name,
        namespace,
        creation_timestamp,
        ..
    } = pipeline.metadata.clone();
    let metadata = ObjectMeta {
        name,
        namespace,
        creation_timestamp,
        ..ObjectMeta::default()
    };
    let mut data = BTreeMap::<_, BTreeMap<_, _>>::new();
    for reference in secret_refs(&pipeline.spec) {
        if let Ok(value) = secrets.value(&reference) {
            data.entry(reference.name)
                .or_default()
                .insert(reference.key, BASE64_STANDARD.encode(value));
        }
    }
    let secret = |(name, data)| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data});
    let pipeline = json!(WebhookPipeline {
        metadata,
        spec: pipeline.spec.clone(),
        status: None
    });
    let documents = [pipeline].into_iter().chain(data.into_iter().map(secret));
    documents
        .map(|document| to_yaml(&document))
        .collect::<Vec<_>>()
        .join("---\n")
}

/// One resource as a YAML document.
pub fn to_yaml(resource: &impl serde::Serialize) -> String {
    serde_yaml::to_string(resource).expect("a resource is valid YAML")
}

/// The resources of a file. Kinds that are not Hookline's concern are passed over.
#[derive(Debug, Default)]
pub struct Manifest {
    pub pipelines: Vec<WebhookPipeline>,
    pub replays: Vec<DeadLetterReplay>,
    /// Lets [`Self::compile`] pass over Secrets that are kept elsewhere. Such a pipeline cannot run.
    pub ignore_missing_secrets: bool,
    /// By namespace, where a Secret names one.
    secrets: BTreeMap<Option<String>, Secrets>,
}

impl Manifest {
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let mut manifest = Self::default();
        manifest.read(text).map(|()| manifest)
    }

    /// Adds a file. Refuses bad YAML and fields that are unknown, missing or mistyped; values are judged when compiled.
    pub fn read(&mut self, text: &str) -> Result<(), Invalid> {
        let mut errors = match yaml::documents(text) {
            Ok(documents) => (1..)
                .zip(documents)
                .flat_map(|(number, document)| self.add(document, number))
                .collect(),
            Err(error) => vec![FieldError::new("", format!("invalid YAML: {error}"))],
        };
        if errors.is_empty() {
            return Ok(());
        }
        errors.extend(invisible::in_text(text));
        Err(Invalid(errors))
    }

    /// Compiles a pipeline with those Secrets of the file that would land in its namespace.
    pub fn compile(&self, pipeline: &WebhookPipeline) -> Result<Pipeline, Invalid> {
        let own = &pipeline.metadata.namespace;
        let mut secrets = Secrets::default();
        secrets.partial = self.ignore_missing_secrets;
        for (namespace, found) in &self.secrets {
            if namespace.is_none() || own.is_none() || namespace == own {
                secrets.extend(found);
            }
        }
        compile(pipeline, &secrets).map_err(|errors| {
            let resource = json!(pipeline);
            let explain = |error| invisible::in_field(error, &resource);
            Invalid(errors.into_iter().map(explain).collect())
        })
    }

    fn add(&mut self, mut document: Value, number: usize) -> Vec<FieldError> {
        let text = |field: &str| document[field].as_str().unwrap_or_default().to_owned();
        let (version, kind) = (text("apiVersion"), text("kind"));
        let label = match document["metadata"]["name"].as_str() {
            Some(name) if !kind.is_empty() => format!("{kind} {name}"),
            _ => format!("document {number}"),
        };
        let ours = WebhookPipeline::api_version(&());
        let refuse = |field, message| Err(vec![FieldError::new(field, message)]);
        let added = match (&*kind, version == ours) {
            _ if document.is_null() => Ok(()),
            ("List", _) => {
                let Value::Array(items) = document["items"].take() else {
                    return Vec::new();
                };
                return items
                    .into_iter()
                    .flat_map(|item| self.add(item, number))
                    .collect();
            }
            ("WebhookPipeline", true) => {
                read(&schema::PIPELINE, document).map(|read| self.pipelines.push(read))
            }
            ("DeadLetterReplay", true) => {
                read(&schema::REPLAY, document).map(|read| self.replays.push(read))
            }
            ("WebhookPipeline" | "DeadLetterReplay", false) => {
                refuse("apiVersion", format!("must be {ours}"))
            }
            ("Secret", _) => {
                read(&schema::SECRET, document).and_then(|secret| self.add_secret(secret))
            }
            ("", _) => refuse("kind", "is required".into()),
            (_, true) => refuse("kind", format!("unknown kind{}", suggestion(&kind, KINDS))),
            _ => invisible::refuse(&kind).or_else(|why| refuse("kind", why)),
        };
        let place = |error: FieldError| FieldError {
            message: format!("{} (in {label})", error.message),
            ..error
        };
        added.err().into_iter().flatten().map(place).collect()
    }

    fn add_secret(&mut self, secret: SecretDocument) -> Result<(), Vec<FieldError>> {
        let SecretDocument {
            metadata,
            data,
            string_data,
        } = secret;
        let secrets = self.secrets.entry(metadata.namespace).or_default();
        let name = metadata.name.unwrap_or_default();
        let values = Checker::run(secrets, |at| {
            at.at("metadata.name")
                .require(!secrets.contains(&name), "is used by two Secrets");
            let decode = |(key, text): (String, String)| {
                // Kubernetes too passes over line breaks, which `base64` puts into long values.
                let decoded = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
                let decoded =
                    decoded.map_err(|_| "is not base64; plain text goes under stringData");
                at.at("data")
                    .at(&key)
                    .accept(decoded)
                    .map(|value| (key, value))
            };
            let plain = string_data
                .into_iter()
                .map(|(key, text)| (key, text.into_bytes()));
            Some(
                data.into_iter()
                    .filter_map(decode)
                    .chain(plain)
                    .collect::<Vec<_>>(),
            )
        })?;
        secrets.insert(name, values);
        Ok(())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SecretDocument {
    metadata: ObjectMeta,
    data: BTreeMap<String, String>,
    string_data: BTreeMap<String, String>,
}

fn read<T: DeserializeOwned>(schema: &Schema, mut document: Value) -> Result<T, Vec<FieldError>> {
    document["status"] = Value::Null;
    Checker::run(&Secrets::default(), |at| {
        schema.check_shape(&mut document, at);
        Some(())
    })?;
    serde_path_to_error::deserialize(document)
        .map_err(|error| vec![FieldError::new(error.path().to_string(), error.inner())])
}
