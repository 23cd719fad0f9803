//! Each release has functions of its own, until no pod needs them.

use crate::rig::{Rig, order, payload};
use hookline_tests::*;
use std::time::Duration;

/// Does what another release's migration would: installs its functions, and makes it current.
async fn install(rig: &Rig, prefix: &str) {
    let script = format!(
        "CREATE TYPE {prefix}pair AS (a int, b int);
         CREATE FUNCTION {prefix}accept(it {prefix}pair) RETURNS int RETURN (it).a;
         CREATE FUNCTION {prefix}gather() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
         CREATE OR REPLACE TRIGGER gather AFTER INSERT ON hold FOR EACH ROW EXECUTE FUNCTION {prefix}gather();
         UPDATE release SET superseded_at = now() WHERE superseded_at IS NULL;
         INSERT INTO release (name) VALUES ('{prefix}')"
    );
    rig.db.execute(&script).await;
}

async fn own_prefix(rig: &Rig) -> String {
    let names = rig.values("SELECT name FROM release").await;
    names[0].as_str().unwrap().to_owned()
}

/// How many of its functions and types are left.
async fn remains(rig: &Rig, prefix: &str) -> u64 {
    let found = format!(
        "(VALUES (to_regproc('{prefix}accept')::oid), (to_regtype('{prefix}pair'))) it (id)
         WHERE id IS NOT NULL"
    );
    rig.db.count(&found).await
}

async fn trigger_function(rig: &Rig) -> String {
    let query = "SELECT tgfoid::regproc::text FROM pg_trigger WHERE tgrelid = 'hold'::regclass";
    rig.values(query).await[0].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_superseded_release_works_on_and_drops_neither_itself_nor_its_successor() {
    let rig = Rig::new().await;
    install(&rig, "r00000002_").await;
    let store = rig.live();
    store.drop_old_releases(Duration::ZERO).await.unwrap();
    store.reach().await.unwrap();
    store.accept(&[order(1)]).await.unwrap();
    assert_eq!(remains(&rig, "r00000002_").await, 2);
}

#[tokio::test]
async fn old_releases_are_dropped_once_they_are_old_enough() {
    let rig = Rig::new().await;
    let own = own_prefix(&rig).await;
    // The functions of 0.1.0 have no prefix.
    for prefix in ["", "r00000001_"] {
        install(&rig, prefix).await;
    }
    let store = rig.live();
    store.migrate().await.unwrap();
    assert!(trigger_function(&rig).await.starts_with(&own));

    let age = "UPDATE release SET superseded_at = superseded_at - interval '25 h' WHERE name = ''";
    rig.db.execute(age).await;
    store
        .drop_old_releases(Duration::from_hours(24))
        .await
        .unwrap();
    assert_eq!(remains(&rig, "").await, 0);
    assert_eq!(remains(&rig, "r00000001_").await, 2);

    store.drop_old_releases(Duration::ZERO).await.unwrap();
    assert_eq!(remains(&rig, "r00000001_").await, 0);
    assert_eq!(rig.values("SELECT name FROM release").await, json!([own]));
    assert!(trigger_function(&rig).await.starts_with(&own));
    store.accept(&[order(1)]).await.unwrap();
}

#[tokio::test]
async fn a_release_that_was_dropped_is_not_ready_until_it_has_migrated_again() {
    let rig = Rig::new().await;
    let own = own_prefix(&rig).await;
    install(&rig, "r00000002_").await;
    let uninstall = include_str!("../../lib/store/src/schema/uninstall.sql");
    rig.db.execute(&uninstall.replace("{name}", &own)).await;
    let store = rig.live();
    assert!(store.reach().await.is_err());

    store.migrate().await.unwrap();
    store.reach().await.unwrap();
    store.accept(&[order(1)]).await.unwrap();
}

#[tokio::test]
async fn large_bodies_are_stored_as_0_1_0_reads_them_until_it_is_dropped() {
    const IN_ZSTD: &str = r"event WHERE substr(body, 1, 4) = '\x28b52ffd'";
    let body = "A line of an order. ".repeat(1000);
    let large = |id| {
        let mut arrival = order(id);
        arrival.payload = payload(&body);
        arrival
    };
    let rig = Rig::new().await;
    let store = rig.live();
    install(&rig, "").await;
    store.migrate().await.unwrap();
    for id in 1..=2 {
        store.accept(&[large(id)]).await.unwrap();
    }
    assert_eq!(rig.db.count(IN_ZSTD).await, 0);

    store.drop_old_releases(Duration::ZERO).await.unwrap();
    for id in 3..=4 {
        store.accept(&[large(id)]).await.unwrap();
    }
    assert_eq!(rig.db.count(IN_ZSTD).await, 1, "the third found that out");

    for id in 1..=4 {
        assert_eq!(store.event_body(id).await.unwrap().unwrap(), body);
    }
}

#[tokio::test]
async fn dropping_a_schema_leaves_other_pipelines_alone() {
    let (rig, other) = (Rig::new().await, Rig::new().await);
    for _ in 0..2 {
        rig.drop_schema().await.unwrap();
    }
    assert!(rig.reach().await.is_err());
    other.reach().await.unwrap();
}

#[tokio::test]
async fn a_worker_takes_the_lead_from_one_that_cannot_drain_the_spool() {
    let rig = Rig::new().await;
    let as_in_0_1_0 = "UPDATE leader SET worker = 7, until = 'infinity'";
    rig.db.execute(as_in_0_1_0).await;
    assert!(rig.heartbeat(1, true).await.unwrap().leads);
    assert!(!rig.heartbeat(2, true).await.unwrap().leads);
}

#[tokio::test]
async fn workers_that_know_no_revisions_are_paused_when_their_spec_may_be_old() {
    const PAUSED: &str = "target WHERE paused_until IS NOT NULL";
    let as_in_0_1_0 = "UPDATE target SET revision = NULL, paused_until = NULL";
    let mut rig = Rig::new().await;
    rig.db.execute(as_in_0_1_0).await;
    rig.apply().await;
    assert_eq!(rig.db.count(PAUSED).await, 0);

    rig.db
        .edit(|spec| spec["targets"][0]["url"] = json!("http://new.example"));
    rig.apply().await;
    assert_eq!(rig.db.count(PAUSED).await, 1);

    rig.db.execute(as_in_0_1_0).await;
    rig.db.execute("UPDATE target SET suspended = true").await;
    rig.apply().await;
    assert_eq!(rig.db.count(PAUSED).await, 1);

    rig.drop_old_releases(seconds(3600)).await.unwrap();
    assert_eq!(rig.db.count(PAUSED).await, 0, "a rollback would wait");
}
