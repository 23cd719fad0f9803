//! Keys that change, and keys that are missing.

use super::*;

async fn until_it_waits_for_a_key(hookline: &Hookline) {
    eventually("status gives the key as the reason", async || {
        let status = hookline.cli(&["status"]).await.success();
        status.contains("EncryptionKey") && !status.contains("Backoff")
    })
    .await;
}

#[tokio::test]
async fn events_wait_for_a_missing_key_at_no_cost_while_the_others_go_on() {
    let erp = Target::start().await;
    let settings = json!({"ordering": "PerEntity", "retry": {"maxAttempts": 1}});
    let mut pipeline = Pipeline::to(&erp, settings).await;
    use_keys(&mut pipeline, &["a"]);
    let (receiver, _) = pipeline.fleet(0).await;
    let version = |id: u64, number: u64| Webhook::json(json!({"id": id, "number": number}));
    receiver.accept_all([version(1, 1), version(2, 1)]).await;
    receiver.terminate().await;

    pipeline.set_secret("keys", "a", &"another value".repeat(3));
    let hookline = pipeline.dev().await;
    hookline.accept_all([version(2, 2), version(3, 1)]).await;
    hookline.wait_for_logs("webhook.not_decrypted", 1).await;
    erp.wait_for_successes(1).await;
    until_keys_are(&hookline, &["Encrypting", "Missing"]).await;
    assert_eq!(troubles(&hookline).await[0], "KeyMissing");
    until_it_waits_for_a_key(&hookline).await;
    let refusal = hookline.cli(&["events", "show", "1", "--body"]).await;
    assert!(refusal.failure().contains("not in encryption.keyRefs"));
    assert_eq!(erp.orders(), [3]);

    pipeline.set_secret("keys", "earlier", &format!("{:-<32}", "a"));
    pipeline.edit(|spec| {
        let refs = spec["encryption"]["keyRefs"].as_array_mut().unwrap();
        refs.push(json!({"name": "keys", "key": "earlier"}));
    });
    pipeline.settled().await;
    assert_eq!(erp.orders(), [1, 2, 2, 3]);
    assert_eq!(erp.calls_for(2)[1].json()["number"], 2);
    assert!(erp.calls().iter().all(|call| call.attempt() == 1));
    assert!(!troubles(&hookline).await.contains(&json!("KeyMissing")));
}

#[tokio::test]
async fn ordering_that_is_turned_on_while_a_key_is_missing_waits_for_it() {
    let erp = Target::start().await;
    let mut pipeline = Pipeline::to(&erp, json!({})).await;
    use_keys(&mut pipeline, &["a"]);
    let (receiver, _) = pipeline.fleet(0).await;
    let version = |number: u64| Webhook::json(json!({"id": 1, "number": number}));
    receiver.accept(&version(1)).await;
    receiver.terminate().await;

    use_keys(&mut pipeline, &["b"]);
    pipeline.edit(|spec| spec["targets"][0]["ordering"] = json!("PerEntity"));
    let hookline = pipeline.dev().await;
    hookline.accept(&version(2)).await;
    let is_put_off = "delivery WHERE event_id = 2 AND due_at > queued_at + interval '2 s'";
    pipeline.until_count(is_put_off, 1).await;
    until_it_waits_for_a_key(&hookline).await;

    use_keys(&mut pipeline, &["b", "a"]);
    pipeline.settled().await;
    let numbers = erp
        .calls()
        .into_iter()
        .map(|it| it.json()["number"].clone());
    assert_eq!(Vec::from_iter(numbers), [1, 2]);
}

