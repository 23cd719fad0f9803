//! Secrets, and signing with them.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use hmac::{Hmac, KeyInit, Mac};
use serde::{Serialize, de::DeserializeOwned};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// A signature holds only for the purpose that it was made for.
#[derive(Clone)]
pub struct Key(String);

impl Key {
    pub fn new(secret: &str) -> Self {
        Self(secret.into())
    }

    pub fn secret(&self) -> &str {
        &self.0
    }

    /// From the installation's key, the one that signs a pipeline's grants. It is no use elsewhere.
    pub fn of_pipeline(&self, namespace: &str, name: &str) -> Self {
        Self(self.sign("pipeline", &format!("{namespace}/{name}")))
    }

    pub fn sign(&self, purpose: &str, text: &str) -> String {
        let mac = Hmac::<Sha256>::new_from_slice(self.0.as_bytes()).expect("any key will do");
        let mac = mac.chain_update(format!("{purpose}:{text}"));
        BASE64.encode(mac.finalize().into_bytes())
    }

    /// `value` and its signature, as text for a header or a cookie. Anyone can read it.
    pub fn wrap(&self, purpose: &str, value: &impl Serialize) -> String {
        let content = BASE64.encode(serde_json::to_vec(value).expect("it is plain data"));
        format!("{content}.{}", self.sign(purpose, &content))
    }

    /// What [`Self::wrap`] was given, if this key signed it.
    pub fn open<T: DeserializeOwned>(&self, purpose: &str, text: &str) -> Option<T> {
        let (content, signature) = text.split_once('.')?;
        if !same(signature, &self.sign(purpose, content)) {
            return None;
        }
        serde_json::from_slice(&BASE64.decode(content).ok()?).ok()
    }
}

pub fn random_secret() -> String {
    BASE64.encode(rand::random::<[u8; 32]>())
}

/// What may be shown in place of a random secret.
pub fn digest(secret: &str) -> String {
    let bytes = Sha256::digest(secret);
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// In a time that tells nothing of either, not even their lengths.
pub fn same(given: &str, secret: &str) -> bool {
    Sha256::digest(given)[..]
        .ct_eq(&Sha256::digest(secret))
        .into()
}
