//! Many events in one call.

use std::collections::{BTreeMap, BTreeSet};

use super::*;

/// A field of each element, by its JSON pointer.
fn each(call: &Call, pointer: &str) -> Vec<u64> {
    let elements = call.json().as_array().unwrap().clone();
    let field = |element: &Value| element.pointer(pointer).unwrap().as_u64().unwrap();
    elements.iter().map(field).collect()
}

fn ids(call: &Call) -> Vec<u64> {
    each(call, "/id")
}

fn batches(calls: &[Call]) -> Vec<Vec<u64>> {
    calls.iter().map(ids).collect()
}

fn key(call: &Call) -> &str {
    call.header("idempotency-key")
}

/// Has these stored in order, and only then starts a worker. Returns the receiver and that worker.
async fn backlog(pipeline: &Pipeline, bodies: impl IntoIterator<Item = Value>) -> [Hookline; 2] {
    let (receiver, _) = pipeline.fleet(0).await;
    for body in bodies {
        let webhook = Webhook::json(body).topic("orders/updated");
        receiver.accept(&webhook).await;
    }
    [receiver, pipeline.worker().await]
}

fn orders(ids: impl IntoIterator<Item = u64>) -> impl Iterator<Item = Value> {
    ids.into_iter().map(|id| json!({"id": id}))
}

async fn outcomes(pipeline: &Pipeline) -> Value {
    let query = "SELECT array_agg(coalesce(reason, state) ORDER BY event_id) AS all FROM outcome";
    pipeline.rows(query).await[0]["all"].clone()
}

#[tokio::test]
async fn a_warehouse_gets_all_rows_in_order_but_the_two_that_it_cannot_take() {
    let warehouse = Target::answering(|call| match each(call, "/order/row") {
        rows if rows.contains(&5) => 422,
        rows if rows.contains(&20) => 500,
        _ => 200,
    })
    .await;
    let mut pipeline = example("warehouse", &[&warehouse]).await;
    pipeline.edit(|spec| {
        spec["targets"][0]["batch"]["maxEvents"] = json!(16);
        spec["targets"][0]["retry"]["maxAttempts"] = json!(4);
    });
    let rows = (0..32).map(|row| json!({"id": row % 2, "row": row}));
    let _running = backlog(&pipeline, rows).await;
    pipeline.settled().await;

    let taken = warehouse.successes();
    let rows = Vec::from_iter(taken.iter().flat_map(|it| each(it, "/order/row")));
    for order in 0..2 {
        let of_order = |row: &u64| row % 2 == order && ![5, 20].contains(row);
        let got = rows.iter().copied().filter(of_order);
        assert_eq!(
            Vec::from_iter(got),
            Vec::from_iter((0..32).filter(of_order))
        );
    }
    let dead = pipeline.rows("SELECT event_id, reason FROM dead_letter ORDER BY 1");
    assert_eq!(
        json!(dead.await),
        json!([{"event_id": 6, "reason": "Rejected"}, {"event_id": 21, "reason": "AttemptsExhausted"}])
    );

    let (mut by_key, mut row_keys) = (BTreeMap::new(), BTreeSet::new());
    for call in warehouse.calls() {
        let body = by_key.entry(key(&call).to_owned());
        assert_eq!(*body.or_insert(call.body.clone()), call.body);
        row_keys.extend(call.json().as_array().unwrap().iter().map(Value::to_string));
    }
    assert_eq!(row_keys.len(), 32, "a row keeps its own key in each batch");
    assert!(warehouse.count() < 32, "{} calls", warehouse.count());
}

