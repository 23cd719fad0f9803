//! The identity provider: OpenID Connect's code flow, with PKCE, state and nonce.

use crate::claims;
use anyhow::{Context, Result, anyhow};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreProviderMetadata,
};
use openidconnect::{
    AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce,
    OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse,
};
use reqwest::{Certificate, NoProxy, Proxy, Url, redirect::Policy};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::{pin::Pin, time::Duration};

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

#[derive(clap::Args)]
#[group(id = "oidc")]
pub struct Settings {
    /// The identity provider, exactly as its discovery document names itself
    #[arg(long, value_name = "URL")]
    issuer: String,
    /// The console's id at the provider
    #[arg(long, value_name = "ID")]
    client_id: String,
    /// Its secret, unless it is a public client
    #[arg(long, env = "HOOKLINE_OIDC_CLIENT_SECRET", hide_env_values = true)]
    client_secret: Option<String>,
    /// A scope to ask for besides openid; may be repeated [default: email, profile, and groups if offered]
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Vec<String>,
    /// The PEM certificates that sign the provider's, in place of the system's
    #[arg(long, env = "HOOKLINE_OIDC_CA", hide_env_values = true)]
    ca: Option<String>,
    /// A proxy for HTTPS calls to the provider, unless NO_PROXY names it
    #[arg(long, env = "HOOKLINE_EGRESS_PROXY", hide_env_values = true)]
    egress_proxy: Option<String>,
}

/// The secrets of one sign-in, which the browser keeps until the provider sends it back.
#[derive(Serialize, Deserialize)]
pub struct Challenge {
    pub state: String,
    nonce: String,
    verifier: String,
}

pub struct Provider {
    settings: Settings,
    issuer: IssuerUrl,
    callback: RedirectUrl,
    http: Http,
}

impl Provider {
    pub fn new(settings: Settings, callback: Url) -> Result<Self> {
        let issuer = IssuerUrl::new(settings.issuer.clone()).context("--issuer")?;
        let mut http = reqwest::Client::builder()
            .redirect(Policy::none())
            .timeout(Duration::from_secs(10));
        if let Some(ca) = &settings.ca {
            let certificates = Certificate::from_pem_bundle(ca.as_bytes()).context("--ca")?;
            http = http.tls_certs_only(certificates);
        } else if issuer.url().scheme() == "http" {
            tracing::warn!(issuer = settings.issuer, "console.issuer_without_tls");
            // Loading the system's certificates fails where there are none.
            http = http.tls_certs_only([]);
        }
        if let Some(url) = &settings.egress_proxy {
            http = http.proxy(Proxy::https(url)?.no_proxy(NoProxy::from_env()));
        }
        Ok(Self {
            settings,
            issuer,
            callback: RedirectUrl::from_url(callback),
            http: Http(http.build()?),
        })
    }

    /// Where to send the browser.
    pub async fn start(&self) -> Result<(Url, Challenge)> {
        let metadata = self.discover().await?;
        let scopes = self.scopes(&metadata);
        let (code_challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let flow = CoreAuthenticationFlow::AuthorizationCode;
        let (url, state, nonce) = self
            .client(metadata)
            .authorize_url(flow, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(scopes.into_iter().map(Scope::new))
            .set_pkce_challenge(code_challenge)
            .url();
        let challenge = Challenge {
            state: state.secret().clone(),
            nonce: nonce.secret().clone(),
            verifier: verifier.secret().clone(),
        };
        Ok((url, challenge))
    }

    /// The person's verified claims. `wanted` are those of the name and the groups. If the ID token
    /// lacks one, the provider is asked for more.
    pub async fn finish(
        &self,
        code: String,
        challenge: Challenge,
        wanted: [&str; 2],
    ) -> Result<Value> {
        let metadata = self.discover().await?;
        let user_info = metadata.userinfo_endpoint().map(|it| it.url().clone());
        let client = self.client(metadata);
        let exchange = client
            .exchange_code(AuthorizationCode::new(code))?
            .set_pkce_verifier(PkceCodeVerifier::new(challenge.verifier));
        let tokens = exchange.request_async(&self.http).await;
        let tokens = tokens.context("the provider did not exchange the code")?;
        let id_token = tokens.id_token().context("the provider gave no ID token")?;
        // Zitadel and Keycloak name other audiences beside the console, which must still be one.
        let verifier = client.id_token_verifier();
        let verifier = verifier.set_other_audience_verifier_fn(|_| true);
        id_token
            .claims(&verifier, &Nonce::new(challenge.nonce))
            .context("the ID token is not valid")?;

        let mut claims = payload_of(&id_token.to_string())?;
        let lacks_some = wanted.iter().any(|claim| !claims.contains_key(*claim));
        if let Some(url) = user_info.filter(|_| lacks_some) {
            let answer = self.user_info(url, tokens.access_token().secret()).await;
            claims = claims::complete(claims, answer, wanted[0])?;
        }
        Ok(claims.into())
    }

    /// For each sign-in, so that the console starts without the provider and follows its keys.
    async fn discover(&self) -> Result<CoreProviderMetadata> {
        let metadata = CoreProviderMetadata::discover_async(self.issuer.clone(), &self.http).await;
        metadata.with_context(|| format!("cannot use the provider {}", self.settings.issuer))
    }

    fn client(&self, metadata: CoreProviderMetadata) -> Client {
        let methods = metadata.token_endpoint_auth_methods_supported();
        let auth_type = match methods {
            Some(methods) if !methods.contains(&CoreClientAuthMethod::ClientSecretBasic) => {
                AuthType::RequestBody
            }
            _ => AuthType::BasicAuth,
        };
        let id = ClientId::new(self.settings.client_id.clone());
        let secret = self.settings.client_secret.as_ref();
        let secret = secret.map(|secret| ClientSecret::new(secret.trim().into()));
        CoreClient::from_provider_metadata(metadata, id, secret)
            .set_redirect_uri(self.callback.clone())
            .set_auth_type(auth_type)
    }

    /// Some providers refuse a scope that they do not know.
    fn scopes(&self, metadata: &CoreProviderMetadata) -> Vec<String> {
        let mut scopes = self.settings.scopes.clone();
        if scopes.is_empty() {
            scopes = vec!["email".into(), "profile".into()];
            let mut offered = metadata.scopes_supported().into_iter().flatten();
            if offered.any(|scope| scope.as_str() == "groups") {
                scopes.push("groups".into());
            }
        }
        // The library adds it.
        scopes.retain(|scope| scope != "openid");
        scopes
    }

    async fn user_info(&self, url: Url, access_token: &str) -> Result<Map<String, Value>> {
        let answer = self
            .http
            .0
            .get(url)
            .bearer_auth(access_token)
            .send()
            .await?;
        Ok(answer.error_for_status()?.json().await?)
    }
}

/// All the claims of a token that has been verified. The library's own type keeps only the standard ones.
fn payload_of(token: &str) -> Result<Map<String, Value>> {
    let payload = token.split('.').nth(1);
    let payload = payload.ok_or_else(|| anyhow!("the ID token has no payload"))?;
    Ok(serde_json::from_slice(&BASE64.decode(payload)?)?)
}

struct Http(reqwest::Client);

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = reqwest::Error;
    type Future = Pin<Box<dyn Future<Output = reqwest::Result<HttpResponse>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let answer = self.0.execute(request.try_into()?).await?;
            let mut response = HttpResponse::new(Vec::new());
            *response.status_mut() = answer.status();
            *response.headers_mut() = answer.headers().clone();
            *response.body_mut() = answer.bytes().await?.into();
            Ok(response)
        })
    }
}
