//! An SQS target, whose calls share requests. NATS and Kafka have clients that need real sockets.

use crate::history::Scope;
use crate::run::simulate;
use crate::spec::{ERP, Spec};
use crate::traffic::Event;
use crate::world::{Answer, Victims};
use hookline_tests::{Value, json, seconds};

fn queue(ordering: &str) -> Value {
    let key = json!({"secretKeyRef": {"name": "shopify", "key": "secret"}});
    let url = "http://erp.example/1/orders.fifo";
    let sqs = json!({"queueUrl": url, "accessKeyIdFrom": key, "secretAccessKeyFrom": key});
    json!({"url": null, "sqs": sqs, "ordering": ordering, "timeout": "5s"})
}

#[test]
fn messages_that_share_a_request_are_blamed_apart() {
    simulate(1, Spec::erp(queue("None")), async |sim| {
        sim.ail(Scope::all(ERP).shop(1), Victims::All, Answer::Status(500));
        sim.ail(Scope::all(ERP).shop(2), Victims::All, Answer::Status(422));
        let ids = sim.send((0..30).map(|it| Event::of(it % 3 + 1))).await;
        sim.pass(seconds(10)).await;
        sim.waits(ERP, &[ids[2], ids[29]])
            .assert_in_time("another shop");
        sim.heal();
        sim.drain(seconds(90)).await;
        assert_eq!(sim.dead_letters(), 10);
    });
}

#[test]
fn a_queue_that_hangs_and_a_crash_leave_the_order_whole() {
    simulate(1, Spec::erp(queue("PerEntity")), async |sim| {
        let update = |number| Event {
            version: number,
            ..Event::of(1)
        };
        sim.ail(Scope::all(ERP), Victims::All, Answer::Hangs);
        sim.trickle(30, 250, update).await;
        sim.restart(true);
        sim.heal();
        sim.drain(seconds(120)).await;
        assert_eq!(sim.dead_letters(), 0);
    });
}
