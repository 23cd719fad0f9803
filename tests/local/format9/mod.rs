//! What release 0.1.0 stored opens whole, and its work goes on as that release would have done it.
//!
//! | Target | Orders in the dump |
//! |---|---|
//! | `erp` | 1 delivered, 2 a dead letter, 3 filtered, 4 held, 5 retrying, 6 rejected, 7 in quarantine, 8 discarded, 9 in conflict with 1 |
//! | `supplier` | 10 has spent 80 of 100, and 11 waits to spend 50 |
//! | `catalog` | 20 is retrying, with two later versions behind it |
//! | `search` | 21 was delivered at version 5 |
//! | `warehouse` | 30 and 31 wait on a suspension |
//! | `crm` | A replay with new keys has delivered 40, has 41 in flight, and has 42 and 43 to come |
//! | None | 50 |

use hookline_tests::*;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

const SCHEMA: &str = "hl_default_format9_62e10e9813e8c91a72b675d3";

/// The dump, in a database of its own, under the spec that it was written with.
async fn restore(database: &str, target: &Target) -> Pipeline {
    let mut storage = Storage::shared().await;
    run(&storage, format!("CREATE DATABASE {database}")).await;
    let (server, _) = storage.database_url.rsplit_once('/').unwrap();
    storage.database_url = format!("{server}/{database}");
    let (dump, age) = (include_str!("dump.sql"), include_str!("age.sql"));
    let enter = format!("CREATE SCHEMA {SCHEMA}; SET search_path = {SCHEMA};");
    run(&storage, enter + dump + age).await;

    let spec = include_str!("spec.yaml").replace("{url}", target.url());
    let mut pipeline = Pipeline::on(storage, serde_yaml::from_str(&spec).unwrap());
    pipeline.name = "format9".into();
    pipeline.edit(|_| {});
    pipeline
}

async fn run(storage: &Storage, sql: String) {
    let mut db = PgConnection::connect(&storage.database_url).await.unwrap();
    let script = sqlx::raw_sql(AssertSqlSafe(sql));
    script.execute(&mut db).await.unwrap();
}

/// Some fields of each item of a list, as one line.
fn lines(list: &Value, pointers: &[&str]) -> Vec<String> {
    let line = |item: &Value| {
        let values = pointers.iter().filter_map(|it| item.pointer(it)?.as_str());
        values.collect::<Vec<_>>().join(" ")
    };
    let mut lines: Vec<_> = list.as_array().unwrap().iter().map(line).collect();
    lines.reverse(); // oldest first
    lines
}

