//! The installation's console, its identity provider, and the command line as some user.

use super::*;
use hookline_tests::{Browser, Output, Process, binary, http, scratch};

pub const CONSOLE_VALUES: &str = "tests/cluster/support/console-values.yaml";
/// Fixed, since the console is told its address before it has a Service.
pub const CONSOLE_IP: &str = "10.96.0.99";
pub const CONSOLE: &str = "http://10.96.0.99";
const ISSUER: &str = "http://10.250.0.1:4600";
const CLIENT_SECRET: &str = "made-up-client-secret";

/// What the release's console needs beforehand.
pub async fn prepare_console() {
    let secret = json!({"stringData": {"secret": CLIENT_SECRET}});
    let service = json!({"spec": {
        "clusterIP": CONSOLE_IP,
        "selector": {"app.kubernetes.io/component": "console"},
        "ports": [{"port": 80, "targetPort": "http"}],
    }});
    let items = [
        object("v1", "Secret", "oidc", secret),
        object("v1", "Service", "console-at-a-fixed-address", service),
    ];
    let both = json!({"apiVersion": "v1", "kind": "List", "items": items});
    apply(RELEASE, both).await.success();
}

/// It runs until it is dropped.
pub async fn identity_provider() -> Process {
    let packages = concat!(env!("CARGO_TARGET_TMPDIR"), "/../tools/oidc");
    let is_installed = std::path::Path::new(packages).exists();
    assert!(is_installed, "run: scripts/install test");
    let mut node = command("node tests/cluster/support/identity-provider.mjs");
    node.args([
        packages,
        ISSUER,
        &format!("{CONSOLE}/callback"),
        CLIENT_SECRET,
    ]);
    let process = Process::spawn("identity-provider", &mut node);
    let answers = async || http().get(ISSUER).send().await.is_ok();
    eventually("the identity provider answers", answers).await;
    process
}

/// Signs in afresh as `NAME@example.com` of group `NAME`, and ends on the console's first page.
pub async fn sign_in(browser: &mut Browser, name: &str) {
    browser.call("Network.clearBrowserCookies", json!({})).await;
    browser.open(CONSOLE, "organization's account").await;
    browser.click("Sign in", "Sign-in").await;
    browser.fill("login", name).await;
    browser.fill("password", "any").await;
    browser.click("Sign-in", "Continue").await;
    browser.click("Continue", "Pipelines").await;
}

/// Runs the command line with a kubeconfig for this user.
pub async fn hookline_as(user: &str, line: &str) -> Output {
    let mut config: Value = run("kubectl config view --raw -o json").await.json();
    config["users"][0]["user"]["as"] = json!(user);
    let folder = scratch();
    let file = folder.path().join("kubeconfig");
    std::fs::write(&file, config.to_string()).unwrap();
    let (program, file) = (binary(), file.display());
    // The console is on the node, whatever proxy this machine has.
    let program = format!(
        "env NO_PROXY={CONSOLE_IP} no_proxy={CONSOLE_IP} {}",
        program.display()
    );
    run(&format!("{program} {line} --kubeconfig {file}")).await
}
