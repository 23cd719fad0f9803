//! Drives replays. Their deliveries are ordinary ones, so they obey every rule and limit.

use super::{Job, Leader};
use hookline_dispatch::Hint;
use hookline_runtime::{intake::share, warn_seldom};
use std::collections::BTreeMap;
use std::time::Duration;
use tokio::task::JoinSet;

#[derive(Default)]
pub struct Replays {
    /// A large selection takes a while, during which the others go on.
    starting: JoinSet<()>,
}

impl Job for Replays {
    const NAME: &str = "replay";

    async fn step(&mut self, leader: &Leader) -> anyhow::Result<Duration> {
        let context = &leader.context;
        self.starting.try_join_next();
        let replays = context.store.active_replays().await?;
        let mut hints = BTreeMap::<String, Vec<Hint>>::new();
        for &(id, pending) in &replays {
            if !pending {
                // All replays together take the turns of one shop.
                for (event_id, target) in context.store.advance_replay(id).await? {
                    hints
                        .entry(target)
                        .or_default()
                        .push(Hint { event_id, share: share("replay") });
                }
            } else if self.starting.is_empty() {
                let store = context.store.clone();
                self.starting.spawn(async move {
                    if let Err(error) = store.start_replay(id).await {
                        warn_seldom!(%error, "replay.not_started");
                    }
                });
            }
        }
        let queued: usize = hints.values().map(Vec::len).sum();
        hints.iter().for_each(|(target, hints)| context.dispatch.publish(target, hints));
        Ok(Duration::from_millis(match queued {
            256.. => 0,
            1.. => 10,
            0 if !replays.is_empty() => 40,
            0 => 1000,
        }))
    }
}
