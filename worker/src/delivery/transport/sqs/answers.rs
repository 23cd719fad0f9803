//! What SQS's replies mean for the messages of a request. Pure.

use crate::delivery::answer::{Answer, Effect};
use crate::delivery::excerpt::clean;
use crate::outbound::{Failure, with_causes};
use aws_sdk_sqs::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_sqs::operation::send_message_batch::{SendMessageBatchError, SendMessageBatchOutput};
use hookline_pipeline::AnswerClass;
use std::error::Error;
use std::iter::{empty, successors};

/// The codes that blame a message. All others speak of the queue, the keys or the moment.
const PERMANENT: [&str; 4] = [
    "InvalidMessageContents",
    "InvalidParameterValue",
    "BatchRequestTooLong",
    "MessageTooLong",
];
const LONGEST_CODE: usize = 64;

pub fn of_entries(output: &SendMessageBatchOutput, count: usize) -> Vec<Answer> {
    let of_entry = |index: usize| {
        let id = index.to_string();
        if let Some(taken) = output.successful().iter().find(|it| it.id() == id) {
            let place = format!("message {}", taken.message_id());
            return Answer {
                excerpt: clean(place.as_bytes(), empty()),
                ..Answer::success()
            };
        }
        match output.failed().iter().find(|it| it.id() == id) {
            Some(failed) => refusal(failed.code(), failed.message(), failed.sender_fault()),
            None => Failure::Broken("the answer does not mention the message".into()).into(),
        }
    };
    (0..count).map(of_entry).collect()
}

pub fn of_error(error: &SdkError<SendMessageBatchError>) -> Answer {
    let Some(response) = error.raw_response() else {
        return unanswered(error).into();
    };
    let status = response.status();
    let is_refused = status.is_client_error();
    let mut answer = match error.code() {
        Some(code) => refusal(code, error.message(), is_refused),
        None => Failure::Broken(format!("HTTP {status}, which is no answer of SQS")).into(),
    };
    if status.as_u16() == 413 {
        let why = "the message is larger than the queue takes";
        answer = Answer::new(AnswerClass::Permanent, Effect::Refused, why);
    }
    answer.status = Some(status.as_u16());
    answer
}

fn unanswered(error: &(dyn Error + 'static)) -> Failure {
    let causes = Vec::from_iter(successors(Some(error), |&cause| cause.source()));
    // The SDK's own words come first, and only say that sending has failed.
    let own = causes.get(2).unwrap_or(&error);
    match own.downcast_ref::<Failure>() {
        Some(failure) => failure.clone(),
        None => {
            let why = clean(with_causes(*own).as_bytes(), empty());
            Failure::NotSent(format!("no AWS credentials: {why}"))
        }
    }
}

fn refusal(code: &str, message: Option<&str>, is_refused: bool) -> Answer {
    let code = code.rsplit('.').next().unwrap_or_default();
    let code = code.chars().filter(char::is_ascii_alphanumeric);
    let code = String::from_iter(code.take(LONGEST_CODE));
    let (class, effect) = match (is_refused, PERMANENT.contains(&&*code)) {
        (true, true) => (AnswerClass::Permanent, Effect::Refused),
        (true, false) => (AnswerClass::Retry, Effect::Refused),
        (false, _) => (AnswerClass::Retry, Effect::Possible),
    };
    // For a wrong signature, AWS goes on to quote the request with its session token.
    let first_line = message.and_then(|it| it.lines().next());
    Answer {
        excerpt: clean(first_line.unwrap_or_default().as_bytes(), empty()),
        ..Answer::new(class, effect, format!("SQS: {code}"))
    }
}
