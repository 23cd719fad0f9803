//! `hookline check`: validates manifests offline, and shows what each target would get for an event.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use hookline_crds::{TargetSpec, WebhookPipeline};
use hookline_pipeline::manifest::Manifest;
use hookline_pipeline::{
    Arrival, Body, Dedup, FieldError, Origin, Payload, Pipeline, Plan, Source, Target,
    compile_replay,
};
use hookline_providers::Identity;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;
use serde_json::{Value, json};

use crate::output::{Format, printable};

#[derive(clap::Args)]
pub struct Args {
    /// A manifest; repeat it if the Secrets are in another file
    #[arg(short, long = "file", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Accept references to Secrets that are not in the files
    #[arg(long)]
    ignore_missing_secrets: bool,
    /// Show what each target would get for this body: a file, or a JSON object
    #[arg(long, value_name = "BODY")]
    event: Option<String>,
    /// The event's topic, unless the provider puts it in the body
    #[arg(long, requires = "event")]
    topic: Option<String>,
    /// The source it comes from, if there are several
    #[arg(long, requires = "event")]
    source: Option<String>,
    /// The shop or account it comes from
    #[arg(long, requires = "event")]
    account: Option<String>,
    /// A further header of the event
    #[arg(short = 'H', long = "header", value_name = "NAME: VALUE", requires = "event", value_parser = header)]
    headers: Vec<(HeaderName, HeaderValue)>,
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

fn header(text: &str) -> Result<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once(':').context("there is no colon")?;
    Ok((name.trim().parse()?, HeaderValue::from_bytes(value.trim().as_bytes())?))
}

#[derive(Default, Serialize)]
struct Report {
    /// The resources without errors.
    valid: Vec<String>,
    errors: Vec<Problem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    targets: Option<Vec<Value>>,
}

#[derive(Serialize)]
struct Problem {
    /// The file, or once that has been read, the resource.
    place: String,
    #[serde(flatten)]
    error: FieldError,
}

pub async fn run(args: Args) -> Result<()> {
    let mut report = Report::default();
    let pipelines = validate(&args, &mut report)?;
    if let Some(body) = args.event.as_ref().filter(|_| report.errors.is_empty()) {
        let [(resource, pipeline)] = &pipelines[..] else {
            bail!("--event needs exactly one WebhookPipeline")
        };
        let source = choose_source(pipeline, args.source.as_deref())?;
        let arrival = arrive(source, read_body(body)?, &args)?;
        let targets = pipeline.targets.iter().zip(&resource.spec.targets);
        report.targets =
            Some(targets.map(|(target, spec)| outcome(target, spec, source, &arrival)).collect());
        report.event = Some(describe(source, &arrival));
    }
    match args.output {
        Format::Json => println!("{}", serde_json::to_string_pretty(&report)?),
        Format::Table => report.print(),
    }
    match report.errors.len() {
        0 => Ok(()),
        1 => bail!("found 1 error"),
        count => bail!("found {count} errors"),
    }
}

fn validate(args: &Args, report: &mut Report) -> Result<Vec<(WebhookPipeline, Pipeline)>> {
    let mut manifest = Manifest::default();
    manifest.ignore_missing_secrets = args.ignore_missing_secrets;
    for file in &args.files {
        let text = fs::read_to_string(file)
            .with_context(|| format!("cannot read {} as UTF-8 text", file.display()))?;
        if let Err(invalid) = manifest.read(&text) {
            report.add(file.display().to_string(), invalid.0);
        }
    }
    let mut pipelines = Vec::new();
    if !report.errors.is_empty() {
        return Ok(pipelines);
    }
    if manifest.pipelines.is_empty() && manifest.replays.is_empty() {
        bail!("found no WebhookPipeline and no DeadLetterReplay");
    }
    for resource in &manifest.pipelines {
        let compiled =
            manifest.compile(resource).map(|pipeline| pipelines.push((resource.clone(), pipeline)));
        let name = resource.metadata.name.as_deref().unwrap_or_default();
        report.add(
            format!("WebhookPipeline {name}"),
            compiled.err().map(|invalid| invalid.0).unwrap_or_default(),
        );
    }
    for resource in &manifest.replays {
        let errors = compile_replay(resource).map(|replay| {
            let own = pipelines.iter().filter(|(_, pipeline)| pipeline.name == replay.pipeline);
            own.filter_map(|(_, pipeline)| replay.check_against(pipeline).err()).collect()
        });
        let name = resource.metadata.name.as_deref().unwrap_or_default();
        report.add(format!("DeadLetterReplay {name}"), errors.unwrap_or_else(|errors| errors));
    }
    Ok(pipelines)
}

fn choose_source<'a>(pipeline: &'a Pipeline, name: Option<&str>) -> Result<&'a Source> {
    let found = match (name, &pipeline.sources[..]) {
        (None, [only]) => Some(only),
        _ => name.and_then(|name| pipeline.source(name)),
    };
    let names: Vec<_> = pipeline.sources.iter().map(|source| &*source.name).collect();
    found.with_context(|| format!("--source must be one of {}", names.join(", ")))
}

