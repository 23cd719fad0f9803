//! An outage costs no event its attempts, and an event that is at fault runs out of them.

use crate::history::Scope;
use crate::run::simulate;
use crate::spec::{ERP, Spec};
use crate::traffic::{Event, TOPICS};
use crate::world::{Answer, Victims};
use hookline_store::Phase;
use hookline_tests::{json, seconds};
use std::{iter::repeat_n, time::Duration};

fn most_events_fail(count: u64, spec: Spec, limit: Duration) {
    simulate(1, spec, async |sim| {
        let bad = Victims::Events(70);
        sim.ail(Scope::all(ERP), bad, Answer::Status(500));
        let ids = sim.trickle(count, 50, |_| Event::of(1)).await;
        let (bad_ids, good_ids): (Vec<_>, Vec<_>) =
            ids.into_iter().partition(|id| bad.include(*id));
        sim.pass(seconds(5)).await;
        sim.waits(ERP, &good_ids).assert_in_time("the good 30%");
        sim.drain(limit).await;
        assert_eq!(sim.dead_letters(), bad_ids.len());
    });
}

#[test]
fn good_events_pass_while_most_fail_and_the_bad_end_as_dead_letters() {
    most_events_fail(
        400,
        Spec::erp(json!({"retry": {"maxAttempts": 4}})),
        seconds(60),
    );
}

#[test]
#[ignore = "make soak runs it"]
fn large_share_of_failures_on_default_settings() {
    most_events_fail(3000, Spec::erp(json!({})), seconds(3 * 3600));
}

/// Each shop has `each` events waiting, in three topics if there are that many.
fn outage(shops: u64, each: u64, answer: Answer) {
    simulate(
        1,
        Spec::erp(json!({"retry": {"maxAttempts": 3}})),
        async |sim| {
            sim.ail(Scope::all(ERP), Victims::All, answer);
            let events =
                (0..each * shops).map(|n| Event::of(1 + n / each).topic(TOPICS[n as usize % 3]));
            sim.send(events).await;
            sim.pass(seconds(35)).await;
            let at_first = sim.calls();
            sim.pass(seconds(20)).await;
            sim.restart(true);
            sim.pass(seconds(20)).await;
            let rate = (sim.calls() - at_first) as f64 / 40.0;
            sim.heal();
            let healed_at = sim.now();
            sim.drain(seconds(120)).await;
            let took = sim.now() - healed_at;
            println!(
                "{shops} shops get {answer:?}: {at_first} calls in 35 s, then {rate} a second; drained in {took:?}"
            );
            // Those that two workers make at once, and 70 probes.
            assert!(at_first < 260, "{at_first} calls at first");
            assert!(rate <= 2.1, "{rate} calls a second");
            assert_eq!(sim.dead_letters(), 0);
        },
    );
}

#[test]
fn an_outage_gets_two_calls_a_second_and_drains_by_itself() {
    outage(20, 18, Answer::Status(503));
    outage(150, 2, Answer::Refused);
}

#[test]
#[ignore = "make soak runs it"]
fn large_outage() {
    let wait = Answer::RetryAfter(seconds(20));
    for answer in [
        Answer::Status(503),
        Answer::Refused,
        Answer::Hangs,
        Answer::Status(401),
        wait,
    ] {
        outage(5000, 2, answer);
    }
}

#[test]
#[ignore = "make soak runs it"]
fn large_outage_of_ten_thousand_shops() {
    outage(10_000, 2, Answer::Status(503));
}

/// Shops come one after another, so at first each may be the healthy one.
#[test]
#[ignore = "make soak runs it"]
fn large_outage_that_shops_join() {
    simulate(1, Spec::erp(json!({})), async |sim| {
        sim.ail(Scope::all(ERP), Victims::All, Answer::Status(503));
        for second in 0..50 {
            sim.send((1..=100).map(|n| Event::of(100 * second + n)))
                .await;
            sim.pass(seconds(1)).await;
        }
        let at_first = sim.calls();
        sim.pass(seconds(20)).await;
        let rate = (sim.calls() - at_first) as f64 / 20.0;
        println!("5000 shops join an outage: {at_first} calls in 50 s, then {rate} a second");
        assert!(at_first <= 1100 && rate <= 2.1);
        sim.heal();
        sim.drain(seconds(120)).await;
        assert_eq!(sim.dead_letters(), 0);
    });
}

#[test]
fn six_seconds_of_404_after_an_outage_make_no_dead_letter() {
    simulate(1, Spec::erp(json!({})), async |sim| {
        sim.ail(Scope::all(ERP), Victims::All, Answer::Refused);
        sim.send_many(2000, Event::of(1)).await;
        sim.pass(seconds(10)).await;
        sim.heal();
        sim.ail(Scope::all(ERP), Victims::All, Answer::Status(404));
        sim.pass(seconds(6)).await;
        sim.heal();
        sim.drain(seconds(30)).await;
        assert_eq!(sim.dead_letters(), 0);
    });
}

