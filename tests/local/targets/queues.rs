//! What the tests of NATS, Kafka and SQS targets share.

use super::*;

const STEPS: u64 = 10;

pub enum Outage {
    Begins,
    Ends,
}

pub fn extend(object: &mut Value, fields: Value) {
    let fields = fields.as_object().unwrap().clone();
    object.as_object_mut().unwrap().extend(fields);
}

pub fn quick_to_recover() -> Value {
    json!({"timeout": "3s", "circuitBreaker": {"cooldown": "200ms"}})
}

/// So that the first failure is a dead letter.
pub fn without_retries() -> Value {
    json!({"retry": {"maxAttempts": 1}, "circuitBreaker": {"enabled": false}})
}

/// One that refuses loopback addresses, as in a cluster.
pub async fn guarded_worker(pipeline: &Pipeline) -> Hookline {
    let mut guarded = command(&["worker", "-f", pipeline.file().to_str().unwrap()]);
    guarded.args(["--metrics-listen", "127.0.0.1:0"]);
    guarded.env("HOOKLINE_DATABASE_URL", &pipeline.storage.database_url);
    guarded.env("HOOKLINE_NATS_URL", &pipeline.storage.nats_url);
    Hookline::start(&mut guarded).await
}

pub async fn first_error(hookline: &Hookline, event_id: &str, target: &str) -> String {
    let delivery = shown(hookline, event_id, target).await;
    let error = delivery["attempts"][0]["error"].as_str();
    error.unwrap_or_default().into()
}

/// Sends ten steps of each order. Meanwhile the broker goes away, and all workers are killed twice.
pub async fn survives_kills(pipeline: &Pipeline, orders: u64, mut broker: impl AsyncFnMut(Outage)) {
    let (receiver, mut workers) = pipeline.fleet(2).await;
    let has_rows =
        async |from: &str| eventually(from, async || pipeline.count(from).await > 0).await;
    for step in 0..STEPS {
        let events = (1..=orders).map(|id| paid(json!({"id": id, "step": step})));
        receiver.accept_all(events).await;
        match step {
            0 => pipeline.settled().await,
            2 => broker(Outage::Begins).await,
            4 => has_rows("attempt WHERE error IS NOT NULL").await,
            6 => {
                broker(Outage::Ends).await;
                pipeline.settled().await;
            }
            _ => {}
        }
        if matches!(step, 5 | 8) {
            workers.clear();
            pipeline.end_leases().await;
            workers.extend(<[_; 2]>::from(tokio::join!(
                pipeline.worker(),
                pipeline.worker()
            )));
        }
    }
    pipeline.settled().await;
}

/// Fails unless each order has all its steps in order. A repeat may only follow its original.
pub fn count_repeats(bodies: &[Value], orders: u64) -> u64 {
    for id in 1..=orders {
        let of_order = bodies.iter().filter(|body| body["id"] == id);
        let mut steps = Vec::from_iter(of_order.map(|body| body["step"].as_u64().unwrap()));
        steps.dedup();
        assert_eq!(steps, Vec::from_iter(0..STEPS), "order {id}");
    }
    bodies.len() as u64 - orders * STEPS
}
