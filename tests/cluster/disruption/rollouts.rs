//! Planned changes refuse, lose and repeat nothing.

use crate::support::*;
use std::time::Instant;

#[tokio::test]
async fn every_kind_of_rollout_goes_unnoticed_at_200_a_second() {
    let _release = whole_release().await;
    let shop = Shop::new("rollouts").await;
    shop.erp.answer(|_| Reply::status(200).after(millis(50)));
    let source = |key| json!({"name": "shopify", "key": key});
    let sources = json!([{"name": "shopify", "provider": "Shopify", "secretRefs": [source("secret"), source("next")]}]);
    shop.secret("shopify", json!({"secret": SECRET, "next": "unused"})).await;
    let traffic =
        Traffic::start(&shop.deploy(json!({"sources": sources}), json!({})).await, 200, 0);

    replacing_pods(&shop, shop.kubectl("rollout restart deployment")).await;

    let header = json!({"headers": [{"name": "X-Revision", "value": "2"}]});
    replacing_pods(&shop, shop.declare(json!({"sources": sources}), header)).await;
    assert_eq!(shop.erp.calls().last().unwrap().header("x-revision"), "2");

    let first = leader().await;
    delete_pod(&first).await;
    eventually("the other leads", async || {
        leader().await["metadata"]["name"] != first["metadata"]["name"]
    })
    .await;

    replacing_pods(&shop, shop.secret("shopify", json!({"secret": SECRET, "next": "rotated"})))
        .await;
    traffic.sign_with("rotated");

    // The policy is part of every pod, as a new image would be.
    let old_pods = pods(&shop).await;
    install(CHART, "--set image.pullPolicy=Never").await;
    gone(&shop, old_pods).await;

    let sent = traffic.stop().await;
    assert_eq!(sent.refusals, [""; 0]);
    shop.assert_delivered(sent.accepted).await;
    assert_eq!(shop.erp.count(), shop.erp.successes().len(), "a call was cut short");
}

async fn pods(shop: &Shop) -> Vec<Value> {
    shop.list("pods").await.iter().map(|pod| pod["metadata"]["name"].clone()).collect()
}

async fn gone(shop: &Shop, old: Vec<Value>) {
    let is_new = |pod: &Value| !old.contains(&pod["metadata"]["name"]);
    shop.until("pods", "the old pods are gone", |list| {
        list["items"].as_array().unwrap().iter().all(is_new)
    })
    .await;
}

async fn replacing_pods(shop: &Shop, change: impl Future) {
    let (old, start) = (pods(shop).await, Instant::now());
    change.await;
    gone(shop, old).await;
    assert!(start.elapsed() < seconds(30), "the change took {:?}", start.elapsed());
}
