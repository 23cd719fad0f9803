//! What a person confirms is what happens.

use super::*;
use std::collections::BTreeMap;

#[tokio::test]
async fn a_preview_and_a_dry_run_foretell_the_replay() {
    let erp = Target::answering(|call| if call.order() == 1 { 200 } else { 422 }).await;
    let budget = json!({"cost": "body.total", "limit": "100", "per": "24h"});
    let mut pipeline = Pipeline::to(&erp, json!({"budget": budget})).await;
    let hookline = pipeline.dev().await;
    for id in 1..=6 {
        let order = Webhook::json(json!({"id": id, "total": "30"}));
        hookline.accept(&order).await;
        pipeline.settled().await;
    }
    erp.answer(|_| 200);
    let hookline = redeploy(&mut pipeline, hookline, |spec| {
        let target = &mut spec["targets"][0];
        target["filter"] = json!("body.id != 3");
        target["holdIf"] = json!("body.id == 4");
        target["transform"] = json!("{'id': body.id, 'share': 10 / (6 - body.id)}");
    })
    .await;

    let dry = replay(&hookline, "--dry-run").await;
    let expected = json!([{
        "target": "erp", "matched": 5, "sent": 2, "held": 1, "skipped": {"filter": 1}, "failing": 1,
        "unexamined": 0, "outOfOrder": 0, "restored": 0, "leftOut": {},
        "budget": {"cost": "90", "spent": "30", "limit": "100", "fits": false},
    }]);
    assert_eq!(dry["totals"], expected);
    let shown = hookline.cli(&words("dlq replay", "--dry-run")).await;
    let shown = shown.success();
    for phrase in ["2 would be sent", "1 would be skipped (filter)", "cost 90"] {
        assert!(shown.contains(phrase), "{shown}");
    }
    assert_eq!(erp.count(), 6);

    replay(&hookline, "--name real --max-failure-percent 50 --no-wait").await;
    let counted = "replay WHERE (name, succeeded, skipped, failed) = ('real', 2, 1, 1)";
    pipeline.until_count(counted, 1).await;
    pipeline.until_count("hold", 1).await;
    let first = &erp.calls()[6];
    assert!(shown.contains(first.header("idempotency-key")), "{shown}");
    assert!(shown.contains(&first.json().to_string()), "{shown}");
}

/// The console without a browser, so that a form can be sent twice.
struct Console {
    url: String,
    cookie: String,
}

impl Console {
    async fn of(hookline: &Hookline) -> Self {
        let link = hookline.cli_json(&["console", "--no-browser"]).await;
        let entered = http().get(link["url"].as_str().unwrap()).send().await;
        let headers = entered.unwrap().headers().clone();
        let (cookie, root) = (&headers["set-cookie"], &headers["location"]);
        Self {
            url: hookline.url("admin") + root.to_str().unwrap() + "review/replay?target=erp",
            cookie: cookie.to_str().unwrap().split(';').next().unwrap().into(),
        }
    }

    async fn page(&self) -> String {
        let request = http().get(&self.url).header("cookie", &self.cookie);
        request.send().await.unwrap().text().await.unwrap()
    }

    async fn submit(&self, page: &str, changed: &[(&str, &str)]) -> reqwest::Response {
        let hidden = page.split(r#"type="hidden" name=""#).skip(1);
        let field = |text| {
            let parts: Vec<_> = str::splitn(text, 4, '"').collect();
            (parts[0], parts[2])
        };
        let fields: BTreeMap<_, _> = hidden.map(field).chain(changed.iter().copied()).collect();
        let encoded = reqwest::Url::parse_with_params(&self.url, fields).unwrap();
        let request = http().post(&self.url).header("cookie", &self.cookie);
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        let body = encoded.query().unwrap().to_owned();
        request.body(body).send().await.unwrap()
    }
}

#[tokio::test]
async fn confirming_twice_starts_one_replay_of_what_was_shown() {
    let Outage {
        erp,
        pipeline,
        hookline,
    } = Outage::of(4).await;
    let console = Console::of(&hookline).await;
    let (page, other_tab) = (console.page().await, console.page().await);
    assert!(page.contains("Replay 4 dead letters") && page.contains("4 would be sent"));
    erp.answer(|_| 422);
    hookline.accept_orders(5..=6).await;
    pipeline.settled().await;
    erp.answer(|_| 200);
    erp.hold();

    let confirm = async |page| console.submit(page, &[]).await.headers()["location"].clone();
    let (click, double_click) = tokio::join!(confirm(&page), confirm(&page));
    assert_eq!(click, double_click);
    assert_eq!(confirm(&other_tab).await, click);
    assert!(console.page().await.contains("being replayed already"));
    erp.release();
    pipeline
        .until_count("replay WHERE phase = 'Complete'", 1)
        .await;
    assert_eq!(confirm(&page).await, click);

    assert_eq!(erp.orders(), [1, 2, 3, 4]);
    assert_eq!(pipeline.count("replay").await, 1);
    assert_eq!(pipeline.count("audit WHERE action = 'replay'").await, 1);
}

#[tokio::test]
async fn options_that_change_the_calls_are_previewed_before_they_count() {
    let Outage {
        erp,
        pipeline,
        hookline,
    } = Outage::of(1).await;
    let console = Console::of(&hookline).await;
    let new_keys = [("new_key", "true")];

    let again = console.submit(&console.page().await, &new_keys).await;
    let again = again.text().await.unwrap();
    assert_eq!(pipeline.count("replay").await, 0);
    console.submit(&again, &new_keys).await;

    let sent = &erp.wait_for_successes(1).await[0];
    let key = sent.header("idempotency-key");
    assert_ne!(key, erp.calls()[0].header("idempotency-key"));
    assert!(again.contains(key), "{again}");
}
