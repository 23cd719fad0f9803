//! The provider's side: sends prepared requests, each until it gets a 2xx.

use crate::{orders, presets::Sender, wire};
use hookline_tests::{PATIENCE, millis, seconds};
use std::{
    net::SocketAddr,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};
use tokio::{
    io::AsyncWriteExt,
    net::TcpStream,
    task::JoinSet,
    time::{sleep, sleep_until, timeout},
};

#[derive(Clone)]
pub struct Load {
    pub events: usize,
    pub bytes: usize,
    pub connections: usize,
    /// Events a second; flat out if absent.
    pub rate: Option<f64>,
    pub topic: &'static str,
    pub shops: Range<usize>,
    /// How many different orders the events are about; one each if absent.
    pub entities: Option<usize>,
    pub duplicate_percent: usize,
    /// Whether each order has a number and an email address.
    pub names_buyers: bool,
    /// Shopify if absent.
    pub sender: Option<Arc<Sender>>,
}

impl Load {
    pub fn new(events: usize, bytes: usize) -> Self {
        Self {
            events,
            bytes,
            connections: 128,
            rate: None,
            topic: "orders/create",
            shops: 0..1,
            entities: None,
            duplicate_percent: 0,
            names_buyers: false,
            sender: None,
        }
    }

    pub fn at(self, rate: f64) -> Self {
        Self {
            rate: Some(rate),
            ..self
        }
    }

    pub fn prepare(&self, serials: Range<usize>) -> Prepared {
        let batch = self.sender.as_ref().map_or(1, |sender| sender.batch);
        let request = |first: usize| {
            let serials = first..serials.end.min(first + batch);
            let request = match &self.sender {
                Some(sender) => sender.request(self, serials.clone()),
                None => orders::request(self, first),
            };
            (serials, request)
        };
        let requests = serials.clone().step_by(batch).map(request).collect();
        Prepared {
            load: self.clone(),
            requests,
            next: AtomicUsize::new(0),
        }
    }
}

pub struct Prepared {
    load: Load,
    /// Each with the serial numbers of its events.
    requests: Vec<(Range<usize>, Vec<u8>)>,
    next: AtomicUsize,
}

pub struct Sent {
    pub serial: usize,
    /// When it should have left, so that a stall counts against all that queue behind it.
    pub due: Instant,
    pub answered: Instant,
    pub refusals: usize,
}

impl Prepared {
    pub async fn send(self: &Arc<Self>, to: SocketAddr) -> Vec<Sent> {
        let start = Instant::now();
        let senders: JoinSet<_> = (0..self.load.connections)
            .map(|_| self.clone().sender(to, start))
            .collect();
        senders.join_all().await.into_iter().flatten().collect()
    }

    async fn sender(self: Arc<Self>, to: SocketAddr, start: Instant) -> Vec<Sent> {
        let mut connection = Connection {
            to,
            stream: None,
            answer: Vec::new(),
        };
        let mut sent = Vec::new();
        loop {
            let index = self.next.fetch_add(1, Relaxed);
            let Some((serials, request)) = self.requests.get(index) else {
                return sent;
            };
            let mut due = Instant::now();
            if let Some(rate) = self.load.rate {
                due = start + Duration::from_secs_f64(index as f64 / rate);
                sleep_until(due.into()).await;
            }
            let mut refusals = connection.insist(request).await;
            let answered = Instant::now();
            if index * 37 % 100 < self.load.duplicate_percent {
                refusals += connection.insist(request).await;
            }
            sent.extend(serials.clone().map(|serial| Sent {
                serial,
                due,
                answered,
                refusals,
            }));
        }
    }
}

struct Connection {
    to: SocketAddr,
    stream: Option<TcpStream>,
    answer: Vec<u8>,
}

impl Connection {
    /// Returns how often the request had to be sent again.
    async fn insist(&mut self, request: &[u8]) -> usize {
        let (start, mut refusals) = (Instant::now(), 0);
        // Shopify waits five seconds.
        while timeout(seconds(5), self.post(request)).await != Ok(Some(())) {
            assert!(
                start.elapsed() < PATIENCE,
                "the gateway takes nothing: {}",
                String::from_utf8_lossy(&self.answer)
            );
            refusals += 1;
            sleep(millis(100)).await;
        }
        refusals
    }

    async fn post(&mut self, request: &[u8]) -> Option<()> {
        let mut stream = match self.stream.take() {
            Some(stream) => stream,
            None => TcpStream::connect(self.to)
                .await
                .ok()
                .filter(|stream| stream.set_nodelay(true).is_ok())?,
        };
        stream.write_all(request).await.ok()?;
        let head = wire::read_message(&mut stream, &mut self.answer).await?;
        self.stream = Some(stream)
            .filter(|_| wire::header(&self.answer[..head], "connection") != Some("close"));
        self.answer.starts_with(b"HTTP/1.1 2").then_some(())
    }
}
