//! The receivers and the workers, and how they are replaced.

use super::blueprint::{Blueprint, WEBHOOK_PORT};
use super::pod::{Pods, port};
use super::secret::Config;
use crate::pipeline::child::Child;
use k8s_openapi::api::apps::v1::{
    Deployment, DeploymentSpec, DeploymentStrategy, RollingUpdateDeployment,
};
use k8s_openapi::api::core::v1::{Lifecycle, LifecycleHandler, SleepAction};
use k8s_openapi::api::policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

/// Time to record outcomes and exit, after the last request or call.
const EXIT_SECONDS: i64 = 30;

/// How long whatever sends requests to the receivers takes to notice a change, in seconds.
struct RoutingDelays {
    new_pod: i32,
    leaving_pod: i32,
}

const IN_CLUSTER: RoutingDelays = RoutingDelays {
    new_pod: 0,
    leaving_pod: 8,
};
/// A cloud's balancer must first register a pod and see it pass checks of its own.
const EXPOSED: RoutingDelays = RoutingDelays {
    new_pod: 30,
    leaving_pod: 60,
};

impl Blueprint<'_> {
    pub(super) fn receivers(&self, config: &Config) -> Deployment {
        let spec = &self.valid.inputs.spec.receiver;
        let delays = match self.valid.inputs.spec.expose {
            Some(_) => EXPOSED,
            None => IN_CLUSTER,
        };
        let min_ready = spec.rollout.min_ready_seconds.unwrap_or(delays.new_pod);
        let drain = spec.rollout.drain_seconds.unwrap_or(delays.leaving_pod);
        let template = self.pod_template(Pods {
            deployment: Child::Receivers,
            config,
            resources: spec.resources.clone(),
            template: spec.pod_template.clone().unwrap_or_default(),
            extra_port: Some(port("webhooks", WEBHOOK_PORT)),
            lifecycle: (drain > 0).then(|| keep_serving(drain)),
            grace_seconds: i64::from(drain) + EXIT_SECONDS,
        });
        let surge = spec.rollout.max_surge_percent;
        Deployment {
            metadata: self.metadata(Child::Receivers),
            spec: Some(DeploymentSpec {
                replicas: Some(spec.replicas),
                selector: self.selector(Child::Receivers),
                strategy: Some(rolling_update(IntOrString::Int(0), percent(surge))),
                // The API server does not hand a 0 back.
                min_ready_seconds: (min_ready > 0).then_some(min_ready),
                revision_history_limit: Some(2),
                template,
                ..Default::default()
            }),
            ..Default::default()
        }
    }

    /// Never with `replicas`. Whoever scales owns that field, so a change of mode leaves it alone.
    pub(super) fn workers(&self, config: &Config) -> Deployment {
        let spec = &self.valid.inputs.spec.worker;
        let targets = self.valid.pipeline.targets.iter();
        let longest_call = targets.map(|target| target.timeout).max();
        let mut template = self.pod_template(Pods {
            deployment: Child::Workers,
            config,
            resources: spec.resources.clone(),
            template: spec.pod_template.clone().unwrap_or_default(),
            extra_port: None,
            lifecycle: None,
            grace_seconds: longest_call.unwrap_or_default().as_secs() as i64 + EXIT_SECONDS,
        });
        self.use_service_account(&mut template);
        Deployment {
            metadata: self.metadata(Child::Workers),
            spec: Some(DeploymentSpec {
                selector: self.selector(Child::Workers),
                strategy: Some(rolling_update(percent(25), percent(100))),
                revision_history_limit: Some(2),
                template,
                ..Default::default()
            }),
            ..Default::default()
        }
    }

    pub(super) fn disruption_budget(&self) -> PodDisruptionBudget {
        PodDisruptionBudget {
            metadata: self.metadata(Child::DisruptionBudget),
            spec: Some(PodDisruptionBudgetSpec {
                selector: Some(self.selector(Child::Receivers)),
                max_unavailable: Some(IntOrString::Int(1)),
                unhealthy_pod_eviction_policy: Some("AlwaysAllow".into()),
                ..Default::default()
            }),
            ..Default::default()
        }
    }
}

/// Puts off the signal to stop.
fn keep_serving(seconds: i32) -> Lifecycle {
    let seconds = seconds.into();
    Lifecycle {
        pre_stop: Some(LifecycleHandler {
            sleep: Some(SleepAction { seconds }),
            ..Default::default()
        }),
        ..Default::default()
    }
}

fn rolling_update(max_unavailable: IntOrString, max_surge: IntOrString) -> DeploymentStrategy {
    DeploymentStrategy {
        rolling_update: Some(RollingUpdateDeployment {
            max_unavailable: Some(max_unavailable),
            max_surge: Some(max_surge),
        }),
        ..Default::default()
    }
}

fn percent(number: i32) -> IntOrString {
    IntOrString::String(format!("{number}%"))
}
