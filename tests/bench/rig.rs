//! One gateway on servers of its own, between the load and the sinks.

use crate::{
    load::{Load, Sent},
    orders,
    report::{Figure, Sample, quantiles},
    sink::{Manner, Sink},
    usage,
};
use hookline_tests::*;
use std::{
    fs,
    net::SocketAddr,
    ops::Range,
    path::PathBuf,
    process::Command,
    sync::Arc,
    time::{Duration, Instant},
};
use tokio::{net::TcpStream, time::sleep};

#[derive(Clone)]
pub enum Gateway {
    Hookline,
    Before(PathBuf),
    Relay(PathBuf),
    Qhook(PathBuf),
}

impl Gateway {
    pub fn is_hookline(&self) -> bool {
        matches!(self, Self::Hookline | Self::Before(_))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Hookline => "hookline",
            Self::Before(_) => "before",
            Self::Relay(_) => "relay",
            Self::Qhook(_) => "qhook",
        }
    }
}

#[derive(Clone)]
pub struct Case {
    pub name: String,
    pub gateway: Gateway,
    pub load: Load,
    /// How many targets take the `orders/*` topics, each with a sink that is timed.
    pub targets: usize,
    /// Their further fields.
    pub settings: Value,
    pub manner: Manner,
    pub tls: bool,
    /// One more target, whose sink the scenario looks after.
    pub bystander: Option<Value>,
    pub spool: Value,
    pub is_encrypted: bool,
    pub concurrency: usize,
    /// Puts a proxy in front of Postgres, which adds so much to each round trip.
    pub distance: Option<Duration>,
    pub has_standby: bool,
}

impl Case {
    pub fn new(name: impl Into<String>, load: Load) -> Self {
        let (gateway, settings, manner) = (Gateway::Hookline, json!({}), Manner::default());
        Self {
            name: name.into(),
            gateway,
            load,
            targets: 1,
            settings,
            manner,
            tls: false,
            bystander: None,
            spool: json!({}),
            is_encrypted: false,
            concurrency: 256,
            distance: None,
            has_standby: false,
        }
    }

    pub fn with(self, settings: Value) -> Self {
        Self { settings, ..self }
    }

    fn pipeline(&self, storage: Storage, sinks: &[Sink], authority: &Authority) -> Pipeline {
        let targets = sinks.iter().enumerate().map(|(index, sink)| {
            let mut target = self.settings.clone();
            (target["name"], target["url"]) = (json!(format!("target-{index}")), json!(sink.url));
            target["topics"] = json!(["orders/*"]);
            if self.tls {
                target["tls"] =
                    json!({"caFrom": {"secretKeyRef": {"name": "target", "key": "ca"}}});
            }
            target
        });
        let targets: Vec<_> = targets.chain(self.bystander.clone()).collect();
        let mut spec = json!({"targets": targets, "worker": {"concurrency": self.concurrency}, "spool": self.spool});
        if self.is_encrypted {
            spec["encryption"] = json!({"keyRefs": [{"name": "keys", "key": "first"}]});
        }
        let mut secret = orders::SECRET;
        if let Some(sender) = &self.load.sender {
            spec["sources"] = json!([sender.source()]);
            spec["targets"][0]["topics"] = json!([sender.topic()]);
            secret = sender.secret;
        }
        Pipeline::on(storage, spec)
            .with_secret("keys", "first", "made-up-key-of-thirty-two-letters")
            .with_secret("shopify", "secret", secret)
            .with_secret("target", "ca", &authority.pem())
            .with_secret(
                "target",
                "signing",
                "whsec_bWFkZS11cC1zaWduaW5nLXNlY3JldC0wMTIz",
            )
    }
}

pub struct Rig {
    gateway: Process,
    address: SocketAddr,
    pub admin: SocketAddr,
    pub sinks: Vec<Sink>,
    pub nats: Nats,
    _proxy: Option<Proxy>,
    _standby: Option<Postgres>,
    pub postgres: Postgres,
    next_serial: usize,
    /// How long a silence means that the rest is lost. A peer's losses only go into the table.
    patience: Duration,
    pub pipeline: Pipeline,
}

