//! Reads Shopify's redaction requests, and carries out all erasures, one at a time.

use super::{Job, Leader, lookups};
use anyhow::{Result, ensure};
use hookline_pipeline::{Body, Pipeline, Source};
use hookline_providers::compliance::{COMPLIANCE_TOPICS, REDACTION_TOPICS};
use hookline_providers::privacy::{self, CUSTOMER, ORDER};
use hookline_store::Store;
use hookline_store::recovery::{Erasure, Redaction, StoredEvent, subject_digest};
use jiff::Timestamp;
use std::collections::{BTreeSet, HashSet};
use std::time::Duration;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

/// A search meets every stored request again, so the next waits this many times as long as it took.
const SEARCH_PAUSE: u32 = 200;
const LONGEST_SEARCH_PAUSE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Erase {
    next_search: Option<Instant>,
}

impl Job for Erase {
    const NAME: &str = "erase";

    async fn step(&mut self, leader: &Leader) -> Result<Duration> {
        let (store, pipeline) = (
            leader.context.store.with_timeout(Duration::from_secs(60)),
            leader.context.pipeline(),
        );
        let now = Instant::now();
        if self.next_search.is_none_or(|due| due <= now) {
            read_redactions(&store, &pipeline).await?;
            self.next_search = Some(now + LONGEST_SEARCH_PAUSE.min(now.elapsed() * SEARCH_PAUSE));
        }

        let Some(erasure) = store.start_erasure().await? else {
            return Ok(Duration::from_secs(1));
        };
        let (id, is_dry_run) = (erasure.id, erasure.dry_run);
        hookline_intake::spool::wait_until_drained(&leader.context).await;
        let unreadable = erase(&store, &pipeline, erasure).await?;
        lookups::remove_erased(leader).await?;
        store.count_unreadable(id, unreadable).await?;
        ensure!(
            unreadable == 0 || is_dry_run,
            "erasure {id} stays open, since {unreadable} of the requests that it may cover need a missing key"
        );
        if let Some(Erasure {
            account,
            dry_run,
            request_id,
            removed,
            ..
        }) = store.finish_erasure(id).await?
        {
            tracing::info!(
                account,
                dry_run,
                event_id = request_id,
                ?removed,
                "erase.finished"
            );
        }
        Ok(Duration::ZERO)
    }
}

async fn read_redactions(store: &Store, pipeline: &Pipeline) -> Result<()> {
    let sources: Vec<_> = pipeline
        .sources
        .iter()
        .filter(|it| it.erase_on_redact)
        .map(|it| &*it.name)
        .collect();
    if sources.is_empty() {
        return Ok(());
    }
    loop {
        let requests = store.unread_redactions(&sources, REDACTION_TOPICS).await?;
        if requests.is_empty() {
            return Ok(());
        }
        for StoredEvent {
            id, source, body, ..
        } in requests
        {
            let asked = pipeline
                .source(&source)
                .and_then(|source| redaction(source, &Body::new(body)));
            if asked.is_none() {
                tracing::warn!(event_id = id, source, "erase.not_a_redaction");
            }
            store.read_redaction(id, asked).await?;
        }
    }
}

fn redaction(source: &Source, body: &Body) -> Option<Redaction> {
    let privacy::Redaction { shop, customer } = privacy::Redaction::read(body)?;
    let account = source.profile.canonical_account(&shop).into_owned();
    let subject = customer.map(|all| {
        all.iter()
            .map(|(noun, id)| subject_digest(noun, id))
            .collect()
    });
    source
        .allows(&account)
        .then_some(Redaction { account, subject })
}

/// Returns how many of the requests that it may cover need a missing key.
async fn erase(store: &Store, pipeline: &Pipeline, mut erasure: Erasure) -> Result<u64> {
    let sources = || pipeline.sources.iter();
    let canonical = sources().map(|source| {
        source
            .profile
            .canonical_account(&erasure.account)
            .into_owned()
    });
    let spellings: BTreeSet<_> = canonical.chain([erasure.account.clone()]).collect();

    if let Some(named) = erasure.subject.clone() {
        // Some bodies have only the customer's id, and others only an address or a phone number.
        let aliases = gather(store, &erasure, &spellings, |event| aliases(event, &named)).await?;
        erasure.subject.get_or_insert_default().extend(aliases);
        // A fulfilment or a refund names only its order.
        let order = |event: &StoredEvent| Vec::from_iter(order(pipeline, &erasure, event));
        let orders = gather(store, &erasure, &spellings, order).await?;
        erasure.subject.get_or_insert_default().extend(orders);
        store.widen_erasure(&erasure).await?;
    }

    // The quarantine comes before the events, into which a new secret could move a request.
    let mut unreadable = 0;
    for source in sources().filter(|it| erasure.source.as_ref().is_none_or(|name| *name == it.name))
    {
        erase_suspects(store, source, &erasure).await?;
        unreadable += store.count_unreadable_suspects(&source.name).await?;
    }
    let mut pages = Pages::new(store, &erasure, &spellings);
    while let Some(events) = pages.next().await? {
        let doomed = events
            .iter()
            .filter(|it| covers(&erasure, &it.topic, &it.body));
        let doomed: Vec<_> = doomed.map(|it| it.id).collect();
        store
            .erase_events(erasure.id, events.len(), &doomed)
            .await?;
        if erasure.subject.is_some() {
            unreadable += events.iter().filter(|it| it.is_unreadable).count() as u64;
        }
    }
    Ok(unreadable)
}

