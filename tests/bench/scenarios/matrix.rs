//! One thing varied at a time, each against the first case.

use super::KB;
use crate::{
    Bench,
    load::Load,
    report::{Figure, Goal, verdict},
    rig::Case,
    sink::Manner,
};
use hookline_tests::{json, millis};

pub fn usual(bench: &Bench) -> Load {
    Load::new(bench.events(20_000), 10 * KB)
}

pub async fn vary(bench: &Bench, goal: Goal, cases: &[Case]) {
    let samples = bench.compare(cases).await;
    for (case, sample) in cases.iter().zip(&samples).skip(1) {
        let calls = |case: &Case, rate: f64| rate * case.targets as f64;
        let ratio = calls(case, sample[Figure::Rate]) / calls(&cases[0], samples[0][Figure::Rate]);
        verdict(
            &format!("calls a second, {} over {}", case.name, cases[0].name),
            ratio,
            goal,
        );
    }
}

pub async fn rules(bench: &Bench) {
    let rules = json!({
        "filter": r#"body.financial_status == "paid""#,
        "transform": r#"{"serial": body.serial, "ref": body.id, "total": body.total_price, "skus": body.line_items.map(line, line.sku)}"#,
    });
    let cases = [
        Case::new("plain", usual(bench)),
        Case::new("filter and transform", usual(bench)).with(rules),
        Case::new("PerEntity", usual(bench)).with(json!({"ordering": "PerEntity"})),
    ];
    vary(bench, Goal::AtLeast(0.6), &cases).await;
}

pub async fn safeguards(bench: &Bench) {
    let cases = [
        ("plain", json!({})),
        ("LatestWins", json!({"ordering": "LatestWins"})),
        ("onlyIfChanged", json!({"onlyIfChanged": ["body.serial"]})),
        ("own key", json!({"idempotencyKey": "body.serial"})),
        (
            "own key, Skip",
            json!({"idempotencyKey": "body.serial", "repeatPolicy": "Skip"}),
        ),
        (
            "rateLimit",
            json!({"rateLimit": {"requests": 100_000, "per": "1s"}}),
        ),
        (
            "budget",
            json!({"budget": {"cost": "body.total_price", "limit": "1000000000", "per": "24h"}}),
        ),
        (
            "holdIf",
            json!({"holdIf": "double(body.total_price) > 1000.0"}),
        ),
    ];
    let case = |(name, settings)| Case::new(name, usual(bench)).with(settings);
    vary(bench, Goal::None, &cases.map(case)).await;
}

pub async fn sizes(bench: &Bench) {
    let sizes = [
        ("10 KB", 10 * KB, 20_000),
        ("100 B", 100, 40_000),
        ("100 KB", 100 * KB, 3000),
        ("1 MB", 1000 * KB, 400),
        ("5 MB", 5000 * KB, 100),
    ];
    vary(
        bench,
        Goal::None,
        &sizes.map(|(name, bytes, events)| Case::new(name, Load::new(bench.events(events), bytes))),
    )
    .await;
}

pub async fn targets(bench: &Bench) {
    let case = |(targets, events)| Case {
        targets,
        ..Case::new(
            format!("to {targets}"),
            Load::new(bench.events(events), 10 * KB),
        )
    };
    vary(
        bench,
        Goal::None,
        &[(1, 20_000), (8, 5000), (64, 1000)].map(case),
    )
    .await;
}

pub async fn shops(bench: &Bench) {
    let case = |shops| {
        Case::new(
            format!("from {shops}"),
            Load {
                shops: 0..shops,
                ..usual(bench)
            },
        )
    };
    vary(bench, Goal::None, &[1, 500, 5000].map(case)).await;
}

pub async fn hot_entity(bench: &Bench) {
    let hot = |events| Load {
        entities: Some(1),
        events: bench.events(events),
        ..usual(bench)
    };
    let cases = [
        Case::new("many entities", usual(bench)),
        Case::new("one entity", hot(20_000)),
        Case::new("one entity, PerEntity", hot(2000)).with(json!({"ordering": "PerEntity"})),
    ];
    vary(bench, Goal::None, &cases).await;
}

pub async fn connections(bench: &Bench) {
    let case = |(connections, events)| {
        Case::new(
            format!("on {connections}"),
            Load {
                connections,
                ..Load::new(bench.events(events), 10 * KB)
            },
        )
    };
    vary(
        bench,
        Goal::None,
        &[(128, 20_000), (1, 3000), (1000, 20_000)].map(case),
    )
    .await;
}

pub async fn secure(bench: &Bench) {
    let signed = json!({"signingSecretRefs": [{"name": "target", "key": "signing"}]});
    let cases = [
        Case::new("plain", usual(bench)),
        Case {
            tls: true,
            ..Case::new("TLS", usual(bench))
        },
        Case::new("signed", usual(bench)).with(signed),
    ];
    vary(bench, Goal::None, &cases).await;
}

pub async fn slow(bench: &Bench) {
    let manner = Manner {
        delay: millis(500),
        ..Manner::default()
    };
    let samples = bench
        .compare(&[Case {
            manner,
            ..Case::new("500 ms", Load::new(bench.events(5120), 10 * KB))
        }])
        .await;
    verdict(
        "share of what 256 calls at once allow",
        samples[0][Figure::Rate] / (256.0 / manner.delay.as_secs_f64()),
        Goal::None,
    );
}

pub async fn duplicates(bench: &Bench) {
    let case = |duplicate_percent| {
        Case::new(
            format!("{duplicate_percent}% twice"),
            Load {
                duplicate_percent,
                ..usual(bench)
            },
        )
    };
    vary(bench, Goal::None, &[0, 30].map(case)).await;
}

pub async fn failing(bench: &Bench) {
    // With the default delays, the unluckiest event's backoff would be all that is measured.
    let retry = json!({"retry": {"initialDelay": "50ms", "maxDelay": "100ms"}});
    let manner = Manner {
        failing: 0.2,
        ..Manner::default()
    };
    let cases = [
        Case::new("healthy", usual(bench)),
        Case {
            manner,
            ..Case::new("failing", usual(bench)).with(retry)
        },
    ];
    vary(bench, Goal::None, &cases).await;
}
