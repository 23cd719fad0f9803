//! Wires a pipeline's components to their storage, ports and signals.

use super::manifest::Role;
use super::{FOR_ADMIN, FOR_DELIVERIES, FOR_JOBS, logs, manifest, observe, traces};
use anyhow::{Context as _, Result};
use hookline_context::Context;
use hookline_dispatch::{Dispatch, Nats, Spool};
use hookline_health::Gauges;
use hookline_pipeline::Pipeline;
use hookline_store::{KEY_REPORT_PERIOD, Store, schema_name};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, atomic::AtomicBool};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// A manifest, and where its pipeline keeps its data.
#[derive(clap::Args)]
pub struct Source {
    /// A WebhookPipeline and the Secrets that it names. Changes to it apply while running; outside
    /// `dev`, run `hookline migrate` after each
    #[arg(short, long)]
    pub file: PathBuf,
    /// Postgres, as postgres://user:password@host/database
    #[arg(
        long,
        env = "HOOKLINE_DATABASE_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    pub database_url: Option<String>,
    #[command(flatten)]
    pub nats: hookline_dispatch::Settings,
    /// What the spool is encrypted with: 32 characters or more, the same in all the pipeline's processes
    #[arg(
        long,
        env = "HOOKLINE_SPOOL_KEY",
        hide_env_values = true,
        value_name = "TEXT"
    )]
    pub spool_key: Option<String>,
}

impl Source {
    pub fn store(&self, pipeline: &Pipeline, connections: usize) -> Result<Store> {
        let url = self
            .database_url
            .as_deref()
            .context("no Postgres URL: give --database-url or HOOKLINE_DATABASE_URL")?;
        let store = Store::open(url, &pipeline.namespace, &pipeline.name, connections)?;
        Ok(store.with_lookup_secret(self.spool_key.as_deref().unwrap_or_default()))
    }
}

/// Logs, traces and signals. Dropping it flushes the first two.
pub struct Process {
    pub stop: CancellationToken,
    _traces: Option<traces::Flush>,
    _logs: logs::Flush,
}

impl Process {
    pub fn start(service: &'static str) -> Result<Self> {
        let _logs = logs::start()?;
        // Shells often allow a thousand open files, which a receiver's connections would use up.
        let files = getrlimit(Resource::Nofile);
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: files.maximum,
                ..files
            },
        );

        let stop = CancellationToken::new();
        for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
            let (mut signal, stop) = (signal(kind)?, stop.clone());
            tokio::spawn(async move {
                signal.recv().await;
                tracing::info!("stopping");
                stop.cancel();
                // Someone who presses Ctrl-C twice does not want to wait for the calls in flight.
                if kind == SignalKind::interrupt() && signal.recv().await.is_some() {
                    std::process::exit(130);
                }
            });
        }
        Ok(Self {
            stop,
            _traces: traces::start(service)?,
            _logs,
        })
    }

    pub async fn open(&self, source: Source, pipeline: Pipeline, role: Role) -> Result<Running> {
        let background = source.store(&pipeline, 1)?;
        let stream = schema_name(&pipeline.namespace, &pipeline.name);
        let dispatch = Nats::connect(&source.nats).await?.dispatch(&stream);
        let spool_key = source.spool_key.as_deref();
        let spool = spool_key.map(|key| dispatch.spool(key)).transpose()?;
        if spool.is_none() && pipeline.spool_size.is_some() {
            let error = "give HOOKLINE_SPOOL_KEY, or webhooks get 503 while Postgres is away";
            tracing::warn!(error, "spool.no_key");
        }
        let (specs, pipeline) = watch::channel(Arc::new(pipeline));
        let background = with_keys_of(&pipeline, &background);
        tokio::spawn(report_key(background.clone()));
        let running = Running {
            source,
            pipeline,
            dispatch,
            spool,
            background,
            ready: Arc::default(),
            stop: self.stop.clone(),
        };
        let follower = manifest::Follower {
            file: running.source.file.clone(),
            context: running.context(running.background.clone()),
            role,
            specs,
        };
        follower.start(running.ready.clone()).await;
        Ok(running)
    }
}

