//! Read, validate, build and apply, with the database made ready before the pods.

use super::read::{self, Live};
use super::resource::{Object, Owner};
use super::validate::{Inputs, Valid, validate};
use super::{apply::Changes, build::Blueprint, context::Context, database::Deployable};
use super::{keys, memory::Progress, rollout::Rollout, running::Running};
use crate::{installation::random_token, not_ready::NotReady};
use kube::ResourceExt;
use std::sync::Arc;

struct Plan {
    valid: Valid,
    database_url: String,
    changes: Changes,
}

struct Convergence<'a> {
    context: &'a Context,
    owner: &'a Owner,
    live: Live,
    progress: &'a mut Progress,
}

/// If the object's spec is refused, the last valid one is kept in force, and the refusal returned.
pub async fn converge(
    context: &Context,
    object: &Object,
    owner: &Owner,
    progress: &mut Progress,
) -> Result<(), NotReady> {
    let live = Live::read(&context.client, owner).await?;
    progress.versions.clear();
    let mut convergence = Convergence {
        context,
        owner,
        live,
        progress,
    };
    let refusal = match convergence.plan_spec(object).await {
        Ok(plan) => match convergence.apply(plan).await {
            // The database refuses some specs too.
            Err(refusal) if refusal.stalled => refusal,
            applied => return applied,
        },
        Err(refusal) => refusal,
    };
    if let Err(error) = convergence.keep_last_valid().await
        && error != refusal
    {
        let (namespace, name) = (owner.namespace(), owner.name_any());
        tracing::warn!(namespace, name, %error, "operator.last_valid_spec_failed");
    }
    Err(refusal)
}

impl Convergence<'_> {
    async fn plan_spec(&mut self, object: &Object) -> Result<Plan, NotReady> {
        let spec = &object.0.as_ref().map_err(NotReady::invalid)?.spec;
        let (inputs, versions) = read::inputs(&self.context.client, self.owner, spec).await?;
        self.progress.versions = versions;
        let plan = self.plan(inputs).await?;
        let last_valid = self.live.last_valid();
        if let Some(inputs) = last_valid.filter(|it| it.spec.encryption.is_some())
            && let Ok(running) = validate(self.owner, inputs)
        {
            let next = &plan.valid.pipeline;
            keys::check_dropped(&running.pipeline, next, &plan.database_url).await?;
        }
        Ok(plan)
    }

    async fn keep_last_valid(&mut self) -> Result<(), NotReady> {
        let Some(inputs) = self.live.last_valid() else {
            return Ok(());
        };
        let plan = self.plan(inputs).await?;
        self.apply(plan).await
    }

    /// Changes nothing.
    async fn plan(&mut self, inputs: Inputs) -> Result<Plan, NotReady> {
        let (client, installation) = (&self.context.client, &self.context.installation);
        let valid = validate(self.owner, inputs)?;
        let (namespace, name) = (&valid.pipeline.namespace, &valid.pipeline.name);
        let database_url = match &valid.storage_url {
            Some(own) => own.clone(),
            None => installation.database_url(namespace, name).await?,
        };
        let blueprint = Blueprint {
            args: &installation.args,
            owner: self.owner,
            valid: &valid,
            environment: installation.pod_environment(namespace, name, &database_url),
            postgres_ca: installation.postgres_ca.as_deref(),
            admin_token: self.live.admin_token().unwrap_or_else(random_token),
            grant_key: installation.grant_key(namespace, name).secret().into(),
        };
        let desired = blueprint.build();
        self.live.read_configs(client, self.owner, &desired).await?;
        let changes = Changes::between(self.owner, &self.live, desired)?;
        let spec = &valid.inputs.spec;
        changes.dry_run(client, self.owner, spec).await?;
        Ok(Plan {
            valid,
            database_url,
            changes,
        })
    }

    /// The database comes first: from then on, workers of an older revision start no call that
    /// this one would change.
    async fn apply(&mut self, plan: Plan) -> Result<(), NotReady> {
        let (client, progress) = (&self.context.client, &mut *self.progress);
        let deployable = Deployable {
            client,
            installation: &self.context.installation,
            owner: self.owner,
            valid: &plan.valid,
            url: &plan.database_url,
            url_in_use: self.live.database_url(),
        };
        let store = progress.database.prepare(&deployable).await?;

        // If a write fails, it is not known which configs the Deployments name.
        progress.configs = None;
        let changes = plan.changes;
        changes.apply(client, self.owner, &mut self.live).await?;
        progress.configs = Some(self.live.config_names());
        progress.versions.extend(self.live.versions());
        if changes.touch_pods() || progress.rollout.is_none() {
            progress.rollout = Some(Rollout::of(&self.live));
        }
        progress.next_removal = None;

        let keys = plan.valid.pipeline.keys.clone();
        let running = Arc::new(Running {
            spec: plan.valid.inputs.spec,
            pipeline: plan.valid.pipeline,
            store: store.with_keys(move || keys.clone()),
        });
        let tracker = &self.context.tracker;
        tracker.set_running(&self.owner.metadata, running);
        Ok(())
    }
}
