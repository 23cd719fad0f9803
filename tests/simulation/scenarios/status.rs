//! A trouble is told with its true start, on every look, until it ends.

use crate::history::Scope;
use crate::run::simulate;
use crate::sim::Sim;
use crate::spec::{ERP, Spec};
use crate::traffic::{Event, account};
use crate::world::{Answer, START, Victims};
use hookline_health::{Reason, Trouble};
use hookline_tests::{Value, json, millis, seconds};

async fn degrading(sim: &Sim) -> Vec<Trouble> {
    let health = hookline_health::read(&sim.db.store(), &sim.pipeline()).await;
    let troubles = health.as_ref().unwrap().degrading();
    troubles
        .filter(|it| it.subject.target().is_some())
        .cloned()
        .collect()
}

fn is_told_from_start_to_end(settings: Value, answer: Answer) {
    simulate(1, Spec::erp(settings), async |sim| {
        sim.pass(seconds(10)).await;
        sim.ail(Scope::all(ERP), Victims::All, answer);
        let began = START + sim.now();
        sim.send([Event {
            is_risky: true,
            ..Event::of(1)
        }])
        .await;
        sim.send_many(20, Event::of(1)).await;
        sim.pass(seconds(30)).await;
        for _ in 0..18 {
            let troubles = degrading(sim).await;
            let since = troubles.first().and_then(|it| it.since);
            let error = since.map(|since| since.duration_since(began).unsigned_abs());
            assert!(
                error.is_some_and(|error| error < seconds(1)),
                "{answer:?}: {troubles:#?}"
            );
            sim.pass(seconds(5)).await;
        }
        sim.heal();
        sim.decide_holds(0).await;
        sim.drain(seconds(180)).await;
        assert_eq!(degrading(sim).await, []);
    });
}

#[test]
fn a_long_retry_after_is_told() {
    is_told_from_start_to_end(json!({}), Answer::RetryAfter(seconds(120)));
}

#[test]
fn failures_are_told_without_a_breaker_and_beside_a_hold() {
    let settings = json!({"circuitBreaker": {"enabled": false}, "holdIf": "body.risky"});
    is_told_from_start_to_end(settings, Answer::Status(503));
}

#[test]
fn calls_that_hang_are_told_before_they_time_out_and_dated_from_their_start() {
    simulate(1, Spec::erp(json!({})), async |sim| {
        sim.pass(seconds(10)).await;
        sim.ail(Scope::all(ERP).shop(1), Victims::All, Answer::Hangs);
        let began = START + sim.now();
        sim.send_many(20, Event::of(1)).await;
        sim.trickle(21, 1000, |_| Event::of(2)).await;
        for second in (21..60).step_by(3) {
            let health = hookline_health::read(&sim.db.store(), &sim.pipeline()).await;
            let mut troubles = health.unwrap().troubles;
            troubles.retain(|it| it.subject.target().is_some());
            let [trouble] = &troubles[..] else {
                panic!("after {second} s: {troubles:#?}");
            };
            assert_eq!(trouble.reason == Reason::Unanswered, second < 30);
            assert!(trouble.message.ends_with(&account(1)), "{trouble}");
            let error = trouble.since.unwrap().duration_since(began).unsigned_abs();
            assert!(error < seconds(1), "after {second} s: {trouble:#?}");
            sim.pass(millis(3100)).await;
        }
    });
}

#[test]
fn a_paused_shop_hides_no_other_shops_failures() {
    simulate(1, Spec::erp(json!({})), async |sim| {
        sim.ail(Scope::all(ERP).shop(1), Victims::All, Answer::Status(401));
        sim.ail(
            Scope::all(ERP).shop(2),
            Victims::Events(50),
            Answer::Status(500),
        );
        sim.send_many(10, Event::of(1)).await;
        sim.trickle(60, 500, |_| Event::of(2)).await;
        let told = format!("{:?}", degrading(sim).await);
        for expected in [&*account(1), &account(2), "HTTP 401", "HTTP 500"] {
            assert!(told.contains(expected), "{expected}: {told}");
        }
    });
}

#[test]
fn calls_that_hung_before_a_repair_pause_nothing_after_it() {
    simulate(1, Spec::erp(json!({})), async |sim| {
        sim.replicas = 1;
        sim.ail(Scope::all(ERP), Victims::All, Answer::Hangs);
        sim.send((1..=20).map(Event::of)).await;
        sim.pass(seconds(5)).await;
        sim.heal();
        sim.send_many(5, Event::of(100)).await;
        sim.pass(seconds(26)).await;
        let mut troubles = degrading(sim).await.into_iter();
        assert!(troubles.all(|it| it.reason != Reason::BreakerOpen));
        sim.drain(seconds(5)).await;
    });
}
