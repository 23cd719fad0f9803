//! The plain path, beside other gateways.

use super::KB;
use crate::{
    Bench,
    load::Load,
    report::{Figure, Goal, Sample, verdict},
    rig::{Case, Gateway, Rig},
};
use hookline_tests::seconds;
use tokio::time::sleep;

/// Runs a load through every gateway. Returns Hookline's sample, and then the others'.
async fn race(bench: &Bench, label: &str, load: Load) -> (Sample, Vec<(Gateway, Sample)>) {
    let case = |gateway: Gateway| {
        // Flat out, qhook would take ten times as long as the others. It also does best in short runs.
        let divisor = if matches!(gateway, Gateway::Qhook(_)) && load.rate.is_none() {
            8
        } else {
            1
        };
        let case = Case::new(
            format!("{label} {}", gateway.name()),
            Load {
                events: load.events / divisor,
                ..load.clone()
            },
        );
        Case { gateway, ..case }
    };
    let cases: Vec<_> = bench.gateways().into_iter().map(case).collect();
    let mut results = bench
        .gateways()
        .into_iter()
        .zip(bench.compare(&cases).await);
    (results.next().unwrap().1, results.collect())
}

pub async fn rate(bench: &Bench) {
    for (label, events, bytes) in [("1 KB", 50_000, KB), ("10 KB", 30_000, 10 * KB)] {
        let (ours, others) = race(bench, label, Load::new(bench.events(events), bytes)).await;
        for (gateway, theirs) in others {
            let goal = match gateway {
                Gateway::Relay(_) => Goal::AtLeast(0.85),
                Gateway::Qhook(_) => Goal::AtLeast(15.0),
                _ => Goal::None,
            };
            verdict(
                &format!("rate over {}", gateway.name()),
                ours[Figure::Rate] / theirs[Figure::Rate],
                goal,
            );
        }
        verdict("peak memory, MiB", ours[Figure::Memory], Goal::AtMost(64.0));
    }
}

pub async fn latency(bench: &Bench) {
    let (ours, others) = race(
        bench,
        "10 KB",
        Load::new(bench.events(2000), 10 * KB).at(200.0),
    )
    .await;
    for (gateway, theirs) in others {
        let goal = if matches!(gateway, Gateway::Relay(_)) {
            Goal::AtMost(1.5)
        } else {
            Goal::None
        };
        for (what, figure) in [("median", Figure::Median), ("p99", Figure::P99)] {
            verdict(
                &format!("{what} over {}", gateway.name()),
                ours[figure] / theirs[figure],
                goal,
            );
        }
    }
}

pub async fn half(bench: &Bench) {
    let load = Load::new(bench.events(20_000), 10 * KB);
    let top = bench.compare(&[Case::new("flat out", load.clone())]).await[0][Figure::Rate];
    let half = bench
        .compare(&[Case::new("at half", load.at(top / 2.0))])
        .await;
    verdict(
        "p99 of the answer, ms",
        half[0][Figure::AnswerP99],
        Goal::AtMost(50.0),
    );
}

pub async fn idle(bench: &Bench) {
    let span = seconds(30).mul_f64(bench.scale).max(seconds(1));
    let rig = Rig::start(&Case::new("idle", Load::new(1000, KB))).await;
    sleep(span / 6).await;
    let before = rig.cpu();
    sleep(span).await;
    let after = rig.cpu();
    let percent = |index: usize| (after[index] - before[index]) * 100.0 / span.as_secs_f64();
    for (index, who) in ["Hookline", "Postgres", "NATS"].into_iter().enumerate() {
        verdict(&format!("{who}, % of a core"), percent(index), Goal::None);
    }
    verdict("together", (0..3).map(percent).sum(), Goal::AtMost(1.0));
}
