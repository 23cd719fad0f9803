//! The commands that keep running: `dev`, `receiver`, `worker`, `operator` and `console-server`.

mod logs;
mod manifest;
mod observe;
mod process;
mod servers;
mod traces;

use anyhow::{Context as _, Result, ensure};
use manifest::Role;
use process::{Process, Source};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io::Write, net::SocketAddr, os::unix::fs::OpenOptionsExt};

/// Postgres connections. With the one for metrics, a worker opens at most six, and a receiver five.
const FOR_DELIVERIES: usize = 3;
const FOR_JOBS: usize = 2;
const FOR_ADMIN: usize = 2;

#[derive(clap::Args)]
pub struct Dev {
    #[command(flatten)]
    source: Source,
    /// Where the private Postgres and NATS keep their data
    #[arg(long, default_value = ".hookline", value_name = "DIR")]
    data: PathBuf,
    /// Where webhooks arrive
    #[arg(long, default_value = "127.0.0.1:8080", value_name = "ADDR")]
    listen: SocketAddr,
    /// The admin API and console. Its token is HOOKLINE_ADMIN_TOKEN, or else DIR/admin-token
    #[arg(long, default_value = "127.0.0.1:8081", value_name = "ADDR")]
    admin_listen: SocketAddr,
    /// /metrics, /queue-depth, /healthz and /readyz
    #[arg(long, default_value = "127.0.0.1:9090", value_name = "ADDR")]
    metrics_listen: SocketAddr,
}

impl Dev {
    pub async fn run(mut self) -> Result<()> {
        let pipeline = manifest::load(&self.source.file)?;
        let process = Process::start("hookline")?;
        let token = match admin_token() {
            Some(token) => token,
            None => {
                let file = self.data.join("admin-token");
                tracing::info!(file = %file.display(), "admin.token");
                stored_secret(&file)?
            }
        };
        if self.source.spool_key.is_none() {
            self.source.spool_key = Some(stored_secret(&self.data.join("spool-key"))?);
        }
        let has_private_postgres = self.source.database_url.is_none();
        let servers = servers::start_missing(&self.data, &mut self.source).await?;
        if has_private_postgres {
            // No process of another version can be using it.
            let store = self.source.store(&pipeline, 1)?;
            store.migrate().await?;
            store.drop_old_releases(Duration::ZERO).await?;
        }
        let running = process.open(self.source, pipeline, Role::Dev).await?;
        let webhooks = process::bind("webhooks", self.listen).await?;
        running.serve_admin(self.admin_listen, None, &token).await?;
        running.observe(self.metrics_listen).await?;
        tokio::try_join!(running.receive(webhooks), running.work(true))?;
        running.hang_up();
        servers.stop().await
    }
}

/// What a file holds. A missing one is made, with a random secret.
fn stored_secret(file: &Path) -> Result<String> {
    let read = || {
        if !file.exists() {
            std::fs::create_dir_all(file.parent().unwrap_or(file))?;
            let mut options = std::fs::File::options();
            let mut new = options
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(file)?;
            write!(new, "{:032x}", rand::random::<u128>())?;
            new.sync_all()?;
        }
        std::fs::read_to_string(file)
    };
    let secret = read().with_context(|| file.display().to_string())?;
    ensure!(
        !secret.trim().is_empty(),
        "{} is empty: delete it to get a new one",
        file.display()
    );
    Ok(secret.trim().to_owned())
}

#[derive(clap::Args)]
pub struct Receiver {
    #[command(flatten)]
    source: Source,
    /// Where webhooks arrive
    #[arg(long, default_value = "[::]:8080", value_name = "ADDR")]
    listen: SocketAddr,
    /// The admin API and console, if HOOKLINE_ADMIN_TOKEN is set
    #[arg(long, default_value = "127.0.0.1:8081", value_name = "ADDR")]
    admin_listen: SocketAddr,
    /// The same for the installation's console. It takes only grants that HOOKLINE_GRANT_KEY has signed
    #[arg(long, env = "HOOKLINE_CONSOLE_LISTEN", value_name = "ADDR")]
    console_listen: Option<SocketAddr>,
    #[command(flatten)]
    port: MetricsPort,
}

impl Receiver {
    pub async fn run(self) -> Result<()> {
        let pipeline = manifest::load(&self.source.file)?;
        let process = Process::start("hookline-receiver")?;
        let running = process.open(self.source, pipeline, Role::Receiver).await?;
        let webhooks = process::bind("webhooks", self.listen).await?;
        if let Some(token) = admin_token() {
            running
                .serve_admin(self.admin_listen, self.console_listen, &token)
                .await?;
        }
        running.observe(self.port.metrics_listen).await?;
        running.receive(webhooks).await
    }
}

#[derive(clap::Args)]
pub struct Worker {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    port: MetricsPort,
    /// Let targets be on this machine
    #[arg(long)]
    allow_loopback: bool,
}

impl Worker {
    pub async fn run(self) -> Result<()> {
        let pipeline = manifest::load(&self.source.file)?;
        let process = Process::start("hookline-worker")?;
        let running = process.open(self.source, pipeline, Role::Worker).await?;
        running.observe(self.port.metrics_listen).await?;
        running.work(self.allow_loopback).await
    }
}

#[derive(clap::Args)]
#[group(id = "operator")]
pub struct Operator {
    #[command(flatten)]
    args: hookline_operator::Args,
    #[command(flatten)]
    port: MetricsPort,
}

impl Operator {
    pub async fn run(self) -> Result<()> {
        let process = Process::start("hookline-operator")?;
        process::serve("metrics", self.port.metrics_listen, observe::router(None)).await?;
        hookline_operator::run(self.args, process.stop.clone()).await
    }
}

#[derive(clap::Args)]
pub struct ConsoleServer {
    #[command(flatten)]
    args: hookline_console::Args,
    /// Where browsers arrive
    #[arg(long, default_value = "[::]:8080", value_name = "ADDR")]
    listen: SocketAddr,
    #[command(flatten)]
    port: MetricsPort,
}

impl ConsoleServer {
    pub async fn run(self) -> Result<()> {
        let process = Process::start("hookline-console")?;
        let router = hookline_console::router(self.args).await?;
        let listener = process::bind("console", self.listen).await?;
        process::serve("metrics", self.port.metrics_listen, observe::router(None)).await?;
        let stopped = process.stop.clone().cancelled_owned();
        Ok(axum::serve(listener, router)
            .with_graceful_shutdown(stopped)
            .await?)
    }
}

#[derive(clap::Args)]
pub struct Migrate {
    #[command(flatten)]
    source: Source,
    /// Also drop the SQL functions of other versions. None of their processes may be running
    #[arg(long)]
    drop_old_releases: bool,
}

impl Migrate {
    pub async fn run(self) -> Result<()> {
        let pipeline = manifest::load(&self.source.file)?;
        let store = self.source.store(&pipeline, 1)?;
        hookline_context::prepare(&store, &pipeline).await?;
        if self.drop_old_releases {
            store.drop_old_releases(Duration::ZERO).await?;
        }
        Ok(())
    }
}

#[derive(clap::Args)]
struct MetricsPort {
    /// /metrics, /healthz and /readyz
    #[arg(long, default_value = "[::]:9090", value_name = "ADDR")]
    metrics_listen: SocketAddr,
}

fn admin_token() -> Option<String> {
    secret_variable("HOOKLINE_ADMIN_TOKEN")
}

/// `None` if it is blank.
fn secret_variable(name: &str) -> Option<String> {
    let secret = std::env::var(name).ok()?;
    Some(secret.trim().to_owned()).filter(|secret| !secret.is_empty())
}
