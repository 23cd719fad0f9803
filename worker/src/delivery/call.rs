//! The call itself, and what its answer means for the report.

use super::answer::{Answer, Effect};
use super::{Delivery, FailedCall, record, request};
use hookline_guards::{key::Key, rules};
use hookline_pipeline::{AnswerClass, Call, ExpressionError, Judgement, Response};
use hookline_store::{DeadReason, Report, Verdict};
use hookline_telemetry::trace::Span;
use jiff::Timestamp;
use std::{mem, time::Duration};
use tokio::time::Instant;

/// What `retryIf` and `failIf` have made of an answer.
pub(super) type Judged = Result<Judgement, ExpressionError>;

pub(super) struct Timing {
    pub called_at: Timestamp,
    pub took: Duration,
    pub span: Option<Span>,
}

impl Delivery {
    pub(super) async fn call(&mut self, call: Call, key: &Key) -> Report {
        let (started, called_at) = (Instant::now(), self.worker.now());
        let span = self.span();
        let (target, parcel) = (self.endpoint.target(), &mut self.parcel);
        // Building takes the event's headers, which the rules for the answer may read.
        let kept_headers = target
            .responses
            .has_rules()
            .then(|| Box::new(parcel.headers.clone()));
        let mut request = request::build(target, parcel, call, key, span.as_ref(), called_at);
        if let Some(headers) = kept_headers {
            parcel.headers = *headers;
        }
        if target.forwards_signature {
            let source = self.endpoint.pipeline.source(&parcel.source);
            if let Err(error) = request.forward_signature(source, called_at) {
                return Report {
                    refund: true,
                    ..self.dead(DeadReason::SigningFailed, error)
                };
            }
        }

        let deadline = started + target.timeout;
        let mut answer = self
            .endpoint
            .transport
            .send(target, request, deadline)
            .await;
        let timing = Timing {
            called_at,
            took: started.elapsed(),
            span,
        };
        let judged = match answer.unjudged.take() {
            Some(response) => Some(Box::pin(self.judge(*response)).await),
            None => None,
        };
        self.conclude(answer, judged, timing)
    }

    pub(super) fn span(&self) -> Option<Span> {
        let parcel = &self.parcel;
        let is_first_live_call = parcel.calls == 0 && parcel.replay.is_none();
        let queued_at = is_first_live_call.then(|| parcel.received_at.into());
        Span::deliver(&parcel.headers, queued_at)
    }

    /// What the answer means for this delivery.
    pub(super) fn conclude(
        &mut self,
        mut answer: Answer,
        judged: Option<Judged>,
        timing: Timing,
    ) -> Report {
        let Timing {
            called_at,
            took,
            span,
        } = timing;
        let mut reason = DeadReason::Rejected;
        if let Some(judged) = judged {
            answer.amend(&judged);
            if judged.is_err() {
                reason = DeadReason::ExpressionFailed;
            }
        }

        let mut report = Report {
            called_at: Some(called_at),
            took_ms: Some(took.as_millis() as u32),
            status: answer.status,
            ..self.report()
        };
        record::call(&self.endpoint, &self.parcel, &report, &answer, took, span);
        if answer.class == AnswerClass::Success {
            report.verdict = Verdict::Delivered;
            report.answer = self.kept_excerpt(answer);
            return report;
        }
        report.refund = answer.effect != Effect::Possible;
        report.error = Some(answer.error());
        if answer.class == AnswerClass::Permanent {
            report.verdict = Verdict::DeadLettered(reason);
            return report;
        }
        if answer.pause().is_some() {
            self.endpoint.told_to_wait(&self.queue);
        }
        drop(mem::take(&mut self.parcel.body));
        self.progress.failed_call = Some(Box::new(FailedCall {
            answer,
            took,
            parcel: self.parcel.clone(),
        }));
        report
    }

    fn kept_excerpt(&self, answer: Answer) -> Option<String> {
        let is_kept = self.endpoint.target().responses.keeps_excerpt;
        Some(answer.excerpt).filter(|excerpt| is_kept && !excerpt.is_empty())
    }

    async fn judge(&self, response: Response) -> Judged {
        let (endpoint, parcel) = (self.endpoint.clone(), self.parcel.clone());
        let answer_size = response.body.as_ref().map_or(0, |body| body.bytes().len());
        let size = parcel.body.len() + answer_size;
        let judge = move || rules::judge(endpoint.target(), &parcel, &response);
        // The call cannot be taken back, so its outcome must not wait in line beyond the lease.
        self.endpoint.evaluator.run(&self.queue, size, judge).await
    }
}
