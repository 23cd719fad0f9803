//! `hookline test`, `hookline diff` and `hookline listen`.

use hookline_tests::*;
use std::fs;
use std::path::Path;
use std::time::Instant;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/examples");

async fn run_tests(manifest: &Path, tests: &Path) -> Output {
    cli(&[
        "test",
        "-f",
        manifest.to_str().unwrap(),
        "-f",
        tests.to_str().unwrap(),
    ])
    .await
}

#[tokio::test]
async fn a_failing_test_shows_the_difference_and_a_mistaken_one_its_cause() {
    let (folder, examples) = (scratch(), Path::new(EXAMPLES));
    let good = fs::read_to_string(examples.join("tests/shopify-store.yaml")).unwrap();
    for (from, to, expected) in [
        (
            "lines: [{sku: MUG, quantity: 2}]",
            "lines: [{sku: MUG, quantity: 3}]",
            "body.lines[0].quantity: expected 3, got 2",
        ),
        (
            "{erp: sent, wms: repeat}",
            "{erp: sent, wms: sent}",
            "expected sent, got repeat",
        ),
        (
            "{erp: sent, wms: filter}",
            "{wms: filter}",
            "expected nothing, got sent",
        ),
        (
            "wms: filter",
            "wsm: filter",
            "\"wsm\" is not one of the targets: erp, wms, crm",
        ),
        ("wms: filter", "wms: filtered", "is not one of sent, held"),
        ("idempotencyKey", "ikey", "unknown field `ikey`"),
    ] {
        let file = folder.path().join("tests.yaml");
        fs::write(&file, good.replace(from, to)).unwrap();
        let output = run_tests(&examples.join("shopify-store.yaml"), &file).await;
        let said = output.stdout + &output.stderr;
        assert!(output.code == Some(1) && said.contains(expected), "{said}");
    }
}

#[tokio::test]
async fn tests_see_budgets_holds_and_repeats_as_a_pipeline_would_and_say_what_they_cannot() {
    let manifest = r#"
apiVersion: hookline.dev/v1alpha1
kind: WebhookPipeline
metadata: {name: shop}
spec:
  sources:
    - {name: shop, provider: Shopify, secretRefs: [{name: s, key: k}], accounts: [a.myshopify.com]}
    - {name: woo, provider: WooCommerce, secretRefs: [{name: s, key: k}]}
  targets:
    - {name: stock, url: "http://stock", sources: [woo]}
    - name: erp
      url: http://erp
      sources: [shop]
      ordering: PerEntity
      budget: {cost: body.cost, limit: "10", per: 1h}
      idempotencyKey: body.key
      repeatPolicy: Skip
      rateLimit: {requests: 1}
"#;
    let tests = r#"
tests:
  - name: a budget
    events:
      - {source: shop, topic: orders/paid, body: {id: 1, key: a, cost: 8}, expect: {erp: sent}}
      - {source: shop, topic: orders/paid, body: {id: 1, key: a, cost: 8}, expect: {erp: repeat}}
      - {source: shop, topic: orders/paid, body: {id: 2, key: b, cost: 3}, expect: {erp: {outcome: waiting, reason: budget}}}
      - {source: shop, topic: orders/paid, body: {id: 2, key: c, cost: 1}, expect: {erp: {outcome: waiting, reason: entity}}}
      - {source: shop, topic: orders/paid, body: {id: 3, key: d, cost: 2}, expect: {erp: sent}}
  - name: a hold
    events:
      - {source: shop, topic: orders/paid, body: {id: 1, key: a, cost: 11}, expect: {erp: held}}
      - {source: shop, topic: orders/paid, body: {id: 1, key: b, cost: 1}, expect: {erp: waiting}}
      - {source: shop, topic: orders/paid, body: {id: 2, key: a, cost: 1}, expect: {erp: {outcome: held, reason: key}}}
  - name: a provider that never retries
    events:
      - {source: woo, topic: product.updated, body: &first {id: 1, date_modified_gmt: "2027-01-01T10:00:00"}, expect: {stock: sent}}
      - {source: woo, topic: product.updated, body: {id: 1, date_modified_gmt: "2027-01-01T10:00:01"}, expect: {stock: sent}}
      - {source: woo, topic: product.updated, body: *first, expect: {stock: sent}}
      - {source: woo, topic: product.updated, body: *first, expect: {stock: duplicate}}
"#;
    let folder = scratch();
    let files = ["pipeline.yaml", "tests.yaml"].map(|name| folder.path().join(name));
    fs::write(&files[0], manifest).unwrap();
    fs::write(&files[1], tests).unwrap();
    let said = run_tests(&files[0], &files[1]).await.success();
    assert!(said.contains("3 passed"), "{said}");
    assert!(said.contains("Not judged: target erp: rateLimit"), "{said}");
}

