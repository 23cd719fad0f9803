use std::fs;
use std::path::Path;

use super::*;
use crate::compile_replay;

const PIPELINE: &str = "\
apiVersion: hookline.dev/v1alpha1
kind: WebhookPipeline
metadata: {name: shop}
spec:
  sources:
    - name: shopify
      provider: Shopify
      secretRefs: [{name: shopify, key: secret}]
  targets:
    - name: erp
      url: http://erp/orders
";
const SECRET: &str =
    "apiVersion: v1\nkind: Secret\nmetadata: {name: shopify}\nstringData: {secret: hush}\n";

fn clean() -> String {
    format!("{PIPELINE}---\n{SECRET}")
}

/// What the pods would get.
fn canonical(text: &str) -> String {
    let manifest = Manifest::parse(text).unwrap();
    write(
        &manifest.pipelines[0],
        manifest.secrets.values().next().unwrap(),
    )
}

#[test]
fn files_as_people_save_them_read_alike() {
    let secret = |fields| clean().replace("stringData: {secret: hush}", fields);
    let item = |document: &str| format!("- {}\n", document.trim_end().replace('\n', "\n  "));
    let variants = [
        clean().replace('\n', "\r\n"),
        format!("\u{feff}{}", clean()),
        format!("\u{feff}{PIPELINE}---\n\u{feff}{SECRET}\u{feff}---\n"),
        format!("# comment\n---\n---\n# empty\n---\n{SECRET}...\n---\n{PIPELINE}---\n"),
        format!(
            "{}---\napiVersion: v1\nkind: ConfigMap\ndata: {{1: [x], ~: !Ref y}}\n",
            clean()
        ),
        format!(
            "apiVersion: v1\nkind: List\nitems:\n{}{}",
            item(PIPELINE),
            item(SECRET)
        ),
        format!(
            "{PIPELINE}      topics:\n  retention: {{events: 14d}}\nstatus: {{backlog: many}}\n---\n{SECRET}"
        ),
        clean().replace("url: http://erp/orders", "<<: {url: http://erp/orders}"),
        secret("data: {secret: aHVzaA==}"),
        secret("data:\n  secret: |\n    aHVz\n    aAo="),
        secret("data: {secret: b2xk}\nstringData: {secret: \"hush\\r\\n\", unused: x}"),
    ];
    for variant in variants {
        assert_eq!(canonical(&variant), canonical(&clean()), "{variant}");
    }
}

#[test]
fn what_is_written_loads_again() {
    let written = canonical(&clean().replace(
        "{name: shop}",
        "{name: shop, namespace: team, creationTimestamp: 2027-01-01T00:00:00Z}",
    ));
    let pipeline = load(&written).unwrap();
    assert_eq!(
        (
            &*pipeline.namespace,
            pipeline.created_at.unwrap().as_second()
        ),
        ("team", 1_798_761_600)
    );
    assert_eq!(
        pipeline.sources[0].fingerprint,
        load(&clean()).unwrap().sources[0].fingerprint
    );
}

#[test]
fn mistakes_are_named_and_secrets_are_not() {
    let cases = [
        (
            "secretRefs",
            "secretRef",
            "spec.sources[0].secretRef: unknown field; did you mean secretRefs?",
        ),
        (
            "url:",
            "URL:",
            "spec.targets[0].URL: unknown field; did you mean url?",
        ),
        (
            "provider: Shopify",
            "provider: shopify",
            "did you mean Shopify?",
        ),
        (
            "name: erp",
            "name: erp\n      timeout: 30",
            "spec.targets[0].timeout: must be a duration such as",
        ),
        (
            "name: erp",
            "name: erp\n      suspend: yes",
            "suspend: must be true or false",
        ),
        (
            "name: erp",
            "name: erp\n      topics: orders/*",
            "topics: must be a list",
        ),
        (
            "name: erp",
            "name: erp\n      maxConcurrency: -1",
            "maxConcurrency: must be at least 1",
        ),
        (
            "name: erp",
            "name: erp\n      transform: {\"a\": body.id}",
            "transform: must be a string",
        ),
        (
            "name: erp",
            "name: erp\n      filter: !has(body.id)",
            "filter: must be a string",
        ),
        ("name: erp", "name: erp\n      name: wms", "duplicate entry"),
        (
            "  targets:",
            "\ttargets:",
            "line 9 column 1, while scanning for the next token; indent with spaces",
        ),
        ("---\n", "", "put a line of --- between resources"),
        (
            "name: erp",
            "name: erp\n      topics: [*]",
            "put quotes around",
        ),
        (
            "http://erp/orders",
            "{{ .Values.url }}",
            "spec.targets[0].url: must be a string",
        ),
        (
            "hush}",
            "987654987654987654987654987654}",
            "line 16 column 22 needs quotes",
        ),
        (
            "{name: shop}",
            "{name: shop, namspace: a}",
            "metadata.namspace: unknown field; did you mean namespace?",
        ),
        ("{name: shop}", "{name: my.shop}", "metadata.name must be"),
        ("metadata: {name: shop}\n", "", "metadata.name must be"),
        (
            "kind: WebhookPipeline",
            "kind: WebhookPipline",
            "did you mean WebhookPipeline?",
        ),
        (
            "v1alpha1",
            "v1",
            "apiVersion: must be hookline.dev/v1alpha1",
        ),
        (
            "kind: Secret",
            "kind: ConfigMap",
            "Secret \"shopify\" was not found",
        ),
        (
            "{secret: hush}",
            "{secrets: hush}",
            "has no key \"secret\"; did you mean secrets?",
        ),
        (
            "{secret: hush}",
            "{secret: 987654}",
            "stringData.secret: must be a string: put it in quotes (in Secret shopify)",
        ),
        (
            "stringData: {secret: hush}",
            "stringData: hush",
            "stringData: must be a mapping",
        ),
        (
            "stringData: {secret: hush}",
            "data: {secret: hush!}",
            "data.secret: is not base64",
        ),
    ];
    for (right, wrong, expected) in cases {
        let error = load(&clean().replace(right, wrong))
            .unwrap_err()
            .to_string();
        assert!(
            error.contains(expected) && !error.contains("hush") && !error.contains("987654"),
            "{wrong}: {error}"
        );
    }
}

