//! Calls as JetStream messages. One is delivered when a stream has acknowledged it.

use crate::delivery::answer::{Answer, Effect};
use crate::delivery::excerpt::clean;
use crate::delivery::request::IDEMPOTENCY_KEY;
use crate::outbound::{Failure, NatsServer};
use async_nats::header::NATS_MESSAGE_ID;
use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::publish::PublishAck;
use async_nats::jetstream::response::Response;
use async_nats::{Request, RequestErrorKind};
use bytes::Bytes;
use hookline_pipeline::AnswerClass;
use http::{HeaderMap, HeaderValue};
use std::iter::empty;
use tokio::time::Instant;

const TOO_LARGE: [ErrorCode; 2] = [
    ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM,
    ErrorCode::STREAM_HEADER_EXCEEDS_MAXIMUM,
];

pub struct NatsTransport(pub NatsServer);

impl NatsTransport {
    pub async fn publish(
        &self,
        subject: String,
        headers: &HeaderMap,
        body: Bytes,
        deadline: Instant,
    ) -> Answer {
        let connection = match self.0.connection(deadline).await {
            Ok(connection) => connection,
            Err(failure) => return failure.into(),
        };
        let request = Request::new()
            .headers(message_headers(headers))
            .payload(body)
            .timeout(None);
        let error = match connection.request(subject, request, deadline).await {
            Some(Ok(reply)) => return acknowledgement(&reply.payload),
            Some(Err(error)) => error,
            None => return Failure::TimedOut.into(),
        };
        match error.kind() {
            RequestErrorKind::NoResponders => {
                refusal(AnswerClass::Retry, "no stream takes the subject".into())
            }
            RequestErrorKind::MaxPayloadExceeded => {
                let limit = connection.max_payload();
                let why = format!("the server takes no message above {limit} bytes");
                refusal(AnswerClass::Permanent, why)
            }
            _ => Failure::Broken("the connection to NATS was lost".into()).into(),
        }
    }
}

fn message_headers(headers: &HeaderMap) -> async_nats::HeaderMap {
    let mut converted = async_nats::HeaderMap::new();
    for (name, value) in headers {
        converted.append(name.as_str(), defused(value));
    }
    converted.insert(NATS_MESSAGE_ID, defused(&headers[IDEMPOTENCY_KEY]));
    converted
}

/// Some servers look for their own headers anywhere in a message's head, also within a value.
fn defused(value: &HeaderValue) -> String {
    String::from_utf8_lossy(value.as_bytes()).replace("Nats-", "Nats%2D")
}

fn acknowledgement(reply: &[u8]) -> Answer {
    match serde_json::from_slice::<Response<PublishAck>>(reply) {
        Ok(Response::Ok(ack)) => {
            let duplicate = if ack.duplicate {
                ", which it had already"
            } else {
                ""
            };
            let place = format!(
                "stream {}, sequence {}{duplicate}",
                ack.stream, ack.sequence
            );
            Answer {
                excerpt: clean(place.as_bytes(), empty()),
                ..Answer::success()
            }
        }
        Ok(Response::Err { error }) => {
            let class = match TOO_LARGE.contains(&error.error_code()) {
                true => AnswerClass::Permanent,
                false => AnswerClass::Retry,
            };
            Answer {
                excerpt: clean(error.to_string().as_bytes(), empty()),
                ..refusal(class, "the stream refused it".into())
            }
        }
        Err(_) => Failure::Broken("what answered on the subject is no stream".into()).into(),
    }
}

fn refusal(class: AnswerClass, why: String) -> Answer {
    Answer::new(class, Effect::Refused, why)
}
