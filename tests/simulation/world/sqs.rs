//! An SQS queue that hands each message to the simulated target as a call of its own.

use axum::http::{HeaderMap, Request, StatusCode};
use bytes::Bytes;
use futures::future::{BoxFuture, try_join_all};
use hookline_tests::{Value, json};
use hookline_worker::{Failure, Reply};
use std::collections::BTreeMap;

type Replying = BoxFuture<'static, Result<Reply, Failure>>;

pub fn is_for_queue(request: &Request<Bytes>) -> bool {
    request.headers().contains_key("x-amz-target")
}

pub fn send(request: &Request<Bytes>, call: impl Fn(Request<Bytes>) -> Replying) -> Replying {
    let batch: Value = serde_json::from_slice(request.body()).unwrap();
    let entries = batch["Entries"].as_array().unwrap().clone();
    let calls = Vec::from_iter(entries.iter().map(|it| call(as_call(request, it))));
    Box::pin(async move {
        let (mut successful, mut failed) = (Vec::new(), Vec::new());
        for (entry, reply) in entries.iter().zip(try_join_all(calls).await?) {
            let id = &entry["Id"];
            match reply.status.as_u16() {
                200 => successful.push(json!({"Id": id, "MessageId": "m", "MD5OfMessageBody": ""})),
                422 => {
                    failed.push(json!({"Id": id, "Code": "MessageTooLong", "SenderFault": true}))
                }
                _ => failed.push(json!({"Id": id, "Code": "InternalError", "SenderFault": false})),
            }
        }
        let body = json!({"Successful": successful, "Failed": failed});
        Ok(Reply {
            status: StatusCode::OK,
            headers: HeaderMap::new(),
            body: body.to_string().into(),
            whole: true,
        })
    })
}

fn as_call(request: &Request<Bytes>, entry: &Value) -> Request<Bytes> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let attributes = entry["MessageAttributes"].as_object().unwrap();
    let others = text(&attributes["hookline-headers"]["StringValue"]);
    let mut headers: BTreeMap<String, String> = serde_json::from_str(&others).unwrap();
    for (name, attribute) in attributes {
        headers.insert(name.clone(), text(&attribute["StringValue"]));
    }
    let mut call = Request::post(request.uri());
    for (name, value) in headers {
        call = call.header(name, value);
    }
    call.body(text(&entry["MessageBody"]).into()).unwrap()
}
