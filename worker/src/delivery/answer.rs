//! What has come of a call, whichever way it travelled. Pure.

use crate::outbound::Failure;
use hookline_pipeline::{AnswerClass, ExpressionError, Judgement, Response};
use std::time::Duration;

#[derive(Clone)]
pub struct Answer {
    pub class: AnswerClass,
    /// The HTTP status, if there is one.
    pub status: Option<u16>,
    /// What went wrong, without any of the target's own words. Empty for a success.
    pub summary: String,
    /// The start of those words, which may quote the payload.
    pub excerpt: String,
    pub effect: Effect,
    pub retry_after: Option<Duration>,
    /// Whether `retry_after` is meant for other events too.
    pub asks_for_pause: bool,
    /// A success that `retryIf` and `failIf` have yet to judge.
    pub unjudged: Option<Box<Response>>,
}

/// What a call may have done at the target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Possible,
    /// The target has said that it did not act.
    Refused,
    /// The call certainly did not arrive.
    NotSent,
}

impl Answer {
    pub fn new(class: AnswerClass, effect: Effect, summary: impl Into<String>) -> Self {
        Self {
            class,
            status: None,
            summary: summary.into(),
            excerpt: String::new(),
            effect,
            retry_after: None,
            asks_for_pause: false,
            unjudged: None,
        }
    }

    pub fn success() -> Self {
        Self::new(AnswerClass::Success, Effect::Possible, String::new())
    }

    /// How long the target wants no call for the account.
    pub fn pause(&self) -> Option<Duration> {
        self.retry_after.filter(|_| self.asks_for_pause)
    }

    pub fn error(&self) -> String {
        match self.excerpt.is_empty() {
            true => self.summary.clone(),
            false => format!("{}: {}", self.summary, self.excerpt),
        }
    }

    /// Applies what the rules made of a success. If they failed, the target may well have acted.
    pub fn amend(&mut self, judged: &Result<Judgement, ExpressionError>) {
        let rule;
        (self.class, self.effect, rule) = match judged {
            Ok(Judgement::Success) => return,
            Ok(Judgement::Retry) => (AnswerClass::Retry, Effect::Refused, "retryIf".into()),
            Ok(Judgement::Fail) => (AnswerClass::Permanent, Effect::Refused, "failIf".into()),
            Err(error) => {
                self.excerpt = format!("{}; the answer was {}", error.message, self.excerpt);
                let rule = format!("{} failed", error.expression);
                (AnswerClass::Permanent, Effect::Possible, rule)
            }
        };
        self.summary = format!("HTTP {} ({rule})", self.status.unwrap_or_default());
        self.asks_for_pause = self.class == AnswerClass::Retry;
    }
}

impl From<Failure> for Answer {
    fn from(failure: Failure) -> Self {
        let effect = match failure {
            Failure::NotSent(_) => Effect::NotSent,
            Failure::Broken(_) | Failure::TimedOut => Effect::Possible,
        };
        Self::new(AnswerClass::Retry, effect, failure.to_string())
    }
}
