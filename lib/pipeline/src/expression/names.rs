//! Finds unknown variables and functions, which the library notices only when it meets them.

use std::collections::BTreeSet;

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr};

use super::library::ENV;
use super::variables::NAMES;
use crate::error::suggestion;

/// Also resolves calls such as `math.abs(x)`, which parse as a method of a variable `math`.
pub fn check(tree: &mut IdedExpr, further: &[&str]) -> Result<(), String> {
    let mut locals = Vec::from_iter(further.iter().map(ToString::to_string));
    visit(tree, &mut locals)
}

pub fn within(node: &mut IdedExpr) -> BTreeSet<String> {
    match &node.expr {
        Expr::Ident(name) => BTreeSet::from([name.clone()]),
        _ => children(node).into_iter().flat_map(within).collect(),
    }
}

fn visit(node: &mut IdedExpr, locals: &mut Vec<String>) -> Result<(), String> {
    let outer = locals.len();
    match &mut node.expr {
        Expr::Ident(name)
            if !NAMES.contains(&&**name)
                && !locals.contains(name)
                && ENV.types().find_type(name).is_none() =>
        {
            let hint = suggestion(
                name,
                NAMES.into_iter().chain(locals.iter().map(String::as_str)),
            );
            let hint = if hint.is_empty() {
                format!("; there are {}, and text needs quotes", NAMES.join(", "))
            } else {
                hint
            };
            return Err(format!("unknown variable {name}{hint}"));
        }
        Expr::Struct(message) => return Err(format!("unknown type {}", message.type_name)),
        Expr::Call(call) => check_call(call)?,
        Expr::Comprehension(each) => {
            visit(&mut each.iter_range, locals)?;
            visit(&mut each.accu_init, locals)?;
            locals.extend(
                [&each.iter_var, &each.accu_var]
                    .into_iter()
                    .chain(&each.iter_var2)
                    .cloned(),
            );
            let inner = [&mut each.loop_cond, &mut each.loop_step, &mut each.result];
            inner
                .into_iter()
                .try_for_each(|child| visit(child, locals))?;
            locals.truncate(outer);
            return Ok(());
        }
        _ => {}
    }
    children(node)
        .into_iter()
        .try_for_each(|child| visit(child, locals))
}

fn check_call(call: &mut CallExpr) -> Result<(), String> {
    if let Some(Expr::Ident(namespace)) = call.target.as_ref().map(|target| &target.expr) {
        let qualified = format!("{namespace}.{}", call.func_name);
        if ENV.function(&qualified).is_some() {
            (call.func_name, call.target) = (qualified, None);
        }
    }
    let name = &call.func_name;
    // Operators, and what macros expand to, have names that nobody can type.
    if name.contains('@')
        || name.starts_with(['!', '-'])
        || name.starts_with('_') && name.contains(|c: char| c != '_' && c.is_ascii_punctuation())
    {
        return Ok(());
    }
    let function = ENV
        .function(name)
        .ok_or_else(|| format!("unknown function {name}"))?;
    let (is_method, arguments) = (call.target.is_some(), call.args.len());
    let mut forms = function
        .overloads()
        .filter(|form| form.is_member_function() == is_method)
        .peekable();
    match (forms.peek().is_some(), is_method) {
        (false, true) => Err(format!("{name} is a function: write {name}(x)")),
        (false, false) => Err(format!("{name} is a method: write x.{name}()")),
        _ if forms.any(|form| form.arg_types().len() == arguments + usize::from(is_method)) => {
            Ok(())
        }
        _ => Err(format!("{name} does not take {arguments} arguments")),
    }
}

pub fn children(node: &mut IdedExpr) -> Vec<&mut IdedExpr> {
    match &mut node.expr {
        Expr::Call(call) => call
            .target
            .as_deref_mut()
            .into_iter()
            .chain(&mut call.args)
            .collect(),
        Expr::Select(select) => vec![&mut select.operand],
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => map
            .entries
            .iter_mut()
            .flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            })
            .collect(),
        Expr::Comprehension(each) => vec![
            &mut each.iter_range,
            &mut each.accu_init,
            &mut each.loop_cond,
            &mut each.loop_step,
            &mut each.result,
        ],
        _ => Vec::new(),
    }
}
