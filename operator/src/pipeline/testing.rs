//! A pipeline for unit tests. Each function takes the fields that differ from the minimal spec.

use super::build::{Blueprint, DATABASE_URL, Desired};
use super::resource::Owner;
use super::validate::{Inputs, Valid, validate};
use crate::Args;
use clap::{Args as _, Command, FromArgMatches};
use k8s_openapi::ByteString;
use serde_json::{Value, from_value, json};

pub fn owner() -> Owner {
    from_value(json!({"metadata": {"name": "shop", "namespace": "retail", "uid": "1"}})).unwrap()
}

pub fn inputs(fields: Value) -> Inputs {
    let mut spec = json!({
        "sources": [{"name": "shopify", "provider": "Shopify", "secretRefs": [{"name": "shopify", "key": "secret"}]}],
        "targets": [{"name": "erp", "url": "http://erp/orders"}],
    });
    spec.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    let value = ByteString(b"hunter2".into());
    let secrets = json!({"shopify": {"secret": value, "unrelated": value}});
    from_value(json!({"spec": spec, "secrets": secrets})).unwrap()
}

pub fn valid(fields: Value) -> Valid {
    validate(&owner(), inputs(fields)).unwrap()
}

pub fn built(fields: Value) -> Desired {
    let url = "postgres://shop:hunter2@db";
    let command = Args::augment_args(Command::new("operator"));
    let flags = command.get_matches_from(["operator", "--image=hookline", "--database-url", url]);
    let args = Args::from_arg_matches(&flags).unwrap();
    let blueprint = Blueprint {
        args: &args,
        owner: &owner(),
        valid: &valid(fields),
        environment: [(DATABASE_URL.into(), url.into())].into(),
        postgres_ca: Some("-----BEGIN CERTIFICATE-----"),
        admin_token: "hunter2".into(),
        grant_key: "hunter2".into(),
    };
    blueprint.build()
}
