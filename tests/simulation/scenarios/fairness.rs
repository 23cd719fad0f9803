//! What fails holds up nothing else.

use crate::history::Scope;
use crate::run::simulate;
use crate::sim::Sim;
use crate::spec::{ERP, Spec};
use crate::traffic::{Event, NO_SHOP, TOPICS};
use crate::world::{Answer, HintWeather, Victims};
use hookline_store::Phase;
use hookline_tests::{json, millis, seconds};

const FAILURES: [Answer; 6] = [
    Answer::Status(500),
    Answer::Status(401),
    Answer::Status(404),
    Answer::RetryAfter(std::time::Duration::from_secs(20)),
    Answer::Hangs,
    Answer::Reset,
];

/// Healthy events arrive for `time` seconds, and go on just after all workers have crashed.
async fn healthy_events_pass(sim: &mut Sim, what: &str, time: u64, event: impl Fn(u64) -> Event) {
    let mut ids = sim.trickle(2 * time, 499, &event).await;
    sim.restart(true);
    ids.extend(sim.trickle(20, 499, &event).await);
    sim.pass(seconds(5)).await;
    sim.waits(ERP, &ids).assert_prompt(what);
}

/// Long enough for calls that hang to time out.
fn time_for(answer: Answer) -> u64 {
    if answer == Answer::Hangs { 35 } else { 8 }
}

fn one_shop_fails(backlog: usize, answers: &[Answer]) {
    for &answer in answers {
        simulate(1, Spec::erp(json!({})), async |sim| {
            sim.ail(Scope::all(ERP).shop(1), Victims::All, answer);
            let events = (0..backlog).map(|n| Event::of(1).topic(TOPICS[n % 3]));
            sim.send(events).await;
            let what = format!("{backlog} of a shop get {answer:?}");
            healthy_events_pass(sim, &what, time_for(answer), |n| Event::of(2 + n % 5)).await;
            assert_eq!(sim.dead_letters(), 0);
        });
    }
}

fn one_topic_fails(backlog: u64, shops: &[u64], answers: &[Answer]) {
    for &answer in answers {
        simulate(1, Spec::erp(json!({})), async |sim| {
            let shop = |n: u64| shops[n as usize % shops.len()];
            sim.ail(Scope::all(ERP).topic(TOPICS[1]), Victims::All, answer);
            sim.send((0..backlog).map(|n| Event::of(shop(n)).topic(TOPICS[1])))
                .await;
            let what = format!(
                "{backlog} of a topic in {} shops get {answer:?}",
                shops.len()
            );
            // A shop that has drawn a Retry-After waits with all its topics.
            let is_told_to_wait = matches!(answer, Answer::RetryAfter(_)) && shops != [NO_SHOP];
            let healthy = |n| {
                Event::of(if is_told_to_wait {
                    100_000 + n
                } else {
                    shop(n)
                })
            };
            healthy_events_pass(sim, &what, time_for(answer), healthy).await;
            assert_eq!(sim.dead_letters(), 0);
        });
    }
}

fn a_replay_fails(backlog: usize, answers: &[Answer]) {
    for &answer in answers {
        simulate(1, Spec::erp(json!({})), async |sim| {
            sim.ail(Scope::all(ERP), Victims::All, Answer::Status(422));
            let ids = sim.send_many(backlog, Event::of(1)).await;
            sim.drain(seconds(600)).await;
            sim.heal();
            sim.ail(
                Scope::all(ERP),
                Victims::Between(ids[0], ids[backlog - 1]),
                answer,
            );
            sim.replay(json!({"canaryCount": 0, "maxFailurePercent": 100}))
                .await;
            let shop = if matches!(answer, Answer::RetryAfter(_)) {
                2
            } else {
                1
            };
            let what = format!("a replay of {backlog} gets {answer:?}");
            healthy_events_pass(sim, &what, time_for(answer), |_| Event::of(shop)).await;
            assert!(
                sim.world
                    .history()
                    .calls
                    .iter()
                    .any(|it| it.replay.is_some())
            );
        });
    }
}

#[test]
fn a_failing_shop_holds_up_no_other() {
    let answers = [Answer::Status(500), Answer::Status(401), Answer::Hangs];
    one_shop_fails(1000, &answers);
}

#[test]
fn a_failing_topic_holds_up_no_other() {
    one_topic_fails(
        1000,
        &Vec::from_iter(1..=20),
        &[Answer::Status(500), Answer::Hangs],
    );
    one_topic_fails(1000, &[NO_SHOP], &[Answer::Status(500)]);
}

#[test]
fn a_failing_replay_holds_up_no_live_event() {
    a_replay_fails(300, &[Answer::Status(500), Answer::Hangs]);
}

#[test]
fn without_hints_a_new_event_is_still_the_best_probe() {
    simulate(1, Spec::erp(json!({})), async |sim| {
        sim.world.weather().hints = HintWeather::Down;
        for shop in 1..=400 {
            sim.ail(
                Scope::all(ERP).shop(shop),
                Victims::All,
                Answer::Status(401),
            );
        }
        sim.send((1..=400).map(Event::of)).await;
        sim.pass(seconds(2)).await;
        let ids = sim.send([Event::of(999)]).await;
        sim.pass(seconds(6)).await;
        sim.waits(ERP, &ids)
            .assert_in_time("amid 400 failing shops");
    });
}

