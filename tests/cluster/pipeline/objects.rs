//! The objects that a pipeline owns.

use crate::support::*;

#[tokio::test]
async fn drift_is_repaired_and_nothing_else_is_touched() {
    let _release = shared_release().await;
    let shop = Shop::new("drift").await;
    shop.deploy(json!({"receiver": {}}), json!({})).await;
    let untouched = async || {
        let objects = [
            shop.get("secrets/shop-admin").await,
            shop.get("services/shop-worker").await,
        ];
        objects.map(|it| text(&it["metadata"]["resourceVersion"]).to_owned())
    };
    let before = untouched().await;
    let config = shop
        .list("secrets?labelSelector=hookline.dev/config")
        .await
        .remove(0);
    let path = format!("secrets/{}", name(&config));

    shop.kubectl(&format!(
        "delete service/shop-receiver {path} pdb/shop-receiver"
    ))
    .await;
    shop.until(&path, "it is back", |it| it["data"] == config["data"])
        .await;
    shop.until("poddisruptionbudgets/shop-receiver", "it is back", |it| {
        it["spec"]["maxUnavailable"] == 1
    })
    .await;
    shop.receivers().await;
    assert_eq!(untouched().await, before);

    shop.kubectl("scale deployment/shop-receiver --replicas 1")
        .await;
    shop.until("deployments/shop-receiver", "it has two again", |it| {
        it["spec"]["replicas"] == 2
    })
    .await;
    assert_eq!(
        shop.list("replicasets").await.len(),
        2,
        "no pod template has changed"
    );
}

#[tokio::test]
async fn workers_get_a_service_account_and_give_it_up_again() {
    let _release = shared_release().await;
    let shop = Shop::new("identity").await;
    let account_of = |it: &Value| it["spec"]["template"]["spec"]["serviceAccountName"].clone();
    let worker = json!({"serviceAccountAnnotations": {"example.com/role": "orders"}});
    shop.declare(json!({"worker": worker}), json!({})).await;
    shop.until("deployments/shop-worker", "a pod runs under it", |it| {
        account_of(it) == "shop-worker" && it["status"]["readyReplicas"] == 1
    })
    .await;
    let account = shop.get("serviceaccounts/shop-worker").await;
    assert_eq!(
        account["metadata"]["annotations"]["example.com/role"],
        "orders"
    );

    shop.declare(json!({}), json!({})).await;
    shop.until("deployments/shop-worker", "it has none", |it| {
        account_of(it).is_null()
    })
    .await;
    shop.until("serviceaccounts/shop-worker", "it is gone", Value::is_null)
        .await;
}

#[tokio::test]
async fn a_rollout_starts_all_new_pods_at_once_and_stops_none_before_they_are_ready() {
    let _release = shared_release().await;
    let shop = Shop::new("surge").await;
    let on_nodes = |labels: Value| {
        let template = json!({"nodeSelector": labels});
        let worker = json!({"podTemplate": template, "autoscaling": {"minReplicas": 2}});
        json!({"receiver": {"podTemplate": template}, "worker": worker})
    };
    shop.declare(on_nodes(json!({})), json!({})).await;
    let all_have = async |field, count| {
        let has = |deployment: &Value| deployment["status"][field] == count;
        shop.list("deployments")
            .await
            .into_iter()
            .filter(has)
            .count()
            == 2
    };
    eventually("two of each run", async || {
        all_have("readyReplicas", 2).await
    })
    .await;

    // No new pod can start, so whatever happens is the rollout's first step.
    shop.declare(on_nodes(json!({"pool": "none"})), json!({}))
        .await;
    eventually("each has a successor", async || {
        all_have("replicas", 4).await
    })
    .await;
    assert!(all_have("updatedReplicas", 2).await && all_have("readyReplicas", 2).await);
    shop.not_ready("RollingOut").await;
}

#[tokio::test]
async fn expose_makes_an_ingress_and_takes_over_nobodys() {
    let _release = shared_release().await;
    let shop = Shop::new("expose").await;
    let ingress =
        json!({"className": "other", "tlsSecretName": "hooks", "annotations": {"a": "b"}});
    shop.kubectl("create ingress shop-receiver --rule=theirs.example.com/=theirs:80")
        .await;
    let exposed = json!({"expose": {"host": "hooks.example.com", "ingress": ingress}});
    shop.declare(exposed, json!({})).await;
    assert!(
        shop.not_ready("NameTaken")
            .await
            .contains("Ingress shop-receiver")
    );

    shop.kubectl("label ingress/shop-receiver hookline.dev/pipeline=shop app.kubernetes.io/managed-by=hookline").await;
    let pipeline = shop.ready().await;
    assert_eq!(
        pipeline["status"]["sources"][0]["url"],
        "https://hooks.example.com/webhooks/shopify"
    );
    let ingress = shop.get("ingresses/shop-receiver").await;
    assert_eq!(ingress["metadata"]["annotations"]["a"], "b");
    assert_eq!(
        ingress["spec"]["tls"],
        json!([{"hosts": ["hooks.example.com"], "secretName": "hooks"}])
    );
    assert_eq!(
        ingress["spec"]["rules"][0]["http"]["paths"][0]["path"],
        "/webhooks/shopify"
    );

    let route =
        json!({"host": "hooks.example.com", "httpRoute": {"parentRefs": [{"name": "public"}]}});
    shop.declare(json!({"expose": route}), json!({})).await;
    shop.not_ready("GatewayApiMissing").await;
    shop.deploy(json!({}), json!({})).await;
    assert!(shop.get("ingresses/shop-receiver").await.is_null());
}
