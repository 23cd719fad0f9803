//! The pipeline's spec, as it changes.

use hookline_pipeline::{Pipeline, manifest};
use hookline_tests::{SECRET, Value, json};
use std::{collections::BTreeMap, sync::Arc};

pub type TargetName = &'static str;
pub const ERP: TargetName = "erp";
pub const CRM: TargetName = "crm";
/// Each call says in this header which edition of its target's settings made it.
pub const EDITION: &str = "x-edition";
/// Postgres applies these to all workers at once, so they make no new edition.
const SHARED_SETTINGS: [&str; 3] = ["suspend", "maxConcurrency", "rateLimit"];

#[derive(Clone, Debug, Default)]
pub struct Spec {
    targets: BTreeMap<TargetName, Value>,
    editions: BTreeMap<TargetName, u32>,
    pub worker_concurrency: Option<u64>,
    /// Each number gives the same entities other keys. Zero stands for the provider's.
    pub entity_keys: u32,
}

impl Spec {
    /// One target, `erp`, with these settings.
    pub fn erp(settings: Value) -> Self {
        Self::default().with(ERP, settings)
    }

    /// Adds the target, or changes these settings of it. A null removes a setting.
    pub fn with(mut self, target: TargetName, settings: Value) -> Self {
        let plain = || json!({"name": target, "url": format!("http://{target}.example")});
        let fields = self.targets.entry(target).or_insert_with(plain);
        let fields = fields.as_object_mut().unwrap();
        let edition = self.editions.entry(target).or_default();
        for (name, value) in settings.as_object().unwrap() {
            match value {
                Value::Null => fields.remove(name),
                _ => fields.insert(name.clone(), value.clone()),
            };
            *edition += u32::from(!SHARED_SETTINGS.contains(&name.as_str()));
        }
        let headers = json!([{"name": EDITION, "value": edition.to_string()}]);
        fields.insert("headers".into(), headers);
        self
    }

    /// Has each element of the target's batches say which event it is. This does not set `batch`.
    pub fn with_elements(self, target: TargetName) -> Self {
        let item = if self.has(target, "forEach") {
            "item"
        } else {
            "0"
        };
        let transform =
            format!("{{'webhook': int(webhookId), 'item': {item}, 'key': idempotencyKey}}");
        self.with(target, json!({"transform": transform}))
    }

    pub fn targets(&self) -> Vec<TargetName> {
        self.targets.keys().copied().collect()
    }

    pub fn has(&self, target: TargetName, setting: &str) -> bool {
        self.targets[target].get(setting).is_some()
    }

    pub fn edition(&self, target: TargetName) -> u32 {
        self.editions[target]
    }

    pub fn to_json(&self) -> Value {
        let secret = json!({"name": "shopify", "key": "secret"});
        let mut spec = json!({
            "sources": [{"name": "shopify", "provider": "Shopify", "secretRefs": [secret]}],
            "targets": Vec::from_iter(self.targets.values()),
        });
        if self.entity_keys > 0 {
            let key = format!("[{}, body.id]", self.entity_keys);
            spec["sources"][0]["entity"] = json!({"key": key, "version": "body.updated_at"});
        }
        if let Some(concurrency) = self.worker_concurrency {
            spec["worker"] = json!({"concurrency": concurrency});
        }
        spec
    }

    pub fn compile(&self) -> Arc<Pipeline> {
        let pipeline = json!({
            "apiVersion": "hookline.dev/v1alpha1",
            "kind": "WebhookPipeline",
            "metadata": {"name": "shop"},
            "spec": self.to_json(),
        });
        let secret = json!({
            "kind": "Secret",
            "metadata": {"name": "shopify"},
            "stringData": {"secret": SECRET},
        });
        Arc::new(manifest::load(&format!("{pipeline}\n---\n{secret}")).unwrap())
    }
}
