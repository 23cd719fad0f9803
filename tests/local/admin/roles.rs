//! What each of the chart's roles may do, route by route.

use super::{tab::shows, *};

const ALL: &str = "viewer support approver responder admin";
const SEARCHERS: &str = "support approver responder admin";
const APPROVERS: &str = "approver admin";
const RESPONDERS: &str = "responder admin";

/// Who may use a route of the API or a page.
fn allowed(method: &str, path: &str) -> &'static str {
    let has = |words: &[&str]| words.iter().any(|word| path.contains(word));
    match method {
        _ if has(&["erasures"]) => "admin",
        _ if has(&["backfills", "feed", "rules", "review/"]) => RESPONDERS,
        _ if has(&["tickets", "sessions"]) => ALL,
        "POST" if has(&["holds", "approvals"]) => APPROVERS,
        "POST" => RESPONDERS,
        _ if has(&["/body", "/timeline"]) => SEARCHERS,
        _ => ALL,
    }
}

const PAGES: &[&str] = &[
    "GET ",
    "GET events",
    "GET events/9",
    "GET events/9/body",
    "GET dead-letters",
    "GET dead-letters/9",
    "POST dead-letters/9/replay",
    "POST dead-letters/9/discard",
    "GET review/replay",
    "POST review/discard",
    "GET approvals",
    "GET approvals/9",
    "POST approvals/9",
    "GET replays",
    "GET replays/a",
    "POST replays/a/stop",
    "GET audit",
    "GET audit/export",
    "GET audit/export.json",
];

#[tokio::test]
async fn each_role_can_use_its_routes_and_no_other() {
    let Broken {
        hookline, pipeline, ..
    } = Broken::with_orders(0).await;
    let mut routes = Vec::new();
    for page in PAGES {
        let (method, path) = page.split_once(' ').unwrap();
        routes.push((method.to_owned(), console_root(&pipeline) + path));
    }
    let document = http().get(hookline.url("admin") + "/api/v1/openapi.json");
    let document = document.bearer_auth(ADMIN_TOKEN).send().await.unwrap();
    let document: Value = document.json().await.unwrap();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let path = path.replace("{id}", "9").replace("{name}", "a");
        let path = format!("/api/v1{}", path.replace("{action}", "stop"));
        let methods = methods.as_object().unwrap().keys();
        routes.extend(methods.map(|method| (method.to_uppercase(), path.clone())));
    }

    for (method, path) in routes {
        let mut admitted = Vec::new();
        for role in ROLES {
            let request = http().request(method.parse().unwrap(), hookline.url("admin") + &path);
            let request = request.header(GRANT_HEADER, grant(role));
            let answer = request.body(format!("key={FORM_KEY}")).send().await;
            let status = answer.unwrap().status();
            assert_ne!(status, 401, "{role}: {method} {path}");
            if status != 403 {
                admitted.push(role);
            }
        }
        // Whether support may have a held call's body depends on what it is.
        if !path.ends_with("holds/9/body") {
            let expected = allowed(&method, &path);
            assert_eq!(admitted.join(" "), expected, "{method} {path}");
        }
    }
}

#[tokio::test]
async fn a_person_sees_only_their_own_buttons_and_acts_under_their_own_name() {
    let Broken {
        hookline, pipeline, ..
    } = Broken::with_orders(1).await;
    let letter = hookline.url("admin") + &console_root(&pipeline) + "dead-letters/1";
    let page_of = async |role| {
        let answer = http().get(&letter).header(GRANT_HEADER, grant(role)).send();
        answer.await.unwrap().text().await.unwrap()
    };
    assert!(!page_of("support").await.contains("Discard"));
    shows(&page_of("responder").await, &["Discard", "responder@"]);

    let discard = async |key: &str, site: &str| {
        let request = http()
            .post(format!("{letter}/discard"))
            .header(GRANT_HEADER, grant("responder"))
            .header("hookline-actor", "cfo")
            .header("sec-fetch-site", site)
            .header("content-type", "application/x-www-form-urlencoded")
            .body(format!("key={key}&reason=test"));
        request.send().await.unwrap().status()
    };
    assert_eq!(discard("wrong", "same-origin").await, 403);
    assert_eq!(discard(FORM_KEY, "cross-site").await, 403);
    assert_eq!(discard(FORM_KEY, "same-origin").await, 303);
    let log = run(&hookline, "audit --action discard").await;
    assert_eq!(column(&log, "actor"), ["responder@example.com"]);
    assert_eq!(column(&log, "claimedName"), [Value::Null]);
}

#[tokio::test]
async fn a_session_from_a_grant_follows_the_persons_permissions() {
    let Broken {
        hookline, pipeline, ..
    } = Broken::with_orders(1).await;
    let post = async |path: &str| {
        let request = http().post(format!("{}/api/v1/{path}", hookline.url("admin")));
        let answer = request.header(GRANT_HEADER, grant("viewer")).send();
        answer.await.unwrap().json::<Value>().await.unwrap()
    };
    let link = hookline.url("admin") + text(&post("tickets").await["path"]);
    let tab = tab::Tab::at(&hookline, &link).await;
    shows(&tab.page("events").await, &["viewer@example.com"]);
    assert_eq!(tab.get("review/discard").await.status(), 403);

    let lapse = "UPDATE console_pass SET renew_by = now(), permissions = '{inspect,repair}'";
    pipeline.execute(lapse).await;
    assert_eq!(tab.get("events").await.status(), 401);
    post("sessions/renew").await;
    assert_eq!(tab.get("events").await.status(), 200);
    assert_eq!(tab.get("review/discard").await.status(), 403);
}

#[tokio::test]
async fn the_port_for_the_console_takes_only_grants() {
    let erp = Target::start().await;
    let pipeline = Pipeline::to(&erp, json!({})).await;
    pipeline.migrate().await;
    let mut command = pipeline.command("receiver");
    let receiver = Hookline::start(command.args(["--console-listen", "127.0.0.1:0"])).await;
    let with_token = |path: &str| {
        let request = http().get(receiver.url("console") + path);
        request.bearer_auth(ADMIN_TOKEN)
    };
    for path in ["/api/v1/status", "/login"] {
        assert_eq!(with_token(path).send().await.unwrap().status(), 401);
    }
    for (path, status) in [("/api/v1/status", 200), ("/api/v1/rules", 403)] {
        let request = with_token(path).header(GRANT_HEADER, grant("viewer"));
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}
