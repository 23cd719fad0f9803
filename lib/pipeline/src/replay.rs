//! A `DeadLetterReplay`, checked.

use hookline_crds::{DeadLetterReplay, ReplayState};
use jiff::Timestamp;
use serde_json::json;

use crate::checker::Checker;
use crate::error::suggestion;
use crate::{FieldError, Pipeline, Question, RateLimit, Secrets, Topics, schema};

/// In the selection, an empty list matches everything.
#[derive(Clone, Debug, PartialEq)]
pub struct Replay {
    pub name: String,
    pub pipeline: String,
    pub state: ReplayState,
    pub topics: Topics,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub as_of: Option<Timestamp>,
    pub targets: Vec<String>,
    pub sources: Vec<String>,
    pub accounts: Vec<String>,
    pub ids: Vec<String>,
    pub error_contains: Option<String>,
    pub find: Option<String>,
    pub condition: Option<String>,
    pub dry_run: bool,
    pub canary_count: u32,
    pub max_failure_percent: u32,
    pub rate_limit: Option<RateLimit>,
    pub to_target: Option<String>,
    pub new_idempotency_key: bool,
    pub suspend: bool,
}

/// Checks a replay by itself. [`Replay::check_against`] checks it against its pipeline.
pub fn compile_replay(resource: &DeadLetterReplay) -> Result<Replay, Vec<FieldError>> {
    let (spec, selector) = (&resource.spec, &resource.spec.selector);
    Checker::run(&Secrets::default(), |root| {
        schema::REPLAY.check_values(&json!(resource), root);
        let at = root.at("spec.selector");
        let time =
            |field, text: &Option<String>| at.at(field).accept(text.as_ref()?.parse::<Timestamp>());
        let (since, until) = (
            time("since", &selector.since),
            time("until", &selector.until),
        );
        at.at("until").require(
            since.zip(until).is_none_or(|(since, until)| since < until),
            "must be after since",
        );
        // A dead letter belongs to one target, so its id names that.
        let names_targets = !selector.targets.is_empty()
            || spec.to_target.is_some()
            || selector.state == ReplayState::DeadLettered && !selector.ids.is_empty();
        at.at("targets").require(
            names_targets || !spec.new_idempotency_key,
            "new idempotency keys need their targets named, as a target may take a new key for a new order",
        );
        // The selection is stored and compared as Postgres text.
        let storable = |text: &String, at: Checker| {
            at.require(!text.contains('\0'), "must not hold a NUL character");
            Some(text.clone())
        };
        let (find, condition) = (selector.find.as_ref(), selector.condition.as_ref());
        // A blank is what an unset shell variable gives.
        let is_blank = find.is_some_and(|text| text.trim().is_empty());
        at.at("find").require(!is_blank, "must not be blank");
        let question = Question::new(None, selector.condition.as_deref());
        at.at("where")
            .accept(question.map_err(|error| error.message));
        at.at("accounts").accounts(&selector.accounts);
        Some(Replay {
            find: find.and_then(|text| storable(text, at.at("find"))),
            condition: condition.and_then(|text| storable(text, at.at("where"))),
            name: resource.metadata.name.clone().unwrap_or_default(),
            pipeline: spec.pipeline_ref.name.clone(),
            state: selector.state,
            topics: Topics::compile(&selector.topics, &at.at("topics")),
            since,
            until,
            as_of: time("asOf", &selector.as_of),
            targets: selector.targets.clone(),
            sources: selector.sources.clone(),
            accounts: at.at("accounts").each(&selector.accounts, storable),
            ids: at.at("ids").each(&selector.ids, storable),
            error_contains: selector
                .error_contains
                .as_ref()
                .and_then(|text| storable(text, at.at("errorContains"))),
            dry_run: spec.dry_run,
            canary_count: spec.canary_count,
            max_failure_percent: spec.max_failure_percent,
            rate_limit: spec
                .rate_limit
                .as_ref()
                .map(|limit| RateLimit::compile(limit, &root.at("spec.rateLimit"))),
            to_target: spec.to_target.clone(),
            new_idempotency_key: spec.new_idempotency_key,
            suspend: spec.suspend,
        })
    })
}

impl Replay {
    /// `toTarget` must exist.
    pub fn check_against(&self, pipeline: &Pipeline) -> Result<(), FieldError> {
        let mut names = self.to_target.iter();
        names.try_for_each(|name| require_target("spec.toTarget", name, pipeline))
    }

    /// The same, and the selector's targets must exist or be among those `removed`.
    pub fn check_targets(&self, pipeline: &Pipeline, removed: &[String]) -> Result<(), FieldError> {
        self.check_against(pipeline)?;
        let mut names = self.targets.iter().filter(|name| !removed.contains(name));
        names.try_for_each(|name| require_target("spec.selector.targets", name, pipeline))
    }
}

fn require_target(field: &str, name: &str, pipeline: &Pipeline) -> Result<(), FieldError> {
    let known: Vec<_> = pipeline.targets.iter().map(|it| &*it.name).collect();
    if known.contains(&name) {
        return Ok(());
    }
    let (pipeline, list) = (&pipeline.name, known.join(", "));
    let hint = suggestion(name, known);
    let message = format!("pipeline {pipeline} has no target \"{name}\" (it has {list}){hint}");
    Err(FieldError::new(field, message))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::manifest::Manifest;
    use crate::testing::load;

    fn compiled(mut spec: Value) -> Result<Replay, Vec<FieldError>> {
        spec["pipelineRef"] = json!({"name": "shop"});
        let replay = json!({"apiVersion": "hookline.dev/v1alpha1", "kind": "DeadLetterReplay", "spec": spec});
        compile_replay(&Manifest::parse(&replay.to_string()).unwrap().replays[0])
    }

    #[test]
    fn defaults_are_cautious_and_times_are_instants() {
        let replay = compiled(
            json!({"selector": {"since": "2027-01-01T10:00:00.5+01:00", "topics": ["a_b/*"]}}),
        )
        .unwrap();
        assert_eq!(
            (
                replay.state,
                replay.canary_count,
                replay.max_failure_percent
            ),
            (ReplayState::DeadLettered, 1, 10)
        );
        assert_eq!(replay.since.unwrap().to_string(), "2027-01-01T09:00:00.5Z");
        assert_eq!(replay.topics.to_like(), [r"a\_b/%"]);
    }

    #[test]
    fn errors_name_their_fields() {
        let field = |selector| {
            compiled(json!({"selector": selector}))
                .unwrap_err()
                .remove(0)
                .field
        };
        assert_eq!(
            field(json!({"since": "2027-01-01 10:00"})),
            "spec.selector.since"
        );
        assert_eq!(
            field(json!({"since": "2027-01-02T00:00:00Z", "until": "2027-01-01T00:00:00Z"})),
            "spec.selector.until"
        );
        assert_eq!(
            field(json!({"errorContains": "a\0"})),
            "spec.selector.errorContains"
        );
        let error = compiled(json!({"toTarget": "epr"}))
            .unwrap()
            .check_against(&load(json!({}), json!({})))
            .unwrap_err();
        assert_eq!(
            error.to_string(),
            "spec.toTarget: pipeline shop has no target \"epr\" (it has erp); did you mean erp?"
        );
    }
}
