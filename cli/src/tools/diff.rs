//! `hookline diff`: what a changed manifest would have done differently with stored events.

use super::Client;
use super::feed::{Filters, parcel_of, running_rules};
use super::print::{self, Ticker};
use crate::compare::{Difference, describe, describe_without_body, differences};
use crate::input::load_rules;
use anyhow::{Result, bail, ensure};
use hookline_admin::words::{counted, number};
use hookline_admin::{Feed, FeedPurpose, parse_time};
use hookline_guards::debounce::Storms;
use hookline_guards::trial::{Outcome, Trial};
use hookline_pipeline::{Pipeline, Target};
use hookline_store::Parcel;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use std::cmp::Ordering::{Greater, Less};
use std::collections::{BTreeMap, BTreeSet};
use std::{mem, path::PathBuf};

const DIFFERENCES_IN_A_SAMPLE: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// The changed manifest. It needs no Secrets
    #[arg(short, long = "file", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Events from this time: 4h (ago), 2027-01-01T10:00:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_time, default_value = "7d")]
    since: Timestamp,
    /// Events before this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Timestamp>,
    #[command(flatten)]
    filters: Filters,
    /// How many events to show of each kind of difference. They quote payloads
    #[arg(long, value_name = "N", default_value_t = 3)]
    samples: usize,
    /// Exit with 1 if there is a difference of these kinds
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    fail_on: Vec<Kind>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Kind {
    /// Only one of the two routes the event to the target
    Routed,
    /// Only one of the two skips it, or they do so for different reasons
    Filtered,
    /// Only one of the two holds it
    Held,
    /// The body, path, method, key or cost differs
    Transformed,
    /// A rule fails on it that did not
    Failed,
    /// A rule failed on it, and none does now
    Fixed,
    /// Any of these
    Any,
}

#[derive(Default, Serialize)]
struct Report {
    events: u64,
    /// Each target of either spec is here.
    targets: BTreeMap<String, BTreeMap<Kind, Changes>>,
    /// The changed targets that have `batch` in either spec.
    #[serde(skip)]
    batching: BTreeSet<String>,
}

#[derive(Default, Serialize)]
struct Changes {
    count: u64,
    samples: Vec<Sample>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Sample {
    event_id: String,
    topic: String,
    differences: Vec<Difference>,
}

/// One spec, and what its targets have had.
struct Side {
    pipeline: Pipeline,
    storms: BTreeMap<String, Storms>,
    trials: BTreeMap<String, Trial>,
}

struct Comparison {
    before: Side,
    after: Side,
    /// The others cannot differ, so their rules are not run.
    changed_targets: Vec<String>,
    samples: usize,
    report: Report,
}

impl Args {
    pub async fn run(self, client: &Client) -> Result<()> {
        let (changed, running) = (load_rules(&self.files)?, running_rules(client).await?);
        ensure!(
            changed.name == running.name,
            "the manifest is of pipeline {}, but the events are those of {}",
            changed.name,
            running.name
        );
        let mut comparison = Comparison::new(running, changed, self.samples);
        // Whether an event is debounced depends on those after it.
        if comparison.has_debounce() {
            let look = Comparison::note_storms;
            comparison = self
                .read(client, comparison, "Looking for storms", look)
                .await?;
            comparison.before.end_storms();
            comparison.after.end_storms();
        }
        let comparison = self
            .read(client, comparison, "Comparing", Comparison::compare)
            .await?;

        let batching = comparison.targets().filter(|it| it.batch.is_some());
        let batching = batching.map(|it| it.name.clone()).collect();
        let report = Report {
            batching,
            ..comparison.report
        };
        client.show(&report, Report::text)?;
        let is_fatal =
            |kind: &Kind| self.fail_on.contains(kind) || self.fail_on.contains(&Kind::Any);
        if report
            .targets
            .values()
            .flat_map(BTreeMap::keys)
            .any(is_fatal)
        {
            bail!("the change makes a difference that --fail-on names");
        }
        Ok(())
    }

