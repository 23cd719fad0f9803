//! What can be measured.

mod batches;
mod broker;
mod deployed;
mod encryption;
mod isolation;
mod matrix;
mod mechanisms;
mod recovery;
mod search;
mod speed;
mod spool;
mod toolkit;

use crate::Bench;
use clap::ValueEnum;

const KB: usize = 1000;

#[derive(Clone, Copy, ValueEnum)]
pub enum Scenario {
    /// Flat out, with 1 KB and 10 KB orders
    Rate,
    /// At 200 events a second
    Latency,
    /// At half the top rate
    Half,
    /// With no traffic
    Idle,
    /// With 2 million events stored, 500,000 of them waiting on a dead target
    Backlog,
    /// Beside a hung target with 100,000 events waiting
    Hung,
    /// Other shops' events during one shop's burst of 100,000
    Burst,
    /// Other shops' events beside 100,000 of one shop that fail or hang
    BadShop,
    /// With a filter and a transform, and with ordering
    Rules,
    /// With each of a target's other rules and limits, none of which holds an event back
    Safeguards,
    /// One preset of each mechanism, beside Shopify
    Mechanisms,
    /// Bodies from 100 B to 5 MB
    Sizes,
    /// 1 to 64 targets
    Targets,
    /// 1 to 5,000 shops
    Shops,
    /// Every event about the same order
    HotEntity,
    /// 1 to 1,000 connections
    Connections,
    /// Targets behind TLS, and signed calls
    Secure,
    /// In batches of 500, also for one ordered entity
    Batches,
    /// Into JetStream, Kafka and SQS
    Broker,
    /// Targets that take 500 ms
    Slow,
    /// 30% of events sent twice
    Duplicates,
    /// A fifth of calls failing
    Failing,
    /// 10,000 and 100,000 records from a provider's API
    Backfill,
    /// Filling and draining the spool, and the rate with it and without
    Spool,
    /// With encryption at rest and without
    Encryption,
    /// With Postgres some milliseconds away, at the default concurrency
    Distance,
    /// With a synchronous standby
    Standby,
    /// An hour at 200 events a second, while a snapshot is held
    Snapshot,
    /// Flat out, while a million events expire
    Expiry,
    /// Nine minutes at 500 events a second, with a retention of seconds
    Level,
    /// Commands, console pages and a replay, with 2 million events and 200,000 dead letters
    Toolkit,
    /// The end of toolkit alone: status with 5 million open deliveries and 2 million dead letters
    PileUp,
    /// Searching by order number and by email among 2 million events
    Search,
    /// What indexing an event for search costs
    Lookups,
}

impl Scenario {
    pub async fn run(self, bench: &Bench) {
        let about = self.to_possible_value().unwrap();
        println!("\n{}: {}", about.get_name(), about.get_help().unwrap());
        match self {
            Self::Rate => speed::rate(bench).await,
            Self::Latency => speed::latency(bench).await,
            Self::Half => speed::half(bench).await,
            Self::Idle => speed::idle(bench).await,
            Self::Backlog => isolation::backlog(bench).await,
            Self::Hung => isolation::hung(bench).await,
            Self::Burst => isolation::burst(bench).await,
            Self::BadShop => isolation::bad_shop(bench).await,
            Self::Rules => matrix::rules(bench).await,
            Self::Safeguards => matrix::safeguards(bench).await,
            Self::Mechanisms => mechanisms::mechanisms(bench).await,
            Self::Sizes => matrix::sizes(bench).await,
            Self::Targets => matrix::targets(bench).await,
            Self::Shops => matrix::shops(bench).await,
            Self::HotEntity => matrix::hot_entity(bench).await,
            Self::Connections => matrix::connections(bench).await,
            Self::Secure => matrix::secure(bench).await,
            Self::Batches => batches::batches(bench).await,
            Self::Broker => broker::broker(bench).await,
            Self::Slow => matrix::slow(bench).await,
            Self::Duplicates => matrix::duplicates(bench).await,
            Self::Failing => matrix::failing(bench).await,
            Self::Backfill => recovery::backfill(bench).await,
            Self::Spool => spool::spool(bench).await,
            Self::Encryption => encryption::encryption(bench).await,
            Self::Distance => deployed::distance(bench).await,
            Self::Standby => deployed::standby(bench).await,
            Self::Snapshot => deployed::snapshot(bench).await,
            Self::Expiry => recovery::expiry(bench).await,
            Self::PileUp => toolkit::pile_up(bench).await,
            Self::Toolkit => toolkit::toolkit(bench).await,
            Self::Search => search::search(bench).await,
            Self::Lookups => search::lookups(bench).await,
            Self::Level => recovery::level(bench).await,
        }
    }
}
