//! The verbs on the path of an event, and those of status, read no more of large tables than of small ones.
//!
//! This counts the pages that a verb touches, nested statements included. A scan, or the wrong
//! index, makes that grow with the table.

use crate::rig::{Rig, update};
use crate::worker::{Worker, ids, new_orders};
use hookline_store::{Admission, admin::Filter};
use hookline_tests::*;
use std::collections::BTreeMap;

/// Large enough for most indexes to have the depth that they have at [`LARGE`].
const SMALL: u64 = 2_000;
const LARGE: u64 = 30_000;

type Pages = BTreeMap<&'static str, u64>;

struct Meter<'a> {
    rig: &'a Rig,
    total: u64,
    /// The fewest for each verb, which leaves out planning and the odd page split.
    least: Pages,
}

impl<'a> Meter<'a> {
    async fn start(rig: &'a Rig) -> Self {
        let mut meter = Self {
            rig,
            total: 0,
            least: Pages::new(),
        };
        meter.read("nothing").await;
        meter.least.clear();
        meter
    }

    /// Charges `verb` with the pages since the last reading.
    async fn read(&mut self, verb: &'static str) {
        let query = "SELECT coalesce(sum(shared_blks_hit + shared_blks_read), 0)::bigint
                     FROM public.pg_stat_statements WHERE strpos(query, current_schema() || '.') > 0";
        let total = self.rig.values(query).await[0].as_u64().unwrap();
        let pages = total - std::mem::replace(&mut self.total, total);
        let least = self.least.entry(verb).or_insert(pages);
        *least = pages.min(*least);
    }
}

/// Takes a few events through every hot verb, with all guards on.
async fn measure(rig: &Rig, worker: &mut Worker, first_id: u64) -> Pages {
    let mut meter = Meter::start(rig).await;
    for round in 0..3 {
        let first = first_id + round * 3;
        let batch = [first, first + 1, first + 2, first];
        rig.arrive(batch.map(|id| update(id, &id.to_string(), "v")))
            .await;
        meter.read("accept").await;
        rig.heartbeat(1, true).await.unwrap();
        meter.read("heartbeat").await;
        rig.survey("erp", true).await.unwrap();
        meter.read("survey").await;
        let claim = worker.claim_from(new_orders(), 3).await;
        meter.read("claim").await;
        rig.load("erp", &claim.leased).await.unwrap();
        meter.read("load").await;

        let leased = ids(&claim);
        let request = |&id: &i64| worker.asking(id, Some(&format!("PO-{id}")), Some(1));
        let requests = Vec::from_iter(leased.iter().map(request));
        let admissions = rig.admit("erp", &requests).await.unwrap();
        assert!(admissions.iter().all(|it| matches!(it, Admission::Go(_))));
        meter.read("admit").await;

        let reports = [(0, 200), (1, 422), (2, 500)];
        let reports = reports.map(|(index, status)| worker.answered(leased[index], status));
        worker.settle(&reports).await;
        meter.read("settle").await;
    }
    meter.least
}

async fn add_ballast(rig: &Rig, count: u64) {
    let script = include_str!("ballast.sql").replace("{count}", &count.to_string());
    rig.db.execute(&script).await;
}

async fn for_each_table(rig: &Rig, statement: &str) {
    let script = format!(
        "DO $$ DECLARE it text; BEGIN
             FOR it IN SELECT tablename FROM pg_tables WHERE schemaname = current_schema() LOOP
                 EXECUTE format('{statement}', it);
             END LOOP;
         END $$"
    );
    rig.db.execute(&script).await;
}

/// The schemas that other tests make would throw away the plans of a shared server.
async fn move_to_metered_server(rig: &mut Rig) -> Postgres {
    let settings = [
        "fsync=off",
        "shared_preload_libraries=pg_stat_statements",
        "pg_stat_statements.track_utility=off",
    ];
    let server = Postgres::start_with(&settings).await;
    rig.move_to(server.url());
    rig.apply().await;
    let extension = "CREATE EXTENSION pg_stat_statements SCHEMA public";
    rig.db.execute(extension).await;
    for_each_table(rig, "ALTER TABLE %I SET (autovacuum_enabled = false)").await;
    server
}

fn assert_no_growth(small: &Pages, large: &Pages) {
    for (verb, pages) in small {
        assert!(*pages > 0, "{verb} was not measured");
        let allowed = pages + pages / 4 + 10;
        assert!(large[verb] <= allowed, "{verb}: {small:?}, then {large:?}");
    }
}

