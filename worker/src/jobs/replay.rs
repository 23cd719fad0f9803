//! Drives replays. Their deliveries are ordinary ones, so they obey every rule and limit.

use super::{Job, Leader, lanes};
use hookline_guards::replay::{Step, next_step};
use hookline_guards::search::Narrowed;
use hookline_guards::{preview, search};
use hookline_pipeline::Pipeline;
use hookline_store::{ActiveReplay, Result, Store};
use hookline_telemetry::warn_seldom;
use std::collections::BTreeMap;
use std::{sync::Arc, time::Duration};
use tokio::{task::JoinSet, time::Instant};

const SHORTEST_REST: Duration = Duration::from_millis(10);
const LONGEST_REST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Replays {
    /// A large selection takes a while, during which the others go on.
    starting: JoinSet<()>,
    /// The replay whose start was tried last. One that cannot start must not keep others from it.
    last_tried: i64,
    /// The replays of the last step, and when they last changed or queued something.
    stirred: Option<(Vec<ActiveReplay>, Instant)>,
}

impl Job for Replays {
    const NAME: &str = "replay";

    async fn step(&mut self, leader: &Leader) -> anyhow::Result<Duration> {
        let context = &leader.context;
        self.starting.try_join_next();
        let replays = context.store.active_replays().await?;
        let mut pending_ids = replays.iter().filter(|it| it.pending).map(|it| it.id);
        if !pending_ids.any(|id| id > self.last_tried) {
            self.last_tried = 0;
        }
        let mut hints = BTreeMap::<String, Vec<i64>>::new();
        for &ActiveReplay {
            id,
            pending,
            dry_run,
            ..
        } in &replays
        {
            if !pending {
                // One that fails must not hold up the others.
                let opened = take_step(&context.store, &context.pipeline(), id).await;
                let opened = opened.inspect_err(|error| warn_seldom!(%error, "replay.stalled"));
                for (event_id, target) in opened.unwrap_or_default() {
                    hints.entry(target).or_default().push(event_id);
                }
            } else if self.starting.is_empty() && id > self.last_tried {
                self.last_tried = id;
                let (store, pipeline) = (context.store.clone(), context.pipeline());
                self.starting.spawn(async move {
                    if let Err(error) = start(&store, pipeline, id, dry_run).await {
                        warn_seldom!(%error, "replay.not_started");
                    }
                });
            }
        }
        let queued: usize = hints.values().map(Vec::len).sum();
        for (target, event_ids) in &hints {
            let hints = context.store.hints_for(target, event_ids).await?;
            context.dispatch.publish(target, &hints);
        }
        if replays.is_empty() {
            return Ok(LONGEST_REST);
        }
        // A replay may wait for hours behind a breaker or an approval, which should cost little.
        self.stirred
            .take_if(|(known, _)| queued > 0 || *known != replays);
        let quiet = self
            .stirred
            .get_or_insert((replays, Instant::now()))
            .1
            .elapsed();
        let rest = (quiet / 10).clamp(SHORTEST_REST, LONGEST_REST);
        Ok(if queued >= 256 { Duration::ZERO } else { rest })
    }
}

async fn start(store: &Store, pipeline: Arc<Pipeline>, id: i64, dry_run: bool) -> Result<()> {
    if store.defer_for_sorting(id).await? {
        return Ok(());
    }
    let mut selection = store.selection_of(id).await?;
    // Nobody waits on a connection for this, so a large selection may take its time.
    let patient = store.with_timeout(Duration::from_secs(600));
    let deadline = std::time::Instant::now() + Duration::from_hours(24);
    let refusal = match search::narrow(&patient, pipeline.clone(), &mut selection, deadline).await?
    {
        Narrowed::Done => None,
        Narrowed::OutOfTime => Some("its search has too many events to read".into()),
        // The error may quote a payload.
        Narrowed::ConditionFailed(count, _) => {
            Some(format!("`where` fails on {count} of the events"))
        }
    };
    if let Some(why) = refusal {
        let tally = store.tally_replay(id).await?;
        return store.end_replay(&tally, Some(&why), &[]).await;
    }
    let routes = preview::routes(store, &pipeline, &selection).await?;
    let mut totals = Vec::new();
    if dry_run {
        totals = preview::preview(&patient, pipeline, &selection)
            .await?
            .totals;
    }
    store
        .start_replay(id, &selection.selector, &routes, &totals)
        .await
}

/// Returns the event ids and targets of the deliveries that it opened.
async fn take_step(store: &Store, pipeline: &Pipeline, id: i64) -> Result<Vec<(i64, String)>> {
    let tally = store.tally_replay(id).await?;
    match next_step(&tally) {
        Step::Advance(advance) => {
            give_lanes(store, pipeline, id, advance.room).await?;
            return store.advance_replay(&tally, &advance).await;
        }
        Step::Complete => store.end_replay(&tally, None, &[]).await?,
        Step::Halt { why, failing } => store.end_replay(&tally, Some(&why), &failing).await?,
        Step::Wait => {}
    }
    Ok(Vec::new())
}

/// An event has no lane if no ordered target took it when it arrived. Its replay may go to one.
async fn give_lanes(store: &Store, pipeline: &Pipeline, id: i64, room: u64) -> Result<()> {
    if !pipeline.targets.iter().any(|target| target.is_ordered()) {
        return Ok(());
    }
    let events = store.unsorted_entries(id, room).await?;
    let sorted = lanes::sort(pipeline, &events).await;
    if sorted.iter().any(|event| event.lane.is_some()) {
        store.record_event_lanes(&sorted).await?;
    }
    Ok(())
}
