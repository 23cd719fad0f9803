//! Migrations run beside the pipeline's pods, and go on after their process was killed.

use crate::rig::{Rig, order};
use hookline_store::{Migration, Store};
use hookline_tests::*;
use sqlx::{AssertSqlSafe, PgConnection};
use tokio::task::JoinHandle;

const ADD_COLUMN: &[(i64, Migration)] = &[(900, Migration::Tables("ALTER TABLE event ADD x int"))];
const INDEX: &[(i64, Migration)] = &[(
    900,
    Migration::Index {
        name: "by_size",
        sql: "CREATE INDEX CONCURRENTLY by_size ON hookline.event (body_size)",
    },
)];

/// `gate()` waits for as long as the table `closed` has a row. It waits for no lock, so a migration
/// that calls it does not give way.
const GATE: &str = "
    CREATE TABLE closed AS SELECT;
    CREATE FUNCTION gate() RETURNS boolean LANGUAGE plpgsql SET search_path FROM CURRENT AS $$ BEGIN
        WHILE EXISTS (SELECT FROM closed) AND clock_timestamp() < now() + interval '30 s' LOOP
            PERFORM pg_sleep(0.02);
        END LOOP;
        RETURN true;
    END $$";

fn start(store: Store, later: &'static [(i64, Migration)]) -> JoinHandle<()> {
    tokio::spawn(async move { store.migrate_with(later).await.unwrap() })
}

/// Its connections close, as those of a killed process do.
async fn kill(migration: JoinHandle<()>) {
    migration.abort();
    assert!(migration.await.unwrap_err().is_cancelled());
}

/// The connections whose last statement names this pipeline's schema, and that meet `condition`.
fn sessions(condition: &str) -> String {
    format!("pg_stat_activity WHERE strpos(query, current_schema()) > 0 AND {condition}")
}

/// Keeps the locks of `sql` until it is dropped.
async fn open_transaction(rig: &Rig, sql: &str) -> PgConnection {
    let mut db = rig.db.sql().await;
    let begin = sqlx::raw_sql(AssertSqlSafe(format!("BEGIN; {sql}")));
    begin.execute(&mut db).await.unwrap();
    db
}

async fn is_applied(rig: &Rig) -> bool {
    rig.db.count("migration WHERE version = 900").await == 1
}

/// Kills a migration while Postgres builds its index, which waits for the writer that is returned.
async fn kill_index_build(rig: &Rig) -> PgConnection {
    let writer = open_transaction(rig, "LOCK event IN ROW EXCLUSIVE MODE").await;
    let migration = start(rig.live(), INDEX);
    let unfinished = "pg_index WHERE indexrelid = to_regclass('by_size') AND NOT indisvalid";
    rig.db.until_count(unfinished, 1).await;
    rig.live().accept(&[order(1)]).await.unwrap();
    kill(migration).await;
    writer
}

async fn index_id(rig: &Rig) -> Value {
    rig.values("SELECT 'by_size'::regclass::oid").await
}

async fn assert_has_index(rig: &Rig) {
    let whole = "pg_index WHERE indexrelid = 'by_size'::regclass AND indisvalid";
    assert_eq!(rig.db.count(whole).await, 1);
    assert!(is_applied(rig).await);
}

#[tokio::test]
async fn an_index_build_that_outlives_its_process_is_awaited_and_kept() {
    let rig = Rig::new().await;
    let writer = kill_index_build(&rig).await;
    let begun = index_id(&rig).await;

    let second = start(rig.live(), INDEX);
    let watching = sessions("query LIKE 'SELECT FROM pg_stat_progress%'");
    rig.db.until_count(&watching, 1).await;
    drop(writer);
    second.await.unwrap();
    assert_has_index(&rig).await;
    assert_eq!(index_id(&rig).await, begun);
}

#[tokio::test]
async fn an_index_build_that_was_cut_short_starts_again() {
    let rig = Rig::new().await;
    let writer = kill_index_build(&rig).await;
    let builder = sessions("query LIKE 'CREATE INDEX%'");
    let terminate = format!("SELECT pg_terminate_backend(pid) FROM {builder}");
    rig.db.execute(&terminate).await;
    rig.db.until_count(&builder, 0).await;
    drop(writer);

    rig.live().migrate_with(INDEX).await.unwrap();
    assert_has_index(&rig).await;
}

#[tokio::test]
async fn an_index_build_lifts_its_time_limit_without_changing_the_session() {
    const CHECK: Migration = Migration::Index {
        name: "none",
        sql: "DO $$ BEGIN ASSERT (SELECT setting = '0' AND source = 'client'
              FROM pg_settings WHERE name = 'statement_timeout'); END $$",
    };
    let rig = Rig::new().await;
    rig.live().migrate_with(&[(900, CHECK)]).await.unwrap();
    assert!(is_applied(&rig).await);
}

#[tokio::test]
async fn a_killed_rewrite_keeps_its_batches_and_changes_each_row_once() {
    const REWRITE: &str = "
        UPDATE work SET times = times + 1, is_done = true
        WHERE id IN (SELECT id FROM work WHERE NOT is_done ORDER BY id LIMIT 10)
        RETURNING CASE id WHEN 35 THEN gate() END";
    const LATER: &[(i64, Migration)] = &[(900, Migration::Rewrite(REWRITE))];
    let rig = Rig::new().await;
    rig.db.execute(GATE).await;
    let work = "SELECT id, 0 AS times, false AS is_done FROM generate_series(1, 100) id";
    rig.db
        .execute(&format!("CREATE TABLE work AS {work}"))
        .await;

    let first = start(rig.live(), LATER);
    let at_gate = sessions("wait_event = 'PgSleep'");
    rig.db.until_count(&at_gate, 1).await;
    kill(first).await;
    assert_eq!(rig.db.count("work WHERE is_done").await, 30);
    assert!(!is_applied(&rig).await);

    rig.db.execute("DELETE FROM closed").await;
    rig.live().migrate_with(LATER).await.unwrap();
    assert_eq!(rig.db.count("work WHERE times = 1").await, 100);
    assert!(is_applied(&rig).await);
}

