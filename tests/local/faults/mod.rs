//! Faults under load. A provider that resends and a target that records keep a ledger, which must add up.
//!
//! `SEED` chooses the order of faults and their victims; `SOAK_MINUTES` is the length of the soak.

mod fault;
mod jam;
mod ledger;
mod pgbouncer;
mod provider;
mod world;

use fault::Fault::{self, *};
use hookline_tests::seconds;
use rand::{SeedableRng, rngs::SmallRng, seq::SliceRandom};
use std::time::{Duration, Instant};
use world::{Layout, World};

const OF_PROCESSES: &[Fault] = &[ReceiverKilled, WorkerKilled, WorkerFrozen];
const OF_POSTGRES: &[Fault] = &[PostgresCrashed, PostgresSilent];
const OF_SPOOL: &[Fault] = &[
    ReceiverKilledWhileSpooling,
    NatsKilledWhileSpooling,
    WorkersKilledWhileDraining,
];
const OF_NATS: &[Fault] = &[
    NatsStopped,
    NatsWiped,
    NatsSilent,
    NatsNodeKilled,
    StreamDeleted,
    JobsDoubled,
];
const OF_JETSTREAM: &[Fault] = &[StreamStuck, ConsumerStuck];
const OF_PEERS: &[Fault] = &[
    TargetHangs,
    TargetResets,
    TargetNeverEnds,
    SenderDisconnects,
    Rollout,
];

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| {
        value
            .parse()
            .unwrap_or_else(|_| panic!("{name} must be a number"))
    })
}

/// Goes through `faults` once, or until `length` has passed.
async fn endure(layout: Layout, faults: &[&[Fault]], length: Duration, default_seed: u64) {
    let seed = setting("SEED").unwrap_or(default_seed);
    println!("{layout:?}, SEED={seed}");
    let (mut random, mut faults, start) = (
        SmallRng::seed_from_u64(seed),
        faults.concat(),
        Instant::now(),
    );
    let mut world = World::start(layout).await;
    loop {
        faults.shuffle(&mut random);
        for fault in &faults {
            fault.strike(&mut world, &mut random).await;
        }
        if start.elapsed() >= length {
            break;
        }
    }
    world.audit().await;
}

async fn once(layout: Layout, faults: &[&[Fault]]) {
    endure(layout, faults, Duration::ZERO, 1).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn dying_processes_and_a_failing_postgres_lose_nothing() {
    once(Layout::Plain, &[OF_PROCESSES, OF_POSTGRES]).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_spool_loses_nothing_when_more_fails_than_postgres() {
    once(Layout::Plain, &[OF_SPOOL]).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn nats_is_disposable() {
    once(Layout::Plain, &[OF_NATS]).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_stuck_stream_or_consumer_is_replaced() {
    once(Layout::Plain, &[OF_JETSTREAM]).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn rude_peers_and_rollouts_lose_and_repeat_nothing() {
    once(Layout::Plain, &[OF_PEERS]).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn through_pgbouncer() {
    once(Layout::PgBouncer, &[OF_PROCESSES, OF_POSTGRES]).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn on_three_nats_nodes() {
    once(
        Layout::ThreeNatsNodes,
        &[&[
            NatsNodeKilled,
            StreamDeleted,
            JobsDoubled,
            NatsKilledWhileSpooling,
        ]],
    )
    .await;
}

async fn soak(layout: Layout) {
    let length = seconds(60 * setting("SOAK_MINUTES").unwrap_or(10));
    endure(
        layout,
        &[
            OF_PROCESSES,
            OF_POSTGRES,
            OF_SPOOL,
            OF_NATS,
            OF_JETSTREAM,
            OF_PEERS,
        ],
        length,
        rand::random(),
    )
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "long; run by `make soak`"]
async fn soak_plain() {
    soak(Layout::Plain).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "long; run by `make soak`"]
async fn soak_through_pgbouncer() {
    soak(Layout::PgBouncer).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "long; run by `make soak`"]
async fn soak_on_three_nats_nodes() {
    soak(Layout::ThreeNatsNodes).await;
}
