//! Two receivers and two workers under load, with all that they depend on within reach.

use super::{
    ledger::{Ledger, is_poison},
    pgbouncer::PgBouncer,
    provider::Provider,
};
use async_nats::jetstream;
use futures::future::join_all;
use hookline_tests::*;
use std::{
    collections::BTreeSet,
    process::Command,
    sync::{Arc, atomic::Ordering::SeqCst},
};
use tokio::task::JoinSet;

const TIMEOUT_MS: u64 = 3000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Plain,
    PgBouncer,
    ThreeNatsNodes,
}

pub struct World {
    pub receivers: Vec<Hookline>,
    pub workers: Vec<Hookline>,
    pub pipeline: Pipeline,
    pub erp: Target,
    pub provider: Arc<Provider>,
    senders: JoinSet<()>,
    pub postgres: Postgres,
    pub to_postgres: Proxy,
    _pgbouncer: Option<PgBouncer>,
    pub nats: Vec<Nats>,
    pub to_nats: Vec<Proxy>,
    excused: BTreeSet<u64>,
    pub faults: usize,
}

pub fn healthy(call: &Call) -> Reply {
    Reply::status(if is_poison(call.order()) { 422 } else { 200 })
        .after(millis(call.order() % 4 * 20))
}

impl World {
    pub async fn start(layout: Layout) -> Self {
        let (erp, postgres) = (Target::answering(healthy).await, Postgres::start().await);
        let nats = if layout == Layout::ThreeNatsNodes {
            Nats::start_cluster().await
        } else {
            vec![Nats::start().await]
        };
        let pgbouncer = if layout == Layout::PgBouncer {
            Some(PgBouncer::before(&postgres).await)
        } else {
            None
        };
        let settings = json!({
            "timeout": format!("{TIMEOUT_MS}ms"),
            "retry": {"maxAttempts": 100, "initialDelay": "100ms", "maxDelay": "1s"},
            "circuitBreaker": {"cooldown": "500ms"},
        });
        let mut spec = erp.spec(settings);
        spec["spool"] = json!({});
        let mut world = Self {
            receivers: Vec::new(),
            workers: Vec::new(),
            pipeline: Pipeline::on(Storage::of(&postgres, &nats[0]), spec),
            erp,
            provider: Arc::default(),
            senders: JoinSet::new(),
            to_postgres: Proxy::to(
                pgbouncer
                    .as_ref()
                    .map_or(postgres.port, |pgbouncer| pgbouncer.port),
            )
            .await,
            postgres,
            _pgbouncer: pgbouncer,
            to_nats: join_all(nats.iter().map(|node| Proxy::to(node.port))).await,
            nats,
            excused: BTreeSet::new(),
            faults: 0,
        };
        Output::of(world.command("migrate")).await.success();
        for _ in 0..2 {
            world.add_receiver().await;
            world.add_worker().await;
        }
        world.senders = world.provider.start();
        world.flows().await;
        world.uses_nats().await;
        world
    }

    fn command(&self, verb: &str) -> Command {
        let nats: Vec<_> = self
            .to_nats
            .iter()
            .map(|proxy| format!("nats://127.0.0.1:{}", proxy.port))
            .collect();
        let mut command = self.pipeline.command(verb);
        command.env(
            "HOOKLINE_DATABASE_URL",
            format!(
                "postgres://postgres@127.0.0.1:{}/postgres",
                self.to_postgres.port
            ),
        );
        command
            .env("HOOKLINE_NATS_URL", nats.join(","))
            .env("HOOKLINE_NATS_REPLICAS", nats.len().to_string());
        command
    }

    pub async fn add_receiver(&mut self) {
        self.receivers
            .push(Hookline::start(&mut self.command("receiver")).await);
        *self.provider.receivers.lock().unwrap() = self
            .receivers
            .iter()
            .map(|it| it.address("webhooks").into())
            .collect();
    }

    pub async fn add_worker(&mut self) {
        self.workers
            .push(Hookline::start(&mut self.command("worker")).await);
    }

