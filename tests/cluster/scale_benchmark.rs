//! The operator's benchmark: `tests/cluster/run --bench`.

use crate::support::*;
use std::{fs, time::Instant};

const PIPELINES: usize = 200;
const SECRETS: usize = 5000;

#[tokio::test]
#[ignore = "a benchmark"]
async fn many_pipelines_among_many_secrets() {
    let _release = whole_release().await;
    let shop = Shop::new("benchmark").await;
    shop.kubectl("create quota no-pods --hard pods=0").await;
    let values = json!({"stringData": {"value": "x".repeat(4096)}});
    for batch in Vec::from_iter(0..SECRETS).chunks(250) {
        let secret = |n| object("v1", "Secret", &format!("unrelated-{n}"), values.clone());
        let list = json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(batch.iter().map(secret))});
        run_with_input("kubectl -n benchmark create -f -", &list.to_string()).await.success();
    }
    // A new leader has to list them all.
    let old = leader().await;
    delete_pod(&old).await;
    let pod = eventually("the other leads", async || {
        Some(leader().await).filter(|it| it["metadata"]["name"] != old["metadata"]["name"])
    })
    .await;

    let start = Instant::now();
    shop.declare_copies(PIPELINES).await;
    // A backlog shows that the objects are written, the schema is made and the database answers.
    let backlogs = async || {
        tokio::time::sleep(seconds(2)).await;
        shop.kubectl("get whp -o jsonpath={.items[*].status.backlog}")
            .await
            .split_whitespace()
            .count()
            == PIPELINES
    };
    eventually_within(seconds(300), "all are reconciled", backlogs).await;
    let took = start.elapsed();

    let container =
        text(&pod["status"]["containerStatuses"][0]["containerID"]).replace("containerd://", "");
    let tasks = run("ctr --namespace k8s.io tasks list").await.success();
    let pid =
        tasks.lines().find_map(|line| line.strip_prefix(&container)?.split_whitespace().next());
    let status = fs::read_to_string(format!("/proc/{}/status", pid.unwrap())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    let peak = peak.unwrap().trim().parse::<u64>().unwrap() / 1024;

    println!("{PIPELINES} pipelines among {SECRETS} Secrets: {took:.1?}, peak memory {peak} MiB");
    assert!(took < seconds(60) && peak < 64);
}
