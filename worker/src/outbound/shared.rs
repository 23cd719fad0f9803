//! One connection to a broker that all of a target's calls share, and that is replaced when it fails.

use super::Failure;
use std::sync::Arc;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout_at};

pub struct SharedConnection<C> {
    latest: Mutex<Option<Attempt<C>>>,
}

struct Attempt<C> {
    ended_at: Instant,
    result: Result<Arc<C>, String>,
}

impl<C> SharedConnection<C> {
    pub fn new() -> Self {
        Self {
            latest: Mutex::default(),
        }
    }

    /// Calls that wait at the same time share one attempt to connect.
    pub async fn get<F: Future<Output = Result<C, String>>>(
        &self,
        is_usable: impl Fn(&C) -> bool,
        connect: impl FnOnce() -> F,
        deadline: Instant,
    ) -> Result<Arc<C>, Failure> {
        let asked_at = Instant::now();
        let connected = async {
            let mut latest = self.latest.lock().await;
            if let Some(Attempt { ended_at, result }) = &*latest {
                match result {
                    Ok(connection) if is_usable(connection) => return result.clone(),
                    Err(_) if *ended_at > asked_at => return result.clone(),
                    _ => *latest = None,
                }
            }
            // Boxed, or else every call's future would have room for connecting.
            let result = Box::pin(connect()).await.map(Arc::new);
            *latest = Some(Attempt {
                ended_at: Instant::now(),
                result: result.clone(),
            });
            result
        };
        let result = timeout_at(deadline, connected).await;
        let result = result.unwrap_or_else(|_| Err("connecting timed out".into()));
        result.map_err(Failure::NotSent)
    }
}
