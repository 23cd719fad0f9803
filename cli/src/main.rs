//! The `hookline` command.

mod check;
#[allow(dead_code)]
mod output;
mod send;
mod sink;

use clap::Parser;

/// Reliable inbound webhooks.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Validate a manifest offline, and show what each target would get
    Check(check::Args),
    /// Sign and post a sample webhook, or a load
    Send(send::Args),
    /// Run a target that prints what it gets
    Sink(sink::Args),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but kube, sqlx and NATS all use it")]
    rustls::crypto::ring::default_provider().install_default().expect("no provider is installed yet");
    match Command::parse() {
        Command::Check(args) => check::run(args).await,
        Command::Send(args) => send::run(args).await,
        Command::Sink(args) => sink::run(args).await,
    }
}
