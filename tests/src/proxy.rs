//! A TCP proxy that can be far away, or go silent as when a firewall forgets its connections.

use bytes::BytesMut;
use std::{future::pending, io, time::Duration};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::{mpsc, watch},
    task::JoinSet,
    time::{Instant, sleep_until},
};

pub struct Proxy {
    pub port: u16,
    silent: watch::Sender<bool>,
}

impl Proxy {
    pub async fn to(upstream: u16) -> Self {
        Self::delayed(upstream, Duration::ZERO).await
    }

    /// Each round trip takes `delay` longer.
    pub async fn delayed(upstream: u16, delay: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, (silent, watched)) =
            (listener.local_addr().unwrap().port(), watch::channel(false));
        tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(forward(client, upstream, delay, watched.clone()));
            }
        });
        Self { port, silent }
    }

    /// Connections that are open now, or are opened before `mend`, never carry another byte and never close.
    pub fn silence(&self) {
        self.silent.send_replace(true);
    }

    pub fn mend(&self) {
        self.silent.send_replace(false);
    }
}

async fn forward(
    mut client: TcpStream,
    upstream: u16,
    delay: Duration,
    mut silent: watch::Receiver<bool>,
) -> io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", upstream)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
    let both_ways = futures::future::try_join(
        copy(from_client, to_server, Duration::ZERO),
        copy(from_server, to_client, delay),
    );
    tokio::select! {
        biased;
        _ = silent.wait_for(|&silent| silent) => {}
        copied = both_ways => return copied.map(drop),
    }
    pending().await
}

/// Goes on reading while bytes are on their way, as a long cable does.
async fn copy(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, delay: Duration) -> io::Result<()> {
    const CHUNK: usize = 256 << 10;
    let (sender, mut on_the_way) = mpsc::channel(256);
    let read = async move {
        let mut buffer = BytesMut::with_capacity(CHUNK);
        while from.read_buf(&mut buffer).await? > 0 {
            let _ = sender.send((Instant::now() + delay, buffer.split())).await;
            buffer.reserve(CHUNK / 4);
        }
        Ok(())
    };
    let write = async {
        while let Some((due, bytes)) = on_the_way.recv().await {
            if due > Instant::now() {
                sleep_until(due).await;
            }
            to.write_all(&bytes).await?;
        }
        to.shutdown().await
    };
    tokio::try_join!(read, write).map(drop)
}
