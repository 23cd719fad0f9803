//! Targets that succeed, unless an ailment says otherwise.

use super::World;
use crate::history::{Call, EventId, Scope, Time};
use crate::spec::{CRM, EDITION, ERP};
use axum::http::{HeaderMap, Request, StatusCode};
use bytes::Bytes;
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

    fn answer_for(&self, scope: Scope, id: EventId) -> Answer {
        let strikes = |ailment: &Ailment| match ailment.victims {
            Victims::Calls(percent) => self.dice.percent(percent),
            victims => victims.include(id),
        };
        let ailment = self.ailments_of(scope).into_iter().find(strikes);
        ailment.map_or(Answer::Ok, |ailment| ailment.answer)
    }
}

/// A call in flight. It ends when this is dropped.
pub struct Incoming {
    pub answer: Answer,
    world: Arc<World>,
    number: usize,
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
        let id = header("hookline-event-id").unwrap().parse().unwrap();
        let (_, event) = world.history().events[&id];
        let answer = world.answer_for(Scope::of(target, &event), id);
        let number = world.history().call_began(Call {
            target,
            id,
            event,
            worker,
            key: header("idempotency-key").unwrap(),
            replay: header("hookline-replay"),
            edition: header(EDITION).unwrap().parse().unwrap(),
            start: world.now(),
            end: Time::MAX,
            answer,
            was_heard: false,
        });
        Self {
            answer,
            world,
            number,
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
        self.world
            .history()
            .call_ended(self.number, self.was_heard, now);
    }
}