/// Adds the customer's aliases and orders that these events show. Returns whether any was new.
pub fn widen(pipeline: &Pipeline, erasure: &mut Erasure, events: &[StoredEvent]) -> bool {
    let Some(named) = erasure.subject.clone() else {
        return false;
    };
    let aliases = events.iter().flat_map(|event| aliases(event, &named));
    erasure.subject.get_or_insert_default().extend(aliases);
    let orders = Vec::from_iter(events.iter().filter_map(|it| order(pipeline, erasure, it)));
    let subject = erasure.subject.get_or_insert_default();
    subject.extend(orders);
    subject.len() > named.len()
}

/// What `find` finds in all the events that an erasure may apply to.
async fn gather(
    store: &Store,
    erasure: &Erasure,
    accounts: &BTreeSet<String>,
    find: impl Fn(&StoredEvent) -> Vec<Uuid>,
) -> Result<Vec<Uuid>> {
    let mut found = BTreeSet::new();
    let mut pages = Pages::new(store, erasure, accounts);
    while let Some(events) = pages.next().await? {
        found.extend(events.iter().flat_map(&find));
    }
    Ok(found.into_iter().collect())
}

/// All that identifies the customer, if this is their own record.
fn aliases(event: &StoredEvent, named: &HashSet<Uuid>) -> Vec<Uuid> {
    let own = privacy::own_identifiers(&event.topic, &Body::new(event.body.clone()));
    let own: Vec<_> = own.iter().map(|it| subject_digest(CUSTOMER, it)).collect();
    if own.iter().any(|it| named.contains(it)) {
        own
    } else {
        Vec::new()
    }
}

/// The order that an event is about, if it is the customer's.
fn order(pipeline: &Pipeline, erasure: &Erasure, event: &StoredEvent) -> Option<Uuid> {
    let profile = &pipeline.source(&event.source)?.profile;
    let record = profile.entity(&event.topic, &Body::new(event.body.clone()))?;
    let is_theirs = record.kind == "orders" && covers(erasure, &event.topic, &event.body);
    is_theirs.then(|| subject_digest(ORDER, &record.id))
}

async fn erase_suspects(store: &Store, source: &Source, erasure: &Erasure) -> Result<()> {
    let (account, mut after) = (source.profile.canonical_account(&erasure.account), 0);
    loop {
        // No secrets have this fingerprint, so it selects all.
        let suspects = store.unchecked_suspects(&source.name, b"", after).await?;
        let Some((last, _)) = suspects.last() else {
            return Ok(());
        };
        after = *last;
        let doomed = suspects.into_iter().filter_map(|(id, suspect)| {
            let whole = Body::new(suspect.body);
            let is_covered = |body: &Body| {
                let identity = source.profile.identify_in(&suspect.headers, body, &whole);
                let topic = identity.topic.as_deref().unwrap_or(&suspect.suffix);
                identity.account.as_deref().unwrap_or_default() == account
                    && covers(erasure, topic, body.bytes())
            };
            let events = source.profile.split(&whole).unwrap_or_default();
            events.iter().any(is_covered).then_some(id)
        });
        store
            .erase_suspects(erasure, &doomed.collect::<Vec<_>>())
            .await?;
    }
}

pub fn covers(erasure: &Erasure, topic: &str, body: &[u8]) -> bool {
    // The provider's requests are themselves for a target to act on.
    let spared = erasure.request_id.is_some() && COMPLIANCE_TOPICS.contains(&topic);
    !spared
        && erasure
            .subject
            .as_ref()
            .is_none_or(|subject| !subject.is_disjoint(&mentions(topic, body)))
}

/// Whether a record that last changed at this time is one that these erasures were meant to remove.
pub fn is_erased(erasures: &[Erasure], topic: &str, body: &[u8], changed_at: Timestamp) -> bool {
    let mentioned = std::cell::LazyCell::new(|| mentions(topic, body));
    let mut later = erasures
        .iter()
        .filter(|erasure| changed_at <= erasure.requested_at);
    later.any(|erasure| {
        erasure
            .subject
            .as_ref()
            .is_none_or(|subject| !subject.is_disjoint(&mentioned))
    })
}

fn mentions(topic: &str, body: &[u8]) -> HashSet<Uuid> {
    let mut digests = HashSet::new();
    privacy::mentions(topic, &Body::new(body.to_vec()), |noun, id| {
        digests.extend([subject_digest(noun, id)])
    });
    digests
}

/// The events that an erasure may apply to, at half speed so that intake keeps its own.
struct Pages<'a> {
    store: &'a Store,
    erasure: &'a Erasure,
    accounts: Vec<&'a String>,
    after: i64,
    busy_since: Instant,
}

impl<'a> Pages<'a> {
    fn new(store: &'a Store, erasure: &'a Erasure, accounts: &'a BTreeSet<String>) -> Self {
        Self {
            store,
            erasure,
            accounts: accounts.iter().collect(),
            after: 0,
            busy_since: Instant::now(),
        }
    }

    async fn next(&mut self) -> Result<Option<Vec<StoredEvent>>> {
        sleep(self.busy_since.elapsed()).await;
        self.busy_since = Instant::now();
        while let Some(account) = self.accounts.last() {
            let events = self
                .store
                .erasable_events(self.erasure, account, self.after)
                .await?;
            self.after = events.last().map_or(0, |last| last.id);
            if !events.is_empty() {
                return Ok(Some(events));
            }
            self.accounts.pop();
        }
        Ok(None)
    }
}
