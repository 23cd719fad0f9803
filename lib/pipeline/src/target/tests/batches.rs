//! `batch`.

use super::*;
use crate::testing::{spec, try_load};

#[test]
fn only_json_becomes_an_element() {
    let element = |body| plan(json!({"batch": {}}), body).map(|call| call.body);
    assert_eq!(element(r#"{ "id": 1.0 }"#).unwrap(), r#"{ "id": 1.0 }"#);
    assert_eq!(element("a=1&b=%22").unwrap(), r#"{"a":"1","b":"\""}"#);
    for broken in [r#"{"id":1},{"id":2}"#, "<a/>"] {
        assert!(element(broken).unwrap_err().starts_with("batch: "));
    }
}

#[test]
fn a_transform_has_the_key_that_the_rule_gives() {
    let target = json!({"idempotencyKey": "'PO-' + body.n", "transform": "[idempotencyKey]"});
    let call = plan(target, json!({"n": "7"})).unwrap();
    assert_eq!(call.body, r#"["PO-7"]"#);
}

#[test]
fn what_cannot_go_in_an_array_is_refused() {
    for (mut target, reason) in [
        (json!({"bodyFormat": "Form"}), "sends a JSON array"),
        (json!({"contentType": "application/xml"}), "is XML"),
        (json!({"contentType": "application/x-ndjson"}), "not lines"),
        (json!({"forwardSignature": true}), "provider's own requests"),
        (json!({"payload": "Current"}), "a retry must repeat"),
        (json!({"batch": {"maxSize": "17Mi"}}), "1 byte to 16Mi"),
        (json!({"batch": {"maxWait": "2h"}}), "at most 1h"),
    ] {
        target["batch"]["maxEvents"] = json!(10);
        let error = try_load(spec(json!({}), target)).err().unwrap().to_string();
        assert!(error.contains(reason), "{error}");
    }
}
