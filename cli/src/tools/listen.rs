//! `hookline listen`: copies of live events, posted from this machine.

use super::feed::{Filters, parcel_of, running_rules};
use super::{Client, Exit, print};
use crate::input::load_rules;
use crate::output::{printable, printable_json};
use anyhow::{Result, anyhow};
use hookline_admin::{Feed, FeedPurpose, FeedRequest, parse_time};
use hookline_guards::approval::appended_path;
use hookline_guards::item;
use hookline_guards::key::Key;
use hookline_guards::trial::{Outcome, Trial};
use hookline_pipeline::{Address, Call, Pipeline};
use hookline_store::Parcel;
use jiff::Timestamp;
use reqwest::header::HeaderValue;
use reqwest::{Method, Request, Url, redirect::Policy};
use serde_json::json;
use std::path::PathBuf;
use std::time::Duration;
use tokio::time::sleep;

const IDLE_PERIOD: Duration = Duration::from_millis(500);
const RECONNECT_PERIOD: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// Where to post each copy
    #[arg(long, value_name = "URL", value_parser = http_url)]
    to: Url,
    /// Send what this target would get [default: each event as it came]
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    /// Take the target's rules from this manifest [default: those that are running]
    #[arg(short, long = "file", value_name = "FILE", requires = "target")]
    files: Vec<PathBuf>,
    /// Start with the stored events from this time: 10m (ago), 2027-01-01T10:00:00Z
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Timestamp>,
    #[command(flatten)]
    filters: Filters,
}

fn http_url(text: &str) -> Result<Url, &'static str> {
    let url = text
        .parse::<Url>()
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("expected a URL such as http://localhost:3000/webhooks")
}

/// A target's rules, and what it has had since listening began.
struct AsTarget {
    pipeline: Pipeline,
    index: usize,
    trial: Trial,
}

impl Args {
    pub async fn run(self, client: &Client) -> Result<()> {
        let mut as_target = match &self.target {
            Some(name) if self.files.is_empty() => {
                Some(AsTarget::new(running_rules(client).await?, name)?)
            }
            Some(name) => Some(AsTarget::new(load_rules(&self.files)?, name)?),
            None => None,
        };
        let mut http = reqwest::Client::builder()
            .no_proxy()
            .redirect(Policy::none())
            .timeout(TIMEOUT);
        if self.to.scheme() == "http" {
            http = http.tls_certs_only([]);
        }
        let http = http.build()?;
        let mut request = self.filters.request(FeedPurpose::Listen);
        request.since = self.since;

        let mut page: Feed = client.post("feed", &request).await?;
        eprintln!(
            "Copying events to {}. Real deliveries are untouched.",
            self.to
        );
        loop {
            if request.after.replace(page.next) == Some(page.next) {
                sleep(IDLE_PERIOD).await;
            }
            for event in page.events {
                let parcel = parcel_of(event)?;
                let copies = match &mut as_target {
                    Some(target) => target.copies(&parcel, &self.to),
                    None => vec![Ok(raw_copy(&parcel, &self.to))],
                };
                for copy in copies {
                    let result = match copy {
                        Err(why_not) => why_not,
                        Ok(copy) => match http.execute(copy).await {
                            Ok(response) => format!("HTTP {}", response.status().as_u16()),
                            Err(error) => format!("not received: {}", anyhow!(error).root_cause()),
                        },
                    };
                    tell(client, &parcel, &result)?;
                }
            }
            page = next_page(client, &request).await?;
        }
    }
}

/// Waits out a receiver that is away. The feed goes on where it was, so nothing is left out.
async fn next_page(client: &Client, request: &FeedRequest) -> Result<Feed> {
    let mut is_away = false;
    loop {
        match client.post("feed", request).await {
            Err(error) if !matches!(Exit::of(&error), Some(Exit::Refused | Exit::Usage)) => {
                if !std::mem::replace(&mut is_away, true) {
                    eprintln!("Reconnecting: {}", printable(&error.to_string()));
                }
                sleep(RECONNECT_PERIOD).await;
            }
            result => return result,
        }
    }
}