    /// Has `step` look at each of the events, oldest first.
    async fn read(
        &self,
        client: &Client,
        mut comparison: Comparison,
        doing: &str,
        step: fn(&mut Comparison, &Parcel),
    ) -> Result<Comparison> {
        let mut request = self.filters.clone().request(FeedPurpose::Diff);
        (request.since, request.until) = (Some(self.since), self.until);

        let mut ticker = Ticker::start();
        let mut page: Feed = client.post("feed", &request).await?;
        let (first, last) = (page.next, page.newest);
        loop {
            let is_last = page.next >= last || request.after == Some(page.next);
            request.after = Some(page.next);
            let percent = 100 * (page.next - first) / (last - first).max(1);
            // The next page comes while the rules run on this one.
            let comparing = tokio::task::spawn_blocking(move || {
                for event in page.events {
                    step(&mut comparison, &parcel_of(event)?);
                }
                anyhow::Ok(comparison)
            });
            if is_last {
                return comparing.await?;
            }
            page = client.post("feed", &request).await?;
            comparison = comparing.await??;
            ticker.show(&format!("{doing} ({percent}%)"));
        }
    }
}

impl Side {
    fn note_storm(&mut self, name: &str, parcel: &Parcel) {
        if let Some(target) = self.pipeline.target(name) {
            let storms = self.storms.entry(name.into()).or_default();
            storms.note(&self.pipeline, target, parcel);
        }
    }

    fn end_storms(&mut self) {
        for (name, storms) in mem::take(&mut self.storms) {
            self.trials.insert(name, Trial::new(storms));
        }
    }

    fn offer(&mut self, name: &str, parcel: &Parcel) -> Outcome {
        match (self.pipeline.target(name), self.trials.get_mut(name)) {
            (Some(target), Some(trial)) => trial.offer(&self.pipeline, target, parcel),
            _ => Outcome::NotRouted,
        }
    }

    fn describe(&self, name: &str, outcome: &Outcome, with_body: bool) -> Value {
        let describe = if with_body {
            describe
        } else {
            describe_without_body
        };
        let target = self.pipeline.target(name);
        target.map_or(json!({"outcome": outcome.name()}), |target| {
            describe(target, outcome)
        })
    }

    /// All that decides what a target gets. The running spec's URL and fixed headers are hidden.
    fn rules_of(&self, name: &str) -> Value {
        let spec = &self.pipeline.spec;
        let mut target = json!(spec.targets.iter().find(|it| it.name == name));
        if let Some(fields) = target.as_object_mut() {
            fields.retain(|field, _| !matches!(&**field, "url" | "urlFrom" | "headers"));
        }
        let headers = spec
            .targets
            .iter()
            .filter(|it| it.name == name)
            .flat_map(|it| &it.headers);
        let headers = Vec::from_iter(headers.filter(|it| it.expression.is_some()));
        let sources: Vec<_> = spec
            .sources
            .iter()
            .map(|it| json!([it.name, it.provider, it.entity]))
            .collect();
        json!([target, headers, sources])
    }
}

impl Comparison {
    fn new(before: Pipeline, after: Pipeline, samples: usize) -> Self {
        let [before, after] = [before, after].map(|pipeline| Side {
            storms: BTreeMap::new(),
            trials: pipeline
                .targets
                .iter()
                .map(|it| (it.name.clone(), Trial::default()))
                .collect(),
            pipeline,
        });
        let names: BTreeSet<_> = before
            .trials
            .keys()
            .chain(after.trials.keys())
            .cloned()
            .collect();
        let has_changed = |name: &&String| before.rules_of(name) != after.rules_of(name);
        Self {
            changed_targets: names.iter().filter(has_changed).cloned().collect(),
            report: Report {
                events: 0,
                batching: BTreeSet::new(),
                targets: names
                    .into_iter()
                    .map(|name| (name, BTreeMap::new()))
                    .collect(),
            },
            before,
            after,
            samples,
        }
    }

    /// The targets of either spec whose rules are run.
    fn targets(&self) -> impl Iterator<Item = &Target> {
        let sides = [&self.before, &self.after].into_iter();
        let targets = sides.flat_map(|side| &side.pipeline.targets);
        targets.filter(|it| self.changed_targets.contains(&it.name))
    }

    fn has_debounce(&self) -> bool {
        self.targets().any(|it| it.debounce.is_some())
    }

    fn note_storms(&mut self, parcel: &Parcel) {
        for name in &self.changed_targets {
            self.before.note_storm(name, parcel);
            self.after.note_storm(name, parcel);
        }
    }

