//! What has happened, as the shops, the targets and the people saw it.

use crate::spec::{Spec, TargetName};
use crate::traffic::{Event, NO_SHOP, Shop};
use crate::world::Answer;
use hookline_pipeline::{Pipeline, Target};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::{ops::Range, sync::Arc, time::Duration};

/// Since the simulation began.
pub type Time = Duration;
pub type EventId = i64;
/// An event on its way to a target.
pub type Delivery = (TargetName, EventId);

#[derive(Default)]
pub struct History {
    /// Each spec, from when it was applied.
    pub specs: Vec<(Time, Spec, Arc<Pipeline>)>,
    pub events: BTreeMap<EventId, (Time, Event)>,
    /// The events by their webhook ids.
    pub webhooks: BTreeMap<u64, EventId>,
    /// In the order of their starts. A batch has one for each of its members.
    pub calls: Vec<Call>,
    /// By worker.
    pub crashes: BTreeMap<usize, Time>,
    /// When Postgres was away, or losing statements.
    pub postgres_troubles: Vec<Range<Time>>,
    /// The last time at which workers were missing, changing or cut off.
    pub upset_at: Time,
    pub approvals: BTreeMap<Delivery, Time>,
    /// What a person has rejected or discarded.
    pub refusals: BTreeMap<Delivery, Time>,
    pub replays_with_new_keys: BTreeSet<String>,
    pub notes: Vec<(Time, String)>,
    pub violations: Vec<String>,
    pub statements: u64,
    activity: HashMap<Scope, Activity>,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub target: TargetName,
    pub id: EventId,
    pub event: Event,
    pub worker: usize,
    /// The event's own.
    pub key: String,
    /// The key of its batch, and its place there.
    pub batch: Option<(String, usize)>,
    pub replay: Option<String>,
    pub edition: u32,
    pub start: Time,
    /// [`Time::MAX`] while it is in flight.
    pub end: Time,
    pub answer: Answer,
    /// Whether the worker was still waiting when the answer came.
    pub was_heard: bool,
}

impl Call {
    pub fn delivery(&self) -> Delivery {
        (self.target, self.id)
    }

    /// Whether it stands for its request, as only the first member of a batch does.
    pub fn is_request(&self) -> bool {
        self.batch.as_ref().is_none_or(|(_, place)| *place == 0)
    }

    pub fn succeeded(&self) -> bool {
        self.was_heard && self.answer.is_accepted()
    }

    pub fn scope(&self) -> Scope {
        Scope::of(self.target, &self.event)
    }

    fn counted_in(&self) -> impl Iterator<Item = Scope> + use<> {
        let scopes = self.is_request().then(|| self.scope().and_wider());
        scopes.into_iter().flatten()
    }

    pub fn line(&self) -> String {
        let Event {
            shop,
            topic,
            order,
            version,
            ..
        } = self.event;
        format!(
            "{:.3?}..{:.3?} worker {} calls {} with event {} (shop {shop}, {topic}, order {order} v{version}) \
             as {}{} in {}: {:?}{}",
            self.start,
            self.end,
            self.worker,
            self.target,
            self.id,
            self.key,
            self.batch
                .as_ref()
                .map_or(String::new(), |it| format!(" of batch {it:?}")),
            self.replay.as_deref().unwrap_or("live traffic"),
            self.answer,
            if self.was_heard { "" } else { ", unheard" },
        )
    }
}

/// A part of a target's traffic. `None` stands for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scope {
    pub target: TargetName,
    pub shop: Option<Shop>,
    pub topic: Option<&'static str>,
}

impl Scope {
    pub fn all(target: TargetName) -> Self {
        Self {
            target,
            shop: None,
            topic: None,
        }
    }

    pub fn of(target: TargetName, event: &Event) -> Self {
        Self::all(target).shop(event.shop).topic(event.topic)
    }

    pub fn shop(self, shop: Shop) -> Self {
        Self {
            shop: Some(shop),
            ..self
        }
    }

    pub fn topic(self, topic: &'static str) -> Self {
        Self {
            topic: Some(topic),
            ..self
        }
    }

    /// Who `perAccount` and `Retry-After` apply to: the shop or, without one, the topic.
    pub fn owner(self) -> Self {
        match self.shop {
            Some(NO_SHOP) => self,
            _ => Self {
                topic: None,
                ..self
            },
        }
    }

    /// An event's own scope, and those that contain it.
    pub fn and_wider(self) -> [Self; 4] {
        let (of_shop, of_topic) = (
            Self {
                topic: None,
                ..self
            },
            Self { shop: None, ..self },
        );
        [self, of_shop, of_topic, Self::all(self.target)]
    }
}

