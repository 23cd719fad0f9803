//! The installation's console. It signs people in, asks Kubernetes what they may do, and passes their
//! requests on to each pipeline together with a grant. The pipeline enforces it, and renders the page.
//!
//! It holds no pipeline's token or database password, and it keeps nothing in memory between requests.

mod claims;
mod cookies;
mod oidc;
mod pages;
mod relay;
mod session;
mod sign_in;

use anyhow::{Context, Result};
use axum::routing::{any, get, post};
use axum::{Router, extract::DefaultBodyLimit, middleware};
use hookline_access::{Key, Rbac};
use reqwest::Url;
use std::sync::Arc;

const LARGEST_REQUEST: usize = 1 << 20;

/// The console's flags.
#[derive(clap::Args)]
#[group(id = "installation-console")]
pub struct Args {
    /// Where browsers reach this console. The provider must accept URL/callback as a redirect
    #[arg(long, value_parser = parse_origin)]
    url: Url,
    /// Signs grants and cookies. The operator keeps it in its credentials Secret, as console-key
    #[arg(long, env = "HOOKLINE_CONSOLE_KEY", hide_env_values = true)]
    key: String,
    /// Show only the pipelines of this namespace; may be repeated
    #[arg(long = "watch-namespace", value_name = "NAMESPACE")]
    watch_namespaces: Vec<String>,
    #[command(flatten)]
    provider: oidc::Settings,
    #[command(flatten)]
    naming: claims::Naming,
}

struct Console {
    key: Key,
    rbac: Rbac,
    provider: oidc::Provider,
    naming: claims::Naming,
    cookies: cookies::Cookies,
    /// For calls to pipelines.
    http: reqwest::Client,
}

pub async fn router(args: Args) -> Result<Router> {
    anyhow::ensure!(args.key.len() >= 32, "--key: give 32 characters or more");
    let client = kube::Client::try_default().await;
    let console = Console {
        key: Key::new(&args.key),
        rbac: Rbac {
            client: client.context("connecting to Kubernetes")?,
            namespaces: args.watch_namespaces,
        },
        provider: oidc::Provider::new(args.provider, args.url.join("/callback")?)?,
        naming: args.naming,
        cookies: cookies::Cookies::for_site(&args.url),
        http: relay::client()?,
    };
    Ok(Router::new()
        .route("/", get(pages::pipelines))
        .route("/sign-in", get(sign_in::start))
        .route("/callback", get(sign_in::finish))
        .route("/logout", post(sign_in::sign_out))
        .route("/pipelines/{namespace}/{name}/", get(relay::page))
        .route("/pipelines/{namespace}/{name}/{*page}", any(relay::page))
        .route(
            "/pipelines/{namespace}/{name}/logout",
            post(sign_in::sign_out),
        )
        .route(
            "/pipelines/{namespace}/{name}/api/{*route}",
            any(relay::api),
        )
        .fallback(async || pages::Failure::missing("There is no such page."))
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST))
        .layer(middleware::map_response(hookline_admin::keep_private))
        .with_state(Arc::new(console)))
}

fn parse_origin(text: &str) -> Result<Url, &'static str> {
    let is_origin = |url: &Url| matches!(url.scheme(), "http" | "https") && url.path() == "/";
    let url = text.parse().ok().filter(is_origin);
    url.ok_or("expected a URL without a path, such as https://hookline.example.com")
}
