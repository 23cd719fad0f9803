//! Logging in to NATS by signing its challenge.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use nkeys::KeyPair;

use super::*;

/// What a call says after logging in, since these servers have no stream.
const LOGGED_IN: &str = "no stream takes the subject";

/// The errors of one target that has the right secret in `field`, and of one that has a wrong one.
async fn errors(nats: &Nats, field: &str, right: &str, wrong: &str) -> [String; 2] {
    let targets = ["right", "wrong"].map(|name| {
        let mut target = queues::without_retries();
        let from = json!({"secretKeyRef": {"name": "bus", "key": name}});
        target["name"] = name.into();
        target["nats"] = json!({"url": nats.url(), "subject": "'a'", field: from});
        target
    });
    let pipeline = Pipeline::new(json!({"targets": targets})).await;
    let pipeline = pipeline
        .with_secret("bus", "right", right)
        .with_secret("bus", "wrong", wrong);
    let hookline = pipeline.dev().await;
    hookline.accept(&Webhook::order(1)).await;
    pipeline.settled().await;
    [
        queues::first_error(&hookline, "1", "right").await,
        queues::first_error(&hookline, "1", "wrong").await,
    ]
}

fn token(issuer: &KeyPair, subject: &KeyPair, mut nats: Value) -> String {
    nats["version"] = 2.into();
    let head = json!({"typ": "JWT", "alg": "ed25519-nkey"});
    let claims =
        json!({"iat": 1, "iss": issuer.public_key(), "sub": subject.public_key(), "nats": nats});
    let parts = [head, claims].map(|it| BASE64_URL_SAFE_NO_PAD.encode(it.to_string()));
    let signed = parts.join(".");
    let signature = issuer.sign(signed.as_bytes()).unwrap();
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature))
}

fn credentials(account: &KeyPair) -> String {
    let user = KeyPair::new_user();
    let limits = json!({"type": "user", "subs": -1, "data": -1, "payload": -1});
    format!(
        "-----BEGIN NATS USER JWT-----\n{}\n------END NATS USER JWT------\n\n\
         -----BEGIN USER NKEY SEED-----\n{}\n------END USER NKEY SEED------\n",
        token(account, &user, limits),
        user.seed().unwrap()
    )
}

#[tokio::test]
async fn by_an_nkey() {
    let (user, stranger) = (KeyPair::new_user(), KeyPair::new_user());
    let users = format!(
        "authorization {{ users: [{{nkey: {}}}] }}",
        user.public_key()
    );
    let nats = Nats::start_with(&users).await;
    let seeds = [user, stranger].map(|it| it.seed().unwrap());
    let [right, wrong] = errors(&nats, "nkeyFrom", &seeds[0], &seeds[1]).await;
    assert_eq!(right, LOGGED_IN);
    assert!(wrong.contains("authorization violation"), "{wrong}");
}

#[tokio::test]
async fn by_a_creds_file() {
    let operator = KeyPair::new_operator();
    let [system, account, stranger] = [(); 3].map(|()| KeyPair::new_account());
    let limits = json!({"subs": -1, "data": -1, "payload": -1, "conn": -1, "imports": -1, "exports": -1, "wildcards": true});
    let known = [&system, &account].map(|it| {
        let claims = json!({"type": "account", "limits": limits});
        format!("{}: {:?}", it.public_key(), token(&operator, it, claims))
    });
    let nats = Nats::start_with(&format!(
        "operator: {:?}\nsystem_account: {}\nresolver: MEMORY\nresolver_preload: {{ {} }}",
        token(&operator, &operator, json!({"type": "operator"})),
        system.public_key(),
        known.join(", ")
    ))
    .await;
    let files = [&account, &stranger].map(credentials);
    let [right, wrong] = errors(&nats, "credentialsFrom", &files[0], &files[1]).await;
    assert_eq!(right, LOGGED_IN);
    assert!(wrong.contains("authorization violation"), "{wrong}");
}
