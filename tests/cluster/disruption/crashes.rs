//! Processes are killed.

use crate::support::*;
use std::collections::BTreeSet;

#[tokio::test]
async fn killing_postgres_and_nats_loses_nothing_that_was_acknowledged() {
    let _release = whole_release().await;
    let shop = Shop::new("storage-crash").await;
    let receivers = shop.deploy(json!({}), json!({})).await;
    let operators = "-n hookline -l app.kubernetes.io/component=operator";
    let operator_restarts = restarts(operators).await;
    let traffic = Traffic::start(&receivers, 200, 0);
    shop.erp.wait_for_successes(300).await;

    for server in ["postgres", "nats"] {
        let pod = get(&format!("-n hookline pod/hookline-{server}-0")).await;
        crash(&pod).await;
        delete_pod(&pod).await;
        let is_new = async || {
            let now = get(&format!("-n hookline pod/hookline-{server}-0")).await;
            now["metadata"]["uid"] != pod["metadata"]["uid"]
                && now["status"]["containerStatuses"][0]["ready"] == true
        };
        eventually("the server is back", is_new).await;
        shop.erp.wait_for_successes(shop.erp.successes().len() + 300).await;
    }

    let sent = traffic.stop().await;
    assert!(!sent.refusals.is_empty(), "the outage went unnoticed");
    assert!(sent.refusals.iter().all(|why| why.contains(": 503")), "{:?}", sent.refusals);
    shop.drained().await;
    assert!(
        BTreeSet::from_iter(shop.erp.orders()).is_superset(&BTreeSet::from_iter(sent.accepted))
    );
    shop.ready().await;
    assert_eq!(
        (restarts("-n storage-crash").await, restarts(operators).await),
        (0, operator_restarts)
    );
}

#[tokio::test]
async fn a_replay_survives_the_death_of_the_operator_and_a_worker() {
    let _release = whole_release().await;
    let shop = Shop::new("replay-crash").await;
    shop.erp.answer(|_| 422);
    let spec = json!({"worker": {"concurrency": 8}});
    shop.deploy(spec, json!({"timeout": "3s"})).await.accept_orders(0..200).await;
    shop.drained().await;

    shop.erp.answer(|_| Reply::status(200).after(millis(100)));
    shop.replay("outage", json!({"rateLimit": {"requests": 40}})).await;
    shop.erp.wait_for_successes(20).await;
    let (operator, workers) = tokio::join!(leader(), shop.pods("worker"));
    tokio::join!(crash(&operator), crash(&workers[0]));
    assert!(shop.erp.successes().len() < 200, "the replay was over too soon");

    let replay = shop.until("dlr/outage", "the replay completes", |it| holds(it, "Complete")).await;
    assert_eq!([&replay["status"]["matched"], &replay["status"]["succeeded"]], [200, 200]);
    assert_eq!(BTreeSet::from_iter(shop.erp.orders()), BTreeSet::from_iter(0..200));
    assert!(shop.erp.count() <= 200 + 200 + 8, "more than the calls in flight were repeated");
}
