//! All JetStream calls.
//!
//! A message holds hints: ids of deliveries that are probably due. Postgres decides whether they
//! are, and the sweep finds those whose hints are lost. So nothing here is acknowledged or retried.

mod hint;
mod settings;

pub use hint::Hint;
pub use settings::Settings;

use anyhow::{Context, Result};
use async_nats::connection::State;
use async_nats::jetstream::context::DeleteStreamErrorKind;
use async_nats::jetstream::{self, ErrorCode, consumer, stream};
use futures::{FutureExt, Stream, StreamExt};
use std::{sync::Arc, time::Duration};

/// A connection to NATS, which is made and mended in the background.
#[derive(Clone)]
pub struct Nats {
    client: async_nats::Client,
    jetstream: jetstream::Context,
    replicas: usize,
}

impl Nats {
    /// Fails only if the settings are unusable.
    pub async fn connect(settings: &Settings) -> Result<Self> {
        let client = settings.connect().await?;
        let jetstream =
            jetstream::ContextBuilder::new().timeout(Duration::from_secs(3)).build(client.clone());
        Ok(Self { client, jetstream, replicas: settings.nats_replicas })
    }

    /// The stream of the pipeline whose schema has this name.
    pub fn dispatch(&self, name: &str) -> Dispatch {
        Dispatch { nats: self.clone(), name: name.into() }
    }
}

/// One pipeline's stream, with a subject and a consumer for each target.
#[derive(Clone)]
pub struct Dispatch {
    nats: Nats,
    name: Arc<str>,
}

impl Dispatch {
    pub fn is_connected(&self) -> bool {
        self.nats.client.connection_state() == State::Connected
    }

    /// Ends the connection in the background, for all its users.
    pub fn close(&self) {
        self.nats.client.drain().now_or_never();
    }

    /// Never waits: hints that cannot go out now are dropped.
    pub fn publish(&self, target: &str, hints: &[Hint]) {
        if !self.is_connected() {
            return;
        }
        for hints in hints.chunks(hint::PER_MESSAGE) {
            let publish = self.nats.client.publish(self.subject(target), hint::encode(hints));
            tokio::task::unconstrained(publish).now_or_never();
        }
    }

    /// Creates the stream, or brings its configuration up to date.
    pub async fn create_stream(&self) -> Result<()> {
        self.require_connection()?;
        let config = stream::Config {
            name: self.name.to_string(),
            subjects: vec![self.subject("*")],
            max_age: Duration::from_secs(10),
            duplicate_window: Duration::from_secs(1),
            max_bytes: 4 << 20,
            num_replicas: self.nats.replicas,
            ..Default::default()
        };
        self.nats
            .jetstream
            .create_or_update_stream(config)
            .await
            .context("creating the NATS stream")?;
        Ok(())
    }

    pub async fn delete_stream(&self) -> Result<()> {
        self.require_connection()?;
        let Err(error) = self.nats.jetstream.delete_stream(&*self.name).await else {
            return Ok(());
        };
        match error.kind() {
            DeleteStreamErrorKind::JetStream(cause)
                if cause.error_code() == ErrorCode::STREAM_NOT_FOUND =>
            {
                Ok(())
            }
            _ => Err(error).context("deleting the NATS stream"),
        }
    }

    /// This worker's share of a target's hints. Creates what is missing; after an error, call again.
    pub async fn subscribe(
        &self,
        target: &str,
    ) -> Result<impl Stream<Item = Result<Vec<Hint>>> + use<>> {
        self.require_connection()?;
        let stream = match self.nats.jetstream.get_stream(&*self.name).await {
            Ok(stream) => stream,
            Err(_) => {
                self.create_stream().await?;
                self.nats.jetstream.get_stream(&*self.name).await?
            }
        };
        let config = consumer::pull::Config {
            durable_name: Some(target.into()),
            filter_subject: self.subject(target),
            ack_policy: consumer::AckPolicy::None,
            inactive_threshold: Duration::from_secs(600),
            memory_storage: true,
            ..Default::default()
        };
        let consumer = stream
            .get_or_create_consumer(target, config)
            .await
            .context("creating the NATS consumer")?;
        let pull = consumer.stream().max_messages_per_batch(128).expires(Duration::from_secs(15));
        let messages = pull.heartbeat(Duration::from_secs(3)).messages().await?;
        Ok(messages.map(|message| Ok(hint::decode(&message?.payload))))
    }

    fn require_connection(&self) -> Result<()> {
        anyhow::ensure!(self.is_connected(), "not connected to NATS");
        Ok(())
    }

    fn subject(&self, target: &str) -> String {
        format!("{}.{target}", self.name)
    }
}
