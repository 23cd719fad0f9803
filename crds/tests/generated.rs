//! Keeps the committed CRDs and the manual's field tables in step with the Rust types.
//!
//! `HOOKLINE_BLESS=1 cargo test -p hookline-crds` rewrites them.

use std::{env, fs, path::Path};

use hookline_crds::{AccessRequest, ConsoleSession, DeadLetterReplay, WebhookPipeline};
use kube::CustomResourceExt;
use serde_json::Value;

const MARKER: &str = "<!-- The rest of this page is generated from the schema. -->\n";

#[test]
fn committed_files_match_the_types() {
    let written_by_people = [WebhookPipeline::crd(), DeadLetterReplay::crd()];
    let internal = [AccessRequest::crd(), ConsoleSession::crd()];
    for crd in written_by_people.iter().chain(&internal) {
        for folder in ["crds/generated", "charts/hookline/files/crds"] {
            keep(&format!("{folder}/{}.yaml", crd.spec.names.plural), |_| {
                serde_yaml::to_string(crd).unwrap()
            });
        }
    }
    // These are cluster-wide too, so they are installed wherever the CRDs are.
    for name in ["roles.yaml", "own-name-policy.yaml"] {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../charts/hookline/files");
        keep(&format!("crds/generated/{name}"), |_| {
            fs::read_to_string(source.join(name)).unwrap()
        });
    }

    for crd in written_by_people {
        let names = &crd.spec.names;
        let schema = serde_json::to_value(&crd.spec.versions[0].schema).unwrap();
        let root = &schema["openAPIV3Schema"]["properties"];
        keep(&format!("docs/{}.md", names.kind.to_lowercase()), |page| {
            let (prose, _) = page.split_once(MARKER).expect("the page has the marker");
            format!(
                "{prose}{MARKER}{}{}",
                tables("spec", &root["spec"]),
                tables("status", &root["status"])
            )
        });
    }
}

/// `kubectl apply` copies the whole object into an annotation, which holds 256 KiB.
#[test]
fn the_crd_fits_a_client_side_apply() {
    assert!(serde_json::to_vec(&WebhookPipeline::crd()).unwrap().len() < 200 << 10);
}

fn keep(file: &str, generate: impl Fn(&str) -> String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(file);
    let committed = fs::read_to_string(&path).unwrap_or_default();
    let generated = generate(&committed);
    if env::var_os("HOOKLINE_BLESS").is_some() {
        fs::write(path, generated).unwrap();
    } else {
        assert!(
            committed == generated,
            "{file} is stale: run this test with HOOKLINE_BLESS=1"
        );
    }
}

/// A table for this object, then one for each list or pod template within it.
fn tables(path: &str, schema: &Value) -> String {
    let mut table =
        format!("\n## `{path}`\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n");
    let mut further = Vec::new();
    rows("", schema, &mut table, &mut further);
    // The worker's pod template has the same fields as the receiver's.
    further.retain(|(name, _)| name != "worker.podTemplate");
    further.iter().fold(table, |text, (name, inner)| {
        text + &tables(&format!("{path}.{name}"), inner)
    })
}

fn rows<'a>(
    prefix: &str,
    schema: &'a Value,
    table: &mut String,
    further: &mut Vec<(String, &'a Value)>,
) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{prefix}{name}");
        let required = schema["required"]
            .as_array()
            .is_some_and(|all| all.contains(&name.as_str().into()));
        let default = match &field["default"] {
            _ if required => "required".into(),
            Value::Null | Value::Object(_) => String::new(),
            Value::String(text) => format!("`{text}`"),
            other => format!("`{other}`"),
        };
        let meaning = field["description"]
            .as_str()
            .expect("every field is described")
            .replace('\n', " ");
        table.push_str(&format!(
            "| `{path}` | {} | {default} | {meaning} |\n",
            type_of(field)
        ));
        if is_ours(&field["items"]) {
            further.push((format!("{path}[]"), &field["items"]));
        } else if name == "podTemplate" {
            further.push((path, field));
        } else if is_ours(field) {
            rows(&format!("{path}."), field, table, further);
        }
    }
}

/// Whether this is an object whose fields the manual lists. Kubernetes' types have no descriptions.
fn is_ours(schema: &Value) -> bool {
    let described =
        |fields: &serde_json::Map<_, Value>| fields.values().all(|f| f["description"].is_string());
    type_of(schema) == "object" && schema["properties"].as_object().is_some_and(described)
}

fn type_of(schema: &Value) -> String {
    if let Some(choices) = schema["enum"].as_array() {
        let quoted = choices
            .iter()
            .filter_map(Value::as_str)
            .map(|choice| format!("`{choice}`"));
        return quoted.collect::<Vec<_>>().join(", ");
    }
    let has = |field| schema["properties"].get(field).is_some();
    let number = |key| schema[key].as_f64();
    match schema["type"].as_str() {
        Some("array") => format!("list of {}", type_of(&schema["items"])),
        Some("object") if has("secretKeyRef") => "`{secretKeyRef: {name, key}}`".into(),
        Some("object") if has("name") && has("key") && !has("lastMatchedAt") => {
            "`{name, key}`".into()
        }
        Some("object") if schema.get("additionalProperties").is_some() => "map".into(),
        Some("string") if schema["pattern"] == hookline_crds::formats::DURATION => {
            "duration".into()
        }
        Some("string") if schema["format"] == "date-time" => "time".into(),
        Some("integer") => match (number("minimum"), number("maximum")) {
            (Some(min), Some(max)) => format!("{min} to {max}"),
            _ => "integer".into(),
        },
        Some(other) => other.into(),
        None => "quantity".into(),
    }
}
