//! What each call shows the pipeline: a grant, the admin token, or both.

use super::proof::{BRIEF_PATIENCE, PATIENCE, Proof};
use super::{Exit, cluster::Cluster};
use anyhow::{Context, Result};
use hookline_access::GRANT_HEADER;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use tokio::sync::Mutex;

pub struct Credentials {
    token: Option<String>,
    proof: Mutex<Option<Proof>>,
}

impl Credentials {
    pub fn of_token(token: String) -> Self {
        Self {
            token: Some(token),
            proof: Mutex::new(None),
        }
    }

    /// Whichever of the two the caller can get.
    pub async fn from_cluster(cluster: &Cluster) -> Result<Self> {
        let token = cluster.token().await;
        let patience = match token {
            Ok(_) => BRIEF_PATIENCE,
            Err(ref error) if Exit::of(error) == Some(Exit::Refused) => PATIENCE,
            Err(error) => return Err(error),
        };
        match (cluster.prove(patience).await, token) {
            (Ok(proof), token) => Ok(Self {
                token: token.ok(),
                proof: Mutex::new(Some(proof)),
            }),
            (Err(error), Ok(token)) => {
                warn_of_token(&error);
                Ok(Self::of_token(token))
            }
            (Err(error), Err(_)) => {
                Err(error.context("you need a Hookline role, or the pipeline's admin token"))
            }
        }
    }

    pub async fn is_proved(&self) -> bool {
        self.proof.lock().await.is_some()
    }

    pub async fn console_url(&self) -> Option<String> {
        self.proof.lock().await.as_ref()?.console_url.clone()
    }

    /// The token is for the pipeline alone, so it never goes through the console.
    pub fn forget_token(&mut self) {
        self.token = None;
    }

    /// With a grant that is fresh.
    pub async fn headers(&self, cluster: Option<&Cluster>) -> Result<HeaderMap> {
        let mut proof = self.proof.lock().await;
        if let Some(cluster) = cluster
            && proof.as_ref().is_some_and(Proof::is_stale)
        {
            *proof = match cluster.prove(PATIENCE).await {
                Ok(fresh) => Some(fresh),
                Err(error) if self.token.is_none() => return Err(error),
                Err(error) => {
                    warn_of_token(&error);
                    None
                }
            };
        }
        let mut headers = HeaderMap::new();
        if let Some(token) = &self.token {
            let bearer = sensitive(&format!("Bearer {}", token.trim()));
            let bearer = bearer.context("the admin token holds a control character")?;
            headers.insert(AUTHORIZATION, bearer);
        }
        if let Some(proof) = &*proof {
            headers.insert(GRANT_HEADER, sensitive(&proof.header)?);
        }
        Ok(headers)
    }
}

fn sensitive(text: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::from_str(text)?;
    value.set_sensitive(true);
    Ok(value)
}

fn warn_of_token(error: &anyhow::Error) {
    let why = crate::output::printable(&format!("{error:#}"));
    eprintln!("Acting as `admin token`, since your name cannot be proved: {why}");
}
