//! A private Postgres server.

use crate::{
    Authority, Process, Signal, eventually, free_port,
    process::{hand_over, unprivileged},
    scratch,
};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use std::{fs, path::PathBuf};
use tempfile::TempDir;
use tokio::sync::OnceCell;

pub struct Postgres {
    process: Option<Process>,
    folder: TempDir,
    settings: Vec<String>,
    pub port: u16,
}

impl Postgres {
    /// Without fsync, which only a loss of power would show.
    pub async fn start() -> Self {
        Self::start_with(&["fsync=off", "max_connections=400", "shared_buffers=32MB"]).await
    }

    /// Postgres's defaults, except for `settings` (`name=value`).
    pub async fn start_with(settings: &[&str]) -> Self {
        let mut postgres = Self::create(settings).await;
        postgres.restart().await;
        postgres
    }

    /// Users other than `postgres` need TLS and their password.
    pub async fn start_secured(authority: &Authority) -> Self {
        let mut postgres = Self::create(&["fsync=off", "ssl=on"]).await;
        let identity = authority.issue();
        let access =
            "host all postgres 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n";
        for (name, text) in [
            ("server.crt", &*identity.certificate),
            ("server.key", &identity.key),
            ("pg_hba.conf", access),
        ] {
            let file = postgres.data().join(name);
            fs::write(&file, text).unwrap();
            hand_over(&file);
        }
        postgres.restart().await;
        postgres
    }

    /// Starts a standby, which every commit here then waits for.
    pub async fn add_synchronous_standby(&self) -> Self {
        let mut standby = Self::create(&[]).await;
        fs::remove_dir_all(standby.data()).unwrap();
        let mut backup = unprivileged("pg_basebackup");
        backup.args([
            "--write-recovery-conf",
            "--checkpoint=fast",
            "--dbname",
            &self.url(),
        ]);
        let backup = Process::spawn("pg_basebackup", backup.arg("--pgdata").arg(standby.data()));
        assert!(backup.exited().await.success());
        standby.restart().await;

        self.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
            .await;
        self.execute("SELECT pg_reload_conf()").await;
        eventually("the standby is synchronous", async || {
            let query = sqlx::query("SELECT FROM pg_stat_replication WHERE sync_state = 'sync'");
            query
                .fetch_optional(&mut self.connect().await)
                .await
                .unwrap()
        })
        .await;
        standby
    }

    async fn create(settings: &[&str]) -> Self {
        static TEMPLATE: OnceCell<TempDir> = OnceCell::const_new();
        Self::copy(TEMPLATE.get_or_init(initialize).await, settings).await
    }

    /// Another server with the data of this one, which must be stopped.
    pub async fn start_copy(&self, settings: &[&str]) -> Self {
        let mut postgres = Self::copy(&self.folder, settings).await;
        postgres.restart().await;
        postgres
    }

    async fn copy(template: &TempDir, settings: &[&str]) -> Self {
        let folder = scratch();
        hand_over(folder.path());
        let copy = Process::spawn(
            "cp",
            unprivileged("cp")
                .arg("-Rp")
                .arg(template.path().join("data"))
                .arg(folder.path()),
        );
        assert!(copy.exited().await.success());
        let settings = settings
            .iter()
            .map(|setting| format!("--{setting}"))
            .collect();
        Self {
            process: None,
            folder,
            settings,
            port: free_port(),
        }
    }

    fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// Logs in as the superuser.
    pub fn url(&self) -> String {
        Self::url_at(self.port)
    }

    /// The same through a proxy.
    pub fn url_at(port: u16) -> String {
        format!("postgres://postgres@127.0.0.1:{port}/postgres")
    }

    pub fn process(&self) -> &Process {
        self.process.as_ref().expect("Postgres is running")
    }

    pub async fn connect(&self) -> PgConnection {
        crate::tls::install_provider();
        eventually("Postgres takes connections", async || {
            assert!(self.process().is_running(), "Postgres ended");
            PgConnection::connect(&self.url()).await.ok()
        })
        .await
    }

    pub async fn execute(&self, sql: &str) {
        sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(&mut self.connect().await)
            .await
            .unwrap();
    }

    pub async fn stop(&mut self) {
        self.end(Signal::INT).await;
    }

    /// Ends every server process at once, with no checkpoint and no flush of the log's buffers.
    pub async fn crash(&mut self) {
        self.end(Signal::QUIT).await;
    }

    async fn end(&mut self, signal: Signal) {
        if let Some(process) = self.process.take() {
            process.signal(signal);
            process.exited().await;
        }
    }

    /// Starts again with the same port and data.
    pub async fn restart(&mut self) {
        self.stop().await;
        let mut command = unprivileged("postgres");
        command.arg("-D").arg(self.data()).args([
            "-h",
            "127.0.0.1",
            "-k",
            "",
            "-p",
            &self.port.to_string(),
        ]);
        self.process = Some(
            Process::spawn("postgres", command.args(&self.settings)).ending_with(Signal::QUIT),
        );
        self.connect().await;
    }
}

async fn initialize() -> TempDir {
    let folder = scratch();
    hand_over(folder.path());
    let options = [
        "--username=postgres",
        "--auth=trust",
        "--encoding=UTF8",
        "--no-locale",
        "--no-sync",
    ];
    let initdb = Process::spawn(
        "initdb",
        unprivileged("initdb")
            .args(options)
            .arg(folder.path().join("data")),
    );
    assert!(initdb.exited().await.success());
    folder
}
