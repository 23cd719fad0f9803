//! An SQS queue as the target: in moto, or scripted where moto cannot fail as AWS does.

use std::process::Command;
use tokio::{net::TcpStream, sync::OnceCell};

use super::queues::{Outage, extend, first_error, survives_kills};
use super::*;

/// The port of the one server for all tests.
async fn moto() -> u16 {
    static SERVER: OnceCell<(Process, u16)> = OnceCell::const_new();
    let start = async || {
        let port = free_port();
        let mut command = Command::new(program("moto_server"));
        command.args(["-H", "127.0.0.1", "-p", &port.to_string()]);
        let process = Process::spawn("moto", &mut command);
        eventually("moto listens", async || {
            assert!(process.is_running(), "moto ended");
            TcpStream::connect(("127.0.0.1", port)).await.is_ok()
        })
        .await;
        (process, port)
    };
    SERVER.get_or_init(start).await.1
}

fn queue_url(port: u16, name: &str) -> String {
    format!("http://127.0.0.1:{port}/123456789012/{name}")
}

async fn ask_moto(action: &str, request: Value) -> Value {
    // It reads the service from the signature, which it does not check.
    let signature = "AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/sqs/aws4_request";
    let response = http()
        .post(format!("http://127.0.0.1:{}/", moto().await))
        .header("authorization", signature)
        .header("content-type", "application/x-amz-json-1.0")
        .header("x-amz-target", format!("AmazonSQS.{action}"))
        .body(request.to_string());
    let response = response.send().await.unwrap().error_for_status().unwrap();
    response.json().await.unwrap()
}

async fn take_messages(name: &str) -> Vec<Value> {
    let (url, mut messages) = (queue_url(moto().await, name), Vec::new());
    loop {
        let all = ["All"];
        let request = json!({"QueueUrl": url, "MaxNumberOfMessages": 10, "AttributeNames": all, "MessageAttributeNames": all});
        let found = ask_moto("ReceiveMessage", request).await;
        let Some(found) = found["Messages"].as_array().filter(|it| !it.is_empty()) else {
            return messages;
        };
        let entry =
            |it: &Value| json!({"Id": it["MessageId"], "ReceiptHandle": it["ReceiptHandle"]});
        let entries = Value::from_iter(found.iter().map(entry));
        ask_moto(
            "DeleteMessageBatch",
            json!({"QueueUrl": url, "Entries": entries}),
        )
        .await;
        messages.extend(found.iter().cloned());
    }
}

fn parsed(text: &Value) -> Value {
    serde_json::from_str(text.as_str().unwrap()).unwrap()
}

async fn sqs_queue(url: &str, settings: Value) -> Pipeline {
    let mut pipeline = example("sqs-queue", &[]).await;
    pipeline.set_secret("sqs-queue", "access-key-id", "MADEUPKEY");
    pipeline.set_secret("sqs-queue", "secret-access-key", "made-up-aws-secret");
    pipeline.edit(|spec| {
        spec["targets"][0]["sqs"]["queueUrl"] = url.into();
        extend(&mut spec["targets"][0], settings);
    });
    pipeline
}

/// Answers a `SendMessageBatch`. `refusal` gives the code for an order that is not taken.
fn batch_reply(call: &Call, mut refusal: impl FnMut(u64) -> Option<&'static str>) -> Reply {
    let (mut successful, mut failed) = (Vec::new(), Vec::new());
    for entry in call.json()["Entries"].as_array().unwrap() {
        let id = &entry["Id"];
        match refusal(parsed(&entry["MessageBody"])["id"].as_u64().unwrap()) {
            None => successful.push(json!({"Id": id, "MessageId": "m", "MD5OfMessageBody": ""})),
            Some(code) => failed.push(json!({"Id": id, "Code": code, "SenderFault": true})),
        }
    }
    Reply::status(200).json(json!({"Successful": successful, "Failed": failed}))
}

#[tokio::test]
async fn a_fifo_queue_gets_every_event_in_order_although_workers_are_killed_and_it_hangs() {
    let queue = json!({"QueueName": "kills.fifo", "Attributes": {"FifoQueue": "true"}});
    ask_moto("CreateQueue", queue).await;
    let proxy = Proxy::to(moto().await).await;
    let url = queue_url(proxy.port, "kills.fifo");
    let pipeline = sqs_queue(&url, queues::quick_to_recover()).await;
    survives_kills(&pipeline, 10, async |outage| match outage {
        Outage::Begins => proxy.silence(),
        Outage::Ends => proxy.mend(),
    })
    .await;

    let mut bodies = Vec::new();
    for message in take_messages("kills.fifo").await {
        let (body, own) = (parsed(&message["Body"]), &message["Attributes"]);
        let entity = format!("shopify/{SHOP}/orders/{}", body["id"]);
        assert_eq!(own["MessageGroupId"], entity);
        let key = &message["MessageAttributes"]["idempotency-key"]["StringValue"];
        assert_eq!(&own["MessageDeduplicationId"], key);
        bodies.push(body);
    }
    queues::count_repeats(&bodies, 10);
}

