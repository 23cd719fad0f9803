//! The connections that workers keep to targets.

use hookline_tests::*;
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

/// More than the buffers of two sockets hold.
const LARGE: usize = 20 << 20;
/// How long a worker keeps an idle connection.
const KEPT_FOR: Duration = seconds(3);

#[tokio::test]
async fn a_target_that_restarts_between_two_bursts_fails_no_attempt() {
    let erp = Target::start().await;
    let mut spec = erp.spec(json!({"perAccount": {"maxConcurrency": 256}}));
    spec["worker"] = json!({"concurrency": 256});
    let pipeline = Pipeline::new(spec).await;
    let (receiver, workers) = pipeline.fleet(1).await;

    // On a busy machine the worker may close its idle connections first, and then a round shows nothing.
    eventually("a burst meets the kept connections", async || {
        let first = erp.count() as u64;
        let (second, end) = (first + 256, first + 288);
        erp.hold();
        receiver.accept_orders(first..second).await;
        erp.wait_for(second as usize).await;
        let idle_since = Instant::now();
        erp.release();
        pipeline.settled().await;

        // The worker learns of the restart and of the whole burst at the same moment.
        workers[0].freeze().await;
        erp.restart().await;
        receiver.accept_orders(second..end).await;
        workers[0].signal(Signal::CONT);

        pipeline.until_count("delivery WHERE calls = 0", 0).await;
        let failures = pipeline.rows("SELECT error FROM attempt").await;
        assert!(failures.is_empty(), "{failures:?}");
        assert_eq!(erp.orders(), Vec::from_iter(0..end));
        erp.calls()[second as usize].at < idle_since + KEPT_FOR
    })
    .await;
}

#[tokio::test]
async fn a_call_that_breaks_on_a_kept_connection_is_recorded_before_it_is_repeated() {
    let erp = Target::answering(|call| match call.index {
        1 => Reply::reset(),
        _ => Reply::status(200),
    })
    .await;
    let pipeline = Pipeline::to(&erp, json!({})).await;
    let hookline = pipeline.dev().await;
    for order in [1, 2] {
        hookline.accept(&Webhook::order(order)).await;
        pipeline.settled().await;
    }
    let attempts: Vec<_> = erp.calls_for(2).iter().map(Call::attempt).collect();
    assert_eq!(attempts, [1, 2]);
    assert_eq!(pipeline.count("attempt").await, 1);
}

#[tokio::test]
async fn a_call_that_timed_out_is_not_sent_to_its_end() {
    let (_pipeline, hookline, socket) = large_call("2s").await;
    let failures = hookline.wait_for_logs("webhook.failed", 1).await;
    assert_eq!(failures[0]["error"], "timed out");
    assert!(bytes_until_closed(socket).await < LARGE);
}

#[tokio::test]
async fn a_call_that_was_answered_unread_is_not_sent_to_its_end() {
    let (_pipeline, hookline, mut socket) = large_call("60s").await;
    socket.read_u8().await.unwrap();
    let answer = b"HTTP/1.1 500 No\r\ncontent-length: 0\r\n\r\n";
    socket.write_all(answer).await.unwrap();
    let failures = hookline.wait_for_logs("webhook.failed", 1).await;
    assert_eq!(failures[0]["status"], 500);
    assert!(bytes_until_closed(socket).await < LARGE);
}

/// Gives the target's end of a call, with nothing read.
async fn large_call(timeout: &str) -> (Pipeline, Hookline, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let target = json!({"name": "erp", "url": url, "timeout": timeout});
    let pipeline = Pipeline::new(json!({"targets": [target]})).await;
    let hookline = pipeline.dev().await;
    hookline.accept(&Webhook::new(vec![b'x'; LARGE])).await;
    let (socket, _) = listener.accept().await.unwrap();
    (pipeline, hookline, socket)
}

async fn bytes_until_closed(mut socket: TcpStream) -> usize {
    let mut bytes = Vec::new();
    let _ = socket.read_to_end(&mut bytes).await;
    bytes.len()
}
