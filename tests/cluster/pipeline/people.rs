//! People with roles, in a browser and on the command line.

use crate::support::*;
use hookline_tests::{Browser, Process, ROLES, binary, http};

const PAGES: &str = "http://10.96.0.99/pipelines/people/shop";
const EMAIL: &str = "ada@customer.example";

#[tokio::test]
async fn each_role_can_do_its_part_in_its_own_namespace_until_it_is_taken_away() {
    let _release = shared_release().await;
    let (shop, other) = tokio::join!(Shop::new("people"), Shop::named("people-other", "theirs"));
    // Without its Secret it gets no pods, and is a pipeline all the same.
    other.kubectl("delete secret shopify").await;
    other.declare(json!({}), json!({})).await;
    shop.erp.answer(|_| 422);
    let (receivers, _provider, mut browser, ()) = tokio::join!(
        shop.deploy(
            json!({"receiver": {"replicas": 2}}),
            json!({"holdIf": "body.id == 3"})
        ),
        identity_provider(),
        Browser::reaching(&[CONSOLE_IP, HOST]),
        bind_roles(&shop),
    );
    for id in 1..=4 {
        let order = Webhook::json(json!({"id": id, "email": EMAIL}));
        receivers.accept([order]).await;
    }
    shop.wait("three have failed, and one is held", |it| {
        it["status"]["deadLetters"] == 3 && it["status"]["targets"][0]["held"] == 1
    })
    .await;
    shop.erp.answer(|_| 200);

    for role in ROLES {
        sign_in(&mut browser, role).await;
        has_its_rights_and_no_others(&mut browser, role).await;
        if role == "approver" {
            browser.open(&format!("{PAGES}/approvals/1"), EMAIL).await;
            browser.click("Approve and send", "Approved.").await;
        } else if role == "responder" {
            browser
                .open(&format!("{PAGES}/dead-letters/1"), EMAIL)
                .await;
            browser.click("Replay", "Started by").await;
        }
    }
    the_command_line_proves_its_user().await;
    a_role_for_one_pipeline_replays_without_an_object(&shop).await;
    losing_the_role_and_signing_out_both_count_at_once(&shop, &mut browser).await;
    shop.assert_delivered(1..=4).await;
    a_port_forward_shows_the_replay_of_an_object(&mut browser).await;
    tokio::join!(nobody_can_take_anothers_name(), the_console_may_do_little());
}

/// Each to the provider's group of its name, and to the cluster's user of its name.
async fn bind_roles(shop: &Shop) {
    for role in ROLES {
        let subjects = format!("--group oidc:{role} --user {role}");
        let line = format!("create rolebinding {role} --clusterrole hookline-{role} {subjects}");
        shop.kubectl(&line).await;
    }
}

async fn has_its_rights_and_no_others(browser: &mut Browser, role: &str) {
    let first_page = browser.eval("document.body.innerText").await;
    let first_page = text(&first_page);
    assert!(
        first_page.contains("people") && !first_page.contains("theirs"),
        "{first_page}"
    );
    browser.click("shop", "Throughput").await;

    let is_one_of = |roles: &[&str]| roles.contains(&role);
    let may_repair = is_one_of(&["responder", "admin"]);
    for (method, path, is_allowed) in [
        ("GET", "events", true),
        ("GET", "events/1/body", role != "viewer"),
        ("POST", "approvals/99", is_one_of(&["approver", "admin"])),
        ("POST", "dead-letters/99/discard", may_repair),
        ("GET", "/pipelines/people-other/theirs/", false),
    ] {
        let (status, _) = fetch(browser, method, path).await;
        assert!(status != 401 && status < 500, "{role}: {path}: {status}");
        assert_eq!(status != 403, is_allowed, "{role}: {path}: {status}");
    }
    let (_, event) = fetch(browser, "GET", "events/1").await;
    assert_eq!(event.contains(EMAIL), may_repair, "{role}: {event}");
}

/// From the open page, with its form key.
async fn fetch(browser: &mut Browser, method: &str, path: &str) -> (u64, String) {
    let script = format!(
        "{{ const request = new XMLHttpRequest(); request.open('{method}', '{path}', false);
            request.send(new URLSearchParams({{key: document.querySelector('[name=key]').value}}));
            [request.status, request.responseText] }}"
    );
    let answer = browser.eval(&script).await;
    (answer[0].as_u64().unwrap(), text(&answer[1]).into())
}

