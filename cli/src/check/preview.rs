//! What each target would get for an event.

use std::fs;
use std::io::{self, Write};

use anyhow::{Context, Result, bail};
use hookline_crds::{TargetBatchSpec, TargetSpec, WebhookPipeline};
use hookline_pipeline::{Address, Arrival, Body, Dedup, Event, Origin, Payload, Pipeline, Plan};
use hookline_pipeline::{Destination, ITEM, Judgement, Response, Source, Sqs, Target};
use hookline_providers::Identity;
use jiff::Timestamp;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;
use serde_json::{Value, json};

use crate::compare::{headers, text};
use crate::input::choose_source;
use crate::output::printable;

const EVENT_FIELDS: &str = "source topic account dedupKey entity version warning";
const TARGET_FIELDS: &str = "outcome reason waits batch method url subject topic key group contentType headers signature idempotencyKey cost bytes body answer warning";

#[derive(clap::Args)]
pub struct Flags {
    /// Show what each target would get for this body: a file, or a JSON object
    #[arg(long, value_name = "BODY")]
    pub event: Option<String>,
    /// The event's topic, unless the provider puts it in the body
    #[arg(long, requires = "event")]
    topic: Option<String>,
    /// The source it comes from, if there are several
    #[arg(long, requires = "event")]
    source: Option<String>,
    /// The shop or account it comes from
    #[arg(long, requires = "event")]
    account: Option<String>,
    /// Show what each target's retryIf and failIf make of a 200 with this body
    #[arg(long, value_name = "TEXT", requires = "event")]
    answer: Option<String>,
    /// A further header of the event
    #[arg(short = 'H', long = "header", value_name = "NAME: VALUE", requires = "event", value_parser = header)]
    headers: Vec<(HeaderName, HeaderValue)>,
}

fn header(text: &str) -> Result<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once(':').context("there is no colon")?;
    Ok((
        name.trim().parse()?,
        HeaderValue::from_bytes(value.trim().as_bytes())?,
    ))
}

#[derive(Serialize)]
pub struct Preview {
    event: Value,
    targets: Vec<Value>,
}

impl Preview {
    pub fn new(
        resource: &WebhookPipeline,
        pipeline: &Pipeline,
        body: &str,
        flags: &Flags,
    ) -> Result<Self> {
        let source = choose_source(pipeline, flags.source.as_deref())?;
        let arrival = arrive(source, read_body(body)?, flags)?;
        let targets = pipeline.targets.iter().zip(&resource.spec.targets);
        Ok(Self {
            event: describe(source, &arrival),
            targets: targets
                .map(|(target, spec)| {
                    outcome(
                        target,
                        spec,
                        source,
                        arrival.event(source),
                        flags.answer.as_deref(),
                    )
                })
                .collect(),
        })
    }

    pub fn print(&self, out: &mut impl Write) -> io::Result<()> {
        print_block(out, "event", &self.event, EVENT_FIELDS)?;
        self.targets.iter().try_for_each(|target| {
            let title = format!("target {}", target["name"].as_str().unwrap_or_default());
            print_block(out, &title, target, TARGET_FIELDS)?;
            for item in target["items"].as_array().into_iter().flatten() {
                let identity = item["item"].as_str().unwrap_or_default();
                print_block(
                    out,
                    &format!("{title}, item {identity}"),
                    item,
                    TARGET_FIELDS,
                )?;
            }
            Ok(())
        })
    }
}

fn read_body(event: &str) -> Result<Body> {
    if event.trim_start().starts_with('{') {
        return Ok(Body::new(event.to_owned()));
    }
    Ok(Body::new(
        fs::read(event).with_context(|| format!("cannot read {event}"))?,
    ))
}

