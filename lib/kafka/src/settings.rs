//! A target's spec as librdkafka's configuration.

use hookline_pipeline::{Kafka, KafkaLogin, KafkaTls};
use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use std::{env, time::Duration};

/// librdkafka looks for overdue records once a second. It should find them before their deadline,
/// since it can then give up one, and not all.
const TIME_TO_EXPIRE: Duration = Duration::from_millis(1500);

const FIXED: [(&str, &str); 15] = [
    ("client.id", "hookline"),
    ("acks", "all"),
    ("enable.idempotence", "true"),
    // The hash of the Java client, so that other producers put a key in the same partition.
    ("partitioner", "murmur2_random"),
    ("linger.ms", "2"),
    ("batch.size", "131072"),
    // Above any body, so that the topic's own limit decides.
    ("message.max.bytes", "67108864"),
    // A payload may choose the topic, and must not create one.
    ("allow.auto.create.topics", "false"),
    // A missing topic fails soon, and is found soon after it has been created.
    ("topic.metadata.propagation.max.ms", "500"),
    ("topic.metadata.refresh.interval.ms", "10000"),
    ("socket.connection.setup.timeout.ms", "10000"),
    ("socket.keepalive.enable", "true"),
    ("reconnect.backoff.max.ms", "1000"),
    ("enable.metrics.push", "false"),
    ("log.thread.name", "false"),
];

#[derive(Clone)]
pub struct Settings {
    pub cluster: Kafka,
    /// The target's.
    pub timeout: Duration,
    pub batching: Batching,
}

/// Whether records of one partition travel together. A broker then takes all of them or none.
#[derive(Clone, Copy, PartialEq)]
pub enum Batching {
    Together,
    Alone,
}

impl Settings {
    /// Without the brokers, which must not be connected to before the address check is in place.
    pub(crate) fn config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config.set_log_level(RDKafkaLogLevel::Info);
        for (name, value) in FIXED {
            config.set(name, value);
        }
        let patience = self.timeout.saturating_sub(TIME_TO_EXPIRE);
        config.set("message.timeout.ms", patience.as_millis().to_string());
        if self.batching == Batching::Alone {
            config.set("batch.num.messages", "1");
        }

        let Kafka { tls, login, .. } = &self.cluster;
        let protocol = match (login, tls) {
            (None, None) => "plaintext",
            (None, Some(_)) => "ssl",
            (Some(_), None) => "sasl_plaintext",
            (Some(_), Some(_)) => "sasl_ssl",
        };
        config.set("security.protocol", protocol);
        if let Some(tls) = tls {
            set_tls(&mut config, tls);
        }
        if let Some(login) = login {
            set_login(&mut config, login);
        }
        config
    }
}

fn set_tls(config: &mut ClientConfig, tls: &KafkaTls) {
    for (name, pem) in [
        ("ssl.ca.pem", &tls.ca),
        ("ssl.certificate.pem", &tls.certificate),
        ("ssl.key.pem", &tls.key),
    ] {
        if let Some(pem) = pem {
            config.set(name, pem.expose());
        }
    }
    if tls.ca.is_none() {
        // A small image may have the system's roots without the links by which OpenSSL finds them.
        let roots = env::var("SSL_CERT_FILE").unwrap_or_else(|_| "probe".into());
        config.set("ssl.ca.location", roots);
    }
}

fn set_login(config: &mut ClientConfig, login: &KafkaLogin) {
    config
        .set("sasl.mechanism", login.mechanism.as_str())
        .set("sasl.username", &login.user)
        .set("sasl.password", login.password.expose());
}