#[tokio::test]
async fn in_a_rollout_the_old_key_is_needed_until_the_last_old_pod_has_gone() {
    let erp = Target::start().await;
    let mut pipeline = Pipeline::to(&erp, json!({})).await;
    use_keys(&mut pipeline, &["a"]);
    pipeline.migrate().await;
    // As a pod does, these keep the manifest that they started with.
    let folder = scratch();
    let copy = folder.path().join("pipeline.yaml");
    std::fs::copy(pipeline.file(), &copy).unwrap();
    let mut commands = ["receiver", "worker"].map(|verb| pipeline.command_with(verb, &copy));
    let [receiver, worker] = &mut commands;
    let (old_receiver, old_worker) =
        tokio::join!(Hookline::start(receiver), Hookline::start(worker));

    use_keys(&mut pipeline, &["b", "a"]);
    let (receiver, _) = pipeline.fleet(0).await;
    receiver.accept_orders([1]).await;
    old_receiver.accept_orders([2]).await;
    old_worker.wait_for_logs("webhook.not_decrypted", 1).await;
    erp.wait_for_successes(1).await;
    assert_eq!(erp.orders(), [2]);

    old_worker.terminate().await;
    let worker = pipeline.worker().await;
    worker.wait_for_logs("encryption.rewritten", 1).await;
    let no_rows = "encryption_key WHERE place = 2 AND needed_by = 0";
    pipeline.until_count(no_rows, 1).await;
    let keys = &run(&receiver, "status").await["encryptionKeys"];
    assert_eq!(column(keys, "state"), ["Encrypting", "Needed"]);

    old_receiver.accept_orders([3]).await;
    old_receiver.terminate().await;
    until_keys_are(&receiver, &["Encrypting", "Unneeded"]).await;
    pipeline.settled().await;
    assert_eq!(erp.orders(), [1, 2, 3]);
    let under_first =
        "event JOIN encryption_key k ON strpos(encode(body, 'escape'), k.id) > 0 AND place = 1";
    assert_eq!(pipeline.count(under_first).await, 3);
}

#[tokio::test]
async fn without_a_key_a_customers_erasure_stays_open_and_an_accounts_does_not() {
    let erp = Target::start().await;
    let mut pipeline = Pipeline::to(&erp, json!({"suspend": true})).await;
    let order = |id: u64| Webhook::json(json!({"id": id, "customer": {"id": 7}}));
    use_keys(&mut pipeline, &["a"]);
    let hookline = pipeline.dev().await;
    hookline.accept(&order(1)).await;
    use_keys(&mut pipeline, &["b"]);
    hookline.terminate().await;
    let hookline = pipeline.dev().await;
    hookline.accept(&order(2)).await;

    let by_condition = hookline.cli(&["events", "list", "--where", "true"]).await;
    assert!(
        by_condition.stderr.contains("key is missing"),
        "{by_condition:?}"
    );

    let dry_run = ["erase", "--account", SHOP, "--customer", "7", "--dry-run"];
    let counted = hookline.cli(&dry_run).await;
    assert!(
        counted.stdout.contains("Would erase 1 event"),
        "{counted:?}"
    );
    assert!(counted.stderr.contains("1 request cannot be read"));

    let erase_customer = ["erase", "--account", SHOP, "--customer", "7", "--yes"];
    let (output, ()) = tokio::join!(hookline.cli(&erase_customer), async {
        let failures = hookline.wait_for_logs("job.failed", 1).await;
        assert!(failures[0]["error"].to_string().contains("missing key"));
        assert_eq!(
            pipeline.rows("SELECT id FROM event").await,
            [json!({"id": 1})]
        );
        run(&hookline, &format!("erase --account {SHOP} --yes")).await;
    });
    output.success();
    assert_eq!(pipeline.count("event").await, 0);
}

#[tokio::test]
async fn a_short_key_is_refused() {
    let mut pipeline = Pipeline::new(json!({})).await;
    use_keys(&mut pipeline, &["a"]);
    pipeline.set_secret("keys", "a", "hunter2");
    let refusal = Output::of(pipeline.command("migrate")).await.failure();
    let expected = "spec.encryption.keyRefs[0]: a key must have at least 32 characters";
    assert!(refusal.contains(expected), "{refusal}");
}
