//! The watches that start a pipeline's reconciles.

use super::{context::Context, reconcile::reconcile, resource::Object, rollout};
use crate::cluster::{MANAGER, Namespaced, Scope, retry_soon};
use crate::{installation::Installation, metrics};
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use hookline_crds::DeadLetterReplay;
use k8s_openapi::api::core::v1::{Secret, Service, ServiceAccount};
use k8s_openapi::api::networking::v1::{Ingress, NetworkPolicy};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::core::{DeserializeGuard, PartialObjectMeta};
use kube::runtime::reflector::{self, ObjectRef, Store};
use kube::runtime::watcher::{self, Config, Event};
use kube::runtime::{Controller, WatchStreamExt, predicates};
use std::sync::Arc;

pub fn controller(
    scope: &Scope,
    installation: Arc<Installation>,
    replays: Store<DeserializeGuard<DeadLetterReplay>>,
) -> (Arc<Context>, impl Future<Output = ()>) {
    let (pipelines, pipeline_writer) = reflector::store();
    let (deployments, deployment_writer) = reflector::store();
    let context = Arc::new(Context {
        client: scope.client.clone(),
        pipelines: pipelines.clone(),
        tracker: Default::default(),
        throttle: Default::default(),
        installation,
        deployments,
        replays,
    });

    let shared = context.clone();
    let changed_specs = scope
        .watch(Config::default())
        .reflect(pipeline_writer)
        .inspect_ok(move |event| {
            if matches!(event, Event::Delete(_) | Event::InitDone) {
                shared.tracker.keep_only(&shared.pipelines);
            }
        })
        .applied_objects()
        .predicate_filter(predicates::generation, Default::default());

    let ours = || Config::default().labels(&format!("app.kubernetes.io/managed-by={MANAGER}"));
    let deployments = scope
        .watch(ours())
        .modify(rollout::slim)
        .reflect(deployment_writer);
    let secrets = scope.watch::<PartialObjectMeta<Secret>>(Config::default());
    let services = scope.watch::<PartialObjectMeta<Service>>(ours());
    let accounts = scope.watch::<PartialObjectMeta<ServiceAccount>>(ours());
    let budgets = scope.watch::<PartialObjectMeta<PodDisruptionBudget>>(ours());
    let ingresses = scope.watch::<PartialObjectMeta<Ingress>>(ours());
    let policies = scope.watch::<PartialObjectMeta<NetworkPolicy>>(ours());
    let changed_objects = stream::select_all([
        concerned_pipelines(&context, deployments),
        concerned_pipelines(&context, secrets),
        concerned_pipelines(&context, services),
        concerned_pipelines(&context, accounts),
        concerned_pipelines(&context, budgets),
        concerned_pipelines(&context, ingresses),
        concerned_pipelines(&context, policies),
    ]);

    let measured =
        |object, context| metrics::measure("WebhookPipeline", reconcile(object, context));
    let running = Controller::for_stream(changed_specs, pipelines)
        .reconcile_on(changed_objects)
        .run(measured, retry_soon, context.clone())
        .for_each(async |_| ());
    (context, running)
}

/// The pipelines that own or name the object of each event.
fn concerned_pipelines<K: Namespaced>(
    context: &Arc<Context>,
    events: impl Stream<Item = watcher::Result<Event<K>>> + Send + 'static,
) -> BoxStream<'static, ObjectRef<Object>> {
    let context = context.clone();
    let pipelines = events.flat_map(move |event| {
        let notice = |object: K, gone| context.tracker.notice(&K::kind(&()), object.meta(), gone);
        stream::iter(match event {
            Ok(Event::Apply(object) | Event::InitApply(object)) => notice(object, false),
            Ok(Event::Delete(object)) => notice(object, true),
            _ => Vec::new(),
        })
    });
    pipelines.boxed()
}