/// Runs `diff` with a changed copy of the pipeline's manifest.
async fn diff(
    pipeline: &Pipeline,
    hookline: &Hookline,
    change: impl FnOnce(&mut Value),
    flags: &[&str],
) -> Output {
    let text = fs::read_to_string(pipeline.file()).unwrap();
    let mut resource: Value = serde_yaml::from_str(text.split("---\n").next().unwrap()).unwrap();
    change(&mut resource["spec"]["targets"]);
    let folder = scratch();
    let file = folder.path().join("changed.yaml");
    fs::write(&file, resource.to_string()).unwrap();
    hookline
        .cli(&[&["diff", "-f", file.to_str().unwrap()][..], flags].concat())
        .await
}

#[tokio::test]
async fn diff_debounces_by_the_times_of_arrival_and_tells_of_batches() {
    let erp = Target::start().await;
    let pipeline = Pipeline::to(&erp, json!({})).await;
    let hookline = pipeline.dev().await;
    for order in [1, 1, 2, 1, 1] {
        hookline.accept(&Webhook::order(order)).await;
    }
    pipeline.settled().await;
    let apart = "UPDATE event SET received_at = received_at - interval '2 h' WHERE id < 5";
    pipeline.execute(apart).await;

    let change = |targets: &mut Value| {
        targets[0]["debounce"] = json!({"quiet": "1h"});
        targets[0]["batch"] = json!({});
    };
    let report = diff(&pipeline, &hookline, change, &["-o", "json"])
        .await
        .json();
    let counts = ["filtered", "transformed"].map(|kind| &report["targets"]["erp"][kind]["count"]);
    assert_eq!(counts, [2, 3]);
    let said = diff(&pipeline, &hookline, change, &[]).await.success();
    assert!(
        said.contains("inBatch: false -> true") && said.contains("erp has batch"),
        "{said}"
    );
}

#[tokio::test]
async fn diff_counts_each_kind_of_difference_and_sends_nothing() {
    let erp = Target::start().await;
    let rules = json!({"transform": "{'n': body.id}", "headers": [{"name": "x-key", "value": "made-up-key"}]});
    let pipeline = Pipeline::to(&erp, rules).await;
    let hookline = pipeline.dev().await;
    hookline.accept_orders(1..=10).await;
    hookline
        .accept(&Webhook::order(11).topic("orders/paid"))
        .await;
    pipeline.settled().await;

    let same = diff(
        &pipeline,
        &hookline,
        |_| {},
        &["--fail-on", "any", "-o", "json"],
    )
    .await
    .json();
    assert_eq!(same, json!({"events": 11, "targets": {"erp": {}}}));
    let change = |targets: &mut Value| {
        let erp = &mut targets[0];
        (erp["topics"], erp["filter"], erp["holdIf"]) = (
            json!(["orders/create"]),
            json!("body.id > 2"),
            json!("body.id == 3"),
        );
        erp["transform"] = json!("{'n': body.id == 4 ? body.nothing : body.id > 7 ? 0 : body.id}");
    };
    let report = diff(
        &pipeline,
        &hookline,
        change,
        &["--fail-on", "fixed", "-o", "json"],
    )
    .await
    .json();
    let counts = ["routed", "filtered", "held", "failed", "transformed"]
        .map(|kind| report["targets"]["erp"][kind]["count"].clone());
    assert_eq!(counts, [1, 2, 1, 1, 3]);
    let failed = diff(&pipeline, &hookline, change, &["--fail-on", "failed"]).await;
    assert!(
        failed.code == Some(1) && failed.stdout.contains("body.n: 9 -> 0"),
        "{}",
        failed.stdout
    );

    assert_eq!(erp.count(), 11);
    assert_eq!(pipeline.count("audit WHERE action = 'diff'").await, 3);
    let running = http()
        .get(hookline.url("admin") + "/api/v1/rules")
        .bearer_auth(ADMIN_TOKEN);
    let running = running.send().await.unwrap().text().await.unwrap();
    assert!(
        running.contains("body.id")
            && !running.contains("made-up-key")
            && !running.contains(erp.url()),
        "{running}"
    );
}

