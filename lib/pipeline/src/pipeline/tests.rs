use serde_json::Value;

use super::*;
use crate::testing::{from, key, load, spec, try_load};
use crate::{AnswerClass, secret_refs};

#[test]
fn defaults_are_the_documented_ones() {
    let pipeline = load(json!({}), json!({}));
    let (source, target) = (&pipeline.sources[0], &pipeline.targets[0]);
    assert_eq!(
        (&*pipeline.namespace, pipeline.worker_concurrency),
        ("default", 32)
    );
    assert_eq!(
        [pipeline.retention.events, pipeline.retention.dedup],
        [14 * 24, 35 * 24].map(Duration::from_hours)
    );
    assert_eq!(
        (&*source.path, source.max_body_size),
        ("/webhooks/shopify", 25 << 20)
    );
    assert_eq!(
        (
            target.timeout.as_secs(),
            target.retry.max_attempts,
            target.max_concurrency
        ),
        (30, 20, 256)
    );
    assert_eq!(target.breaker.map(|breaker| breaker.failures), Some(5));
    assert!(!target.has_rules());
}

#[test]
fn statuses_have_their_usual_meaning_unless_listed() {
    let pipeline = load(
        json!({}),
        json!({"responses": {"success": [409], "retry": [404], "permanent": [501]}}),
    );
    let classify = |status| pipeline.targets[0].responses.classify(status);
    assert_eq!([200, 204, 409].map(classify), [AnswerClass::Success; 3]);
    assert_eq!(
        [404, 408, 425, 429, 500, 503].map(classify),
        [AnswerClass::Retry; 6]
    );
    assert_eq!([401, 403].map(classify), [AnswerClass::Denied; 2]);
    assert_eq!([301, 400, 501].map(classify), [AnswerClass::Permanent; 3]);
}

#[test]
fn the_longest_path_wins_and_the_rest_is_the_suffix() {
    let source = |name, path| json!({"name": name, "path": path, "provider": "Shopify", "secretRefs": [key("secret")]});
    let pipeline =
        try_load(json!({"sources": [source("all", "/webhooks/"), source("one", "/webhooks/one")]}))
            .unwrap();
    let at = |path| {
        pipeline
            .source_at(path)
            .map(|(source, suffix)| (&*source.name, suffix))
    };
    assert_eq!(at("/webhooks/one"), Some(("one", "")));
    assert_eq!(
        at("/webhooks/one/orders/create/"),
        Some(("one", "orders/create"))
    );
    assert_eq!(at("/webhooks/only"), Some(("all", "only")));
    assert_eq!([at("/webhooksx"), at("/")], [None; 2]);
    assert_eq!(
        load(json!({"path": "/"}), json!({}))
            .source_at("/a/b")
            .unwrap()
            .1,
        "a/b"
    );
}

#[track_caller]
fn refuses(spec: Value, expected: &str) {
    let errors = try_load(spec).unwrap_err();
    let text = errors.to_string();
    assert!(
        errors.0.len() == 1 && text.contains(expected) && !text.contains("hush"),
        "expected {expected}, got {text}"
    );
}

#[test]
fn each_mistake_in_a_source_is_one_error() {
    let api = json!({"url": "https://shop", "tokenFrom": from("secret")});
    let orders = json!([{"name": "orders", "topic": "orders/updated"}]);
    let cases = [
        (
            json!({"maxBodySize": "33Mi"}),
            "spec.sources[0].maxBodySize: must be from 1 byte to 32Mi",
        ),
        (
            json!({"maxBodySize": "25MB"}),
            "maxBodySize: \"25MB\" is not a size",
        ),
        (
            json!({"path": "/a/../b"}),
            "path: must not have empty or dot segments",
        ),
        (json!({"secretRefs": []}), "secretRefs: must not be empty"),
        (
            json!({"secretRefs": [key("blank")]}),
            "secretRefs[0]: key \"blank\" of Secret \"keys\" is empty",
        ),
        (
            json!({"provider": "StandardWebhooks"}),
            "secretRefs[0]: the secret must be base64",
        ),
        (
            json!({"provider": "Custom"}),
            "spec.sources[0]: set custom if",
        ),
        (
            json!({"provider": "Custom", "custom": {"header": "x", "signedContent": "x"}}),
            "custom.signedContent: must contain {body}",
        ),
        (json!({"signatureScheme": "Legacy"}), "only Recharge"),
        (
            json!({"entity": {"key": "bdy.id"}}),
            "entity.key: unknown variable bdy; did you mean body?",
        ),
        (
            json!({"provider": "Slack", "api": api}),
            "api: is for Shopify, Recharge, Stripe and GitHub only",
        ),
        (
            json!({"api": {"url": "https://shop", "tokenFrom": from("lines")}}),
            "api.tokenFrom: the token must be printable",
        ),
        (
            json!({"backfill": {"resources": orders}}),
            "backfill needs api",
        ),
        (
            json!({"api": api, "backfill": {"resources": [{"name": "orders", "topic": "orders/edited"}]}}),
            "resources[0].topic: must be left out, or be one that a record can prove: orders/create,",
        ),
        (
            json!({"api": api, "backfill": {"resources": [{"name": "charges", "topic": "a"}]}}),
            "must be one of orders",
        ),
        (
            json!({"api": api, "backfill": {"resources": orders, "timeZone": "Mars/Base"}}),
            "backfill.timeZone: must be an IANA",
        ),
        (
            json!({"api": api, "backfill": {"resources": orders, "schedule": "daily"}}),
            "schedule: must be five cron fields",
        ),
    ];
    cases
        .into_iter()
        .for_each(|(source, expected)| refuses(spec(source, json!({})), expected));
}

