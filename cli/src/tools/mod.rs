//! The commands that reach a running pipeline through its admin API.

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {}

/// `root` is the whole command line, for completions.
pub async fn run(command: Command, _root: clap::Command) -> anyhow::Result<()> {
    match command {}
}

pub fn exit_code(_: &anyhow::Error) -> ExitCode {
    ExitCode::FAILURE
}
