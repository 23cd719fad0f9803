//! What lookups cost, and finding one order among millions.

use super::KB;
use crate::Bench;
use crate::load::Load;
use crate::report::{Figure, Goal, quantiles, verdict};
use crate::rig::{Case, Rig};
use hookline_tests::*;
use std::time::Instant;

const SEARCHES: usize = 100;

/// The index lets a burst pass, so a burst's rate tells nothing of its cost. Under a top rate that
/// lasts, it takes its share of the CPU that an event needs.
pub async fn lookups(bench: &Bench) {
    for (events, kilobytes) in [(60_000, 1), (20_000, 10)] {
        let load = Load {
            names_buyers: true,
            ..Load::new(bench.events(events), kilobytes * KB)
        };
        let mut rig = Rig::start(&Case::new("", load.clone())).await;
        until_indexed(&rig).await;
        let sample = rig.measure(&load).await;
        let parts = [
            Figure::GatewayCpu,
            Figure::PostgresCpu,
            Figure::NatsCpu,
            Figure::LoadCpu,
        ];
        let whole: f64 = parts.map(|part| sample[part]).iter().sum();
        let lag = until_indexed(&rig).await;

        let stored = rig.pipeline.count("event").await as f64;
        let before = rig.cpu();
        let rebuild = "UPDATE lookup_progress SET version = NULL, fence = fence + 1";
        rig.pipeline.execute(rebuild).await;
        until_indexed(&rig).await;
        let after = rig.cpu();
        let cost = (after[0] - before[0] + after[1] - before[1]) * 1e6 / stored;

        let named = |what| format!("{what}, {kilobytes} KB");
        verdict(
            &named("s from a burst's end until it is indexed"),
            lag,
            Goal::None,
        );
        verdict(&named("us of CPU to index an event"), cost, Goal::None);
        let kept = whole / (whole + cost);
        verdict(
            &named("lasting rate with lookups over without"),
            kept,
            Goal::AtLeast(0.9),
        );
    }
}

pub async fn search(bench: &Bench) {
    let events = bench.events(2_000_000);
    let rig = Rig::start(&Case::new("", Load::new(10, KB))).await;
    // Each body is an lz4 block of one literal.
    let fill = format!(
        r##"INSERT INTO event (id, received_at, body_size, unrouted, source, topic, account, webhook_id, origin,
                               body_sha256, headers, body)
           SELECT nextval('event_id'), now(), length(body), false, 'shopify', 'orders/create',
                  'shop-' || n / 4000 || '.myshopify.com', 'hook-' || n, 'webhook', '', '',
                  set_byte('\xf000', 1, length(body) - 15) || body
           FROM generate_series(1, {events}) n, convert_to(format(
               '{{"id":%s,"name":"#%s","order_number":%2$s,"email":"buyer%2$s@example.com",'
               '"customer":{{"id":%s,"phone":"+4477%s"}}}}',
               6000000000000 + n, n, 7000000000000 + n, 10000000 + n), 'UTF8') body"##
    );
    rig.pipeline.execute(&fill).await;
    let rate = events as f64 / until_indexed(&rig).await;
    verdict("catching up, events a second", rate, Goal::None);
    let size = "SELECT pg_total_relation_size('lookup') AS bytes";
    let bytes = rig.pipeline.rows(size).await[0]["bytes"].as_f64().unwrap();
    verdict("index, bytes an event", bytes / events as f64, Goal::None);

    let url = format!("http://{}/api/v1/events", rig.admin);
    for (what, before, after) in [
        ("order number", "%23", ""),
        ("email", "BUYER", "@example.com"),
    ] {
        let mut times = Vec::new();
        for number in (1..=events).step_by(events.div_ceil(SEARCHES)) {
            let start = Instant::now();
            let request = http().get(format!("{url}?find={before}{number}{after}"));
            let answer = request.bearer_auth(ADMIN_TOKEN).send().await.unwrap();
            let page: Value = answer.json().await.unwrap();
            times.push(start.elapsed().as_secs_f64() * 1e3);
            assert_eq!(page["items"][0]["record"], format!("order #{number}"));
        }
        let [median, slowest] = quantiles(times.into_iter(), [0.5, 0.99]);
        verdict(&format!("by {what}, median ms"), median, Goal::AtMost(50.0));
        verdict(&format!("by {what}, p99 ms"), slowest, Goal::AtMost(50.0));
    }
}

/// Returns the seconds that it has waited. It keeps one connection, as making more costs CPU.
async fn until_indexed(rig: &Rig) -> f64 {
    let (start, mut db) = (Instant::now(), rig.pipeline.sql().await);
    let is_complete = "SELECT version IS NOT NULL AND newest >= (SELECT max(id) FROM event)
                       AND oldest <= (SELECT min(id) FROM event) FROM lookup_progress";
    loop {
        let query = sqlx::query_scalar::<_, bool>(is_complete);
        if query.fetch_one(&mut db).await.unwrap() {
            return start.elapsed().as_secs_f64();
        }
        assert!(
            start.elapsed() < seconds(600),
            "the index does not catch up"
        );
        tokio::time::sleep(millis(100)).await;
    }
}
