use super::*;
use crate::{Failure, Reply, Simulator};
use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Request, StatusCode};
use jiff::Timestamp;
use std::sync::Mutex;

const ROLE: &str = "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>\
    <AccessKeyId>ROLEKEY</AccessKeyId><SecretAccessKey>made-up</SecretAccessKey>\
    <SessionToken>session</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration>\
    </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>";

/// Stands for the whole network, so that no connection is opened.
#[derive(Default)]
struct Aws(Mutex<Vec<Request<Bytes>>>);

impl Simulator for Aws {
    fn send(&self, request: Request<Bytes>) -> BoxFuture<'static, Result<Reply, Failure>> {
        let is_for_sts = request.uri().host().unwrap().starts_with("sts.");
        self.0.lock().unwrap().push(request);
        Box::pin(std::future::ready(Ok(Reply {
            status: StatusCode::OK,
            headers: Default::default(),
            body: if is_for_sts { ROLE } else { "{}" }.into(),
            whole: true,
        })))
    }

    fn now(&self) -> Timestamp {
        unreachable!("only a worker asks")
    }

    fn random(&self) -> f64 {
        unreachable!("only a worker asks")
    }

    fn spawn(&self, _: BoxFuture<'static, ()>) {
        unreachable!("only a worker asks")
    }

    fn spend_on_rules(&self, _: i64, _: bool) -> BoxFuture<'static, ()> {
        unreachable!("only a worker asks")
    }
}

fn client(variables: Variables) -> (Arc<Aws>, Result<aws_sdk_sqs::Client, &'static str>) {
    #[allow(deprecated, reason = "no connection is opened")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let queue = Sqs {
        queue_url: "https://sqs.example/1/orders".parse().unwrap(),
        region: "eu-west-1".into(),
        is_fifo: false,
        keys: None,
        headers: Vec::new(),
    };
    let aws = Arc::new(Aws::default());
    let client = Network::simulated(aws.clone()).sqs_in(variables, &queue, None);
    (aws, client)
}

#[tokio::test]
async fn keys_in_the_environment_are_no_identity() {
    let has_key = |name: &str| name.contains("ACCESS_KEY").then(|| "made-up".into());
    assert_eq!(client(has_key).1.err(), Some(NO_IDENTITY));
}

#[tokio::test]
async fn a_web_identity_is_traded_once_for_the_keys_that_sign() {
    let (aws, client) = client(|name| match name {
        "AWS_ROLE_ARN" => Some("arn:aws:iam::1:role/orders".into()),
        // Any text will do for a token.
        "AWS_WEB_IDENTITY_TOKEN_FILE" => Some("Cargo.toml".into()),
        _ => None,
    });
    let client = client.unwrap();
    for _ in 0..2 {
        client.list_queues().send().await.unwrap();
    }

    let requests = aws.0.lock().unwrap();
    let [trade, _, call] = &requests[..] else {
        panic!("{} requests", requests.len());
    };
    assert_eq!(trade.uri(), "https://sts.eu-west-1.amazonaws.com/");
    assert!(String::from_utf8_lossy(trade.body()).contains("hookline-worker"));
    let signature = call.headers()["authorization"].to_str().unwrap();
    assert!(signature.contains("Credential=ROLEKEY/") && signature.contains("/eu-west-1/sqs/"));
}
