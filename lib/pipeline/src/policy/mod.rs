//! Decisions about calls that need neither the event nor the store.

mod address;
mod limits;
mod responses;
mod retry;
mod schedule;

pub use address::{RefusedAddress, check_address};
pub use limits::{Breaker, RateLimit};
pub use responses::{Responses, Verdict};
pub use retry::{Retry, retry_after};
pub use schedule::Schedule;
