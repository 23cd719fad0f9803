//! Postgres as people run it: some way off, replicated, and with long reports or dumps beside it.

use super::KB;
use super::matrix::{usual, vary};
use crate::{
    Bench,
    load::Load,
    report::{self, Figure, Goal, verdict},
    rig::{Case, Rig},
};
use hookline_tests::millis;

const DEFAULT_CONCURRENCY: usize = 32;

pub async fn distance(bench: &Bench) {
    let case = |delay| Case {
        concurrency: DEFAULT_CONCURRENCY,
        distance: Some(millis(delay)),
        ..Case::new(format!("{delay} ms away"), usual(bench))
    };
    vary(bench, Goal::AtLeast(0.6), &[0, 5, 10].map(case)).await;
}

pub async fn standby(bench: &Bench) {
    let case = |(name, has_standby)| Case {
        has_standby,
        ..Case::new(name, usual(bench))
    };
    let cases = [("alone", false), ("with a standby", true)].map(case);
    vary(bench, Goal::None, &cases).await;
}

/// No vacuum can remove a row that the snapshot sees, so finished work piles up in the indexes.
pub async fn snapshot(bench: &Bench) {
    const SIXTHS: [&str; 6] = ["first", "second", "third", "fourth", "fifth", "last"];
    let load = Load::new(bench.events(120_000), KB).at(200.0);
    let mut rig = Rig::start(&Case::new("", Load::new(1000, KB))).await;
    let mut holder = rig.postgres.connect().await;
    let begin = sqlx::raw_sql("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    begin.execute(&mut holder).await.unwrap();

    let mut samples = Vec::new();
    for _ in SIXTHS {
        let sample = rig.measure(&load).await;
        bench.check(sample.is_sound());
        samples.push(sample);
    }
    report::table(&SIXTHS, &samples);
    for (what, figure) in [
        ("median", Figure::Median),
        ("Postgres's CPU", Figure::PostgresCpu),
    ] {
        let growth = samples[5][figure] / samples[0][figure];
        verdict(
            &format!("{what}, last sixth over the first"),
            growth,
            Goal::None,
        );
    }
}
