//! CEL expressions: checked with the spec, and bounded when run.
//!
//! Compiling parses the text, checks its names, works out what it reads of a body ([`Shape`]) and
//! rewrites it to use the metered functions of [`library`].

mod decimal;
mod form;
mod huge;
mod json;
mod library;
mod meter;
mod names;
mod operators;
mod output;
mod rewrite;
mod shape;
#[cfg(test)]
mod tests;
mod variables;
mod xml;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::sync::Arc;
use std::thread;

use cel::{Context, ExecutionError, IdedExpr, Value};

use rust_decimal::Decimal;

use self::library::ENV;
pub(crate) use self::shape::Shape;
pub(crate) use self::variables::{KeyOf, Variables};
use self::variables::{Pattern, Scope};
use crate::manifest::invisible;

const MAX_NESTING: u16 = 32;
/// Levels of the tree that is run. Unoptimised, the evaluator takes 35 KiB of a 2 MiB stack for each.
const MAX_LEVELS: usize = 44;
const MAX_MESSAGE_BYTES: usize = 200;

/// Why an expression failed on an event. Expressions see no secrets, so the text holds none.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{expression}: {message}")]
pub struct ExpressionError {
    /// Its field, such as `filter` or `entity.key`.
    pub expression: String,
    /// Short, and free of control characters.
    pub message: String,
}

/// Which method will run an expression.
#[derive(Clone, Copy)]
pub(crate) enum Yields {
    Bool,
    Text,
    Json,
    /// A map, written as a URL-encoded form.
    Form,
    /// Markup that `xml()` has made.
    Xml,
}

pub(crate) struct Expression {
    name: String,
    tree: IdedExpr,
    patterns: Vec<Pattern>,
    shape: Shape,
    /// Every name in it, with those that it binds itself.
    names: BTreeSet<String>,
}

impl Expression {
    /// `further` are the variables that it has besides the event's.
    pub fn compile(
        name: &str,
        text: &str,
        yields: Yields,
        further: &[&str],
    ) -> Result<Self, String> {
        // Pasted into a compared string, one would make the condition false for every event.
        if matches!(yields, Yields::Bool) {
            let advice = r"remove it, or write it as an escape such as \u200b";
            invisible::refuse(text).map_err(|why| format!("{why}; {advice}"))?;
        }
        let mut tree = parse(text)?;
        within_levels(&mut tree, MAX_LEVELS)?;
        names::check(&mut tree, further)?;
        let shape = Shape::read_by(&tree);
        let names = names::within(&mut tree);
        let patterns = rewrite::rewrite(&mut tree, yields)?;
        within_levels(&mut tree, MAX_LEVELS)?;
        Ok(Self {
            name: name.into(),
            tree,
            patterns,
            shape,
            names,
        })
    }

    pub fn reads(&self, variable: &str) -> bool {
        self.names.contains(variable)
    }

    /// Whether it may read more than `response`.
    pub fn reads_event(&self) -> bool {
        let mut of_event = variables::NAMES.into_iter().chain(["item", "index"]);
        of_event.any(|name| self.reads(name))
    }

    pub fn test(&self, variables: &Variables) -> Result<bool, ExpressionError> {
        match self.run(variables)? {
            Value::Bool(answer) => Ok(answer),
            other => Err(self.error(format!("gave {}, not true or false", other.type_of()))),
        }
    }

    /// Text that is not empty.
    pub fn text(&self, variables: &Variables) -> Result<String, ExpressionError> {
        self.optional_text(variables)?
            .ok_or_else(|| self.error("gave null or an empty string"))
    }

    /// `None` for null or an empty string.
    pub fn optional_text(&self, variables: &Variables) -> Result<Option<String>, ExpressionError> {
        match self.run(variables)? {
            Value::String(text) if !text.is_empty() => Ok(Some(Arc::unwrap_or_clone(text))),
            _ => Ok(None),
        }
    }

    pub fn amount(&self, variables: &Variables) -> Result<Decimal, ExpressionError> {
        decimal::parse(&self.text(variables)?).ok_or_else(|| self.error("gave no amount"))
    }

