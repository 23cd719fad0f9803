//! Calls to the admin API.

use super::{Exit, Options, cluster::Cluster, credentials::Credentials, print};
use crate::output::{Format, printable};
use anyhow::{Context, Result, anyhow};
use hookline_admin::{ACTOR_HEADER, Failure};
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{RequestBuilder, Response, Url, redirect::Policy};
use serde::{Serialize, de::DeserializeOwned};
use std::{env, net::IpAddr, time::Duration};

const DEV_TOKEN: &str = ".hookline/admin-token";

pub struct Client {
    http: reqwest::Client,
    /// Without a final slash.
    pub url: String,
    pub cluster: Option<Cluster>,
    pub credentials: Credentials,
    /// Whether `url` lies in the installation's console.
    pub is_through_console: bool,
    /// The name that is claimed, where none can be proved.
    pub actor: String,
    pub json: bool,
    /// The flags that led here, for the commands that are suggested.
    flags: String,
}

impl Client {
    pub async fn connect(options: Options) -> Result<Self> {
        let kubeconfig = options
            .kubeconfig
            .as_ref()
            .map(|path| path.display().to_string());
        let of_cluster = [
            ("--kubeconfig", &kubeconfig),
            ("--context", &options.context),
            ("-n", &options.namespace),
            ("-p", &options.pipeline),
        ];
        let flags: String = (of_cluster
            .iter()
            .chain([&("--admin-url", &options.admin_url)]))
        .filter_map(|(flag, value)| Some(format!(" {flag} {}", print::quoted(value.as_ref()?))))
        .collect();
        let mut is_through_console = false;
        let (url, credentials, cluster) = match &options.admin_url {
            Some(_) if of_cluster.iter().any(|(_, value)| value.is_some()) => {
                let both = "--admin-url or HOOKLINE_ADMIN_URL names a pipeline, and so do the cluster's flags";
                return Err(Exit::Usage.because(format!("{both}: give only one")));
            }
            Some(url) => {
                let url = admin_url(url)?;
                (url.clone(), Credentials::of_token(token_for(&url)?), None)
            }
            None => {
                let cluster = Cluster::find(&options).await?;
                let mut credentials = Credentials::from_cluster(&cluster).await?;
                let url = match credentials.console_url().await {
                    Some(console) if !cluster.may_forward().await? => {
                        is_through_console = true;
                        credentials.forget_token();
                        cluster.in_console(&console)?
                    }
                    _ => cluster.forward().await?,
                };
                (url, credentials, Some(cluster))
            }
        };
        let user = match &cluster {
            Some(cluster) => cluster.user().await,
            None => None,
        };
        let actor = printable(&user.or(env::var("USER").ok()).unwrap_or("cli".into()));
        let claim = HeaderValue::from_bytes(actor.as_bytes())?;
        let headers = [(ACTOR_HEADER.parse()?, claim)];
        let mut http = reqwest::Client::builder()
            .default_headers(HeaderMap::from_iter(headers))
            .redirect(Policy::none())
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(Duration::from_secs(60));
        if is_loopback(&url) {
            http = http.no_proxy();
        }
        if url.scheme() == "http" {
            // Loading the system's certificates is slow, and fails where there are none.
            http = http.tls_certs_only([]);
        }
        let (url, json) = (
            url.as_str().trim_end_matches('/').into(),
            options.output == Format::Json,
        );
        Ok(Self {
            http: http.build()?,
            url,
            cluster,
            credentials,
            is_through_console,
            actor,
            json,
            flags,
        })
    }

    /// The whole command line that runs `arguments` against this pipeline.
    pub fn command(&self, arguments: &str) -> String {
        let program = env::args_os().next().unwrap_or_default();
        let plugin = program.to_string_lossy().ends_with("kubectl-hookline");
        format!(
            "{}hookline {arguments}{}",
            if plugin { "kubectl " } else { "" },
            self.flags
        )
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.query(path, &()).await
    }

    pub async fn query<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &impl Serialize,
    ) -> Result<T> {
        self.read(self.http.get(self.at(path)).query(query)).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.read(self.http.post(self.at(path)).json(body)).await
    }

    pub async fn download(&self, path: &str) -> Result<Vec<u8>> {
        let body = self.send(self.http.get(self.at(path))).await?.bytes().await;
        Ok(body.map_err(|error| self.unreachable(error))?.into())
    }

    /// For following something that goes on whether or not it is watched: bears with a receiver
    /// that is replaced, or an operator that has yet to act.
    pub async fn poll<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let start = tokio::time::Instant::now();
        loop {
            tokio::time::sleep(Duration::from_millis(250)).await;
            match self.get(path).await {
                Err(error)
                    if matches!(Exit::of(&error), Some(Exit::Unreachable | Exit::NotFound))
                        && start.elapsed() < Duration::from_secs(60) => {}
                result => return result,
            }
        }
    }

    /// Prints `value` for a script, or else what `text` makes of it.
    pub fn show<T: Serialize>(&self, value: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        print::bytes(
            if self.json {
                print::json(value) + "\n"
            } else {
                text(value)
            }
            .as_bytes(),
        )
    }

    fn at(&self, path: &str) -> String {
        format!("{}/api/v1/{path}", self.url)
    }

    async fn read<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let body = self
            .send(request)
            .await?
            .bytes()
            .await
            .map_err(|it| self.unreachable(it))?;
        serde_json::from_slice(&body)
            .with_context(|| format!("{} is not an admin API of this version", self.url))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let credentials = self.credentials.headers(self.cluster.as_ref()).await?;
        let response = request
            .headers(credentials)
            .send()
            .await
            .map_err(|error| self.unreachable(error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let Ok(Failure { error }) = response.json().await else {
            let url = &self.url;
            return Err(Exit::Unreachable
                .because(format!("{url} answered {status}: is it the admin port?")));
        };
        Err(Exit::of_status(status.as_u16()).map_or(anyhow!("{error}"), |exit| exit.because(error)))
    }

    fn unreachable(&self, error: reqwest::Error) -> anyhow::Error {
        let cause = anyhow!(error).root_cause().to_string();
        let tunnel = self.cluster.as_ref().and_then(Cluster::take_failure);
        tunnel.unwrap_or_else(|| {
            Exit::Unreachable.because(format!("cannot reach {}: {cause}", self.url))
        })
    }
}

fn admin_url(text: &str) -> Result<Url> {
    let plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && (url.username(), url.password(), url.query(), url.fragment())
                == ("", None, None, None)
    };
    let url = text.trim().parse().ok().filter(plain);
    url.ok_or_else(|| {
        Exit::Usage.because("--admin-url: expected a URL such as http://127.0.0.1:8081")
    })
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The token that `dev` has made never leaves this machine.
fn token_for(url: &Url) -> Result<String> {
    let given = env::var("HOOKLINE_ADMIN_TOKEN")
        .ok()
        .filter(|token| !token.trim().is_empty());
    given
        .or_else(|| is_loopback(url).then(|| std::fs::read_to_string(DEV_TOKEN).ok())?)
        .ok_or_else(|| {
            Exit::Refused.because(format!(
                "no token: set HOOKLINE_ADMIN_TOKEN (dev keeps one in {DEV_TOKEN})"
            ))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_loopback() {
        let local = |text| is_loopback(&admin_url(text).unwrap());
        assert!(
            local("http://localhost:1") && local("http://127.0.0.2") && local("http://[::1]:2/")
        );
        assert!(!local("http://localhost.example.com") && !local("https://127.0.0.1.example.com"));
        assert!(
            admin_url("http://localhost@example.com").is_err() && admin_url("localhost:1").is_err()
        );
    }
}
