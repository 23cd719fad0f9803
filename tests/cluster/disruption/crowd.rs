//! Many pipelines on the chart's defaults.

use crate::support::*;
use futures::future::join_all;

#[tokio::test]
async fn twenty_pipelines_fit_the_bundled_postgres() {
    let _release = whole_release().await;
    let shop = Shop::new("crowd").await;
    shop.declare_copies(20).await;
    let all_ready =
        |list: &Value| list["items"].as_array().unwrap().iter().all(|it| holds(it, "Ready"));
    shop.until("whp", "all are ready", all_ready).await;

    let services = shop.list("services -l app.kubernetes.io/component=receiver").await;
    join_all(services.iter().zip(0..).map(async |(service, n)| {
        Receivers::behind(service).await.accept_orders(n * 100..(n + 1) * 100).await;
    }))
    .await;
    shop.erp.wait_for_successes(2000).await;
    assert_eq!(shop.erp.orders(), Vec::from_iter(0..2000));

    let used = sql("SELECT count(*) FROM pg_stat_activity WHERE usename LIKE 'hl_crowd%'").await;
    assert!((20..400).contains(&used.parse::<u32>().unwrap()), "{used} of 500 connections");
    let log = kubectl("-n hookline logs hookline-postgres-0").await;
    assert!(!log.contains("too many") && !log.contains("connection slots"));

    // The node has no room for these beside the next test's pods.
    shop.kubectl("delete whp --all").await;
    shop.until("pods", "they are gone", |list| list["items"][0].is_null()).await;
}
