//! The failures that workers share, and their probes.

use crate::rig::{Rig, START, hours};
use crate::worker::{Worker, ids, new_orders};
use hookline_schedule::{Plan, Probe, Scope, Streak};
use hookline_tests::*;

fn shop() -> Scope {
    Scope::account(&SHOP.into())
}

async fn add_failures(worker: &mut Worker, rig: &Rig, scope: Scope, failures: u32) {
    let streak = Streak {
        scope: scope.clone(),
        since: Some(rig.now()),
        failed_at: Some(rig.now()),
        paused_at: Some(rig.now()),
        failures,
        ..Streak::default()
    };
    worker.streak_changes.added.insert(scope, streak);
    worker.settle(&[]).await;
}

async fn only_streak(rig: &Rig) -> Streak {
    let [streak] = rig.streaks("erp").await.unwrap().try_into().unwrap();
    streak
}

#[tokio::test]
async fn the_failures_of_all_workers_add_up_until_one_success_ends_them() {
    let rig = Rig::new().await;
    let mut first = Worker::start(&rig, 1).await;
    let mut second = Worker::start(&rig, 2).await;
    add_failures(&mut first, &rig, shop(), 2).await;
    rig.pass(seconds(5));
    add_failures(&mut second, &rig, shop(), 3).await;
    let streak = only_streak(&rig).await;
    assert_eq!(streak.failures, 5);
    assert_eq!(
        (streak.since, streak.failed_at),
        (Some(START), Some(rig.now()))
    );

    let ended = Streak {
        scope: shop(),
        ..Streak::default()
    };
    first.streak_changes.ended.insert(shop(), ended.clone());
    first.settle(&[]).await;
    assert_eq!(second.settle(&[]).await.state.streaks, [ended]);
}

#[tokio::test]
async fn a_retry_after_outlasts_a_success_that_is_recorded_with_it() {
    let rig = Rig::new().await;
    let mut worker = Worker::start(&rig, 1).await;
    // The first makes the row, and the second changes it.
    for wait in [20, 40] {
        let ended = Streak {
            retry_after: Some(START + seconds(wait)),
            ..Streak::of(shop())
        };
        worker.streak_changes.ended.insert(shop(), ended.clone());
        worker.settle(&[]).await;
        assert_eq!(only_streak(&rig).await, ended);
    }
}

#[tokio::test]
async fn a_worker_learns_of_more_streaks_than_fit_in_one_answer() {
    let rig = Rig::new().await;
    let mut worker = Worker::start(&rig, 1).await;
    for n in 0..40 {
        let scope = Scope::account(&format!("shop {n}").into());
        add_failures(&mut worker, &rig, scope, 1).await;
    }
    assert_eq!(worker.settle(&[]).await.state.streaks.len(), 40);
}

#[tokio::test]
async fn a_new_pause_refuses_plans_that_were_made_before_it() {
    let rig = Rig::new().await;
    rig.orders([1]).await;
    let mut first = Worker::start(&rig, 1).await;
    let mut second = Worker::start(&rig, 2).await;
    first.streak_changes.changes_pauses = true;
    add_failures(&mut first, &rig, shop(), 5).await;
    let refused = second.claim_from(new_orders(), 1).await;
    assert!(refused.found.is_empty());
    assert_eq!(refused.state.streaks[0].paused_at, Some(START));
}

#[tokio::test]
async fn probes_take_the_newest_event_and_keep_their_gap_across_workers() {
    let rig = Rig::new().await;
    for id in 1..=3 {
        rig.pass(seconds(1));
        rig.orders([id]).await;
    }
    let probe = async |id| {
        let mut worker = Worker::start(&rig, id).await;
        let (scope, gap) = (shop(), millis(500));
        let plan = Plan {
            probe: Some(Probe { scope, gap }),
            ..worker.plan(new_orders(), 1)
        };
        ids(&worker.exchange(&[], &plan).await)
    };
    assert_eq!(probe(1).await, [3]);
    rig.pass(millis(499));
    assert!(probe(2).await.is_empty());
    rig.pass(millis(1));
    assert_eq!(probe(2).await, [2]);
    assert_eq!(only_streak(&rig).await.probed_at, Some(rig.now()));
}

#[tokio::test]
async fn an_idle_streak_ends_only_when_it_has_no_work_left() {
    let rig = Rig::new().await;
    rig.orders([1]).await;
    let mut worker = Worker::start(&rig, 1).await;
    add_failures(&mut worker, &rig, shop(), 1).await;
    let tidy = async || rig.end_idle_streaks("erp", seconds(60)).await.unwrap();
    rig.pass(seconds(61));
    tidy().await;
    assert_eq!(only_streak(&rig).await.since, Some(START));

    worker.call(&[422]).await;
    tidy().await;
    assert_eq!(only_streak(&rig).await.since, None);
    rig.pass(hours(2));
    tidy().await;
    assert!(rig.streaks("erp").await.unwrap().is_empty());
}
