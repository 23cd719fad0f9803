//! The `hookline` command.

mod check;
mod compare;
mod help;
mod input;
mod output;
mod send;
mod serve;
mod sink;
mod test;
mod tools;

use clap::{CommandFactory, FromArgMatches, Parser};
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// Reliable inbound webhooks.
#[derive(Parser)]
#[command(name = "hookline", version)]
enum Command {
    /// Run a pipeline in one process, with no cluster
    Dev(serve::Dev),
    /// Validate a manifest offline, and show what each target would get
    Check(check::Args),
    /// Check a manifest against a file of events and expected results, with no servers
    Test(test::Args),
    /// Sign and post a sample webhook, or a load
    Send(send::Args),
    /// Run a target that prints what it gets
    Sink(sink::Args),
    #[command(flatten)]
    Tool(tools::Command),
    /// Run the Kubernetes operator
    Operator(serve::Operator),
    /// Run the installation's console
    ConsoleServer(serve::ConsoleServer),
    /// Run a pipeline's receiver
    Receiver(serve::Receiver),
    /// Run a pipeline's worker
    Worker(serve::Worker),
    /// Create or upgrade a pipeline's schema, for receivers and workers run without the operator
    Migrate(serve::Migrate),
}

fn command_line() -> clap::Command {
    help::with_examples(Command::command(), "hookline")
}

fn parse() -> Result<Command, clap::Error> {
    let mut command_line = command_line();
    let matches = command_line
        .try_get_matches_from_mut(std::env::args_os())
        .map_err(help::without_far_suggestions)?;
    Command::from_arg_matches(&matches).map_err(|error| error.format(&mut command_line))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but kube, sqlx and NATS all use it"
    )]
    rustls::crypto::ring::default_provider()
        .install_default()
        .expect("no provider is installed yet");
    let result = match parse().unwrap_or_else(|error| error.exit()) {
        Command::Dev(args) => args.run().await,
        Command::Check(args) => check::run(args),
        Command::Test(args) => test::run(args),
        Command::Send(args) => send::run(args).await,
        Command::Sink(args) => sink::run(args).await,
        Command::Tool(command) => tools::run(command, command_line()).await,
        Command::Operator(args) => args.run().await,
        Command::ConsoleServer(args) => args.run().await,
        Command::Receiver(args) => args.run().await,
        Command::Worker(args) => args.run().await,
        Command::Migrate(args) => args.run().await,
    };
    let Err(error) = result else {
        return ExitCode::SUCCESS;
    };
    let lines: Vec<_> = format!("{error:#}")
        .lines()
        .map(output::printable)
        .collect();
    eprintln!("error: {}", lines.join("\n"));
    tools::exit_code(&error)
}
