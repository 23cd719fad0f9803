//! A Kafka topic as the target, in librdkafka's mock cluster.

mod gate;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Headers, OwnedMessage};
use rdkafka::mocking::MockCluster;
use rdkafka::producer::DefaultProducerContext;
use rdkafka::types::{RDKafkaApiKey, RDKafkaRespErr::*};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use super::queues::{Outage, extend, first_error, survives_kills};
use super::*;

const TOPIC: &str = "shop.orders.paid";
const PARTITIONS: i32 = 3;

type Cluster = MockCluster<'static, DefaultProducerContext>;

fn cluster(brokers: i32) -> Cluster {
    let cluster = MockCluster::new(brokers).unwrap();
    cluster.create_topic(TOPIC, PARTITIONS, brokers).unwrap();
    cluster
}

fn records(cluster: &Cluster) -> Vec<OwnedMessage> {
    let consumer: BaseConsumer = ClientConfig::new()
        .set("bootstrap.servers", cluster.bootstrap_servers())
        .set("group.id", "test")
        .set("enable.auto.commit", "false")
        .set("fetch.wait.max.ms", "10")
        .create()
        .unwrap();
    let (mut partitions, mut count) = (TopicPartitionList::new(), 0);
    for partition in 0..PARTITIONS {
        let (_, end) = consumer
            .fetch_watermarks(TOPIC, partition, PATIENCE)
            .unwrap();
        count += end;
        partitions
            .add_partition_offset(TOPIC, partition, Offset::Offset(0))
            .unwrap();
    }
    consumer.assign(&partitions).unwrap();
    let next = |_| consumer.poll(PATIENCE).unwrap().unwrap().detach();
    (0..count).map(next).collect()
}

fn body(record: &OwnedMessage) -> Value {
    serde_json::from_slice(record.payload().unwrap()).unwrap()
}

fn header<'a>(record: &'a OwnedMessage, name: &str) -> &'a [u8] {
    let mut headers = record.headers().unwrap().iter();
    headers.find(|it| it.key == name).unwrap().value.unwrap()
}

/// The example, without its TLS and login.
async fn kafka_topics(cluster: &Cluster, settings: Value) -> Pipeline {
    let mut pipeline = example("kafka-topics", &[]).await;
    let brokers = cluster.bootstrap_servers();
    pipeline.edit(|spec| {
        let target = &mut spec["targets"][0];
        let topic = target["kafka"]["topic"].take();
        target["kafka"] = json!({"brokers": Vec::from_iter(brokers.split(',')), "topic": topic});
        target.as_object_mut().unwrap().remove("tls");
        extend(target, settings);
    });
    pipeline
}

#[tokio::test]
async fn a_topic_gets_every_event_in_order_although_workers_and_brokers_are_killed() {
    let cluster = cluster(3);
    let pipeline = kafka_topics(&cluster, queues::quick_to_recover()).await;
    survives_kills(&pipeline, 30, async |outage| {
        for broker in 1..=3 {
            match outage {
                Outage::Begins => cluster.broker_down(broker).unwrap(),
                Outage::Ends => cluster.broker_up(broker).unwrap(),
            }
        }
    })
    .await;

    let records = records(&cluster);
    queues::count_repeats(&Vec::from_iter(records.iter().map(body)), 30);
    let mut keys = std::collections::BTreeSet::new();
    for record in &records {
        let entity = format!("shopify/{SHOP}/orders/{}", body(record)["id"]);
        assert_eq!(record.key(), Some(entity.as_bytes()));
        keys.insert(header(record, "idempotency-key"));
    }
    assert_eq!(keys.len(), 300, "a repeat has its original's key");
}

