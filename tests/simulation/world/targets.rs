//! Targets that succeed, unless an ailment says otherwise.

use super::World;
use crate::history::{Call, EventId, Scope, Time};
use crate::items;
use crate::spec::{CRM, EDITION, ERP};
use axum::http::{HeaderMap, Request, StatusCode};
use bytes::Bytes;
use hookline_tests::Value;
use hookline_worker::{Failure, Reply};
use std::{collections::BTreeMap, future::pending, sync::Arc, time::Duration};
use tokio::time::sleep;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Ok,
    /// A success after so long.
    Slow(Duration),
    Status(u16),
    /// Status 200, with a body that `retryIf` finds.
    Throttled,
    /// Status 200, with a body that `failIf` finds.
    Invalid,
    /// With status 429.
    RetryAfter(Duration),
    Hangs,
    Refused,
    /// The connection breaks before the target has acted.
    Reset,
    /// The target acts, but the connection breaks before it can say so.
    ResetAfterActing,
    /// The worker dies over this event, as it might for lack of memory.
    KillsWorker,
}

impl Answer {
    pub fn is_accepted(self) -> bool {
        matches!(self, Self::Ok | Self::Slow(_))
    }

    /// Whether the target acts on the call, whatever the worker learns.
    pub fn has_effect(self) -> bool {
        self.is_accepted() || self == Self::ResetAfterActing
    }

    pub fn is_permanent(self) -> bool {
        matches!(self, Self::Status(422) | Self::Invalid)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Ailment {
    pub scope: Scope,
    pub victims: Victims,
    pub answer: Answer,
    pub until: Time,
}

/// Which of its scope's calls an ailment strikes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Victims {
    All,
    /// This percentage of the events, at every attempt.
    Events(u64),
    /// This percentage of the calls.
    Calls(u64),
    /// The events with ids from the first to the last.
    Between(EventId, EventId),
}

impl Victims {
    /// Whether every call of the event is struck.
    pub fn include(self, id: EventId) -> bool {
        match self {
            Self::All => true,
            Self::Events(percent) => scramble(id) % 100 < percent,
            Self::Calls(_) => false,
            Self::Between(first, last) => (first..=last).contains(&id),
        }
    }
}

fn scramble(id: EventId) -> u64 {
    let mixed = (id as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32
}

impl World {
    /// The ailments that a call in this scope would meet now, the oldest first.
    pub fn ailments_of(&self, scope: Scope) -> Vec<Ailment> {
        let (scopes, now) = (scope.and_wider(), self.now());
        let weather = self.weather();
        let of_scopes = scopes.iter().filter_map(|it| weather.ailments.get(it));
        let current = of_scopes.flatten().filter(|(_, it)| now < it.until);
        BTreeMap::from_iter(current.copied())
            .into_values()
            .collect()
    }

    /// One victim fails its whole batch.
    fn answer_for(&self, scope: Scope, ids: &[EventId]) -> Answer {
        let strikes = |ailment: &Ailment| match ailment.victims {
            Victims::Calls(percent) => self.dice.percent(percent),
            victims => ids.iter().any(|id| victims.include(*id)),
        };
        let ailment = self.ailments_of(scope).into_iter().find(strikes);
        ailment.map_or(Answer::Ok, |ailment| ailment.answer)
    }
}

/// The ids and keys of a batch's members.
fn members(world: &World, body: &[u8]) -> Vec<(EventId, String)> {
    let elements: Vec<Value> = serde_json::from_slice(body).unwrap();
    let member = |element: Value| {
        let event = world.history().webhooks[&element["webhook"].as_u64().unwrap()];
        let id = items::id(event, element["item"].as_i64().unwrap());
        (id, element["key"].as_str().unwrap().into())
    };
    elements.into_iter().map(member).collect()
}

/// A call in flight. It ends when this is dropped.
pub struct Incoming {
    pub answer: Answer,
    world: Arc<World>,
    numbers: Vec<usize>,
    was_heard: bool,
}

impl Incoming {
    pub fn begin(world: Arc<World>, worker: usize, request: Request<Bytes>) -> Self {
        let header = |name| Some(request.headers().get(name)?.to_str().unwrap().to_owned());
        let host = request.uri().host().unwrap();
        let target = [ERP, CRM]
            .into_iter()
            .find(|it| host.starts_with(it))
            .unwrap();
        let key = header("idempotency-key").unwrap();
        let is_batch = header("hookline-batch-size").is_some();
        let members = match (is_batch, header("hookline-parent-event-id")) {
            (true, _) => members(&world, request.body()),
            (false, Some(parent)) => {
                let index: i64 = header("hookline-item").unwrap()[1..].parse().unwrap();
                vec![(items::id(parent.parse().unwrap(), index + 1), key.clone())]
            }
            (false, None) => {
                let id = header("hookline-event-id").unwrap().parse().unwrap();
                vec![(id, key.clone())]
            }
        };
        let ids = Vec::from_iter(members.iter().map(|(id, _)| *id));
        let (_, first) = world.history().events[&ids[0]];
        let answer = world.answer_for(Scope::of(target, &first), &ids);

        let mut numbers = Vec::new();
        for (place, (id, own_key)) in members.into_iter().enumerate() {
            let (_, event) = world.history().events[&id];
            assert_eq!(Scope::of(target, &event), Scope::of(target, &first));
            numbers.push(world.history().call_began(Call {
                target,
                id,
                event,
                worker,
                key: own_key,
                batch: is_batch.then(|| (key.clone(), place)),
                replay: header("hookline-replay"),
                edition: header(EDITION).unwrap().parse().unwrap(),
                start: world.now(),
                end: Time::MAX,
                answer,
                was_heard: false,
            }));
        }
        Self {
            answer,
            world,
            numbers,
            was_heard: false,
        }
    }

    pub async fn reply(mut self) -> Result<Reply, Failure> {
        match self.answer {
            Answer::Hangs | Answer::KillsWorker => pending().await,
            Answer::Slow(time) => sleep(time).await,
            _ => {
                sleep(
                    self.world
                        .dice
                        .pick(&[5, 10, 20, 50].map(Duration::from_millis)),
                )
                .await
            }
        }
        self.was_heard = true;
        let mut headers = HeaderMap::new();
        let status = match self.answer {
            Answer::Refused => return Err(Failure::NotSent("connection refused".into())),
            Answer::Reset | Answer::ResetAfterActing => {
                return Err(Failure::Broken("connection reset".into()));
            }
            Answer::Status(status) => status,
            Answer::RetryAfter(wait) => {
                headers.insert("retry-after", wait.as_secs().into());
                429
            }
            _ => 200,
        };
        Ok(Reply {
            status: StatusCode::from_u16(status).unwrap(),
            headers,
            body: Bytes::from_static(match self.answer {
                Answer::Throttled => b"throttled",
                Answer::Invalid => b"invalid",
                _ => b"taken",
            }),
            whole: true,
        })
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        let now = self.world.now();
        for &number in &self.numbers {
            self.world.history().call_ended(number, self.was_heard, now);
        }
    }
}
