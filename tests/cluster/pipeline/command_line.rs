//! The tools, through a kubeconfig.

use crate::support::*;

#[tokio::test]
async fn the_tools_work_for_an_editor_of_the_namespace_and_nobody_else() {
    let _release = shared_release().await;
    let shop = Shop::new("tools").await;
    shop.erp.answer(|_| 422);
    shop.deploy(json!({}), json!({}))
        .await
        .accept_orders(0..3)
        .await;
    shop.drained().await;
    shop.erp.answer(|_| 200);

    for role in ["view", "edit"] {
        shop.kubectl(&format!(
            "create rolebinding {role} --clusterrole {role} --user {role}"
        ))
        .await;
    }
    let hookline =
        async |user: &str, line: &str| hookline_as(user, &format!("{line} -n tools")).await;
    for user in ["stranger", "view"] {
        for line in ["dlq list", "dlq list -p shop", "dlq replay -p shop --yes"] {
            let refused = hookline(user, line).await;
            assert!(
                refused.code == Some(4) && refused.stderr.contains("forbidden"),
                "{refused:?}"
            );
        }
    }

    assert!(hookline("edit", "status").await.success().contains("erp"));
    assert_eq!(
        hookline("edit", "dlq list -o json")
            .await
            .json()
            .as_array()
            .unwrap()
            .len(),
        3
    );
    hookline("edit", "dlq replay --name repair --yes")
        .await
        .success();
    shop.replay_ends("repair", "Complete").await;
    shop.assert_delivered(0..3).await;

    hookline(
        "edit",
        "dlq replay --name later --state Delivered --suspend --no-wait --yes",
    )
    .await
    .success();
    shop.until("deadletterreplays/later", "it is suspended", |it| {
        condition(it, "Ready")["reason"] == "Suspended"
    })
    .await;
    hookline("edit", "replays resume later").await.success();
    shop.assert_delivered([0, 0, 1, 1, 2, 2]).await;
    let log = hookline("edit", "audit --actor edit").await.success();
    assert!(
        log.contains("Started replay repair") && log.contains("Resumed replay later"),
        "{log}"
    );
}
