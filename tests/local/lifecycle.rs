//! Processes that end, and specs that change under them.

use hookline_tests::*;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::sleep,
};

#[tokio::test]
async fn a_terminated_worker_finishes_its_calls_and_repeats_none() {
    let erp = Target::start().await;
    let mut pipeline = Pipeline::to(&erp, json!({})).await;
    pipeline.edit(|spec| spec["worker"] = json!({"concurrency": 4}));
    let (receiver, workers) = pipeline.fleet(1).await;
    erp.hold();
    receiver.accept_orders(0..20).await;
    erp.wait_for(4).await;

    workers[0].signal(Signal::TERM);
    workers[0].wait_for_logs("stopping", 1).await;
    sleep(seconds(1)).await;
    assert!(workers[0].is_running(), "it left its calls behind");
    erp.release();
    assert!(workers[0].exited().await.success());
    assert_eq!(erp.count(), 4);
    assert_eq!(
        pipeline.count("delivery WHERE leased_until > now()").await,
        0,
        "it kept a claim"
    );

    let _successor = pipeline.worker().await;
    pipeline.settled().await;
    assert_eq!(erp.orders(), Vec::from_iter(0..20));
}

#[tokio::test]
async fn a_terminated_receiver_answers_the_request_it_is_reading() {
    let erp = Target::start().await;
    let pipeline = Pipeline::to(&erp, json!({})).await;
    let (receiver, _workers) = pipeline.fleet(1).await;
    let webhook = Webhook::order(1).header("expect", "100-continue");
    let _idle = TcpStream::connect(receiver.address("webhooks"))
        .await
        .unwrap();
    let mut stream = TcpStream::connect(receiver.address("webhooks"))
        .await
        .unwrap();
    stream.write_all(webhook.head().as_bytes()).await.unwrap();
    stream
        .read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()])
        .await
        .unwrap();

    receiver.signal(Signal::TERM);
    eventually("it stops listening", async || {
        TcpStream::connect(receiver.address("webhooks"))
            .await
            .is_err()
    })
    .await;
    stream.write_all(&webhook.body).await.unwrap();

    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    assert!(receiver.exited().await.success());
    pipeline.settled().await;
    assert_eq!(erp.orders(), [1]);
}

#[tokio::test]
async fn a_worker_frozen_past_its_lease_cannot_overwrite_a_later_outcome() {
    let erp = Target::answering(|call| if call.index == 0 { 400 } else { 200 }).await;
    let pipeline = Pipeline::to(&erp, json!({"timeout": "3s"})).await;
    let (receiver, frozen) = pipeline.fleet(1).await;
    erp.hold();
    receiver.accept(&Webhook::order(1)).await;
    erp.wait_for(1).await;
    frozen[0].freeze().await;
    erp.release();
    eventually("the first call is refused", async || erp.calls()[0].ended).await;

    // The frozen worker reports while its successor's call is in flight.
    erp.hold();
    pipeline.end_leases().await;
    let _successor = pipeline.worker().await;
    let calls = erp.wait_for(2).await;
    frozen[0].signal(Signal::CONT);
    assert!(frozen[0].terminate().await.success());
    erp.release();

    pipeline.settled().await;
    assert_eq!(
        calls[0].header("idempotency-key"),
        calls[1].header("idempotency-key")
    );
    assert_eq!(
        pipeline.rows("SELECT state FROM outcome").await,
        [json!({"state": "delivered"})]
    );
    assert_eq!(pipeline.count("dead_letter").await, 0);
}

#[tokio::test]
async fn suspension_keeps_accepting_and_stops_delivering() {
    let (erp, crm) = (Target::start().await, Target::start().await);
    let retry = json!({"maxAge": "500ms"});
    let targets = json!([{"name": "erp", "url": erp.url(), "suspend": true, "retry": retry}, {"name": "crm", "url": crm.url()}]);
    let mut pipeline = Pipeline::new(json!({"suspend": true, "targets": targets})).await;
    let hookline = pipeline.dev().await;

    hookline.accept_orders(0..5).await;
    sleep(seconds(1)).await;
    assert_eq!((erp.count(), crm.count()), (0, 0));

    pipeline.edit(|spec| spec["suspend"] = json!(false));
    crm.wait_for(5).await;
    assert_eq!(erp.count(), 0);

    pipeline.edit(|spec| spec["targets"][0]["suspend"] = json!(false));
    pipeline.settled().await;
    assert_eq!([erp.orders(), crm.orders()], [[0, 1, 2, 3, 4]; 2]);
}

