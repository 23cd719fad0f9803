//! What a target's answer means.

use hookline_crds::ResponsesSpec;
use http::HeaderMap;

use crate::checker::Checker;
use crate::expression::{Expression, Shape, Variables, Yields};
use crate::{Body, ExpressionError};

/// The most of an answer's body that `retryIf` and `failIf` can read.
pub const MAX_JUDGED_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnswerClass {
    Success,
    Retry,
    /// Retried, since it usually speaks of a token or a deploy, until it proves to be about the event.
    Denied,
    Permanent,
}

/// An answer whose status is a success.
#[derive(Clone)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    /// `None` if it is longer than [`MAX_JUDGED_BYTES`].
    pub body: Option<Body>,
}

/// What `retryIf` and `failIf` make of a [`Response`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    Success,
    Retry,
    Fail,
}

/// A target's exceptions to the usual meanings.
#[derive(Default)]
pub struct Responses {
    /// Whether the start of a successful answer is kept with its event.
    pub keeps_excerpt: bool,
    statuses: Vec<(u16, AnswerClass)>,
    /// In the order in which they run, each with what it means if it is true.
    rules: Vec<(Expression, Judgement)>,
    /// What they read of the event's body.
    pub(crate) shape: Shape,
}

impl Responses {
    pub(crate) fn compile(spec: &ResponsesSpec, at: &Checker) -> Self {
        let lists = [
            ("success", &spec.success, AnswerClass::Success),
            ("retry", &spec.retry, AnswerClass::Retry),
            ("permanent", &spec.permanent, AnswerClass::Permanent),
        ];
        let mut responses = Self::default();
        for (field, statuses, class) in lists {
            for &status in statuses {
                let agrees = responses
                    .exception(status)
                    .is_none_or(|earlier| earlier == class);
                at.at(field)
                    .require(agrees, format_args!("{status} is in another list too"));
                responses.statuses.push((status, class));
            }
        }

        for (field, text, judgement) in [
            ("retryIf", &spec.retry_if, Judgement::Retry),
            ("failIf", &spec.fail_if, Judgement::Fail),
        ] {
            let rule = at.at(field).expression(text.as_deref(), Yields::Bool);
            responses.rules.extend(rule.map(|rule| (rule, judgement)));
        }
        responses.shape = Shape::of(responses.rules.iter().map(|(rule, _)| rule));
        responses.keeps_excerpt = spec.keep_excerpt.unwrap_or(responses.has_rules());
        responses
    }

    /// Whether a success must be [judged](crate::Target::judge).
    pub fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    /// Whether the rules may judge one answer differently for each member of a batch.
    pub fn reads_event(&self) -> bool {
        self.rules.iter().any(|(rule, _)| rule.reads_event())
    }

    pub(crate) fn judge<'a>(
        &self,
        variables: Variables<'a>,
        response: &'a Response,
    ) -> Result<Judgement, ExpressionError> {
        let body = response.body.as_ref();
        let variables = variables.with_response(response.status, &response.headers, body);
        for (rule, judgement) in &self.rules {
            match rule.test(&variables) {
                Ok(true) => return Ok(*judgement),
                Ok(false) => {}
                Err(_) if body.is_none() => {
                    let limit = MAX_JUDGED_BYTES >> 10;
                    return Err(rule.error(format!("the answer is longer than {limit} KiB")));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Judgement::Success)
    }

    pub fn classify(&self, status: u16) -> AnswerClass {
        self.exception(status).unwrap_or(match status {
            200..300 => AnswerClass::Success,
            401 | 403 | 404 => AnswerClass::Denied,
            408 | 425 | 429 | 500..600 => AnswerClass::Retry,
            _ => AnswerClass::Permanent,
        })
    }

    fn exception(&self, status: u16) -> Option<AnswerClass> {
        self.statuses
            .iter()
            .find(|(listed, _)| *listed == status)
            .map(|(_, class)| *class)
    }
}
