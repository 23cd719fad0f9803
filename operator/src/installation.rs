//! What all pipelines share: the operator's flags, Postgres and NATS.

use crate::nats::Logins;
use anyhow::Context;
use hookline_access::Key;
use hookline_dispatch::Accounts;
use hookline_store::schema_name;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Client, core::ObjectMeta};
use serde_json::json;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

/// The key of the credentials Secret that the bundled NATS includes in its configuration.
const NATS_CONFIG: &str = "nats-accounts.conf";
/// The key of that Secret that the console gets.
const CONSOLE_KEY: &str = "console-key";

/// The operator's flags.
#[derive(clap::Args, Clone)]
pub struct Args {
    /// Names the Lease (NAME-operator) and the Secret of generated passwords (NAME-credentials)
    #[arg(long, value_name = "NAME", default_value = "hookline")]
    pub(crate) installation: String,
    /// This replica's name in the Lease [default: a random one]
    #[arg(long, env = "POD_NAME", value_name = "NAME")]
    pub(crate) identity: Option<String>,
    /// Run only the pipelines of this namespace; may be repeated
    #[arg(long = "watch-namespace", value_name = "NAMESPACE")]
    pub(crate) watch_namespaces: Vec<String>,
    /// The image of receivers and workers
    #[arg(long)]
    pub(crate) image: String,
    /// When their nodes pull it
    #[arg(long, default_value = "IfNotPresent", value_parser = ["Always", "IfNotPresent", "Never"])]
    pub(crate) image_pull_policy: String,
    /// A pull Secret in each pipeline's namespace; may be repeated
    #[arg(long = "image-pull-secret", value_name = "NAME")]
    pub(crate) image_pull_secrets: Vec<String>,
    /// Give pipelines a NetworkPolicy that lets this namespace reach their metrics; may be repeated
    #[arg(long = "metrics-namespace", value_name = "NAMESPACE")]
    pub(crate) metrics_namespaces: Vec<String>,
    /// Where people reach the installation's console, if there is one
    #[arg(long, value_name = "URL", requires = "console_namespace")]
    pub(crate) console_url: Option<String>,
    /// Open the receivers to the console that runs in this namespace
    #[arg(long, value_name = "NAMESPACE")]
    pub(crate) console_namespace: Option<String>,
    /// Postgres, as a user who may create roles and schemas. The password GENERATED
    /// stands for the one in the credentials Secret
    #[arg(
        long,
        env = "HOOKLINE_DATABASE_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    database_url: String,
    /// The most connections that one pipeline's role may hold
    #[arg(long, default_value_t = 150, value_name = "N")]
    pub(crate) connections_per_pipeline: u32,
    /// The pipelines' HTTPS_PROXY
    #[arg(
        long,
        env = "HOOKLINE_EGRESS_PROXY",
        hide_env_values = true,
        value_name = "URL"
    )]
    egress_proxy: Option<String>,
    /// A domain, address or range that pipelines reach without the proxy; may be repeated
    #[arg(long, value_name = "HOST")]
    no_proxy: Vec<String>,
    /// Tell the proxy a server's name, and not an address that the guard has passed
    #[arg(long)]
    proxy_resolves_names: bool,
    #[command(flatten)]
    nats: hookline_dispatch::Settings,
    /// NATS is the chart's own server: configure it, and give each pipeline an account there
    #[arg(long)]
    bundled_nats: bool,
}

pub struct Installation {
    /// With the generated passwords filled in.
    pub args: Args,
    pub postgres: hookline_store::Installation,
    /// The certificates that sign those of Postgres servers, as PEM text.
    pub postgres_ca: Option<String>,
    pub nats: Logins,
    role_key: String,
}

impl Installation {
    pub async fn open(mut args: Args, client: &Client) -> anyhow::Result<Self> {
        let name = format!("{}-credentials", args.installation);
        let secret = credentials(client, &name)
            .await
            .context(format!("getting Secret {name}"))?;
        let value = |key: &str| -> anyhow::Result<String> {
            let value = secret.data.as_ref().and_then(|data| data.get(key));
            let value = value.context(format!("Secret {name} has no key {key}"))?;
            Ok(str::from_utf8(&value.0)?.trim_end().into())
        };
        if args.database_url.contains(":GENERATED@") {
            let password = format!(":{}@", value("postgres-password")?);
            args.database_url = args.database_url.replace(":GENERATED@", &password);
        }
        let role_key = value("role-key")?;
        let accounts = args.bundled_nats.then(|| Accounts::new(&role_key));
        if let Some(accounts) = &accounts {
            let config = accounts.server_config("/data/accounts");
            write_key(client, &name, NATS_CONFIG, &config).await?;
        }
        let installation = Self {
            postgres: hookline_store::Installation::open(&args.database_url)?,
            postgres_ca: postgres_ca()?,
            nats: Logins::new(args.nats.clone(), accounts).await?,
            role_key,
            args,
        };
        if installation.args.console_namespace.is_some() {
            let key = installation.console_key();
            write_key(client, &name, CONSOLE_KEY, key.secret()).await?;
        }
        Ok(installation)
    }