async fn assert_costs_stay(analyses_as_it_grows: bool) {
    let budget = json!({"cost": "1", "limit": "1000000", "per": "1h"});
    let mut rig = Rig::unprepared(json!({"ordering": "PerEntity", "budget": budget})).await;
    let _server = move_to_metered_server(&mut rig).await;
    for_each_table(&rig, "ANALYZE %I").await;
    let mut worker = Worker::start(&rig, 1).await;
    // The connection keeps the plans that it makes now.
    measure(&rig, &mut worker, 1).await;

    let mut costs = Vec::new();
    for size in [SMALL, LARGE] {
        add_ballast(&rig, size).await;
        if analyses_as_it_grows {
            for_each_table(&rig, "ANALYZE %I").await;
        }
        costs.push(measure(&rig, &mut worker, size).await);
    }
    assert_no_growth(&costs[0], &costs[1]);
}

#[tokio::test]
async fn plans_from_when_the_tables_were_empty_suit_large_ones() {
    assert_costs_stay(false).await;
}

#[tokio::test]
async fn plans_for_large_tables_read_no_more_than_they_need() {
    assert_costs_stay(true).await;
}

/// All that status and the autoscaler's depth read.
async fn measure_status(rig: &Rig) -> Pages {
    let mut meter = Meter::start(rig).await;
    for _ in 0..2 {
        rig.status(&[]).await.unwrap();
        meter.read("status").await;
        rig.queues_with_work("erp").await.unwrap();
        meter.read("queues_with_work").await;
        rig.old_leases("erp", rig.now()).await.unwrap();
        meter.read("old_leases").await;
        let due = rig.count_due("erp", &[new_orders()], 1000).await;
        assert_eq!(due.unwrap(), 1000);
        meter.read("count_due").await;
    }
    meter.least
}

#[tokio::test]
async fn the_depth_reads_no_more_of_a_larger_backlog() {
    let mut rig = Rig::unprepared(json!({})).await;
    let _server = move_to_metered_server(&mut rig).await;
    // Sparse pages make the table large enough to be sampled, so thousands of rows stand for millions.
    let setup = "ALTER TABLE delivery SET (fillfactor = 10)";
    rig.db.execute(setup).await;
    rig.orders([1]).await;

    let mut costs = Vec::new();
    for (first, last) in [(2, 6_000), (6_001, 24_000)] {
        let backlog = format!(
            "INSERT INTO delivery (event_id, target, account, topic, queued_at, due_at, body_size)
             SELECT n, target, account, topic, queued_at, due_at, body_size
             FROM delivery, generate_series({first}, {last}) n WHERE event_id = 1"
        );
        rig.db.execute(&backlog).await;
        costs.push(measure_status(&rig).await);
    }
    assert_no_growth(&costs[0], &costs[1]);
}

#[tokio::test]
async fn status_and_causes_read_no_more_of_more_dead_letters() {
    let mut rig = Rig::unprepared(json!({})).await;
    let _server = move_to_metered_server(&mut rig).await;
    let setup = "ALTER TABLE dead_letter SET (fillfactor = 10)";
    rig.db.execute(setup).await;
    let all = Filter {
        limit: 20,
        ..Filter::default()
    };

    let mut costs = Vec::new();
    for (first, last) in [(1, 6_000), (6_001, 24_000)] {
        let letters = format!(
            "INSERT INTO dead_letter (event_id, received_at, failed_at, target, source, topic, account, reason, error, cause)
             SELECT n, now(), now(), 'erp', 'shopify', 'orders/create', '', 'Rejected', cause, cause
             FROM generate_series({first}, {last}) n,
                  LATERAL (SELECT CASE WHEN n <= 3 THEN 'HTTP 400' ELSE 'HTTP 422' END AS cause) it"
        );
        rig.db.execute(&letters).await;
        let is_near = |count: u64| count.abs_diff(last) < last / 10;
        let mut meter = Meter::start(&rig).await;
        for _ in 0..2 {
            let erp = rig.status(&[]).await.unwrap().targets.remove(0);
            assert!(erp.estimated && is_near(erp.dead_letters), "{erp:?}");
            meter.read("status").await;
            let causes = rig.causes(&all).await.unwrap();
            let [common, rare] = &causes[..] else {
                panic!("{causes:?}");
            };
            assert!(common.estimated && is_near(common.count), "{common:?}");
            assert_eq!((rare.estimated, rare.count), (false, 3));
            meter.read("causes").await;
        }
        costs.push(meter.least);
    }
    assert_no_growth(&costs[0], &costs[1]);

    let narrowed = Filter {
        topic: Some("orders/create".into()),
        ..all
    };
    let common = rig.causes(&narrowed).await.unwrap().remove(0);
    assert_eq!((common.estimated, common.count), (false, 23_997));
}
