//! Calls as Kafka records. One is delivered when all replicas that are in sync have it.

use crate::delivery::answer::{Answer, Effect};
use crate::outbound::{Failure, KafkaCluster, Network};
use hookline_kafka::{Batching, Code, NotStored, Record, Settings, Stored};
use hookline_pipeline::{AnswerClass, Kafka};
use std::time::Duration;
use tokio::time::Instant;

pub struct KafkaTransport {
    together: KafkaCluster,
    /// For the records of a batch that was rejected. It connects only then.
    alone: KafkaCluster,
}

impl KafkaTransport {
    pub fn new(network: &Network, cluster: &Kafka, timeout: Duration) -> Self {
        let with = |batching| {
            network.kafka(Settings {
                cluster: cluster.clone(),
                timeout,
                batching,
            })
        };
        Self {
            together: with(Batching::Together),
            alone: with(Batching::Alone),
        }
    }

    pub async fn produce(&self, record: Record<'_>, deadline: Instant) -> Answer {
        let answer = write(&self.together, &record, deadline).await;
        if answer.class != AnswerClass::Permanent {
            return answer;
        }
        // A broker rejects a whole batch for its size, or for one of its records.
        write(&self.alone, &record, deadline).await
    }
}

async fn write(cluster: &KafkaCluster, record: &Record<'_>, deadline: Instant) -> Answer {
    let producer = match cluster.producer(deadline).await {
        Ok(producer) => producer,
        Err(failure) => return failure.into(),
    };
    match producer.write(record, deadline).await {
        Ok(Stored { partition, offset }) => Answer {
            excerpt: format!("partition {partition}, offset {offset}"),
            ..Answer::success()
        },
        Err(NotStored::Unconfirmed(why)) => Failure::Broken(why).into(),
        Err(NotStored::Error(code)) => refusal(code),
    }
}

fn refusal(code: Code) -> Answer {
    let (class, why) = match code {
        Code::MessageSizeTooLarge | Code::MessageBatchTooLarge => (
            AnswerClass::Permanent,
            "the record is larger than the topic's max.message.bytes",
        ),
        Code::InvalidRecord => (
            AnswerClass::Permanent,
            "the topic rejects the record, as a compacted one does without a key",
        ),
        Code::UnknownTopic | Code::UnknownTopicOrPartition => {
            (AnswerClass::Retry, "the topic does not exist")
        }
        Code::TopicAuthorizationFailed => {
            (AnswerClass::Retry, "the user may not write to the topic")
        }
        _ => return Failure::Broken(format!("Kafka: {code}")).into(),
    };
    Answer::new(class, Effect::Refused, why)
}