impl Rig {
    /// Starts everything with the servers' default durability, and warms it up.
    pub async fn start(case: &Case) -> Self {
        let (postgres, nats) = tokio::join!(Postgres::start_with(&[]), Nats::start());
        let authority = Authority::generate();
        let tls = || case.tls.then(|| Arc::new(authority.server()).into());
        let sinks: Vec<_> = (0..case.targets)
            .map(|_| Sink::start(Manner::default(), tls()))
            .collect();
        let mut standby = None;
        if case.has_standby {
            standby = Some(postgres.add_synchronous_standby().await);
        }
        let mut storage = Storage::of(&postgres, &nats);
        let mut proxy = None;
        if let Some(distance) = case.distance {
            let proxy = proxy.insert(Proxy::delayed(postgres.port, distance).await);
            storage.database_url = Postgres::url_at(proxy.port);
        }
        let pipeline = case.pipeline(storage, &sinks, &authority);
        let [address, admin] = [(); 2].map(|()| SocketAddr::from(([127, 0, 0, 1], free_port())));
        let gateway = Process::spawn(
            case.gateway.name(),
            &mut launcher(&case.gateway, &pipeline, [address, admin], &sinks[0].url),
        );
        eventually("the gateway listens", async || {
            assert!(gateway.is_running(), "the gateway ended");
            TcpStream::connect(address).await.is_ok()
        })
        .await;

        let patience = if case.gateway.is_hookline() {
            PATIENCE
        } else {
            seconds(3)
        };
        let mut rig = Self {
            gateway,
            address,
            admin,
            sinks,
            nats,
            _proxy: proxy,
            _standby: standby,
            postgres,
            next_serial: 0,
            patience,
            pipeline,
        };
        let warm_up = rig
            .send(&Load {
                events: case.load.events.div_ceil(10),
                rate: None,
                ..case.load.clone()
            })
            .await;
        rig.wait_for(warm_up).await;
        rig.sinks.iter().for_each(|sink| sink.behave(case.manner));
        rig
    }

    fn next_serials(&mut self, count: usize) -> Range<usize> {
        self.next_serial += count;
        self.next_serial - count..self.next_serial
    }

    /// Has a load accepted, untimed and in parts that fit in memory. Returns its serial numbers.
    pub async fn send(&mut self, load: &Load) -> Range<usize> {
        const PART: usize = 20_000;
        let serials = self.next_serials(load.events);
        for start in serials.clone().step_by(PART) {
            Arc::new(load.prepare(start..serials.end.min(start + PART)))
                .send(self.address)
                .await;
        }
        serials
    }

    pub async fn wait_for(&self, serials: Range<usize>) {
        for sink in &self.sinks {
            sink.wait_for(serials.clone(), self.patience).await;
        }
    }

    pub async fn measure(&mut self, load: &Load) -> Sample {
        let serials = self.next_serials(load.events);
        let prepared = Arc::new(load.prepare(serials.clone()));
        let (stored, cpu, start) = (self.stored().await, self.cpu(), Instant::now());
        let sent = prepared.send(self.address).await;
        self.wait_for(serials).await;
        // Time for the last outcomes to be recorded, and for a repeat to show.
        sleep(millis(300)).await;

        let mut sample = self.timings(start, &sent);
        let events = load.events as f64;
        let figures = [
            Figure::GatewayCpu,
            Figure::PostgresCpu,
            Figure::NatsCpu,
            Figure::LoadCpu,
        ];
        for ((figure, before), after) in figures.into_iter().zip(cpu).zip(self.cpu()) {
            sample[figure] = (after - before) * 1e6 / events;
        }
        sample[Figure::Memory] = self.gateway.peak_memory() as f64 / f64::from(1 << 20);
        let sizes = [Figure::Stored, Figure::Queued];
        for ((figure, before), after) in sizes.into_iter().zip(stored).zip(self.stored().await) {
            sample[figure] = (after - before) as f64 / events;
        }
        sample
    }