    pub fn json(&self, variables: &Variables) -> Result<Vec<u8>, ExpressionError> {
        match self.run(variables)? {
            Value::Bytes(json) => Ok(Arc::unwrap_or_clone(json)),
            _ => Err(self.error("gave no JSON")),
        }
    }

    pub fn error(&self, message: impl Display) -> ExpressionError {
        ExpressionError {
            expression: self.name.clone(),
            message: brief(&message.to_string()),
        }
    }

    fn run(&self, variables: &Variables) -> Result<Value, ExpressionError> {
        let scope = Scope {
            variables,
            patterns: &self.patterns,
        };
        let limits = meter::start();
        let mut context = Context::with_env(ENV.clone());
        context.set_variable_resolver(&scope);
        context.set_interrupt(&limits);
        let result = context.resolve(&self.tree);
        // `a || b` swallows a's error, so an exhausted meter must be looked for whatever the result.
        meter::charge(0).and(result).map_err(|error| match error {
            ExecutionError::UndeclaredReference(_) => self.error(variables.body_error()),
            error => self.error(describe(error)),
        })
    }
}

/// On a thread of its own: unoptimised, the parser takes over 100 KiB of stack for each level of nesting.
fn parse(text: &str) -> Result<IdedExpr, String> {
    let parsed = thread::scope(|scope| {
        let parse = || ENV.parser().max_recursion_depth(MAX_NESTING).parse(text);
        let parser = thread::Builder::new()
            .stack_size(16 << 20)
            .spawn_scoped(scope, parse);
        parser.ok()?.join().ok()
    });
    parsed.ok_or("could not be parsed")?.map_err(|errors| {
        errors.errors.first().map_or_else(String::new, |first| {
            let (line, column) = first.pos;
            format!(
                "is not valid CEL, at line {line}, column {column}: {}",
                brief(&first.msg)
            )
        })
    })
}

fn within_levels(node: &mut IdedExpr, levels: usize) -> Result<(), &'static str> {
    let below = levels.checked_sub(1).ok_or("nests too deeply")?;
    names::children(node)
        .into_iter()
        .try_for_each(|child| within_levels(child, below))
}

/// The library's messages print operands, which are parts of the payload. These name only their types.
fn describe(error: ExecutionError) -> String {
    use ExecutionError::*;
    match error {
        NoSuchKey(key) => format!("no such key: {key}"),
        FunctionError { function, message } if function.is_empty() => message,
        FunctionError { function, .. } => format!("{function}() cannot take this value"),
        NoSuchOverload(call) if call.function().starts_with("_.") => {
            format!("cannot select a field of {}", call.argument_types()[0])
        }
        NoSuchOverload(call) => format!(
            "cannot apply {} to {}",
            call.function().trim_matches(['@', '_']),
            call.argument_types().join(" and ")
        ),
        UnexpectedType { got, want } => format!("got {got} where {want} is needed"),
        UnsupportedBinaryOperator(operator, a, b) => {
            format!("cannot {operator} {} and {}", a.type_of(), b.type_of())
        }
        ValuesNotComparable(a, b) => format!("cannot compare {} and {}", a.type_of(), b.type_of()),
        DivisionByZero(_) | RemainderByZero(_) => "division by zero".into(),
        Overflow(operator, ..) => format!("overflow in {operator}"),
        IndexOutOfBounds(_) => "index out of bounds".into(),
        DuplicateKey(_) => "a map has the same key twice".into(),
        IterationBudgetExceeded { limit } => format!("took more than {limit} iterations"),
        Interrupted => format!("took more than {:?}", meter::MAX_TIME),
        _ => "a value has the wrong type".into(),
    }
}

fn brief(message: &str) -> String {
    message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].replace(char::is_control, " ")
}

/// An error of our own functions, whose message is safe to show.
fn refuse(message: impl ToString) -> ExecutionError {
    ExecutionError::function_error("", message)
}
