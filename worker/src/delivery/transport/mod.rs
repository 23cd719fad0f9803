//! How a [`Request`] travels, and becomes an [`Answer`]. Nothing else in a delivery knows the way.

mod http;
mod kafka;
mod nats;
mod sqs;

use self::http::HttpTransport;
use self::kafka::KafkaTransport;
use self::nats::NatsTransport;
use self::sqs::SqsTransport;
use super::answer::Answer;
use super::request::Request;
use crate::outbound::Network;
use hookline_kafka::Record;
use hookline_pipeline::{Address, Destination, Target};
use tokio::time::Instant;

pub enum Transport {
    Http(Box<HttpTransport>),
    Nats(Box<NatsTransport>),
    Kafka(Box<KafkaTransport>),
    Sqs(Box<SqsTransport>),
}

impl Transport {
    pub fn new(network: &Network, target: &Target) -> Self {
        let tls = target.tls.as_ref();
        match &target.destination {
            Destination::Http(http) => {
                Self::Http(HttpTransport::new(network.client(tls), http).into())
            }
            Destination::Nats(nats) => Self::Nats(NatsTransport(network.nats(nats, tls)).into()),
            Destination::Kafka(kafka) => {
                Self::Kafka(KafkaTransport::new(network, kafka, target.timeout).into())
            }
            Destination::Sqs(sqs) => Self::Sqs(SqsTransport::new(network, sqs, tls).into()),
        }
    }

    /// `target` is the one that it was made for.
    pub async fn send(&self, target: &Target, request: Request, deadline: Instant) -> Answer {
        match (self, request.address) {
            (Self::Http(transport), Address::Http(method, url)) => {
                let mut outgoing = ::http::Request::new(request.body);
                *outgoing.method_mut() = method;
                *outgoing.uri_mut() = url;
                *outgoing.headers_mut() = request.headers;
                transport.send(target, outgoing, deadline).await
            }
            (Self::Nats(transport), Address::Subject(subject)) => {
                Box::pin(transport.publish(subject, &request.headers, request.body, deadline)).await
            }
            (Self::Kafka(transport), Address::Record { topic, key }) => {
                let record = Record {
                    topic: &topic,
                    key: key.as_deref(),
                    headers: &request.headers,
                    body: &request.body,
                };
                Box::pin(transport.produce(record, deadline)).await
            }
            (Self::Sqs(transport), Address::Message { group }) => {
                Box::pin(transport.send(group, &request.headers, request.body, deadline)).await
            }
            _ => unreachable!("a target's rules give only addresses of its own kind"),
        }
    }
}