/// Takes the body as intake would, under the headers that its provider would send. Of a batch, it
/// takes the first event.
fn arrive(source: &Source, body: Body, flags: &Flags) -> Result<Arrival> {
    if body.bytes().len() > source.max_body_size {
        bail!("the receiver would answer 413: the body is larger than maxBodySize");
    }
    let identity = Identity {
        id: Some("example-webhook-id".into()),
        topic: flags.topic.as_deref().map(Into::into),
        account: flags.account.as_deref().map(Into::into),
        api_version: None,
    };
    // What the provider would put in the body is for the given body to say.
    let mut headers = source
        .profile
        .draft(&identity, 1, Timestamp::now())?
        .headers;
    headers.extend(HeaderMap::from_iter(flags.headers.clone()));
    let events = source.profile.split(&body)?;
    let first = events
        .into_iter()
        .next()
        .context("the batch has no events")?;
    let topic = flags.topic.as_deref().unwrap_or_default();
    let arrival = source.identify_in(&headers, first, &body, topic, Origin::Webhook);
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

fn outcome(
    target: &Target,
    spec: &TargetSpec,
    source: &Source,
    event: Event,
    answer: Option<&str>,
) -> Value {
    let no_call = |outcome, reason: String| json!({"name": target.name, "outcome": outcome, "reason": reason});
    if !target.wants(&source.name, event.topic, event.account) {
        return no_call(
            "not_routed",
            "sources, topics and accounts do not match".into(),
        );
    }
    let mut call = match target.plan(&event) {
        Plan::Split(identities) if identities.is_empty() => {
            return no_call("skip", "no_items".into());
        }
        Plan::Split(identities) => {
            let of_item = |identity: &String| {
                let mut headers = event.headers.clone();
                headers.insert(ITEM, identity.parse().expect("an identity is printable"));
                let item = Event {
                    headers: &headers,
                    ..event
                };
                let mut shown = outcome(target, spec, source, item, answer);
                shown["item"] = json!(identity);
                shown
            };
            let items = Value::from_iter(identities.iter().map(of_item));
            return json!({"name": target.name, "outcome": "split", "items": items});
        }
        Plan::Skip(reason) => return no_call("skip", reason.into()),
        Plan::Fail(error) => return no_call("dead_letter", error.to_string()),
        Plan::Send(call) => call,
    };
    if target.has_envelope() {
        let key = call
            .idempotency_key
            .as_ref()
            .map_or("(its key)".into(), text);
        target.envelop(&mut call, &event, &key, Timestamp::now());
    }
    if let Destination::Sqs(_) = target.destination
        && let Err(why) = Sqs::check_body(&call.body)
    {
        return no_call("dead_letter", why);
    }
    if let Some(batch) = &target.batch {
        call = batch.alone(call);
    }
    let url = match (&call.address, &spec.sqs) {
        (Address::Http(..), _) if spec.url_from.is_some() => {
            let path = target.destination.path_of(&call.address);
            Some(format!("(urlFrom){}", path.unwrap_or_default()))
        }
        (Address::Http(_, url), _) => Some(url.to_string()),
        (_, sqs) => sqs.as_ref().map(|sqs| sqs.queue_url.clone()),
    };
    let is_rewritten = spec.transform.is_some() || call.body != event.body.bytes();
    let signature = format!("{}'s, made for each attempt", source.profile.name());
    let mut shown = json!({
        "name": target.name,
        "outcome": if call.hold.is_some() { "hold" } else { "send" },
        "reason": call.hold.as_ref().map(|hold| hold.to_string()),
        "method": call.address.method(),
        "url": url,
        "subject": null,
        "waits": waits(spec),
        "batch": spec.batch.as_ref().map(batch),
        "headers": Some(headers(&call)).filter(|headers| !headers.is_empty()),
        "signature": target.forwards_signature.then_some(signature),
        "answer": answer.filter(|_| call.hold.is_none()).map(|it| judged(target, &event, it)),
        "contentType": call.content_type.as_ref().map(text),
        "idempotencyKey": call.idempotency_key.as_ref().map(text),
        "cost": call.cost.map(|cost| cost.to_string()),
        "body": is_rewritten.then(|| String::from_utf8_lossy(&call.body)),
        "bytes": call.body.len(),
        "warning": (target.payload == Payload::Current).then_some("the given body stands in for the API's current one"),
    });
    for (name, part) in call.address.queue_parts() {
        shown[name] = json!(part);
    }
    shown
}

fn waits(spec: &TargetSpec) -> Option<String> {
    let quiet = spec.debounce.as_ref().map(|it| &it.quiet);
    let debounced =
        quiet.map(|quiet| format!("{quiet}, for a newer event of its entity and topic"));
    debounced.or(spec.delay.clone())
}

fn batch(spec: &TargetBatchSpec) -> String {
    let (events, size, wait) = (spec.max_events, &spec.max_size.0, &spec.max_wait);
    format!("with others, up to {events} events or {size}, within {wait}, under a key of the batch")
}

fn judged(target: &Target, event: &Event, answer: &str) -> String {
    let response = Response {
        status: 200,
        headers: HeaderMap::new(),
        body: Some(Body::new(answer.to_owned())),
    };
    match target.judge(event, &response) {
        Ok(Judgement::Success) => "delivered".into(),
        Ok(Judgement::Retry) => "retried, by retryIf".into(),
        Ok(Judgement::Fail) => "a dead letter, by failIf".into(),
        Err(error) => format!("a dead letter, because {error}"),
    }
}

fn print_block(out: &mut impl Write, title: &str, values: &Value, fields: &str) -> io::Result<()> {
    writeln!(out, "\n{title}")?;
    fields
        .split(' ')
        .filter(|field| !values[field].is_null())
        .try_for_each(|field| {
            let value = &values[field];
            writeln!(
                out,
                "  {field:<16}{}",
                value.as_str().map_or_else(|| value.to_string(), printable)
            )
        })
}
