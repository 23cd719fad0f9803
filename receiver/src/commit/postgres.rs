//! The writers that commit to Postgres, and whether it is away.

use super::queue::{self, Queue, Waiter};
use super::{Arrivals, Committed, DEADLINE, Outcome, Uncommitted};
use crate::{body::Allotment, tally::Tally};
use hookline_context::Context;
use hookline_intake as intake;
use hookline_store::Store;
use hookline_task::exit_on_panic;
use hookline_telemetry::warn_seldom;
use std::{pin::pin, sync::Arc, time::Duration};
use tokio::sync::{Mutex, watch};
use tokio::time::{sleep, timeout};

pub const WRITERS: usize = 2;
/// A commit costs as much as a dozen events. So the second writer starts only when a batch is full,
/// or the first has been waiting for this long, as it does for a distant Postgres.
const OVERLAP_AFTER: Duration = Duration::from_millis(4);
const BETWEEN_PROBES: Duration = Duration::from_millis(250);

pub struct ToPostgres {
    sender: queue::Sender,
    away: watch::Sender<bool>,
}

impl ToPostgres {
    pub fn start(context: &Context, tally: &Arc<Tally>) -> Self {
        let (sender, queue) = queue::open();
        let queue = Arc::new(Mutex::new(queue));
        let away = watch::Sender::new(false);
        let context = Context {
            store: context.store.with_timeout(DEADLINE),
            ..context.clone()
        };
        for _ in 0..WRITERS {
            tokio::spawn(exit_on_panic(
                "commit",
                write(context.clone(), queue.clone(), away.clone(), tally.clone()),
            ));
        }
        tokio::spawn(exit_on_panic("probe", probe(context.store, away.clone())));
        Self { sender, away }
    }

    pub async fn write(&self, arrivals: Arrivals, allotment: Arc<Allotment>) -> Outcome {
        self.sender.write(arrivals, allotment).await
    }

    /// Whether a commit has failed, and no probe has succeeded since.
    pub fn is_away(&self) -> bool {
        *self.away.borrow()
    }
}

async fn write(
    context: Context,
    queue: Arc<Mutex<Queue>>,
    away: watch::Sender<bool>,
    tally: Arc<Tally>,
) {
    loop {
        let mut queue = queue.lock().await;
        let Some((batch, waiters)) = queue.batch(intake::fits).await else {
            return;
        };
        let (batch, waiters) = leave_to_spool(&context, batch, waiters).await;
        let mut enter = pin!(intake::enter(&context, &batch));
        let quick = if queue.last_batch_was_full() {
            None
        } else {
            timeout(OVERLAP_AFTER, &mut enter).await.ok()
        };
        drop(queue);
        let entered = match quick {
            Some(entered) => entered,
            None => enter.await,
        };
        match entered {
            Ok(answers) => {
                let mut first = 0;
                for waiter in waiters {
                    let answer = answers[first];
                    first += waiter.count;
                    waiter.tell(Ok(Committed::Entered(answer)));
                }
                intake::record(&batch, &answers);
            }
            Err(error) => {
                tally.storing_failed(&error);
                warn_seldom!(%error, "webhook.not_stored");
                if error.blames_the_data() {
                    for waiter in waiters {
                        waiter.tell(Err(Uncommitted::Unstorable));
                    }
                } else if context.enabled_spool().is_some() {
                    away.send_replace(true);
                }
            }
        }
    }
}

/// Some events are duplicates or not depending on those before them, so they must not enter before
/// what the spool holds. Dropping their waiters sends them there. Returns the rest.
async fn leave_to_spool(
    context: &Context,
    batch: Arrivals,
    waiters: Vec<Waiter>,
) -> (Arrivals, Vec<Waiter>) {
    let any_depends = batch.iter().any(|it| it.depends_on_earlier());
    if !any_depends || intake::spool::is_empty(context).await != Some(false) {
        return (batch, waiters);
    }
    let (mut batch, mut rest, mut their_waiters) = (batch.into_iter(), Vec::new(), Vec::new());
    for waiter in waiters {
        let own = Vec::from_iter(batch.by_ref().take(waiter.count));
        if !own.iter().any(|it| it.depends_on_earlier()) {
            rest.extend(own);
            their_waiters.push(waiter);
        }
    }
    (rest, their_waiters)
}

/// An empty batch needs the same locks and the same right to write as a real one.
async fn probe(store: Store, away: watch::Sender<bool>) {
    let mut changes = away.subscribe();
    while changes.wait_for(|&is_away| is_away).await.is_ok() {
        sleep(BETWEEN_PROBES).await;
        if store.accept(&Arrivals::new()).await.is_ok() {
            away.send_replace(false);
        }
    }
}
