//! The `DeadLetterReplay` controller. Workers run a replay; this writes its row and shows its progress.

mod report;

use crate::access::names_are_checked;
use crate::cluster::{Scope, record_event, retry_soon, write_status};
use crate::pipeline::{Context, ROLLING_OUT, Running};
use crate::{conditions, metrics, not_ready::NotReady};
use futures::StreamExt;
use hookline_crds::{CREATED_BY, DeadLetterReplay, DeadLetterReplayStatus, ReplayPhase};
use hookline_health::why_replay_waits;
use hookline_pipeline::compile_replay;
use hookline_store::{Author, NewReplay, Replay};
use kube::core::DeserializeGuard;
use kube::runtime::reflector::{ObjectRef, store::Writer};
use kube::runtime::{
    Controller, WatchStreamExt, controller::Action, events::EventType, predicates,
};
use kube::{Resource, ResourceExt};
use std::{sync::Arc, time::Duration};

const POLL: Duration = Duration::from_secs(1);
/// The characters of an annotation that go into the audit log.
const LONGEST_NOTE: usize = 2000;

pub type Object = DeserializeGuard<DeadLetterReplay>;

pub async fn controller(scope: &Scope, writer: Writer<Object>, context: Arc<Context>) {
    let replays = writer.as_reader();
    let specs = scope
        .watch(<_>::default())
        .reflect(writer)
        .applied_objects();
    let specs = specs.predicate_filter(predicates::generation, <_>::default());
    let reconcile =
        |object, context| metrics::measure("DeadLetterReplay", reconcile(object, context));
    let controller = Controller::for_stream(specs, replays);
    controller
        .run(reconcile, retry_soon, context)
        .for_each(async |_| ())
        .await;
}

async fn reconcile(object: Arc<Object>, context: Arc<Context>) -> Result<Action, NotReady> {
    let previous = object
        .0
        .as_ref()
        .ok()
        .and_then(|it| it.status.clone())
        .unwrap_or_default();
    let progress = match &object.0 {
        Ok(resource) => progress(&context, resource, &previous).await,
        Err(error) => Err(NotReady::invalid(error)),
    };
    let status = report::status(&previous, object.meta().generation, &progress);
    if status != previous {
        write_status(&context.client, &object, &status).await?;
    }
    if status.phase != previous.phase
        && let Some(ready) = conditions::find(&status.conditions, "Ready")
    {
        let failed = status.phase == ReplayPhase::Failed;
        let type_ = if failed {
            EventType::Warning
        } else {
            EventType::Normal
        };
        record_event(
            &context.client,
            &*object,
            type_,
            &ready.reason,
            &ready.message,
        )
        .await;
    }
    // The calls of a replay that has halted still count when they end.
    let over = has_ended(&status) && !progress.is_ok_and(|replay| replay.in_flight > 0);
    Ok(if over {
        Action::await_change()
    } else {
        Action::requeue(POLL)
    })
}

fn has_ended(status: &DeadLetterReplayStatus) -> bool {
    matches!(status.phase, ReplayPhase::Complete | ReplayPhase::Failed)
}

async fn progress(
    context: &Context,
    resource: &DeadLetterReplay,
    previous: &DeadLetterReplayStatus,
) -> Result<Replay, NotReady> {
    let compiled = compile_replay(resource);
    let (running, changing) = match pipeline(context, resource) {
        Ok(found) => found,
        Err(missing) => return Err(compiled.err().map_or(missing, NotReady::from)),
    };
    let (store, uid) = (&running.store, resource.uid().unwrap_or_default());
    // A replay that has begun goes on, also if this release would not accept its spec.
    match store.replay(&uid).await? {
        Some(row) if row.suspended == resource.spec.suspend || row.finished_at.is_some() => {
            let waits = why_replay_waits(store, &running.pipeline, &uid).await?;
            return Ok(report::with_waits(row, &waits));
        }
        Some(_) => store.suspend_replay(&uid, resource.spec.suspend).await?,
        None if has_ended(previous) => return Err(expired()),
        None => create(context, &running, &compiled?, resource, changing).await?,
    }
    store.replay(&uid).await?.ok_or_else(expired)
}

fn expired() -> NotReady {
    NotReady::waiting("Expired", "its record is gone")
}

async fn create(
    context: &Context,
    running: &Arc<Running>,
    replay: &hookline_pipeline::Replay,
    resource: &DeadLetterReplay,
    is_spec_changing: bool,
) -> Result<(), NotReady> {
    // A fix and its replay are often applied together.
    if is_spec_changing {
        let message = format!("waiting for the rollout of pipeline {}", replay.pipeline);
        return Err(NotReady::waiting("PipelineNotReady", message));
    }
    let removed = running.store.removed_targets().await?;
    let targets = replay.check_targets(&running.pipeline, &removed);
    targets.map_err(|error| NotReady::waiting("TargetMissing", error))?;
    // One that this replaces must let go of its entries.
    context.stop_deleted_replays(running).await?;
    let annotation = |name: &str| {
        let text = resource.annotations().get(name)?;
        let printable = text.chars().filter(|c| !c.is_control());
        Some(printable.take(LONGEST_NOTE).collect::<String>())
    };
    let namespace = resource.namespace().unwrap_or_default();
    let author = match annotation(CREATED_BY) {
        Some(person) if names_are_checked(&context.client, &namespace).await? => Author {
            person: Some(person),
            ..Author::default()
        },
        _ => Author::claiming(&annotation("hookline.dev/requested-by").unwrap_or_default()),
    };
    let new = NewReplay {
        author,
        reason: annotation("hookline.dev/reason"),
        ..hookline_context::new_replay(replay, &resource.uid().unwrap_or_default())
    };
    Ok(running.store.create_replay(&new).await?)
}

/// The replay's pipeline, and whether a new spec is on its way to the pods.
fn pipeline(
    context: &Context,
    replay: &DeadLetterReplay,
) -> Result<(Arc<Running>, bool), NotReady> {
    let name = &replay.spec.pipeline_ref.name;
    let key = ObjectRef::new(name).within(&replay.namespace().unwrap_or_default());
    let object = context.pipelines.get(&key).ok_or_else(|| {
        NotReady::waiting(
            "PipelineMissing",
            format!("WebhookPipeline {name} was not found"),
        )
    })?;
    let running = context.tracker.running(object.meta()).ok_or_else(|| {
        NotReady::waiting(
            "PipelineNotReady",
            format!("WebhookPipeline {name} is not ready"),
        )
    })?;
    let status = object
        .0
        .as_ref()
        .ok()
        .and_then(|pipeline| pipeline.status.as_ref());
    let ready = status.and_then(|status| conditions::find(&status.conditions, "Ready"));
    let changing = ready.is_none_or(|ready| {
        ready.observed_generation != object.meta().generation || ready.reason == ROLLING_OUT
    });
    Ok((running, changing))
}
