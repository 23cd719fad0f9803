//! `helm upgrade` from a released version, and back. Run it with `tests/cluster/upgrade`.

use crate::support::*;
use std::{env, ops::Range, time::Instant};

const STORED: u64 = 1_000_000;
/// The stored events' ids are also their orders' ids, so they have seven digits.
const FIRST: u64 = 1_000_000;
/// One in so many is open, and another is a dead letter.
const EVERY: u64 = 100;
const OLD_SECRET: &str = "secrets/shop-hookline";

#[tokio::test]
#[ignore = "needs a released binary and chart"]
async fn a_million_events_and_200_a_second_outlast_an_upgrade_that_is_killed_once() {
    install_released().await;
    let shop = Shop::new("upgrade").await;
    let archive = Target::start_on(HOST).await;
    let spec = |suspend: bool| {
        json!({"receiver": {}, "targets": [
            {"name": "erp", "url": shop.erp.url(), "topics": ["orders/*"]},
            {"name": "archive", "url": archive.url(), "topics": ["products/*"], "suspend": suspend},
        ]})
    };
    let receivers = shop.deploy(spec(true), json!({})).await;
    let mut database = shop.database().await;
    for first in (FIRST..FIRST + STORED).step_by(100_000) {
        database.execute(&seed(first..first + 100_000)).await;
    }
    database.execute("ANALYZE event, delivery, outcome").await;
    let old_secret = shop.get(OLD_SECRET).await;
    let postgres = get(RELEASE, "pods/hookline-postgres-0").await;

    let snapshot = hold_snapshot(&shop).await;
    let (traffic, start) = (Traffic::start(&receivers, 200, 0), Instant::now());
    let interruption = interrupt_migration(&shop, snapshot);
    tokio::join!(
        interruption,
        install_with(CHART, "--set image.tag=test,nats.syncEachWrite=false")
    );
    eventually("the old Secret is gone", async || {
        let secret = shop.get(OLD_SECRET).await;
        assert!(secret.is_null() || secret == old_secret, "it was written");
        secret.is_null()
    })
    .await;
    shop.ready().await;
    assert_all_run(&shop, "hookline:test").await;
    let sent = traffic.stop().await;
    let upgraded = report("upgrade", start, &sent);
    let same_postgres = get(RELEASE, "pods/hookline-postgres-0").await;
    assert_eq!(container_id(&same_postgres), container_id(&postgres));

    shop.declare(spec(false), json!({})).await;
    let open = Vec::from_iter((FIRST..FIRST + STORED).step_by(EVERY as usize));
    eventually("the backlog is delivered", async || {
        archive.count() >= open.len()
    })
    .await;
    let late = sent.late.len();
    shop.assert_none_lost_or_repeated(&receivers, 0..0, sent)
        .await;
    assert!(archive.orders() == open, "the backlog came out otherwise");
    shop.wait("the dead letters are all there", |it| {
        it["status"]["deadLetters"] == STORED / EVERY
    })
    .await;
    let stored = database.number("SELECT count(*) FROM event").await;
    assert_eq!(stored.unwrap() as u64, STORED + upgraded);

    let (traffic, start) = (Traffic::start(&receivers, 200, upgraded), Instant::now());
    run(&format!("helm rollback {RELEASE} -n {RELEASE} --wait"))
        .await
        .success();
    assert_all_run(&shop, "hookline:released").await;
    let sent = traffic.stop().await;
    report("rollback", start, &sent);
    let late = late + sent.late.len();
    shop.assert_none_lost_or_repeated(&receivers, 0..upgraded, sent)
        .await;
    assert_eq!(late, 0, "webhooks got 503 as their commit took too long");
}

async fn install_released() {
    let [binary, chart] = ["HOOKLINE_RELEASED_BINARY", "HOOKLINE_RELEASED_CHART"]
        .map(|name| env::var(name).expect(name));
    let load = format!(
        "tests/cluster/node/image.sh hookline:released '{binary}' | ctr -n k8s.io images import -"
    );
    run_with_input("bash -o pipefail", &load).await.success();
    restricted_namespace(RELEASE).await;
    install_with(&chart, "--set image.tag=released").await;
}

