//! What librdkafka's threads ask and tell: where to connect, what has failed, and what was stored.

use crate::{Code, Stored, lock};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::{ClientContext, Message};
use std::net::SocketAddr;
use std::sync::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

/// Says why an address must not be connected to, if it must not.
pub type AddressCheck = Box<dyn Fn(SocketAddr) -> Result<(), String> + Send + Sync>;

pub struct Observer {
    check: AddressCheck,
    /// All brokers have been down at once, or the producer has stopped.
    pub lost: CancellationToken,
    /// The latest, since a record was last stored.
    failures: Mutex<Failures>,
}

#[derive(Default)]
struct Failures {
    /// Apart, since librdkafka goes on to report it as a mere "permission denied".
    refused_address: Option<String>,
    other: Option<String>,
}

impl Observer {
    pub fn new(check: AddressCheck) -> Self {
        Self {
            check,
            lost: CancellationToken::new(),
            failures: Mutex::default(),
        }
    }

    pub fn permits(&self, address: SocketAddr) -> bool {
        let Err(why) = (self.check)(address) else {
            return true;
        };
        lock(&self.failures).refused_address = Some(format!("broker {address}: {why}"));
        false
    }

    /// `what` has happened, with its likely cause.
    pub fn explain(&self, what: &str) -> String {
        let failures = lock(&self.failures);
        let refused = failures.refused_address.as_ref();
        match refused.or(failures.other.as_ref()) {
            Some(cause) => format!("{what}: {cause}"),
            None => what.into(),
        }
    }

    fn note(&self, failure: &str) {
        // The timing would make each failure's text differ.
        let failure = failure.split(" (after ").next().unwrap_or_default();
        lock(&self.failures).other = Some(failure.into());
    }
}

impl ClientContext for Observer {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, message: &str) {
        if facility == "FAIL" {
            self.note(message);
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        let code = error.rdkafka_error_code();
        if code != Some(Code::AllBrokersDown) {
            self.note(reason);
        }
        if matches!(code, Some(Code::AllBrokersDown | Code::Fatal)) {
            self.lost.cancel();
        }
    }
}

impl ProducerContext for Observer {
    type DeliveryOpaque = Box<oneshot::Sender<Result<Stored, Code>>>;

    fn delivery(&self, result: &DeliveryResult<'_>, reporter: Self::DeliveryOpaque) {
        let report = match result {
            Ok(message) => {
                *lock(&self.failures) = Failures::default();
                Ok(Stored {
                    partition: message.partition(),
                    offset: message.offset(),
                })
            }
            Err((error, _)) => Err(error.rdkafka_error_code().unwrap_or(Code::Unknown)),
        };
        let _ = reporter.send(report);
    }
}
