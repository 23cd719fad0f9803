//! `hookline test`: events, and what each target must get, with no servers.

mod file;
mod intake;

use crate::compare::{describe, differences};
use crate::input::{choose_source, load_rules, read_text};
use crate::output::printable;
use anyhow::{Context, Result, bail, ensure};
use file::{Expected, Test, TestFile};
use hookline_guards::{debounce::Storms, trial::Trial};
use hookline_pipeline::{Payload, Pipeline, parse_duration};
use hookline_store::{MemoryIntake, Parcel};
use jiff::Timestamp;
use serde_json::{Value, json};
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Longer than any `debounce` waits.
const FAR_APART: Duration = Duration::from_hours(31 * 24);

#[derive(clap::Args)]
pub struct Args {
    /// The manifest, and again for each file of tests
    #[arg(short, long = "file", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let (mut manifests, mut files) = (Vec::new(), Vec::new());
    for path in &args.files {
        let text = read_text(path)?;
        if file::holds_tests(&text) {
            let file: TestFile =
                serde_yaml::from_str(&text).with_context(|| path.display().to_string())?;
            files.extend(file.tests.into_iter().map(|test| (path, test)));
        } else {
            manifests.push(path.clone());
        }
    }
    let pipeline = load_rules(&manifests)?;
    ensure!(
        !files.is_empty(),
        "found no tests: give a file with a list of `tests` by another -f"
    );

    let (mut out, mut failed) = (stdout(), 0);
    for (path, test) in &files {
        let failures = failures(&pipeline, test, path.parent().unwrap_or(Path::new("")));
        let failures =
            failures.with_context(|| format!("{}: test {:?}", path.display(), test.name))?;
        let mark = if failures.is_empty() { "ok  " } else { "FAIL" };
        writeln!(out, "{mark} {}", printable(&test.name))?;
        for line in &failures {
            writeln!(out, "     {}", printable(line))?;
        }
        failed += usize::from(!failures.is_empty());
    }
    writeln!(
        out,
        "\nNot judged: signatures, and what targets answer. Each call was taken to succeed."
    )?;
    for line in not_judged(&pipeline) {
        writeln!(out, "Not judged: {line}.")?;
    }
    writeln!(out, "\n{} passed, {failed} failed", files.len() - failed)?;
    ensure!(
        failed == 0,
        "the pipeline does not do what its tests expect"
    );
    Ok(())
}

/// The lines that tell how a test has failed. An error means that the test itself is wrong.
fn failures(pipeline: &Pipeline, test: &Test, folder: &Path) -> Result<Vec<String>> {
    ensure!(!test.events.is_empty(), "it has no events");
    let (mut stored, mut lines) = (MemoryIntake::default(), Vec::new());
    let (mut arrived, mut received_at) = (Vec::new(), Timestamp::UNIX_EPOCH);
    for (number, step) in (1..).zip(&test.events) {
        if let Some(unknown) = step
            .expect
            .keys()
            .find(|name| pipeline.target(name).is_none())
        {
            let names: Vec<_> = pipeline.targets.iter().map(|it| &*it.name).collect();
            bail!(
                "event {number}: {unknown:?} is not one of the targets: {}",
                names.join(", ")
            );
        }
        let source = choose_source(pipeline, step.source.as_deref());
        let source = source.map_err(|_| {
            anyhow::anyhow!("event {number}: `source` must name one of the sources")
        })?;
        let arrival = intake::arrival(source, step, number, folder)
            .with_context(|| format!("event {number}"))?;
        let topic = arrival.topic.clone();
        if let Some(error) = &arrival.failed_expression {
            lines.push(format!(
                "event {number} ({topic}), source {}: {error}",
                source.name
            ));
        }
        let gap = match &step.after {
            Some(text) => parse_duration(text)
                .map_err(|why| anyhow::anyhow!("event {number}: after {why}"))?,
            None if test.burst || number == 1 => Duration::ZERO,
            None => FAR_APART,
        };
        received_at = received_at.saturating_add(gap.min(FAR_APART))?;
        let parcel = intake::accept(&mut stored, pipeline, source, arrival);
        let parcel = parcel.map(|it| Parcel { received_at, ..it });
        arrived.push((number, step, topic, parcel));
    }

    let trial = |target| {
        let mut storms = Storms::default();
        for parcel in arrived.iter().flat_map(|(.., parcel)| parcel) {
            storms.note(pipeline, target, parcel);
        }
        Trial::new(storms).with_backlog()
    };
    let mut trials = Vec::from_iter(pipeline.targets.iter().map(trial));
    for (number, step, topic, parcel) in &arrived {
        for (target, trial) in pipeline.targets.iter().zip(&mut trials) {
            let got = match parcel {
                Ok(parcel) => describe(target, &trial.offer(pipeline, target, parcel)),
                Err(outcome) => json!({"outcome": outcome}),
            };
            let unmet = unmet(step.expect.get(&target.name), &got);
            if !unmet.is_empty() {
                lines.push(format!("event {number} ({topic}), target {}:", target.name));
                lines.extend(unmet.into_iter().map(|line| format!("  {line}")));
            }
        }
    }
    Ok(lines)
}

