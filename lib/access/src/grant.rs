//! A signed statement of who is calling a pipeline, and what they may do there.

use crate::{Key, Permissions, digest, same};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Holds the signed grant and, after a space, its holder's secret if it names one.
pub const GRANT_HEADER: &str = "hookline-grant";

/// Short, since a grant cannot be taken back when a binding is removed.
pub const GRANT_LIFE: Duration = Duration::from_secs(30);

const PURPOSE: &str = "grant";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    /// The name that RBAC knows them by.
    pub person: String,
    pub permissions: Permissions,
    pub expires_at: Timestamp,
    /// The digest of a secret that must come with it, for a grant that others could see on its way.
    pub holder: Option<String>,
    /// What the forms of this person's pages carry. Only the console sets it.
    pub form_key: Option<String>,
}

impl Grant {
    pub fn new(person: &str, permissions: Permissions, now: Timestamp) -> Self {
        Self {
            person: person.into(),
            permissions,
            expires_at: now + GRANT_LIFE,
            holder: None,
            form_key: None,
        }
    }

    /// `key` is the pipeline's.
    pub fn sign(&self, key: &Key) -> String {
        key.wrap(PURPOSE, self)
    }

    /// The grant in a value of [`GRANT_HEADER`], if it is valid.
    pub fn verify(header: &str, key: &Key, now: Timestamp) -> Option<Self> {
        let (signed, secret) = header.split_once(' ').unwrap_or((header, ""));
        let grant: Self = key.open(PURPOSE, signed)?;
        let holder = grant.holder.as_ref();
        let is_from_holder = holder.is_none_or(|holder| same(&digest(secret), holder));
        (is_from_holder && now < grant.expires_at).then_some(grant)
    }
}

/// Where a pipeline's pages lie in the installation's console.
pub fn pipeline_root(namespace: &str, name: &str) -> String {
    format!("/pipelines/{namespace}/{name}/")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Permission;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn grant() -> Grant {
        Grant::new("zoë", [Permission::ReadPayloads].into(), NOW)
    }

    #[test]
    fn a_grant_holds_briefly_and_for_one_pipeline() {
        let installation = Key::new("made-up");
        let key = installation.of_pipeline("shop", "orders");
        let signed = grant().sign(&key);
        assert_eq!(Grant::verify(&signed, &key, NOW), Some(grant()));
        assert_eq!(Grant::verify(&signed, &key, NOW + GRANT_LIFE), None);
        let other = installation.of_pipeline("other", "orders");
        assert_eq!(Grant::verify(&signed, &other, NOW), None);
        assert_eq!(Grant::verify(&key.wrap("x", &grant()), &key, NOW), None);
    }

    #[test]
    fn a_grant_with_a_holder_needs_the_secret() {
        let key = Key::new("made-up");
        let mut grant = grant();
        grant.holder = Some(digest("secret"));
        let signed = grant.sign(&key);
        let is_valid = |header: String| Grant::verify(&header, &key, NOW).is_some();
        assert!(is_valid(format!("{signed} secret")));
        assert!(!is_valid(format!("{signed} {}", digest("secret"))));
        assert!(!is_valid(signed));
    }
}
