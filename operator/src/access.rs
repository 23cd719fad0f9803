//! The `AccessRequest` controller. It tells a pipeline who runs a command, and what they may do.
//!
//! Kubernetes does not record who creates an object. So a request names its creator, and an
//! admission policy refuses any other name.

use crate::cluster::{Scope, api_in_namespace_of, retry_soon, write_status};
use crate::{installation::Installation, not_ready::NotReady};
use futures::StreamExt;
use hookline_access::{Grant, Rbac};
use hookline_crds::{AccessRequest, AccessRequestSpec, AccessRequestStatus};
use jiff::Timestamp;
use kube::api::{DeleteParams, PostParams};
use kube::runtime::{Controller, WatchStreamExt, controller::Action, reflector};
use kube::{Api, Client, Resource, ResourceExt, core::DeserializeGuard};
use std::{sync::Arc, time::Duration};

/// The name of the ValidatingAdmissionPolicy.
const POLICY: &str = "hookline-own-name";
const KEPT_FOR: Duration = Duration::from_mins(1);

type Object = DeserializeGuard<AccessRequest>;

struct Context {
    rbac: Rbac,
    installation: Arc<Installation>,
}

pub async fn controller(scope: &Scope, installation: Arc<Installation>) {
    let rbac = Rbac {
        client: scope.client.clone(),
        namespaces: installation.args.watch_namespaces.clone(),
    };
    let (requests, writer) = reflector::store::<Object>();
    let changes = scope.watch(<_>::default()).reflect(writer);
    Controller::for_stream(changes.applied_objects(), requests)
        .run(
            reconcile,
            retry_soon,
            Arc::new(Context { rbac, installation }),
        )
        .for_each(async |_| ())
        .await;
}

async fn reconcile(object: Arc<Object>, context: Arc<Context>) -> Result<Action, NotReady> {
    let client = &context.rbac.client;
    let created_at = object.meta().creation_timestamp.as_ref();
    let is_old = created_at.is_none_or(|at| at.0 + KEPT_FOR <= Timestamp::now());
    if is_old {
        let requests = api_in_namespace_of::<Object>(client, &*object);
        let (name, params) = (object.name_any(), DeleteParams::default());
        requests.delete(&name, &params).await?;
        return Ok(Action::await_change());
    }
    if let Ok(request) = &object.0
        && request.status.is_none()
    {
        write_status(client, &object, &answer(&context, request).await?).await?;
    }
    Ok(Action::requeue(KEPT_FOR))
}

async fn answer(context: &Context, request: &AccessRequest) -> kube::Result<AccessRequestStatus> {
    let Context { rbac, installation } = context;
    let (namespace, user) = (request.namespace().unwrap_or_default(), &request.spec.user);
    let mut status = AccessRequestStatus::default();
    if !names_are_checked(&rbac.client, &namespace).await? {
        let error = format!("the ValidatingAdmissionPolicy {POLICY} is not in force");
        status.error = Some(error);
    } else if let Some(pipeline) = &request.spec.pipeline {
        let permissions = rbac.permissions(user, &namespace, pipeline).await?;
        let mut grant = Grant::new(&user.username, permissions, Timestamp::now());
        grant.holder = Some(request.spec.holder.clone());
        status.grant = Some(grant.sign(&installation.grant_key(&namespace, pipeline)));
        status.console_url = installation.args.console_url.clone();
    } else {
        status.pipelines = rbac.visible_pipelines(user).await?;
    }
    Ok(status)
}

/// Whether the policy is in force. This offers it a false name, in a dry run.
pub async fn names_are_checked(client: &Client, namespace: &str) -> kube::Result<bool> {
    let mut request = AccessRequest::new("", AccessRequestSpec::default());
    request.metadata.name = None;
    request.metadata.generate_name = Some("probe-".into());
    request.spec.user.username = "someone else".into();
    let dry_run = PostParams {
        dry_run: true,
        ..Default::default()
    };
    let requests = Api::<AccessRequest>::namespaced(client.clone(), namespace);
    match requests.create(&dry_run, &request).await {
        Ok(_) => Ok(false),
        Err(kube::Error::Api(refusal)) if matches!(refusal.code, 403 | 404) => {
            Ok(refusal.message.contains(POLICY))
        }
        Err(error) => Err(error),
    }
}