#[tokio::test]
async fn a_missing_queue_is_waited_for_and_a_body_that_sqs_cannot_carry_is_not() {
    let headers = json!([{"name": "Team", "value": "shop"}]);
    let url = queue_url(moto().await, "orders");
    let pipeline = sqs_queue(&url, json!({"headers": headers})).await;
    let hookline = pipeline.dev().await;

    hookline.accept(&paid(json!({"id": 1}))).await;
    eventually("a call fails", async || pipeline.count("attempt").await > 0).await;
    ask_moto("CreateQueue", json!({"QueueName": "orders"})).await;
    for (id, note) in [(2, "\u{ffff}".into()), (3, "x".repeat((1 << 20) - 100))] {
        hookline
            .accept(&paid(json!({"id": id, "note": note})))
            .await;
    }
    pipeline.settled().await;

    for (id, cause) in [
        ("1", "does not exist"),
        ("2", "U+FFFF"),
        ("3", "above 1 MiB"),
    ] {
        let error = first_error(&hookline, id, "fulfilment").await;
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(
        shown(&hookline, "3", "fulfilment").await["reason"],
        "Rejected"
    );
    let [message] = &take_messages("orders").await[..] else {
        panic!("one message fits");
    };
    let attribute = |name: &str| &message["MessageAttributes"][name]["StringValue"];
    assert_eq!(attribute("hookline-topic"), "orders/paid");
    assert_eq!(attribute("team"), "shop");
    assert_eq!(
        parsed(attribute("hookline-headers"))["hookline-event-id"],
        "1"
    );
    assert!(message["Attributes"]["MessageGroupId"].is_null());
}

#[tokio::test]
async fn each_message_of_a_request_has_its_own_outcome() {
    let mut was_throttled = false;
    let aws = Target::answering(move |call: &Call| {
        if String::from_utf8_lossy(&call.body).contains("poison") {
            let error =
                json!({"__type": "com.amazonaws.sqs#InvalidParameterValue", "message": "no"});
            return Reply::status(400).json(error);
        }
        batch_reply(call, |order| match order {
            2 => Some("InvalidMessageContents"),
            3 if !std::mem::replace(&mut was_throttled, true) => Some("RequestThrottled"),
            _ => None,
        })
    })
    .await;
    let pipeline = sqs_queue(&format!("{}/1/orders", aws.url()), json!({})).await;
    let (receiver, _) = pipeline.fleet(0).await;
    for id in 1..=25 {
        let note = if id == 1 { "poison" } else { "" };
        receiver
            .accept(&paid(json!({"id": id, "note": note})))
            .await;
    }
    let _worker = pipeline.worker().await;
    pipeline.settled().await;

    for (id, error, reason) in [
        ("1", "SQS: InvalidParameterValue: no", json!("Rejected")),
        ("2", "SQS: InvalidMessageContents", json!("Rejected")),
        ("3", "SQS: RequestThrottled", Value::Null),
    ] {
        assert_eq!(first_error(&receiver, id, "fulfilment").await, error);
        assert_eq!(shown(&receiver, id, "fulfilment").await["reason"], reason);
    }
    assert_eq!(pipeline.count("attempt WHERE error IS NOT NULL").await, 3);
    let sizes = aws.calls().into_iter();
    let sizes = sizes.map(|call| call.json()["Entries"].as_array().unwrap().len());
    assert!((2..=10).contains(&sizes.max().unwrap()));
}

#[tokio::test]
async fn without_keys_only_the_pods_own_identity_signs_and_the_address_guard_holds() {
    let keys = json!({"AccessKeyId": "PODKEY", "SecretAccessKey": "made-up", "Token": "session", "Expiration": "2099-01-01T00:00:00Z"});
    let agent = Target::answering(move |_: &Call| Reply::status(200).json(keys.clone())).await;
    let aws = Target::answering(|call: &Call| batch_reply(call, |_| None)).await;
    let mut target = queues::without_retries();
    extend(
        &mut target,
        json!({"name": "queue", "sqs": {"queueUrl": format!("{}/1/orders", aws.url())}}),
    );
    let mut pipeline = Pipeline::new(json!({"targets": [target]})).await;
    let (receiver, _) = pipeline.fleet(0).await;
    let token = pipeline.file().with_file_name("token");
    std::fs::write(&token, "token-of-the-pod").unwrap();
    let error_under = async |worker: Hookline, pipeline: &Pipeline, order: u64| {
        receiver.accept(&Webhook::order(order)).await;
        pipeline.settled().await;
        drop(worker);
        first_error(&receiver, &order.to_string(), "queue").await
    };

    let error = error_under(pipeline.worker().await, &pipeline, 1).await;
    assert!(
        error.starts_with("the worker has no AWS identity"),
        "{error}"
    );

    let mut in_pod = pipeline.command("worker");
    in_pod.env("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.url());
    in_pod.env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", &token);
    let worker = Hookline::start(&mut in_pod).await;
    assert_eq!(error_under(worker, &pipeline, 2).await, "");
    assert_eq!(agent.calls()[0].header("authorization"), "token-of-the-pod");
    assert!(
        aws.calls()[0]
            .header("authorization")
            .contains("Credential=PODKEY/")
    );

    pipeline.edit(|spec| {
        let from = json!({"secretKeyRef": {"name": "shopify", "key": "secret"}});
        let keys = json!({"accessKeyIdFrom": from, "secretAccessKeyFrom": from});
        extend(&mut spec["targets"][0]["sqs"], keys);
    });
    pipeline.migrate().await;
    let error = error_under(queues::guarded_worker(&pipeline).await, &pipeline, 3).await;
    assert_eq!(error, "loopback addresses are refused");
}
