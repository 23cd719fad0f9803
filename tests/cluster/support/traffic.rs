//! The provider's side.

use super::{SECRET, Value, Webhook, eventually, seconds, text};
use futures::{StreamExt, stream};
use hookline_tests::http;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use tokio::sync::oneshot;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::interval;

/// The base URL of a pipeline's Service.
pub struct Receivers(pub String);

impl Receivers {
    /// Waits until the Service routes.
    pub async fn behind(service: &Value) -> Self {
        let url = format!("http://{}", text(&service["spec"]["clusterIP"]));
        let routes = async || http().get(&url).timeout(seconds(1)).send().await.is_ok();
        eventually("the Service routes", routes).await;
        Self(url)
    }

    /// Resends after a 503, which a starved node may rightly give.
    pub async fn accept(&self, webhooks: impl IntoIterator<Item = Webhook>) {
        let send = async |webhook: Webhook| {
            let answer = async || {
                Some(webhook.post(&self.0).await.unwrap().status()).filter(|it| *it != 503)
            };
            assert_eq!(eventually("the webhook is stored", answer).await, 200);
        };
        stream::iter(webhooks).for_each_concurrent(32, send).await;
    }

    pub async fn accept_orders(&self, ids: impl IntoIterator<Item = u64>) {
        self.accept(ids.into_iter().map(Webhook::order)).await;
    }
}

/// Orders at a steady rate, never resent.
pub struct Traffic {
    secret: Arc<Mutex<&'static str>>,
    stop: oneshot::Sender<()>,
    sender: JoinHandle<Vec<Result<u64, String>>>,
}

pub struct Sent {
    /// The orders that got a 200, sorted.
    pub accepted: Vec<u64>,
    pub refusals: Vec<String>,
}

impl Traffic {
    /// Half of it keeps its connections open, as a proxy would.
    pub fn start(receivers: &Receivers, per_second: u32, first_order: u64) -> Self {
        let (url, secret) = (receivers.0.clone(), Arc::new(Mutex::new(SECRET)));
        let (stop, mut stopped) = oneshot::channel();
        let current = secret.clone();
        let sender = tokio::spawn(async move {
            let pooled = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
            let clients = [pooled, http().clone()];
            let (mut ticks, mut requests) = (interval(seconds(1) / per_second), JoinSet::new());
            for order in first_order.. {
                ticks.tick().await;
                if stopped.try_recv() != Err(oneshot::error::TryRecvError::Empty) {
                    break;
                }
                let webhook = Webhook::order(order).signed_with(&current.lock().unwrap());
                requests.spawn(send(
                    clients[order as usize % 2].clone(),
                    url.clone(),
                    webhook,
                    order,
                ));
            }
            requests.join_all().await
        });
        Self { secret, stop, sender }
    }

    pub fn sign_with(&self, secret: &'static str) {
        *self.secret.lock().unwrap() = secret;
    }

    pub async fn stop(self) -> Sent {
        drop(self.stop);
        let mut sent = Sent { accepted: Vec::new(), refusals: Vec::new() };
        for answer in self.sender.await.unwrap() {
            match answer {
                Ok(order) => sent.accepted.push(order),
                Err(why) => sent.refusals.push(why),
            }
        }
        sent.accepted.sort_unstable();
        sent
    }
}

async fn send(
    client: reqwest::Client,
    url: String,
    webhook: Webhook,
    order: u64,
) -> Result<u64, String> {
    let headers = HashMap::<_, _>::from_iter(webhook.headers);
    let request = client.post(url + &webhook.path).headers((&headers).try_into().unwrap());
    match request.body(webhook.body).timeout(seconds(20)).send().await {
        Ok(answer) if answer.status() == 200 => Ok(order),
        Ok(answer) => Err(format!("order {order}: {}", answer.status())),
        Err(error) => Err(format!("order {order}: {error:?}")),
    }
}
