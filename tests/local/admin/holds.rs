use super::*;

#[tokio::test]
async fn what_is_approved_is_sent_once_and_what_is_rejected_never() {
    let erp = Target::start().await;
    let rules = json!({"holdIf": "body.id > 1", "transform": r#"{"id": body.id, "rush": true}"#});
    let pipeline = Pipeline::to(&erp, rules).await;
    let hookline = pipeline.dev().await;
    hookline
        .accept_all((1..=3).map(|id| Webhook::order(id).id(&format!("w{id}"))))
        .await;
    eventually("two are held", async || {
        length(&run(&hookline, "held list").await) == 2
    })
    .await;
    assert_eq!(
        length(&run(&hookline, "events list --status held").await),
        2
    );
    let id_of = async |webhook| {
        text(&run(&hookline, &format!("held list --webhook-id {webhook}")).await[0]["id"])
            .to_owned()
    };
    let (second, third) = (id_of("w2").await, id_of("w3").await);
    let shown = hookline
        .cli(&["held", "show", &second, "--body"])
        .await
        .success();

    assert_eq!(
        run(&hookline, &format!("held approve {second}")).await["status"],
        "approved"
    );
    let rejected = run(&hookline, &format!("held reject {third} --reason fraud")).await;
    assert!(rejected["note"] == "fraud" && rejected["decidedAt"].is_string());
    let too_late = hookline.cli(&["held", "approve", &third]).await.failure();
    assert!(too_late.contains("is already rejected"), "{too_late}");

    pipeline.settled().await;
    assert_eq!(erp.orders(), [1, 2]);
    assert_eq!(erp.calls_for(2)[0].body, shown);
    let skipped = run(&hookline, "events list --status skipped").await;
    assert_eq!(skipped[0]["deliveries"][0]["reason"], "rejected");
    assert_eq!(
        column(&run(&hookline, "audit").await, "action"),
        ["reject", "approve", "read"]
    );
}