async fn diff_finds_one_bad_event_among(events: u64) {
    let erp = Target::start().await;
    let pipeline = Pipeline::to(&erp, json!({"transform": "{'zip': body.?address.?zip}"})).await;
    let hookline = pipeline.dev().await;
    hookline
        .accept(&Webhook::json(
            json!({"id": 1, "address": {"zip": "69001"}, "note": "x".repeat(1000)}),
        ))
        .await;
    let copy = format!(
        "INSERT INTO event (id, received_at, body_size, unrouted, source, topic, account, webhook_id, origin, body_sha256, headers, body)
         SELECT nextval('event_id'), received_at, body_size, unrouted, source, topic, account, n, origin, body_sha256, headers, body
         FROM event, generate_series(3, {events}) n"
    );
    pipeline.execute(&copy).await;
    hookline.accept(&Webhook::order(2)).await;

    let started = Instant::now();
    let change = |targets: &mut Value| targets[0]["transform"] = json!("{'zip': body.address.zip}");
    let report = diff(&pipeline, &hookline, change, &["-o", "json"])
        .await
        .json();
    println!("{events} events: {:.1?}", started.elapsed());
    assert_eq!(
        (
            &report["events"],
            &report["targets"]["erp"]["failed"]["count"]
        ),
        (&json!(events), &json!(1))
    );
}

#[tokio::test]
async fn diff_reads_every_page() {
    diff_finds_one_bad_event_among(2500).await;
}

#[tokio::test]
#[ignore = "takes half a minute"]
async fn large_diff_of_100_000_events() {
    diff_finds_one_bad_event_among(100_000).await;
}

async fn listen(hookline: &Hookline, flags: &[&str]) -> Process {
    let mut command = command(
        &[
            &["listen", "--admin-url", &hookline.url("admin")][..],
            flags,
        ]
        .concat(),
    );
    let listener = Process::spawn("listen", &mut command);
    eventually("it listens", async || {
        listener.output().contains("Copying events")
    })
    .await;
    listener
}

#[tokio::test]
async fn listen_copies_events_raw_or_as_a_target_gets_them_and_a_hanging_listener_affects_nothing()
{
    let (erp, raw, shaped, hanging) = tokio::join!(
        Target::start(),
        Target::start(),
        Target::start(),
        Target::answering(|_| Reply::hang())
    );
    let pipeline = Pipeline::to(
        &erp,
        json!({"filter": "body.id != 2", "path": "body.id", "transform": "{'id': body.id * 10}"}),
    )
    .await;
    let hookline = pipeline.dev().await;
    hookline
        .accept(&Webhook::order(9).topic("orders/paid"))
        .await;
    let _raw = listen(&hookline, &["--to", raw.url(), "--topic", "orders/paid"]).await;
    let listener = listen(&hookline, &["--to", shaped.url(), "--target", "erp"]).await;
    let _hanging = listen(&hookline, &["--to", hanging.url()]).await;
    for webhook in [
        Webhook::order(1),
        Webhook::order(2),
        Webhook::order(3).topic("orders/paid"),
    ] {
        hookline.accept(&webhook).await;
    }

    erp.wait_for(3).await;
    let copies = shaped.wait_for(2).await;
    for (copy, id) in copies.iter().zip([10, 30]) {
        let real = &erp.calls_for(id)[0];
        assert_eq!(
            (&copy.path, &copy.body, copy.header("idempotency-key")),
            (&real.path, &real.body, real.header("idempotency-key"))
        );
    }
    assert!(listener.output().contains("skipped: filter"));
    let copy = &raw.wait_for(1).await[0];
    assert_eq!(
        (copy.json(), copy.header("x-shopify-topic")),
        (json!({"id": 3}), "orders/paid")
    );
    assert_eq!(pipeline.count("audit WHERE action = 'listen'").await, 3);
}

#[tokio::test]
async fn listen_goes_on_where_it_was_once_the_admin_api_answers_again() {
    let (erp, local) = tokio::join!(Target::start(), Target::start());
    let pipeline = Pipeline::to(&erp, json!({})).await;
    let hookline = pipeline.dev().await;
    let listener = listen(&hookline, &["--to", local.url()]).await;
    hookline.accept(&Webhook::order(1)).await;
    local.wait_for(1).await;

    pipeline.execute("ALTER TABLE event RENAME TO away").await;
    eventually("it notices", async || {
        listener.output().contains("Reconnecting")
    })
    .await;
    pipeline.execute("ALTER TABLE away RENAME TO event").await;
    hookline.accept(&Webhook::order(2)).await;
    local.wait_for(2).await;
    assert_eq!(local.orders(), [1, 2]);
}
