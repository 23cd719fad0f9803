//! An SQS client whose requests go the way of all others, with the only identities that it may have.
//!
//! The SDK's own chain of credentials is never used, since it ends in those of the node.

use super::{Client, Network, Reading};
use aws_config::ecs::EcsCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::web_identity_token::{StaticConfiguration, WebIdentityTokenCredentialsProvider};
use aws_sdk_sqs::config::http::{HttpRequest, HttpResponse};
use aws_sdk_sqs::config::retry::RetryConfig;
use aws_sdk_sqs::config::timeout::TimeoutConfig;
use aws_sdk_sqs::config::{BehaviorVersion, Credentials, Region, SharedCredentialsProvider};
use aws_sdk_sqs::config::{SharedHttpClient, StalledStreamProtectionConfig};
use aws_sdk_sqs::error::{BoxError, ConnectorError};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_types::{body::SdkBody, byte_stream::ByteStream};
use hookline_pipeline::{AwsKeys, Sqs, Tls};
use std::{env, fmt, sync::Arc, time::Duration};
use tokio::time::Instant;

#[cfg(test)]
mod tests;

/// No call is allowed longer. Each is dropped at its own deadline, which stops its request.
const LONGEST_CALL: Duration = Duration::from_mins(10);
const READING: Reading = Reading {
    bytes: 256 << 10,
    time: LONGEST_CALL,
};
const NO_IDENTITY: &str = "the worker has no AWS identity: set sqs.accessKeyIdFrom and \
    secretAccessKeyFrom, or give its service account a role";

type Variables = fn(&str) -> Option<String>;

impl Network {
    pub fn sqs(&self, queue: &Sqs, tls: Option<&Tls>) -> Result<aws_sdk_sqs::Client, &'static str> {
        self.sqs_in(|name| env::var(name).ok(), queue, tls)
    }

    fn sqs_in(
        &self,
        variables: Variables,
        queue: &Sqs,
        tls: Option<&Tls>,
    ) -> Result<aws_sdk_sqs::Client, &'static str> {
        let region = Region::new(queue.region.clone());
        let credentials = match &queue.keys {
            Some(keys) => fixed(keys),
            None => self
                .web_identity(variables, &region)
                .or_else(|| self.pod_identity(variables))
                .ok_or(NO_IDENTITY)?,
        };
        // Retries and timeouts are the target's.
        let config = aws_sdk_sqs::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(region)
            .endpoint_url(queue.queue_url.origin().ascii_serialization())
            .credentials_provider(credentials)
            .http_client(for_sdk(self.client(tls)))
            .retry_config(RetryConfig::disabled())
            .timeout_config(TimeoutConfig::disabled())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled());
        Ok(aws_sdk_sqs::Client::from_conf(config.build()))
    }

    /// Trades the service account's token for the role in its annotation.
    fn web_identity(
        &self,
        variables: Variables,
        region: &Region,
    ) -> Option<SharedCredentialsProvider> {
        let role = StaticConfiguration {
            web_identity_token_file: variables("AWS_WEB_IDENTITY_TOKEN_FILE")?.into(),
            role_arn: variables("AWS_ROLE_ARN")?,
            session_name: "hookline".into(),
        };
        let config = provider_config(self.client(None)).with_region(Some(region.clone()));
        let provider = WebIdentityTokenCredentialsProvider::builder()
            .configure(&config)
            .static_configuration(role);
        Some(SharedCredentialsProvider::new(provider.build()))
    }

    /// Trades that token with EKS's agent.
    fn pod_identity(&self, variables: Variables) -> Option<SharedCredentialsProvider> {
        variables("AWS_CONTAINER_CREDENTIALS_FULL_URI")?;
        variables("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")?;
        // The agent has a link-local address. The cluster sets it in the pod, and no spec can.
        let client = Client {
            guard: None,
            ..self.client(None)
        };
        let provider = EcsCredentialsProvider::builder().configure(&provider_config(client));
        Some(SharedCredentialsProvider::new(provider.build()))
    }
}

fn fixed(keys: &AwsKeys) -> SharedCredentialsProvider {
    let (id, secret) = (keys.id.expose(), keys.secret.expose());
    let token = keys.session_token.as_ref().map(|it| it.expose().to_owned());
    SharedCredentialsProvider::new(Credentials::new(id, secret, token, None, "Secret"))
}

fn provider_config(client: Client) -> ProviderConfig {
    ProviderConfig::without_region()
        .with_behavior_version(Some(BehaviorVersion::latest()))
        .with_retry_config(RetryConfig::disabled())
        .with_http_client(for_sdk(client))
}

fn for_sdk(client: Client) -> SharedHttpClient {
    let connector = SharedHttpConnector::new(SdkConnector(Arc::new(client)));
    http_client_fn(move |_, _| connector.clone())
}

struct SdkConnector(Arc<Client>);

impl fmt::Debug for SdkConnector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SdkConnector")
    }
}

impl HttpConnector for SdkConnector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let client = self.0.clone();
        HttpConnectorFuture::new(
            async move { send(&client, request).await.map_err(ConnectorError::io) },
        )
    }
}

async fn send(client: &Client, request: HttpRequest) -> Result<HttpResponse, BoxError> {
    let (head, body) = request.try_into_http1x()?.into_parts();
    let body = ByteStream::new(body).collect().await?.into_bytes();
    let request = http::Request::from_parts(head, body);
    let deadline = Instant::now() + LONGEST_CALL;
    let reply = client.send(request, deadline, READING).await?;

    let mut response = http::Response::new(SdkBody::from(reply.body));
    *response.status_mut() = reply.status;
    *response.headers_mut() = reply.headers;
    Ok(response.try_into()?)
}
