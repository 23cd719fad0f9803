use super::*;

const HOSTILE: &str = r#""></pre></title><img src=x onerror=alert(1)><script>alert(2)</script>"#;

#[tokio::test]
async fn a_person_repairs_a_pipeline_and_no_payload_or_other_site_can() {
    let erp = Target::answering(|call| match call.order() {
        1 => Reply::status(400).body(HOSTILE),
        _ => Reply::status(422).body("Unknown SKU"),
    })
    .await;
    let pipeline = Pipeline::to(&erp, json!({"holdIf": "body.id == 4"})).await;
    let (hookline, mut browser) = tokio::join!(pipeline.dev(), Browser::start());
    hookline
        .accept(
            &Webhook::json(json!({"id": 1, HOSTILE: HOSTILE}))
                .topic(HOSTILE)
                .id(HOSTILE),
        )
        .await;
    eventually("it is a dead letter", async || {
        pipeline.count("dead_letter").await == 1
    })
    .await;
    hookline.accept_orders(2..=4).await;
    eventually("all have failed or are held", async || {
        pipeline.count("dead_letter").await == 3 && pipeline.count("hold").await == 1
    })
    .await;
    let unsigned = hookline.url("admin") + "/events/1";
    browser.open(&unsigned, "Admin token").await;
    let link = run(&hookline, "console --no-browser").await;
    browser
        .open(text(&link["url"]), "3 dead letters to review")
        .await;
    let root = browser.eval("document.baseURI").await;
    let console = text(&root).trim_end_matches('/');
    let history = browser.call("Page.getNavigationHistory", json!({})).await;
    assert!(!format!("{link}{history}").contains(ADMIN_TOKEN));
    assert_eq!(browser.eval("location.search + document.cookie").await, "");
    assert_eq!(
        browser
            .eval("getComputedStyle(document.body).display")
            .await,
        "flex"
    );
    assert_eq!(
        http()
            .get(text(&link["url"]))
            .send()
            .await
            .unwrap()
            .status(),
        401
    );

    let search =
        reqwest::Url::parse_with_params(&format!("{console}/events"), [("webhookId", HOSTILE)]);
    let pages =
        ["events/1", "dead-letters", "dead-letters/1"].map(|path| format!("{console}/{path}"));
    for page in pages
        .iter()
        .map(String::as_str)
        .chain([search.unwrap().as_str()])
    {
        browser.open(page, HOSTILE).await;
        assert_eq!(
            browser
                .eval("document.querySelectorAll('img, script').length")
                .await,
            0,
            "{page}"
        );
    }

    // Another port of the same host gets no cookie. Even knowing the root and a form's key would not help it.
    let key = browser
        .eval("document.querySelector('[name=key]').value")
        .await;
    let form = format!(
        "<form method=post action={console}/review/discard><input name=reason value=forged>\
         <input name=key value={key}><button>Win a prize</button></form>"
    );
    let other = Target::answering(move |_| {
        Reply::status(200)
            .header("content-type", "text/html")
            .body(form.clone())
    })
    .await;
    browser.open(other.url(), "Win a prize").await;
    assert!(!other.calls()[0].headers.contains_key("cookie"));
    browser.click("Win a prize", "Nothing was changed").await;
    browser
        .open(
            &format!("{console}/review/discard"),
            "Discard 3 dead letters",
        )
        .await;
    browser.fill("reason", "stale").await;
    browser
        .eval("document.querySelector('main [name=key]').remove()")
        .await;
    browser
        .click("Discard 3 dead letters", "Nothing was changed")
        .await;
    browser
        .open(
            &text(&root).replace("127.0.0.1", "rebound.test"),
            "Admin token",
        )
        .await;
    let actions = column(&run(&hookline, "audit").await, "action");
    assert!(actions.iter().all(|it| it == "read"), "{actions:?}");

    erp.answer(|_| 200);
    browser.open(text(&root), "3 dead letters to review").await;
    browser.click("Review", "By cause").await;
    browser.click("Replay", "Replay 2 dead letters").await;
    browser.click("Replay 2 dead letters", "Complete").await;
    assert_eq!(erp.orders(), [2, 3]);

    browser.click("Dead letters", "By cause").await;
    browser.click("Discard", "Discard 1 dead letter").await;
    browser.fill("reason", "a test order").await;
    browser
        .click("Discard 1 dead letter", "Discarded 1 dead letter.")
        .await;

    browser
        .open(&format!("{console}/approvals/1"), "What is sent")
        .await;
    browser
        .click("Approve and send", "It was delivered to erp.")
        .await;
    erp.wait_for_successes(3).await;
    assert_eq!(erp.orders(), [2, 3, 4]);

    browser.click("Sign out", "Admin token").await;
    browser.fill("token", "a guess").await;
    browser
        .click("Sign in", "not this pipeline's admin token")
        .await;
    browser.fill("token", ADMIN_TOKEN).await;
    browser.click("Sign in", "All is well").await;
    browser.click("Audit log", "a test order").await;
}

/// Gives the console's root.
async fn sign_in(browser: &mut Browser, hookline: &Hookline) -> String {
    let link = run(hookline, "console --no-browser").await;
    browser.open(text(&link["url"]), "Overview").await;
    text(&browser.eval("document.baseURI").await).into()
}

#[tokio::test]
async fn a_phone_and_a_keyboard_reach_every_action_on_pages_that_refresh() {
    let erp = Target::answering(|_| 422).await;
    let pipeline = Pipeline::to(&erp, json!({"holdIf": "body.id == 4"})).await;
    let (hookline, mut browser) = tokio::join!(pipeline.dev(), Browser::start());
    hookline.accept_orders(1..=4).await;
    pipeline.until_count("dead_letter", 3).await;
    pipeline.until_count("hold", 1).await;
    run(&hookline, "dlq replay -y --suspend --name slow").await;
    let phone = json!({"width": 390, "height": 600, "deviceScaleFactor": 1, "mobile": false});
    browser
        .call("Emulation.setDeviceMetricsOverride", phone)
        .await;
    let root = sign_in(&mut browser, &hookline).await;

    let beyond_the_edge = "[...document.querySelectorAll('nav a, button, .button, input, select')]
        .filter(it => it.getBoundingClientRect().right > 390).map(it => it.outerHTML)";
    for (page, expected) in [
        ("", "Review"),
        ("events", "event 4"),
        ("dead-letters", "By cause"),
        ("approvals", "Decide"),
        ("audit", "Started replay"),
        ("replays/slow", "Suspended"),
    ] {
        browser.open(&format!("{root}{page}"), expected).await;
        assert_eq!(browser.eval(beyond_the_edge).await, json!([]), "{page}");
    }

    let focused = "document.activeElement.innerText";
    eventually("Tab reaches Stop", async || {
        browser.press("Tab").await;
        browser.eval(focused).await == "Stop"
    })
    .await;
    browser.eval("scrollTo(0, 40)").await;
    let away = "ALTER TABLE console_pass RENAME TO away";
    pipeline.execute(away).await;
    browser.see("This page is out of date").await;
    let back = "ALTER TABLE away RENAME TO console_pass; UPDATE replay SET request_reason = 'changed meanwhile'";
    pipeline.execute(back).await;
    browser.see("changed meanwhile").await;
    assert_eq!(browser.eval("stale.hidden && scrollY").await, 40);
    assert_eq!(browser.eval(focused).await, "Stop");

    browser.press("Enter").await;
    browser.see("It was stopped by admin token").await;
    let badge = "document.querySelector('header .badge.plain').innerText";
    assert_eq!(browser.eval(badge).await, "Stopped");
}