#[test]
fn each_mistake_in_a_target_is_one_error() {
    let header = |name| json!({"headers": [{"name": name, "value": "1"}]});
    let cases = [
        (
            json!({"name": "ERP"}),
            "spec.targets[0].name: must be lower-case",
        ),
        (
            json!({"url": null}),
            "spec.targets[0]: set exactly one of url, urlFrom, nats, kafka and sqs",
        ),
        (
            json!({"url": "erp/orders"}),
            "url: must be a URL that starts with",
        ),
        (
            json!({"url": "http://me:hush@erp"}),
            "url: must not hold a user or password",
        ),
        (
            json!({"url": "http://169.254.0.1/"}),
            "url: link-local addresses are refused",
        ),
        (
            json!({"url": null, "urlFrom": from("secret")}),
            "urlFrom: is not a URL",
        ),
        (
            json!({"sources": ["shopfy"]}),
            "sources[0]: there is no source \"shopfy\"; did you mean shopify?",
        ),
        (json!({"timeout": "0s"}), "timeout: must be at least 1ms"),
        (json!({"timeout": "1h"}), "timeout: must be at most 10m"),
        (
            json!({"retry": {"maxAge": "3 days"}}),
            "retry.maxAge: must be a duration",
        ),
        (
            json!({"responses": {"success": [409], "retry": [409]}}),
            "responses.retry: 409 is in another list",
        ),
        (
            json!({"payload": "Current"}),
            "payload: Current needs an api on source \"shopify\"",
        ),
        (
            json!({"budget": {"cost": "1", "limit": "1,000", "per": "1h"}}),
            "budget.limit: must be an amount",
        ),
        (
            json!({"onlyIfChanged": ["body.a", "body.("]}),
            "onlyIfChanged[1]: is not valid CEL, at line 1",
        ),
        (
            json!({"url": "https://erp", "tls": {"caFrom": from("secret")}}),
            "tls.caFrom: must hold PEM certificates",
        ),
        (json!({"tls": {}}), "tls: needs an https:// URL"),
        (
            json!({"headers": [{"name": "a", "valueFrom": from("lines")}]}),
            "headers[0].valueFrom: must not hold line breaks",
        ),
        (
            json!({"headers": [{"name": "a", "value": "1"}, {"name": "A", "value": "2"}]}),
            "headers[1].name: A is used twice",
        ),
        (
            header("a\r\nb"),
            "headers[0].name: must be an HTTP header name",
        ),
        (header("Content-Length"), "it frames the request"),
        (header("Hookline-Topic"), "Hookline sets it"),
    ];
    cases
        .into_iter()
        .for_each(|(target, expected)| refuses(spec(json!({}), target), expected));
}

#[test]
fn the_rules_of_the_whole_spec_hold() {
    let with = |field: &str, value| {
        let mut spec = spec(json!({}), json!({}));
        spec[field] = value;
        spec
    };
    let targets = |names: Vec<String>| {
        with(
            "targets",
            names
                .iter()
                .map(|name| json!({"name": name, "url": "http://a"}))
                .collect(),
        )
    };
    refuses(
        targets(vec!["a".into(), "a".into()]),
        "spec.targets[1].name: \"a\" is used twice",
    );
    refuses(
        targets((0..65).map(|n| format!("t{n}")).collect()),
        "spec.targets: must have at most 64 items",
    );
    refuses(
        with("worker", json!({"autoscaling": {"minReplicas": 11}})),
        "minReplicas must not exceed maxReplicas",
    );
    refuses(
        with(
            "worker",
            json!({"podTemplate": {"serviceAccountName": "root"}}),
        ),
        "serviceAccountName: unknown field",
    );
    refuses(
        with(
            "receiver",
            json!({"podTemplate": {"env": [{"name": "LD_PRELOAD", "value": "x"}]}}),
        ),
        "must be RUST_LOG or",
    );
    refuses(
        with("receiver", json!({"resources": {"limit": {}}})),
        "did you mean limits?",
    );
    refuses(
        with("expose", json!({"host": "a.example"})),
        "exactly one of ingress and httpRoute",
    );
    try_load(with(
        "receiver",
        json!({"resources": {"limits": {"cpu": 1, "memory": "1Gi"}, "requests": {"cpu": 0.5}}}),
    ))
    .unwrap();
}

#[test]
fn one_run_finds_every_error() {
    let errors = try_load(spec(
        json!({"secretRefs": [key("absent")]}),
        json!({"url": "http://", "filter": "x", "timeout": "1"}),
    ));
    let mut fields: Vec<_> = errors
        .unwrap_err()
        .0
        .into_iter()
        .map(|error| error.field)
        .collect();
    fields.sort();
    assert_eq!(
        fields,
        [
            "spec.sources[0].secretRefs[0]",
            "spec.targets[0].filter",
            "spec.targets[0].timeout",
            "spec.targets[0].url"
        ]
    );
}

#[test]
fn the_references_are_those_that_compiling_reads() {
    let oauth2 =
        json!({"tokenUrl": "https://a", "clientIdFrom": from("c"), "clientSecretFrom": from("d")});
    let mut spec = spec(
        json!({}),
        json!({"headers": [{"name": "a", "valueFrom": from("a")}], "signingSecretRefs": [key("b")], "oauth2": oauth2}),
    );
    (spec["notify"], spec["storage"]) = (
        json!({"urlFrom": from("e")}),
        json!({"postgres": {"urlFrom": from("operator")}}),
    );
    let keys: Vec<_> = secret_refs(&serde_json::from_value(spec).unwrap())
        .into_iter()
        .map(|found| found.key)
        .collect();
    assert_eq!(keys, ["a", "b", "c", "d", "e", "secret"]);
}
