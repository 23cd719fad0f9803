//! The rate to a target that takes batches, beside that to a plain one.

use super::KB;
use crate::{
    Bench,
    load::Load,
    report::{Figure, Goal, verdict},
    rig::Case,
};
use hookline_tests::json;

const MAX_EVENTS: usize = 500;

pub async fn batches(bench: &Bench) {
    // A last batch that is not full would add its maxWait to the time.
    let many = Load::new(bench.events(40_000).next_multiple_of(MAX_EVENTS), KB);
    let hot = Load {
        entities: Some(1),
        ..many.clone()
    };
    let batch = json!({"maxEvents": MAX_EVENTS});
    let cases = [
        Case::new("plain", many.clone()),
        Case::new("batches", many).with(json!({"batch": batch})),
        Case::new("one entity, PerEntity", hot)
            .with(json!({"batch": batch, "ordering": "PerEntity"})),
    ];
    let medians = bench.compare(&cases).await;
    let over_plain = |case: usize| medians[case][Figure::Rate] / medians[0][Figure::Rate];
    verdict("batches over plain", over_plain(1), Goal::AtLeast(1.0));
    verdict("one entity over plain", over_plain(2), Goal::AtLeast(0.5));
}
