//! A JetStream stream as the target.

use async_nats::ConnectOptions;
use async_nats::jetstream::{self, message::StreamMessage, stream};

use super::queues::{Outage, survives_kills};
use super::*;

mod logins;

const PASSWORD: &str = "made-up-nats-password";
const LOGIN: &str = "authorization { user: hookline, password: made-up-nats-password }";

async fn open_stream(nats: &Nats) -> stream::Stream {
    let options = ConnectOptions::with_user_and_password("hookline".into(), PASSWORD.into());
    let client = options.connect(nats.url()).await.unwrap();
    let config = stream::Config {
        name: "SHOP".into(),
        subjects: vec!["shop.>".into()],
        max_message_size: 50_000,
        ..Default::default()
    };
    jetstream::new(client)
        .get_or_create_stream(config)
        .await
        .unwrap()
}

async fn messages(nats: &Nats) -> Vec<StreamMessage> {
    let mut stream = open_stream(nats).await;
    let (count, mut messages) = (stream.info().await.unwrap().state.messages, Vec::new());
    for sequence in 1..=count {
        messages.push(stream.get_raw_message(sequence).await.unwrap());
    }
    messages
}

async fn event_bus(url: &str, settings: Value) -> Pipeline {
    let mut pipeline = example("event-bus", &[]).await;
    pipeline.set_secret("event-bus", "nats-password", PASSWORD);
    pipeline.edit(|spec| {
        let target = &mut spec["targets"][0];
        target["nats"]["url"] = url.into();
        queues::extend(target, settings);
    });
    pipeline
}

#[tokio::test]
async fn a_stream_gets_each_event_once_and_in_order_although_workers_and_the_broker_are_killed() {
    let mut nats = Nats::start_with(LOGIN).await;
    open_stream(&nats).await;
    let pipeline = event_bus(&nats.url(), queues::quick_to_recover()).await;
    survives_kills(&pipeline, 30, async |outage| match outage {
        Outage::Begins => nats.crash(),
        Outage::Ends => nats.restart().await,
    })
    .await;

    let mut bodies = Vec::new();
    for message in messages(&nats).await {
        let event: Value = serde_json::from_slice(&message.payload).unwrap();
        let id = message.headers.get("Nats-Msg-Id").unwrap();
        assert_eq!(event["id"], id.as_str());
        let subject = format!("shop.orders.paid.{}", event["data"]["id"]);
        assert_eq!(message.subject.as_str(), subject);
        bodies.push(event["data"].clone());
    }
    assert_eq!(queues::count_repeats(&bodies, 30), 0);
}

#[tokio::test]
async fn a_missing_stream_is_waited_for_and_a_message_that_is_too_large_is_not() {
    let nats = Nats::start_with(LOGIN).await;
    let settings = json!({"holdIf": "body.id == 1", "responses": {"keepExcerpt": true}});
    let pipeline = event_bus(&nats.url(), settings).await;
    let hookline = pipeline.dev().await;

    hookline.accept(&paid(json!({"id": 1}))).await;
    approve_the_held_call(&pipeline, &hookline).await;
    eventually("a call fails", async || pipeline.count("attempt").await > 0).await;
    open_stream(&nats).await;
    hookline
        .accept(&paid(json!({"id": 2, "note": "x".repeat(60_000)})))
        .await;
    pipeline.settled().await;

    let first = shown(&hookline, "1", "bus").await;
    let attempts = first["attempts"].as_array().unwrap();
    assert_eq!(attempts[0]["error"], "no stream takes the subject");
    assert_eq!(
        attempts.last().unwrap()["answer"],
        "stream SHOP, sequence 1"
    );
    assert_eq!(shown(&hookline, "2", "bus").await["reason"], "Rejected");
    assert_eq!(
        messages(&nats).await[0].subject.as_str(),
        "shop.orders.paid.1"
    );
}

#[tokio::test]
async fn a_server_is_verified_by_its_name_and_the_address_guard_holds() {
    let authority = Authority::generate();
    let nats = Nats::start_secured(&authority, &format!("token: {PASSWORD}")).await;
    let from = |key| json!({"secretKeyRef": {"name": "bus", "key": key}});
    let target = json!({
        "name": "bus",
        "nats": {"url": format!("tls://localhost:{}", nats.port), "subject": "'a'", "tokenFrom": from("token")},
        "tls": {"caFrom": from("ca")},
        "retry": {"maxAttempts": 1},
        "circuitBreaker": {"enabled": false},
    });
    let pipeline = Pipeline::new(json!({"targets": [target]})).await;
    let pipeline =
        pipeline
            .with_secret("bus", "token", PASSWORD)
            .with_secret("bus", "ca", &authority.pem());
    let (receiver, _) = pipeline.fleet(0).await;
    let error_of = async |order: u64| {
        receiver.accept(&Webhook::order(order)).await;
        pipeline.settled().await;
        let result = shown(&receiver, &order.to_string(), "bus").await;
        result["attempts"][0]["error"].as_str().unwrap().to_owned()
    };

    let worker = queues::guarded_worker(&pipeline).await;
    assert_eq!(error_of(1).await, "loopback addresses are refused");
    drop(worker);

    let _worker = pipeline.worker().await;
    assert_eq!(error_of(2).await, "no stream takes the subject");
}