    fn compare(&mut self, parcel: &Parcel) {
        self.report.events += 1;
        for name in &self.changed_targets {
            let (old, new) = (
                self.before.offer(name, parcel),
                self.after.offer(name, parcel),
            );
            let documents = |with_body| {
                (
                    self.before.describe(name, &old, with_body),
                    self.after.describe(name, &new, with_body),
                )
            };
            let Some(kind) = kind_of_difference(&old, &new, documents) else {
                continue;
            };
            let changes = self
                .report
                .targets
                .entry(name.clone())
                .or_default()
                .entry(kind)
                .or_default();
            changes.count += 1;
            if changes.samples.len() < self.samples {
                changes.samples.push(sample(parcel, kind, documents(true)));
            }
        }
    }
}

fn kind_of_difference(
    old: &Outcome,
    new: &Outcome,
    documents: impl Fn(bool) -> (Value, Value),
) -> Option<Kind> {
    use Outcome::{Called, Failed, NotRouted, Skipped, Split};
    match (old, new) {
        (Called(a), Called(b)) if a.hold.is_some() == b.hold.is_some() => {
            // Other bytes may still be the same JSON.
            let (before, after) = documents(a.body != b.body);
            (before != after).then_some(Kind::Transformed)
        }
        (Split(_) | Called(_), Split(_)) | (Split(_), Called(_)) => {
            let (before, after) = documents(true);
            (before != after).then(|| kind_among_items(old, new))
        }
        _ if old.name() == new.name() => None,
        (_, Failed(_)) => Some(Kind::Failed),
        (NotRouted, _) | (_, NotRouted) => Some(Kind::Routed),
        (Failed(_), _) => Some(Kind::Fixed),
        (Skipped(_), _) | (_, Skipped(_)) => Some(Kind::Filtered),
        _ => Some(Kind::Held),
    }
}

fn kind_among_items(old: &Outcome, new: &Outcome) -> Kind {
    let count = |outcome: &Outcome, name: &str| match outcome {
        Outcome::Split(items) => items.iter().filter(|(_, it)| it.name() == name).count(),
        whole => usize::from(whole.name() == name),
    };
    let more = |name| count(new, name).cmp(&count(old, name));
    match (more("failed"), more("held"), more("filter")) {
        (Greater, ..) => Kind::Failed,
        (Less, ..) => Kind::Fixed,
        (_, Less | Greater, _) => Kind::Held,
        (.., Less | Greater) => Kind::Filtered,
        _ => Kind::Transformed,
    }
}

fn sample(parcel: &Parcel, kind: Kind, (mut before, mut after): (Value, Value)) -> Sample {
    if kind != Kind::Transformed && before["outcome"] != "split" && after["outcome"] != "split" {
        [before, after] =
            [before, after].map(|it| json!({"outcome": it["outcome"], "reason": it["reason"]}));
    }
    let mut differences = differences("", Some(&before), Some(&after));
    differences.truncate(DIFFERENCES_IN_A_SAMPLE);
    Sample {
        event_id: parcel.event_id.to_string(),
        topic: parcel.topic.clone(),
        differences,
    }
}

impl Report {
    fn text(&self) -> String {
        use Kind::{Failed, Filtered, Fixed, Held, Routed, Transformed};
        let row = |(name, kinds): (&String, &BTreeMap<Kind, Changes>)| {
            let count = |kind| number(kinds.get(&kind).map_or(0, |it| it.count));
            [
                name.clone(),
                count(Routed),
                count(Filtered),
                count(Held),
                count(Transformed),
                count(Failed),
                count(Fixed),
            ]
        };
        let head = [
            "TARGET",
            "ROUTED",
            "FILTERED",
            "HELD",
            "TRANSFORMED",
            "FAILED",
            "FIXED",
        ];
        let mut text = format!(
            "Of {}, these would go differently:\n\n",
            counted(self.events, "event")
        );
        text += &print::table(head, self.targets.iter().map(row));
        for name in &self.batching {
            text += &format!(
                "\n{name} has batch: its events are compared one by one, and not how they are grouped.\n"
            );
        }
        for (name, kinds) in &self.targets {
            for sample in kinds.values().flat_map(|it| &it.samples) {
                text += &print::lines(&format!(
                    "\n{name}: event {} ({})",
                    sample.event_id, sample.topic
                ));
                for Difference {
                    path,
                    before,
                    after,
                } in &sample.differences
                {
                    text += &format!(
                        "  {}\n",
                        crate::output::printable(&format!("{path}: {before} -> {after}"))
                    );
                }
            }
        }
        text
    }
}