fn tell(client: &Client, parcel: &Parcel, result: &str) -> Result<()> {
    let Parcel {
        event_id,
        topic,
        account,
        ..
    } = parcel;
    let line = match client.json {
        true => printable_json(&json!({"eventId": event_id.to_string(), "topic": topic, "account": account, "result": result}).to_string()),
        false => printable(&format!("{:.0}  event {event_id}  {topic}  {account}  {result}", parcel.received_at)),
    };
    print::bytes(format!("{line}\n").as_bytes())
}

fn raw_copy(parcel: &Parcel, to: &Url) -> Request {
    let mut request = Request::new(Method::POST, to.clone());
    *request.headers_mut() = parcel.headers.clone();
    let id = parcel.event_id.to_string();
    for (name, text) in [
        ("hookline-event-id", &id),
        ("hookline-topic", &parcel.topic),
        ("hookline-account", &parcel.account),
    ] {
        if let Ok(value) = HeaderValue::from_bytes(text.as_bytes()) {
            request.headers_mut().insert(name, value);
        }
    }
    *request.body_mut() = Some(parcel.body.clone().into());
    request
}

impl AsTarget {
    fn new(pipeline: Pipeline, name: &str) -> Result<Self> {
        let names: Vec<_> = pipeline.targets.iter().map(|it| &*it.name).collect();
        let Some(index) = names.iter().position(|it| *it == name) else {
            return Err(
                Exit::Usage.because(format!("--target must be one of: {}", names.join(", ")))
            );
        };
        Ok(Self {
            pipeline,
            index,
            trial: Trial::default(),
        })
    }

    /// Each request that the target would get, or why it would not. None if the event is not routed.
    fn copies(&mut self, parcel: &Parcel, to: &Url) -> Vec<Result<Request, String>> {
        let target = &self.pipeline.targets[self.index];
        let outcome = self.trial.offer(&self.pipeline, target, parcel);
        self.copies_for(outcome, parcel, to)
    }

    fn copies_for(
        &self,
        outcome: Outcome,
        parcel: &Parcel,
        to: &Url,
    ) -> Vec<Result<Request, String>> {
        match outcome {
            Outcome::NotRouted => Vec::new(),
            Outcome::Skipped(reason) => vec![Err(format!("skipped: {}", reason.as_str()))],
            Outcome::Waiting(reason) => vec![Err(format!("waiting: {reason}"))],
            Outcome::Failed(error) => vec![Err(format!("failed: {error}"))],
            Outcome::Called(call) => vec![self.copy(*call, parcel, to)],
            Outcome::Split(items) => {
                let copies = |(identity, outcome): (String, Outcome)| {
                    let item = item::parcel(parcel, item::new(parcel, &identity));
                    self.copies_for(outcome, &item, to)
                };
                items.into_iter().flat_map(copies).collect()
            }
        }
    }

    fn copy(&self, call: Call, parcel: &Parcel, to: &Url) -> Result<Request, String> {
        let target = &self.pipeline.targets[self.index];
        if let Some(reason) = &call.hold {
            return Err(format!("held: {reason}"));
        }
        let mut url = to.clone();
        if let Some(path) = appended_path(target, &call) {
            url.set_path(&format!("{}{path}", to.path().trim_end_matches('/')));
        }
        let key = Key::of(parcel, &target.name, call.idempotency_key.as_ref());
        let call = match &target.batch {
            Some(batch) => batch.alone(call),
            None => call,
        };
        let mut built = hookline_worker::build_request(
            target,
            &mut parcel.clone(),
            call,
            &key,
            None,
            Timestamp::now(),
        );
        let source = self.pipeline.source(&parcel.source);
        let has_secrets = source.is_some_and(|source| !source.keys.is_empty());
        if target.forwards_signature
            && has_secrets
            && let Err(why) = built.forward_signature(source, Timestamp::now())
        {
            return Err(format!("failed: {why}"));
        }
        let method = match built.address {
            Address::Http(method, _) => method,
            _ => Method::POST,
        };
        let mut request = Request::new(method, url);
        (*request.headers_mut(), *request.body_mut()) = (built.headers, Some(built.body.into()));
        Ok(request)
    }
}
