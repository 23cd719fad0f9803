//! Which parts of a body some expressions can observe, so that only those are decoded.

use std::collections::BTreeMap;

use cel::IdedExpr;
use cel::common::ast::operators::{ADD, CONDITIONAL, INDEX, OPT_INDEX, OPT_SELECT};
use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue};

use super::Expression;

/// The default needs only the value's presence and kind, and its content if it is a string.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Shape {
    whole: bool,
    fields: BTreeMap<String, Shape>,
    /// What is needed of each element, if the value is iterated, counted or indexed.
    elements: Option<Box<Shape>>,
}

static WHOLE: Shape = Shape {
    whole: true,
    fields: BTreeMap::new(),
    elements: None,
};

impl Shape {
    pub fn of<'a>(expressions: impl Iterator<Item = &'a Expression>) -> Self {
        let mut shape = Self::default();
        expressions.for_each(|expression| shape.merge(&expression.shape));
        shape
    }

    pub(super) fn read_by(tree: &IdedExpr) -> Self {
        let mut demands = Demands(vec![("body", Self::default())]);
        demands.need(tree, &WHOLE);
        demands.unbind()
    }

    pub fn whole() -> &'static Self {
        &WHOLE
    }

    pub(super) fn is_whole(&self) -> bool {
        self.whole
    }

    /// What is needed of an object's member. Iterating or counting an object needs all of it.
    pub(super) fn field(&self, name: &str) -> Option<&Self> {
        if self.whole || self.elements.is_some() {
            Some(&WHOLE)
        } else {
            self.fields.get(name)
        }
    }

    pub(super) fn element(&self) -> Option<&Self> {
        if self.whole {
            Some(&WHOLE)
        } else {
            self.elements.as_deref()
        }
    }

    fn with_field(name: &str, inner: Self) -> Self {
        Self {
            fields: [(name.into(), inner)].into(),
            ..Self::default()
        }
    }

    fn with_elements(inner: Self) -> Self {
        Self {
            elements: Some(inner.into()),
            ..Self::default()
        }
    }

    fn merge(&mut self, other: &Self) {
        if self.whole || other.whole {
            return *self = WHOLE.clone();
        }
        for (name, inner) in &other.fields {
            self.fields.entry(name.clone()).or_default().merge(inner);
        }
        if let Some(inner) = &other.elements {
            self.elements.get_or_insert_default().merge(inner);
        }
    }

    fn size(&self) -> usize {
        1 + self
            .fields
            .values()
            .chain(self.elements.as_deref())
            .map(Self::size)
            .sum::<usize>()
    }
}

/// What is needed so far of each variable in scope, innermost last.
struct Demands<'a>(Vec<(&'a str, Shape)>);

impl<'a> Demands<'a> {
    /// Records what it takes to compute the `wanted` part of a node's value.
    fn need(&mut self, node: &'a IdedExpr, wanted: &Shape) {
        // Nested bindings can double a shape at each level. Wanting everything is always right.
        let wanted = if wanted.size() > 256 { &WHOLE } else { wanted };
        match &node.expr {
            Expr::Ident(name) => {
                if let Some((_, shape)) = self.0.iter_mut().rfind(|(variable, _)| variable == name)
                {
                    shape.merge(wanted);
                }
            }
            Expr::Select(select) => {
                let inner = if select.test {
                    Shape::default()
                } else {
                    wanted.clone()
                };
                self.need(&select.operand, &Shape::with_field(&select.field, inner));
            }
            Expr::List(list) => list
                .elements
                .iter()
                .for_each(|item| self.need(item, wanted.element().unwrap_or(&WHOLE))),
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.need(&entry.key, &WHOLE);
                        self.need(&entry.value, &WHOLE);
                    }
                }
            }
            Expr::Call(call) => self.need_call(call, wanted),
            Expr::Comprehension(each) => self.need_loop(each, wanted),
            _ => {}
        }
    }

    fn need_call(&mut self, call: &'a CallExpr, wanted: &Shape) {
        let operands: Vec<_> = call
            .target
            .as_deref()
            .into_iter()
            .chain(&call.args)
            .collect();
        match (&*call.func_name, &operands[..]) {
            (
                INDEX | OPT_INDEX | OPT_SELECT,
                [
                    of,
                    IdedExpr {
                        expr: Expr::Literal(key),
                        ..
                    },
                ],
            ) => match key {
                LiteralValue::String(name) => {
                    self.need(of, &Shape::with_field(name, wanted.clone()))
                }
                _ => self.need(of, &Shape::with_elements(wanted.clone())),
            },
            (CONDITIONAL, [condition, branches @ ..]) => {
                self.need(condition, &WHOLE);
                branches.iter().for_each(|branch| self.need(branch, wanted));
            }
            (ADD | "orValue", _) => operands
                .iter()
                .for_each(|operand| self.need(operand, wanted)),
            ("size", [of]) => self.need(of, &Shape::with_elements(Shape::default())),
            ("hasValue", [of]) => self.need(of, &Shape::default()),
            _ => operands
                .iter()
                .for_each(|operand| self.need(operand, &WHOLE)),
        }
    }

    fn need_loop(&mut self, each: &'a ComprehensionExpr, wanted: &Shape) {
        self.0.push((&each.accu_var, Shape::default()));
        self.need(&each.result, wanted);
        let accumulated = self.0.last().expect("just pushed").1.clone();
        // Of two variables the first is an index or a key, which needs nothing but must hide any outer one.
        self.0.push((&each.iter_var, Shape::default()));
        self.0.push((
            each.iter_var2.as_ref().unwrap_or(&each.iter_var),
            Shape::default(),
        ));
        self.need(&each.loop_cond, &WHOLE);
        self.need(&each.loop_step, &accumulated);
        let (element, _, accumulator) = (self.unbind(), self.unbind(), self.unbind());
        self.need(&each.accu_init, &accumulator);
        self.need(&each.iter_range, &Shape::with_elements(element));
    }

    fn unbind(&mut self) -> Shape {
        self.0.pop().expect("a variable is bound").1
    }
}