    /// Waits until orders that have yet to be sent are delivered, by way of each receiver.
    pub async fn flows(&mut self) {
        let (first, seen) = (self.provider.next.load(SeqCst), self.erp.count());
        eventually("new orders are delivered", async || {
            if let Some(ended) = self.senders.try_join_next() {
                panic!("the provider gave up: {ended:?}");
            }
            let calls = self.erp.calls();
            let new: Vec<_> = calls[seen..]
                .iter()
                .filter(|call| call.succeeded())
                .map(Call::order)
                .collect();
            [0, 1].iter().all(|&turn| {
                new.iter()
                    .filter(|&&order| order >= first && order % 2 == turn)
                    .count()
                    >= 15
            })
        })
        .await;
    }

    /// The pipeline's stream, as the last node sees it.
    pub async fn stream(&self) -> Option<jetstream::stream::Stream> {
        let mut context = jetstream::new(self.nats.last().unwrap().connect().await);
        context.set_timeout(seconds(1));
        context.get_stream(self.pipeline.schema().await).await.ok()
    }

    /// Waits until some more orders have been acknowledged.
    pub async fn takes_orders(&self) {
        let first = self.provider.next.load(SeqCst);
        eventually("new orders are acknowledged", async || {
            self.provider.next.load(SeqCst) > first + 40
        })
        .await;
    }

    pub async fn spool_is_empty(&self) {
        let name = format!("{}-spool", self.pipeline.schema().await);
        let context = jetstream::new(self.nats.last().unwrap().connect().await);
        eventually("the spool is empty", async || {
            let spool = context.get_stream(&name).await;
            spool.is_ok_and(|spool| spool.cached_info().state.messages == 0)
        })
        .await;
    }

    /// Waits until jobs pass through a stream with a replica on every node.
    pub async fn uses_nats(&self) {
        let mut lowest = u64::MAX;
        eventually("jobs pass through NATS", async || {
            let stream = self.stream().await?;
            assert_eq!(stream.cached_info().config.num_replicas, self.nats.len());
            let delivered = stream
                .consumer_info("erp")
                .await
                .ok()?
                .delivered
                .consumer_sequence;
            lowest = lowest.min(delivered);
            // More than the workers' own probes could come to.
            (delivered > lowest + 30).then_some(())
        })
        .await;
    }

    /// The orders that have a row in `table`, which may go on with a `WHERE`.
    async fn orders_in(&self, table: &str) -> BTreeSet<u64> {
        let query = format!(
            "SELECT substr(webhook_id, 9)::bigint AS order FROM event WHERE id IN (SELECT event_id FROM {table})"
        );
        self.pipeline
            .rows(&query)
            .await
            .iter()
            .map(|row| row["order"].as_u64().unwrap())
            .collect()
    }

    /// Allows a repeat of the orders that are under way at any time during `fault`.
    pub async fn excusing(&mut self, fault: impl AsyncFnOnce(&mut Self)) {
        let finished = self.orders_in("outcome").await;
        fault(self).await;
        let sent = 0..self.provider.next.load(SeqCst);
        self.excused
            .extend(sent.filter(|order| !finished.contains(order)));
    }

    pub async fn audit(mut self) {
        self.provider.stopping.store(true, SeqCst);
        std::mem::take(&mut self.senders).join_all().await;
        self.spool_is_empty().await;
        self.pipeline.settled().await;

        // In a stall of the machine, a call can time out although the target has answered.
        let timed_out = format!("attempt WHERE status IS NULL AND took_ms >= {TIMEOUT_MS}");
        let ledger = Ledger {
            acknowledged: self.provider.next.load(SeqCst),
            calls: self.erp.calls(),
            dead_letters: self.orders_in("dead_letter").await,
            excused: &self.excused | &self.orders_in(&timed_out).await,
        };
        println!(
            "{} faults, {} orders, {} calls, {} repeats",
            self.faults,
            ledger.acknowledged,
            ledger.calls.len(),
            ledger.repeats()
        );
        assert_eq!(ledger.discrepancies(), [""; 0]);
        for table in ["event", "outcome"] {
            assert_eq!(
                self.pipeline.count(table).await,
                ledger.acknowledged,
                "rows in {table}"
            );
        }

        for process in self.receivers.iter().chain(&self.workers) {
            let noise = process
                .output()
                .lines()
                .filter(|line| !line.contains(r#""message":"webhook."#))
                .count();
            assert!(
                noise < 50 * (self.faults + 1),
                "{noise} log lines that are not about a webhook"
            );
            assert!(process.peak_memory() < 256 << 20);
            assert!(process.terminate().await.success());
        }
    }
}
