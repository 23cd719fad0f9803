//! A worker's right to a delivery, for a time.

use hookline_pipeline::Target;
use hookline_store::Report;
use std::time::Duration;
use tokio::time::Instant;

/// What a lease must have left beyond the call's timeout.
const LEASE_MARGIN: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Lease {
    pub fence: i64,
    pub ends: Instant,
    pub is_probe: bool,
    /// Its last holder never reported on it.
    pub is_taken_over: bool,
}

impl Lease {
    /// A call that began later could outlast the lease.
    pub(super) fn latest_start(self, target: &Target) -> Instant {
        self.ends - target.timeout - LEASE_MARGIN
    }

    pub(super) fn is_ending(self) -> bool {
        Instant::now() + LEASE_MARGIN > self.ends
    }

    /// A report that gives the delivery back as it was.
    pub fn report(self, event_id: i64) -> Report {
        Report {
            event_id,
            fence: self.fence,
            ..Default::default()
        }
    }
}
