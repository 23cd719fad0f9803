//! A real Postgres, whose statements take no time on the simulation's clock.

use super::{START, World};
use hookline_pipeline::Pipeline;
use hookline_store::{Store, VirtualTime};
use hookline_tests::Postgres;
use sqlx::{AssertSqlSafe, FromRow, PgConnection, postgres::PgRow};
use std::sync::{Arc, LazyLock};
use std::{cell::RefCell, thread, time::Duration};
use tokio::runtime::{Builder, Runtime};

/// Runs on the real clock, and drives all connections.
static SOCKETS: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(1).enable_all().build().unwrap()
});

const SETTINGS: &[&str] = &[
    "fsync=off",
    "full_page_writes=off",
    "autovacuum=off",
    "max_connections=10",
    "shared_buffers=64MB",
];

/// A stopped server with the schema, which each simulation copies.
static TEMPLATE: LazyLock<Postgres> = LazyLock::new(|| {
    in_real_time(async || {
        let mut server = Postgres::start_with(SETTINGS).await;
        let time = VirtualTime::new(SOCKETS.handle().clone(), || START);
        let store = open(&server).with_virtual_time(time);
        store.migrate().await.unwrap();
        server.stop().await;
        server
    })
});

fn open(server: &Postgres) -> Store {
    Store::open(&server.url(), "default", "shop", 1).unwrap()
}

/// Each simulation has a server to itself, without autovacuum. Otherwise the order of rows on their
/// pages would depend on what else was running.
pub struct Database {
    world: Arc<World>,
    server: Postgres,
    store: Store,
    inspector: RefCell<PgConnection>,
}

impl Database {
    pub fn start(world: Arc<World>) -> Self {
        let template = &*TEMPLATE;
        let (server, store, inspector) = in_real_time(async || {
            let server = template.start_copy(SETTINGS).await;
            let store = open(&server);
            let inspector = server.connect().await;
            (server, store, inspector)
        });
        Self {
            world,
            server,
            store: store.with_timeout(Duration::from_secs(120)),
            inspector: RefCell::new(inspector),
        }
    }

    /// For receivers and people, whose statements always arrive.
    pub fn store(&self) -> Store {
        self.store.with_virtual_time(self.time())
    }

    /// For workers, whose statements are delayed and may be lost.
    pub fn distant_store(&self) -> Store {
        let world = self.world.clone();
        let time = self.time().with_trips(move || world.trip());
        self.store.with_virtual_time(time)
    }

    fn time(&self) -> VirtualTime {
        let world = self.world.clone();
        VirtualTime::new(SOCKETS.handle().clone(), move || world.timestamp())
    }

    /// Records the spec, as the operator does.
    pub fn apply(&self, pipeline: &Pipeline) {
        let now = self.world.timestamp();
        let time = VirtualTime::new(SOCKETS.handle().clone(), move || now);
        let store = self.store.with_virtual_time(time);
        in_real_time(async || hookline_context::apply(&store, pipeline).await).unwrap();
    }

    /// Looks at the tables.
    pub fn rows<T: for<'r> FromRow<'r, PgRow> + Send + Unpin>(&self, query: &str) -> Vec<T> {
        let _sockets = SOCKETS.enter();
        let mut inspector = self.inspector.borrow_mut();
        let query = sqlx::query_as(AssertSqlSafe(self.store.qualify(query)));
        let rows = query.persistent(false).fetch_all(&mut *inspector);
        futures::executor::block_on(tokio::task::unconstrained(rows)).unwrap()
    }

    pub fn count(&self, rows: &str) -> usize {
        self.rows::<(i64,)>(&format!("SELECT count(*) FROM {rows}"))[0].0 as usize
    }

    /// The statements that have failed. Workers only log them, and try again.
    pub fn errors(&self) -> Vec<String> {
        let log = self.server.process().output();
        let errors = log.lines().filter(|line| line.contains("ERROR:"));
        errors.map(String::from).collect()
    }
}

fn in_real_time<T: Send>(work: impl AsyncFnOnce() -> T + Send) -> T {
    thread::scope(|threads| threads.spawn(|| SOCKETS.block_on(work())).join().unwrap())
}