/// A pipeline whose components can be started.
pub struct Running {
    source: Source,
    pipeline: watch::Receiver<Arc<Pipeline>>,
    dispatch: Dispatch,
    spool: Option<Spool>,
    /// One connection for metrics and other small things.
    background: Store,
    ready: Arc<AtomicBool>,
    stop: CancellationToken,
}

impl Running {
    pub async fn receive(&self, listener: TcpListener) -> Result<()> {
        let (context, background) = (
            self.pooled(hookline_receiver::WRITERS)?,
            self.context(self.background.clone()),
        );
        hookline_receiver::serve(listener, context, background, self.stop.clone()).await;
        Ok(())
    }

    /// On a thread of its own, so that it holds up neither the probes nor, in `dev`, intake.
    pub async fn work(&self, allow_loopback: bool) -> Result<()> {
        let (context, background) = (self.pooled(FOR_DELIVERIES)?, self.pooled(FOR_JOBS)?);
        let stop = self.stop.clone();
        let thread = tokio::task::spawn_blocking(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()?;
            runtime.block_on(hookline_worker::run(
                context,
                background,
                allow_loopback,
                stop,
            ));
            runtime.shutdown_background();
            Ok(())
        });
        thread.await?
    }

    pub async fn serve_admin(
        &self,
        address: SocketAddr,
        for_console: Option<SocketAddr>,
        token: &str,
    ) -> Result<()> {
        let grant_key = super::secret_variable("HOOKLINE_GRANT_KEY");
        let router = hookline_admin::router(self.pooled(FOR_ADMIN)?, token, grant_key.as_deref());
        if let Some(address) = for_console {
            let key = grant_key.context("--console-listen needs HOOKLINE_GRANT_KEY")?;
            let router = hookline_admin::for_grants_only(router.clone(), &key);
            serve("console", address, router).await?;
        }
        serve("admin", address, router).await
    }

    pub async fn observe(&self, address: SocketAddr) -> Result<()> {
        let pipeline = observe::Observed {
            name: self.pipeline.borrow().name.clone(),
            gauges: Gauges::new(self.context(self.background.clone())),
            ready: self.ready.clone(),
        };
        serve("metrics", address, observe::router(Some(pipeline))).await
    }

    /// Before NATS is stopped on purpose, so that its going is not reported.
    pub fn hang_up(&self) {
        self.dispatch.close();
    }

    fn pooled(&self, connections: usize) -> Result<Context> {
        let store = self.source.store(&self.pipeline.borrow(), connections)?;
        Ok(self.context(with_keys_of(&self.pipeline, &store)))
    }

    fn context(&self, store: Store) -> Context {
        Context {
            pipeline: self.pipeline.clone(),
            store,
            dispatch: self.dispatch.clone(),
            spool: self.spool.clone(),
        }
    }
}

fn with_keys_of(pipeline: &watch::Receiver<Arc<Pipeline>>, store: &Store) -> Store {
    let pipeline = pipeline.clone();
    store.with_keys(move || pipeline.borrow().keys.clone())
}

/// So that status calls no key unneeded while a process still encrypts with it.
async fn report_key(store: Store) {
    loop {
        // Others log an outage, and the first report after it makes the key needed again.
        let _ = store.report_key().await;
        tokio::time::sleep(KEY_REPORT_PERIOD).await;
    }
}

/// `[::]` stands for every address: of IPv6 and IPv4, or of IPv4 alone where there is no IPv6.
pub async fn bind(port: &str, address: SocketAddr) -> Result<TcpListener> {
    let listener = match listen(address) {
        Err(_) if address.ip() == Ipv6Addr::UNSPECIFIED && TcpSocket::new_v6().is_err() => {
            listen((Ipv4Addr::UNSPECIFIED, address.port()).into())
        }
        listener => listener,
    };
    let listener =
        listener.with_context(|| format!("cannot listen on {address}, the port for {port}"))?;
    tracing::info!(port, address = %listener.local_addr()?, "listening");
    Ok(listener)
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()?
    } else {
        let socket = TcpSocket::new_v6()?;
        socket2::SockRef::from(&socket).set_only_v6(false)?;
        socket
    };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

/// Serves `router` for as long as the process runs.
pub async fn serve(port: &str, address: SocketAddr, router: axum::Router) -> Result<()> {
    tokio::spawn(axum::serve(bind(port, address).await?, router).into_future());
    Ok(())
}
