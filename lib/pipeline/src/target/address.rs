//! Where one call goes, and the rules that pick it.

use hookline_crds::TargetSpec;
use http::{Method, Uri};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use sha2::{Digest, Sha256};

use super::{Destination, Sqs, item_of, kafka, nats, path};
use crate::checker::Checker;
use crate::expression::{Expression, Variables, Yields};
use crate::source::Entities;
use crate::{ExpressionError, Source};

const PUBLISH: &str = "PUBLISH";
const PRODUCE: &str = "PRODUCE";
const SEND: &str = "SEND";
const MAX_KEY_BYTES: usize = 1024;
/// A record's key may hold any character, and a stored path may not.
const ESCAPED_IN_PATH: &AsciiSet = &CONTROLS.add(b'%');
const ESCAPED_IN_ACCOUNT: &AsciiSet = &CONTROLS.add(b'%').add(b'/');

#[derive(Clone, PartialEq)]
pub enum Address {
    /// The URL may hold a secret.
    Http(Method, Uri),
    /// In NATS.
    Subject(String),
    /// In Kafka.
    Record { topic: String, key: Option<String> },
    /// In SQS. It has a group if the queue is FIFO and the event has an entity.
    Message { group: Option<String> },
}

impl Address {
    /// The HTTP method, or a word for the kind of queue.
    pub fn method(&self) -> &str {
        match self {
            Self::Http(method, _) => method.as_str(),
            Self::Subject(_) => PUBLISH,
            Self::Record { .. } => PRODUCE,
            Self::Message { .. } => SEND,
        }
    }

    /// The parts of a queue's address, by the names that commands show them under.
    pub fn queue_parts(&self) -> Vec<(&'static str, Option<&str>)> {
        match self {
            Self::Http(..) => Vec::new(),
            Self::Subject(subject) => vec![("subject", Some(subject))],
            Self::Record { topic, key } => vec![("topic", Some(topic)), ("key", key.as_deref())],
            Self::Message { group } => vec![("group", group.as_deref())],
        }
    }
}

pub(super) struct AddressRule {
    /// Gives the path, the subject or the topic.
    place: Option<Expression>,
    /// Gives a Kafka record's key.
    key: Option<Expression>,
    /// Of each source, if the broker orders by entity.
    entities: Vec<Entities>,
}

impl AddressRule {
    pub fn compile(spec: &TargetSpec, sources: &[Source], at: &Checker) -> Self {
        let (field, place) = match (&spec.nats, &spec.kafka) {
            (Some(nats), _) => ("nats.subject", Some(&*nats.subject)),
            (_, Some(kafka)) => ("kafka.topic", Some(&*kafka.topic)),
            _ => ("path", spec.path.as_deref()),
        };
        let key = spec.kafka.as_ref().and_then(|kafka| kafka.key.as_deref());
        let is_fifo = spec.sqs.iter().any(|sqs| sqs.is_fifo());
        let needs_entities = is_fifo || (spec.kafka.is_some() && key.is_none());
        Self {
            place: at.at(field).expression(place, Yields::Json),
            key: at.at("kafka.key").expression(key, Yields::Text),
            entities: match needs_entities {
                true => sources.iter().map(Source::entities).collect(),
                false => Vec::new(),
            },
        }
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.place.iter().chain(&self.key)
    }

    pub fn reads_entities(&self) -> bool {
        !self.entities.is_empty()
    }

