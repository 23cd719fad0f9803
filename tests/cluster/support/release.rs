//! The one release of the chart.

use super::*;
use sqlx::{Connection, PgConnection};
use tokio::sync::{OnceCell, RwLock, RwLockReadGuard, RwLockWriteGuard};

pub const CHART: &str = "charts/hookline";
/// The release's name and namespace.
pub const RELEASE: &str = "hookline";
/// The tests kill processes, not the machine, so fsync would add only the stalls of a shared disk.
const SERVERS: &str =
    "postgres.image=postgres:test,nats.image=nats:test,postgres.settings.fsync=off";
/// The user ids are such as OpenShift assigns. Debian's NATS is too old to sync each write.
const VALUES: &str =
    "image.tag=test,postgres.userId=1000650000,nats.userId=1000650000,nats.syncEachWrite=false";

static USERS: RwLock<()> = RwLock::const_new(());

/// For a test that touches only its own namespaces.
pub async fn shared_release() -> RwLockReadGuard<'static, ()> {
    install_once().await;
    USERS.read().await
}

/// For a test that disturbs the release, or needs the whole node.
pub async fn whole_release() -> RwLockWriteGuard<'static, ()> {
    install_once().await;
    USERS.write().await
}

async fn install_once() {
    static INSTALLED: OnceCell<()> = OnceCell::const_new();
    let first = async || {
        restricted_namespace(RELEASE).await;
        install(CHART, "").await;
    };
    INSTALLED.get_or_init(first).await;
}

/// Installs or upgrades, and waits until only the new pods are left.
pub async fn install(chart: &str, flags: &str) {
    prepare_console().await;
    install_with(
        chart,
        &format!("--set {VALUES} --values {CONSOLE_VALUES} {flags}"),
    )
    .await;
}

/// The same, with only the values that every version of the chart knows.
pub async fn install_with(chart: &str, flags: &str) {
    let helm = format!("helm upgrade {RELEASE} --install --reset-values -n {RELEASE} --wait");
    run(&format!("{helm} {chart} --set {SERVERS} {flags}"))
        .await
        .success();
    eventually("the old operators are gone", async || {
        pods(RELEASE, "operator").await.len() == 2
    })
    .await;
}

pub async fn restricted_namespace(name: &str) {
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    let metadata = json!({"name": name, "labels": labels});
    apply(
        name,
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}),
    )
    .await
    .success();
}

/// The pod of the operator that leads.
pub async fn leader() -> Value {
    found("an operator leads", async || {
        let lease = get(RELEASE, "leases/hookline-operator").await;
        let leads = |pod: &Value| {
            name(pod) == lease["spec"]["holderIdentity"] && container(pod)["started"] == true
        };
        pods(RELEASE, "operator")
            .await
            .into_iter()
            .find(|pod| leads(pod) && !is_going(pod))
    })
    .await
}

/// As the bundled server's superuser.
pub async fn sql(statements: &str) -> String {
    let psql = "psql --quiet --no-align --tuples-only --set ON_ERROR_STOP=1";
    let line = format!("kubectl -n {RELEASE} exec -i hookline-postgres-0 -- {psql}");
    run_with_input(&line, statements)
        .await
        .success()
        .trim()
        .into()
}

/// The URL names the bundled server in a way that only pods can resolve.
pub async fn connect(mut url: reqwest::Url) -> PgConnection {
    let service = get(RELEASE, "services/hookline-postgres").await;
    url.set_host(service["spec"]["clusterIP"].as_str()).unwrap();
    found("Postgres answers", async || {
        PgConnection::connect(url.as_str()).await.ok()
    })
    .await
}

/// A database whose user owns it and may do nothing else, and its URL, as CloudNativePG makes them.
pub async fn own_database(name: &str) -> String {
    sql(&format!(
        "CREATE ROLE {name} LOGIN PASSWORD 'made-up'; CREATE DATABASE {name} OWNER {name};"
    ))
    .await;
    format!("postgresql://{name}:made-up@hookline-postgres.hookline:5432/{name}")
}
