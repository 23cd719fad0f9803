//! A pipeline's sources, targets and limits, recorded where all replicas see them.

use hookline_pipeline::{Pipeline, Source, Target};
use hookline_store::{Budget, EntityRules, Result, SourceName, Store, TargetSettings};

/// Migrates the schema and applies the spec. It comes before the processes that run that spec.
pub async fn prepare(store: &Store, pipeline: &Pipeline) -> Result<()> {
    store.migrate().await?;
    apply(store, pipeline).await
}

/// Applies the spec to a schema that is up to date.
pub async fn apply(store: &Store, pipeline: &Pipeline) -> Result<()> {
    let sources: Vec<_> = pipeline
        .sources
        .iter()
        .map(|source| source.name.clone())
        .collect();
    let targets: Vec<_> = pipeline.targets.iter().map(settings).collect();
    let names: Vec<_> = pipeline.sources.iter().map(source_name).collect();
    store.refuse_renames(&names).await?;
    store.record_spec(&sources, &targets).await?;
    store.record_keys(&pipeline.keys).await?;
    store.record_entity_rules(&entity_rules(pipeline)).await?;
    store.record_providers(&names).await?;
    for source in &pipeline.sources {
        store
            .record_secrets(&source.name, &source.fingerprint)
            .await?;
    }
    let notify = pipeline.notify.as_ref();
    let with_response_text = notify.is_some_and(|it| it.include_response_text);
    store
        .enable_notifications(notify.is_some(), with_response_text)
        .await
}

pub fn entity_rules(pipeline: &Pipeline) -> EntityRules<'_> {
    let sources = pipeline.sources.iter();
    sources.map(|it| (&*it.name, it.entity_rule())).collect()
}

fn source_name(source: &Source) -> SourceName<'_> {
    SourceName {
        name: &source.name,
        provider: source.profile.name(),
    }
}

fn settings(target: &Target) -> TargetSettings {
    TargetSettings {
        name: target.name.clone(),
        suspended: target.suspend,
        ordered: target.is_ordered(),
        revision: target.revision.clone(),
        sources: target.routing.sources.clone(),
        topics: target.routing.topics.to_like(),
        max_concurrency: target.max_concurrency,
        delay: target.delay,
        pace: target.rate_limit.map(|it| it.pace()),
        account_pace: target.per_account.rate_limit.map(|it| it.pace()),
        budget: target.budget.map(|it| Budget {
            limit: it.limit,
            window: it.per,
        }),
    }
}
