//! The one release of the chart.

use super::{Value, eventually, get, json, kubectl, list, run, run_with_input, text};
use tokio::sync::{OnceCell, RwLock, RwLockReadGuard, RwLockWriteGuard};

pub const CHART: &str = "charts/hookline";
const IMAGES: &str = "image.tag=test,postgres.image=postgres:test,nats.image=nats:test";

static TURN: RwLock<()> = RwLock::const_new(());

/// For a test that touches only its own namespaces.
pub async fn shared_release() -> RwLockReadGuard<'static, ()> {
    install_once().await;
    TURN.read().await
}

/// For a test that disturbs the release, or needs the whole node.
pub async fn whole_release() -> RwLockWriteGuard<'static, ()> {
    install_once().await;
    TURN.write().await
}

async fn install_once() {
    static INSTALLED: OnceCell<()> = OnceCell::const_new();
    let first = async || {
        restricted_namespace("hookline").await;
        install(CHART, "").await;
    };
    INSTALLED.get_or_init(first).await;
}

pub async fn install(chart: &str, flags: &str) {
    let helm = "helm upgrade hookline --install --reset-values --namespace hookline --wait";
    run(&format!("{helm} {chart} --set {IMAGES} {flags}")).await.success();
}

pub async fn restricted_namespace(name: &str) {
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    let metadata = json!({"name": name, "labels": labels});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
    run_with_input("kubectl apply -f -", &namespace.to_string()).await.success();
}

/// The pod of the operator that leads.
pub async fn leader() -> Value {
    eventually("an operator leads", async || {
        let lease = get("-n hookline lease/hookline-operator").await;
        let pods = list("-n hookline pods -l app.kubernetes.io/component=operator").await;
        let leads = |pod: &Value| {
            pod["metadata"]["name"] == lease["spec"]["holderIdentity"]
                && pod["status"]["containerStatuses"][0]["started"] == true
        };
        pods.into_iter().find(|pod| leads(pod) && pod["metadata"]["deletionTimestamp"].is_null())
    })
    .await
}

pub const IN_POSTGRES: &str = "kubectl -n hookline exec -i hookline-postgres-0 --";
pub const PSQL: &str = "psql --quiet --no-align --tuples-only --set ON_ERROR_STOP=1";

/// As the bundled server's superuser.
pub async fn sql(statements: &str) -> String {
    run_with_input(&format!("{IN_POSTGRES} {PSQL}"), statements).await.success().trim().into()
}

/// A database whose user owns it and may do nothing else, as CloudNativePG makes them.
pub async fn own_database(name: &str) -> String {
    sql(&format!(
        "CREATE ROLE {name} LOGIN PASSWORD 'made-up'; CREATE DATABASE {name} OWNER {name};"
    ))
    .await;
    format!("postgresql://{name}:made-up@hookline-postgres.hookline:5432/{name}")
}

pub async fn restarts(selection: &str) -> u64 {
    let count = |pod: &Value| pod["status"]["containerStatuses"][0]["restartCount"].as_u64();
    list(&format!("pods {selection}")).await.iter().filter_map(count).sum()
}

pub async fn delete_pod(pod: &Value) {
    let (namespace, name) = (text(&pod["metadata"]["namespace"]), text(&pod["metadata"]["name"]));
    kubectl(&format!("-n {namespace} delete pod {name} --wait=false")).await;
}
