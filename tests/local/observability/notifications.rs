//! What `notify` is told.

use hookline_tests::*;
use std::{collections::BTreeMap, process::Command};

async fn notifying(chat: &Target, format: &str, mut spec: Value) -> Pipeline {
    spec["notify"] = json!({"url": chat.url(), "format": format});
    Pipeline::new(spec).await
}

async fn quoting_responses(chat: &Target, format: &str, mut spec: Value) -> Pipeline {
    spec["notify"] = json!({"url": chat.url(), "format": format, "includeResponseText": true});
    Pipeline::new(spec).await
}

/// Waits for `count` messages and an empty outbox, and asserts that there were no more.
async fn told(chat: &Target, pipeline: &Pipeline, count: usize) -> Vec<Value> {
    chat.wait_for_successes(count).await;
    pipeline
        .until_count("notification WHERE sent_at IS NULL", 0)
        .await;
    let messages: Vec<_> = chat.successes().iter().map(Call::json).collect();
    assert_eq!(messages.len(), count, "{messages:#?}");
    messages
}

/// Gives a message's command to a shell, as someone who pastes it would.
async fn paste(hookline: &Hookline, message: &Value) -> Value {
    let script = format!(
        r#"hookline() {{ "$0" "$@" -y -o json --admin-url {}; }}; {}"#,
        hookline.url("admin"),
        message["command"].as_str().unwrap()
    );
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &script])
        .arg(binary())
        .env("HOOKLINE_ADMIN_TOKEN", ADMIN_TOKEN);
    Output::of(shell).await.json()
}

#[tokio::test]
async fn a_storm_becomes_one_message_per_cause_whose_command_repairs_it() {
    const AWKWARD: &str = r#"can't find "$(echo sku)" or `echo *`; \ try again"#;
    let erp = Target::answering(|call| match call.order() {
        id @ ..=120 => Reply::status(422).body(format!("order {id}: {AWKWARD}")),
        ..=140 => Reply::status(422).body("no address"),
        _ => Reply::status(400),
    })
    .await;
    let chat = Target::start().await;
    let pipeline = quoting_responses(&chat, "Json", erp.spec(json!({}))).await;
    let (receiver, _) = pipeline.fleet(0).await;
    receiver.accept_orders(1..=142).await;
    // With no leader nothing is sent, however long the storm takes on this machine.
    pipeline
        .execute("UPDATE leader SET (worker, drainer, until) = (0, 0, 'infinity')")
        .await;
    let _workers = tokio::join!(pipeline.worker(), pipeline.worker());
    pipeline.settled().await;
    pipeline.end_leases().await;

    let mut messages = told(&chat, &pipeline, 3).await;
    messages.sort_by_key(|message| message["count"].as_u64());
    assert_eq!(
        messages[2]["cause"],
        format!("HTTP 422: order #: {AWKWARD}")
    );
    erp.answer(|_| 200);
    for (message, count) in messages.iter().zip([2, 20, 120]).rev() {
        let fields = ["type", "pipeline", "target", "reason", "count"].map(|name| &message[name]);
        assert_eq!(
            json!(fields),
            json!(["DeadLettered", pipeline.name, "erp", "Rejected", count])
        );
        assert_eq!(paste(&receiver, message).await["succeeded"], count);
    }
}

#[tokio::test]
async fn errors_that_all_differ_make_a_bounded_number_of_messages() {
    let name = |call: &Call| "a".repeat(call.order() as usize);
    let erp = Target::answering(move |call| Reply::status(422).body(name(call))).await;
    let chat = Target::answering(|_| 503).await;
    let pipeline = quoting_responses(&chat, "Json", erp.spec(json!({}))).await;
    let hookline = pipeline.dev().await;
    hookline.accept_orders(1..=60).await;
    pipeline.settled().await;
    let outbox = "SELECT count(DISTINCT cause) AS causes, sum(count) AS events FROM notification";
    assert_eq!(
        pipeline.rows(outbox).await,
        [json!({"causes": 21, "events": 60})]
    );
}

