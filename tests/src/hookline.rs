//! The binary under test: as a server, or as a tool.

use crate::{ADMIN_TOKEN, Metrics, PATIENCE, Process, Signal, Webhook, eventually, http, seconds};
use futures::{StreamExt, stream};
use serde_json::Value;
use std::{collections::HashMap, env, ops::Deref, path::PathBuf, process::Command, time::Instant};

/// `HOOKLINE_BIN`, or else the one that Cargo built with this program.
pub fn binary() -> PathBuf {
    env::var_os("HOOKLINE_BIN")
        .map(PathBuf::from)
        .unwrap_or_else(|| {
            let this = env::current_exe().unwrap();
            let built = this
                .ancestors()
                .skip(1)
                .take(2)
                .map(|folder| folder.join("hookline"))
                .find(|file| file.is_file());
            built.expect("the binary is built: run `cargo build -p hookline`")
        })
}

/// The binary with `arguments`, untouched by the settings of whoever runs the tests.
pub fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(binary());
    for (name, _) in env::vars() {
        if [
            "AWS_",
            "HOOKLINE_",
            "PG",
            "OTEL_",
            "RUST_LOG",
            "RUST_BACKTRACE",
        ]
        .iter()
        .any(|prefix| name.starts_with(prefix))
            || name.to_uppercase().ends_with("_PROXY")
        {
            command.env_remove(name);
        }
    }
    command
        .args(arguments)
        .env("HOOKLINE_ADMIN_TOKEN", ADMIN_TOKEN)
        .env("HOOKLINE_GRANT_KEY", crate::roles::GRANT_KEY)
        .env("HOOKLINE_SPOOL_KEY", "made-up-spool-key-for-the-tests-0")
        .env("KUBECONFIG", "/dev/null");
    command
}

/// Runs a tool that needs no server, such as `check`.
pub async fn cli(arguments: &[&str]) -> Output {
    Output::of(command(arguments)).await
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub async fn of(command: Command) -> Self {
        let mut command = tokio::process::Command::from(command);
        let output = tokio::time::timeout(PATIENCE, command.kill_on_drop(true).output()).await;
        let output = output
            .unwrap_or_else(|_| panic!("{command:?} did not end"))
            .unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Asserts success, and gives standard output.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    /// Asserts failure, and gives all that was printed.
    #[track_caller]
    pub fn failure(self) -> String {
        assert_ne!(self.code, Some(0), "{self:#?}");
        self.stdout + &self.stderr
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.success()).unwrap()
    }
}

/// A running `dev`, `receiver` or `worker`. It is also a [`Process`].
pub struct Hookline {
    process: Process,
    addresses: HashMap<String, String>,
}

impl Hookline {
    /// Starts a command from [`crate::Pipeline::command`], and waits until it is ready.
    pub async fn start(command: &mut Command) -> Self {
        let hookline = Self::spawn(command).await;
        hookline.ready().await;
        hookline
    }

    /// Waits only until it listens.
    pub async fn spawn(command: &mut Command) -> Self {
        let role = command
            .get_args()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned();
        let listeners = command
            .get_args()
            .filter(|argument| argument.to_string_lossy().ends_with("-listen"))
            .count();
        // A `dev` that has servers of its own must get the chance to stop them.
        let owns_servers = command.get_args().any(|argument| argument == "--data");
        let process = Process::spawn(&role, command).ending_with(if owns_servers {
            Signal::TERM
        } else {
            Signal::KILL
        });
        let mut hookline = Self {
            process,
            addresses: HashMap::new(),
        };
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let lines = hookline.wait_for_logs("listening", listeners).await;
        hookline.addresses = lines
            .iter()
            .map(|line| (text(&line["port"]), text(&line["address"])))
            .collect();
        hookline
    }

    pub async fn ready(&self) {
        eventually("/readyz answers 200", async || {
            self.get("/readyz").await.status() == 200
        })
        .await;
    }

    /// Of the port `webhooks`, `admin` or `metrics`.
    pub fn address(&self, port: &str) -> &str {
        &self.addresses[port]
    }

    pub fn url(&self, port: &str) -> String {
        format!("http://{}", self.address(port))
    }

    /// Posts once, and gives the status.
    pub async fn send(&self, webhook: &Webhook) -> u16 {
        webhook
            .post(&self.url("webhooks"))
            .await
            .unwrap()
            .status()
            .as_u16()
    }

    /// Posts as a provider does, again after a 503, and asserts a 200.
    pub async fn accept(&self, webhook: &Webhook) {
        let answered = async || Some(self.send(webhook).await).filter(|&status| status != 503);
        assert_eq!(
            eventually("the receiver takes a webhook", answered).await,
            200
        );
    }

    /// As [`Self::accept`], but bears only with the 503 of a commit that ran out of time, which a
    /// stall of the machine can cause at any moment.
    pub async fn accept_unrefused(&self, webhook: &Webhook) {
        let answered = async || {
            let start = Instant::now();
            Some(self.send(webhook).await).filter(|&it| it != 503 || start.elapsed() < seconds(2))
        };
        assert_eq!(
            eventually("the receiver answers in time", answered).await,
            200
        );
    }

    /// Has `Webhook::order(id)` accepted for each id, several at a time.
    pub async fn accept_orders(&self, ids: impl IntoIterator<Item = u64>) {
        self.accept_all(ids.into_iter().map(Webhook::order)).await;
    }

    pub async fn accept_all(&self, webhooks: impl IntoIterator<Item = Webhook>) {
        stream::iter(webhooks)
            .for_each_concurrent(32, async |webhook| self.accept(&webhook).await)
            .await;
    }

    /// Runs a tool against the admin port.
    pub async fn cli(&self, arguments: &[&str]) -> Output {
        cli(&[arguments, &["--admin-url", &self.url("admin")]].concat()).await
    }

    /// Runs a tool with `-o json`, and asserts success.
    pub async fn cli_json(&self, arguments: &[&str]) -> Value {
        self.cli(&[arguments, &["-o", "json"]].concat())
            .await
            .json()
    }

    /// Asks the metrics port.
    pub async fn get(&self, path: &str) -> reqwest::Response {
        http().get(self.url("metrics") + path).send().await.unwrap()
    }

    pub async fn metrics(&self) -> Metrics {
        Metrics(self.get("/metrics").await.text().await.unwrap())
    }

    /// The JSON log lines so far whose `message` is `message`.
    pub fn logs(&self, message: &str) -> Vec<Value> {
        let output = self.output();
        let lines = output.lines().filter(|line| line.contains(message));
        lines
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|line| line["message"] == message)
            .collect()
    }

    pub async fn wait_for_logs(&self, message: &str, count: usize) -> Vec<Value> {
        eventually(&format!("{message} is logged {count} times"), async || {
            let (running, lines) = (self.is_running(), self.logs(message));
            assert!(
                running || lines.len() >= count,
                "the process ended before it logged {message}"
            );
            (lines.len() >= count).then_some(lines)
        })
        .await
    }
}

impl Deref for Hookline {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}