/// Rows as the first release writes them. A body is one lz4 run of 14 literal bytes.
fn seed(ids: Range<u64>) -> String {
    let (first, last) = (ids.start, ids.end - 1);
    format!(
        r#"CREATE TEMPORARY TABLE seed ON COMMIT DROP AS
           SELECT id, now() - interval '1 day' + (id - {FIRST}) * interval '50 ms' AS at,
                  'shop-' || id % 37 || '.myshopify.com' AS account,
                  convert_to('{{"id":' || id || '}}', 'UTF8') AS body
           FROM generate_series({first}::bigint, {last}) id;
           INSERT INTO event (id, received_at, entity, body_size, unrouted, source, topic, account,
                              webhook_id, origin, body_sha256, headers, body)
           SELECT id, at, md5(id::text)::uuid, 14, false, 'shopify', 'products/update', account,
                  'seed-' || id, 'webhook', sha256(body), E'content-type:application/json\n',
                  '\xe0'::bytea || body FROM seed;
           INSERT INTO dedup (key, event_id, at) SELECT md5('key' || id)::uuid, id, at FROM seed;
           INSERT INTO delivery (event_id, target, body_size, queued_at, due_at)
           SELECT id, 'archive', 14, at, at FROM seed WHERE id % {EVERY} = 0;
           INSERT INTO outcome (event_id, target, at, state, reason)
           SELECT id, 'archive', at, 'dead_lettered', 'Rejected' FROM seed WHERE id % {EVERY} = 1;
           INSERT INTO dead_letter (event_id, target, received_at, failed_at, source, topic, account,
                                    reason, error, cause)
           SELECT id, 'archive', at, at, 'shopify', 'products/update', account, 'Rejected',
                  '422', '422' FROM seed WHERE id % {EVERY} = 1;
           INSERT INTO outcome (event_id, target, at, called_at, took_ms, status, state)
           SELECT id, 'archive', at, at, 5, 200, 'delivered' FROM seed WHERE id % {EVERY} > 1;
           SELECT setval('event_id', {last})"#
    )
}

/// It keeps the migration's first index from being finished before the migration is killed.
async fn hold_snapshot(shop: &Shop) -> Database {
    let mut snapshot = shop.database().await;
    snapshot
        .execute(
            "SET idle_in_transaction_session_timeout = 0;
             BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT",
        )
        .await;
    snapshot
}

/// Kills the operator, and its session, in the middle of building an index.
async fn interrupt_migration(shop: &Shop, mut snapshot: Database) {
    const BUILD: &str =
        "FROM pg_stat_progress_create_index WHERE phase = 'waiting for old snapshots'";
    let mut database = shop.database().await;
    let count = format!("SELECT count(*) {BUILD}");
    eventually("an index is being built", async || {
        database.number(&count).await.unwrap() > 0
    })
    .await;
    shop.not_ready("Migrating").await;
    crash(&leader().await).await;
    let kill = format!("SELECT count(pg_terminate_backend(pid)) {BUILD}");
    assert_eq!(database.number(&kill).await.unwrap(), 1);
    snapshot.execute("ROLLBACK").await;
}

async fn assert_all_run(shop: &Shop, image: &str) {
    let runs_it = |pod: &Value| pod["spec"]["containers"][0]["image"] == image;
    eventually(&format!("all pods run {image}"), async || {
        shop.list("pods").await.iter().all(runs_it)
    })
    .await;
}

/// Prints the figures, and returns the number of orders.
fn report(what: &str, start: Instant, sent: &Sent) -> u64 {
    let (accepted, late, refused) = (sent.accepted.len(), sent.late.len(), sent.refusals.len());
    let took = start.elapsed().as_secs_f64();
    let rate = accepted as f64 / took;
    println!(
        "{what}: {took:.0} s, {accepted} accepted ({rate:.0}/s), {late} late, {refused} refused"
    );
    (accepted + late + refused) as u64
}
