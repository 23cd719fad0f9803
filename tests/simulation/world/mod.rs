//! Everything around the workers: the clock, chance, the networks and the targets.

mod database;
mod hints;
mod machine;
mod sqs;
mod targets;

pub use database::Database;
pub use hints::{HintWeather, Hints};
pub use machine::Machine;
pub use targets::{Ailment, Answer, Victims};

use crate::dice::Dice;
use crate::history::{History, Scope, Time};
use hookline_store::{Loss, Trip};
use hookline_tests::millis;
use jiff::Timestamp;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use tokio::time::Instant;

/// Far from the real time, so that code which reads a real clock is noticed.
pub const START: Timestamp = Timestamp::constant(1_600_000_000, 0);

pub struct World {
    pub dice: Dice,
    started: Instant,
    history: Mutex<History>,
    weather: Mutex<Weather>,
}

/// How well things work.
#[derive(Default)]
pub struct Weather {
    /// Each with a number that grows from one to the next.
    pub ailments: BTreeMap<Scope, Vec<(usize, Ailment)>>,
    pub hints: HintWeather,
    /// The longest that a statement takes each way, in milliseconds.
    pub postgres_distance: u64,
    /// The percentage of statements that are lost, and until when.
    pub postgres_loss: (u64, Time),
}

impl World {
    pub fn new(seed: u64) -> Arc<Self> {
        let weather = Weather {
            postgres_distance: 1,
            ..Weather::default()
        };
        Arc::new(Self {
            dice: Dice::new(seed),
            started: Instant::now(),
            history: Mutex::default(),
            weather: Mutex::new(weather),
        })
    }

    pub fn now(&self) -> Time {
        self.started.elapsed()
    }

    pub fn timestamp(&self) -> Timestamp {
        START + self.now()
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(|it| it.into_inner())
    }

    pub fn weather(&self) -> MutexGuard<'_, Weather> {
        self.weather.lock().unwrap()
    }

    pub fn note(&self, note: String) {
        self.history().notes.push((self.now(), note));
    }

    pub fn lose_statements(&self, percent: u64, time: Duration) {
        self.note(format!("Postgres loses {percent}% for {time:?}"));
        let trouble = self.now()..self.now() + time;
        self.weather().postgres_loss = (percent, trouble.end);
        let mut history = self.history();
        history.upset_at = history.upset_at.max(trouble.end);
        history.postgres_troubles.push(trouble);
    }

    /// The way of a worker's next statement.
    fn trip(&self) -> Trip {
        self.history().statements += 1;
        let (dice, weather) = (&self.dice, self.weather());
        let loss = match weather.postgres_loss {
            (percent, until) if self.now() >= until || !dice.percent(percent) => None,
            (100, _) => Some(Loss::Request),
            _ => Some(dice.pick(&[Loss::Request, Loss::Reply])),
        };
        Trip {
            there: dice.millis(0..=weather.postgres_distance),
            back: dice.millis(0..=weather.postgres_distance).max(millis(1)),
            loss,
        }
    }
}