#[test]
fn events_wait_in_order_for_a_new_token() {
    simulate(
        1,
        Spec::erp(json!({"ordering": "PerEntity"})),
        async |sim| {
            sim.ail(Scope::all(ERP), Victims::All, Answer::Status(401));
            sim.trickle(8, 500, |n| Event::of(1).order(n % 4)).await;
            sim.pass(seconds(60)).await;
            sim.heal();
            sim.drain(seconds(120)).await;
            assert_eq!(sim.dead_letters(), 0);
        },
    );
}

#[test]
fn repeats_that_never_call_do_not_keep_a_target_paused() {
    let settings = json!({
        "idempotencyKey": "body.key",
        "repeatPolicy": "Skip",
        "circuitBreaker": {"cooldown": "100ms"},
    });
    simulate(1, Spec::erp(settings), async |sim| {
        sim.world.weather().postgres_distance = 5;
        sim.ail(Scope::all(ERP), Victims::All, Answer::Status(503));
        let event = |n| Event::of(1).order(n / 3).topic(TOPICS[n as usize % 3]);
        sim.trickle(120, 50, event).await;
        sim.pass(seconds(5)).await;
        sim.heal();
        sim.drain(seconds(30)).await;
        assert_eq!(
            sim.db.count("hookline.outcome WHERE state = 'delivered'"),
            40
        );
    });
}

#[test]
fn a_probe_that_makes_no_call_leaves_its_time_to_the_next() {
    simulate(1, Spec::erp(json!({"filter": "!body.test"})), async |sim| {
        sim.ail(Scope::all(ERP), Victims::All, Answer::Status(503));
        sim.send_many(10, Event::of(1)).await;
        sim.pass(seconds(5)).await;
        sim.heal();
        let filtered = Event {
            is_test: true,
            ..Event::of(1)
        };
        let ids = sim
            .send(repeat_n(filtered, 100).chain([Event::of(1)]))
            .await;
        sim.pass(seconds(6)).await;
        sim.waits(ERP, &ids[100..])
            .assert_in_time("behind 100 probes that make no call");
    });
}

#[test]
fn a_canary_behind_a_pause_gets_a_prompt_verdict() {
    simulate(1, Spec::erp(json!({})), async |sim| {
        sim.ail(Scope::all(ERP), Victims::All, Answer::Status(422));
        sim.send_many(10, Event::of(1)).await;
        sim.drain(seconds(5)).await;
        sim.heal();
        sim.ail(Scope::all(ERP), Victims::All, Answer::Status(500));
        sim.send_many(500, Event::of(1)).await;
        sim.pass(seconds(5)).await;
        let replay = sim.replay(json!({})).await;
        sim.pass(seconds(100)).await;
        assert_eq!(sim.progress(&replay).await.phase, Phase::Failed);
    });
}

#[test]
fn an_event_that_kills_its_worker_ends_as_the_only_dead_letter() {
    simulate(1, Spec::erp(json!({"timeout": "5s"})), async |sim| {
        let ids = sim.send_many(30, Event::of(1)).await;
        sim.ail(
            Scope::all(ERP),
            Victims::Between(ids[9], ids[9]),
            Answer::KillsWorker,
        );
        sim.drain(seconds(600)).await;
        let dead = sim
            .db
            .rows::<(i64, String)>("SELECT event_id, reason FROM hookline.dead_letter");
        assert_eq!(dead, [(ids[9], "WorkerLost".into())]);
    });
}

#[test]
fn a_new_spec_that_repairs_nothing_spends_no_more_than_an_attempt() {
    simulate(
        1,
        Spec::erp(json!({"retry": {"maxAttempts": 4}})),
        async |sim| {
            sim.ail(Scope::all(ERP), Victims::All, Answer::Status(503));
            sim.send_many(8, Event::of(1)).await;
            sim.pass(seconds(5)).await;
            sim.change(ERP, json!({"timeout": "7s"}));
            sim.pass(seconds(100)).await;
            assert_eq!(sim.dead_letters(), 0);
        },
    );
}

#[test]
fn a_replay_waits_out_an_outage_that_live_events_show() {
    simulate(1, Spec::erp(json!({})), async |sim| {
        sim.send_many(300, Event::of(1)).await;
        sim.drain(seconds(10)).await;
        sim.ail(Scope::all(ERP), Victims::All, Answer::Slow(seconds(1)));
        let replay = sim
            .replay(json!({"selector": {"state": "Delivered"}}))
            .await;
        sim.pass(seconds(7)).await;
        sim.heal();
        sim.ail(Scope::all(ERP), Victims::All, Answer::Status(503));
        sim.pass(seconds(1)).await;
        sim.send((0..60).map(|n| Event::of(2 + n).topic(TOPICS[n as usize % 3])))
            .await;
        sim.pass(seconds(40)).await;
        sim.heal();
        sim.drain(seconds(120)).await;
        sim.pass(seconds(5)).await;
        assert_eq!(sim.progress(&replay).await.phase, Phase::Complete);
    });
}