/// The latest calls in a scope.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    pub in_flight: usize,
    pub replays_in_flight: usize,
    pub started_at: Option<Time>,
    pub replayed_at: Option<Time>,
    /// The first failure since the last success.
    pub failing_since: Option<Time>,
    pub failed_at: Option<Time>,
    /// The end of the longest `Retry-After`.
    pub told_to_wait_until: Time,
}

impl History {
    pub fn activity(&self, scope: Scope) -> Activity {
        self.activity.get(&scope).copied().unwrap_or_default()
    }

    /// Returns the call's number.
    pub fn call_began(&mut self, call: Call) -> usize {
        for scope in call.counted_in() {
            let activity = self.activity.entry(scope).or_default();
            activity.in_flight += 1;
            activity.started_at = Some(call.start);
            if call.replay.is_some() {
                activity.replays_in_flight += 1;
                activity.replayed_at = Some(call.start);
            }
        }
        self.calls.push(call);
        self.calls.len() - 1
    }

    pub fn call_ended(&mut self, number: usize, was_heard: bool, now: Time) {
        let call = &mut self.calls[number];
        (call.end, call.was_heard) = (now, was_heard);
        let is_cut_off = !was_heard && self.crashes.contains_key(&call.worker);
        for scope in call.counted_in() {
            let activity = self.activity.entry(scope).or_default();
            activity.in_flight -= 1;
            activity.replays_in_flight -= usize::from(call.replay.is_some());
            if call.succeeded() {
                activity.failing_since = None;
            } else if !is_cut_off && !call.answer.is_permanent() {
                activity.failing_since.get_or_insert(now);
                activity.failed_at = Some(now);
            }
            if let Answer::RetryAfter(wait) = call.answer {
                activity.told_to_wait_until = activity.told_to_wait_until.max(now + wait);
            }
        }
    }

    pub fn pipeline(&self) -> &Arc<Pipeline> {
        &self.specs.last().unwrap().2
    }

    /// Each spec that was in force at some time from `from` to `until`.
    pub fn specs_between(&self, from: Time, until: Time) -> &[(Time, Spec, Arc<Pipeline>)] {
        let first = self.specs.partition_point(|(at, ..)| *at < from);
        let end = self.specs.partition_point(|(at, ..)| *at <= until);
        &self.specs[first.saturating_sub(1)..end]
    }

    /// The same for one target's settings.
    pub fn settings_between(
        &self,
        target: TargetName,
        from: Time,
        until: Time,
    ) -> impl Iterator<Item = &Target> {
        let specs = self.specs_between(from, until).iter();
        specs.map(move |(.., pipeline)| pipeline.target(target).unwrap())
    }

    /// The calls in groups, each in the order of their starts.
    pub fn calls_by<K: Ord>(&self, key: impl Fn(&Call) -> K) -> BTreeMap<K, Vec<&Call>> {
        let mut groups = BTreeMap::<K, Vec<&Call>>::new();
        for call in &self.calls {
            groups.entry(key(call)).or_default().push(call);
        }
        groups
    }

    /// The same, with one call for each request.
    pub fn requests_by<K: Ord>(&self, key: impl Fn(&Call) -> K) -> BTreeMap<K, Vec<&Call>> {
        let mut groups = self.calls_by(key);
        for calls in groups.values_mut() {
            calls.retain(|call| call.is_request());
        }
        groups
    }

    /// Whether a fault may have kept the worker from recording how the call ended.
    pub fn may_be_unrecorded(&self, call: &Call) -> bool {
        let mut recorded_by = call.end.saturating_add(Duration::from_millis(200));
        for trouble in &self.postgres_troubles {
            if trouble.start <= recorded_by {
                recorded_by = recorded_by.max(trouble.end + Duration::from_secs(1));
            }
        }
        let crashed_at = self.crashes.get(&call.worker);
        crashed_at.is_some_and(|at| *at <= recorded_by)
    }

    /// All that happened, a line for each thing. Two runs of one seed give the same.
    pub fn trace(&self) -> Vec<String> {
        let notes = self.notes.iter();
        let notes = notes.map(|(at, note)| (*at, format!("{at:.3?} {note}")));
        let calls = self.calls.iter().map(|call| (call.start, call.line()));
        let mut lines: Vec<_> = notes.chain(calls).collect();
        lines.sort_by_key(|(at, _)| *at);
        let total = format!("{} statements", self.statements);
        lines
            .into_iter()
            .map(|(_, line)| line)
            .chain([total])
            .collect()
    }
}
