//! The Services and the NetworkPolicy.

use super::blueprint::{Blueprint, METRICS_PORT, SERVICE_PORT, WEBHOOK_PORT};
use crate::pipeline::child::Child;
use hookline_access::CONSOLE_PORT;
use k8s_openapi::api::core::v1::{Service, ServicePort, ServiceSpec};
use k8s_openapi::api::networking::v1::{
    NetworkPolicy, NetworkPolicyIngressRule, NetworkPolicyPeer, NetworkPolicyPort,
    NetworkPolicySpec,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

impl Blueprint<'_> {
    pub(super) fn webhook_service(&self) -> Service {
        let annotations = &self.valid.inputs.spec.receiver.service_annotations;
        let mut service = self.service(Child::Webhooks, "webhooks", SERVICE_PORT);
        service.metadata.annotations = Some(annotations.clone());
        if self.args.console_namespace.is_some() {
            let ports = &mut service.spec.get_or_insert_default().ports;
            ports.get_or_insert_default().push(console_port());
        }
        service
    }

    pub(super) fn metrics_service(&self) -> Service {
        self.service(Child::WorkerMetrics, "metrics", METRICS_PORT)
    }

    fn service(&self, child: Child, port_name: &str, port: i32) -> Service {
        Service {
            metadata: self.metadata(child),
            spec: Some(ServiceSpec {
                selector: self.selector(child).match_labels,
                ports: Some(vec![ServicePort {
                    name: Some(port_name.into()),
                    port,
                    protocol: Some("TCP".into()),
                    target_port: Some(IntOrString::String(port_name.into())),
                    ..Default::default()
                }]),
                ..Default::default()
            }),
            ..Default::default()
        }
    }

    /// Ingress only: targets can be anywhere.
    pub(super) fn network_policy(&self) -> Option<NetworkPolicy> {
        let scrapers = &self.args.metrics_namespaces;
        if scrapers.is_empty() {
            return None;
        }
        let mut ingress = vec![
            open_port(WEBHOOK_PORT, None),
            open_port(METRICS_PORT, Some(pods_in(scrapers))),
        ];
        if let Some(namespace) = &self.args.console_namespace {
            ingress.push(open_port(CONSOLE_PORT.into(), Some(consoles_in(namespace))));
        }
        Some(NetworkPolicy {
            metadata: self.metadata(Child::NetworkPolicy),
            spec: Some(NetworkPolicySpec {
                pod_selector: self.selector(Child::NetworkPolicy).into(),
                policy_types: Some(vec!["Ingress".into()]),
                ingress: Some(ingress),
                ..Default::default()
            }),
        })
    }
}

fn console_port() -> ServicePort {
    ServicePort {
        name: Some("console".into()),
        port: CONSOLE_PORT.into(),
        protocol: Some("TCP".into()),
        target_port: Some(IntOrString::Int(CONSOLE_PORT.into())),
        ..Default::default()
    }
}

fn consoles_in(namespace: &str) -> NetworkPolicyPeer {
    let component = ("app.kubernetes.io/component".into(), "console".into());
    NetworkPolicyPeer {
        pod_selector: Some(LabelSelector {
            match_labels: Some([component].into()),
            ..Default::default()
        }),
        ..pods_in(&[namespace.into()])
    }
}

/// To `peer`, or else to all.
fn open_port(port: i32, peer: Option<NetworkPolicyPeer>) -> NetworkPolicyIngressRule {
    NetworkPolicyIngressRule {
        ports: Some(vec![NetworkPolicyPort {
            port: Some(IntOrString::Int(port)),
            ..Default::default()
        }]),
        from: peer.map(|peer| vec![peer]),
    }
}

fn pods_in(namespaces: &[String]) -> NetworkPolicyPeer {
    let is_named = LabelSelectorRequirement {
        key: "kubernetes.io/metadata.name".into(),
        operator: "In".into(),
        values: Some(namespaces.to_vec()),
    };
    NetworkPolicyPeer {
        namespace_selector: Some(LabelSelector {
            match_expressions: Some(vec![is_named]),
            ..Default::default()
        }),
        ..Default::default()
    }
}
