//! Whole runs that a seed draws.

use crate::dice::Dice;
use crate::draw::{self, Market};
use crate::run::{Outcome, simulate};
use crate::sim::Sim;
use crate::world::{Answer, HintWeather};
use hookline_tests::{json, seconds};
use std::time::{Duration, Instant};
use std::{env, ops::Range, panic};

/// For so long events arrive and things go wrong.
const STORM: Duration = Duration::from_secs(80);
/// After that, everything must end within this time.
const CALM: Duration = Duration::from_secs(900);
/// The seeds before it have plain targets, and some are kept for what they draw.
const FIRST_WITH_MANNERS: u64 = 100;

fn run(seed: u64) -> Outcome {
    // Apart from the world's dice, so that a seed draws the same storm after the worker has changed.
    let dice = Dice::new(!seed);
    let mut spec = draw::spec(&dice);
    if seed >= FIRST_WITH_MANNERS {
        spec = draw::manners(spec, &dice);
    }
    simulate(seed, spec, async |sim| {
        storm(sim, &dice).await;
        calm(sim).await;
    })
}

async fn storm(sim: &mut Sim, dice: &Dice) {
    let mut market = Market::new(dice);
    sim.replicas = dice.among(1..=3) as usize;
    sim.world.weather().postgres_distance = dice.pick(&[1, 1, 5, 20]);
    // The machinery fails in only some runs, so that the others can show smaller delays.
    let upsets = dice.pick(&[0, 3, 8]);
    while sim.now() < STORM {
        sim.pass(dice.millis(0..=1500)).await;
        sim.send(market.events(dice)).await;
        let target = dice.pick(&sim.spec.targets());
        if dice.percent(5) {
            let mut ailment = market.ailment(target, sim.now(), dice);
            if sim.spec.has(target, "responses") && dice.percent(50) {
                ailment.answer = dice.pick(&[Answer::Throttled, Answer::Invalid]);
            }
            sim.add_ailment(ailment);
        }
        if dice.percent(upsets) {
            upset(sim, dice);
        }
        match dice.among(0..=99) {
            0..2 => {
                let mut replay = draw::replay(target, dice);
                // The items of a replayed parent go as live events, which the checks would find late.
                if sim.spec.has(target, "forEach") && replay["selector"]["state"] == "Skipped" {
                    replay["selector"]["state"] = json!("Delivered");
                }
                sim.replay(replay).await;
            }
            2..4 => sim.change(target, draw::setting(dice)),
            4 => sim.change(target, json!({"suspend": dice.percent(50)})),
            5..15 => sim.decide_holds(30).await,
            15..18 => sim.discard_one().await,
            18 => sim.change_entity_key(),
            19 if sim.spec.has(target, "transform") => {
                let settings = [draw::batch(dice), json!({"batch": null})];
                sim.change(target, dice.pick(&settings));
            }
            _ => {}
        }
    }
}

fn upset(sim: &mut Sim, dice: &Dice) {
    match dice.among(0..=7) {
        0 | 1 => sim.crash_one(),
        2 => sim.stop_one(),
        3 => sim.restart(dice.percent(50)),
        4 => sim.replicas = dice.among(1..=3) as usize,
        5 => {
            let (percent, time) = (dice.pick(&[10, 100]), dice.millis(500..=12_000));
            sim.world.lose_statements(percent, time);
        }
        _ => {
            let hints = dice.pick(&[
                HintWeather::Fine,
                HintWeather::Unreliable,
                HintWeather::Down,
            ]);
            sim.world.note(format!("hints are {hints:?}"));
            sim.world.weather().hints = hints;
        }
    }
}

async fn calm(sim: &mut Sim) {
    sim.heal();
    sim.world.weather().hints = HintWeather::Fine;
    for target in sim.spec.targets() {
        sim.change(target, json!({"suspend": false}));
    }
    while !sim.is_idle() {
        assert!(sim.now() < STORM + CALM, "work is still open");
        sim.decide_holds(0).await;
        sim.pass(seconds(1)).await;
    }
}

/// Runs them all, and then names those that failed.
fn run_all(seeds: impl IntoIterator<Item = u64>) {
    let (mut passed, mut simulated, mut failed) = (0, Duration::ZERO, Vec::new());
    for seed in seeds {
        match panic::catch_unwind(|| run(seed)) {
            Ok(outcome) => (passed, simulated) = (passed + 1, simulated + outcome.simulated),
            Err(_) => failed.push(seed),
        }
    }
    let hours = simulated.as_secs_f64() / 3600.0;
    println!("{passed} seeds passed, in {hours:.2} simulated hours");
    assert!(
        failed.is_empty(),
        "these seeds failed: {failed:?}. Run one with `make simulate SEED=n`"
    );
}

/// Seed 0 runs in [`a_seed_reproduces_exactly`].
const FIXED: Range<u64> = 1..6;

#[test]
fn even_seeds_keep_the_promises() {
    run_all(FIXED.filter(|seed| seed % 2 == 0));
}

#[test]
fn odd_seeds_keep_the_promises() {
    run_all(FIXED.filter(|seed| seed % 2 == 1));
}

#[test]
fn targets_with_batches_items_and_waits_keep_the_promises() {
    run_all([106]);
}

/// In this seed, a large backlog meets its budget in the middle of a batch.
#[test]
fn a_batch_keeps_within_its_budget() {
    run(14);
}

#[test]
fn the_topics_of_a_paced_account_alternate() {
    run(21);
}

#[test]
fn a_seed_reproduces_exactly() {
    let (first, second) = (run(0).trace, run(0).trace);
    for (one, other) in first.iter().zip(&second) {
        assert_eq!(one, other);
    }
}

/// Runs `SEEDS` seeds from `SEED` on, or as many as fit in `SOAK_MINUTES`.
#[test]
#[ignore = "make soak and make simulate run it"]
fn soak() {
    let number = |name| Some(env::var(name).ok()?.parse::<u64>().expect(name));
    let first = number("SEED").unwrap_or_else(|| rand::random::<u32>().into());
    let end = Instant::now() + seconds(60 * number("SOAK_MINUTES").unwrap_or(10));
    println!("seeds from {first}");
    let seeds = (first..).take(number("SEEDS").map_or(usize::MAX, |count| count as usize));
    run_all(seeds.take_while(|_| Instant::now() < end));
}