#[tokio::test]
async fn a_change_that_outlives_its_process_is_not_made_twice() {
    const SLOW: &str = "SELECT gate(); ALTER TABLE event ADD x int";
    const LATER: &[(i64, Migration)] = &[(900, Migration::Tables(SLOW))];
    let rig = Rig::new().await;
    rig.db.execute(GATE).await;
    let first = start(rig.live(), LATER);
    let at_gate = sessions("wait_event = 'PgSleep'");
    rig.db.until_count(&at_gate, 1).await;
    kill(first).await;

    let second = start(rig.live(), LATER);
    let watching = sessions("query LIKE 'SELECT WHERE NOT pg_try%'");
    rig.db.until_count(&watching, 1).await;
    rig.db.execute("DELETE FROM closed").await;
    second.await.unwrap();
    assert!(is_applied(&rig).await);
}

#[tokio::test]
async fn a_migration_gives_way_to_a_lock_and_intake_goes_on() {
    let rig = Rig::new().await;
    let backup = open_transaction(&rig, "SELECT FROM event").await;
    let migration = start(rig.live(), ADD_COLUMN);
    let receiver = rig.live();
    for id in 0..3 {
        let queued = "pg_locks WHERE relation = 'event'::regclass AND NOT granted";
        let mut watcher = rig.db.sql().await;
        let query = format!("SELECT FROM {queued}");
        // It waits so briefly that polling at leisure could miss it.
        while sqlx::query(AssertSqlSafe(&*query))
            .fetch_optional(&mut watcher)
            .await
            .unwrap()
            .is_none()
        {
            assert!(!migration.is_finished());
            tokio::time::sleep(millis(10)).await;
        }
        receiver.accept(&[order(id)]).await.unwrap();
    }
    assert!(!is_applied(&rig).await);

    drop(backup);
    migration.await.unwrap();
    receiver.accept(&[order(3)]).await.unwrap();
    assert_eq!(rig.db.count("event WHERE x IS NULL").await, 4);
}

#[tokio::test]
async fn a_migration_that_locks_in_another_order_than_a_worker_is_the_one_to_give_way() {
    const BOTH: &str =
        "ALTER TABLE delivery ADD x int; SELECT gate(); ALTER TABLE target ADD x int";
    const LATER: &[(i64, Migration)] = &[(900, Migration::Tables(BOTH))];
    let rig = Rig::new().await;
    rig.db.execute(GATE).await;
    let mut worker = open_transaction(&rig, "SELECT FROM target FOR UPDATE").await;
    let migration = start(rig.live(), LATER);
    let at_gate = sessions("wait_event = 'PgSleep'");
    rig.db.until_count(&at_gate, 1).await;

    let rest = sqlx::raw_sql("DELETE FROM delivery; COMMIT").execute(&mut worker);
    let (committed, _) = tokio::join!(rest, rig.db.execute("DELETE FROM closed"));
    committed.unwrap();
    migration.await.unwrap();
}

#[tokio::test]
async fn a_migration_does_not_wait_for_autovacuum_to_finish() {
    const LATER: &[(i64, Migration)] = &[(900, Migration::Tables("ALTER TABLE big ADD x int"))];
    let rig = Rig::new().await;
    // Vacuuming this takes minutes.
    let slow = "CREATE TABLE big WITH (
                    fillfactor = 10, autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1
                ) AS SELECT generate_series(1, 50000)";
    rig.db.execute(slow).await;
    let vacuuming = "pg_stat_progress_vacuum WHERE relid = 'big'::regclass";
    rig.db.until_count(vacuuming, 1).await;

    let migrated = rig.live().migrate_with(LATER).await;
    rig.db.execute("DROP TABLE big").await;
    migrated.unwrap();
}

#[tokio::test]
async fn racing_migrators_make_each_change_once() {
    let rig = Rig::unprepared(json!({})).await;
    const LATER: &[(i64, Migration)] = &[
        (899, Migration::Tables("ALTER TABLE event ADD x int")),
        (
            900,
            Migration::Index {
                name: "by_size",
                sql: "CREATE INDEX CONCURRENTLY by_size ON hookline.event (x)",
            },
        ),
    ];
    for migrator in [(); 4].map(|()| start(rig.live(), LATER)) {
        migrator.await.unwrap();
    }
    assert_has_index(&rig).await;
    assert_eq!(rig.db.count("release").await, 1);
}

#[tokio::test]
async fn a_migration_that_fails_names_itself_and_leaves_nothing() {
    const BAD: &str = "ALTER TABLE event ADD x int; ALTER TABLE absent ADD x int";
    let rig = Rig::new().await;
    let later = [(900, Migration::Tables(BAD))];
    let error = rig.live().migrate_with(&later).await.unwrap_err();
    let error = error.to_string();
    assert!(error.starts_with("migration 900") && error.contains("absent"));
    rig.live().migrate_with(ADD_COLUMN).await.unwrap();
}
