//! What each role sees of a payload that has a mark in its sensitive fields.

use super::*;

const MARK: &str = "zqmark";
/// It stands for a cost that a sensitive field gives.
const MARKED_NUMBER: &str = "918273645";
const SEARCHES: [&str; 9] = [
    "",
    "?status=all",
    "?find=1041",
    "?entityOf=1",
    "?where=true",
    "?where=int(body.note)>0",
    "?where=body[body.secret_word]",
    "?where=body[headers['x-shopify-note']]",
    "?since=1h&target=erp",
];

/// A pipeline whose marked events have been delivered, retried, refused, held, failed in a rule and replayed.
struct Marked {
    pipeline: Pipeline,
    hookline: Hookline,
    _targets: [Target; 3],
}

impl Marked {
    async fn start() -> Self {
        let answering = |status| Target::answering(move |_| Reply::status(status).body(MARK));
        let (good, refusing, failing) =
            tokio::join!(answering(200), answering(422), answering(500));
        let budget = json!({"cost": "body.secret_number", "limit": "5", "per": "1h"});
        let pipeline = Pipeline::new(json!({
            "sources": [{
                "name": "shopify", "provider": "Shopify", "secretRefs": [{"name": "shopify", "key": "secret"}],
                "sensitive": ["secret_*"], "entity": {"key": "has(body.by_word) ? body.secret_word : null"},
            }, {
                "name": "other", "provider": "Custom", "secretRefs": [{"name": "shopify", "key": "secret"}],
                "custom": {"header": "X-Shopify-Hmac-Sha256", "encoding": "Base64", "entity": {"key": "people/{body:note}"}},
            }],
            "targets": [
                {"name": "good", "url": good.url(), "responses": {"keepExcerpt": true}},
                {"name": "erp", "url": refusing.url()},
                {"name": "failing", "url": failing.url()},
                {"name": "broken", "url": good.url(), "filter": "body[body.note]"},
                {"name": "costly", "url": good.url(), "budget": budget},
                {"name": "held", "url": good.url(), "holdIf": "true", "transform": "{'word': body.note}",
                 "path": "'/' + body.note", "idempotencyKey": "body.note + string(body.id)",
                 "headers": [{"name": "X-Note", "expression": "body.note"}]},
            ],
        }))
        .await;
        let hookline = pipeline.dev().await;
        let order = json!({
            "id": 7001, "name": "#1041", "order_number": 1041, "currency": "EUR", "note": MARK,
            "email": format!("{MARK}@example.com"), "secret_word": MARK, "secret_number": MARKED_NUMBER,
            "shipping_address": {"name": MARK}, "line_items": [{"sku": "MUG", "properties": [{"value": MARK}]}],
        });
        let mut by_word = order.clone();
        (by_word["id"], by_word["by_word"]) = (json!(7002), json!(true));
        for webhook in [
            Webhook::json(order.clone()).header("x-shopify-note", MARK),
            Webhook::json(by_word),
            Webhook::json(order).path("/webhooks/other"),
            Webhook::new(format!("<note>{MARK}</note>")),
        ] {
            hookline.accept(&webhook).await;
        }
        let letters = "dead_letter WHERE target IN ('erp', 'broken')";
        pipeline.until_count(letters, 8).await;
        pipeline.until_count("hold WHERE event_id <= 3", 6).await;
        eventually("each target has answered", async || {
            pipeline.count("outcome WHERE target = 'good'").await == 4
                && pipeline.count("attempt WHERE target = 'failing'").await > 0
        })
        .await;
        let replay = format!(
            "dlq replay -y --name marked --target erp --find {MARK}@example.com \
             --where body.note=='{MARK}' --error-contains {MARK}"
        );
        hookline.cli(&words(&replay)).await.failure();
        Self {
            pipeline,
            hookline,
            _targets: [good, refusing, failing],
        }
    }

    async fn get(&self, role: &str, path: &str) -> (u16, String) {
        let request = http().get(format!("{}{path}", self.hookline.url("admin")));
        let answer = request.header(GRANT_HEADER, grant(role)).send().await;
        let answer = answer.unwrap();
        (answer.status().as_u16(), answer.text().await.unwrap())
    }

    async fn api(&self, role: &str, path: &str) -> Value {
        let (status, text) = self.get(role, &format!("/api/v1/{path}")).await;
        assert_eq!(status, 200, "{path}: {text}");
        serde_json::from_str(&text).unwrap()
    }

