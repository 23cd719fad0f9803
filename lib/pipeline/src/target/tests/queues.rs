//! What the specs of Kafka and SQS targets give, and which are refused.

use super::*;
use crate::testing::{spec, try_load};

const ENTITY: &str = "shopify/a.example/orders/7";

fn with(mut base: Value, more: Value) -> Value {
    let fields = base.as_object_mut().unwrap();
    fields.extend(more.as_object().unwrap().clone());
    base
}

fn kafka(fields: Value) -> Value {
    let usual = json!({"brokers": ["kafka:9092"], "topic": "'orders'"});
    json!({"url": null, "kafka": with(usual, fields)})
}

fn sqs(fields: Value) -> Value {
    let usual = json!({"queueUrl": "https://sqs.eu-west-1.amazonaws.com/1/orders.fifo"});
    json!({"url": null, "sqs": with(usual, fields)})
}

#[test]
fn text_never_leaves_its_part_of_a_topic() {
    let topic = |rule: &str, text: &str| {
        let call = plan(kafka(json!({"topic": rule})), json!({"text": text}));
        call.map_or_else(|error| error, |call| address(&call))
    };
    assert_eq!(topic("['shop', body.text]", "Paid_2"), "shop.Paid_2");
    for (rule, text, expected) in [
        ("['shop', body.text]", "a.b", "holds a dot"),
        ("['shop', body.text]", "", "is empty"),
        ("body.text", "orders/paid", "gave '/'"),
        ("body.text", "a\0b", "gave '\\0'"),
        ("body.text", "..", "gave no name"),
        ("body.text", "__consumer_offsets", "Kafka's own"),
        ("body.text", &"a".repeat(250), "more than 249"),
    ] {
        let error = topic(rule, text);
        assert!(
            error.starts_with("kafka.topic: ") && error.contains(expected),
            "{error}"
        );
    }
}

#[test]
fn the_entity_is_the_key_or_the_group_unless_the_spec_has_another() {
    let address = |target, body: Value| address(&plan(target, body).unwrap());
    let order = || json!({"id": 7});
    assert_eq!(
        address(kafka(json!({})), order()),
        format!("orders {ENTITY}")
    );
    assert_eq!(address(kafka(json!({})), json!({})), "orders");
    assert_eq!(
        address(kafka(json!({"key": "body.id"})), order()),
        "orders 7"
    );
    assert_eq!(address(kafka(json!({"key": "null"})), order()), "orders");
    assert_eq!(address(sqs(json!({})), order()), ENTITY);
    let standard = sqs(json!({"queueUrl": "http://sqs/1/orders"}));
    assert_eq!(address(standard, order()), "");
}

#[test]
fn a_held_address_comes_back_as_it_was() {
    for target in [kafka(json!({"key": "body.text"})), sqs(json!({}))] {
        let pipeline = load(json!({}), target.clone());
        let destination = &pipeline.targets[0].destination;
        for body in [json!({"id": 7, "text": "a/%41\0é"}), json!({"text": ""})] {
            let address = plan(target.clone(), body).unwrap().address;
            let path = destination.path_of(&address);
            assert!(!path.iter().any(|path| path.contains('\0')));
            let (method, path) = (address.method(), path.as_deref());
            assert!(destination.address_at(method, path).as_ref() == Some(&address));
            let http = load(json!({}), json!({})).targets.remove(0).destination;
            assert!(http.address_at(method, path).is_none());
        }
    }
}

#[test]
fn ids_that_sqs_would_refuse_become_digests_that_still_differ() {
    assert_eq!(Sqs::id(b"PO-7/a"), "PO-7/a");
    let long = "a".repeat(128);
    let texts = ["PO 7", "PO-é", &format!("{long}1"), &format!("{long}2")];
    let ids = texts.map(|text| Sqs::id(text.as_bytes()));
    assert!(
        ids.iter()
            .all(|id| id.starts_with("sha256:") && id.len() == 71)
    );
    assert_ne!(ids[2], ids[3]);
}

#[test]
fn a_body_that_sqs_cannot_carry_is_told_apart() {
    assert_eq!(Sqs::check_body("a\t\r\n€😀".as_bytes()), Ok(()));
    for (body, expected) in [
        (&b""[..], "no empty body"),
        (b"\xff", "only valid text"),
        (b"a\x01", "U+0001"),
        ("\u{ffff}".as_bytes(), "U+FFFF"),
        (&vec![b'a'; (1 << 20) + 1], "has 1048577 bytes"),
    ] {
        let error = Sqs::check_body(body).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn the_region_is_read_from_the_url() {
    for (host, expected) in [
        ("sqs.eu-west-1.amazonaws.com", "eu-west-1"),
        ("sqs.cn-north-1.amazonaws.com.cn", "cn-north-1"),
        ("sqs-fips.us-east-2.amazonaws.com", "us-east-2"),
        ("vpce-1-a.sqs.eu-west-3.vpce.amazonaws.com", "eu-west-3"),
        ("eu-north-1.queue.amazonaws.com", "eu-north-1"),
        ("sqs.tools.svc:9324", "us-east-1"),
    ] {
        let target = sqs(json!({"queueUrl": format!("https://{host}/1/orders")}));
        let Destination::Sqs(sqs) = load(json!({}), target).targets.remove(0).destination else {
            panic!("it is an SQS target");
        };
        assert_eq!(sqs.region, expected);
    }
}

#[test]
fn what_makes_no_sense_is_refused_with_the_reason() {
    let brokers = |text: &str| kafka(json!({"brokers": [text]}));
    let on_kafka = |fields| with(kafka(json!({})), fields);
    let on_sqs = |fields| with(sqs(json!({})), fields);
    let headers = |names: &[&str]| {
        let headers = names.iter().map(|it| json!({"name": it, "value": "1"}));
        on_sqs(json!({"headers": Value::from_iter(headers)}))
    };
    for (target, expected) in [
        (brokers("kafka"), "must be one HOST:PORT"),
        (brokers("a:1,b:2"), "must be one HOST:PORT"),
        (brokers("SSL://kafka:9093"), "without a scheme"),
        (brokers("[fe80::1]:9092"), "link-local"),
        (kafka(json!({"topic": "'orders/paid'"})), "gave '/'"),
        (kafka(json!({"user": "me"})), "passwordFrom together"),
        (on_kafka(json!({"timeout": "1s"})), "at least 3s"),
        (on_kafka(json!({"method": "PUT"})), "this target has kafka"),
        (on_kafka(json!({"url": "http://erp"})), "exactly one of"),
        (on_sqs(json!({"path": "'a'"})), "this target has sqs"),
        (sqs(json!({"queueUrl": "https://sqs"})), "the queue's name"),
        (sqs(json!({"accessKeyIdFrom": from("secret")})), "together"),
        (sqs(json!({"sessionTokenFrom": from("secret")})), "needs"),
        (headers(&["a", "b", "c", "d", "e"]), "at most 4"),
        (headers(&["AWS.x"]), "keeps for itself"),
        (headers(&["a..b"]), "inner dots"),
    ] {
        let error = try_load(spec(json!({}), target)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