fn read_body(event: &str) -> Result<Body> {
    if event.trim_start().starts_with('{') {
        return Ok(Body::new(event.to_owned()));
    }
    Ok(Body::new(fs::read(event).with_context(|| format!("cannot read {event}"))?))
}

/// Takes the body as intake would, under the headers that its provider would send.
fn arrive(source: &Source, body: Body, args: &Args) -> Result<Arrival> {
    if body.bytes().len() > source.max_body_size {
        bail!("the receiver would answer 413: the body is larger than maxBodySize");
    }
    let identity = Identity {
        id: Some("example-webhook-id".into()),
        topic: args.topic.as_deref().map(Into::into),
        account: args.account.as_deref().map(Into::into),
        api_version: None,
    };
    let mut headers =
        HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
    // What the provider would put in the body is for the given body to say.
    source.profile.label(&identity, &mut headers, &mut Value::Null)?;
    headers.extend(HeaderMap::from_iter(args.headers.clone()));
    let arrival =
        source.identify(&headers, body, args.topic.as_deref().unwrap_or_default(), Origin::Webhook);
    if !source.allows(&arrival.account) {
        bail!(
            "the receiver would answer 403: {:?} is not in the source's accounts; see --account",
            arrival.account
        );
    }
    Ok(arrival)
}

fn describe(source: &Source, arrival: &Arrival) -> Value {
    let entity = source.entity(&arrival.event(source));
    json!({
        "source": source.name,
        "topic": arrival.topic,
        "account": Some(&arrival.account).filter(|account| !account.is_empty()),
        "dedupKey": match &arrival.dedup {
            Dedup::Key { key, .. } => key,
            Dedup::TopicAndBody { .. } => "(the topic and the body)",
        },
        "entity": entity.as_ref().map(|entity| &entity.key),
        "version": entity.as_ref().and_then(|entity| Some(entity.version.as_ref()?.to_string())),
        "warning": arrival.failed_expression.as_ref().map(|error| format!("{error}; the default applies")),
    })
}

fn outcome(target: &Target, spec: &TargetSpec, source: &Source, arrival: &Arrival) -> Value {
    let no_call = |outcome, reason: String| json!({"name": target.name, "outcome": outcome, "reason": reason});
    if !target.wants(&source.name, &arrival.topic) {
        return no_call("not_routed", "sources and topics do not match".into());
    }
    let call = match target.plan(&arrival.event(source)) {
        Plan::Skip(reason) => return no_call("skip", reason.into()),
        Plan::Fail(error) => return no_call("dead_letter", error.to_string()),
        Plan::Send(call) => call,
    };
    let url = match spec.url_from {
        Some(_) => format!(
            "(urlFrom){}",
            &call.url.path()[target.url.path().trim_end_matches('/').len()..]
        ),
        None => call.url.to_string(),
    };
    let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    json!({
        "name": target.name,
        "outcome": if call.hold.is_some() { "hold" } else { "send" },
        "reason": call.hold.map(|hold| hold.to_string()),
        "method": call.method.as_str(),
        "url": url,
        "contentType": call.content_type.as_ref().map(text),
        "idempotencyKey": call.idempotency_key.as_ref().map(text),
        "cost": call.cost.map(|cost| cost.to_string()),
        "body": spec.transform.as_ref().map(|_| String::from_utf8_lossy(&call.body)),
        "bytes": call.body.len(),
        "warning": (target.payload == Payload::Current).then_some("the given body stands in for the API's current one"),
    })
}

impl Report {
    fn add(&mut self, place: String, errors: Vec<FieldError>) {
        if errors.is_empty() {
            return self.valid.push(place);
        }
        self.errors.extend(errors.into_iter().map(|error| Problem { place: place.clone(), error }));
    }

    fn print(&self) {
        self.valid.iter().for_each(|resource| println!("{} is valid", printable(resource)));
        for Problem { place, error } in &self.errors {
            eprintln!("{}", printable(&format!("{place}: {error}")));
        }
        if self.errors.iter().any(|problem| problem.error.message.contains("was not found")) {
            eprintln!("Give the Secrets' file with another -f, or use --ignore-missing-secrets.");
        }
        if let Some(event) = &self.event {
            print_block(
                "event",
                event,
                &["source", "topic", "account", "dedupKey", "entity", "version", "warning"],
            );
        }
        for target in self.targets.iter().flatten() {
            let fields = [
                "outcome",
                "reason",
                "method",
                "url",
                "idempotencyKey",
                "cost",
                "bytes",
                "body",
                "warning",
            ];
            print_block(
                &format!("target {}", target["name"].as_str().unwrap_or_default()),
                target,
                &fields,
            );
        }
    }
}

fn print_block(title: &str, values: &Value, fields: &[&str]) {
    println!("\n{title}");
    for field in fields.iter().filter(|field| !values[field].is_null()) {
        let value = &values[field];
        println!("  {field:<16}{}", value.as_str().map_or_else(|| value.to_string(), printable));
    }
}