#[tokio::test]
async fn a_message_outlasts_refusals_and_a_crash_and_keeps_its_id() {
    let erp = Target::answering(|_| 422).await;
    let chat = Target::answering(|_| Reply::status(429).header("retry-after", "2")).await;
    let pipeline = notifying(&chat, "Json", erp.spec(json!({}))).await;
    let first = pipeline.dev().await;
    first.accept_orders([1]).await;
    first.wait_for_logs("notification.failed", 2).await;
    let postponed = "notification WHERE retry_at < now() + interval '5 s'";
    eventually("it is postponed", async || {
        pipeline.count(postponed).await == 1
    })
    .await;
    first.kill().await;
    pipeline.end_leases().await;

    chat.answer(|_| 200);
    let _second = pipeline.dev().await;
    let message = told(&chat, &pipeline, 1).await.remove(0);
    let calls = chat.calls();
    assert!(calls[1].at - calls[0].at >= seconds(2));
    for call in calls {
        assert_eq!(call.json(), message);
        assert_eq!(call.header("idempotency-key"), message["id"]);
    }
}

#[tokio::test]
async fn what_came_before_notify_is_told_only_when_it_fails_again() {
    let (erp, chat) = (Target::answering(|_| 422).await, Target::start().await);
    let mut pipeline = Pipeline::to(&erp, json!({})).await;
    let hookline = pipeline.dev().await;
    hookline.accept_orders(1..=3).await;
    pipeline.settled().await;
    assert_eq!(pipeline.count("notification").await, 0);

    pipeline.edit(|spec| spec["notify"] = json!({"url": chat.url()}));
    eventually("notify is on", async || {
        pipeline.count("notifier WHERE enabled").await == 1
    })
    .await;
    hookline.cli(&["dlq", "replay", "-y"]).await.failure();
    let message = told(&chat, &pipeline, 1).await.remove(0);
    assert_eq!(
        message["eventIds"],
        json!([erp.calls()[3].header("hookline-event-id")])
    );
}

#[tokio::test]
async fn holds_breakers_budgets_signatures_and_silence_are_each_told_once() {
    let (erp, down) = (Target::start().await, Target::answering(|_| 503).await);
    let chat = Target::start().await;
    let source = |name| json!({"name": name, "provider": "Shopify", "secretRefs": [{"name": "shopify", "key": "secret"}]});
    let mut quiet = source("quiet");
    quiet["expectEventsWithin"] = json!("3s");
    let spec = json!({
        "sources": [source("shopify"), quiet],
        "targets": [
            {"name": "careful", "url": erp.url(), "holdIf": "true"},
            {"name": "thrifty", "url": erp.url(), "budget": {"cost": "1", "limit": "1", "per": "1h"}},
            {"name": "down", "url": down.url(), "circuitBreaker": {"failures": 2, "cooldown": "1s"}},
        ],
    });
    let pipeline = notifying(&chat, "Json", spec).await;
    let hookline = pipeline.dev().await;
    hookline.accept_orders(1..=3).await;
    for id in 0..6 {
        assert_eq!(
            hookline
                .send(&Webhook::order(id).signed_with("wrong"))
                .await,
            401
        );
    }

    // The troubles outlast several looks and probes while these are sent.
    let messages = told(&chat, &pipeline, 5).await;
    let seen: BTreeMap<_, _> = messages
        .iter()
        .map(|it| {
            (
                it["type"].as_str().unwrap(),
                [&it["target"], &it["source"], &it["count"]],
            )
        })
        .collect();
    let expected = json!({
        "Held": ["careful", null, 3], "BudgetExhausted": ["thrifty", null, 1], "BreakerOpen": ["down", null, 1],
        "SignaturesFailing": [null, "shopify", 1], "SourceSilent": [null, "quiet", 1],
    });
    assert_eq!(json!(seen), expected);
}

