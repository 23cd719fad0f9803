//! Reaching a pipeline through a kubeconfig, so that Kubernetes decides who may.

use super::proof::{self, Proof};
use super::{Exit, Options};
use anyhow::{Context, Result};
use hookline_crds::{DeadLetterReplay, WebhookPipeline};
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec,
};
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::api::{Api, ListParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Config, ResourceExt};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};

const ADMIN_PORT: u16 = 8081;

#[derive(Clone)]
pub struct Cluster {
    /// Its default namespace is the pipeline's.
    client: kube::Client,
    pipeline: String,
    /// Why the last connection could not be forwarded.
    failure: Arc<Mutex<Option<anyhow::Error>>>,
}

impl Cluster {
    pub async fn find(options: &Options) -> Result<Self> {
        let client = connect(options).await?;
        let pipeline = match &options.pipeline {
            Some(name) => name.clone(),
            None => only_pipeline(&client).await?,
        };
        Ok(Self {
            client,
            pipeline,
            failure: Arc::default(),
        })
    }

    pub fn replays(&self) -> Api<DeadLetterReplay> {
        Api::default_namespaced(self.client.clone())
    }

    pub async fn token(&self) -> Result<String> {
        let (pipeline, namespace) = (&self.pipeline, self.client.default_namespace());
        let secrets = Api::<Secret>::default_namespaced(self.client.clone());
        let secret = secrets
            .get(&format!("{pipeline}-admin"))
            .await
            .map_err(classify);
        let token = secret
            .with_context(|| format!("cannot reach pipeline {pipeline} in namespace {namespace}"))?
            .data
            .and_then(|mut data| data.remove("token"))
            .with_context(|| format!("Secret {pipeline}-admin has no key `token`"))?;
        Ok(String::from_utf8(token.0)?)
    }

    /// Who the cluster takes the caller for.
    pub async fn user(&self) -> Option<String> {
        Some(proof::whoami(&self.client).await.ok()?.username)
    }

    pub async fn prove(&self, patience: Duration) -> Result<Proof> {
        Proof::obtain(&self.client, &self.pipeline, patience).await
    }

    /// This pipeline's place in the console at `console_url`.
    pub fn in_console(&self, console_url: &str) -> Result<reqwest::Url> {
        let root = hookline_access::pipeline_root(self.client.default_namespace(), &self.pipeline);
        Ok(reqwest::Url::parse(console_url)?.join(&root)?)
    }

    pub async fn may_forward(&self) -> Result<bool> {
        let action = ResourceAttributes {
            namespace: Some(self.client.default_namespace().into()),
            resource: Some("pods".into()),
            subresource: Some("portforward".into()),
            verb: Some("create".into()),
            ..Default::default()
        };
        let review = SelfSubjectAccessReview {
            spec: SelfSubjectAccessReviewSpec {
                resource_attributes: Some(action),
                ..Default::default()
            },
            ..Default::default()
        };
        let reviews = Api::<SelfSubjectAccessReview>::all(self.client.clone());
        let answer = reviews.create(&<_>::default(), &review).await;
        Ok(answer
            .map_err(classify)?
            .status
            .is_some_and(|it| it.allowed))
    }

    /// A loopback URL that leads to the admin port for as long as the process runs. Each connection
    /// finds its own receiver, so that a console outlives a rollout.
    pub async fn forward(&self) -> Result<reqwest::Url> {
        let (listener, cluster) = (TcpListener::bind("127.0.0.1:0").await?, self.clone());
        let url = format!("http://{}", listener.local_addr()?).parse()?;
        tokio::spawn(async move {
            while let Ok((mut connection, _)) = listener.accept().await {
                let cluster = cluster.clone();
                tokio::spawn(async move {
                    if let Err(error) = cluster.tunnel(&mut connection).await {
                        *cluster.failure.lock().expect("no holder panics") = Some(error);
                    }
                });
            }
        });
        Ok(url)
    }

    pub fn take_failure(&self) -> Option<anyhow::Error> {
        self.failure.lock().expect("no holder panics").take()
    }

