//! Pipelines converge a few at a time, which bounds memory and connections when all start at once.

use std::time::Duration;
use tokio::{sync::Semaphore, time::timeout};

const AT_ONCE: usize = 8;
const TURN: Duration = Duration::from_secs(3);

pub struct Turns(Semaphore);

impl Default for Turns {
    fn default() -> Self {
        Self(Semaphore::new(AT_ONCE))
    }
}

impl Turns {
    /// Work that outlasts its turn goes on beside the others, so a hung database holds nobody up.
    pub async fn take<F: Future>(&self, work: impl FnOnce() -> F) -> F::Output {
        let turn = self.0.acquire().await;
        let mut work = Box::pin(work());
        let in_time = timeout(TURN, &mut work).await;
        drop(turn);
        match in_time {
            Ok(done) => done,
            Err(_) => work.await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::future::{join_all, pending};

    #[tokio::test]
    async fn work_that_hangs_gives_up_its_turn() {
        let (turns, start) = (Turns::default(), std::time::Instant::now());
        tokio::select! {
            biased;
            _ = join_all((0..AT_ONCE).map(|_| turns.take(pending::<()>))) => unreachable!(),
            waited = turns.take(async || start.elapsed()) => assert!(waited >= TURN),
        }
    }
}
