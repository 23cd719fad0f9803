//! What a notification says, and the command that deals with it. Pure.

use bytes::Bytes;
use hookline_health::words::MOST_NAMED;
use hookline_pipeline::{Notify, NotifyFormat, Pipeline};
use hookline_store::watch::{Kind, Notification};
use hookline_store::{admin::fixed_text, digest};
use http::{Request, header::CONTENT_TYPE};
use serde_json::{Value, json};

/// With more dead letters than this, the command selects them by their cause.
const IDS_IN_A_COMMAND: u64 = 10;

pub fn request(
    pipeline: &Pipeline,
    notify: &Notify,
    news: &Notification,
    records: &[String],
) -> anyhow::Result<Request<Bytes>> {
    let Pipeline {
        namespace, name, ..
    } = pipeline;
    // Ids begin again in a new database, and each pipeline has its own.
    let id = digest(&[
        &news.id.to_le_bytes(),
        &news.first_at.as_microsecond().to_le_bytes(),
    ]);
    let mut text = format!("{namespace}/{name}: {}", summary(news));
    if !records.is_empty() {
        let others = if news.count > MOST_NAMED as u64 {
            " and more"
        } else {
            ""
        };
        text += &format!(". About {}{others}", records.join(", "));
    }
    let mut command = format!("hookline {}", arguments(pipeline, news)?);
    // Outside a cluster, the tools refuse these flags and go by HOOKLINE_ADMIN_URL.
    if pipeline.created_at.is_some() {
        command += &format!(" -n {namespace} -p {name}");
    }
    let body = match notify.format {
        NotifyFormat::Slack => slack(&format!("{text}\n$ {command}")),
        NotifyFormat::Json => {
            let (target, source) = subject(pipeline, news);
            let present = |text: &String| (!text.is_empty()).then(|| text.clone());
            json!({
                "id": id, "type": news.kind, "namespace": namespace, "pipeline": name,
                "target": target, "source": source,
                "reason": present(&news.reason), "cause": present(&news.cause),
                "count": news.count, "ids": strings(&news.ids), "eventIds": strings(&news.event_ids),
                "records": records,
                "firstAt": news.first_at, "lastAt": news.last_at,
                "text": text, "command": command,
            })
        }
    };
    let request = Request::post(notify.url.as_str())
        .header(CONTENT_TYPE, "application/json")
        .header("idempotency-key", id.to_string());
    Ok(request.body(body.to_string().into())?)
}

/// The target or the source that it is about.
fn subject(pipeline: &Pipeline, news: &Notification) -> (Option<String>, Option<String>) {
    let name = news.subject.clone();
    match (&news.trouble, &news.kind) {
        (Some(trouble), _) => (trouble.target.clone(), trouble.source.clone()),
        (None, Kind::SubscriptionRepaired) => (None, Some(name)),
        (None, Kind::Trouble(_)) if pipeline.target(&name).is_none() => (None, Some(name)),
        (None, _) => (Some(name), None),
    }
}

fn strings(ids: &[i64]) -> Vec<String> {
    ids.iter().map(i64::to_string).collect()
}

fn summary(news: &Notification) -> String {
    let Notification {
        subject,
        reason,
        cause,
        count,
        ..
    } = news;
    let counted = |one, many| format!("{count} {}", if *count == 1 { one } else { many });
    let what = match &news.kind {
        Kind::DeadLettered => {
            format!(
                "{} at target {subject} ({reason})",
                counted("dead letter", "dead letters")
            )
        }
        Kind::Held => format!(
            "{} for approval at target {subject}",
            counted("delivery waits", "deliveries wait")
        ),
        Kind::SubscriptionRepaired => format!(
            "{} made again at source {subject}",
            counted("deleted subscription was", "deleted subscriptions were")
        ),
        // The previous release leaves no details.
        Kind::Trouble(kind) => match &news.trouble {
            Some(trouble) => trouble.text.clone(),
            None => format!("{kind} at {subject}"),
        },
    };
    // A line of its own could pass for the command.
    if cause.is_empty() {
        what
    } else {
        format!("{what}: {}", cause.replace(char::is_control, " "))
    }
}

fn arguments(pipeline: &Pipeline, news: &Notification) -> Result<String, shlex::QuoteError> {
    let subject = &news.subject;
    Ok(match &news.kind {
        // A replay to a target that has been removed would only fail again.
        Kind::DeadLettered if pipeline.target(subject).is_none() => {
            format!("dlq --target {subject}")
        }
        Kind::DeadLettered if news.count <= IDS_IN_A_COMMAND => {
            format!("dlq replay {}", strings(&news.ids).join(" "))
        }
        Kind::DeadLettered => {
            let since = news.first_at.strftime("%FT%TZ");
            let select = format!("dlq replay --target {subject} --since {since}");
            match fixed_text(&news.cause) {
                None => select,
                Some(piece) => format!("{select} --error-contains={}", shlex::try_quote(piece)?),
            }
        }
        Kind::Held => format!("held list --target {subject}"),
        Kind::SubscriptionRepaired => "audit".into(),
        Kind::Trouble(_) => {
            let command = news.trouble.as_ref().and_then(|it| it.command.clone());
            command.unwrap_or_else(|| "status".into())
        }
    })
}

/// Slack reads `<...>` as a link or a mention even where its markup is off.
fn slack(text: &str) -> Value {
    let text = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false})
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The JSON message about eleven dead letters.
    fn about(target: &str, cause: &str) -> Value {
        let manifest = r#"
apiVersion: hookline.dev/v1alpha1
kind: WebhookPipeline
metadata: {name: shop, namespace: shops, creationTimestamp: "2027-01-01T00:00:00Z"}
spec:
  sources: [{name: shopify, provider: Shopify, secretRefs: [{name: s, key: k}]}]
  targets: [{name: erp, url: "http://erp/"}]
  notify: {url: "http://chat/"}
---
{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: shops}, stringData: {k: made-up}}
"#;
        let pipeline = hookline_pipeline::manifest::load(manifest).unwrap();
        let news = serde_json::from_value(json!({
            "id": 1, "kind": "DeadLettered", "subject": target, "reason": "Rejected",
            "cause": cause, "count": 11, "ids": [], "event_ids": [],
            "first_at": "2027-01-01T03:02:11.9Z", "last_at": "2027-01-01T03:04:00Z", "attempts": 1,
        }));
        let request = request(
            &pipeline,
            pipeline.notify.as_ref().unwrap(),
            &news.unwrap(),
            &[],
        );
        serde_json::from_slice(request.unwrap().body()).unwrap()
    }

    #[test]
    fn a_command_from_a_cluster_names_its_pipeline() {
        assert_eq!(
            about("erp", "HTTP 422: # is not a known sku")["command"],
            "hookline dlq replay --target erp --since 2027-01-01T03:02:11Z \
             --error-contains='is not a known sku' -n shops -p shop"
        );
    }

    #[test]
    fn nothing_is_to_be_replayed_to_a_removed_target() {
        assert_eq!(
            about("old", "")["command"],
            "hookline dlq --target old -n shops -p shop"
        );
    }

    #[test]
    fn a_cause_adds_no_line_and_no_keystroke() {
        let message = about("erp", "no such key: a\n$ echo b\x03");
        for field in ["text", "command"] {
            assert!(
                !message[field].as_str().unwrap().contains(char::is_control),
                "{message}"
            );
        }
    }
}