#[tokio::test]
async fn a_missing_topic_is_waited_for_and_only_a_record_that_is_too_large_alone_is_dead() {
    let cluster = MockCluster::new(1).unwrap();
    let settings = json!({"holdIf": "body.id == 1", "responses": {"keepExcerpt": true}});
    let pipeline = kafka_topics(&cluster, settings).await;
    let hookline = pipeline.dev().await;

    hookline.accept(&paid(json!({"id": 1}))).await;
    approve_the_held_call(&pipeline, &hookline).await;
    eventually("a call fails", async || pipeline.count("attempt").await > 0).await;
    cluster.create_topic(TOPIC, PARTITIONS, 1).unwrap();
    pipeline.settled().await;
    assert_eq!(
        first_error(&hookline, "1", "events").await,
        "the topic does not exist"
    );

    for (id, rejections) in [(2, 1), (3, 2)] {
        let errors = vec![RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE; rejections];
        cluster.request_errors(RDKafkaApiKey::Produce, &errors);
        hookline.accept(&paid(json!({"id": id}))).await;
        pipeline.settled().await;
    }
    let answer = shown(&hookline, "2", "events").await["attempts"][0]["answer"].take();
    assert!(answer.as_str().unwrap().starts_with("partition "));
    assert_eq!(shown(&hookline, "3", "events").await["reason"], "Rejected");
    assert!(
        first_error(&hookline, "3", "events")
            .await
            .contains("max.message.bytes")
    );

    let replay = ["dlq", "replay", "-y", "--target", "events"];
    hookline.cli(&replay).await.success();
    eventually("it is replayed", async || records(&cluster).len() == 3).await;
    for record in records(&cluster) {
        let entity = format!("shopify/{SHOP}/orders/{}", body(&record)["id"]);
        assert_eq!(record.key(), Some(entity.as_bytes()));
    }
}

#[tokio::test]
async fn each_login_works_over_tls_and_each_failure_says_why() {
    let (cluster, authority) = (cluster(1), Authority::generate());
    let broker = cluster.bootstrap_servers();
    let by_password = gate::start(&broker, authority.server(), true).await;
    let by_certificate = gate::start(&broker, authority.mutual_server(), false).await;
    let from = |key: &str| json!({"secretKeyRef": {"name": "kafka", "key": key}});
    let target = |name: &str, port: u16, login: Value, tls: Value| {
        let mut target = queues::without_retries();
        let kafka =
            json!({"brokers": [format!("localhost:{port}")], "topic": format!("'{TOPIC}'")});
        extend(
            &mut target,
            json!({"name": name, "kafka": kafka, "tls": tls}),
        );
        extend(&mut target["kafka"], login);
        target
    };
    let login = |mechanism: &str, key| json!({"mechanism": mechanism, "user": gate::USER, "passwordFrom": from(key)});
    let ca = || json!({"caFrom": from("ca")});
    let mutual =
        json!({"caFrom": from("ca"), "certificateFrom": from("crt"), "keyFrom": from("key")});
    let targets = [
        target("plain", by_password, login("PLAIN", "right"), ca()),
        target("sha256", by_password, login("SCRAM-SHA-256", "right"), ca()),
        target("sha512", by_password, login("SCRAM-SHA-512", "right"), ca()),
        target("mutual", by_certificate, json!({}), mutual),
        target("wrong", by_password, login("SCRAM-SHA-256", "wrong"), ca()),
        target("untrusted", by_password, login("PLAIN", "right"), json!({})),
    ];
    let identity = authority.issue();
    let pipeline = Pipeline::new(json!({"targets": targets})).await;
    let pipeline = pipeline
        .with_secret("kafka", "right", gate::PASSWORD)
        .with_secret("kafka", "wrong", "another-password")
        .with_secret("kafka", "ca", &authority.pem())
        .with_secret("kafka", "crt", &identity.certificate)
        .with_secret("kafka", "key", &identity.key);
    let (receiver, _) = pipeline.fleet(0).await;

    let worker = queues::guarded_worker(&pipeline).await;
    receiver.accept(&Webhook::order(1)).await;
    pipeline.settled().await;
    let error = first_error(&receiver, "1", "plain").await;
    assert!(error.ends_with("loopback addresses are refused"), "{error}");
    drop(worker);

    let _worker = pipeline.worker().await;
    receiver.accept(&Webhook::order(2)).await;
    pipeline.settled().await;
    for target in ["plain", "sha256", "sha512", "mutual"] {
        assert_eq!(first_error(&receiver, "2", target).await, "", "{target}");
    }
    for (target, cause) in [("wrong", gate::REFUSAL), ("untrusted", "certificate")] {
        let error = first_error(&receiver, "2", target).await;
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(records(&cluster).len(), 4);
}