#[tokio::test]
async fn an_outage_and_a_vanished_subscription_are_told_and_so_are_their_ends() {
    let (erp, chat) = (Target::answering(|_| 503).await, Target::start().await);
    let mut spec = erp.spec(json!({"circuitBreaker": {"failures": 2, "cooldown": "1s"}}));
    let key = json!({"name": "shopify", "key": "secret"});
    spec["sources"] = json!([{
        "name": "shopify", "provider": "Shopify", "secretRefs": [key], "accounts": [SHOP],
        "api": {"url": erp.url(), "tokenFrom": {"secretKeyRef": key}},
    }]);
    let pipeline = notifying(&chat, "Json", spec).await;
    let hookline = pipeline.dev().await;
    let backfill_misses = async |topics: &str| {
        let run = format!(
            "INSERT INTO backfill_run (source, scheduled, finished_at, missing_subscriptions)
             VALUES ('shopify', true, now(), '{{{topics}}}')"
        );
        pipeline.execute(&run).await;
    };
    let gist = |messages: &[Value]| {
        let fields = |it: &Value| json!([it["type"], it["reason"], it["target"], it["source"]]);
        let mut gist = Vec::from_iter(messages.iter().map(fields));
        gist.sort_by_key(Value::to_string);
        json!(gist)
    };
    hookline.accept_orders(1..=3).await;
    backfill_misses("orders/paid").await;
    let expected = json!([
        ["BreakerOpen", null, "erp", null],
        ["SubscriptionMissing", null, null, "shopify"],
    ]);
    assert_eq!(gist(&told(&chat, &pipeline, 2).await), expected);

    erp.answer(|_| 200);
    backfill_misses("").await;
    let expected = json!([
        ["Recovered", "BreakerOpen", "erp", null],
        ["Recovered", "SubscriptionMissing", null, "shopify"],
    ]);
    assert_eq!(gist(&told(&chat, &pipeline, 4).await[2..]), expected);
}

#[tokio::test]
async fn no_text_of_a_response_leaves_by_default_and_the_command_still_repairs() {
    let erp = Target::answering(|_| Reply::status(422).body("Jane Roe, 12 Elm Street")).await;
    let chat = Target::start().await;
    let pipeline = notifying(&chat, "Json", erp.spec(json!({}))).await;
    let (receiver, _) = pipeline.fleet(0).await;
    receiver.accept_orders(1..=12).await;
    let _worker = pipeline.worker().await;

    let message = told(&chat, &pipeline, 1).await.remove(0);
    assert_eq!(message["cause"], "HTTP 422");
    for word in ["Jane", "Elm"] {
        assert!(!message.to_string().contains(word), "{message}");
    }
    erp.answer(|_| 200);
    assert_eq!(paste(&receiver, &message).await["succeeded"], 12);
}

#[tokio::test]
async fn a_response_cannot_mention_or_link_in_slack() {
    let body = "<!channel> *urgent* & <https://example.com|sign in>";
    let erp = Target::answering(move |_| Reply::status(422).body(body)).await;
    let chat = Target::start().await;
    let pipeline = quoting_responses(&chat, "Slack", erp.spec(json!({}))).await;
    let hookline = pipeline.dev().await;
    let start = std::time::Instant::now();
    hookline.accept_orders([1]).await;

    let message = told(&chat, &pipeline, 1).await.remove(0);
    assert!(
        chat.calls()[0].at - start >= seconds(5),
        "it did not wait for more of its kind"
    );
    let name = &pipeline.name;
    let text = format!(
        "default/{name}: 1 dead letter at target erp (Rejected): HTTP 422: &lt;!channel&gt; *urgent* &amp; \
         &lt;https://example.com|sign in&gt;. About order 1\n$ hookline dlq replay 1"
    );
    assert_eq!(
        (&message["text"], &message["mrkdwn"]),
        (&json!(text), &json!(false))
    );
}
