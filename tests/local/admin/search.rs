//! Finding events by what people know of them.

use super::{tab::*, *};

fn order(id: u64, total: u64) -> Webhook {
    Webhook::json(json!({
        "id": 7000 + id, "name": format!("#{}", 1040 + id), "order_number": 1040 + id, "total": total,
        "email": format!("Buyer{id}@example.com"), "customer": {"phone": format!("+44 7700 90012{id}")},
        "line_items": [{"sku": format!("MUG-{}", id % 2)}],
    }))
}

async fn ids(hookline: &Hookline, arguments: &[&str]) -> Vec<Value> {
    let found = hookline.cli_json(arguments).await;
    column(&found, "id")
}

async fn found(hookline: &Hookline, typed: &str) -> Vec<Value> {
    ids(hookline, &["events", "list", "--find", typed]).await
}

async fn until_indexed(pipeline: &Pipeline) {
    let complete = "lookup_progress WHERE version IS NOT NULL
                    AND newest >= (SELECT max(id) FROM event) AND oldest <= (SELECT min(id) FROM event)";
    pipeline.until_count(complete, 1).await;
}

/// The postings of an event in the first segment.
async fn postings_of(pipeline: &Pipeline, id: u16) -> u64 {
    let postings = format!(
        "(SELECT postings FROM lookup UNION ALL SELECT postings FROM lookup_batch) all_,
         generate_series(7, length(postings), 8) place WHERE substr(postings, place, 2) = int2send({id}::int2)"
    );
    pipeline.count(&postings).await
}

/// Stores event 1 again under each of the next ids.
fn copies(count: u32) -> String {
    format!(
        "INSERT INTO event SELECT (jsonb_populate_record(e, jsonb_build_object('id', new_id))).*
         FROM event e, (SELECT nextval('event_id') FROM generate_series(1, {count})) ids (new_id) WHERE id = 1"
    )
}

#[tokio::test]
async fn an_order_is_found_by_its_identifiers_until_it_is_erased() {
    let erp = Target::start().await;
    let mut pipeline = Pipeline::to(&erp, json!({})).await;
    pipeline.migrate().await;
    let receiver = pipeline.receiver().await;
    let refund = Webhook::json(json!({"id": 9, "order_id": 7002})).topic("refunds/create");
    let paid = order(2, 20).topic("orders/paid").id("hook-4");
    for webhook in [order(1, 10), order(2, 20), refund, paid] {
        receiver.accept(&webhook).await;
    }
    assert_eq!(found(&receiver, "1042").await, ["4", "2"], "with no index");

    // As after an upgrade, these events were stored before any worker indexed.
    let hookline = pipeline.dev().await;
    until_indexed(&pipeline).await;
    for typed in ["#1042", "1042", "buyer2@EXAMPLE.com", "07700 900122"] {
        assert_eq!(found(&hookline, typed).await, ["4", "2"], "{typed}");
    }
    assert_eq!(found(&hookline, "7002").await, ["4", "3", "2"]);
    assert_eq!(found(&hookline, "hook-4").await, ["4"]);
    assert!(found(&hookline, "MUG-1").await.is_empty());
    let narrowed = run(
        &hookline,
        "events list --find 7002 --topic refunds/* --since 1h",
    )
    .await;
    assert_eq!(column(&narrowed, "record"), ["refund 9 of order 7002"]);

    pipeline.settled().await;
    let timeline = run(&hookline, "events timeline 4").await;
    let topics = ["orders/create", "refunds/create", "orders/paid"];
    assert_eq!(column(&timeline, "topic"), topics);
    assert_eq!(timeline[0]["deliveries"][0]["attempts"][0]["status"], 200);
    let tab = Tab::of(&hookline).await;
    shows(&tab.page("events?find=%231041").await, &["order #1041"]);
    let page = tab.page("events/2/timeline").await;
    shows(
        &page,
        &["Timeline of order #1042", "orders/paid", "HTTP 200"],
    );

    let sku = json!({"sku": "body.line_items.map(line, line.sku)"});
    pipeline.edit(|spec| spec["sources"][0]["lookups"] = sku);
    hookline.accept(&order(3, 30)).await;
    eventually("the new lookup covers old and new events", async || {
        found(&hookline, "mug-1").await == ["5", "1"]
    })
    .await;

    eventually("the index has the first order", async || {
        postings_of(&pipeline, 1).await > 0
    })
    .await;
    let erase = format!("erase --account {SHOP} --customer buyer1@example.com -y");
    run(&hookline, &erase).await;
    assert_eq!(postings_of(&pipeline, 1).await, 0);
    assert_eq!(found(&hookline, "mug-1").await, ["5"]);

    pipeline.edit(|spec| spec["retention"] = json!({"events": "1s"}));
    eventually("the index has expired with its events", async || {
        let stored = "(SELECT FROM event UNION ALL SELECT FROM lookup UNION ALL SELECT FROM lookup_batch) all_";
        pipeline.count(stored).await == 0
    })
    .await;
}