    fn timings(&self, start: Instant, sent: &[Sent]) -> Sample {
        let answers: Vec<_> = sent
            .iter()
            .map(|event| (event.due, event.answered))
            .collect();
        let calls = || {
            sent.iter().flat_map(|event| {
                self.sinks
                    .iter()
                    .map(|sink| (event.due, sink.arrival(event.serial)))
            })
        };
        let arrivals: Vec<_> = calls()
            .filter_map(|(due, arrival)| Some((due, arrival.first?)))
            .collect();
        let mut sample = Sample::default();
        for (spans, [rate, median, p99]) in [
            (
                &answers,
                [Figure::IntakeRate, Figure::AnswerMedian, Figure::AnswerP99],
            ),
            (&arrivals, [Figure::Rate, Figure::Median, Figure::P99]),
        ] {
            let end = spans.iter().map(|span| span.1).max();
            sample[rate] = end.map_or(0.0, |end| sent.len() as f64 / (end - start).as_secs_f64());
            let milliseconds = spans
                .iter()
                .map(|(from, to)| (*to - *from).as_secs_f64() * 1e3);
            [sample[median], sample[p99]] = quantiles(milliseconds, [0.5, 0.99]);
        }
        sample[Figure::Refused] = sent.iter().map(|event| event.refusals as f64).sum();
        sample[Figure::Lost] = calls().filter(|call| call.1.count == 0).count() as f64;
        sample[Figure::Repeated] = calls().filter(|call| call.1.count > 1).count() as f64;
        sample
    }

    /// Seconds so far of the gateway, Postgres, NATS and this program.
    pub fn cpu(&self) -> [f64; 4] {
        let [gateway, nats, own] = [
            self.gateway.pid(),
            self.nats.process().pid(),
            std::process::id(),
        ]
        .map(usage::cpu);
        [
            gateway,
            usage::family_cpu(self.postgres.process().pid()),
            nats,
            own,
        ]
    }

    /// The bytes of the database, and of the queue's table with its indexes.
    async fn stored(&self) -> [i64; 2] {
        let sizes = sqlx::query_as(
            "SELECT pg_database_size(current_database()), coalesce(sum(pg_total_relation_size(oid)), 0)::bigint
             FROM pg_class WHERE relname = 'delivery'",
        );
        let mut db = self.postgres.connect().await;
        let (whole, queue) = sizes.fetch_one(&mut db).await.unwrap();
        [whole, queue]
    }
}

fn launcher(
    gateway: &Gateway,
    pipeline: &Pipeline,
    [address, admin]: [SocketAddr; 2],
    target: &str,
) -> Command {
    let Storage {
        database_url,
        nats_url,
    } = &pipeline.storage;
    let listen = address.to_string();
    let dev = |mut command: Command| {
        command.args([
            "dev",
            "--listen",
            &listen,
            "--admin-listen",
            &admin.to_string(),
            "--metrics-listen",
            "127.0.0.1:0",
        ]);
        command
            .args(["--database-url", database_url, "--nats-url", nats_url, "-f"])
            .arg(pipeline.file());
        command
    };
    match gateway {
        Gateway::Hookline => dev(command(&[])),
        Gateway::Before(program) => dev(Command::new(program)),
        Gateway::Relay(program) => {
            let mut relay = Command::new(program);
            relay.args([
                "relay",
                "--listen",
                &listen,
                "--database",
                database_url,
                "--nats",
                nats_url,
                "--target",
                target,
            ]);
            relay
        }
        Gateway::Qhook(program) => {
            let settings = json!({
                "database": {"driver": "postgres", "url": database_url, "max_connections": 32},
                "server": {"port": address.port(), "max_inbound": 1000, "allow_private_urls": true},
                "worker": {"max_concurrency": 256, "batch_size": 5000},
                "sources": {"shopify": {"type": "webhook", "verify": "shopify", "secret": orders::SECRET}},
                "handlers": {"sink": {"source": "shopify", "events": ["*"], "url": target}},
            });
            let file = pipeline.file().with_file_name("qhook.yaml");
            fs::write(&file, serde_yaml::to_string(&settings).unwrap()).unwrap();
            let mut qhook = Command::new(program);
            qhook.args(["start", "--config"]).arg(file);
            qhook
        }
    }
}
