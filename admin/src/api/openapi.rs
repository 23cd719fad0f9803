//! The API's OpenAPI document, from its routes and types.

use super::{feed, read, recovery, write};
use crate::Failure;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use utoipa::OpenApi;

#[derive(OpenApi)]
#[openapi(
    info(title = "Hookline admin API", description = "One pipeline's events, dead letters, holds and replays."),
    servers((url = "/api/v1")),
    components(schemas(Failure)),
    paths(
        read::pipeline, read::status, read::events, read::event, read::event_body, read::dead_letters,
        read::causes, read::dead_letter, write::discard, write::resolve, read::holds, read::hold,
        read::hold_body, write::approve, write::reject, write::preview, read::replays, write::replay,
        read::replay, write::steer, read::audit, write::ticket, recovery::start_backfill,
        recovery::backfill, recovery::start_erasure, recovery::erasure, feed::feed, feed::rules,
        write::renew_sessions, write::record_steering,
    )
)]
struct Document;

pub fn openapi() -> Value {
    let mut document = json!(Document::openapi());
    let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
    let spec = json!(
        settings
            .into_generator()
            .subschema_for::<hookline_crds::DeadLetterReplaySpec>()
    );
    let components = &mut document["components"];
    components["schemas"]["ReplaySelector"] = spec["properties"]["selector"].clone();
    components["schemas"]["ReplaySpec"] = spec;
    components["securitySchemes"] = json!({"token": {"type": "http", "scheme": "bearer"}});
    document["security"] = json!([{"token": []}]);

    let failure = json!({
        "description": "400 invalid, 401 no valid token or grant, 403 not permitted, 404 not found, 409 too late, 503 no Postgres",
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Failure"}}},
    });
    let paths = document["paths"]
        .as_object_mut()
        .into_iter()
        .flat_map(|paths| paths.values_mut());
    for operation in paths
        .filter_map(Value::as_object_mut)
        .flat_map(|path| path.values_mut())
    {
        operation["responses"]["default"] = failure.clone();
    }
    document.sort_all_objects();
    document
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_published_document_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/openapi.json");
        let current = format!("{:#}\n", super::openapi());
        if std::env::var_os("HOOKLINE_BLESS").is_some() {
            std::fs::write(path, &current).unwrap();
        }
        let published = std::fs::read_to_string(path).unwrap();
        assert!(
            published == current,
            "run: HOOKLINE_BLESS=1 cargo test -p hookline-admin"
        );
    }
}
