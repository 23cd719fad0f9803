//! Which of a target's deliveries to call next. No I/O, and the time is always an argument.
//!
//! Open work waits in [`Queue`]s. [`Blame`] pauses the narrowest [`Scope`] that explains a run of
//! failures. The [`Scheduler`] shares a worker's places between the queues that are not paused, and
//! gives a [`Plan`]. Postgres carries the plan out only if what it assumed still holds.

mod agenda;
mod ahead;
mod blame;
mod held;
mod pace;
mod places;
mod plan;
mod planner;
mod probe;
mod queue;
mod scheduler;
mod scope;
mod streak;
mod untested;

pub use blame::{Blame, Breaker, CallFailure, Gate, Pause};
pub use held::Holdings;
pub use places::{Limits, share};
pub use plan::{Ask, Found, Plan, Probe, TargetState};
pub use queue::{Hint, Queue};
pub use scheduler::Scheduler;
pub use scope::Scope;
pub use streak::{Streak, StreakChanges};
