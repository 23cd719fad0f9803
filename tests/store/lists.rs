//! Finding events and dead letters, and reviewing them.

use crate::holds::first_page;
use crate::rig::{Rig, START, hours};
use crate::worker::Worker;
use hookline_store::Selector;
use hookline_store::admin::{Filter, Review};

/// Orders 1 to 5, an hour apart: delivered, two dead letters, retrying, and untried.
async fn with_history() -> Rig {
    let rig = Rig::new().await;
    let mut worker = Worker::start(&rig, 1).await;
    for (id, status) in (1..).zip([200, 422, 422, 500]) {
        rig.orders([id]).await;
        worker.call(&[status]).await;
        rig.pass(hours(1));
    }
    rig.orders([5]).await;
    rig
}

#[tokio::test]
async fn events_are_found_by_each_filter_newest_first() {
    let rig = with_history().await;
    let found = async |narrow: fn(&mut Filter)| {
        let mut filter = first_page();
        narrow(&mut filter);
        let events = rig.events(&filter).await.unwrap().items;
        Vec::from_iter(events.into_iter().map(|it| it.id)).join(" ")
    };
    assert_eq!(found(|_| {}).await, "5 4 3 2 1");
    assert_eq!(found(|it| it.status = Some("pending".into())).await, "5 4");
    assert_eq!(found(|it| it.status = Some("delivered".into())).await, "1");
    assert_eq!(found(|it| it.webhook_id = Some("w3".into())).await, "3");
    assert_eq!(
        found(|it| it.error_contains = Some("http 500".into())).await,
        "4"
    );
    assert_eq!(found(|it| it.topic = Some("products/%".into())).await, "");
    assert_eq!(found(|it| it.since = Some(START + hours(3))).await, "5 4");
    assert_eq!(found(|it| it.until = Some(START + hours(1))).await, "1");
    assert_eq!(
        found(|it| (it.before, it.limit) = (Some(4), 2)).await,
        "3 2"
    );
}

#[tokio::test]
async fn errors_that_differ_only_in_their_ids_are_one_cause() {
    let rig = with_history().await;
    let [cause] = rig.causes(&first_page()).await.unwrap().try_into().unwrap();
    assert_eq!(cause.count, 2);
    assert_eq!(cause.first_seen, START + hours(1));
    assert_eq!(cause.last_seen, START + hours(2));
}

#[tokio::test]
async fn a_review_spares_what_failed_after_it_was_shown() {
    let rig = with_history().await;
    let selector = Selector {
        as_of: Some(START + hours(1)),
        ..Selector::default()
    };
    let review = Review {
        selector: &selector,
        discard: true,
        author: &hookline_store::Author::claiming("alice"),
        reason: "a test order",
    };
    assert_eq!(rig.review(&review).await.unwrap().changed, 1);
    assert_eq!(rig.review(&review).await.unwrap().changed, 0);
    let left = rig.dead_letters(&first_page()).await.unwrap().items;
    assert_eq!(Vec::from_iter(left.iter().map(|it| &it.event_id)), ["3"]);
    let audit = rig.changes(&first_page()).await.unwrap().items;
    assert_eq!(Vec::from_iter(audit.iter().map(|it| it.count)), [Some(1)]);
}

#[tokio::test]
async fn a_list_by_time_goes_on_after_an_entry_that_is_gone() {
    let rig = with_history().await;
    let filter = Filter {
        since: Some(START),
        before: Some(3),
        ..first_page()
    };
    rig.db.execute("DELETE FROM event WHERE id = 3").await;
    let rest = rig.events(&filter).await.unwrap().items;
    assert_eq!(Vec::from_iter(rest.iter().map(|it| &it.id)), ["2", "1"]);
}
