//! Memory stays within a pod's default limit, and what cannot be taken is refused.

use futures::future::join_all;
use hookline_tests::*;
use std::sync::Arc;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    task::JoinSet,
    time::{sleep, timeout},
};

const POD_MEMORY: u64 = 256 << 20;
const LARGEST: usize = 25 << 20;

/// Sends a small order, and expects a 200 within the five seconds that Shopify waits.
async fn is_answered_in_time(receiver: &Hookline, order: u64) {
    assert_eq!(
        timeout(seconds(5), receiver.send(&Webhook::order(order))).await,
        Ok(200),
        "order {order}"
    );
}

#[track_caller]
fn fits_its_pod(process: &Process) {
    assert!(process.peak_memory() < POD_MEMORY, "it took {} MiB", process.peak_memory() >> 20);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn large_forged_uploads_do_not_crowd_out_small_webhooks() {
    let erp = Target::start().await;
    let pipeline = Pipeline::to(&erp, json!({})).await;
    let (receiver, _workers) = pipeline.fleet(1).await;
    let forged = Arc::new(Webhook::new(noise(LARGEST)).signed_with("a guess"));

    let mut uploads = JoinSet::new();
    for _ in 0..200 {
        let (forged, url) = (forged.clone(), receiver.url("webhooks"));
        uploads
            .spawn(async move { forged.post(&url).await.map(|answer| answer.status().as_u16()) });
    }
    let uploads = tokio::spawn(uploads.join_all());
    let mut sent = 0;
    while sent < 10 || !uploads.is_finished() {
        is_answered_in_time(&receiver, sent).await;
        sent += 1;
        sleep(millis(50)).await;
    }

    for answer in uploads.await.unwrap() {
        // An early refusal closes the connection under the upload.
        assert!(
            matches!(&answer, Ok(401 | 503))
                || answer.as_ref().is_err_and(|error| !error.is_timeout()),
            "{answer:?}"
        );
    }
    fits_its_pod(&receiver);
    pipeline.settled().await;
    assert_eq!(erp.orders(), Vec::from_iter(0..sent));
}

#[tokio::test]
async fn slow_connections_crowd_out_nothing() {
    let erp = Target::start().await;
    let pipeline = Pipeline::to(&erp, json!({})).await;
    let (receiver, _) = pipeline.fleet(0).await;
    let unfinished = |announced: usize, sent: usize| {
        [Webhook::new(noise(announced)).head().into_bytes(), noise(sent)].concat()
    };
    let beginnings = [
        Vec::new(),
        format!("POST /webhooks/shopify HTTP/1.1\r\nx-padding: {}", "x".repeat(8000)).into_bytes(),
        unfinished(60_000, 1),
        unfinished(60_000, 59_000),
        unfinished(LARGEST, 100_000),
    ];

    // More than a receiver keeps open.
    let mut slow = Vec::new();
    for (index, beginning) in beginnings.iter().cycle().take(3500).enumerate() {
        let mut stream = TcpStream::connect(receiver.address("webhooks")).await.unwrap();
        // It may be refused already.
        let _ = stream.write_all(beginning).await;
        slow.push(stream);
        if index % 250 == 249 {
            is_answered_in_time(&receiver, index as u64).await;
        }
    }
    let ended = join_all(slow.iter_mut().map(async |stream| stream.read(&mut [0]).await));
    timeout(PATIENCE, ended).await.expect("the time to send a request is limited");

    fits_its_pod(&receiver);
    receiver.accept(&Webhook::new(noise(1 << 20))).await;
}

#[tokio::test]
async fn a_backlog_of_large_bodies_fits_in_a_worker() {
    let (erp, postgres) = (
        Target::answering(|_| Reply::status(200).after(millis(500))).await,
        Postgres::start().await,
    );
    let pipeline = Pipeline::on(
        Storage { database_url: postgres.url(), ..Storage::shared().await },
        erp.spec(json!({})),
    );
    let (receiver, _) = pipeline.fleet(0).await;
    let large = Webhook::new(noise(LARGEST));
    for id in 0..12 {
        receiver.accept(&large.clone().id(&id.to_string())).await;
    }

    let worker = pipeline.worker().await;

    pipeline.settled().await;
    assert_eq!(erp.successes().iter().filter(|call| call.body == large.body).count(), 12);
    fits_its_pod(&worker);
    fits_its_pod(&receiver);
}

#[tokio::test]
async fn a_stalled_database_gives_503s_and_no_queue() {
    let erp = Target::start().await;
    let pipeline = Pipeline::to(&erp, json!({})).await;
    let (receiver, _workers) = pipeline.fleet(1).await;
    let webhooks: Vec<_> = (0..300).map(Webhook::order).collect();
    let mut blocker = pipeline.sql().await;
    sqlx::raw_sql("BEGIN; LOCK TABLE event").execute(&mut blocker).await.unwrap();

    let answers = join_all(webhooks.iter().map(|webhook| receiver.send(webhook)));
    assert_eq!(timeout(seconds(15), answers).await.expect("none waits its turn"), [503; 300]);

    drop(blocker);
    receiver.accept_all(webhooks).await;
    pipeline.settled().await;
    assert_eq!(erp.orders(), Vec::from_iter(0..300));
}
