//! The console without a browser, for what only its pages' text decides.

use super::*;

pub struct Tab {
    /// The admin port that it talks to.
    pub origin: String,
    pub root: String,
    cookie: String,
}

impl Tab {
    pub async fn of(hookline: &Hookline) -> Self {
        let link = run(hookline, "console --no-browser").await;
        Self::at(hookline, text(&link["url"])).await
    }

    /// Signs in with a ticket's link.
    pub async fn at(hookline: &Hookline, link: &str) -> Self {
        let entered = http().get(link).send().await.unwrap();
        let header = |name: &str| entered.headers()[name].to_str().unwrap();
        Self {
            origin: hookline.url("admin"),
            root: header("location").into(),
            cookie: header("set-cookie").split(';').next().unwrap().into(),
        }
    }

    pub async fn get(&self, path: &str) -> reqwest::Response {
        let request = http().get(format!("{}{}{path}", self.origin, self.root));
        request.header("cookie", &self.cookie).send().await.unwrap()
    }

    pub async fn page(&self, path: &str) -> String {
        self.get(path).await.text().await.unwrap()
    }

    /// Sends `fields` and the hidden ones of `page`, and gives the page that this leads to.
    pub async fn submit(&self, page: &str, path: &str, fields: &[(&str, &str)]) -> String {
        let hidden = page.split(r#"type="hidden" name=""#).skip(1).map(|rest| {
            let parts = Vec::from_iter(rest.splitn(4, '"'));
            (parts[0], parts[2])
        });
        let fields = std::collections::BTreeMap::from_iter(hidden.chain(fields.iter().copied()));
        let encoded = reqwest::Url::parse_with_params(&self.origin, fields).unwrap();
        let request = http().post(format!("{}{}{path}", self.origin, self.root));
        let request = request
            .header("cookie", &self.cookie)
            .header("content-type", "application/x-www-form-urlencoded");
        let answer = request.body(encoded.query().unwrap().to_owned()).send();
        let answer = answer.await.unwrap();
        let next = answer.headers().get("location");
        match next.and_then(|it| it.to_str().unwrap().strip_prefix(&self.root)) {
            Some(path) => self.page(path).await,
            None => answer.text().await.unwrap(),
        }
    }
}

#[track_caller]
pub fn shows(page: &str, phrases: &[&str]) {
    let content = page.split_once("</head>").map_or(page, |(_, body)| body);
    assert!(!content.contains("&lt;html"), "a page is shown as text");
    for phrase in phrases {
        assert!(content.contains(phrase), "{phrase:?} is not in {content}");
    }
}