#[tokio::test]
async fn a_removed_targets_open_work_becomes_dead_letters() {
    let (erp, old) = (Target::start().await, Target::answering(|_| 503).await);
    let targets = json!([{"name": "erp", "url": erp.url()}, {"name": "old", "url": old.url(), "retry": {"initialDelay": "5m"}}]);
    let mut pipeline = Pipeline::new(json!({"targets": targets})).await;
    let hookline = pipeline.dev().await;
    hookline.accept_orders(0..10).await;
    old.wait_for(1).await;

    pipeline.edit(|spec| drop(spec["targets"].as_array_mut().unwrap().pop()));

    pipeline.settled().await;
    assert_eq!(
        pipeline
            .count("dead_letter WHERE target = 'old' AND reason = 'TargetRemoved'")
            .await,
        10
    );
    assert_eq!(erp.orders(), Vec::from_iter(0..10));
}

#[tokio::test]
async fn a_changed_manifest_takes_effect_without_refusing_a_request() {
    let (wrong, erp, crm) = (
        Target::answering(|_| 503).await,
        Target::start().await,
        Target::start().await,
    );
    let settings = json!({"retry": {"maxAttempts": 100, "initialDelay": "200ms", "maxDelay": "1s"}, "circuitBreaker": {"cooldown": "200ms"}});
    let mut pipeline = Pipeline::to(&wrong, settings).await;
    let (receiver, _workers) = pipeline.fleet(1).await;
    receiver.accept(&Webhook::order(0)).await;
    wrong.wait_for(1).await;

    pipeline.edit(|spec| {
        spec["targets"][0]["url"] = json!(erp.url());
        spec["targets"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": "crm", "url": crm.url()}));
    });
    pipeline.migrate().await;
    let mut sent = 1;
    eventually("the new target is called", async || {
        receiver.accept_unrefused(&Webhook::order(sent)).await;
        sent += 1;
        crm.count() > 0
    })
    .await;

    pipeline.settled().await;
    assert_eq!(erp.orders(), Vec::from_iter(0..sent));
    assert_eq!(
        erp.calls_for(0)[0].header("idempotency-key"),
        wrong.calls()[0].header("idempotency-key")
    );
}

#[tokio::test]
async fn a_rotated_secret_takes_effect() {
    let erp = Target::start().await;
    let mut pipeline = Pipeline::to(&erp, json!({})).await;
    let hookline = pipeline.dev().await;

    pipeline.set_secret("shopify", "secret", "rotated");

    let webhook = Webhook::order(1).signed_with("rotated");
    eventually("the new secret verifies", async || {
        hookline.send(&webhook).await == 200
    })
    .await;
    assert_eq!(hookline.send(&Webhook::order(2)).await, 401);
    pipeline.settled().await;
    assert_eq!(erp.orders(), [1]);
}

#[tokio::test]
async fn an_invalid_change_is_named_and_leaves_the_last_valid_spec_running() {
    let (erp, next) = (Target::start().await, Target::start().await);
    let mut pipeline = Pipeline::to(&erp, json!({})).await;
    let hookline = pipeline.dev().await;

    pipeline.edit(|spec| {
        spec["targets"][0] = json!({"name": "erp", "url": next.url(), "timeuot": "5s"})
    });
    eventually("the field is named", async || {
        hookline.output().contains("timeuot")
    })
    .await;
    hookline.accept(&Webhook::order(1)).await;
    pipeline.settled().await;
    assert_eq!((erp.count(), next.count()), (1, 0));

    pipeline.edit(|spec| {
        spec["targets"][0] = json!({"name": "erp", "url": next.url(), "timeout": "5s"})
    });
    eventually("the correction takes effect", async || {
        hookline.accept(&Webhook::order(2)).await;
        next.count() > 0
    })
    .await;
}
