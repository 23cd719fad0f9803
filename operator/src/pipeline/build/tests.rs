use crate::pipeline::{child::Child, testing::built};
use kube::ResourceExt;
use serde_json::{Value, json};

fn template(child: Child, spec: Value) -> Value {
    built(spec)[&child].data["spec"]["template"].clone()
}

#[test]
fn pods_restart_only_for_what_they_use() {
    let unused = json!({
        "suspend": true,
        "targets": [{"name": "erp", "url": "http://erp/orders", "suspend": true}],
        "receiver": {"replicas": 5, "serviceAnnotations": {"a": "b"}},
        "worker": {"autoscaling": {"mode": "Unmanaged"}},
        "deletionPolicy": "Delete",
    });
    for child in [Child::Receivers, Child::Workers] {
        assert_eq!(template(child, unused.clone()), template(child, json!({})));
    }
}

#[test]
fn each_revision_has_an_immutable_secret_of_its_own() {
    let first = built(json!({}));
    let second = built(json!({"targets": [{"name": "erp", "url": "http://other"}]}));
    for (config, pods) in [
        (Child::ReceiverConfig, Child::Receivers),
        (Child::WorkerConfig, Child::Workers),
    ] {
        assert_ne!(first[&config].name_any(), second[&config].name_any());
        assert_eq!(second[&config].data["immutable"], true);
        let pod = &second[&pods].data["spec"]["template"]["spec"];
        let mounted = &pod["volumes"][0]["secret"];
        assert_eq!(mounted["secretName"], second[&config].name_any());
        assert_eq!(mounted["items"][1]["path"], "postgres-ca.pem");
        for variable in pod["containers"][0]["env"].as_array().unwrap() {
            let from = &variable["valueFrom"]["secretKeyRef"];
            assert_eq!(from["name"], mounted["secretName"]);
        }
    }
}

#[test]
fn exposed_receivers_give_a_balancer_time_unless_told_otherwise() {
    let pace = |rollout: Value| {
        let expose = json!({"host": "hooks.example.com", "ingress": {}});
        let objects = built(json!({"expose": expose, "receiver": {"rollout": rollout}}));
        let spec = &objects[&Child::Receivers].data["spec"];
        let pod = &spec["template"]["spec"];
        json!([
            spec["minReadySeconds"],
            spec["strategy"]["rollingUpdate"]["maxSurge"],
            pod["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"],
            pod["terminationGracePeriodSeconds"],
        ])
    };
    assert_eq!(pace(json!({})), json!([30, "100%", 60, 90]));
    assert_eq!(
        pace(json!({"minReadySeconds": 0, "maxSurgePercent": 25, "drainSeconds": 0})),
        json!([null, "25%", null, 30])
    );
}

#[test]
fn a_variable_restarts_only_its_own_pods() {
    let logging =
        |level| json!({"worker": {"podTemplate": {"env": [{"name": "RUST_LOG", "value": level}]}}});
    assert_ne!(
        template(Child::Workers, logging("info")),
        template(Child::Workers, logging("warn"))
    );
    assert_eq!(
        template(Child::Receivers, logging("info")),
        template(Child::Receivers, json!({}))
    );
}

#[test]
fn only_workers_that_need_an_identity_get_a_service_account() {
    assert!(!built(json!({})).contains_key(&Child::WorkerAccount));
    let targets = json!([{"name": "queue", "sqs": {"queueUrl": "https://sqs.example/1/orders"}}]);
    let spec = |role: &str| json!({"targets": targets, "worker": {"serviceAccountAnnotations": {"role": role}}});
    let account = &built(spec("a"))[&Child::WorkerAccount];
    assert_eq!(account.annotations()["role"], "a");
    let workers = template(Child::Workers, spec("a"));
    assert_eq!(workers["spec"]["serviceAccountName"], account.name_any());
    assert_eq!(workers["spec"]["automountServiceAccountToken"], false);
    assert_ne!(workers, template(Child::Workers, spec("b")));
    assert!(template(Child::Receivers, spec("a"))["spec"]["serviceAccountName"].is_null());
    assert!(built(json!({"targets": targets})).contains_key(&Child::WorkerAccount));
}

#[test]
fn workers_outlast_their_longest_call() {
    let targets = json!([{"name": "a", "url": "http://a"}, {"name": "b", "url": "http://b", "timeout": "5m"}]);
    let pod = template(Child::Workers, json!({"targets": targets}));
    assert!(pod["spec"]["terminationGracePeriodSeconds"].as_u64() > Some(300));
}

#[test]
fn a_template_cannot_pose_as_another_pipeline() {
    let labels = json!({"hookline.dev/pipeline": "other", "team": "orders"});
    let pod = template(
        Child::Receivers,
        json!({"receiver": {"podTemplate": {"labels": labels}}}),
    );
    assert_eq!(pod["metadata"]["labels"]["hookline.dev/pipeline"], "shop");
    assert_eq!(pod["metadata"]["labels"]["team"], "orders");
}

#[test]
fn only_secrets_hold_credentials() {
    for (child, object) in built(json!({})) {
        assert!(!json!(object).to_string().contains("hunter2"), "{child:?}");
    }
}

#[test]
fn a_route_sends_each_source_to_the_receivers() {
    let route = json!({"parentRefs": [{"name": "public", "namespace": "gateways"}]});
    let objects = built(json!({"expose": {"host": "hooks.example.com", "httpRoute": route}}));
    assert!(!objects.contains_key(&Child::Ingress));
    let expected = json!({
        "parentRefs": route["parentRefs"],
        "hostnames": ["hooks.example.com"],
        "rules": [{
            "matches": [{"path": {"type": "PathPrefix", "value": "/webhooks/shopify"}}],
            "backendRefs": [{"name": "shop-receiver", "port": 80}],
        }],
    });
    assert_eq!(objects[&Child::HttpRoute].data["spec"], expected);
}

#[test]
fn a_route_has_at_most_eight_paths_in_a_rule() {
    let secrets = json!([{"name": "shopify", "key": "secret"}]);
    let source = |n| json!({"name": format!("s{n}"), "provider": "Shopify", "secretRefs": secrets});
    let objects = built(json!({
        "sources": Vec::from_iter((0..9).map(source)),
        "expose": {"host": "hooks.example.com", "httpRoute": {"parentRefs": [{"name": "public"}]}},
    }));
    let rules = objects[&Child::HttpRoute].data["spec"]["rules"].as_array();
    let size = |rule: &Value| rule["matches"].as_array().unwrap().len();
    assert_eq!(Vec::from_iter(rules.unwrap().iter().map(size)), [8, 1]);
}
