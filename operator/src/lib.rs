//! The Kubernetes controllers.

use tokio_util::sync::CancellationToken;

/// The operator's flags.
#[derive(clap::Args, Clone)]
pub struct Args {}

/// Runs the controllers until `stop`.
pub async fn run(_args: Args, _stop: CancellationToken) -> anyhow::Result<()> {
    anyhow::bail!("the operator has no controllers yet")
}
