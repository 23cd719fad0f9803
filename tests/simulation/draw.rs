//! What a seed draws: a spec, traffic, and things that go wrong.

use crate::dice::Dice;
use crate::history::{Scope, Time};
use crate::items::FOR_EACH;
use crate::spec::{CRM, ERP, Spec, TargetName};
use crate::traffic::{Event, NO_SHOP, Shop, TOPICS};
use crate::world::{Ailment, Answer, Victims};
use hookline_tests::{Value, json, seconds};

pub fn spec(dice: &Dice) -> Spec {
    let mut spec = Spec::default();
    spec.worker_concurrency = dice.pick(&[None, None, Some(4), Some(16)]);
    let targets: &[_] = if dice.percent(30) {
        &[ERP, CRM]
    } else {
        &[ERP]
    };
    for target in targets {
        spec = spec.with(
            target,
            json!({"retry": retry(dice), "timeout": timeout(dice)}),
        );
        // Few features at a time, since each can hide the faults of another.
        for _ in 0..dice.among(0..=4) {
            spec = spec.with(target, feature(dice));
        }
    }
    spec
}

fn retry(dice: &Dice) -> Value {
    json!({
        "maxAttempts": dice.pick(&[2, 4, 20]),
        "initialDelay": dice.pick(&["200ms", "2s"]),
        "maxDelay": dice.pick(&["4s", "20s"]),
    })
}

fn timeout(dice: &Dice) -> &'static str {
    dice.pick(&["2s", "10s", "30s"])
}

fn feature(dice: &Dice) -> Value {
    match dice.among(0..=9) {
        0 => {
            json!({"idempotencyKey": "body.key", "repeatPolicy": dice.pick(&["Skip", "Skip", "Deliver"])})
        }
        1 => json!({"filter": "!body.test"}),
        2 => json!({"onlyIfChanged": ["body.value"]}),
        _ => setting(dice),
    }
}

/// Gives targets ways of their own to take events and to answer.
pub fn manners(mut spec: Spec, dice: &Dice) -> Spec {
    for target in spec.targets() {
        if dice.percent(30) {
            let rules = json!({"retryIf": "response.text == 'throttled'", "failIf": "response.text == 'invalid'"});
            spec = spec.with(target, json!({"responses": rules}));
        }
        if dice.percent(30) {
            let debounce = json!({"quiet": "2s", "maxWait": "6s"});
            let waits = [json!({"delay": "7s"}), json!({"debounce": debounce})];
            spec = spec.with(target, dice.pick(&waits));
        }
        if dice.percent(20) {
            spec = spec.with(target, json!({"forEach": FOR_EACH}));
            if spec.has(target, "idempotencyKey") {
                spec = spec.with(target, json!({"idempotencyKey": "[body.key, item]"}));
            }
        }
        if dice.percent(45) {
            spec = spec.with_elements(target).with(target, batch(dice));
        }
    }
    spec
}

pub fn batch(dice: &Dice) -> Value {
    json!({"batch": {
        "maxEvents": dice.pick(&[3, 10, 500]),
        "maxSize": dice.pick(&["400", "1Mi", "1Mi"]),
        "maxWait": dice.pick(&["50ms", "2s"]),
        "splitOnFailure": dice.percent(50),
    }})
}

/// A setting that may also change during the run.
pub fn setting(dice: &Dice) -> Value {
    let rate = |requests: &[u32]| json!({"requests": dice.pick(requests), "per": "1s"});
    match dice.among(0..=9) {
        0 | 1 => {
            json!({"ordering": dice.pick(&["PerEntity", "PerEntity", "LatestWins", "LatestWins", "None"])})
        }
        2 => json!({"maxConcurrency": dice.pick(&[1, 3, 8, 40])}),
        3 => json!({"rateLimit": rate(&[5, 20, 100])}),
        4 => json!({"perAccount": {"maxConcurrency": dice.pick(&[1, 2, 5])}}),
        5 => json!({"perAccount": {"rateLimit": rate(&[3, 10])}}),
        6 => {
            json!({"budget": {"cost": "body.cost", "limit": dice.pick(&["150", "400"]), "per": "10s"}})
        }
        7 => json!({"holdIf": dice.pick(&[Some("body.risky"), Some("body.risky"), None])}),
        8 => json!({"timeout": timeout(dice)}),
        _ => json!({"circuitBreaker": {
            "enabled": dice.percent(80),
            "failures": dice.pick(&[1, 3, 5]),
            "cooldown": dice.pick(&["1s", "10s", "30s"]),
        }}),
    }
}

