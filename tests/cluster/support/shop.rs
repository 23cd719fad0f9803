//! One pipeline in a namespace of its own, and its target.

use super::*;
use base64::{Engine, prelude::BASE64_STANDARD};
use hookline_tests::Output;
use std::{process::Stdio, thread};

pub struct Shop {
    pub namespace: String,
    pub name: String,
    pub erp: Target,
}

impl Shop {
    /// With Secret `shopify`, and no pipeline yet.
    pub async fn new(namespace: &str) -> Self {
        Self::named(namespace, "shop").await
    }

    pub async fn named(namespace: &str, name: &str) -> Self {
        restricted_namespace(namespace).await;
        let erp = Target::start_on(HOST).await;
        let shop = Self { namespace: namespace.into(), name: name.into(), erp };
        shop.secret("shopify", json!({"secret": SECRET})).await;
        shop
    }

    pub async fn run(&self, line: &str) -> Output {
        run(&format!("kubectl -n {} {line}", self.namespace)).await
    }

    pub async fn kubectl(&self, line: &str) -> String {
        self.run(line).await.success()
    }

    pub async fn get(&self, object: &str) -> Value {
        get(&format!("-n {} {object}", self.namespace)).await
    }

    pub async fn list(&self, what: &str) -> Vec<Value> {
        list(&format!("-n {} {what}", self.namespace)).await
    }

    pub async fn pods(&self, component: &str) -> Vec<Value> {
        self.list(&format!("pods -l app.kubernetes.io/component={component}")).await
    }

    pub async fn apply(&self, object: Value) -> Output {
        run_with_input(&format!("kubectl -n {} apply -f -", self.namespace), &object.to_string())
            .await
    }

    pub async fn secret(&self, name: &str, values: Value) {
        self.apply(object("v1", "Secret", name, json!({"stringData": values}))).await.success();
    }

    pub async fn secret_value(&self, name: &str, key: &str) -> String {
        let secret = self.get(&format!("secret/{name}")).await;
        String::from_utf8(BASE64_STANDARD.decode(text(&secret["data"][key])).unwrap()).unwrap()
    }

    /// The pipeline's role, which is also its schema.
    pub async fn role(&self) -> (String, reqwest::Url) {
        let secret = format!("{}-hookline", self.name);
        let url: reqwest::Url =
            self.secret_value(&secret, "HOOKLINE_DATABASE_URL").await.parse().unwrap();
        (url.username().into(), url)
    }

    /// The minimal pipeline, with these fields in its spec and those in its target.
    pub fn resource(&self, spec: Value, target: Value) -> Value {
        let secrets = json!([{"name": "shopify", "key": "secret"}]);
        let sources = json!([{"name": "shopify", "provider": "Shopify", "secretRefs": secrets}]);
        let spec = merged(merged(json!({"sources": sources}), self.erp.spec(target)), spec);
        object(API, "WebhookPipeline", &self.name, json!({"spec": spec}))
    }

    pub async fn declare(&self, spec: Value, target: Value) {
        self.apply(self.resource(spec, target)).await.success();
    }

