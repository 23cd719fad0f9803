//! What is slow or large leaves places and memory for the rest.

use crate::history::Scope;
use crate::run::simulate;
use crate::spec::{CRM, ERP, Spec};
use crate::traffic::{Event, TOPICS};
use crate::world::{Answer, Victims};
use hookline_tests::{json, millis, seconds};

#[test]
fn a_slow_target_leaves_memory_for_a_quick_one() {
    simulate(1, Spec::erp(json!({})).with(CRM, json!({})), async |sim| {
        sim.replicas = 1;
        sim.ail(Scope::all(ERP), Victims::All, Answer::Slow(seconds(20)));
        let large = |n| Event {
            padding: 2 << 20,
            ..Event::of(1 + n % 9)
        };
        let ids = sim.trickle(90, 100, large).await;
        sim.pass(seconds(5)).await;
        sim.waits(CRM, &ids).assert_prompt("beside a slow target");
    });
}

#[test]
fn a_new_rate_limit_binds_workers_that_have_the_old_spec_and_outlasts_other_changes() {
    simulate(1, Spec::erp(json!({"suspend": true})), async |sim| {
        sim.replicas = 3;
        sim.send((1..=60).map(Event::of)).await;
        sim.pass(millis(1100)).await;
        let limit = json!({"requests": 5, "per": "1s"});
        sim.change(ERP, json!({"suspend": false, "rateLimit": limit}));
        for max_concurrency in 100..120 {
            sim.pass(millis(330)).await;
            sim.change(ERP, json!({"maxConcurrency": max_concurrency}));
        }
        sim.drain(seconds(15)).await;
    });
}

#[test]
fn shops_that_hang_together_leave_places_for_others() {
    simulate(1, Spec::erp(json!({})), async |sim| {
        for shop in 1..=20 {
            sim.ail(Scope::all(ERP).shop(shop), Victims::All, Answer::Hangs);
        }
        sim.send((0..2000).map(|n| Event::of(1 + n % 20))).await;
        let ids = sim.trickle(80, 499, |n| Event::of(100 + n % 5)).await;
        sim.pass(seconds(5)).await;
        sim.waits(ERP, &ids)
            .assert_in_time("beside 20 hanging shops");
    });
}

#[test]
fn topics_that_hang_in_many_shops_leave_places_for_a_new_shops_other_topic() {
    for (replicas, hanging) in [(2, &TOPICS[1..2]), (1, &TOPICS[1..])] {
        simulate(1, Spec::erp(json!({})), async |sim| {
            sim.replicas = replicas;
            for topic in hanging {
                sim.ail(Scope::all(ERP).topic(topic), Victims::All, Answer::Hangs);
                let events = (1..=250).map(|shop| Event::of(shop).topic(topic));
                sim.send(events).await;
            }
            let ids = sim.trickle(12, 499, |n| Event::of(1000 + n)).await;
            sim.pass(seconds(5)).await;
            sim.waits(ERP, &ids).assert_in_time("beside hanging topics");
        });
    }
}

/// The healthy shop sends 20 events a second, whose calls take 300 ms: it needs six places.
fn a_busy_shop_keeps_up(hanging: u64, replicas: usize) {
    simulate(1, Spec::erp(json!({})), async |sim| {
        sim.replicas = replicas;
        for shop in 1..=hanging {
            sim.ail(Scope::all(ERP).shop(shop), Victims::All, Answer::Hangs);
        }
        let healthy = Event::of(9999);
        let answer = Answer::Slow(millis(300));
        sim.ail(Scope::all(ERP).shop(healthy.shop), Victims::All, answer);
        let mut ids = sim.trickle(20, 50, |_| healthy).await;
        sim.send((0..1000).map(|n| Event::of(1 + n % hanging)))
            .await;
        for _ in 0..80 {
            ids.extend(sim.send_many(10, healthy).await);
            sim.pass(millis(499)).await;
        }
        sim.pass(seconds(5)).await;
        let what = format!("beside {hanging} hanging shops on {replicas} workers");
        sim.waits(ERP, &ids).assert_in_time(&what);
    });
}

#[test]
fn a_busy_shop_keeps_up_beside_shops_that_hang() {
    a_busy_shop_keeps_up(20, 1);
    a_busy_shop_keeps_up(300, 1);
}

#[test]
#[ignore = "make soak runs it"]
fn large_numbers_of_shops_hang_beside_a_busy_one() {
    for hanging in [3, 60, 1000] {
        for replicas in [1, 2, 8] {
            a_busy_shop_keeps_up(hanging, replicas);
        }
    }
}

#[test]
fn shops_that_hang_leave_some_of_a_small_max_concurrency() {
    simulate(1, Spec::erp(json!({"maxConcurrency": 16})), async |sim| {
        for shop in 1..=3 {
            sim.ail(Scope::all(ERP).shop(shop), Victims::All, Answer::Hangs);
            sim.send_many(150, Event::of(shop)).await;
            sim.pass(seconds(1)).await;
        }
        let ids = sim.trickle(70, 999, |_| Event::of(100)).await;
        sim.pass(seconds(5)).await;
        sim.waits(ERP, &ids).assert_in_time("within 16 places");
    });
}

#[test]
fn a_shop_that_hangs_leaves_one_of_four_places() {
    for (topics, has_succeeded) in [(1, false), (3, true)] {
        let settings = json!({"maxConcurrency": 4, "timeout": "10s"});
        simulate(1, Spec::erp(settings), async |sim| {
            if has_succeeded {
                sim.send((0..20).map(|n| Event::of(1 + n % 2))).await;
                sim.drain(seconds(5)).await;
            }
            sim.ail(Scope::all(ERP).shop(1), Victims::All, Answer::Hangs);
            sim.send((0..100).map(|n| Event::of(1).topic(TOPICS[n % topics])))
                .await;
            sim.pass(millis(300)).await;
            let ids = sim.trickle(36, 999, |_| Event::of(2)).await;
            sim.waits(ERP, &ids).assert_prompt("within 4 places");
        });
    }
}

#[test]
fn slow_rules_go_at_their_own_pace_and_hold_up_no_other_shop() {
    simulate(1, Spec::erp(json!({"filter": "!body.test"})), async |sim| {
        sim.replicas = 1;
        let slow = Event {
            time_for_rules: millis(500),
            ..Event::of(1)
        };
        sim.send_many(100, slow).await;
        let ids = sim.trickle(50, 999, |_| Event::of(2)).await;
        sim.drain(seconds(5)).await;
        sim.waits(ERP, &ids).assert_in_time("beside slow rules");
        assert_eq!(sim.calls(), 150);
    });
}

#[test]
fn many_shops_that_hang_leave_the_last_place_to_one_that_has_succeeded() {
    for limit in [4, 16] {
        simulate(
            1,
            Spec::erp(json!({"maxConcurrency": limit})),
            async |sim| {
                sim.replicas = 1;
                sim.trickle(3, 1000, |_| Event::of(100)).await;
                for shop in 1..=40 {
                    sim.ail(Scope::all(ERP).shop(shop), Victims::All, Answer::Hangs);
                }
                sim.send((1..=40).map(Event::of)).await;
                let ids = sim.trickle(16, 3999, |_| Event::of(100)).await;
                sim.pass(seconds(5)).await;
                sim.waits(ERP, &ids).assert_in_time("amid 40 hanging shops");
            },
        );
    }
}