/// Who sends events, and about how many things.
pub struct Market {
    shops: Vec<Shop>,
    orders: u64,
    version: u64,
}

impl Market {
    pub fn new(dice: &Dice) -> Self {
        let shops = match dice.pick(&[0, 1, 2, 4, 4, 12]) {
            0 => vec![NO_SHOP],
            count => (1..=count).collect(),
        };
        let orders = dice.pick(&[4, 30, 1000]);
        Self {
            shops,
            orders,
            version: 100,
        }
    }

    /// Usually a few events, and sometimes a burst from one shop.
    pub fn events(&mut self, dice: &Dice) -> Vec<Event> {
        let (count, shops) = match dice.percent(5) {
            true => (dice.among(20..=80), vec![dice.pick(&self.shops)]),
            false => (dice.among(1..=3), self.shops.clone()),
        };
        (0..count)
            .map(|_| self.event(dice.pick(&shops), dice))
            .collect()
    }

    fn event(&mut self, shop: Shop, dice: &Dice) -> Event {
        // Providers send some events late. No two have the same version.
        self.version += 100;
        let lateness = if dice.percent(15) {
            100 * dice.among(1..=20) + dice.among(1..=99)
        } else {
            0
        };
        Event {
            topic: dice.pick(&TOPICS),
            order: dice.among(1..=self.orders),
            version: self.version + 3000 - lateness,
            value: dice.among(0..=2),
            cost: dice.among(1..=9),
            is_risky: dice.percent(5),
            is_test: dice.percent(10),
            ..Event::of(shop)
        }
    }

    pub fn ailment(&self, target: TargetName, now: Time, dice: &Dice) -> Ailment {
        let (all, shop, topic) = (
            Scope::all(target),
            dice.pick(&self.shops),
            dice.pick(&TOPICS),
        );
        let scope = dice.pick(&[
            all,
            all,
            all.shop(shop),
            all.topic(topic),
            all.shop(shop).topic(topic),
        ]);
        let share = dice.pick(&[10, 70]);
        let victims = dice.pick(&[
            Victims::All,
            Victims::All,
            Victims::Events(share),
            Victims::Calls(share),
        ]);
        let answer = dice.pick(&[
            Answer::Status(500),
            Answer::Status(500),
            Answer::Status(401),
            Answer::Status(404),
            Answer::Status(422),
            Answer::RetryAfter(seconds(dice.pick(&[1, 5, 20]))),
            Answer::Hangs,
            Answer::Slow(dice.millis(300..=1800)),
            Answer::Reset,
            Answer::ResetAfterActing,
            Answer::Refused,
        ]);
        let until = now + dice.millis(2_000..=45_000);
        match answer {
            // A refused connection knows nothing of the event.
            Answer::Refused if victims != Victims::Calls(share) => Ailment {
                scope: all,
                victims: Victims::All,
                answer,
                until,
            },
            Answer::Refused => Ailment {
                scope: all,
                victims,
                answer,
                until,
            },
            _ => Ailment {
                scope,
                victims,
                answer,
                until,
            },
        }
    }
}

pub fn replay(target: TargetName, dice: &Dice) -> Value {
    let state = dice.pick(&["DeadLettered", "DeadLettered", "Delivered", "Skipped"]);
    let topics = dice.pick(&["*", TOPICS[0], TOPICS[1]]);
    json!({
        "selector": {"state": state, "targets": [target], "topics": [topics]},
        "canaryCount": dice.pick(&[0, 1, 3]),
        "maxFailurePercent": dice.pick(&[10, 100]),
        "newIdempotencyKey": dice.percent(25),
    })
}
