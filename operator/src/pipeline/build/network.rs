//! The Services and the NetworkPolicy.

use super::Blueprint;
use serde_json::{Value, json};

impl Blueprint<'_> {
    pub(super) fn service(&self, component: &str, port_name: &str, port: u16) -> Value {
        json!({"spec": {
            "selector": self.selector(Some(component)),
            "ports": [{"name": port_name, "port": port, "protocol": "TCP", "targetPort": port_name}],
        }})
    }

    /// Ingress only: targets can be anywhere.
    pub(super) fn network_policy(&self) -> Option<Value> {
        let namespaces = Some(&self.args.metrics_namespaces).filter(|names| !names.is_empty())?;
        let scrapers =
            json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": namespaces});
        Some(json!({"spec": {
            "podSelector": {"matchLabels": self.selector(None)},
            "policyTypes": ["Ingress"],
            "ingress": [
                {"ports": [{"port": super::WEBHOOK_PORT}]},
                {
                    "ports": [{"port": super::METRICS_PORT}],
                    "from": [{"namespaceSelector": {"matchExpressions": [scrapers]}}],
                },
            ],
        }}))
    }
}