/// The browser is signed in as `admin`.
async fn losing_the_role_and_signing_out_both_count_at_once(shop: &Shop, browser: &mut Browser) {
    browser
        .open(&format!("{PAGES}/audit"), "Export as CSV")
        .await;
    shop.kubectl("delete rolebinding admin").await;
    hookline_tests::eventually_within(seconds(60), "the role is gone", async || {
        fetch(browser, "GET", "events").await.0 == 403
    })
    .await;

    let cookies = browser.call("Network.getCookies", json!({})).await;
    let mut cookies = cookies["cookies"].as_array().unwrap().iter();
    let session = cookies.find(|it| it["name"] == "hookline-session").unwrap();
    let copy = format!("hookline-session={}", text(&session["value"]));
    let replicas = pods(RELEASE, "console").await;
    let answers_to_the_copy = async |path: &str| {
        let mut statuses = Vec::new();
        for pod in &replicas {
            let url = format!("http://{}:8080{path}", text(&pod["status"]["podIP"]));
            let request = match path {
                "/" => http().get(url),
                _ => http().post(url).body("key=wrong"),
            };
            let answer = request.header("cookie", &copy).send().await;
            statuses.push(answer.unwrap().status());
        }
        statuses
    };
    assert_eq!(answers_to_the_copy("/logout").await, [403, 403]);
    assert_eq!(answers_to_the_copy("/").await, [200, 200]);
    browser.click("Sign out", "organization's account").await;
    assert_eq!(answers_to_the_copy("/").await, [401, 401]);
}

/// These users can neither read the admin token nor forward a port.
async fn the_command_line_proves_its_user() {
    let all = hookline_as("viewer", "status -A -n people -o json")
        .await
        .json();
    assert_eq!(all.as_array().unwrap().len(), 1, "{all}");
    assert_eq!(all[0]["namespace"], "people");

    let erase = "erase --account nobody.example --dry-run -n people";
    assert_eq!(hookline_as("responder", erase).await.code, Some(4));
    hookline_as("admin", erase).await.success();
    let elsewhere = hookline_as("admin", "status -n people-other -p theirs").await;
    assert_eq!(elsewhere.code, Some(4), "{elsewhere:?}");

    let replay = "dlq replay 2 --name second -n people";
    hookline_as("responder", replay).await.success();
    let log = hookline_as("viewer", "audit -n people -o json")
        .await
        .json();
    let entries = log.as_array().unwrap().iter();
    let log = Vec::from_iter(entries.map(|it| (text(&it["actor"]), text(&it["action"]))));
    for entry in [
        ("oidc:approver@example.com", "approve"),
        ("oidc:responder@example.com", "read"),
        ("oidc:responder@example.com", "replay"),
        ("responder", "replay"),
    ] {
        assert!(log.contains(&entry), "{entry:?} is not in {log:?}");
    }
}

async fn a_role_for_one_pipeline_replays_without_an_object(shop: &Shop) {
    let rules = json!({"rules": [
        {"apiGroups": ["hookline.dev"], "resources": ["webhookpipelines"], "resourceNames": ["shop"],
         "verbs": ["inspect", "search", "read-payloads", "repair"]},
        {"apiGroups": ["hookline.dev"], "resources": ["accessrequests"], "verbs": ["create", "get"]},
    ]});
    let role = object("rbac.authorization.k8s.io/v1", "Role", "one", rules);
    apply("people", role).await.success();
    shop.kubectl("create rolebinding one --role one --user one")
        .await;
    let replay = "dlq replay 3 --name third -n people -p shop";
    hookline_as("one", replay).await.success();
    let objects = shop.kubectl("get deadletterreplays -o name").await;
    assert!(!objects.contains("third"), "{objects}");
}

/// As the cluster's administrator, who has a client certificate.
async fn a_port_forward_shows_the_replay_of_an_object(browser: &mut Browser) {
    let line = format!("{} console -n people --no-browser", binary().display());
    let forward = Process::spawn("console", &mut command(&line));
    let link = found("the link is printed", async || {
        let output = forward.output();
        let link = output.lines().find(|line| line.starts_with("http"));
        link.filter(|_| output.contains("Ctrl-C")).map(String::from)
    });
    browser.open(&link.await, "Throughput").await;
    let account = browser.eval("document.querySelector('.account span').innerText");
    assert_eq!(account.await, "admin");
    browser.click("Replays", "second").await;
    browser.click("second", "its DeadLetterReplay").await;
    browser.see("responder").await;
}

async fn nobody_can_take_anothers_name() {
    let spec = json!({"spec": {"user": {"username": "admin"}, "holder": "0"}});
    let request = object(API, "AccessRequest", "forged", spec);
    let spec = json!({"spec": {"pipelineRef": {"name": "shop"}}});
    let mut replay = object(API, "DeadLetterReplay", "forged", spec);
    replay["metadata"]["annotations"] = json!({"hookline.dev/created-by": "admin"});
    for forged in [request, replay] {
        let create = "kubectl create -n people --as responder --validate=false -f -";
        let refusal = run_with_input(create, &forged.to_string()).await.failure();
        assert!(refusal.contains("hookline-own-name"), "{refusal}");
    }
}

async fn the_console_may_do_little() {
    for namespace in ["people", RELEASE] {
        let console = "system:serviceaccount:hookline:hookline-console";
        let rights = kubectl(&format!("auth can-i --list -n {namespace} --as {console}")).await;
        for word in ["secrets", "pods", "impersonate", "*.*"] {
            assert!(!rights.contains(word), "{rights}");
        }
    }
}
