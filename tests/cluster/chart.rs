//! The chart as text.

use crate::support::*;

async fn template(flags: &str) -> hookline_tests::Output {
    run(&format!("helm template hookline {CHART} {flags}")).await
}

#[tokio::test]
async fn passes_lint_and_refuses_bad_values() {
    run(&format!("helm lint --strict {CHART}")).await.success();
    assert!(
        template("--set postgres.urlForm=x")
            .await
            .failure()
            .contains("urlForm")
    );
    assert!(
        template("--set nats.streamReplicas=3")
            .await
            .failure()
            .contains("needs nats.url")
    );
}

#[tokio::test]
async fn the_plain_manifests_are_fresh() {
    let committed = std::fs::read_to_string(format!("{ROOT}/deploy/hookline.yaml")).unwrap();
    let rendered = run(&format!("{ROOT}/deploy/render")).await.success();
    assert!(
        rendered == committed,
        "run deploy/render >deploy/hookline.yaml"
    );
}

#[tokio::test]
async fn servers_of_your_own_turn_the_bundled_ones_off() {
    let postgres =
        "postgres.urlFrom.secretKeyRef.name=db-app,postgres.urlFrom.secretKeyRef.key=uri";
    let rendered = template(&format!("--set {postgres},nats.url=tls://nats:4222"))
        .await
        .success();
    assert!(!rendered.contains("StatefulSet") && !rendered.contains("GENERATED"));
    assert!(rendered.contains("db-app") && rendered.contains("tls://nats:4222"));
}

#[tokio::test]
async fn a_namespaced_install_has_nothing_cluster_wide() {
    let flags = "--set watchNamespaces={shop},crds.install=false,rbac.aggregate=false";
    let rendered = template(flags).await.success();
    assert!(!rendered.contains("ClusterRole") && !rendered.contains("CustomResourceDefinition"));
}

#[tokio::test]
async fn openshift_chooses_the_user_ids() {
    let flags = "--set crds.install=false --api-versions security.openshift.io/v1";
    let rendered = template(flags).await.success();
    assert!(!rendered.contains("runAsUser") && !rendered.contains("fsGroup:"));
}

#[tokio::test]
async fn each_pod_takes_annotations() {
    let flags =
        ["operator", "postgres", "nats"].map(|it| format!("--set {it}.podAnnotations.for={it}"));
    let rendered = template(&flags.join(" ")).await.success();
    assert_eq!(rendered.matches(r#""for":"#).count(), 3);
}

#[tokio::test]
async fn the_console_needs_a_provider_and_an_address() {
    let console = "--set console.enabled=true,console.oidc.issuer=https://id.example.com";
    let lacking = template(console).await.failure();
    assert!(lacking.contains("console.expose.host"), "{lacking}");
    let expose = "console.expose.host=h.example.com,console.expose.ingress.className=traefik";
    let flags = format!("{console},console.oidc.clientId=hookline,{expose}");
    let rendered = template(&flags).await.success();
    assert!(rendered.contains("--url=https://h.example.com") && rendered.contains("kind: Ingress"));
}
