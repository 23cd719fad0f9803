//! A fake Shopify, which shares no code with the product.

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
use std::{collections::BTreeMap, sync::LazyLock};

/// What a pipeline's default source verifies with.
pub const SECRET: &str = "made-up-shopify-secret";
pub const SHOP: &str = "example.myshopify.com";

/// A request as a provider would send it. Sending it twice makes a duplicate.
#[derive(Clone, Debug)]
pub struct Webhook {
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Bytes,
}

impl Webhook {
    /// An `orders/create` whose body is `{"id": id}`.
    pub fn order(id: u64) -> Self {
        Self::json(json!({"id": id}))
    }

    pub fn json(body: Value) -> Self {
        Self::new(body.to_string())
    }

    /// A signed `orders/create` with a new webhook id.
    pub fn new(body: impl Into<Bytes>) -> Self {
        Self::bare("/webhooks/shopify", body)
            .header("x-shopify-api-version", "2026-10")
            .id(&format!("{:032x}", rand::random::<u128>()))
            .topic("orders/create")
            .shop(SHOP)
            .signed_with(SECRET)
    }

    /// With nothing of Shopify's, to build other providers' requests on.
    pub fn bare(path: &str, body: impl Into<Bytes>) -> Self {
        Self {
            path: path.into(),
            headers: BTreeMap::new(),
            body: body.into(),
        }
        .header("content-type", "application/json")
    }

    pub fn id(self, id: &str) -> Self {
        self.header("x-shopify-webhook-id", id)
    }

    pub fn topic(self, topic: &str) -> Self {
        self.header("x-shopify-topic", topic)
    }

    pub fn shop(self, shop: &str) -> Self {
        self.header("x-shopify-shop-domain", shop)
    }

    pub fn signed_with(self, secret: &str) -> Self {
        let signature = sign(secret, &self.body);
        self.header("x-shopify-hmac-sha256", &signature)
    }

    pub fn path(self, path: &str) -> Self {
        Self {
            path: path.into(),
            ..self
        }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.to_ascii_lowercase(), value.into());
        self
    }

    pub fn without(mut self, header: &str) -> Self {
        self.headers.remove(&header.to_ascii_lowercase());
        self
    }

    pub fn webhook_id(&self) -> &str {
        &self.headers["x-shopify-webhook-id"]
    }

    /// Posts to the server at `base`, such as `http://127.0.0.1:8080`.
    pub async fn post(&self, base: &str) -> reqwest::Result<reqwest::Response> {
        let request = http()
            .post(format!("{base}{}", self.path))
            .body(self.body.clone());
        self.headers
            .iter()
            .fold(request, |request, (name, value)| {
                request.header(name, value.as_bytes())
            })
            .send()
            .await
    }

    /// The request line and headers as they go on the wire.
    pub fn head(&self) -> String {
        let headers: String = self
            .headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        format!(
            "POST {} HTTP/1.1\r\nhost: localhost\r\n{headers}content-length: {}\r\n\r\n",
            self.path,
            self.body.len()
        )
    }
}

/// Shopify's signature: base64 of the body's HMAC-SHA256.
pub fn sign(secret: &str, body: &[u8]) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    BASE64_STANDARD.encode(mac.chain_update(body).finalize().into_bytes())
}

/// A client for loopback. It keeps no connection, since each belongs to the runtime of the test that opened it.
pub fn http() -> &'static reqwest::Client {
    static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| {
        crate::tls::install_provider();
        let builder = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .pool_max_idle_per_host(0);
        builder
            .redirect(reqwest::redirect::Policy::none())
            .timeout(crate::PATIENCE)
            .build()
            .unwrap()
    });
    &CLIENT
}

/// Bytes that the store cannot shrink: they repeat only beyond the window of its compression.
pub fn noise(length: usize) -> Vec<u8> {
    let mut block = vec![0; length.clamp(1, 600_000)];
    rand::fill(&mut block[..]);
    let mut bytes = block.repeat(length.div_ceil(block.len()));
    bytes.truncate(length);
    bytes
}