/// The tokens of 500 shops expire together, which pauses their topic. Each second one more of them
/// sends its first event since. A healthy shop that no worker has seen is called all the same.
fn a_new_shop_wins_a_probe(have_succeeded: bool) {
    simulate(1, Spec::erp(json!({})), async |sim| {
        if have_succeeded {
            sim.send((1..=500).map(Event::of)).await;
            sim.drain(seconds(10)).await;
        }
        let failing = (1..=500).map(|shop| Scope::all(ERP).shop(shop));
        failing.for_each(|shop| sim.ail(shop, Victims::All, Answer::Status(401)));
        sim.pass(seconds(3)).await;
        sim.send((1..=450).map(Event::of)).await;
        let mut ids = Vec::new();
        for second in 0..15 {
            sim.send((0..20).map(|n| Event::of(1 + (20 * second + n) % 450)))
                .await;
            sim.send([Event::of(451 + second)]).await;
            sim.pass(millis(100)).await;
            if second % 5 == 4 {
                ids.extend(sim.send([Event::of(1000 + second)]).await);
            }
            sim.pass(millis(900)).await;
        }
        sim.pass(seconds(3)).await;
        sim.waits(ERP, &ids)
            .assert_in_time("amid 500 failing shops");
    });
}

#[test]
fn amid_hundreds_of_failing_shops_a_new_one_is_called_in_time() {
    a_new_shop_wins_a_probe(false);
    a_new_shop_wins_a_probe(true);
}

/// Each second `rate` more shops begin to fail. Each healthy shop is new, and another of those comes
/// just after it, so nothing sets it apart.
fn failing_shops_join(rate: u64, topics: usize, answer: Answer, time: u64) {
    simulate(1, Spec::erp(json!({})), async |sim| {
        let event = |shop| Event::of(shop).topic(TOPICS[shop as usize % topics]);
        let mut ids = Vec::new();
        for second in 0..time {
            if second % 8 == 7 {
                ids.extend(sim.send([event(100_000 + second)]).await);
                sim.pass(millis(1)).await;
            }
            let shops = second * rate + 1..=(second + 1) * rate;
            for shop in shops.clone() {
                sim.ail(Scope::all(ERP).shop(shop), Victims::All, answer);
            }
            sim.send(shops.map(event)).await;
            sim.pass(seconds(1)).await;
        }
        let what = format!("{rate} more shops a second get {answer:?} in {topics} topics");
        sim.waits(ERP, &ids).assert_in_time(&what);
        assert_eq!(sim.dead_letters(), 0);
    });
}

#[test]
fn a_healthy_shop_is_called_while_failing_ones_join_faster_than_probes() {
    failing_shops_join(10, 1, Answer::Status(401), 22);
}

#[test]
#[ignore = "make soak runs it"]
fn large_numbers_of_failing_shops_join() {
    failing_shops_join(3, 1, Answer::Hangs, 102);
    failing_shops_join(20, 3, Answer::Status(500), 62);
    failing_shops_join(80, 1, Answer::Status(401), 30);
}

#[test]
fn a_retry_after_for_one_shop_holds_up_no_other() {
    one_shop_fails(1000, &[Answer::RetryAfter(seconds(20))]);
}

#[test]
#[ignore = "make soak runs it"]
fn large_failing_shop() {
    one_shop_fails(100_000, &FAILURES);
}

#[test]
#[ignore = "make soak runs it"]
fn large_failing_topic() {
    one_topic_fails(100_000, &Vec::from_iter(1..=20), &FAILURES);
    one_topic_fails(100_000, &[NO_SHOP], &[Answer::Status(500), Answer::Hangs]);
}

#[test]
#[ignore = "make soak runs it"]
fn large_failing_topic_in_ten_thousand_shops() {
    one_topic_fails(
        20_000,
        &Vec::from_iter(1..=10_000),
        &[Answer::Status(500), Answer::Hangs],
    );
}

#[test]
#[ignore = "make soak runs it"]
fn large_failing_replay() {
    a_replay_fails(100_000, &[Answer::Status(500), Answer::Hangs]);
}

#[test]
fn a_replay_that_begins_to_fail_halts_at_its_ceiling() {
    simulate(1, Spec::erp(json!({})), async |sim| {
        sim.ail(Scope::all(ERP), Victims::All, Answer::Status(422));
        let ids = sim.send_many(300, Event::of(1)).await;
        sim.drain(seconds(10)).await;
        sim.heal();
        sim.ail(
            Scope::all(ERP),
            Victims::Between(ids[100], ids[299]),
            Answer::Status(500),
        );
        let replay = sim.replay(json!({})).await;
        let live = sim.trickle(60, 1000, |_| Event::of(1)).await;
        sim.waits(ERP, &live)
            .assert_prompt("beside a failing replay");
        let progress = sim.progress(&replay).await;
        assert_eq!((progress.phase, progress.succeeded), (Phase::Failed, 100));
    });
}