    async fn tunnel(&self, connection: &mut TcpStream) -> Result<()> {
        let (pods, pipeline) = (
            Api::<Pod>::default_namespaced(self.client.clone()),
            &self.pipeline,
        );
        let labels =
            format!("hookline.dev/pipeline={pipeline},app.kubernetes.io/component=receiver");
        let receivers = pods
            .list(&ListParams::default().labels(&labels))
            .await
            .map_err(classify)
            .context(
                "without the installation's console, commands need to list pods and forward ports",
            )?;
        let pod = receivers
            .into_iter()
            .find(is_ready)
            .map(|pod| pod.name_any())
            .ok_or_else(|| {
                Exit::Unreachable.because(format!("pipeline {pipeline} has no ready receiver"))
            })?;
        let forwarder = pods
            .portforward(&pod, &[ADMIN_PORT])
            .await
            .map_err(classify);
        let mut forwarder =
            forwarder.with_context(|| format!("cannot port-forward to pod {pod}"))?;
        let mut stream = forwarder
            .take_stream(ADMIN_PORT)
            .expect("the port was asked for");
        let _ = tokio::io::copy_bidirectional(connection, &mut stream).await;
        forwarder.abort();
        Ok(())
    }
}

pub async fn connect(options: &Options) -> Result<kube::Client> {
    let mut config = config(options).await.map_err(|error| {
        let local = "for `hookline dev`, add --admin-url http://127.0.0.1:8081";
        Exit::Unreachable.because(format!(
            "no cluster to ask: {}; {local}",
            error.root_cause()
        ))
    })?;
    config.default_namespace = options
        .namespace
        .clone()
        .unwrap_or(config.default_namespace);
    config.connect_timeout = Some(Duration::from_secs(10));
    Ok(kube::Client::try_from(config)?)
}

async fn config(options: &Options) -> Result<Config> {
    let choice = KubeConfigOptions {
        context: options.context.clone(),
        ..<_>::default()
    };
    Ok(match &options.kubeconfig {
        Some(path) => Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &choice).await?,
        None if choice.context.is_some() => Config::from_kubeconfig(&choice).await?,
        None => match Config::from_kubeconfig(&choice).await {
            // A KUBECONFIG that is wrong must not lead to some other cluster.
            Err(error) if std::env::var_os("KUBECONFIG").is_none() => {
                Config::incluster().or(Err(error))?
            }
            config => config?,
        },
    })
}

async fn only_pipeline(client: &kube::Client) -> Result<String> {
    let pipelines = Api::<WebhookPipeline>::default_namespaced(client.clone());
    let namespace = client.default_namespace();
    let listed = pipelines.list_metadata(&<_>::default()).await;
    let names: Vec<_> = match listed.map_err(classify) {
        Ok(pipelines) => pipelines.iter().map(ResourceExt::name_any).collect(),
        // Hookline's roles cannot read the objects, whose specs may hold secrets.
        Err(refusal) if Exit::of(&refusal) == Some(Exit::Refused) => {
            let visible = proof::visible_pipelines(client).await;
            let visible = visible
                .with_context(|| format!("cannot see the pipelines of namespace {namespace}"))?;
            let here = visible.into_iter().filter(|it| it.namespace == namespace);
            here.map(|it| it.name).collect()
        }
        Err(error) => return Err(error),
    };
    match &names[..] {
        [name] => Ok(name.clone()),
        [] => {
            Err(Exit::NotFound.because(format!("namespace {namespace} has no pipeline: give -n")))
        }
        _ => Err(Exit::Usage.because(format!("give -p with one of: {}", names.join(", ")))),
    }
}

fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod
        .status
        .iter()
        .flat_map(|status| status.conditions.iter().flatten());
    pod.metadata.deletion_timestamp.is_none()
        && conditions.any(|it| it.type_ == "Ready" && it.status == "True")
}

/// Gives an error of the cluster its exit code.
pub fn classify(error: kube::Error) -> anyhow::Error {
    use kube::client::UpgradeConnectionError::ProtocolSwitch;
    let (code, message) = match error {
        kube::Error::Api(status) => (status.code, status.message),
        kube::Error::UpgradeConnection(ProtocolSwitch(status)) => {
            (status.as_u16(), status.to_string())
        }
        other => (
            503,
            format!(
                "cannot reach the cluster: {}",
                anyhow::anyhow!(other).root_cause()
            ),
        ),
    };
    Exit::of_status(code).map_or(anyhow::anyhow!("{message}"), |exit| exit.because(message))
}
