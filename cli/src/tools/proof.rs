//! Proving to a pipeline who runs this command, without showing it any of their credentials.
//!
//! The command creates an AccessRequest, and the operator answers with a grant that lasts 30 seconds.

use super::{Exit, cluster::classify};
use anyhow::{Context, Result};
use hookline_access::{GRANT_LIFE, digest, random_secret};
use hookline_crds::{AccessRequest, AccessRequestSpec, AccessRequestStatus, PipelineSummary, User};
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::{Api, Client, ResourceExt};
use std::time::Duration;
use tokio::time::{Instant, sleep};

/// How long the operator may take to answer.
pub const PATIENCE: Duration = Duration::from_secs(20);
/// The same, for someone who has the admin token to fall back on.
pub const BRIEF_PATIENCE: Duration = Duration::from_secs(5);

pub struct Proof {
    /// The value of the grant's header.
    pub header: String,
    pub console_url: Option<String>,
    obtained_at: Instant,
}

impl Proof {
    /// For a pipeline in the client's default namespace.
    pub async fn obtain(client: &Client, pipeline: &str, patience: Duration) -> Result<Self> {
        let secret = random_secret();
        let answer = ask(client, Some(pipeline), &secret, patience).await?;
        let grant = answer.grant.context("the operator gave no grant")?;
        Ok(Self {
            header: format!("{grant} {secret}"),
            console_url: answer.console_url,
            obtained_at: Instant::now(),
        })
    }

    pub fn is_stale(&self) -> bool {
        self.obtained_at.elapsed() > GRANT_LIFE / 2
    }
}

/// Those that the caller has a role for, in any namespace. It needs one in the client's default namespace.
pub async fn visible_pipelines(client: &Client) -> Result<Vec<PipelineSummary>> {
    let answer = ask(client, None, &random_secret(), PATIENCE).await?;
    Ok(answer.pipelines)
}

/// Who the cluster takes the caller for.
pub async fn whoami(client: &Client) -> Result<User> {
    let reviews = Api::<SelfSubjectReview>::all(client.clone());
    let review = reviews.create(&<_>::default(), &<_>::default()).await;
    let status = review.map_err(classify)?.status.unwrap_or_default();
    let user = status.user_info.unwrap_or_default();
    Ok(User {
        username: user.username.context("the cluster gives you no name")?,
        uid: user.uid.unwrap_or_default(),
        groups: user.groups.unwrap_or_default(),
        extra: user.extra.unwrap_or_default(),
    })
}

async fn ask(
    client: &Client,
    pipeline: Option<&str>,
    secret: &str,
    patience: Duration,
) -> Result<AccessRequestStatus> {
    let spec = AccessRequestSpec {
        user: whoami(client).await?,
        pipeline: pipeline.map(String::from),
        holder: digest(secret),
    };
    // Those who may get a request may not list them, so only its creator knows this name.
    let request = AccessRequest::new(&digest(&random_secret()), spec);
    let requests = Api::<AccessRequest>::default_namespaced(client.clone());
    let created = requests.create(&<_>::default(), &request).await;
    let name = created.map_err(classify)?.name_any();

    let (start, mut pause) = (Instant::now(), Duration::from_millis(20));
    while start.elapsed() < patience {
        sleep(pause).await;
        pause = Duration::from_millis(250).min(pause * 3 / 2);
        if let Some(mut answer) = requests.get(&name).await.map_err(classify)?.status {
            return match answer.error.take() {
                Some(error) => Err(Exit::Refused.because(error)),
                None => Ok(answer),
            };
        }
    }
    let namespace = client.default_namespace();
    Err(Exit::Unreachable.because(format!("no operator answers in namespace {namespace}")))
}
