//! The Kubernetes controllers: one each for `WebhookPipeline`, `DeadLetterReplay` and `AccessRequest`.

mod access;
mod cluster;
mod conditions;
mod installation;
mod leader;
mod metrics;
mod nats;
mod not_ready;
mod pipeline;
mod replay;

pub use installation::Args;

use anyhow::Context as _;
use cluster::Scope;
use futures::future::select_all;
use installation::Installation;
use kube::{Client, runtime::reflector};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// Runs the controllers whenever this replica is the leader, until `stop`.
pub async fn run(args: Args, stop: CancellationToken) -> anyhow::Result<()> {
    metrics::register();
    let client = Client::try_default()
        .await
        .context("connecting to Kubernetes")?;
    let installation = Arc::new(Installation::open(args.clone(), &client).await?);
    let scopes = Scope::all(&client, &args.watch_namespaces);
    let lead = async || {
        let controllers = scopes.iter().map(|scope| control(scope, &installation));
        select_all(controllers.map(Box::pin)).await;
    };
    leader::whenever_elected(&client, &args, lead, stop).await
}

/// Returns only if a controller stops.
async fn control(scope: &Scope, installation: &Arc<Installation>) {
    let (replays, replay_writer) = reflector::store();
    let (context, pipelines) = pipeline::controller(scope, installation.clone(), replays);
    tokio::select! {
        () = pipelines => {}
        () = access::controller(scope, installation.clone()) => {}
        () = replay::controller(scope, replay_writer, context) => {}
    }
}
