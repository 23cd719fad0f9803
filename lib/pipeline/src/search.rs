//! What an event can be found by, and whether it is one that someone is looking for.

use std::collections::BTreeMap;

use hookline_providers::lookups;
use serde_json::{Value, json};

use crate::checker::Checker;
use crate::expression::{Expression, Shape, Variables, Yields};
use crate::{Event, ExpressionError, FieldError, Pipeline, Provider, Source};

/// The values that one of a source's lookups may add to an event.
const MOST_VALUES: usize = 1000;

/// A source's `lookups`.
pub(crate) struct Lookups {
    expressions: Vec<(String, Expression)>,
    shape: Shape,
}

impl Lookups {
    pub fn compile(spec: &BTreeMap<String, String>, at: &Checker) -> Self {
        let compile = |(name, text): (&String, &String)| {
            let expression = at.at(name).expression(Some(text), Yields::Json)?;
            Some((name.clone(), expression))
        };
        let expressions = Vec::from_iter(spec.iter().filter_map(compile));
        Self {
            shape: Shape::of(expressions.iter().map(|(_, it)| it)),
            expressions,
        }
    }

    /// A lookup that fails adds nothing, since most topics lack its fields.
    fn add_terms(&self, event: &Event, terms: &mut Vec<String>) {
        if self.expressions.is_empty() {
            return;
        }
        let variables = Variables::new(event, &self.shape);
        for (name, expression) in &self.expressions {
            let result = expression.json(&variables).unwrap_or_default();
            let values = match serde_json::from_slice(&result).unwrap_or_default() {
                Value::Array(values) => values,
                value => vec![value],
            };
            for value in values.into_iter().take(MOST_VALUES) {
                let text = match value {
                    Value::String(text) => text,
                    Value::Number(number) => number.to_string(),
                    _ => continue,
                };
                terms.extend(lookups::term(&text));
                if name.to_lowercase().contains("phone") {
                    terms.extend(lookups::phone_terms(&text));
                }
            }
        }
    }
}

impl Source {
    /// Whether the usual terms of a body with an `id` include that of its entity.
    fn has_plain_entities(&self) -> bool {
        use Provider::{Shopify, Stripe, WooCommerce};
        matches!(self.provider, Shopify | Stripe | WooCommerce) && !self.entity.has_own_key()
    }
}

impl Pipeline {
    /// All that `find` finds the event by, but for its webhook id.
    pub fn terms(&self, event: &Event) -> Vec<String> {
        let mut terms = Vec::new();
        let has_id = lookups::add_terms(event.body, &mut terms);
        if let Some(source) = self.source(event.source) {
            source.lookups.add_terms(event, &mut terms);
            // Working out the entity parses the body, which costs more than all the rest.
            if !(has_id && source.has_plain_entities()) {
                let entity = source.entity(event);
                terms.extend(entity.and_then(|it| lookups::term(entity_id(&it.key))));
            }
        }
        terms.sort_unstable();
        terms.dedup();
        terms
    }

    /// Changes whenever the terms of a stored event may.
    pub fn rules_of_terms(&self) -> String {
        let mut rules = BTreeMap::new();
        for source in &self.spec.sources {
            let own_key = source.entity.as_ref().and_then(|it| it.key.as_ref());
            let own_record = source.custom.as_ref().and_then(|it| it.entity.as_ref());
            if own_key.is_some() || own_record.is_some() || !source.lookups.is_empty() {
                rules.insert(&source.name, json!([source.lookups, own_key, own_record]));
            }
        }
        json!([lookups::EDITION, rules]).to_string()
    }

    /// Whether [`Self::terms`] may run expressions, which also see an event's headers.
    pub fn terms_need_expressions(&self) -> bool {
        self.sources.iter().any(|source| {
            !source.lookups.expressions.is_empty() || source.entity.expressions().next().is_some()
        })
    }

    pub fn has_own_lookups(&self) -> bool {
        self.spec.sources.iter().any(|it| !it.lookups.is_empty())
    }

    /// `order #1042`.
    pub fn record_name(&self, event: &Event) -> Option<String> {
        Some(lookups::record_name(&self.entity_key(event)?, event.body))
    }

    /// The key of the entity in whose timeline the event is. An order's also has its refunds and
    /// fulfilments.
    pub fn timeline_key(&self, event: &Event) -> Option<String> {
        let source = self.source(event.source)?;
        let paths = ["order_id", "order.id", "fulfillment_order.order_id"];
        let order = paths.iter().find_map(|path| event.body.at(path)?.text());
        match order.filter(|_| source.has_plain_entities()) {
            Some(id) => Some(format!("orders/{}", entity_id(&id))),
            None => self.entity_key(event),
        }
    }

    fn entity_key(&self, event: &Event) -> Option<String> {
        Some(self.source(event.source)?.entity(event)?.key)
    }
}

/// What `find` finds all events of an entity by, among others.
pub fn entity_id(key: &str) -> &str {
    key.trim_end_matches('/').rsplit('/').next().unwrap_or(key)
}

/// What someone asks of an event. All its parts must hold.
#[derive(Default)]
pub struct Question {
    /// As it was typed, and its terms.
    find: Option<(String, Vec<String>)>,
    condition: Option<(Expression, Shape)>,
    timeline_key: Option<String>,
    /// Whether the condition sees only the masked event.
    is_masked: bool,
}

impl Question {
    pub fn new(find: Option<&str>, condition: Option<&str>) -> Result<Self, FieldError> {
        let compile = |text| {
            let expression = Expression::compile("where", text, Yields::Bool, &[]);
            let expression = expression.map_err(|why| FieldError::new("where", why))?;
            let shape = Shape::of([&expression].into_iter());
            Ok::<_, FieldError>((expression, shape))
        };
        Ok(Self {
            condition: condition.map(compile).transpose()?,
            ..find.map(Self::finding).unwrap_or_default()
        })
    }

    pub fn finding(typed: &str) -> Self {
        Self {
            find: Some((typed.trim().into(), lookups::terms_of_query(typed))),
            ..Self::default()
        }
    }

    pub fn in_timeline(self, key: String) -> Self {
        Self {
            timeline_key: Some(key),
            ..self
        }
    }

    pub fn masked(self, is_masked: bool) -> Self {
        Self { is_masked, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.find.is_none() && self.condition.is_none() && self.timeline_key.is_none()
    }

    pub fn test(&self, pipeline: &Pipeline, event: &Event) -> Result<bool, ExpressionError> {
        let is_found = self.find.as_ref().is_none_or(|(typed, wanted)| {
            event.webhook_id == Some(typed.as_str())
                || pipeline.terms(event).iter().any(|it| wanted.contains(it))
        });
        let is_in_timeline =
            self.timeline_key.is_none() || pipeline.timeline_key(event) == self.timeline_key;
        if !is_found || !is_in_timeline {
            return Ok(false);
        }
        let Some((expression, shape)) = &self.condition else {
            return Ok(true);
        };
        let test = |event: &Event| expression.test(&Variables::new(event, shape));
        match self.is_masked {
            true => pipeline.with_masked(event, test),
            false => test(event),
        }
    }
}
