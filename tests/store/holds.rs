//! Calls that wait for a person.

use crate::rig::{Rig, hours};
use crate::worker::{Worker, new_orders};
use hookline_store::admin::Filter;
use hookline_tests::*;

pub fn first_page() -> Filter {
    Filter {
        limit: 10,
        ..Filter::default()
    }
}

pub async fn hold(rig: &Rig, worker: &Worker, event_id: i64, body: Option<&[u8]>) {
    let request = json!({"method": "PUT", "path": "/orders", "cost": "9.50"});
    let request = serde_json::from_value(request).unwrap();
    let lease = (event_id, worker.fence(event_id));
    let held = rig.hold("erp", lease, "too dear", &request, body).await;
    held.unwrap();
}

async fn decide(rig: &Rig, id: i64, approved: bool) -> Option<String> {
    let alice = hookline_store::Author::claiming("alice");
    let status = rig.decide_hold(id, approved, &alice, Some("checked"));
    status.await.unwrap()
}

#[tokio::test]
async fn a_held_call_waits_for_ever_and_once_approved_is_leased_as_it_was_shown() {
    let rig = Rig::new().await;
    rig.orders([1]).await;
    let mut worker = Worker::start(&rig, 1).await;
    worker.claim(1).await;
    hold(&rig, &worker, 1, Some(b"changed")).await;
    rig.pass(hours(1000));
    assert!(worker.claim(1).await.is_empty());
    let shown = rig.holds(&first_page()).await.unwrap().items.remove(0);
    assert_eq!(
        (&*shown.method, shown.cost.as_deref()),
        ("PUT", Some("9.50"))
    );
    assert_eq!(rig.held_body(1).await.unwrap().unwrap(), "changed");

    assert_eq!(decide(&rig, 1, true).await.unwrap(), "held");
    let claim = worker.claim_from(new_orders(), 1).await;
    let parcel = rig.load("erp", &claim.leased).await.unwrap().remove(0);
    let (request, body) = *parcel.approved.unwrap();
    assert_eq!(request.path, shown.path);
    assert_eq!(body.unwrap(), "changed");
}

#[tokio::test]
async fn the_first_decision_stands_and_only_it_is_audited() {
    let rig = Rig::new().await;
    rig.orders([1]).await;
    let mut worker = Worker::start(&rig, 1).await;
    worker.claim(1).await;
    for _ in 0..2 {
        hold(&rig, &worker, 1, None).await;
    }
    assert_eq!(rig.held_body(1).await.unwrap().unwrap(), r#"{"id":1}"#);
    assert_eq!(decide(&rig, 2, true).await, None);

    rig.pass(hours(1));
    assert_eq!(decide(&rig, 1, false).await.unwrap(), "held");
    assert_eq!(decide(&rig, 1, true).await.unwrap(), "rejected");
    assert!(worker.claim(1).await.is_empty());
    assert_eq!(
        rig.held(1).await.unwrap().unwrap().decided_at,
        Some(rig.now())
    );
    let audit = rig.changes(&first_page()).await.unwrap().items;
    let audit = Vec::from_iter(audit.iter().map(|it| (&*it.action, it.at)));
    assert_eq!(audit, [("reject", rig.now())]);
}
