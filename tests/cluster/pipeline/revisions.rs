//! Old and new pods, while a spec changes.

use crate::support::*;
use std::collections::BTreeSet;

const CONFIGS: &str = "secrets?labelSelector=hookline.dev/config";

async fn names(shop: &Shop, path: &str) -> BTreeSet<String> {
    let objects = shop.list(path).await;
    objects.iter().map(|it| name(it).to_owned()).collect()
}

#[tokio::test]
async fn suspending_and_resuming_restart_no_pod() {
    let _release = shared_release().await;
    let shop = Shop::new("suspension").await;
    let receivers = shop.deploy(json!({}), json!({})).await;
    let pods = names(&shop, "pods").await;

    let on = || json!({"suspend": true});
    for (order, (spec, target)) in (0..).zip([(on(), json!({})), (json!({}), on())]) {
        shop.deploy(spec, target).await;
        receivers.accept_orders([order]).await;
        shop.wait("it waits", |it| it["status"]["backlog"] == 1)
            .await;
        assert_eq!(shop.erp.count() as u64, order);
        shop.deploy(json!({}), json!({})).await;
        shop.assert_delivered(0..=order).await;
        shop.wait("it is gone", |it| it["status"]["backlog"] == 0)
            .await;
    }
    assert_eq!(names(&shop, "pods").await, pods);
}

#[tokio::test]
async fn a_backlog_resumed_with_a_corrected_url_goes_only_there() {
    let _release = shared_release().await;
    let shop = Shop::new("correction").await;
    let wrong = Target::start_on(HOST).await;
    let mistake = wrong.spec(json!({"suspend": true}));
    let receivers = shop.deploy(mistake, json!({})).await;
    receivers.accept_orders(0..200).await;

    shop.declare(json!({}), json!({})).await;
    shop.assert_delivered(0..200).await;
    assert_eq!(wrong.count(), 0);
}

#[tokio::test]
async fn it_does_so_too_when_new_pods_take_30_s_and_an_old_one_restarts() {
    let _release = shared_release().await;
    let shop = Shop::new("slow-correction").await;
    let wrong = Target::start_on(HOST).await;
    let mistake = wrong.spec(json!({"suspend": true}));
    let receivers = shop.deploy(mistake, json!({})).await;
    receivers.accept_orders(0..200).await;
    let old_configs = names(&shop, CONFIGS).await;
    let old_worker = pods(&shop.namespace, "worker").await.remove(0);

    // No new pod starts until the node has this label.
    let late = json!({"podTemplate": {"nodeSelector": {"slow-correction": "over"}}});
    shop.declare(json!({"receiver": late, "worker": late}), json!({}))
        .await;
    shop.not_ready("RollingOut").await;
    let slow_start = tokio::time::sleep(seconds(30));
    crash(&old_worker).await;
    let path = format!("pods/{}", name(&old_worker));
    shop.until(&path, "it boots with its own config", |pod| {
        container(pod)["restartCount"] == 1 && container(pod)["ready"] == true
    })
    .await;
    receivers.accept_orders(200..210).await;
    slow_start.await;
    assert_eq!((wrong.count(), shop.erp.count()), (0, 0));
    assert!(names(&shop, CONFIGS).await.is_superset(&old_configs));

    kubectl("label node/node slow-correction=over").await;
    shop.assert_delivered(0..210).await;
    assert_eq!(wrong.count(), 0);
    eventually("only the new configs are left", async || {
        let configs = names(&shop, CONFIGS).await;
        configs.len() == 2 && configs.is_disjoint(&old_configs)
    })
    .await;
}

#[tokio::test]
async fn a_releases_functions_are_dropped_a_day_after_its_pods() {
    let _release = shared_release().await;
    let shop = Shop::new("old-functions").await;
    shop.deploy(json!({}), json!({})).await;
    let mut database = shop.database().await;
    // A pod that has ended stays listed for a moment.
    let live = "pods?fieldSelector=status.phase!=Succeeded,status.phase!=Failed";

    // Before the rollout there is no old pod, and the operator would be right to drop them at once.
    shop.declare(json!({}), json!({"timeout": "7s"})).await;
    eventually("the rollout begins", async || {
        shop.list(live).await.len() > 2
    })
    .await;
    database
        .execute(
            "INSERT INTO release (name, superseded_at)
             VALUES ('r00000001_', now() - interval '25h'), ('r00000002_', now() - interval '23h');
             CREATE FUNCTION r00000001_f() RETURNS int RETURN 1;
             CREATE FUNCTION r00000002_f() RETURNS int RETURN 2",
        )
        .await;

    eventually("the older one is gone", async || {
        database.number("SELECT r00000001_f()::int8").await.is_err()
    })
    .await;
    assert_eq!(shop.list(live).await.len(), 2);
    let newer = database.number("SELECT r00000002_f()::int8").await;
    assert_eq!(newer.unwrap(), 2);
}
