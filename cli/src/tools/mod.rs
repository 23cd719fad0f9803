//! The commands that reach a running pipeline through its admin API.

mod all_pipelines;
mod audit;
mod client;
mod cluster;
mod console;
mod credentials;
mod dead_letters;
mod diff;
mod events;
mod feed;
mod holds;
mod list;
mod listen;
mod preview;
mod print;
mod proof;
mod recovery;
mod replays;
mod selector;
mod start_replay;
mod status;

use crate::output::Format;
use anyhow::Result;
use client::Client;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what is wrong with a pipeline, and how its targets and sources are doing
    Status(Tool<all_pipelines::Args>),
    /// Open the web console
    Console(Tool<console::Args>),
    /// Search events, and show what became of them
    Events(Tool<events::Args>),
    /// Group dead letters by cause; list, replay, discard or resolve them
    Dlq(Box<Tool<dead_letters::Args>>),
    /// Approve or reject calls that wait for a person
    Held(Tool<holds::Args>),
    /// Watch, suspend or stop replays
    Replays(Tool<replays::Args>),
    /// Show what a changed manifest would have done differently with stored events
    Diff(Tool<diff::Args>),
    /// Copy live events to a URL on this machine
    Listen(Box<Tool<listen::Args>>),
    /// Fetch from a provider's API what its webhooks have missed
    Backfill(Tool<recovery::Backfill>),
    /// Erase what is stored of an account, or of one of its customers
    Erase(Tool<recovery::Erase>),
    /// List who changed what, when and why
    Audit(Tool<audit::Args>),
    /// Print a script that completes this command in a shell
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

#[derive(clap::Args)]
pub struct Tool<A: clap::Args> {
    #[command(flatten)]
    args: A,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Connection and output")]
pub struct Options {
    /// The pipeline's namespace [default: that of the context]
    #[arg(short, long, global = true)]
    namespace: Option<String>,
    /// The pipeline [default: the only one in the namespace]
    #[arg(short, long, global = true)]
    pipeline: Option<String>,
    /// The kubeconfig's context [default: the current one]
    #[arg(long, global = true)]
    context: Option<String>,
    /// The kubeconfig [default: KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<std::path::PathBuf>,
    /// Use this admin port and HOOKLINE_ADMIN_TOKEN instead of a cluster
    #[arg(
        long,
        global = true,
        env = "HOOKLINE_ADMIN_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    admin_url: Option<String>,
    /// Text for people, or JSON for scripts
    #[arg(
        short,
        long,
        global = true,
        value_enum,
        default_value_t,
        value_name = "FORMAT"
    )]
    output: Format,
}

/// `root` is the whole command line, for completions.
pub async fn run(command: Command, mut root: clap::Command) -> Result<()> {
    let connect = Client::connect;
    let result = match command {
        Command::Status(it) if it.args.all_namespaces => all_pipelines::run(it.options).await,
        Command::Status(it) => status::run(&connect(it.options).await?).await,
        Command::Console(it) => it.args.run(&connect(it.options).await?).await,
        Command::Events(it) => it.args.run(&connect(it.options).await?).await,
        Command::Dlq(it) => it.args.run(&connect(it.options).await?).await,
        Command::Held(it) => it.args.run(&connect(it.options).await?).await,
        Command::Replays(it) => it.args.run(&connect(it.options).await?).await,
        Command::Diff(it) => it.args.run(&connect(it.options).await?).await,
        Command::Listen(it) => it.args.run(&connect(it.options).await?).await,
        Command::Backfill(it) => it.args.run(&connect(it.options).await?).await,
        Command::Erase(it) => it.args.run(&connect(it.options).await?).await,
        Command::Audit(it) => it.args.run(&connect(it.options).await?).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut root, "hookline", &mut script);
            print::bytes(&script)
        }
    };
    // A reader such as `head` has seen enough.
    let closed = |error: &std::io::Error| error.kind() == std::io::ErrorKind::BrokenPipe;
    result.or_else(|error| {
        if error.downcast_ref().is_some_and(closed) {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// What a script may want to tell from any other failure, whose code is 1.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Exit {
    Usage = 2,
    NotFound = 3,
    Refused = 4,
    Unreachable = 5,
}

#[derive(Debug, thiserror::Error)]
#[error("{1}")]
struct Failed(Exit, String);

impl Exit {
    fn because(self, message: impl std::fmt::Display) -> anyhow::Error {
        Failed(self, format!("{message:#}")).into()
    }

    fn of(error: &anyhow::Error) -> Option<Self> {
        error.downcast_ref().map(|Failed(exit, _)| *exit)
    }

    fn of_status(status: u16) -> Option<Self> {
        match status {
            400 | 422 => Some(Self::Usage),
            401 | 403 => Some(Self::Refused),
            404 => Some(Self::NotFound),
            502..=504 => Some(Self::Unreachable),
            _ => None,
        }
    }
}

pub fn exit_code(error: &anyhow::Error) -> ExitCode {
    Exit::of(error).map_or(ExitCode::FAILURE, |exit| ExitCode::from(exit as u8))
}
