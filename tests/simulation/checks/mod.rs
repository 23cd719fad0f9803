//! The promises, checked against what the world saw. They share no code with the scheduler.

mod batches;
mod calls;
mod guards;
mod limits;
mod liveness;
mod order;
mod outcomes;
mod status;

use crate::history::Time;
use crate::sim::Sim;
use crate::world::{Database, World};
use std::time::Duration;

/// A call that was leased just before a change may still start so long after it.
const GRACE: Duration = Duration::from_millis(1500);

/// The checks that look while the simulation runs.
#[derive(Default)]
pub struct Watch {
    queues: liveness::Queues,
    looks: u64,
}

impl Watch {
    pub async fn look(&mut self, world: &World, db: &Database, replicas: usize) {
        self.looks += 1;
        self.queues.look(world, db, replicas);
        if self.looks.is_multiple_of(5) {
            status::look(world, db).await;
        }
        if self.looks.is_multiple_of(20) {
            outcomes::nothing_vanishes(&world.history(), db);
        }
    }
}

pub fn at_end(sim: &Sim) {
    assert_eq!(sim.db.errors(), [""; 0], "statements failed");
    let history = sim.world.history();
    assert_eq!(history.violations, [""; 0]);
    outcomes::nothing_vanishes(&history, &sim.db);
    outcomes::are_true(&history, sim);
    calls::keep_one_key(&history);
    calls::repeat_only_after_faults(&history);
    calls::follow_the_spec(&history);
    calls::obey_retry_after(&history);
    batches::keep_their_members(&history);
    batches::keep_their_keys(&history);
    limits::hold_for_concurrency(&history);
    limits::hold_for_rates(&history);
    order::holds(&history);
    order::ends_on_newest_values(&history, sim);
    guards::keep_budgets(&history);
    guards::accept_business_keys_once(&history);
    guards::wait_for_approval(&history);
}

fn before(time: Time, span: Duration) -> Time {
    time.saturating_sub(span)
}
