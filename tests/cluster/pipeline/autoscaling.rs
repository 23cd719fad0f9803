//! Workers follow the work that they could do.

use crate::support::*;
use hookline_tests::http;
use std::time::Instant;

const WORKERS: &str = "deployment/shop-worker";

#[tokio::test]
async fn a_burst_adds_workers_which_then_go_again() {
    let _release = shared_release().await;
    let shop = Shop::new("burst").await;
    let (burst, call, concurrency) = (3200, seconds(2), 32);
    shop.erp.answer(move |_| Reply::status(200).after(call));
    let receivers =
        shop.deploy(json!({"worker": {"autoscaling": {"maxReplicas": 7}}}), json!({})).await;

    receivers.accept_orders(0..burst).await;
    let sent = Instant::now();
    shop.until(WORKERS, "workers are added", |it| it["spec"]["replicas"].as_i64() > Some(1)).await;
    assert!(sent.elapsed() < seconds(10), "adding workers took {:?}", sent.elapsed());

    let one_worker = call * (burst / concurrency) as u32;
    let done = async || shop.erp.successes().len() as u64 == burst;
    eventually_within(one_worker, "the burst drains", done).await;
    let took = shop.erp.calls()[0].at.elapsed();
    assert!(took < one_worker / 3, "{took:?}, against at least {one_worker:?} for one worker");

    // So that the workers that go have calls in flight.
    let traffic = Traffic::start(&receivers, 8, burst);
    shop.until(WORKERS, "the workers go again", |it| it["status"]["replicas"] == 1).await;
    shop.assert_delivered((0..burst).chain(traffic.stop().await.accepted)).await;
    assert_eq!(shop.erp.count(), shop.erp.successes().len(), "a call was cut short");
    assert!(shop.events("ScaledUp").await[0].contains("deliveries could be made now"));
    assert!(!shop.events("ScaledDown").await.is_empty());
}

#[tokio::test]
async fn an_outage_adds_no_workers_and_shows_in_the_status() {
    let _release = shared_release().await;
    let shop = Shop::new("outage").await;
    shop.erp.answer(|_| Reply::hang());
    let eager = json!({"worker": {"autoscaling": {"backlogPerReplica": 10}}});
    shop.deploy(eager, json!({"timeout": "10s"})).await.accept_orders(0..300).await;

    let pipeline = shop.wait("the breaker opens", |it| holds(it, "Degraded")).await;
    assert_eq!(condition(&pipeline, "Degraded")["reason"], "BreakerOpen");
    assert!(holds(&pipeline, "Ready"));
    let erp = &pipeline["status"]["targets"][0];
    assert_eq!(
        [&erp["backlog"], &erp["breaker"], &erp["waitingFor"]],
        [&json!(300), &json!("Open"), &json!("Breaker")]
    );
    assert!(erp["oldestAge"].is_string());
    assert_eq!(shop.get(WORKERS).await["spec"]["replicas"], 1);
    assert_eq!(shop.events("ScaledUp").await, [""; 0]);
}

#[tokio::test]
async fn unmanaged_workers_keep_their_number_and_tell_the_depth() {
    let _release = shared_release().await;
    let shop = Shop::new("unmanaged").await;
    let scaling = |spec| json!({"worker": {"autoscaling": spec}});
    shop.deploy(scaling(json!({"minReplicas": 2})), json!({})).await;
    shop.until(WORKERS, "there are two", |it| it["spec"]["replicas"] == 2).await;

    let receivers =
        shop.deploy(scaling(json!({"mode": "Unmanaged", "maxReplicas": 1})), json!({})).await;
    shop.erp.hold();
    receivers.accept_orders(0..164).await;
    let service = shop.get("service/shop-worker").await;
    let url = format!("http://{}:9090/queue-depth", text(&service["spec"]["clusterIP"]));
    eventually("the depth is what waits for two full workers", async || {
        let answer = http().get(&url).send().await.ok()?.json::<Value>().await.ok()?;
        (answer["depth"] == 100).then_some(())
    })
    .await;
    shop.wait("the operator has seen the backlog", |it| it["status"]["backlog"] == 164).await;
    assert_eq!(shop.get(WORKERS).await["spec"]["replicas"], 2);

    shop.kubectl("apply --dry-run=server --validate=strict -f deploy/autoscaling/hpa.yaml").await;
}
