//! The admin API, the commands that use it, and the console.

mod access;
mod audit;
mod console;
mod dead_letters;
mod events;
mod holds;
mod masking;
mod results;
mod roles;
mod search;
mod sessions;
mod tab;

use hookline_tests::*;

/// `dev`, with a target that refuses odd orders with 422 and even ones with 400.
struct Broken {
    erp: Target,
    pipeline: Pipeline,
    hookline: Hookline,
}

impl Broken {
    async fn with_orders(count: u64) -> Self {
        let erp = Target::answering(|call| match call.order() {
            id if id % 2 == 1 => Reply::status(422).body(format!("Unknown SKU in order {id}")),
            _ => Reply::status(400).body("no address"),
        })
        .await;
        let pipeline = Pipeline::to(&erp, json!({})).await;
        let hookline = pipeline.dev().await;
        hookline.accept_orders(1..=count).await;
        pipeline.settled().await;
        Self {
            erp,
            pipeline,
            hookline,
        }
    }
}

/// Runs a tool with `-o json`, given its arguments as one line.
async fn run(hookline: &Hookline, line: &str) -> Value {
    hookline.cli_json(&words(line)).await
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is no string"))
}

fn column(list: &Value, field: &str) -> Vec<Value> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].clone())
        .collect()
}

fn length(list: &Value) -> usize {
    list.as_array().unwrap().len()
}
