//! What a target gets for an event, if anything.

use bytes::Bytes;
use hookline_crds::{BodyFormat, TargetSpec};
use http::{HeaderName, HeaderValue};
use jiff::Timestamp;
use rust_decimal::Decimal;
use sha2::{Digest, Sha256};

use super::Address;
use super::address::AddressRule;
use super::body::{BodyRule, cloud_event};
use super::headers::HeaderRule;
use super::items::{ForEach, Item, item_of};
use crate::checker::Checker;
use crate::expression::{Expression, KeyOf, Shape, Variables, Yields};
use crate::{Entity, Event, ExpressionError, Judgement, Response, Source, Target};

const MAX_KEY_BYTES: usize = 255;

#[expect(clippy::large_enum_variant, reason = "nearly every plan is a call")]
pub enum Plan {
    /// Skipped, for this reason.
    Skip(&'static str),
    /// A dead letter.
    Fail(ExpressionError),
    Send(Call),
    /// Each of the items with these identities gets a delivery of its own. There may be none.
    Split(Vec<String>),
}

#[derive(Clone)]
pub struct Call {
    pub address: Address,
    /// Those that expressions give.
    pub headers: Vec<(HeaderName, HeaderValue)>,
    pub body: Bytes,
    pub content_type: Option<HeaderValue>,
    /// The result of `idempotencyKey`: UTF-8, at most 255 bytes.
    pub idempotency_key: Option<HeaderValue>,
    /// A hash of the `onlyIfChanged` values.
    pub fingerprint: Option<[u8; 32]>,
    /// What the budget is charged. Never negative; none without a budget, or if the cost is held as unknown or negative.
    pub cost: Option<Decimal>,
    /// Why the call must wait for approval.
    pub hold: Option<Hold>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hold {
    #[error("holdIf is true")]
    HoldIf,
    #[error(
        "another event with this idempotency key is held, or was rejected, discarded or resolved"
    )]
    KeyInDoubt,
    #[error("the cost is unknown: {0}")]
    UnknownCost(ExpressionError),
    #[error("the cost, {0}, is negative")]
    NegativeCost(Decimal),
    #[error("the cost, {0}, is above the budget's whole limit")]
    CostAboveLimit(Decimal),
}

pub(super) struct Rules {
    for_each: Option<ForEach>,
    filter: Option<Expression>,
    address: AddressRule,
    headers: Vec<HeaderRule>,
    body: BodyRule,
    idempotency_key: Option<Expression>,
    only_if_changed: Vec<Expression>,
    cost: Option<Expression>,
    hold_if: Option<Expression>,
    /// What these and the sources' entity expressions read of a body.
    shape: Shape,
}

impl Rules {
    pub fn compile(
        spec: &TargetSpec,
        headers: Vec<HeaderRule>,
        sources: &[Source],
        at: &Checker,
    ) -> Self {
        let rule =
            |field, text: &Option<String>, yields| at.at(field).expression(text.as_deref(), yields);
        let rules = Self {
            for_each: ForEach::compile(spec, at),
            filter: rule("filter", &spec.filter, Yields::Bool),
            address: AddressRule::compile(spec, sources, at),
            headers,
            body: BodyRule::compile(spec, at),
            idempotency_key: rule("idempotencyKey", &spec.idempotency_key, Yields::Text),
            only_if_changed: at
                .at("onlyIfChanged")
                .each(&spec.only_if_changed, |text, at| {
                    at.expression(Some(text), Yields::Json)
                }),
            cost: rule(
                "budget.cost",
                &spec.budget.as_ref().map(|budget| budget.cost.clone()),
                Yields::Text,
            ),
            hold_if: rule("holdIf", &spec.hold_if, Yields::Bool),
            shape: Shape::default(),
        };
        let entities = sources
            .iter()
            .flat_map(|source| source.entity.expressions());
        Self {
            shape: Shape::of(rules.expressions().chain(entities)),
            ..rules
        }
    }

    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let single = [
            &self.filter,
            &self.body.transform,
            &self.idempotency_key,
            &self.cost,
            &self.hold_if,
        ];
        let headers = self.headers.iter().map(|header| &header.expression);
        let single = single.into_iter().flatten();
        let list = self.for_each.iter().map(|for_each| &for_each.list);
        single
            .chain(self.address.expressions())
            .chain(&self.only_if_changed)
            .chain(headers)
            .chain(list)
    }
}

