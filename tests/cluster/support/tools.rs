//! `kubectl` and `helm`, bound to the tests' own cluster. Command lines are split at spaces.

use hookline_tests::{Output, Value};
use std::io::{Seek, Write};
use std::{path::Path, process::Command, process::Stdio};

/// Exists only inside the node's mount namespace, so no other cluster can be meant.
pub const KUBECONFIG: &str = "/run/node/kubeconfig";
/// Where pods reach the tests.
pub const HOST: &str = "10.250.0.1";
pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub fn command(line: &str) -> Command {
    assert!(Path::new(KUBECONFIG).exists(), "run these tests with tests/cluster/run");
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    command.args(words).env("KUBECONFIG", KUBECONFIG).current_dir(ROOT).stdin(Stdio::null());
    command
}

pub async fn run(line: &str) -> Output {
    Output::of(command(line)).await
}

pub async fn run_with_input(line: &str, input: &str) -> Output {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
    let mut command = command(line);
    command.stdin(file);
    Output::of(command).await
}

pub async fn kubectl(line: &str) -> String {
    run(&format!("kubectl {line}")).await.success()
}

/// Null if there is no such object.
pub async fn get(what: &str) -> Value {
    let text = kubectl(&format!("get {what} --ignore-not-found -o json")).await;
    serde_json::from_str(&text).unwrap_or_default()
}

pub async fn list(what: &str) -> Vec<Value> {
    get(what).await["items"].as_array().cloned().unwrap_or_default()
}

/// SIGKILL, which deleting a pod never starts with.
pub async fn crash(pod: &Value) {
    let id = text(&pod["status"]["containerStatuses"][0]["containerID"]);
    let id = id.trim_start_matches("containerd://");
    run(&format!("ctr --namespace k8s.io tasks kill --signal KILL {id}")).await.success();
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Null if the object has no such condition, or has changed since.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let mut all = object["status"]["conditions"].as_array().into_iter().flatten();
    let current = |it: &Value| it["observedGeneration"] == object["metadata"]["generation"];
    all.find(|it| it["type"] == kind && current(it)).unwrap_or(&Value::Null)
}

pub fn holds(object: &Value, kind: &str) -> bool {
    condition(object, kind)["status"] == "True"
}
