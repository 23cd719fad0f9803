//! A Kafka producer that connects only where it is allowed to, and sends nothing after its deadline.

mod observer;
mod settings;
#[allow(unsafe_code)]
mod sockets;
#[cfg(test)]
mod tests;

pub use observer::AddressCheck;
pub use rdkafka::error::RDKafkaErrorCode as Code;
pub use settings::{Batching, Settings};

use http::HeaderMap;
use observer::Observer;
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseRecord, Producer as _, PurgeConfig, ThreadedProducer};
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::{thread, time::Duration};
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, sleep_until};

/// librdkafka remembers each topic that it was given, and a payload may choose them.
const MOST_TOPICS: usize = 2000;
const CHECK_INTERVAL: Duration = Duration::from_millis(5);
/// How long records wait for a broker once all are down. One that returns in time tells their
/// repeats apart, which it cannot do for another producer.
const TIME_TO_RETURN: Duration = Duration::from_secs(3);

type Client = ThreadedProducer<Observer>;

pub struct Record<'a> {
    pub topic: &'a str,
    pub key: Option<&'a str>,
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
}

/// Where a record is, once all replicas that are in sync have it.
#[derive(Debug)]
pub struct Stored {
    pub partition: i32,
    pub offset: i64,
}

#[derive(Debug)]
pub enum NotStored {
    /// A broker, or the client for it, has answered with an error.
    Error(Code),
    /// No answer came, for this reason. The record may have been stored, but is sent no more.
    Unconfirmed(String),
}

pub struct Producer {
    /// `None` once it is closed.
    client: Mutex<Option<Client>>,
    observer: Arc<Observer>,
    topics: Mutex<BTreeSet<String>>,
}

impl Producer {
    /// Returns once a broker has described the cluster, or all have failed.
    pub async fn connect(settings: Settings, check: AddressCheck) -> Result<Self, String> {
        // Starting reads certificates and waits for threads.
        let started = spawn_blocking(move || Self::start(&settings, check)).await;
        let producer = started.map_err(|error| error.to_string())??;
        while !producer.knows_cluster() {
            if producer.observer.lost.is_cancelled() {
                return Err(producer.observer.explain("no broker can be reached"));
            }
            sleep(CHECK_INTERVAL).await;
        }
        Ok(producer)
    }

    fn start(settings: &Settings, check: AddressCheck) -> Result<Self, String> {
        // Otherwise OpenSSL frees its tables when the process exits, under threads that still use them.
        openssl_sys::init();
        let client = sockets::start(settings, Observer::new(check))?;
        Ok(Self {
            observer: client.context().clone(),
            client: Mutex::new(Some(client)),
            topics: Mutex::default(),
        })
    }

    fn knows_cluster(&self) -> bool {
        let cluster_id = |it: &Client| it.client().fetch_cluster_id(Duration::ZERO);
        lock(&self.client).as_ref().and_then(cluster_id).is_some()
    }

    /// Otherwise new records need a new producer.
    pub fn is_usable(&self) -> bool {
        !self.observer.lost.is_cancelled() && lock(&self.topics).len() < MOST_TOPICS
    }

    pub async fn write(&self, record: &Record<'_>, deadline: Instant) -> Result<Stored, NotStored> {
        let report = self.enqueue(record)?;
        let stayed_down = async {
            self.observer.lost.cancelled().await;
            sleep(TIME_TO_RETURN).await;
        };
        let report = tokio::select! {
            biased;
            report = report => report.unwrap_or(Err(Code::PurgeQueue)),
            () = sleep_until(deadline) => self.close_because(Code::MessageTimedOut),
            () = stayed_down => self.close_because(Code::PurgeQueue),
        };
        report.map_err(|code| self.not_stored(code))
    }

    fn enqueue(&self, record: &Record) -> Result<Report, NotStored> {
        let mut headers = OwnedHeaders::new_with_capacity(record.headers.len());
        for (name, value) in record.headers {
            headers = headers.insert(Header {
                key: name.as_str(),
                value: Some(value.as_bytes()),
            });
        }
        let (reporter, report) = oneshot::channel();
        let mut outgoing = BaseRecord::with_opaque_to(record.topic, Box::new(reporter))
            .payload(record.body)
            .headers(headers);
        outgoing.key = record.key;

        let mut topics = lock(&self.topics);
        if !topics.contains(record.topic) {
            topics.insert(record.topic.into());
        }
        let client = lock(&self.client);
        let Some(client) = client.as_ref() else {
            return Err(self.not_stored(Code::PurgeQueue));
        };
        match client.send(outgoing) {
            Ok(()) => Ok(report),
            Err((error, _)) => {
                Err(self.not_stored(error.rdkafka_error_code().unwrap_or(Code::Unknown)))
            }
        }
    }

    fn not_stored(&self, code: Code) -> NotStored {
        let what = match code {
            Code::MessageTimedOut | Code::OperationTimedOut | Code::TimedOutQueue => "timed out",
            Code::PurgeQueue | Code::PurgeInflight | Code::Fatal => {
                "the connection to Kafka was lost"
            }
            _ => return NotStored::Error(code),
        };
        NotStored::Unconfirmed(self.observer.explain(what))
    }

    fn close_because(&self, code: Code) -> Result<Stored, Code> {
        self.close();
        Err(code)
    }

    /// librdkafka cannot take one record back, so this gives up all. Left in its queue, a record
    /// could be stored after its entity's next event.
    fn close(&self) {
        self.observer.lost.cancel();
        if let Some(client) = lock(&self.client).take() {
            client.purge(PurgeConfig::default().queue().inflight().non_blocking());
            // Dropping it waits for its threads, which may be waiting for DNS.
            thread::spawn(move || drop(client));
        }
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        self.close();
    }
}

type Report = oneshot::Receiver<Result<Stored, Code>>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder panics")
}
