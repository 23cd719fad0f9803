//! The figures behind the console's charts.

use hookline_tests::*;

#[tokio::test]
async fn each_period_counts_everything_once_across_restarts_and_forgets_what_is_older() {
    let erp = Target::answering(|call| if call.order() <= 2 { 422 } else { 200 }).await;
    let pipeline = Pipeline::to(&erp, json!({})).await;
    let first = pipeline.dev().await;
    first.accept_orders(1..=5).await;
    pipeline.settled().await;
    let sampled = "history WHERE period = '1 h' HAVING (sum(received), sum(delivered)) = (5, 3)";
    let sampled = format!("(SELECT FROM {sampled}) sampled");
    eventually("the totals are sampled", async || pipeline.count(&sampled).await == 1).await;
    first.terminate().await;

    pipeline.execute("UPDATE history SET at = at - interval '2 h'").await;
    let _second = pipeline.dev().await;
    let fresh = "history WHERE period = '1 h' AND at > now() - interval '1 h'";
    eventually("sampling goes on", async || pipeline.count(fresh).await > 0).await;
    let sums =
        "SELECT ARRAY[sum(received), sum(delivered), sum(failed_calls), max(dead_letters)] AS sums
                FROM history GROUP BY period ORDER BY period";
    let [hour, day, week] = &pipeline.rows(sums).await[..] else { panic!("not three periods") };
    assert_eq!(hour["sums"], json!([0, 0, 0, 2]));
    assert_eq!([&day["sums"], &week["sums"]], [&json!([5, 3, 2, 2]); 2]);
}
