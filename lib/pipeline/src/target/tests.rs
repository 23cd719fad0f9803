mod batches;
mod formats;
mod items;
mod queues;

use serde_json::{Value, json};

use super::*;
use crate::testing::{from, load, with_event};

fn plan(target: Value, body: impl ToString) -> Result<Call, String> {
    match with_event(body.to_string(), |event| {
        load(json!({}), target).targets[0].plan(event)
    }) {
        Plan::Send(call) => Ok(call),
        Plan::Skip(reason) => Err(format!("skipped by {reason}")),
        Plan::Fail(error) => Err(error.to_string()),
        Plan::Split(items) => Err(format!("split into {}", items.join(" "))),
    }
}

fn address(call: &Call) -> String {
    match &call.address {
        Address::Http(_, url) => url.to_string(),
        queue => {
            let parts = queue.queue_parts().into_iter().filter_map(|(_, it)| it);
            Vec::from_iter(parts).join(" ")
        }
    }
}

#[test]
fn bytes_stay_bytes_unless_transformed() {
    let call = plan(json!({"filter": "topic == 'orders/paid'"}), "<order/> \0").unwrap();
    assert_eq!(
        (&call.body[..], call.content_type.unwrap()),
        (&b"<order/> \0"[..], "text/plain".parse().unwrap())
    );
    let call = plan(
        json!({"transform": "{'ref': body.id}", "method": "PUT"}),
        r#"{"id": 1}"#,
    )
    .unwrap();
    assert_eq!(
        (&call.body[..], call.address.method()),
        (&br#"{"ref":1}"#[..], "PUT")
    );
    assert_eq!(call.content_type.unwrap(), "application/json");
}

#[test]
fn a_filter_skips_before_any_other_rule_can_fail() {
    let outcome = |body| {
        plan(
            json!({"filter": "body.paid", "transform": "body.absent"}),
            body,
        )
        .err()
        .unwrap()
    };
    assert_eq!(outcome(json!({"paid": false})), "skipped by filter");
    assert_eq!(
        outcome(json!({"paid": true})),
        "transform: no such key: absent"
    );
    assert_eq!(
        outcome(json!({"paid": "yes"})),
        "filter: gave string, not true or false"
    );
}

#[test]
fn a_path_stays_beneath_the_url() {
    let url = |path: &Value| {
        plan(
            json!({"url": "http://erp/v1/?k=1", "path": "body.path"}),
            json!({"path": path}),
        )
        .map(|call| address(&call))
    };
    let cases = [
        (json!(12), "12"),
        (json!("/orders/12/"), "orders/12/"),
        (json!("a?b#c é%2e\r\n"), "a%3Fb%23c%20%C3%A9%252e%0D%0A"),
        (json!("@other.example"), "%40other.example"),
        (json!(["sku", "a/b", 1]), "sku/a%2Fb/1"),
    ];
    for (path, expected) in cases {
        assert_eq!(url(&path), Ok(format!("http://erp/v1/{expected}?k=1")));
    }
    for path in [
        json!(".."),
        json!("a/./b"),
        json!("a\\..\\b"),
        json!(["../b"]),
        json!("//other.example"),
        json!(""),
        json!(["a", ""]),
        json!([]),
        json!(null),
        json!("a".repeat(3000)),
    ] {
        assert!(url(&path).unwrap_err().starts_with("path: "), "{path}");
    }
}

#[test]
fn a_key_that_a_header_cannot_carry_fails() {
    let key = |key: Value| {
        plan(json!({"idempotencyKey": "body.key"}), json!({"key": key}))
            .map(|call| call.idempotency_key.unwrap())
    };
    assert_eq!(key(json!(u64::MAX)).unwrap(), "18446744073709551615");
    assert_eq!(
        key(json!("Müller 1")).unwrap().as_bytes(),
        "Müller 1".as_bytes()
    );
    for bad in [
        json!("a\r\nX-Extra: 1"),
        json!("a "),
        json!(""),
        json!(null),
        json!("a".repeat(256)),
    ] {
        assert!(key(bad).unwrap_err().starts_with("idempotencyKey: "));
    }
}

#[test]
fn the_fingerprint_sees_only_the_listed_values() {
    let fingerprint = |body| {
        plan(json!({"onlyIfChanged": ["body.a", "body.?b"]}), body)
            .unwrap()
            .fingerprint
            .unwrap()
    };
    assert_eq!(
        fingerprint(r#"{"a": {"x": 1, "y": 2}, "c": 1}"#),
        fingerprint(r#"{"c": 2, "b": null, "a": {"y": 2, "x": 1}}"#)
    );
    assert_ne!(
        fingerprint(r#"{"a": 1, "b": 23}"#),
        fingerprint(r#"{"a": 12, "b": 3}"#)
    );
}

#[test]
fn a_doubtful_cost_is_held() {
    let target = json!({"budget": {"cost": "body.cost", "limit": "500.00", "per": "24h"}, "holdIf": "has(body.risky)"});
    let judged = |body| {
        let call = plan(target.clone(), body).unwrap();
        format!(
            "{:?} {}",
            call.cost,
            call.hold.map(|hold| hold.to_string()).unwrap_or_default()
        )
    };
    assert_eq!(judged(json!({"cost": "500.00"})), "Some(500.00) ");
    assert_eq!(
        judged(json!({"cost": 19.99, "risky": 1})),
        "Some(19.99) holdIf is true"
    );
    assert_eq!(
        judged(json!({"cost": "500.01"})),
        "Some(500.01) the cost, 500.01, is above the budget's whole limit"
    );
    assert_eq!(
        judged(json!({"cost": -1})),
        "None the cost, -1, is negative"
    );
    assert_eq!(
        judged(json!({"cost": "free"})),
        "None the cost is unknown: budget.cost: gave no amount"
    );
    assert_eq!(
        judged(json!({})),
        "None the cost is unknown: budget.cost: no such key: cost"
    );
}

#[test]
fn the_entity_comes_from_the_same_reading_of_the_body() {
    let pipeline = load(
        json!({"entity": {"key": "body.sku"}}),
        json!({"filter": "body.id > 1"}),
    );
    let (plan, entity) = with_event(r#"{"id": 2, "sku": "MUG"}"#, |event| {
        pipeline.targets[0].plan_with_entity(event, &pipeline.sources[0])
    });
    assert!(matches!(plan, Plan::Send(_)));
    assert_eq!(entity.unwrap().key, "MUG");
}

#[test]
fn the_token_request_carries_the_credentials_in_one_place() {
    let request = |style| {
        let oauth2 = json!({"tokenUrl": "https://id/token", "clientId": "a:b", "clientSecretFrom": from("secret"), "scopes": ["x", "y"], "clientAuthentication": style});
        let target = load(json!({}), json!({"oauth2": oauth2})).targets.remove(0);
        let Destination::Http(http) = target.destination else {
            panic!("it has a URL");
        };
        http.oauth2.unwrap()
    };
    let (basic, form) = (request("Basic"), request("Form"));
    assert_eq!(basic.headers["authorization"], "Basic YSUzQWI6aHVzaC1odXNo");
    assert_eq!(
        basic.form.expose(),
        "grant_type=client_credentials&scope=x+y"
    );
    assert!(
        form.form
            .expose()
            .ends_with("&client_id=a%3Ab&client_secret=hush-hush")
            && !form.headers.contains_key("authorization")
    );
    assert!(
        !format!("{basic:?} {form:?}").contains("hush") && !format!("{basic:?}").contains("YSUz")
    );
}

#[test]
fn configured_headers_may_hold_any_text_and_stay_out_of_debug_output() {
    let headers = json!([{"name": "X-Shop", "value": "Café"}, {"name": "X-Key", "valueFrom": from("secret")}]);
    let headers = load(json!({}), json!({"headers": headers}))
        .targets
        .remove(0)
        .headers;
    assert_eq!(
        [&headers["x-shop"], &headers["x-key"]].map(HeaderValue::as_bytes),
        ["Café", "hush-hush"].map(str::as_bytes)
    );
    assert!(!format!("{headers:?}").contains("hush"));
}
