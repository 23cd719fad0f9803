//! Calls as SQS messages. One is delivered when the queue has given it an id.

mod answers;
mod gathering;
mod message;

use self::gathering::{Gathering, Member};
use self::message::Message;
use crate::delivery::answer::{Answer, Effect};
use crate::outbound::{Failure, Network};
use aws_sdk_sqs::Client;
use bytes::Bytes;
use futures::future::join_all;
use hookline_pipeline::{AnswerClass, Sqs, Tls};
use http::HeaderMap;
use std::slice;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

pub struct SqsTransport {
    queue: Sqs,
    /// Or why there is none.
    client: Result<Client, &'static str>,
    gathering: Gathering,
}

impl SqsTransport {
    pub fn new(network: &Network, queue: &Sqs, tls: Option<&Tls>) -> Self {
        Self {
            queue: queue.clone(),
            client: network.sqs(queue, tls),
            gathering: Gathering::default(),
        }
    }

    pub async fn send(
        &self,
        group: Option<String>,
        headers: &HeaderMap,
        body: Bytes,
        deadline: Instant,
    ) -> Answer {
        let message = match Message::new(&self.queue, group, headers, body) {
            Ok(message) => message,
            Err(why) => return Answer::new(AnswerClass::Permanent, Effect::Refused, why),
        };
        let (reply, answer) = oneshot::channel();
        let member = Member {
            message,
            deadline,
            reply,
        };
        if let Some(members) = self.gathering.join(member).await {
            Box::pin(self.send_for(members)).await;
        }
        let lost = |_| Failure::Broken("the request that carried it was given up".into()).into();
        answer.await.unwrap_or_else(lost)
    }

    /// Each member gets its own answer.
    async fn send_for(&self, members: Vec<Member>) {
        let answers = match self.request(&members).await {
            // One message can make the queue reject a whole request.
            Err(answer) if answer.class == AnswerClass::Permanent && members.len() > 1 => {
                join_all(members.iter().map(|member| self.request_alone(member))).await
            }
            Err(answer) => vec![answer; members.len()],
            Ok(answers) => answers,
        };
        for (member, answer) in members.into_iter().zip(answers) {
            let _ = member.reply.send(answer);
        }
    }

    async fn request_alone(&self, member: &Member) -> Answer {
        match self.request(slice::from_ref(member)).await {
            Ok(mut answers) => answers.remove(0),
            Err(answer) => answer,
        }
    }

    /// An answer for each member, or one for the request as a whole.
    async fn request(&self, members: &[Member]) -> Result<Vec<Answer>, Answer> {
        let client = self.client.as_ref();
        let client = client.map_err(|why| Failure::NotSent(why.to_string()))?;
        let mut request = client.send_message_batch();
        for (index, member) in members.iter().enumerate() {
            request = request.entries(member.message.entry(index));
        }
        let request = request.queue_url(self.queue.queue_url.as_str());

        // The earliest, so that no message is still on its way when its call has ended.
        let deadline = members.iter().map(|member| member.deadline).min();
        let deadline = deadline.expect("a request has a member");
        match timeout_at(deadline, request.send()).await {
            Ok(Ok(output)) => Ok(answers::of_entries(&output, members.len())),
            Ok(Err(error)) => Err(answers::of_error(&error)),
            Err(_) => Err(Failure::TimedOut.into()),
        }
    }
}
