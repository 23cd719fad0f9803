//! `hookline console`.

use super::{Client, Exit, print};
use anyhow::Result;
use hookline_access::GRANT_LIFE;
use hookline_admin::Ticket;
use std::process::{Command, Stdio};

#[derive(clap::Args)]
pub struct Args {
    /// Only print the link
    #[arg(long, alias = "no-open")]
    no_browser: bool,
}

impl Args {
    pub async fn run(self, client: &Client) -> Result<()> {
        if client.is_through_console {
            return self.open(client, &format!("{}/", client.url));
        }
        let Ticket { path } = client.post("tickets", &()).await?;
        self.open(client, &format!("{}{path}", client.url))?;
        eprintln!("The link works once, within two minutes.");
        if client.cluster.is_none() {
            return Ok(());
        }
        eprintln!("Forwarding to the cluster. Press Ctrl-C to stop.");
        tokio::select! {
            stopped = tokio::signal::ctrl_c() => Ok(stopped?),
            refusal = keep_session(client) => Err(refusal),
        }
    }

    fn open(&self, client: &Client, url: &str) -> Result<()> {
        client.show(&serde_json::json!({"url": url}), |_| print::lines(url))?;
        if !self.no_browser {
            let opener = if cfg!(target_os = "macos") {
                "open"
            } else {
                "xdg-open"
            };
            // Without a browser, the link above is all that is needed.
            let _ = Command::new(opener)
                .arg(url)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn();
        }
        Ok(())
    }
}

/// A proved person's session lapses unless it is renewed. This returns once Kubernetes refuses them.
async fn keep_session(client: &Client) -> anyhow::Error {
    loop {
        tokio::time::sleep(GRANT_LIFE / 3).await;
        if client.credentials.is_proved().await
            && let Err(error) = client.post::<()>("sessions/renew", &()).await
            && Exit::of(&error) == Some(Exit::Refused)
        {
            return error;
        }
    }
}
