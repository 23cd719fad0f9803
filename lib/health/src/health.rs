//! One look at a pipeline.

use crate::depth::depth;
use crate::keys::key_troubles;
use crate::source_troubles::source_troubles;
use crate::target_troubles::target_troubles;
use crate::waiting::waits;
use crate::{Flow, Reason, Subject, TargetHealth, Trouble};
use hookline_pipeline::{COMPLIANCE_TOPICS, Pipeline};
use hookline_store::{Result, SourceStatus, Status, Store, StoredKey};
use jiff::Timestamp;

#[derive(Clone, Debug)]
pub struct Health {
    /// Postgres's clock.
    pub now: Timestamp,
    /// The gravest first. Empty when all is well.
    pub troubles: Vec<Trouble>,
    pub targets: Vec<TargetHealth>,
    pub sources: Vec<SourceStatus>,
    pub(crate) workers_spool_key: Option<String>,
    pub(crate) stored_keys: Vec<StoredKey>,
}

/// Takes a time that grows with the accounts and topics that have work, but not with the backlog.
pub async fn read(store: &Store, pipeline: &Pipeline) -> Result<Health> {
    let mut status = store.status(COMPLIANCE_TOPICS).await?;
    let mut flows = Vec::new();
    for target in &mut status.targets {
        crate::batches::amend(store, pipeline, target).await?;
        flows.push(Flow::read(store, pipeline, target, status.now).await?);
    }
    Ok(Health::new(pipeline, status, flows))
}

impl Health {
    /// `flows` has one for each of the status's targets.
    pub fn new(pipeline: &Pipeline, status: Status, flows: Vec<Flow>) -> Self {
        let now = status.now;
        let mut troubles = Vec::from_iter(read_only(&status));
        troubles.extend(key_troubles(&status.keys));
        let mut targets = Vec::new();
        for (status, flow) in status.targets.into_iter().zip(flows) {
            let spec = pipeline.target(&status.name);
            let waits = spec.map_or_else(Vec::new, |spec| waits(spec, &status, &flow));
            let depth = spec.map_or(0, |spec| {
                depth(pipeline, spec, &status, flow.callable, flow.account_places)
            });
            let target = TargetHealth {
                status,
                flow,
                waits,
                depth,
            };
            troubles.extend(target_troubles(&target, now));
            targets.push(target);
        }
        for source in &status.sources {
            troubles.extend(source_troubles(pipeline, source, now));
        }
        troubles.sort_by_key(|trouble| trouble.reason);
        Self {
            now,
            troubles,
            targets,
            sources: status.sources,
            workers_spool_key: status.spool_key,
            stored_keys: status.keys,
        }
    }

    /// Divided by `backlogPerReplica`, it is the number of workers to run.
    pub fn depth(&self) -> u64 {
        self.targets.iter().map(|target| target.depth).sum()
    }

    pub fn target(&self, name: &str) -> Option<&TargetHealth> {
        self.targets.iter().find(|it| it.status.name == name)
    }

    /// The troubles that make the pipeline `Degraded`.
    pub fn degrading(&self) -> impl Iterator<Item = &Trouble> {
        self.troubles.iter().filter(|it| it.reason.degrades())
    }
}

fn read_only(status: &Status) -> Option<Trouble> {
    let message = "Postgres is read-only, so nothing is stored or delivered";
    status.read_only.then(|| {
        Trouble::new(Reason::DatabaseReadOnly, &Subject::Pipeline, message)
            .since(status.last_heartbeat_at)
            .advice("Check that its disk has room, and that the URL names the primary.")
    })
}
