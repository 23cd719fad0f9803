//! Targets that take many events in one call.

use crate::history::Scope;
use crate::items::FOR_EACH;
use crate::run::simulate;
use crate::sim::Sim;
use crate::spec::{CRM, ERP, Spec};
use crate::traffic::{Event, TOPICS};
use crate::world::{Answer, Victims};
use hookline_health::Waiting;
use hookline_tests::{Value, json, millis, seconds};

fn batching(settings: Value) -> Spec {
    Spec::erp(settings).with_elements(ERP)
}

fn sizes(sim: &Sim) -> Vec<usize> {
    let history = sim.world.history();
    let batches = history.calls.chunk_by(|_, next| !next.is_request());
    batches.map(<[_]>::len).collect()
}

#[test]
fn waiting_for_a_fuller_batch_survives_a_crash_and_is_neither_trouble_nor_depth() {
    let settings = json!({"batch": {"maxEvents": 20, "maxWait": "2m"}});
    simulate(1, batching(settings), async |sim| {
        let ids = sim.trickle(30, 100, |_| Event::of(1)).await;
        sim.restart(true);
        sim.pass(seconds(90)).await;
        let (store, pipeline) = (sim.db.store(), sim.pipeline());
        let health = hookline_health::read(&store, &pipeline).await.unwrap();
        assert_eq!((health.depth(), health.troubles.len()), (0, 0));
        let reasons = health.targets[0].waits.iter().map(|it| it.reason);
        assert_eq!(Vec::from_iter(reasons), [Waiting::Batch]);
        sim.drain(seconds(40)).await;
        assert_eq!(sizes(sim), [20, 10]);
        sim.waits(ERP, &ids[..20]).assert_in_time("a full batch");
        assert!(sim.waits(ERP, &ids[20..]).longest() < millis(120_500));
    });
}

#[test]
fn a_hot_entity_goes_in_full_batches_through_crashes_and_limits() {
    let settings = json!({
        "batch": {"maxEvents": 100},
        "ordering": "PerEntity",
        "maxConcurrency": 1,
        "timeout": "5s",
        "rateLimit": {"requests": 1, "per": "1s"},
    });
    simulate(1, batching(settings), async |sim| {
        sim.ail(Scope::all(ERP), Victims::All, Answer::Slow(seconds(3)));
        sim.send_many(500, Event::of(1)).await;
        sim.pass(seconds(2)).await;
        sim.restart(true);
        sim.heal();
        sim.drain(seconds(60)).await;
        assert_eq!(sizes(sim), [100; 6]);
    });
}

#[test]
fn bad_events_in_every_batch_come_to_stand_alone() {
    let batch = json!({"maxEvents": 32, "splitOnFailure": true});
    let settings = json!({"batch": batch, "retry": {"maxAttempts": 5}});
    simulate(1, batching(settings), async |sim| {
        let victims = Victims::Events(8);
        sim.ail(Scope::all(ERP), victims, Answer::Status(500));
        let ids = sim.send_many(256, Event::of(1)).await;
        sim.drain(seconds(300)).await;
        let bad = ids.iter().filter(|id| victims.include(**id));
        assert_eq!(sim.dead_letters(), bad.count());
    });
}

#[test]
fn items_and_the_newest_of_storms_go_in_batches() {
    let settings = json!({"batch": {}, "forEach": FOR_EACH, "debounce": {"quiet": "1s"}});
    simulate(1, batching(settings), async |sim| {
        let update = |version| Event {
            version,
            ..Event::of(1).order(version % 10)
        };
        sim.send((0..30).map(update)).await;
        sim.drain(seconds(20)).await;
        assert_eq!(sizes(sim), [20]);
    });
}

#[test]
fn items_keep_their_order_when_another_target_has_made_them_in_another() {
    let ordered = json!({"forEach": FOR_EACH, "ordering": "PerEntity", "delay": "1s"});
    let spec = batching(ordered).with(CRM, json!({"forEach": FOR_EACH}));
    simulate(1, spec.with_elements(CRM), async |sim| {
        let events = (0..12).map(|n| Event::of(1).topic(TOPICS[n % 3]));
        sim.send(events).await;
        sim.drain(seconds(20)).await;
        assert_eq!(sim.calls(), 2 * 24);
    });
}

#[test]
fn an_outage_pauses_a_backlog_of_one_batch() {
    for splits in [false, true] {
        let batch = json!({"splitOnFailure": splits});
        let settings = json!({"batch": batch, "retry": {"maxAttempts": 6}});
        simulate(1, batching(settings), async |sim| {
            sim.ail(Scope::all(ERP), Victims::All, Answer::Status(502));
            sim.send_many(200, Event::of(1)).await;
            sim.pass(seconds(200)).await;
            assert!(sizes(sim).len() < 20, "{:?}", sizes(sim));
            sim.heal();
            sim.drain(seconds(90)).await;
            assert_eq!(sim.dead_letters(), 0);
        });
    }
}

#[test]
fn a_denial_of_one_member_spares_the_others() {
    let settings = json!({"batch": {"splitOnFailure": true}});
    simulate(1, batching(settings), async |sim| {
        let ids = sim.send_many(20, Event::of(1)).await;
        let unknown = Victims::Between(ids[7], ids[7]);
        sim.ail(Scope::all(ERP), unknown, Answer::Status(404));
        sim.trickle(20, 2500, |_| Event::of(1)).await;
        sim.drain(seconds(120)).await;
        assert_eq!(sim.dead_letters(), 1);
    });
}