/// The parts of the spec whose effect no test can show.
fn not_judged(pipeline: &Pipeline) -> Vec<String> {
    let mut lines = Vec::new();
    for target in &pipeline.targets {
        let mut note = |applies: bool, text: &str| {
            if applies {
                lines.push(format!("target {}: {text}", target.name));
            }
        };
        note(
            target.payload == Payload::Current,
            "payload: Current. The rules ran on each event's own body",
        );
        note(
            target
                .rate_limit
                .or(target.per_account.rate_limit)
                .is_some(),
            "rateLimit, which only delays calls",
        );
        note(
            target.budget.is_some(),
            "budget.per. A test's events all fall in one window",
        );
        note(
            target.delay.is_some() && target.debounce.is_none(),
            "delay, which only makes calls wait",
        );
        note(
            target.debounce.is_some(),
            "debounce, except between events that `after` or `burst: true` puts close together",
        );
        note(
            target.batch.is_some(),
            "batch. Each event was judged by its own element of the array",
        );
        note(target.suspend, "suspend. It was taken to be running");
    }
    lines
}

fn unmet(expected: Option<&Expected>, got: &Value) -> Vec<String> {
    let outcome = got["outcome"].as_str().unwrap_or_default();
    let reason = got["reason"].as_str().unwrap_or_default();
    let wrong_outcome = |wanted: &str| {
        let colon = if reason.is_empty() { "" } else { ": " };
        vec![format!("expected {wanted}, got {outcome}{colon}{reason}")]
    };
    let expected = match expected {
        None if matches!(
            outcome,
            "sent" | "held" | "waiting" | "failed" | "refused" | "split"
        ) =>
        {
            return wrong_outcome("nothing");
        }
        None => return Vec::new(),
        Some(expected) if expected.outcome != outcome => return wrong_outcome(&expected.outcome),
        Some(expected) => expected,
    };
    if let (Some(wanted), Some(got)) = (&expected.items, got["items"].as_array()) {
        return unmet_by_items(wanted, got);
    }
    let mut wanted = json!(expected);
    if expected
        .reason
        .as_ref()
        .is_some_and(|part| reason.contains(part))
    {
        wanted["reason"] = Value::Null;
    }
    if expected
        .cost
        .as_ref()
        .is_some_and(|cost| amount(cost).is_some() && amount(cost) == amount(&got["cost"]))
    {
        wanted["cost"] = Value::Null;
    }
    let stated = wanted
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null());
    stated
        .flat_map(|(field, value)| differences(field, Some(value), got.get(field)))
        .map(|it| format!("{}: expected {}, got {}", it.path, it.before, it.after))
        .collect()
}

fn unmet_by_items(expected: &[Expected], got: &[Value]) -> Vec<String> {
    if expected.len() != got.len() {
        return vec![format!(
            "expected {} items, got {}",
            expected.len(),
            got.len()
        )];
    }
    let mut lines = Vec::new();
    for (index, (expected, got)) in expected.iter().zip(got).enumerate() {
        let unmet = unmet(Some(expected), got).into_iter();
        lines.extend(unmet.map(|line| format!("item {index}: {line}")));
    }
    lines
}

/// `42`, `"42.00"` and `42.0` are one amount.
fn amount(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_example_passes_its_tests() {
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../deploy/examples");
        let mut tested = 0;
        for entry in std::fs::read_dir(&examples).unwrap().map(Result::unwrap) {
            if read_text(&entry.path()).is_ok_and(|text| text.contains("kind: WebhookPipeline")) {
                let files = vec![entry.path(), examples.join("tests").join(entry.file_name())];
                run(Args { files }).unwrap();
                tested += 1;
            }
        }
        assert!(tested >= 5);
    }
}
