//! The target's side: notes when each order was taken, and how often.

use crate::{orders, wire};
use hookline_tests::millis;
use std::{
    ops::Range,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpSocket},
    task::{JoinHandle, JoinSet},
    time::sleep,
};
use tokio_rustls::TlsAcceptor;

#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub delay: Duration,
    /// The share of calls, drawn at random, that get a 503.
    pub failing: f64,
    /// If set, it behaves so only for this shop, and answers the others at once.
    pub only_for: Option<&'static str>,
}

#[derive(Clone, Copy, Default)]
pub struct Arrival {
    pub first: Option<Instant>,
    pub count: u32,
}

#[derive(Default)]
struct State {
    manner: Manner,
    /// By serial number.
    arrivals: Vec<Arrival>,
    total: usize,
}

pub struct Sink {
    pub url: String,
    state: Arc<Mutex<State>>,
    server: JoinHandle<()>,
}

impl Sink {
    pub fn start(manner: Manner, tls: Option<TlsAcceptor>) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!(
            "{}://{}/orders",
            if tls.is_some() { "https" } else { "http" },
            socket.local_addr().unwrap()
        );
        let state = Arc::new(Mutex::new(State {
            manner,
            ..State::default()
        }));
        Self {
            url,
            server: tokio::spawn(accept(socket.listen(4096).unwrap(), tls, state.clone())),
            state,
        }
    }

    pub fn behave(&self, manner: Manner) {
        self.state.lock().unwrap().manner = manner;
    }

    pub fn arrival(&self, serial: usize) -> Arrival {
        self.state
            .lock()
            .unwrap()
            .arrivals
            .get(serial)
            .copied()
            .unwrap_or_default()
    }

    /// Waits until all of `serials` are here, or nothing has come for `patience`.
    pub async fn wait_for(&self, serials: Range<usize>, patience: Duration) {
        let mut progress = (0, Instant::now());
        for serial in serials {
            while self.arrival(serial).count == 0 {
                let total = self.state.lock().unwrap().total;
                if total > progress.0 {
                    progress = (total, Instant::now());
                } else if progress.1.elapsed() > patience {
                    return;
                }
                sleep(millis(10)).await;
            }
        }
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, state: Arc<Mutex<State>>) {
    let mut connections = JoinSet::new();
    loop {
        let (socket, _) = listener.accept().await.unwrap();
        socket.set_nodelay(true).unwrap();
        let state = state.clone();
        match tls.clone() {
            Some(tls) => {
                connections.spawn(async move { serve(tls.accept(socket).await.ok()?, state).await })
            }
            None => connections.spawn(serve(socket, state)),
        };
    }
}

async fn serve(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    state: Arc<Mutex<State>>,
) -> Option<()> {
    let mut request = Vec::new();
    loop {
        let head = wire::read_message(&mut stream, &mut request).await?;
        let mut manner = state.lock().unwrap().manner;
        if let Some(shop) = manner.only_for
            && memchr::memmem::find(&request[..head], shop.as_bytes()).is_none()
        {
            manner = Manner::default();
        }
        if !manner.delay.is_zero() {
            sleep(manner.delay).await;
        }
        let answer: &[u8] = if rand::random_bool(manner.failing) {
            b"HTTP/1.1 503 Service Unavailable\r\ncontent-length: 0\r\n\r\n"
        } else {
            state.lock().unwrap().note_all(&request[head..]);
            b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n"
        };
        stream.write_all(answer).await.ok()?;
        stream.flush().await.ok()?;
    }
}

impl State {
    /// The body is one order, or a batch of them.
    fn note_all(&mut self, body: &[u8]) {
        let serial = |text| orders::serial(text).expect("an order has its serial number");
        if !body.starts_with(b"[") {
            return self.note(serial(body));
        }
        for start in memchr::memmem::find_iter(body, r#""serial":"#) {
            self.note(serial(&body[start..]));
        }
    }

    fn note(&mut self, serial: usize) {
        self.arrivals
            .resize(self.arrivals.len().max(serial + 1), Arrival::default());
        self.arrivals[serial].first.get_or_insert_with(Instant::now);
        self.arrivals[serial].count += 1;
        self.total += 1;
    }
}
