//! A batch's one call, and what its answer means for each member.

use super::{Batch, Members, Splitting};
use crate::delivery::call::{Judged, Timing};
use crate::delivery::request::{self, Request};
use crate::delivery::verdict::after_call;
use hookline_guards::{key::Key, rules};
use hookline_pipeline::Response;
use hookline_store::{Parcel, Verdict};
use hookline_telemetry::trace::{Span, TRACEPARENT};
use jiff::Timestamp;
use std::mem;
use tokio::time::Instant;
use uuid::Uuid;

impl Batch {
    pub(super) async fn call(
        &mut self,
        members: &mut Members,
        key: Uuid,
        splitting: &mut Splitting,
    ) {
        let (started, called_at) = (Instant::now(), self.worker.now());
        let spans = Vec::from_iter(members.ready().map(|(member, _)| member.span()));
        let request = self.request(members, key, spans[0].as_ref(), called_at);
        self.keep_only_what_is_needed(members, request.body.len());

        let (target, transport) = (self.endpoint.target(), &self.endpoint.transport);
        let deadline = started + target.timeout;
        let mut answer = transport.send(target, request, deadline).await;
        let took = started.elapsed();
        let judged = match answer.unjudged.take() {
            Some(response) => self.judge(members, *response).await,
            None => Vec::new(),
        };

        let (sent, mut spans) = (members.sent(), spans.into_iter());
        let (mut judged, mut verdicts) = (judged.into_iter(), Vec::<Verdict>::new());
        members.report_ready(|member, ready| {
            let timing = Timing {
                called_at,
                took,
                span: spans.next().flatten(),
            };
            let report = member.conclude(answer.clone(), judged.next(), timing);
            verdicts.push(report.verdict);
            after_call(report, ready.is_reserved, ready.entity)
        });
        let have_one_fate = verdicts.iter().all(|it| *it == verdicts[0]);
        splitting.called(sent, have_one_fate, self.settings().splits_on_failure);
    }

    fn request(
        &self,
        members: &Members,
        key: Uuid,
        span: Option<&Span>,
        now: Timestamp,
    ) -> Request {
        let (first, of_first) = members.ready().next().expect("it has a member");
        let bodies = Vec::from_iter(members.ready().map(|(_, ready)| ready.call.body.clone()));
        let call = self.settings().call(of_first.call.clone(), &bodies);
        // The provider's headers are each about one event.
        let mut shared = first.parcel.clone();
        let trace = mem::take(&mut shared.headers).remove(TRACEPARENT);
        shared.headers.extend(trace.map(|it| (TRACEPARENT, it)));
        if members.ready().any(|(_, ready)| ready.is_out_of_order) {
            request::mark_out_of_order(&mut shared);
        }

        let (target, key) = (self.endpoint.target(), Key::Default(key));
        let mut request = request::build(target, &mut shared, call, &key, span, now);
        request.mark_as_batch(bodies.len());
        request
    }

    /// The request has a copy of what the members send. Only rules for the answer may need their events.
    fn keep_only_what_is_needed(&mut self, members: &mut Members, request_size: usize) {
        let keeps_events = self.endpoint.target().responses.reads_event();
        for (member, ready) in members.ready_mut() {
            drop(mem::take(&mut ready.call.body));
            member.memory.clear();
        }
        if !keeps_events {
            members.forget_bodies();
            self.memory.clear();
        }
        self.memory.grow(request_size);
    }

    /// For each member. Rules that read the event can tell which members the target has refused.
    async fn judge(&self, members: &Members, response: Response) -> Vec<Judged> {
        let endpoint = self.endpoint.clone();
        let count = members.ready().count();
        let to_judge = match endpoint.target().responses.reads_event() {
            true => count,
            false => 1,
        };
        let parcels = members.ready().map(|(member, _)| member.parcel.clone());
        let parcels: Vec<Parcel> = parcels.take(to_judge).collect();
        let answer_size = response.body.as_ref().map_or(0, |body| body.bytes().len());
        let size = parcels.iter().map(|it| it.body.len() + answer_size).sum();
        let judge = move || {
            let judge = |parcel| rules::judge(endpoint.target(), parcel, &response);
            Vec::from_iter(parcels.iter().map(judge))
        };
        let judged = self.endpoint.evaluator.run(&self.queue, size, judge).await;
        judged.into_iter().cycle().take(count).collect()
    }
}