    /// The minimal pipeline under so many names.
    pub async fn declare_copies(&self, count: usize) {
        let named = |n| json!({"metadata": {"name": format!("shop-{n}")}});
        let copies = (0..count).map(|n| merged(self.resource(json!({}), json!({})), named(n)));
        let list = json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(copies)});
        self.apply(list).await.success();
    }

    /// Declares the pipeline, and returns its receivers once they answer.
    pub async fn deploy(&self, spec: Value, target: Value) -> Receivers {
        self.declare(spec, target).await;
        self.ready().await;
        self.receivers().await
    }

    pub async fn replay(&self, name: &str, spec: Value) {
        let spec = merged(json!({"pipelineRef": {"name": self.name}}), spec);
        self.apply(object(API, "DeadLetterReplay", name, json!({"spec": spec}))).await.success();
    }

    /// Waits until `object` passes `test`, and returns it.
    pub async fn until(&self, object: &str, what: &str, test: impl Fn(&Value) -> bool) -> Value {
        eventually_within(seconds(120), what, async || {
            let found = self.get(object).await;
            if !test(&found) {
                // Each look starts a kubectl.
                tokio::time::sleep(millis(750)).await;
                return None;
            }
            Some(found)
        })
        .await
    }

    /// The same for the pipeline.
    pub async fn wait(&self, what: &str, test: impl Fn(&Value) -> bool) -> Value {
        self.until(&format!("whp/{}", self.name), what, test).await
    }

    pub async fn ready(&self) -> Value {
        self.wait("the pipeline is ready", |it| holds(it, "Ready")).await
    }

    /// Waits for this reason not to be ready, and returns the message.
    pub async fn not_ready(&self, reason: &str) -> String {
        let pipeline = self.wait(reason, |it| condition(it, "Ready")["reason"] == reason).await;
        text(&condition(&pipeline, "Ready")["message"]).into()
    }

    /// Asserts that the target has accepted these orders, each once, and that no more will come.
    pub async fn assert_delivered(&self, orders: impl IntoIterator<Item = u64>) {
        let orders = Vec::from_iter(orders);
        self.erp.wait_for_successes(orders.len()).await;
        self.drained().await;
        let delivered = self.erp.orders();
        assert!(delivered == orders, "{} delivered, not these {}", delivered.len(), orders.len());
    }

    /// The status may lag, so this asks Postgres.
    pub async fn drained(&self) {
        let (_, url) = self.role().await;
        let schemas = "SELECT nspname FROM pg_namespace WHERE nspowner = current_user::regrole";
        let query = format!("{schemas} \\gset\nSELECT count(*) FROM :nspname.delivery");
        let psql = format!("{IN_POSTGRES} {PSQL} {url}");
        let open = async || run_with_input(&psql, &query).await.stdout.trim() == "0";
        eventually_within(seconds(120), "no delivery is open", open).await;
    }

    pub async fn receivers(&self) -> Receivers {
        Receivers::behind(&self.get(&format!("service/{}-receiver", self.name)).await).await
    }

    /// The notes of the pipeline's Events with this reason.
    pub async fn events(&self, reason: &str) -> Vec<String> {
        let events = self.list(&format!("events --field-selector reason={reason}")).await;
        events.iter().map(|event| text(&event["message"]).into()).collect()
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        let namespace = &self.namespace;
        if thread::panicking() {
            let logs = "logs -l app.kubernetes.io/name=hookline --prefix --tail -1";
            for line in [
                format!("kubectl -n {namespace} get hookline -o jsonpath={{..status}}"),
                format!("kubectl -n {namespace} get pods,events"),
                format!("kubectl -n {namespace} {logs}"),
                format!("kubectl -n hookline {logs}"),
            ] {
                let output = command(&line).output().map(|it| it.stdout).unwrap_or_default();
                let output = String::from_utf8_lossy(&output);
                let notable = output.lines().rev().filter(|line| !line.contains(r#""INFO""#));
                Vec::from_iter(notable.take(40)).iter().rev().for_each(|line| eprintln!("{line}"));
            }
        }
        let mut delete = command(&format!("kubectl delete namespace {namespace} --wait=false"));
        let _ = delete.stdout(Stdio::null()).stderr(Stdio::null()).status();
    }
}

pub const API: &str = "hookline.dev/v1alpha1";

pub fn object(version: &str, kind: &str, name: &str, fields: Value) -> Value {
    merged(json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}}), fields)
}

pub fn merged(mut base: Value, fields: Value) -> Value {
    base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    base
}

/// `spec.storage` with the URL in key `uri` of Secret `db-app`.
pub fn own_storage() -> Value {
    json!({"storage": {"postgres": {"urlFrom": {"secretKeyRef": {"name": "db-app", "key": "uri"}}}}})
}
