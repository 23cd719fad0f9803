//! Connecting to the host of a Postgres URL, or of several to the one that takes writes.

use crate::{DatabaseUrl, Error, Result};
use futures::future::select_ok;
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgConnection};
use sqlx::{Executor, Row};
use std::io;

pub struct Hosts(Vec<PgConnectOptions>);

impl Hosts {
    pub fn of(url: &str) -> Result<Self> {
        let mut hosts = Vec::new();
        for server in DatabaseUrl::parse(url)?.servers() {
            let options = PgConnectOptions::from_url(server);
            let options = options.map_err(|error| Error::Url(error.to_string()))?;
            // PgBouncer refuses `extra_float_digits` as a start-up parameter.
            let options = options.extra_float_digits(None);
            hosts.push(
                options
                    .application_name("hookline")
                    .disable_statement_logging(),
            );
        }
        Ok(Self(hosts))
    }

    /// The limit is lifted at start-up, since a `SET` would stay with a pooler's connection.
    pub fn without_statement_timeout(&self) -> Self {
        let lift = |host: &PgConnectOptions| host.clone().options([("statement_timeout", "0")]);
        Self(self.0.iter().map(lift).collect())
    }

    pub async fn connect(&self) -> Result<PgConnection> {
        let connection = match &self.0[..] {
            [only] => only.connect().await,
            // All at once, so that a host that has gone silent costs no time.
            several => {
                let attempts = several
                    .iter()
                    .map(|host| Box::pin(connect_to_primary(host)));
                select_ok(attempts).await.map(|(first, _)| first)
            }
        };
        connection.map_err(|cause| Error::Connect {
            address: self.address(),
            cause,
        })
    }

    pub fn address(&self) -> String {
        let address = |host: &PgConnectOptions| format!("{}:{}", host.get_host(), host.get_port());
        Vec::from_iter(self.0.iter().map(address)).join(",")
    }
}

async fn connect_to_primary(host: &PgConnectOptions) -> sqlx::Result<PgConnection> {
    let mut connection = host.connect().await?;
    let read_only = connection.fetch_one("SHOW transaction_read_only").await?;
    match read_only.try_get(0)? {
        "off" => Ok(connection),
        _ => Err(io::Error::other("no host takes writes").into()),
    }
}
