//! Figures, and how they are printed.

use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, PartialEq)]
pub enum Figure {
    /// Events a second, from the first POST to the last arrival at the last target.
    Rate,
    IntakeRate,
    AnswerMedian,
    AnswerP99,
    Median,
    P99,
    GatewayCpu,
    PostgresCpu,
    NatsCpu,
    LoadCpu,
    Memory,
    Stored,
    /// The part of that in the queue's table, whose room is used again after a vacuum.
    Queued,
    Refused,
    Lost,
    Repeated,
}

/// Heading, unit and decimals, in the order of [`Figure`].
const COLUMNS: [(&str, &str, usize); 16] = [
    ("delivered", "per s", 0),
    ("accepted", "per s", 0),
    ("answer", "p50 ms", 1),
    ("answer", "p99 ms", 1),
    ("arrival", "p50 ms", 1),
    ("arrival", "p99 ms", 1),
    ("gateway", "CPU us", 0),
    ("Postgres", "CPU us", 0),
    ("NATS", "CPU us", 0),
    ("load", "CPU us", 0),
    ("memory", "MiB", 0),
    ("stored", "B", 0),
    ("of it", "queue", 0),
    ("refused", "", 0),
    ("lost", "", 0),
    ("repeated", "", 0),
];

/// CPU and stored bytes are per event.
#[derive(Clone, Default)]
pub struct Sample([f64; COLUMNS.len()]);

impl Sample {
    pub fn is_sound(&self) -> bool {
        self[Figure::Lost] + self[Figure::Repeated] == 0.0
    }

    /// Each figure's median; but mishaps are added up, so that none is hidden.
    pub fn median(samples: &[Self]) -> Self {
        Self(std::array::from_fn(|column| {
            let values = samples.iter().map(|sample| sample.0[column]);
            if column >= Figure::Refused as usize {
                values.sum()
            } else {
                quantiles(values, [0.5])[0]
            }
        }))
    }
}

impl Index<Figure> for Sample {
    type Output = f64;

    fn index(&self, figure: Figure) -> &f64 {
        &self.0[figure as usize]
    }
}

impl IndexMut<Figure> for Sample {
    fn index_mut(&mut self, figure: Figure) -> &mut f64 {
        &mut self.0[figure as usize]
    }
}

pub fn quantiles<const N: usize>(values: impl Iterator<Item = f64>, shares: [f64; N]) -> [f64; N] {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    shares.map(|share| {
        values
            .get((values.len() as f64 * share) as usize)
            .copied()
            .unwrap_or(f64::NAN)
    })
}

pub fn table(names: &[&str], samples: &[Sample]) {
    let width = names.iter().map(|name| name.len()).max().unwrap_or(0);
    let row = |name: &str, cell: &dyn Fn(usize) -> String| {
        let cells = COLUMNS
            .iter()
            .enumerate()
            .map(|(at, column)| format!(" {:>1$}", cell(at), column.0.len().max(7)));
        println!("{name:width$}{}", cells.collect::<String>());
    };
    row("", &|at| COLUMNS[at].0.into());
    row("", &|at| COLUMNS[at].1.into());
    for (name, sample) in names.iter().zip(samples) {
        row(name, &|at| format!("{:.1$}", sample.0[at], COLUMNS[at].2));
    }
}

#[derive(Clone, Copy)]
pub enum Goal {
    None,
    AtLeast(f64),
    AtMost(f64),
}

pub fn verdict(what: &str, value: f64, goal: Goal) {
    let mark = |met| if met { "met" } else { "MISSED" };
    match goal {
        Goal::None => println!("  {what}: {value:.2}"),
        Goal::AtLeast(goal) => {
            println!(
                "  {what}: {value:.2} (at least {goal}: {})",
                mark(value >= goal)
            )
        }
        Goal::AtMost(goal) => {
            println!(
                "  {what}: {value:.2} (at most {goal}: {})",
                mark(value <= goal)
            )
        }
    }
}
