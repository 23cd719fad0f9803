//! A TCP proxy whose connections can go silent, as when a firewall forgets them.

use std::future::pending;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
};

pub struct Proxy {
    pub port: u16,
    silent: watch::Sender<bool>,
}

impl Proxy {
    pub async fn to(upstream: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, (silent, watched)) =
            (listener.local_addr().unwrap().port(), watch::channel(false));
        tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(forward(client, upstream, watched.clone()));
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
    mut silent: watch::Receiver<bool>,
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", upstream)).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    tokio::select! {
        biased;
        _ = silent.wait_for(|&silent| silent) => {}
        copied = copy_bidirectional(&mut client, &mut server) => return copied.map(drop),
    }
    pending().await
}
