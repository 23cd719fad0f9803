//! The rate into each kind of queue, beside that to a plain HTTP target.

use super::KB;
use crate::{
    Bench,
    load::Load,
    report::{Goal, verdict},
    rig::{Case, Rig},
    wire,
};
use async_nats::jetstream::{self, stream};
use hookline_tests::*;
use rdkafka::producer::{BaseProducer, Producer};
use rdkafka::{ClientConfig, mocking::MockCluster};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};

const ROUNDS: usize = 3;
const PARTITIONS: i32 = 3;

pub async fn broker(bench: &Bench) {
    jetstream(bench).await;
    kafka(bench).await;
    sqs(bench).await;
}

async fn jetstream(bench: &Bench) {
    let broker = Nats::start().await;
    let config = stream::Config {
        name: "SHOP".into(),
        subjects: vec!["shop".into()],
        ..Default::default()
    };
    let streams = jetstream::new(broker.connect().await);
    let mut stream = streams.create_stream(config).await.unwrap();

    let nats = json!({"url": broker.url(), "subject": "'shop'"});
    let sent = compare(bench, "JetStream", json!({"nats": nats})).await;
    bench.check(stream.info().await.unwrap().state.messages == sent as u64);
}

async fn kafka(bench: &Bench) {
    let cluster = MockCluster::new(1).unwrap();
    cluster.create_topic("shop", PARTITIONS, 1).unwrap();
    let broker = cluster.bootstrap_servers();

    let kafka = json!({"brokers": [broker], "topic": "'shop'"});
    let sent = compare(bench, "Kafka", json!({"kafka": kafka})).await;

    let reader = ClientConfig::new()
        .set("bootstrap.servers", broker)
        .create();
    let reader: BaseProducer = reader.unwrap();
    let offsets = |partition| {
        reader
            .client()
            .fetch_watermarks("shop", partition, PATIENCE)
    };
    let stored: i64 = (0..PARTITIONS).map(|it| offsets(it).unwrap().1).sum();
    bench.check(stored == sent as i64);
}

async fn sqs(bench: &Bench) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/1/shop", listener.local_addr().unwrap());
    let taken = Arc::new(AtomicUsize::new(0));
    let counter = taken.clone();
    let server = tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(take_messages(socket, counter.clone()));
        }
    });

    let key = json!({"secretKeyRef": {"name": "keys", "key": "first"}});
    let sqs = json!({"queueUrl": url, "accessKeyIdFrom": key, "secretAccessKeyFrom": key});
    let sent = compare(bench, "SQS", json!({"sqs": sqs})).await;
    server.abort();
    bench.check(taken.load(Relaxed) == sent);
}

/// Acknowledges each entry of each `SendMessageBatch`, and keeps nothing.
async fn take_messages(mut socket: TcpStream, taken: Arc<AtomicUsize>) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let mut request = Vec::new();
    loop {
        wire::read_message(&mut socket, &mut request).await?;
        let count = memchr::memmem::find_iter(&request, b"\"MessageBody\":").count();
        taken.fetch_add(count, Relaxed);
        let entry = |id| format!(r#"{{"Id":"{id}","MessageId":"m","MD5OfMessageBody":""}}"#);
        let entries = Vec::from_iter((0..count).map(entry)).join(",");
        let body = format!(r#"{{"Successful":[{entries}],"Failed":[]}}"#);
        let length = body.len();
        let response = format!("HTTP/1.1 200 OK\r\ncontent-length: {length}\r\n\r\n{body}");
        socket.write_all(response.as_bytes()).await.ok()?;
    }
}

/// Sends to an HTTP target and to `queue` by turns. Returns how many events the queue should have.
async fn compare(bench: &Bench, name: &str, mut queue: Value) -> usize {
    let to_http = Load::new(bench.events(20_000), KB);
    let to_queue = Load {
        topic: "products/update",
        ..to_http.clone()
    };
    queue["name"] = json!("queue");
    queue["topics"] = json!(["products/*"]);
    let case = Case {
        bystander: Some(queue),
        spool: json!({"enabled": false}),
        ..Case::new("", to_http.clone())
    };
    let mut rig = Rig::start(&case).await;
    let warm_up = Load {
        events: to_queue.events.div_ceil(10),
        ..to_queue.clone()
    };
    rig.send(&warm_up).await;
    rig.pipeline.settled().await;

    let mut rates = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (load, rates) in [&to_http, &to_queue].into_iter().zip(&mut rates) {
            let start = Instant::now();
            rig.send(load).await;
            rig.pipeline.settled().await;
            rates.push(load.events as f64 / start.elapsed().as_secs_f64());
        }
    }
    let [http, queue] = rates.map(|mut rates| {
        rates.sort_by(f64::total_cmp);
        rates[ROUNDS / 2]
    });
    verdict("to HTTP, per s", http, Goal::None);
    verdict(
        &format!("to {name} over that"),
        queue / http,
        Goal::AtLeast(1.0),
    );
    warm_up.events + ROUNDS * to_queue.events
}