impl Target {
    /// Runs the rules. Whether `sources` and `topics` want the event was settled at intake.
    pub fn plan(&self, event: &Event) -> Plan {
        self.plan_in(&Variables::new(event, &self.rules.shape))
    }

    /// [`Self::plan`] and [`Source::entity`] on one reading of the body. `source` must be of the same pipeline.
    pub fn plan_with_entity(&self, event: &Event, source: &Source) -> (Plan, Option<Entity>) {
        let variables = Variables::new(event, &self.rules.shape);
        (
            self.plan_in(&variables),
            source.entity_in(&variables, &mut None),
        )
    }

    /// The same for a stored event, whose key the transform can read. It has an entity only with a `source`.
    pub fn plan_stored(
        &self,
        event: &Event,
        source: Option<&Source>,
        key_of: KeyOf,
    ) -> (Plan, Option<Entity>) {
        let mut variables = Variables::new(event, &self.rules.shape);
        variables.key_of = Some(key_of);
        let plan = self.plan_in(&variables);
        let entity = source.and_then(|source| source.entity_in(&variables, &mut None));
        (plan, entity)
    }

    /// Whether a call's body may be other than the event's.
    pub fn has_transform(&self) -> bool {
        self.rules.body.transform.is_some()
    }

    pub fn has_items(&self) -> bool {
        self.rules.for_each.is_some()
    }

    /// Whether a planned call must still be [put in its envelope](Self::envelop).
    pub fn has_envelope(&self) -> bool {
        self.rules.body.format == BodyFormat::CloudEvent
    }

    /// Makes a CloudEvent of a planned call. It needs the call's key, which only the caller knows.
    pub fn envelop(&self, call: &mut Call, event: &Event, key: &str, received_at: Timestamp) {
        call.body = cloud_event(&call.body, event, key, received_at);
    }

    /// What the budget would be charged for the event, and why that must be approved if it must.
    pub fn cost_of(&self, event: &Event) -> (Option<Decimal>, Option<Hold>) {
        let cost = || {
            let items = self.items_behind(event)?;
            Ok(self.cost(&self.variables(event, &self.rules.shape, &items)?))
        };
        cost().unwrap_or_else(|error| (None, Some(Hold::UnknownCost(error))))
    }

    /// What `retryIf` and `failIf` make of an answer to the event's call.
    pub fn judge(&self, event: &Event, response: &Response) -> Result<Judgement, ExpressionError> {
        let items = self.items_behind(event)?;
        let variables = self.variables(event, &self.responses.shape, &items)?;
        self.responses.judge(variables, response)
    }

    /// Whether planning runs any expression. If not, it takes next to no time.
    pub fn has_rules(&self) -> bool {
        let rules = &self.rules;
        rules.expressions().next().is_some()
            || rules.address.reads_entities()
            || self.has_envelope()
            || self.batch.is_some()
    }

    fn plan_in(&self, variables: &Variables) -> Plan {
        let plan = match (&self.rules.for_each, item_of(variables.event.headers)) {
            (None, None) => self.plan_call(variables),
            (Some(for_each), None) => self.plan_split(for_each, variables),
            (Some(for_each), Some(identity)) => self.plan_item(for_each, identity, variables),
            (None, Some(_)) => Err(ExpressionError {
                expression: "forEach".into(),
                message: "this event is an item of another, and the target takes whole events"
                    .into(),
            }),
        };
        plan.unwrap_or_else(Plan::Fail)
    }

    fn passes(&self, variables: &Variables) -> Result<bool, ExpressionError> {
        let filter = self.rules.filter.as_ref();
        filter.map_or(Ok(true), |filter| filter.test(variables))
    }

    fn plan_call(&self, variables: &Variables) -> Result<Plan, ExpressionError> {
        match self.passes(variables)? {
            true => self.call(variables).map(Plan::Send),
            false => Ok(Plan::Skip("filter")),
        }
    }

    fn plan_split(
        &self,
        for_each: &ForEach,
        variables: &Variables,
    ) -> Result<Plan, ExpressionError> {
        if !for_each.filters_items && !self.passes(variables)? {
            return Ok(Plan::Skip("filter"));
        }
        let items = for_each.items(variables)?.into_iter();
        Ok(Plan::Split(items.map(|item| item.identity).collect()))
    }

