use super::*;
use hookline_pipeline::Kafka;
use rdkafka::mocking::MockCluster;

const PATIENCE: Duration = Duration::from_secs(60);

async fn connect(broker: &str, timeout: Duration, check: AddressCheck) -> Result<Producer, String> {
    let cluster = Kafka {
        brokers: vec![broker.into()],
        tls: None,
        login: None,
    };
    let settings = Settings {
        cluster,
        timeout,
        batching: Batching::Together,
    };
    Producer::connect(settings, check).await
}

async fn write(producer: &Producer, key: &str, within: Duration) -> Result<Stored, NotStored> {
    let record = Record {
        topic: "orders",
        key: Some(key),
        headers: &HeaderMap::new(),
        body: b"{}",
    };
    producer.write(&record, Instant::now() + within).await
}

#[tokio::test]
async fn an_advertised_broker_is_checked_too() {
    let cluster = MockCluster::new(2).unwrap();
    cluster.create_topic("orders", 1, 1).unwrap();
    cluster.partition_leader("orders", 0, Some(2)).unwrap();
    let brokers = cluster.bootstrap_servers();
    let (first, second) = brokers.split_once(',').unwrap();
    let refused = second.parse().unwrap();
    let check = move |address| match address == refused {
        true => Err("it is refused".to_owned()),
        false => Ok(()),
    };

    let error = connect(second, PATIENCE, Box::new(check)).await.err();
    let cause = format!("broker {second}: it is refused");
    assert!(error.unwrap().ends_with(&cause));

    let producer = connect(first, PATIENCE, Box::new(check)).await.unwrap();
    let was_asked = async {
        while !producer.observer.explain("").ends_with(&cause) {
            sleep(CHECK_INTERVAL).await;
        }
    };
    tokio::select! {
        written = write(&producer, "a", PATIENCE) => panic!("{written:?}"),
        () = was_asked => {}
    }
}

#[tokio::test]
async fn a_record_that_timed_out_is_not_stored_later() {
    let cluster = MockCluster::new(2).unwrap();
    cluster.create_topic("orders", 1, 1).unwrap();
    cluster.partition_leader("orders", 0, Some(2)).unwrap();
    cluster.broker_down(2).unwrap();
    let brokers = cluster.bootstrap_servers();
    let first = brokers.split(',').next().unwrap();
    let connect = async || {
        connect(first, PATIENCE, Box::new(|_| Ok(())))
            .await
            .unwrap()
    };

    let producer = connect().await;
    let written = write(&producer, "a", Duration::from_millis(200)).await;
    assert!(matches!(written, Err(NotStored::Unconfirmed(_))));
    assert!(!producer.is_usable());
    cluster.broker_up(2).unwrap();
    while Arc::strong_count(&producer.observer) > 1 {
        sleep(CHECK_INTERVAL).await;
    }
    assert_eq!(
        write(&connect().await, "a", PATIENCE).await.unwrap().offset,
        0
    );
}

#[tokio::test]
async fn keys_are_partitioned_as_by_the_java_client() {
    let cluster = MockCluster::new(1).unwrap();
    cluster.create_topic("orders", 7, 1).unwrap();
    let broker = cluster.bootstrap_servers();
    let producer = connect(&broker, PATIENCE, Box::new(|_| Ok(())))
        .await
        .unwrap();
    // What that client's murmur2 gives for them.
    for (key, hash) in [
        ("21", -973932308),
        ("foobar", -790332482),
        ("abc", 479470107),
    ] {
        let stored = write(&producer, key, PATIENCE).await.unwrap();
        assert_eq!(stored.partition, (hash & i32::MAX) % 7, "{key}");
    }
}