    /// Creates or updates a pipeline's role on the installation's Postgres.
    pub async fn provision_role(&self, namespace: &str, name: &str) -> hookline_store::Result<()> {
        let password = self.role_password(namespace, name);
        let connections = self.args.connections_per_pipeline;
        self.postgres
            .provision_role(namespace, name, &password, connections)
            .await
    }

    /// The installation's Postgres, as that role.
    pub async fn database_url(
        &self,
        namespace: &str,
        name: &str,
    ) -> hookline_store::Result<String> {
        let password = self.role_password(namespace, name);
        self.postgres.url_for(namespace, name, &password).await
    }

    /// The variables that tell a pipeline's pods where Postgres and NATS are.
    pub fn pod_environment(
        &self,
        namespace: &str,
        name: &str,
        database_url: &str,
    ) -> BTreeMap<String, String> {
        let nats = self.nats.settings(&schema_name(namespace, name));
        let spool_key = self.spool_key(namespace, name);
        let variables = [
            ("HOOKLINE_DATABASE_URL", Some(database_url.into())),
            ("HOOKLINE_NATS_URL", nats.nats_url),
            ("HOOKLINE_NATS_CA", nats.nats_ca),
            ("HOOKLINE_NATS_CREDENTIALS", nats.nats_credentials),
            (
                "HOOKLINE_NATS_REPLICAS",
                Some(nats.nats_replicas.to_string()),
            ),
            ("HOOKLINE_SPOOL_KEY", Some(spool_key)),
        ];
        variables
            .into_iter()
            .filter_map(|(name, value)| Some((name.into(), value?)))
            .chain(self.proxy_environment())
            .collect()
    }

    fn proxy_environment(&self) -> Vec<(String, String)> {
        let Some(url) = &self.args.egress_proxy else {
            return Vec::new();
        };
        let resolves_names = self.args.proxy_resolves_names.to_string();
        vec![
            ("HTTPS_PROXY".into(), url.clone()),
            ("NO_PROXY".into(), self.args.no_proxy.join(",")),
            ("HOOKLINE_PROXY_RESOLVES_NAMES".into(), resolves_names),
        ]
    }

    pub fn spool_key(&self, namespace: &str, name: &str) -> String {
        self.derive(&format!("spool/{namespace}/{name}"))
    }

    /// What signs and checks a pipeline's grants.
    pub fn grant_key(&self, namespace: &str, name: &str) -> Key {
        self.console_key().of_pipeline(namespace, name)
    }

    /// The console can work out each grant key from it, and no password.
    fn console_key(&self) -> Key {
        Key::new(&self.derive("console"))
    }

    fn role_password(&self, namespace: &str, name: &str) -> String {
        self.derive(&format!("{namespace}/{name}"))
    }

    /// Derived, not stored: pods that run keep working when a pipeline's Secrets are deleted.
    fn derive(&self, purpose: &str) -> String {
        hex::encode(Sha256::digest(format!("{purpose}/{}", self.role_key)))
    }
}

/// As for sqlx, `PGSSLROOTCERT` is a path or the PEM text itself.
fn postgres_ca() -> anyhow::Result<Option<String>> {
    match std::env::var("PGSSLROOTCERT") {
        Err(_) => Ok(None),
        Ok(text) if text.contains("-----BEGIN") => Ok(Some(text)),
        Ok(path) => {
            let text = std::fs::read_to_string(&path);
            Ok(Some(
                text.context(format!("reading PGSSLROOTCERT, {path}"))?,
            ))
        }
    }
}

pub fn random_token() -> String {
    hex::encode(rand::random::<[u8; 24]>())
}

/// Creates the Secret unless it exists. Nothing owns it, so it lasts as long as the volumes do.
async fn credentials(client: &Client, name: &str) -> kube::Result<Secret> {
    let secrets = Api::<Secret>::default_namespaced(client.clone());
    let keys = ["postgres-password", "role-key"];
    let fresh = Secret {
        metadata: ObjectMeta {
            name: Some(name.into()),
            ..Default::default()
        },
        string_data: Some(keys.map(|key| (key.into(), random_token())).into()),
        ..Default::default()
    };
    match secrets.get_opt(name).await? {
        Some(secret) => Ok(secret),
        None => match secrets.create(&PostParams::default(), &fresh).await {
            Err(kube::Error::Api(status)) if status.is_already_exists() => secrets.get(name).await,
            created => created,
        },
    }
}

async fn write_key(client: &Client, secret: &str, key: &str, value: &str) -> anyhow::Result<()> {
    let patch = Patch::Merge(json!({"stringData": {key: value}}));
    let secrets = Api::<Secret>::default_namespaced(client.clone());
    let written = secrets.patch(secret, &PatchParams::default(), &patch).await;
    written.context(format!("writing {key} to Secret {secret}"))?;
    Ok(())
}
