//! Calling a pipeline as a person with one of the chart's roles.

use crate::{Pipeline, Value};
pub use hookline_access::GRANT_HEADER;
use hookline_access::{Grant, Key, Permission, pipeline_root};
use jiff::Timestamp;
use serde::Deserialize;

pub const ROLES: [&str; 5] = ["viewer", "support", "approver", "responder", "admin"];
/// The field `key` of the forms that go with a [`grant`].
pub const FORM_KEY: &str = "made-up-form-key";
pub(crate) const GRANT_KEY: &str = "made-up-grant-key";

const CLUSTER_ROLES: &str = include_str!("../../charts/hookline/files/roles.yaml");

/// A value for [`GRANT_HEADER`] on the admin port, as the console sends for `ROLE@example.com`.
pub fn grant(role: &str) -> String {
    let documents = serde_yaml::Deserializer::from_str(CLUSTER_ROLES);
    let cluster_role = documents
        .map(|document| Value::deserialize(document).unwrap())
        .find(|it| it["metadata"]["name"] == format!("hookline-{role}"))
        .unwrap();
    let verbs = cluster_role["rules"][0]["verbs"].as_array().unwrap().iter();
    let permissions = verbs.filter_map(|verb| Permission::of_verb(verb.as_str()?));
    let person = format!("{role}@example.com");
    let mut grant = Grant::new(&person, permissions.collect(), Timestamp::now());
    grant.form_key = Some(FORM_KEY.into());
    grant.sign(&Key::new(GRANT_KEY))
}

/// Where the pages lie for the holder of a [`grant`]. It ends with a slash.
pub fn console_root(pipeline: &Pipeline) -> String {
    pipeline_root("default", &pipeline.name)
}
