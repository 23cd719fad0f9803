//! A Kafka target: its brokers, its login and its topics.

use std::time::Duration;

use hookline_crds::{KafkaTargetSpec, SaslMechanism, TargetSpec, TlsSpec, ValueFrom};
use serde_json::Value;
use url::Host;

use super::path::text;
use crate::checker::{Checker, check_host};
use crate::{Secret, parse_duration};

const MAX_TOPIC_BYTES: usize = 249;
/// The client needs about a second to get its producer id, and looks for timeouts once a second.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Kafka {
    /// Each is `HOST:PORT`.
    pub brokers: Vec<String>,
    pub tls: Option<KafkaTls>,
    pub login: Option<KafkaLogin>,
}

/// The target's `tls` as PEM text, which is how the client takes it.
#[derive(Clone)]
pub struct KafkaTls {
    pub ca: Option<Secret>,
    pub certificate: Option<Secret>,
    pub key: Option<Secret>,
}

#[derive(Clone)]
pub struct KafkaLogin {
    pub mechanism: SaslMechanism,
    pub user: String,
    pub password: Secret,
}

impl Kafka {
    /// `at` is the target.
    pub(super) fn compile(spec: &KafkaTargetSpec, target: &TargetSpec, at: &Checker) -> Self {
        let timeout = parse_duration(&target.timeout).unwrap_or(SHORTEST_TIMEOUT);
        at.at("timeout")
            .require(timeout >= SHORTEST_TIMEOUT, "must be at least 3s for kafka");
        let tls = target.tls.as_ref().map(|tls| pem(tls, &at.at("tls")));

        let at = at.at("kafka");
        if let Some(name) = quoted(&spec.topic) {
            at.at("topic").accept(check_topic(name));
        }
        let brokers = at.at("brokers");
        Self {
            brokers: brokers.each(&spec.brokers, |text, at| at.accept(broker(text))),
            tls,
            login: login(spec, &at),
        }
    }
}

fn broker(text: &str) -> Result<String, String> {
    const ONE_BROKER: &str = "must be one HOST:PORT without a scheme, such as kafka:9092";
    let (host, port) = text.rsplit_once(':').ok_or(ONE_BROKER)?;
    let port = port.parse::<u16>().ok().filter(|port| *port > 0);
    let port = port.ok_or(ONE_BROKER)?;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._[:]".contains(c);
    if !host.chars().all(is_plain) {
        return Err(ONE_BROKER.into());
    }
    let host = Host::parse(host).map_err(|_| ONE_BROKER)?.to_string();
    check_host(&host)?;
    Ok(format!("{host}:{port}"))
}

fn pem(spec: &TlsSpec, at: &Checker) -> KafkaTls {
    let read = |field, from: &Option<ValueFrom>| at.at(field).secret_text(from.as_ref()?);
    KafkaTls {
        ca: read("caFrom", &spec.ca_from),
        certificate: read("certificateFrom", &spec.certificate_from),
        key: read("keyFrom", &spec.key_from),
    }
}

fn login(spec: &KafkaTargetSpec, at: &Checker) -> Option<KafkaLogin> {
    match (spec.mechanism, &spec.user, &spec.password_from) {
        (None, None, None) => None,
        (Some(mechanism), Some(user), Some(from)) => Some(KafkaLogin {
            mechanism,
            user: user.clone(),
            password: at.at("passwordFrom").secret_text(from)?,
        }),
        _ => {
            at.fail("set mechanism, user and passwordFrom together");
            None
        }
    }
}

/// The text of an expression that is one plain string, and so can be judged without an event.
fn quoted(expression: &str) -> Option<&str> {
    let quotes = ['\'', '"'];
    let inner = expression.trim().strip_prefix(quotes)?;
    let inner = inner.strip_suffix(quotes)?;
    (!inner.contains(['\'', '"', '\\'])).then_some(inner)
}

/// `json` is the name, or a list of its parts. Kafka has no escapes, so what does not fit is refused.
pub(super) fn topic(json: &[u8]) -> Result<String, String> {
    let name = match serde_json::from_slice(json).unwrap_or_default() {
        Value::Array(items) => {
            let parts: Vec<String> = items.iter().map(text).collect::<Result<_, _>>()?;
            if parts.iter().any(|it| it.is_empty() || it.contains('.')) {
                return Err("gave a part that is empty or holds a dot".into());
            }
            parts.join(".")
        }
        value => text(&value)?,
    };
    check_topic(&name)?;
    Ok(name)
}

fn check_topic(name: &str) -> Result<(), String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if let Some(other) = name.chars().find(|c| !is_allowed(*c)) {
        return Err(format!(
            "gave {other:?}, but a topic has only ASCII letters, digits, '.', '_' and '-'"
        ));
    }
    if name.len() > MAX_TOPIC_BYTES {
        return Err(format!("gave more than {MAX_TOPIC_BYTES} characters"));
    }
    if matches!(name, "" | "." | "..") {
        return Err("gave no name".into());
    }
    if name.starts_with("__") {
        return Err("gave a name that starts with __, as Kafka's own topics do".into());
    }
    Ok(())
}