/// The order, attempt and key of each call to a target.
fn calls(target: &Target, name: &str) -> Vec<String> {
    let line = |call: &Call| {
        let key = call.header("idempotency-key");
        format!("{} #{} {key}", call.order(), call.attempt())
    };
    let all = target.calls();
    let to_it = all.iter().filter(|call| call.path[1..] == *name);
    to_it.map(line).collect()
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

#[tokio::test]
async fn the_migrated_tables_are_those_of_a_new_pipeline() {
    const SHAPE: &str = "
        SELECT concat_ws(' ', table_name, column_name, udt_name, is_nullable, collation_name, column_default)
        FROM information_schema.columns WHERE table_schema = current_schema()
        UNION ALL
        SELECT replace(indexdef, current_schema(), '') FROM pg_indexes WHERE schemaname = current_schema()
        UNION ALL
        SELECT conname || ' ' || pg_get_constraintdef(oid) FROM pg_constraint
        WHERE connamespace = current_schema()::regnamespace
        ORDER BY 1";
    let target = Target::start().await;
    let old = restore("format9_shape", &target).await;
    let new = Pipeline::to(&target, json!({})).await;
    tokio::join!(old.migrate(), new.migrate());
    let (old, new) = tokio::join!(old.rows(SHAPE), new.rows(SHAPE));
    let missing: Vec<_> = new.iter().filter(|it| !old.contains(it)).collect();
    let extra: Vec<_> = old.iter().filter(|it| !new.contains(it)).collect();
    assert_eq!((missing, extra), (vec![], vec![]));
}

#[tokio::test]
async fn everything_stored_can_be_read() {
    let target = Target::start().await;
    let pipeline = restore("format9_read", &target).await;
    let (receiver, _) = pipeline.fleet(0).await;

    let events = receiver.cli_json(&["events", "list"]).await;
    let fields = ["/webhookId", "/deliveries/0/target", "/deliveries/0/status"];
    let expected = [
        "w1 erp delivered",
        "w2 erp dead_lettered",
        "w3 erp skipped",
        "w4 erp held",
        "w5 erp pending",
        "w6 erp skipped",
        "w8 erp dead_lettered",
        "w1",
        "w50",
        "w10 supplier delivered",
        "w11 supplier pending",
        "w20-1 catalog pending",
        "w20-2 catalog pending",
        "w20-3 catalog pending",
        "w21-5 search delivered",
        "w30 warehouse pending",
        "w31 warehouse pending",
        "w40 crm delivered",
        "w41 crm pending",
        "w42 crm dead_lettered",
        "w43 crm dead_lettered",
    ];
    assert_eq!(lines(&events, &fields), expected);
    let retrying = receiver.cli_json(&["events", "show", "5"]).await;
    assert_eq!(retrying["headers"]["x-shopify-topic"], "orders/create");
    assert_eq!(retrying["deliveries"][0]["attempts"][0]["status"], 500);
    let body = receiver.cli(&["events", "show", "5", "--body"]).await;
    assert_eq!(body.success(), r#"{"id":5}"#);
    for (filter, value, id) in [
        ("--status", "conflict", "8"),
        ("--status", "unrouted", "9"),
        ("--webhook-id", "w10", "10"),
    ] {
        let found = receiver.cli_json(&["events", "list", filter, value]).await;
        assert_eq!(lines(&found, &["/id"]), [id]);
    }

    let letters = ["dlq", "list", "--status", "all", "--target", "erp"];
    let letters = receiver.cli_json(&letters).await;
    assert_eq!(
        lines(&letters, &["/webhookId", "/status", "/error", "/note"]),
        [
            "w2 pending_review HTTP 422",
            "w8 discarded HTTP 422 a test order"
        ]
    );
    let holds = receiver
        .cli_json(&["held", "list", "--status", "all"])
        .await;
    assert_eq!(
        lines(&holds, &["/idempotencyKey", "/status", "/note"]),
        ["PO-4 held", "PO-6 rejected fraud"]
    );
    let replay = receiver.cli_json(&["replays", "show", "fix-crm"]).await;
    let progress = ["phase", "matched", "succeeded", "inFlight"].map(|it| &replay[it]);
    assert_eq!(json!(progress), json!(["Running", 4, 1, 1]));
    let audit = receiver.cli_json(&["audit", "--actor", "alice"]).await;
    assert_eq!(
        lines(&audit, &["/actor", "/claimedName", "/action", "/reason"]),
        [
            "admin token alice reject fraud",
            "admin token alice discard a test order",
            "admin token alice replay the mapping is fixed"
        ]
    );
    let status = receiver.cli(&["status", "-o", "json"]).await;
    let status: Value = serde_json::from_str(&status.stdout).unwrap();
    let targets = status["targets"].as_array().unwrap();
    let total = |field| -> u64 { targets.iter().map(|it| it[field].as_u64().unwrap()).sum() };
    assert_eq!((total("delivered"), total("held")), (4, 1));
}

/// The expected keys are those that 0.1.0 sent when it was started on the same data.
#[tokio::test]
async fn open_work_completes_in_order_under_the_same_keys() {
    let target = Target::start().await;
    let mut pipeline = restore("format9_work", &target).await;
    let hookline = pipeline.dev().await;

    target.wait_for_successes(7).await;
    assert_eq!(calls(&target, "erp"), ["5 #2 PO-5"]);
    assert_eq!(
        calls(&target, "catalog"),
        [
            "20 #2 f4054135-a1e7-4a5d-a857-a4a90265f818",
            "20 #1 e21fbde3-2589-403e-8e28-945014414d8c",
            "20 #1 ca32e665-4bdf-43a2-9ce3-387dcc9f6180",
        ]
    );
    let keys_at = |name| {
        let key = |line: &String| line.rsplit(' ').next().unwrap().to_owned();
        sorted(calls(&target, name).iter().map(key).collect())
    };
    assert_eq!(
        keys_at("crm"),
        [
            "96958fbc-d615-42f2-bfa1-d15dbeabae90-2a504cbf",
            "ef93da45-f83b-4849-a7e4-692648be5f57-2a504cbf",
            "fb6aa4ec-8efb-450a-898c-99b7083faa83-2a504cbf",
        ]
    );
    let complete = "replay WHERE phase = 'Complete' AND succeeded = 4";
    pipeline.until_count(complete, 1).await;

    // What 0.1.0 remembered still keeps these from their targets.
    let paid = |id, total| Webhook::json(json!({"id": id, "total": total})).topic("orders/paid");
    let collection = |title, second| {
        let time = format!("2027-01-01T10:00:0{second}Z");
        Webhook::json(json!({"id": 21, "title": title, "updated_at": time}))
            .topic("collections/update")
    };
    for webhook in [
        Webhook::order(2).id("w2"),
        Webhook::order(9).id("w1"),
        Webhook::order(1),
        collection("v4", 4),
        collection("v5", 6),
        paid(12, "21"),
    ] {
        hookline.accept(&webhook).await;
    }
    assert_eq!(pipeline.count("event").await, 21 + 4);
    let skipped = "outcome WHERE event_id > 21 AND state = 'skipped'";
    pipeline.until_count(skipped, 3).await;
    pipeline
        .until_count("delivery WHERE parked = 'budget'", 2)
        .await;
    assert_eq!(target.count(), 7);

    hookline.cli(&["held", "approve", "1"]).await.success();
    let replay = ["dlq", "replay", "-y", "--target", "erp"];
    hookline.cli(&replay).await.success();
    pipeline.set_secret("shopify", "secret", "made-up-next-secret");
    pipeline.edit(|spec| {
        spec["targets"][1]["budget"]["limit"] = json!("130");
        spec["targets"][4]["suspend"] = json!(false);
    });
    target.wait_for_successes(13).await;
    assert_eq!(keys_at("erp"), ["PO-2", "PO-4", "PO-5", "PO-7"]);
    assert_eq!(
        target.calls_for(4)[0].json(),
        json!({"id": 4, "rush": true})
    );
    assert_eq!(
        calls(&target, "supplier"),
        ["11 #1 e34b4fb2-ddd6-499d-8259-6ae052eb1d53"]
    );
    assert_eq!(
        sorted(calls(&target, "warehouse")),
        [
            "30 #1 e977c825-3a3c-4c42-9ba2-9eaf9770a541",
            "31 #1 a7b46005-5304-484f-96dc-69d196a71f1e",
        ]
    );
    // Order 12 still does not fit.
    pipeline.until_count("delivery", 1).await;
    assert_eq!(target.count(), 13);
}

#[tokio::test]
async fn a_key_that_a_replay_sent_with_its_suffix_counts_as_used() {
    let target = Target::start().await;
    let mut pipeline = restore("format9_suffix", &target).await;
    // Order 40 went under this key and `-2a504cbf`. Any other order gets a key of its own.
    let key = "body.id == 44 ? '87526749-d68f-42d1-b742-929b98b4e1dd' : string(body.id)";
    pipeline.edit(|spec| {
        spec["targets"][5]["idempotencyKey"] = json!(key);
        spec["targets"][5]["repeatPolicy"] = json!("Skip");
    });
    let hookline = pipeline.dev().await;

    for id in [44, 45] {
        hookline
            .accept(&Webhook::order(id).topic("customers/create"))
            .await;
    }
    pipeline.until_count("outcome WHERE event_id > 21", 2).await;

    assert_eq!(pipeline.count("outcome WHERE reason = 'repeat'").await, 1);
    assert_eq!([44, 45].map(|id| target.calls_for(id).len()), [0, 1]);
}