#[test]
fn a_file_holds_one_pipeline_and_its_own_secrets() {
    let error = |text: String| load(&text).unwrap_err().to_string();
    assert!(error(String::new()).ends_with("holds 0"));
    assert!(error(format!("{}---\n{PIPELINE}", clean())).ends_with("holds 2"));
    assert!(error(format!("{}---\n{SECRET}", clean())).contains("is used by two Secrets"));
    assert!(error("[1, 2]".into()).starts_with("kind: is required"));
    let apart = clean()
        .replace("{name: shop}", "{name: shop, namespace: a}")
        .replace("{name: shopify}", "{name: shopify, namespace: b}");
    assert!(error(apart).contains("was not found"));
}

#[test]
fn every_example_and_every_manifest_in_the_manual_is_valid() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let folders = ["", "docs", "deploy/examples"]
        .into_iter()
        .flat_map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let mut checked = 0;
    for path in folders.map(|entry| entry.unwrap().path()) {
        let text = fs::read_to_string(&path).unwrap_or_default();
        let blocks: Vec<_> = match path.extension().and_then(|extension| extension.to_str()) {
            Some("yaml") => vec![&*text],
            Some("md") => text
                .split("```yaml\n")
                .skip(1)
                .filter_map(|rest| rest.split("```").next())
                .collect(),
            _ => continue,
        };
        for block in blocks.into_iter().filter(|block| {
            block
                .lines()
                .any(|line| line.starts_with("apiVersion: hookline.dev"))
        }) {
            let mut manifest = Manifest::parse(block)
                .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            manifest.ignore_missing_secrets = !block.contains("kind: Secret");
            let pipelines = manifest
                .pipelines
                .iter()
                .map(|pipeline| manifest.compile(pipeline).err());
            let replays = manifest
                .replays
                .iter()
                .map(|replay| compile_replay(replay).err().map(Invalid));
            assert_eq!(
                pipelines.chain(replays).flatten().next(),
                None,
                "{}",
                path.display()
            );
            checked += 1;
        }
    }
    assert!(checked >= 8, "only {checked} manifests were found");
}

#[test]
fn an_error_names_an_invisible_character() {
    for (right, wrong, place, name) in [
        (
            "      provider",
            "\u{a0}     provider",
            "line 7 column 1",
            "U+00A0 (no-break space)",
        ),
        (
            "provider",
            "pro\u{200b}vider",
            "line 7 column 10",
            "U+200B (zero-width space)",
        ),
        (
            "Shopify",
            "Shopify\u{1}",
            "line 7 column 24",
            "U+0001 (control character)",
        ),
        (
            "kind: Web",
            "\u{200e}kind: Web",
            "line 2 column 1",
            "U+200E",
        ),
        ("name: erp", "name: erp\u{a0}", "the value", "U+00A0"),
    ] {
        let error = load(&clean().replace(right, wrong)).err().unwrap();
        let expected = format!("{place} has an invisible character, {name}");
        assert!(error.to_string().contains(&expected), "{error}");
    }
}

#[test]
fn an_invisible_character_is_no_error_by_itself() {
    assert!(load(&format!("# 10\u{a0}kg\n{}", clean())).is_ok());
}

#[test]
fn an_invisible_character_that_would_keep_something_from_matching_is_refused() {
    for (right, wrong) in [
        ("name: erp", "name: erp\n      topics: [orders/paid~]"),
        ("name: erp", "name: erp\n      accounts: [~a.myshopify.com]"),
        (
            "name: erp",
            "name: erp\n      filter: body.status == 'paid~'",
        ),
        ("Shopify", "Shopify\n      accounts: [a.myshopify.com~]"),
        ("{secret: hush}", "{secret~: hush}"),
        ("{name: shopify}", "{name: shopify~}"),
        ("kind: Secret", "kind: Secret~"),
    ] {
        let with = |pasted| load(&clean().replace(right, &wrong.replace('~', pasted)));
        assert!(with("").is_ok(), "{wrong}");
        let error = with("\u{200b}").expect_err(wrong).to_string();
        assert!(error.contains("U+200B (zero-width space)"), "{error}");
    }
}

#[test]
fn a_condition_may_have_one_as_an_escape_and_a_transform_as_it_is() {
    for rule in [r"filter: body.a == '\u200b'", "transform: \"'10\u{a0}kg'\""] {
        load(&clean().replace("name: erp", &format!("name: erp\n      {rule}"))).unwrap();
    }
}

#[test]
fn an_invisible_character_in_a_url_or_a_secret_is_refused() {
    for word in ["orders", "hush"] {
        let pasted = clean().replace(word, &format!("{word}\u{200b}"));
        let error = load(&pasted).err().unwrap().to_string();
        let named = error.matches("U+200B (zero-width space)");
        assert!(named.count() == 1 && !error.contains("hush"), "{error}");
    }
}