    fn plan_item(
        &self,
        for_each: &ForEach,
        identity: &str,
        of_event: &Variables,
    ) -> Result<Plan, ExpressionError> {
        let items = for_each.items(of_event)?;
        let mut variables = self.variables(of_event.event, &self.rules.shape, &items)?;
        variables.key_of = of_event.key_of;
        let plan = self.plan_call(&variables)?;
        let (Plan::Send(call), Some(rule)) = (&plan, &self.rules.idempotency_key) else {
            return Ok(plan);
        };
        // The target would take the second of two such items for a repeat, and drop it.
        for sibling in items.iter().filter(|item| item.identity != identity) {
            for_each.select(sibling, &mut variables)?;
            if idempotency_key(rule, &variables).ok() == call.idempotency_key
                && self.passes(&variables) == Ok(true)
            {
                return Err(rule.error("gave the same key for another item of the event"));
            }
        }
        Ok(plan)
    }

    /// The items of the event's parent, if the event stands for one of them.
    fn items_behind(&self, event: &Event) -> Result<Vec<Item>, ExpressionError> {
        match (&self.rules.for_each, item_of(event.headers)) {
            (Some(for_each), Some(_)) => for_each.items(&Variables::new(event, &self.rules.shape)),
            _ => Ok(Vec::new()),
        }
    }

    /// With the one of `items` that the event stands for, if it stands for one.
    fn variables<'a>(
        &self,
        event: &'a Event<'a>,
        shape: &'a Shape,
        items: &'a [Item],
    ) -> Result<Variables<'a>, ExpressionError> {
        let mut variables = Variables::new(event, shape);
        if let (Some(for_each), Some(identity)) = (&self.rules.for_each, item_of(event.headers)) {
            for_each.select(for_each.find(items, identity)?, &mut variables)?;
        }
        Ok(variables)
    }

    fn call(&self, variables: &Variables) -> Result<Call, ExpressionError> {
        let (rules, event) = (&self.rules, variables.event);
        let address = rules.address.address(&self.destination, variables)?;
        let mut headers = Vec::new();
        for rule in &rules.headers {
            headers.extend(rule.header(variables)?);
        }
        let idempotency_key = rules
            .idempotency_key
            .as_ref()
            .map(|rule| idempotency_key(rule, variables))
            .transpose()?;
        if rules.body.reads_key() {
            variables.set_key(idempotency_key.as_ref());
        }
        let body = rules.body.body(variables)?;
        let fingerprint = self
            .only_if_changed
            .then(|| fingerprint(&rules.only_if_changed, variables))
            .transpose()?;
        let held = rules
            .hold_if
            .as_ref()
            .map_or(Ok(false), |rule| rule.test(variables))?;
        let (cost, costly) = self.cost(variables);
        let hold = costly.or(held.then_some(Hold::HoldIf));
        Ok(Call {
            address,
            headers,
            body,
            content_type: rules.body.content_type(event),
            idempotency_key,
            fingerprint,
            cost,
            hold,
        })
    }

    fn cost(&self, variables: &Variables) -> (Option<Decimal>, Option<Hold>) {
        let Some((rule, budget)) = self.rules.cost.as_ref().zip(self.budget) else {
            return (None, None);
        };
        match rule.amount(variables) {
            Err(error) => (None, Some(Hold::UnknownCost(error))),
            Ok(cost) if cost < Decimal::ZERO => (None, Some(Hold::NegativeCost(cost))),
            Ok(cost) => (
                Some(cost),
                (cost > budget.limit).then_some(Hold::CostAboveLimit(cost)),
            ),
        }
    }
}

/// A key is never cleaned or shortened, since that could make two keys one.
fn idempotency_key(
    rule: &Expression,
    variables: &Variables,
) -> Result<HeaderValue, ExpressionError> {
    let key = rule.text(variables)?;
    if key.len() > MAX_KEY_BYTES {
        return Err(rule.error(format!("gave more than {MAX_KEY_BYTES} bytes")));
    }
    if key.contains(char::is_control) || key.trim() != key {
        return Err(
            rule.error("gave a control character or an outer space, which a header cannot carry")
        );
    }
    Ok(HeaderValue::from_bytes(key.as_bytes()).expect("there is no control character"))
}

fn fingerprint(rules: &[Expression], variables: &Variables) -> Result<[u8; 32], ExpressionError> {
    let add = |hash: Sha256, rule: &Expression| {
        Ok(hash.chain_update(rule.json(variables)?).chain_update("\n"))
    };
    Ok(rules.iter().try_fold(Sha256::new(), add)?.finalize().into())
}