#[tokio::test]
async fn a_full_batch_goes_at_once_and_the_rest_wait_without_trouble_or_depth() {
    let erp = Target::start().await;
    let settings = json!({"batch": {"maxEvents": 3, "maxWait": "1h"}});
    let mut pipeline = Pipeline::to(&erp, settings).await;
    let hookline = pipeline.dev().await;
    hookline
        .accept(&Webhook::order(9).shop("other.myshopify.com"))
        .await;
    for id in 1..=4 {
        hookline.accept(&Webhook::order(id)).await;
    }
    pipeline.until_count("outcome", 3).await;

    let call = &erp.calls()[0];
    assert_eq!(call.body, r#"[{"id":1},{"id":2},{"id":3}]"#);
    let names = [
        "hookline-batch-size",
        "hookline-account",
        "hookline-event-id",
        "x-shopify-webhook-id",
    ];
    assert_eq!(names.map(|name| call.header(name)), ["3", SHOP, "", ""]);
    let waits = shown(&hookline, "5", "erp").await["waits"].clone();
    assert_eq!(
        (&waits[0]["reason"], &waits[1]),
        (&json!("Batch"), &Value::Null)
    );

    pipeline.edit(|spec| spec["targets"][0]["batch"]["maxWait"] = json!("100ms"));
    pipeline.settled().await;
    let rest = BTreeSet::from_iter(batches(&erp.calls()[1..]));
    assert_eq!(rest, [vec![4], vec![9]].into());
}

#[tokio::test]
async fn a_retry_has_the_same_members_and_key_after_a_crash_a_new_spec_and_an_erasure() {
    let erp = Target::answering(|_| Reply::hang()).await;
    let settings = json!({"batch": {"maxWait": "1ms"}, "retry": {"initialDelay": "50ms"}});
    let mut pipeline = Pipeline::to(&erp, settings).await;
    let bodies = (1..=3).map(|id| json!({"id": id, "customer": {"id": 70 + id}}));
    let [receiver, worker] = backlog(&pipeline, bodies).await;
    erp.wait_for(1).await;
    worker.kill().await;

    receiver
        .accept(&Webhook::order(4).topic("orders/updated"))
        .await;
    pipeline.edit(|spec| spec["targets"][0]["batch"]["maxEvents"] = json!(2));
    pipeline.migrate().await;
    pipeline.end_leases().await;
    erp.answer(|call| if ids(call).contains(&1) { 503 } else { 200 });
    let _worker = pipeline.worker().await;
    let of_first = || Vec::from_iter(erp.calls().into_iter().filter(|it| ids(it) != [4]));
    eventually("it is tried twice more", async || of_first().len() >= 3).await;
    let erase = ["erase", "--account", SHOP, "--customer", "71", "--yes"];
    receiver.cli(&erase).await.success();
    pipeline.settled().await;

    let calls = of_first();
    assert!(calls.iter().all(|it| key(it) == key(&calls[0])));
    let mut members = batches(&calls);
    members.dedup();
    assert_eq!(members, [vec![1, 2, 3], vec![2, 3]]);
}

#[tokio::test]
async fn members_share_their_path_and_headers_and_fit_the_size() {
    let erp = Target::start().await;
    let settings = json!({
        "batch": {"maxWait": "1ms", "maxSize": "20"},
        "path": "[body.id % 2]",
        "headers": [{"name": "X-Late", "expression": "body.id > 6 ? 'yes' : ''"}],
        "transform": "{'id': body.id}",
    });
    let pipeline = Pipeline::to(&erp, settings).await;
    let _running = backlog(&pipeline, orders(1..=7)).await;
    pipeline.settled().await;

    let calls = erp.calls();
    let got = calls
        .iter()
        .map(|it| (ids(it), &*it.path, it.header("x-late")));
    let expected = [
        (vec![1, 3], "/1", ""),
        (vec![2, 4], "/0", ""),
        (vec![5], "/1", ""),
        (vec![6], "/0", ""),
        (vec![7], "/1", "yes"),
    ];
    assert_eq!(BTreeSet::from_iter(got), expected.into());
}

#[tokio::test]
async fn keys_budgets_and_holds_bind_each_member_and_a_replay_keeps_the_batchs_key() {
    let erp = Target::answering(|call| if call.index == 0 { 422 } else { 200 }).await;
    let settings = json!({
        "batch": {"maxWait": "1ms"},
        "idempotencyKey": "body.key",
        "repeatPolicy": "Skip",
        "holdIf": "body.id == 3",
        "filter": "body.id != 4",
        "budget": {"cost": "'1'", "limit": "3", "per": "1h"},
        "rateLimit": {"requests": 5, "per": "1s"},
    });
    let pipeline = Pipeline::to(&erp, settings).await;
    let body = |id: u64, key: &str| json!({"id": id, "key": key});
    let first = [body(1, "a"), body(2, "b"), body(3, "c"), body(4, "d")];
    let [receiver, _worker] = backlog(&pipeline, first).await;
    pipeline.until_count("dead_letter", 2).await;
    assert_eq!(pipeline.count("spend").await, 0);

    let replay = ["dlq", "replay", "--canary-count", "0", "-y"];
    receiver.cli(&replay).await.success();
    approve_the_held_call(&pipeline, &receiver).await;
    pipeline.settled().await;
    receiver
        .accept_all([body(5, "a"), body(6, "e")].map(Webhook::json))
        .await;
    pipeline
        .until_count("delivery WHERE parked = 'budget'", 1)
        .await;
    pipeline
        .until_count("outcome WHERE reason = 'repeat'", 1)
        .await;

    let calls = erp.calls();
    assert_eq!(batches(&calls), [vec![1, 2], vec![1, 2], vec![3]]);
    assert_eq!(key(&calls[0]), key(&calls[1]));
}

#[tokio::test]
async fn an_entitys_last_value_is_sent_if_the_member_that_made_it_needless_fails() {
    let erp = Target::answering(|call| if call.index == 0 { 422 } else { 200 }).await;
    let settings = json!({"batch": {"maxWait": "1ms"}, "onlyIfChanged": ["body.value"]});
    let pipeline = Pipeline::to(&erp, settings).await;
    let bodies = [1, 1, 1, 2, 2].map(|value| json!({"id": 7, "value": value}));
    let [receiver, _worker] = backlog(&pipeline, bodies).await;
    pipeline.settled().await;
    let again = Webhook::json(json!({"id": 7, "value": 2})).topic("orders/updated");
    receiver.accept(&again).await;
    pipeline.settled().await;

    let values = Vec::from_iter(erp.calls().iter().map(|it| each(it, "/value")));
    assert_eq!(values, [vec![1, 2], vec![2]]);
    assert_eq!(
        outcomes(&pipeline).await,
        json!([
            "Rejected",
            "unchanged",
            "unchanged",
            "Rejected",
            "delivered",
            "unchanged"
        ])
    );
}

#[tokio::test]
async fn an_answer_can_name_the_items_that_failed() {
    let crm = Target::answering(|call| {
        let busy = if call.index == 0 { vec![3] } else { Vec::new() };
        Reply::status(200).json(json!({"invalid": [2], "busy": busy}))
    })
    .await;
    let settings = json!({
        "batch": {"maxEvents": 4, "maxWait": "1h"},
        "forEach": "body.lines",
        "retry": {"initialDelay": "50ms"},
        "responses": {
            "retryIf": "item.id in response.body.busy",
            "failIf": "item.id in response.body.invalid",
        },
    });
    let pipeline = Pipeline::to(&crm, settings).await;
    let order = |ids| json!({"lines": Value::from_iter(orders(ids))});
    let _running = backlog(&pipeline, [order([1, 2]), order([3, 4])]).await;
    pipeline.settled().await;

    let calls = crm.calls();
    assert_eq!(batches(&calls), [vec![1, 2, 3, 4], vec![3]]);
    assert_ne!(key(&calls[0]), key(&calls[1]));
    assert_eq!(
        outcomes(&pipeline).await,
        json!([
            "split",
            "split",
            "delivered",
            "Rejected",
            "delivered",
            "delivered"
        ])
    );
}

#[tokio::test]
async fn killing_workers_under_load_loses_nothing_and_changes_no_batch() {
    const EVENTS: u64 = 600;
    // Calls that stay in flight leave the workers something to lose.
    let erp = Target::answering(|call| match call.index % 2 {
        0 => Reply::status(200),
        _ => Reply::hang(),
    })
    .await;
    let settings = json!({"batch": {"maxEvents": 25, "maxWait": "50ms"}, "ordering": "PerEntity"});
    let pipeline = Pipeline::to(&erp, settings).await;
    let (receiver, _) = pipeline.fleet(0).await;
    let webhooks = (0..EVENTS).map(|row| Webhook::json(json!({"id": row % 5, "row": row})));
    let kill = async {
        for _ in 0..2 {
            let calls = erp.count();
            let workers = [pipeline.worker().await, pipeline.worker().await];
            erp.wait_for(calls + 2).await;
            for worker in workers {
                worker.kill().await;
            }
            pipeline.end_leases().await;
        }
    };
    tokio::join!(receiver.accept_all(webhooks), kill);
    erp.answer(|_| 200);
    let _worker = pipeline.worker().await;
    pipeline.settled().await;

    // A target that ignores the keys it has seen gets each row once.
    let (mut seen, mut rows) = (BTreeMap::new(), Vec::new());
    for call in erp.calls() {
        match seen.insert(key(&call).to_owned(), call.body.clone()) {
            Some(earlier) => assert_eq!(earlier, call.body),
            None => rows.extend(each(&call, "/row")),
        }
    }
    assert!(seen.len() < erp.count(), "no call was cut off");
    rows.sort();
    assert_eq!(rows, Vec::from_iter(0..EVENTS));
}

#[tokio::test]
async fn a_batch_that_awaits_its_retry_follows_new_rules_for_keys_and_for_order() {
    let erp = Target::answering(|_| 503).await;
    let settings = json!({
        "batch": {"maxWait": "1ms"},
        "retry": {"initialDelay": "50ms", "maxDelay": "200ms", "maxAttempts": 1000},
        "circuitBreaker": {"enabled": false},
    });
    let mut pipeline = Pipeline::to(&erp, settings).await;
    let (receiver, _) = pipeline.fleet(0).await;
    // Each topic's batch has the first event of one order, and the second of the other.
    let events = [
        (1, "create", 1),
        (1, "paid", 2),
        (2, "paid", 3),
        (2, "create", 4),
        (3, "paid", 2),
    ];
    for (id, topic, row) in events {
        let webhook = Webhook::json(json!({"id": id, "row": row}));
        receiver
            .accept(&webhook.topic(&format!("orders/{topic}")))
            .await;
    }
    let worker = pipeline.worker().await;
    pipeline.until_count("delivery WHERE calls > 0", 5).await;
    worker.kill().await;

    pipeline.edit(|spec| {
        let target = &mut spec["targets"][0];
        target["ordering"] = json!("PerEntity");
        target["idempotencyKey"] = json!("string(body.row)");
        target["repeatPolicy"] = json!("Skip");
    });
    pipeline.migrate().await;
    pipeline.end_leases().await;
    erp.answer(|_| 200);
    let _worker = pipeline.worker().await;
    pipeline.settled().await;

    let taken = erp.successes();
    let rows = Vec::from_iter(taken.iter().flat_map(|it| each(it, "/row")));
    let place = |row| rows.iter().position(|it| *it == row).unwrap();
    assert!(rows.len() == 4 && place(3) < place(4), "{rows:?}");
    assert_eq!(pipeline.count("outcome WHERE reason = 'repeat'").await, 1);
}

#[tokio::test]
async fn a_member_whose_key_another_holds_leaves_the_batch() {
    let erp = Target::answering(|_| Reply::hang()).await;
    let mut pipeline = Pipeline::to(&erp, json!({"batch": {"maxWait": "1ms"}})).await;
    let [_receiver, worker] = backlog(&pipeline, orders([1, 2, 3])).await;
    erp.wait_for(1).await;
    worker.kill().await;
    pipeline.edit(|spec| {
        spec["targets"][0]["idempotencyKey"] = json!("string(body.id % 2)");
        spec["targets"][0]["repeatPolicy"] = json!("Skip");
    });
    pipeline.migrate().await;
    pipeline.end_leases().await;
    erp.answer(|_| 200);
    let _worker = pipeline.worker().await;
    pipeline.settled().await;

    let calls = erp.calls();
    assert_eq!(batches(&calls), [vec![1, 2, 3], vec![1, 2]]);
    assert_eq!(key(&calls[0]), key(&calls[1]));
}

#[tokio::test]
async fn erasing_a_member_erases_what_the_others_keep_of_their_answer() {
    let erp = Target::answering(|call| Reply::status(422).json(call.json())).await;
    let pipeline = Pipeline::to(&erp, json!({"batch": {"maxWait": "1ms"}})).await;
    let order = |id: u64| json!({"id": id, "email": format!("buyer{id}@example.com")});
    let [receiver, _worker] = backlog(&pipeline, [1, 2, 3].map(order)).await;
    pipeline
        .until_count("dead_letter WHERE error LIKE '%buyer1%'", 3)
        .await;

    let erase = [
        "erase",
        "--account",
        SHOP,
        "--customer",
        "buyer1@example.com",
        "--yes",
    ];
    receiver.cli(&erase).await.success();
    for table in ["dead_letter", "attempt"] {
        let errors = pipeline.rows(&format!("SELECT error FROM {table}")).await;
        assert_eq!(
            errors,
            [
                json!({"error": "HTTP 422: [erased]"}),
                json!({"error": "HTTP 422: [erased]"})
            ]
        );
    }
}
