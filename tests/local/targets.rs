//! Real destinations without an adapter. Most tests run a pipeline of `deploy/examples`.

mod answers;
mod batches;
mod formats;
mod items;
mod kafka;
mod nats;
mod queues;
mod sqs;
mod timing;

use hookline_tests::*;
use serde::Deserialize;

/// An example whose provider's secret is [`SECRET`], whose retries are quick, and whose URLs lead
/// to `fakes`.
async fn example(name: &str, fakes: &[&Target]) -> Pipeline {
    let file = format!(
        "{}/../deploy/examples/{name}.yaml",
        env!("CARGO_MANIFEST_DIR")
    );
    let manifest = std::fs::read_to_string(file).unwrap();
    let document = serde_yaml::Deserializer::from_str(&manifest).next();
    let mut spec = Value::deserialize(document.unwrap()).unwrap()["spec"].take();
    spec["sources"][0]["secretRefs"] = json!([{"name": "shopify", "key": "secret"}]);
    for (index, target) in spec["targets"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .enumerate()
    {
        target["retry"] = json!({"initialDelay": "50ms"});
        if let Some(fake) = fakes.get(index) {
            target["url"] = fake.url().into();
        }
    }
    Pipeline::new(spec).await
}

fn paid(body: Value) -> Webhook {
    Webhook::json(body).topic("orders/paid")
}

/// What `hookline events show` says of an event at a target.
async fn shown(hookline: &Hookline, event_id: &str, target: &str) -> Value {
    let event = hookline.cli_json(&["events", "show", event_id]).await;
    let mut deliveries = event["deliveries"].as_array().unwrap().iter();
    deliveries
        .find(|it| it["target"] == target)
        .unwrap()
        .clone()
}

async fn approve_the_held_call(pipeline: &Pipeline, hookline: &Hookline) {
    pipeline.until_count("hold WHERE status = 'held'", 1).await;
    let holds = pipeline
        .rows("SELECT id FROM hold WHERE status = 'held'")
        .await;
    let id = holds[0]["id"].to_string();
    hookline.cli(&["held", "approve", &id]).await.success();
}
