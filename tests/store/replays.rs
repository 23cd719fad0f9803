//! A replay's entries, and the steps that its leader records.

use crate::rig::Rig;
use crate::worker::{Worker, ids, new_orders};
use hookline_schedule::Queue;
use hookline_store::{Advance, NewReplay, Phase, Selection, Selector, Tally};
use hookline_tests::*;

fn replayed_orders() -> Queue {
    Queue {
        is_replay: true,
        ..new_orders()
    }
}

fn of_dead_letters(name: &str) -> Selection {
    Selection {
        name: name.into(),
        selector: Selector::default(),
        to_target: None,
        new_key: false,
    }
}

/// With dead letters of orders 1 to 3.
async fn with_dead_letters() -> (Rig, Worker) {
    let rig = Rig::new().await;
    rig.orders(1..=3).await;
    let mut worker = Worker::start(&rig, 1).await;
    worker.call(&[422, 422, 422]).await;
    rig.pass(seconds(1));
    (rig, worker)
}

/// Creates and starts a replay of all dead letters, and gives its id.
async fn start(rig: &Rig, name: &str, uid: &str) -> i64 {
    let new = NewReplay {
        uid: uid.into(),
        selection: of_dead_letters(name),
        dry_run: false,
        canary_count: 0,
        max_failure_percent: 100,
        pace: None,
        suspended: false,
        author: Default::default(),
        reason: None,
    };
    rig.create_replay(&new).await.unwrap();
    let id = rig.replay(uid).await.unwrap().unwrap().id;
    rig.start_replay(id, &new.selection.selector, &[], &[])
        .await
        .unwrap();
    rig.pass(seconds(1));
    id
}

async fn tally(rig: &Rig, id: i64) -> Tally {
    rig.tally_replay(id).await.unwrap()
}

/// Gives the events whose deliveries it opened.
async fn advance(rig: &Rig, seen: &Tally, room: u64) -> Vec<i64> {
    let advance = Advance {
        phase: Phase::Running,
        room,
        paced_from: None,
    };
    let opened = rig.advance_replay(seen, &advance).await.unwrap();
    opened.into_iter().map(|(event_id, _)| event_id).collect()
}

async fn statuses(rig: &Rig) -> Value {
    rig.values("SELECT status FROM dead_letter ORDER BY event_id")
        .await
}

#[tokio::test]
async fn a_replay_resolves_what_it_delivers_and_returns_what_fails_again() {
    let (rig, mut worker) = with_dead_letters().await;
    let id = start(&rig, "fix", "a").await;
    assert_eq!(advance(&rig, &tally(&rig, id).await, 2).await, [1, 2]);
    let expected = json!(["replaying", "replaying", "pending_review"]);
    assert_eq!(statuses(&rig).await, expected);

    let claim = worker.claim_from(replayed_orders(), 9).await;
    assert_eq!(claim.parcels[0].replay.as_deref(), Some("fix"));
    let reports = [worker.answered(1, 200), worker.answered(2, 422)];
    worker.settle(&reports).await;
    let seen = tally(&rig, id).await;
    assert_eq!((seen.succeeded, seen.failed, seen.in_flight), (1, 1, 0));

    rig.end_replay(&seen, Some("too many"), &[]).await.unwrap();
    let expected = json!(["resolved", "pending_review", "pending_review"]);
    assert_eq!(statuses(&rig).await, expected);
    let replay = rig.replay("a").await.unwrap().unwrap();
    assert_eq!(replay.phase, Phase::Failed);
    assert_eq!(replay.finished_at, Some(rig.now()));
    assert!(rig.active_replays().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_step_from_a_leader_that_is_out_of_date_does_nothing() {
    let (rig, _) = with_dead_letters().await;
    let id = start(&rig, "fix", "a").await;
    let seen = tally(&rig, id).await;
    assert_eq!(advance(&rig, &seen, 1).await, [1]);
    assert!(advance(&rig, &seen, 1).await.is_empty());
    rig.end_replay(&seen, None, &[]).await.unwrap();
    assert_eq!(tally(&rig, id).await.phase, Phase::Running);
}

#[tokio::test]
async fn replays_that_overlap_send_each_entry_once() {
    let (rig, _) = with_dead_letters().await;
    let first = start(&rig, "one", "a").await;
    let second = start(&rig, "other", "b").await;
    assert_eq!(advance(&rig, &tally(&rig, first).await, 2).await, [1, 2]);
    assert_eq!(advance(&rig, &tally(&rig, second).await, 2).await, [3]);
    assert_eq!(tally(&rig, second).await.skipped, 2);
}

#[tokio::test]
async fn a_suspension_takes_back_what_is_queued_and_leaves_calls_in_flight() {
    let (rig, mut worker) = with_dead_letters().await;
    let id = start(&rig, "fix", "a").await;
    advance(&rig, &tally(&rig, id).await, 3).await;
    assert_eq!(ids(&worker.claim_from(replayed_orders(), 1).await), [1]);

    rig.suspend_replay("a", true).await.unwrap();
    let seen = tally(&rig, id).await;
    assert_eq!(seen.in_flight, 1);
    assert!(advance(&rig, &seen, 3).await.is_empty());
    rig.suspend_replay("a", false).await.unwrap();
    assert_eq!(advance(&rig, &tally(&rig, id).await, 3).await, [2, 3]);
}

#[tokio::test]
async fn a_replay_stops_when_its_resource_is_gone_unless_it_never_had_one() {
    let (rig, _) = with_dead_letters().await;
    for uid in ["kept", "gone", "direct-1"] {
        start(&rig, uid, uid).await;
    }
    rig.stop_replays_except(&["kept".into()]).await.unwrap();
    let over = "SELECT uid FROM replay WHERE finished_at IS NOT NULL";
    assert_eq!(rig.values(over).await, json!(["gone"]));

    let alice = hookline_store::Author::claiming("alice");
    assert!(rig.steer_replay("direct-1", "stop", &alice).await.unwrap());
    assert!(!rig.steer_replay("direct-1", "stop", &alice).await.unwrap());
    let progress = rig.progress("direct-1").await.unwrap().unwrap();
    assert_eq!(progress.finished_at, Some(rig.now()));
}

#[tokio::test]
async fn a_preview_counts_the_selection_and_changes_nothing() {
    let (rig, _) = with_dead_letters().await;
    let selection = of_dead_letters("fix");
    let survey = rig.survey_replay(&selection, &[], 2).await.unwrap();
    assert_eq!((survey.as_of, survey.counts[0].count), (rig.now(), 3));
    let prospects = rig.prospects(&selection, &survey.first).await.unwrap();
    let bodies = Vec::from_iter(prospects.iter().map(|it| &it.parcel.body));
    assert_eq!(bodies, [r#"{"id":1}"#, r#"{"id":2}"#]);
    assert_eq!(rig.db.count("delivery").await, 0);
}
