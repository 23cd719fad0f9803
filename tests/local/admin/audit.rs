use super::{tab::*, *};

#[tokio::test]
async fn the_log_is_searchable_sentences_and_takes_no_name_on_trust() {
    let Broken {
        hookline,
        pipeline,
        erp,
    } = Broken::with_orders(3).await;
    let admin = hookline.url("admin");
    let as_user = async |user: &str, line: &str| {
        let mut command = command(&[&words(line)[..], &["--admin-url", &admin]].concat());
        command.env("USER", user);
        Output::of(command).await.success();
    };
    as_user(
        "zoë 李",
        "dlq discard --error-contains address --reason =1+1 -y",
    )
    .await;
    erp.answer(|_| 200);
    let replay = "dlq replay --name fix --target erp --rate-limit 50/s --reason mended -y";
    as_user("hookline", replay).await;
    pipeline.settled().await;

    let log = run(&hookline, "audit").await;
    assert_eq!(column(&log, "actor"), ["admin token"; 2]);
    assert_eq!(column(&log, "claimedName"), ["hookline", "zoë 李"]);
    assert_eq!(
        log[0]["sentence"],
        "Started replay fix of 2 dead letters, for target erp, at most 50 a second"
    );
    for (filter, expected) in [
        ("--actor ZOË", json!(["discard"])),
        ("--action replay", json!(["replay"])),
        ("--find MENDED --since 1w", json!(["replay"])),
        ("--until 1h", json!([])),
    ] {
        let found = run(&hookline, &format!("audit {filter}")).await;
        assert_eq!(json!(column(&found, "action")), expected, "{filter}");
    }

    let tab = Tab::of(&hookline).await;
    let page = tab.page("audit?find=erp+started").await;
    shows(&page, &[r#"href="replays/fix""#, "unverified"]);
    assert!(!page.contains("Discarded"));
    let export = tab.page("audit/export?action=discard").await;
    assert_eq!(export.lines().count(), 2, "{export}");
    shows(
        &export,
        &[r#""admin token","zoë 李","discard","1""#, r#""'=1+1""#],
    );
    let printed = hookline.cli(&words("audit --action discard --csv")).await;
    assert!(
        printed.success().ends_with(
            export
                .lines()
                .last()
                .map(|it| format!("{it}\r\n"))
                .unwrap()
                .as_str()
        )
    );
    let as_json = tab.get("audit/export.json").await.json::<Value>().await;
    assert_eq!(as_json.unwrap(), log);
}