    /// Each route that takes a GET, with each id and each search. They are read from the routers'
    /// source, so that a new one is tried too.
    fn paths(&self) -> Vec<String> {
        let pages = console_root(&self.pipeline);
        let routers = [
            ("/api/v1", include_str!("../../../admin/src/api/mod.rs")),
            (
                pages.trim_end_matches('/'),
                include_str!("../../../admin/src/console/mod.rs"),
            ),
        ];
        let mut paths = Vec::new();
        for (root, source) in routers {
            let routes = source.split(".needing(").skip(1);
            for route in routes.filter(|route| route.contains("get(")) {
                let path = format!("{root}{}", route.split('"').nth(1).unwrap());
                let path = path.replace("{action}", "replay");
                let path = path.replace("{name}", "marked").replace("{uid}", "marked");
                let is_list = ["events", "letters", "causes", "holds", "approvals"];
                if path.contains("{id}") {
                    paths.extend((1..=11).map(|id| path.replace("{id}", &id.to_string())));
                } else if is_list.iter().any(|ending| path.ends_with(ending)) {
                    paths.extend(SEARCHES.map(|search| format!("{path}{search}")));
                } else {
                    paths.push(path);
                }
            }
        }
        paths
    }

    async fn paths_with_the_mark(&self, role: &str) -> Vec<String> {
        let mut marked = Vec::new();
        for path in self.paths() {
            let (status, text) = self.get(role, &path).await;
            assert!(status < 500, "{path}: {text}");
            if text.contains(MARK) || text.contains(MARKED_NUMBER) {
                marked.push(path);
            }
        }
        marked
    }
}

#[tokio::test]
async fn no_route_shows_or_tests_a_sensitive_field_below_the_role_that_may() {
    let it = Marked::start().await;
    let [viewer, support, approver, responder] = futures::future::join_all(
        ["viewer", "support", "approver", "responder"].map(|role| it.paths_with_the_mark(role)),
    )
    .await
    .try_into()
    .unwrap();
    assert_eq!((viewer, support), (vec![], vec![]));
    let is_of_a_hold = |path: &String| path.contains("/holds") || path.contains("/approvals");
    assert!(approver.iter().all(is_of_a_hold), "{approver:?}");
    assert!(approver.iter().any(|path| path.ends_with("/body")));
    // The mark is there to be found.
    for ending in [
        "v1/events",
        "events/1/body",
        "events/1/timeline",
        "dead-letters/causes",
        "v1/holds",
        "replays/marked",
        "review/replay",
    ] {
        let is_marked = responder.iter().any(|path| path.ends_with(ending));
        assert!(is_marked, "{ending} is not in {responder:?}");
    }

    let body = it.api("support", "events/1/body").await;
    assert_eq!(body["line_items"][0]["sku"], "MUG");
    assert_eq!(body["note"], "[masked]");
    let matches = async |role, search: &str| {
        let page = it.api(role, &format!("events?{search}")).await;
        column(&page["items"], "record")
    };
    let guess = format!("where=body.note=='{MARK}'");
    assert_eq!(matches("responder", &guess).await.len(), 3);
    assert!(matches("support", &guess).await.is_empty());
    let records = matches("support", "where=body.currency=='EUR'").await;
    assert_eq!(records, [Value::Null, json!("order #1041")]);
    let by_email = format!("find={MARK}@example.com");
    assert_eq!(matches("support", &by_email).await.len(), 3);

    for (role, path) in [
        ("viewer", "events?find=1041"),
        ("viewer", "holds?where=true"),
        ("viewer", "events?entityOf=1"),
        ("support", "events?errorContains=z"),
        ("support", "dead-letters/causes?cause=z"),
        ("support", "events/3/body"),
        ("support", "events/4/body"),
        ("support", "holds/1/body"),
    ] {
        let (status, text) = it.get(role, &format!("/api/v1/{path}")).await;
        assert_eq!(status, 403, "{role}, {path}: {text}");
    }

    let readers =
        "SELECT DISTINCT actor FROM audit WHERE action = 'read' AND actor LIKE '%@%' ORDER BY 1";
    let readers = Value::from(it.pipeline.rows(readers).await);
    let whole = ["approver@example.com", "responder@example.com"];
    assert_eq!(column(&readers, "actor"), whole);
}