    pub fn address(
        &self,
        destination: &Destination,
        variables: &Variables,
    ) -> Result<Address, ExpressionError> {
        match (destination, &self.place) {
            (Destination::Http(http), None) => {
                Ok(Address::Http(http.method.clone(), http.uri.clone()))
            }
            (Destination::Http(http), Some(rule)) => {
                let uri = path::append(&http.url, &rule.json(variables)?);
                let uri = uri.map_err(|why| rule.error(why))?;
                Ok(Address::Http(http.method.clone(), uri))
            }
            (Destination::Nats(_), Some(rule)) => nats::subject(&rule.json(variables)?)
                .map(Address::Subject)
                .map_err(|why| rule.error(why)),
            (Destination::Kafka(_), Some(rule)) => Ok(Address::Record {
                topic: kafka::topic(&rule.json(variables)?).map_err(|why| rule.error(why))?,
                key: self.record_key(variables)?,
            }),
            (Destination::Sqs(_), _) => Ok(Address::Message {
                group: self.entity(variables).map(|it| Sqs::id(it.as_bytes())),
            }),
            (_, None) => unreachable!("the spec requires a subject or a topic"),
        }
    }

    fn record_key(&self, variables: &Variables) -> Result<Option<String>, ExpressionError> {
        let Some(rule) = &self.key else {
            return Ok(self.entity(variables).map(digest_if_long));
        };
        match rule.optional_text(variables)? {
            Some(key) if key.len() > MAX_KEY_BYTES => {
                Err(rule.error(format!("gave more than {MAX_KEY_BYTES} bytes")))
            }
            key => Ok(key),
        }
    }

    /// `SOURCE/ACCOUNT/ENTITY`, and `/ITEM` for an item. The entity's key alone is not unique, and a
    /// compacted topic would let one shop's record replace another's.
    fn entity(&self, variables: &Variables) -> Option<String> {
        let event = variables.event;
        let entities = self.entities.iter().find(|it| it.source == event.source)?;
        let entity = entities.of(variables)?;
        let account = utf8_percent_encode(event.account, ESCAPED_IN_ACCOUNT);
        let name = format!("{}/{account}/{}", event.source, entity.key);
        Some(match item_of(event.headers) {
            Some(item) => format!("{name}/{item}"),
            None => name,
        })
    }
}

fn digest_if_long(key: String) -> String {
    match key.len() > MAX_KEY_BYTES {
        true => format!("sha256:{}", hex::encode(Sha256::digest(key))),
        false => key,
    }
}

impl Destination {
    /// The part of an address that the event chose, which holds no secret: what is appended to the
    /// URL, or the parts of a queue's address, each after a slash.
    pub fn path_of(&self, address: &Address) -> Option<String> {
        match (self, address) {
            (Self::Http(http), Address::Http(_, uri)) => {
                let (base, whole) = (http.url.path(), uri.path());
                let appended = whole.strip_prefix(base.trim_end_matches('/'))?;
                (whole != base).then(|| appended.into())
            }
            (_, Address::Http(..)) => None,
            (_, Address::Subject(subject)) => Some(format!("/{subject}")),
            (_, Address::Record { topic, key }) => Some(match key {
                Some(key) => format!("/{topic}/{}", utf8_percent_encode(key, ESCAPED_IN_PATH)),
                None => format!("/{topic}"),
            }),
            (_, Address::Message { group }) => group.as_ref().map(|group| format!("/{group}")),
        }
    }

    /// The address with this [method](Address::method) and [path](Self::path_of). `None` if they
    /// were made for another kind of destination.
    pub fn address_at(&self, method: &str, path: Option<&str>) -> Option<Address> {
        let parts = path.and_then(|path| path.strip_prefix('/'));
        match (self, method) {
            (Self::Nats(_), PUBLISH) => Some(Address::Subject(parts?.into())),
            (Self::Kafka(_), PRODUCE) => {
                let mut parts = parts?.splitn(2, '/');
                let decode = |key: &str| percent_decode_str(key).decode_utf8_lossy().into_owned();
                Some(Address::Record {
                    topic: parts.next()?.into(),
                    key: parts.next().map(decode),
                })
            }
            (Self::Sqs(_), SEND) => Some(Address::Message {
                group: parts.map(String::from),
            }),
            (_, PUBLISH | PRODUCE | SEND) => None,
            (Self::Http(http), _) => Some(Address::Http(method.parse().ok()?, http.uri_at(path)?)),
            _ => None,
        }
    }
}
