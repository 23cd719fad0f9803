//! What an event is about: by the source's expressions, or else by the provider's profile.

use std::sync::Arc;

use hookline_crds::SourceSpec;
use hookline_providers::Profile;
use serde_json::json;

use crate::checker::Checker;
use crate::expression::{Expression, Variables, Yields};
use crate::{Entity, Event, ExpressionError, Source, Version};

pub(crate) struct EntityRule {
    key: Option<Expression>,
    version: Option<Expression>,
    /// All in the spec that decides an event's key and version.
    text: String,
}

impl EntityRule {
    pub fn compile(source: &SourceSpec, at: &Checker) -> Self {
        let spec = source.entity.clone().unwrap_or_default();
        let custom = source.custom.as_ref().and_then(|it| it.entity.as_ref());
        let custom = custom.map(|it| (&it.key, &it.version));
        Self {
            text: json!([source.provider, custom, spec.key, spec.version]).to_string(),
            key: at.at("key").expression(spec.key.as_deref(), Yields::Text),
            version: at
                .at("version")
                .expression(spec.version.as_deref(), Yields::Text),
        }
    }

    pub fn has_own_key(&self) -> bool {
        self.key.is_some()
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.key.iter().chain(&self.version)
    }

    fn find(
        &self,
        profile: &Profile,
        variables: &Variables,
        failed: &mut Option<ExpressionError>,
    ) -> Option<Entity> {
        let mut run = |rule: &Option<Expression>| {
            rule.as_ref()?
                .text(variables)
                .map_err(|error| failed.get_or_insert(error))
                .ok()
        };
        let key = run(&self.key);
        let version = run(&self.version).map(|text| Version::from(&*text));
        let Event { topic, body, .. } = variables.event;
        let usual = (key.is_none() || version.is_none())
            .then(|| profile.entity(topic, body))
            .flatten();
        // A key of the source's own may stand for more than the record that was deleted.
        let deleted = key.is_none() && usual.as_ref().is_some_and(|usual| usual.deleted);
        // For the same reason, its events replace each other only if they also have a version of its own.
        let has_one_state = key.is_none() || version.is_some();
        let key = key.or_else(|| usual.as_ref().map(|usual| usual.key()))?;
        let version = version.or_else(|| usual?.version);
        Some(Entity {
            key,
            is_update: has_one_state && version.is_some() && names_an_update(topic),
            version,
            deleted,
        })
    }
}

impl Source {
    /// Changes whenever the spec may give a stored event another entity or version.
    pub fn entity_rule(&self) -> &str {
        &self.entity.text
    }

    /// The entity that intake gives this event under the present spec.
    pub fn entity(&self, event: &Event) -> Option<Entity> {
        self.entity_in(&Variables::new(event, &self.shape), &mut None)
    }

    /// Where an expression fails, the profile's answer stands in and `failed` says why.
    pub(crate) fn entity_in(
        &self,
        variables: &Variables,
        failed: &mut Option<ExpressionError>,
    ) -> Option<Entity> {
        self.entity.find(&self.profile, variables, failed)
    }

    pub(crate) fn entities(&self) -> Entities {
        Entities {
            source: self.name.clone(),
            rule: self.entity.clone(),
            profile: self.profile.clone(),
        }
    }
}

/// Lets a target's rules find the entities of one source's events.
pub(crate) struct Entities {
    pub source: String,
    rule: Arc<EntityRule>,
    profile: Profile,
}

impl Entities {
    pub fn of(&self, variables: &Variables) -> Option<Entity> {
        self.rule.find(&self.profile, variables, &mut None)
    }
}

/// Such as `products/update` and `customer.updated`, but not `app/scopes_update`.
fn names_an_update(topic: &str) -> bool {
    let last_word = topic.rsplit(['/', '.', ':']).next().unwrap_or(topic);
    last_word.eq_ignore_ascii_case("update") || last_word.eq_ignore_ascii_case("updated")
}
