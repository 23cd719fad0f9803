//! The deliveries that share a few places, because some were leased ahead.

use std::{sync::Arc, time::Duration};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

/// Several times what the scheduler expects. After that, a delivery is better off in Postgres, where
/// any free place can have it.
const LONGEST_WAIT: Duration = Duration::from_millis(250);

/// `None` where each delivery has a place of its own.
#[derive(Clone, Default)]
pub struct Line(Option<Arc<Semaphore>>);

/// The right to call. Dropping it lets the next in the line go.
pub struct Place {
    _permit: Option<OwnedSemaphorePermit>,
}

impl Line {
    pub fn new(places: usize, deliveries: usize) -> Self {
        Self((deliveries > places).then(|| Arc::new(Semaphore::new(places))))
    }

    /// `None` if the delivery is to go back.
    pub async fn wait(&self) -> Option<Place> {
        let Some(places) = self.0.clone() else {
            return Some(Place { _permit: None });
        };
        let permit = timeout(LONGEST_WAIT, places.acquire_owned()).await.ok()?;
        Some(Place {
            _permit: Some(permit.ok()?),
        })
    }

    /// Sends back those that still wait.
    pub fn close(&self) {
        if let Some(places) = &self.0 {
            places.close();
        }
    }
}