#[tokio::test]
async fn the_index_waits_for_a_late_commit_and_says_that_it_is_behind() {
    let erp = Target::start().await;
    let pipeline = Pipeline::to(&erp, json!({})).await;
    let hookline = pipeline.dev().await;
    hookline.accept(&order(1, 10)).await;
    until_indexed(&pipeline).await;

    let mut late = pipeline.sql().await;
    let uncommitted = sqlx::AssertSqlSafe(format!("BEGIN; {}", copies(1)));
    sqlx::raw_sql(uncommitted).execute(&mut late).await.unwrap();
    // These are more than a search reads by itself, and reach into a second segment.
    pipeline.execute("SELECT setval('event_id', 65000)").await;
    pipeline.execute(&copies(600)).await;
    eventually("a search says that it may miss some", async || {
        let output = hookline.cli(&words("events list --find 1041")).await;
        output
            .stderr
            .contains("behind, so newer events may be missing")
    })
    .await;
    assert_eq!(pipeline.count("lookup_progress WHERE newest = 1").await, 1);

    sqlx::raw_sql("COMMIT").execute(&mut late).await.unwrap();
    until_indexed(&pipeline).await;
    let all = ids(&hookline, &words("events list --find 1041 --limit 1000")).await;
    assert_eq!(all.len(), 602);
    assert_eq!([&all[0], &all[600]], ["65600", "2"]);
}

#[tokio::test]
async fn find_and_where_choose_among_dead_letters_holds_and_what_is_replayed() {
    let erp = Target::answering(|_| 422).await;
    let pipeline = Pipeline::to(&erp, json!({"holdIf": "body.total > 40"})).await;
    let hookline = pipeline.dev().await;
    for id in 1..=6 {
        hookline.accept(&order(id, id * 10)).await;
    }
    pipeline.until_count("dead_letter", 4).await;
    pipeline.until_count("hold", 2).await;
    until_indexed(&pipeline).await;
    let records = async |line: &str| column(&run(&hookline, line).await, "record");
    assert_eq!(records("dlq list --find 1042").await, ["order #1042"]);
    assert_eq!(records("held list --find 1045").await, ["order #1045"]);
    assert_eq!(
        records("held list --where body.total>50").await,
        ["order #1046"]
    );
    let first = "events list --where body.total<40 --since 1h --limit 2";
    assert_eq!(records(first).await, ["order #1043", "order #1042"]);
    let rest = "events list --where body.total<40 --since 1h --before 2";
    assert_eq!(records(rest).await, ["order #1041"]);

    let typo = hookline
        .cli(&words("events list --where body.totl>1"))
        .await;
    assert!(typo.stderr.contains("no such key: totl"), "{typo:?}");
    let discard = "dlq discard -y --reason x --where body.totl>1";
    let typo = hookline.cli(&words(discard)).await;
    assert!(typo.stderr.contains("fails on 4 events"), "{typo:?}");
    let causes = hookline.cli(&words("dlq --find 1042")).await.success();
    assert!(causes.contains("--target erp --find=1042"), "{causes}");
    let wrong = hookline.cli(&words("dlq replay -y --where body.")).await;
    assert!(wrong.code == Some(2) && wrong.stderr.contains("not valid CEL"));
    let blank = hookline.cli(&["dlq", "discard", "-y", "--reason", "x", "--find", " "]);
    assert_eq!(blank.await.code, Some(2));

    erp.answer(|_| 200);
    let replay = run(&hookline, "dlq replay -y --find buyer2@example.com").await;
    assert_eq!(replay["matched"], 1);
    let shop = SHOP.to_uppercase();
    let by_condition = format!("dlq replay -y --where body.total==30 --account {shop}");
    run(&hookline, &by_condition).await;
    assert_eq!(erp.orders(), [7002, 7003]);

    let (tab, path) = (
        Tab::of(&hookline).await,
        "review/discard?where=body.total%3C20",
    );
    let question = tab.page(path).await;
    let done = tab.submit(&question, path, &[("reason", "test")]).await;
    shows(&done, &["Discarded 1 dead letter."]);
    assert_eq!(records("dlq list").await, ["order #1044"]);
    let audit = run(&hookline, "audit").await.to_string();
    assert!(
        audit.contains("by search") && !audit.contains("buyer2"),
        "{audit}"
    );

    let by_object = r#"INSERT INTO replay (uid, name, selector, canary_count, max_failure_percent, dry_run, new_key, suspended)
        VALUES ('typo', 'typo', '{"state": "DeadLettered", "where": "body.totl > 1"}', 1, 10, false, false, false)"#;
    pipeline.execute(by_object).await;
    let refused = "replay WHERE phase = 'Failed' AND message LIKE '`where` fails on%'";
    pipeline.until_count(refused, 1).await;

    let erase = format!("erase --account {SHOP} --customer buyer2@example.com -y");
    run(&hookline, &erase).await;
    let quoting = "replay WHERE selector::text LIKE '%buyer2%'";
    assert_eq!(pipeline.count(quoting).await, 0);
}
