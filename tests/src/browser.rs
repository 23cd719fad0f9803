//! One tab of headless Chromium, driven through its DevTools pipe.

use crate::{PATIENCE, Value, eventually, json, program, scratch};
use std::process::Stdio;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};

pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    _profile: tempfile::TempDir,
}

impl Browser {
    /// It can reach only 127.0.0.1, also by the name `rebound.test`.
    pub async fn start() -> Self {
        Self::reaching(&[]).await
    }

    /// The same, and these addresses too.
    pub async fn reaching(addresses: &[&str]) -> Self {
        let mut rules = "MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".to_owned();
        rules.extend(addresses.iter().map(|it| format!(", EXCLUDE {it}")));
        let profile = scratch();
        let mut process = Command::new("sh")
            .args([
                "-c",
                r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#,
            ])
            .arg(program("chromium"))
            .args([
                "--headless",
                "--no-sandbox",
                "--disable-gpu",
                "--remote-debugging-pipe",
            ])
            .args([
                "--disable-background-networking",
                "--no-proxy-server",
                "--password-store=basic",
            ])
            .arg(format!("--host-resolver-rules={rules}"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self {
            process,
            answers,
            session: None,
            calls: 0,
            _profile: profile,
        };
        let tab = browser
            .call("Target.createTarget", json!({"url": "about:blank"}))
            .await;
        let tab = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session =
            Some(browser.call("Target.attachToTarget", tab).await["sessionId"].take());
        browser
    }

    /// Gives null for an error, such as that of a page that is just being left.
    pub async fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut message = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        let pipe = self.process.stdin.as_mut().unwrap();
        pipe.write_all(format!("{message}\0").as_bytes())
            .await
            .unwrap();
        loop {
            let mut bytes = Vec::new();
            let read = tokio::time::timeout(PATIENCE, self.answers.read_until(0, &mut bytes)).await;
            assert!(
                read.is_ok() && bytes.pop() == Some(0),
                "Chromium did not answer {message}"
            );
            let mut answer: Value = serde_json::from_slice(&bytes).unwrap();
            if answer["id"] == self.calls {
                return answer["result"].take();
            }
        }
    }

    pub async fn eval(&mut self, script: &str) -> Value {
        let parameters = json!({"expression": script, "returnByValue": true});
        self.call("Runtime.evaluate", parameters).await["result"]["value"].clone()
    }

    /// Waits for a page that has this text.
    pub async fn see(&mut self, text: &str) {
        let script = format!(
            "document.readyState == 'complete' && document.body.innerText.includes({})",
            json!(text)
        );
        eventually(&format!("the page shows {text}"), async || {
            self.eval(&script).await == true
        })
        .await;
    }

    pub async fn open(&mut self, url: &str, expected: &str) {
        self.call("Page.navigate", json!({"url": url})).await;
        self.see(expected).await;
    }

    /// Clicks the first link or button with this label, and waits for a page with `expected`.
    pub async fn click(&mut self, label: &str, expected: &str) {
        let find = format!(
            "[...document.querySelectorAll('a, button')].find(it => it.innerText == {})",
            json!(label)
        );
        assert_eq!(
            self.eval(&format!("{find}.click(), true")).await,
            true,
            "nothing is labelled {label}"
        );
        self.see(expected).await;
    }

    /// `key` is `Tab` or `Enter`.
    pub async fn press(&mut self, key: &str) {
        let (code, text) = if key == "Tab" { (9, "") } else { (13, "\r") };
        for step in ["keyDown", "keyUp"] {
            let event =
                json!({"type": step, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", event).await;
        }
    }

    pub async fn fill(&mut self, name: &str, value: &str) {
        let script = format!(
            "document.querySelector('[name={name}]').value = {}",
            json!(value)
        );
        assert_eq!(self.eval(&script).await, value);
    }
}
