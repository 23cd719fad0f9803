//! The command line, the console and replay, on a large store.

use super::{KB, isolation::drain};
use crate::{
    Bench,
    load::Load,
    report::{Figure, Goal, quantiles, verdict},
    rig::{Case, Rig},
    sink::{Manner, Sink},
};
use hookline_tests::*;
use std::time::Instant;

const COMMANDS: &[&str] = &[
    "status",
    "events list",
    "events list --topic products/update",
    "events list --topic orders/* --account shop-77.myshopify.com",
    "events list --account nobody.myshopify.com",
    "events list --status dead_lettered --target picky",
    "events list --status delivered --since 1h",
    "events list --webhook-id unknown",
    "events show 1",
    "dlq",
    "dlq list",
    "dlq list --topic products/create --since 1h",
    "dlq list --error-contains nothing-like-this",
    "dlq show 1",
    "held list",
];
const PAGES: &[&str] = &[
    "/",
    "/events",
    "/events?topic=products/create",
    "/events/1",
    "/dead-letters",
    "/dead-letters/1",
    "/approvals",
    "/replays",
];

pub async fn toolkit(bench: &Bench) {
    let picky = Sink::start(
        Manner {
            failing: 1.0,
            ..Manner::default()
        },
        None,
    );
    let bystander = Some(json!({
        "name": "picky", "url": picky.url, "topics": ["products/*"],
        "retry": {"maxAttempts": 1}, "circuitBreaker": {"enabled": false},
    }));
    let orders = |events| Load {
        shops: 0..500,
        ..Load::new(bench.events(events), KB)
    };
    let mut rig = Rig::start(&Case {
        bystander,
        ..Case::new("", orders(50_000))
    })
    .await;
    let top_rate = rig.measure(&orders(50_000)).await[Figure::Rate];
    let history = rig.send(&orders(1_750_000)).await;
    rig.wait_for(history).await;
    let first = rig
        .send(&Load {
            topic: "products/create",
            ..orders(100_000)
        })
        .await;
    let second = rig
        .send(&Load {
            topic: "products/update",
            ..orders(100_000)
        })
        .await;
    let is_done = async || {
        rig.pipeline
            .count("(SELECT FROM delivery LIMIT 1) one")
            .await
            == 0
    };
    eventually_within(seconds(600), "the products are dead letters", is_done).await;

    let admin = format!("http://{}", rig.admin);
    let run = async |line: &str| command(&admin, line).await;
    time_all(&admin, COMMANDS, PAGES, 200.0).await;

    picky.behave(Manner::default());
    run("dlq replay --topic products/create --yes").await;
    let rate = drain(bench, &picky, first).await;
    verdict("replay, per s", rate, Goal::None);
    verdict(
        "replay over the top rate",
        rate / top_rate,
        Goal::AtLeast(0.8),
    );

    let live = orders(1000).at(200.0);
    let ((), sample) = tokio::join!(
        run("dlq replay --topic products/update --yes"),
        rig.measure(&live)
    );
    drain(bench, &picky, second).await;
    verdict(
        "live events meanwhile, median ms",
        sample[Figure::Median],
        Goal::None,
    );
    verdict(
        "live events meanwhile, p99 ms",
        sample[Figure::P99],
        Goal::None,
    );
    verdict(
        "peak memory, MiB",
        sample[Figure::Memory],
        Goal::AtMost(64.0),
    );
    drop(rig);
    pile_up(bench).await;
}

/// The first looks at a pipeline, when a tenth of its work has piled up, and when all has.
pub async fn pile_up(bench: &Bench) {
    let stuck = json!({"name": "stuck", "url": "http://stuck.invalid", "topics": ["products/*"], "suspend": true});
    let rig = Rig::start(&Case {
        bystander: Some(stuck),
        ..Case::new("", Load::new(100, KB))
    })
    .await;
    let admin = format!("http://{}", rig.admin);
    let all = bench.events(5_000_000);
    for (first, last) in [(1, all / 10), (all / 10 + 1, all)] {
        let rows = include_str!("pile_up.sql")
            .replace("{first}", &first.to_string())
            .replace("{last}", &last.to_string());
        rig.pipeline.execute(&rows).await;
        println!("{last} open deliveries and {} dead letters", last * 2 / 5);
        time_all(&admin, &["status", "dlq"], &["/"], 50.0).await;
    }
}

async fn command(admin: &str, line: &str) {
    let arguments: Vec<_> = line.split(' ').chain(["--admin-url", admin]).collect();
    cli(&arguments).await.success();
}

async fn time_all(admin: &str, commands: &[&str], pages: &[&str], most_ms: f64) {
    for line in commands {
        let what = format!("hookline {line}");
        time(&what, most_ms, async || command(admin, line).await).await;
    }
    let login = http()
        .post(format!("{admin}/login"))
        .header("content-type", "application/x-www-form-urlencoded");
    let login = login
        .body(format!("name=bench&token={ADMIN_TOKEN}"))
        .send()
        .await
        .unwrap();
    let cookie = login.headers()["set-cookie"]
        .to_str()
        .unwrap()
        .split(';')
        .next()
        .unwrap();
    let root = login.headers()["location"].to_str().unwrap();
    let root = root.trim_end_matches('/');
    for page in pages {
        let get = || {
            http()
                .get(format!("{admin}{root}{page}"))
                .header("cookie", cookie)
                .send()
        };
        time(&format!("console {page}"), most_ms, async || {
            assert_eq!(get().await.unwrap().status(), 200)
        })
        .await;
    }
}

async fn time(what: &str, most_ms: f64, request: impl AsyncFn()) {
    let mut times = Vec::new();
    for _ in 0..3 {
        let start = Instant::now();
        request().await;
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    verdict(
        &format!("{what}, ms"),
        quantiles(times.into_iter(), [0.5])[0],
        Goal::AtMost(most_ms),
    );
}
