//! Who RBAC takes a person for, from what the identity provider says. No I/O.

use anyhow::{Context, Result, ensure};
use hookline_crds::User;
use serde_json::Value;

/// Kubernetes gives names and groups that start so to its own parts, and to service accounts.
const RESERVED: &str = "system:";

#[derive(clap::Args)]
pub struct Naming {
    /// The claim that names a person
    #[arg(long, default_value = "email", value_name = "CLAIM")]
    username_claim: String,
    /// The claim that lists their groups
    #[arg(long, default_value = "groups", value_name = "CLAIM")]
    groups_claim: String,
    /// Goes before each name and group, so that none is taken for another user of the cluster
    #[arg(long, default_value = "oidc:", value_name = "TEXT")]
    prefix: String,
}

impl Naming {
    pub fn claims(&self) -> [&str; 2] {
        [&self.username_claim, &self.groups_claim]
    }

    pub fn user(&self, claims: &Value) -> Result<User> {
        let claim = &self.username_claim;
        let name = claims[claim].as_str().filter(|name| !name.is_empty());
        let name = name.with_context(|| format!("the provider gave no claim \"{claim}\""))?;
        let verified = &claims["email_verified"];
        let is_unverified = *verified == false || *verified == "false";
        ensure!(
            claim != "email" || !is_unverified,
            "the provider has not verified the address {name}"
        );
        let username = self.prefixed(name);
        let username = username.with_context(|| format!("the name {name:?} is not allowed"))?;

        let groups = match &claims[&self.groups_claim] {
            Value::Array(groups) => &groups[..],
            one => std::slice::from_ref(one),
        };
        let groups = groups.iter().filter_map(|it| self.prefixed(it.as_str()?));
        Ok(User {
            username,
            groups: groups.collect(),
            ..User::default()
        })
    }

    fn prefixed(&self, name: &str) -> Option<String> {
        let name = format!("{}{name}", self.prefix);
        let is_allowed = !name.starts_with(RESERVED) && !name.contains(char::is_control);
        is_allowed.then_some(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn user(prefix: &str, claims: Value) -> Result<User> {
        let naming = Naming {
            username_claim: "email".into(),
            groups_claim: "roles".into(),
            prefix: prefix.into(),
        };
        naming.user(&claims)
    }

    #[test]
    fn nobody_can_pose_as_a_system_identity() {
        let claims = json!({"email": "ada@example.com", "roles": ["system:masters", "support", 7]});
        let prefixed = user("oidc:", claims.clone()).unwrap();
        assert_eq!(prefixed.username, "oidc:ada@example.com");
        assert_eq!(prefixed.groups, ["oidc:system:masters", "oidc:support"]);
        assert_eq!(user("", claims).unwrap().groups, ["support"]);
        assert!(user("", json!({"email": "system:serviceaccount:a:b"})).is_err());
        assert!(user("sys", json!({"email": "tem:admin"})).is_err());
    }

    #[test]
    fn a_name_must_be_there_and_not_be_unverified() {
        for claims in [
            json!({"sub": "1"}),
            json!({"email": ""}),
            json!({"email": "ada@example.com", "email_verified": false}),
            json!({"email": "ada@example.com", "email_verified": "false"}),
        ] {
            assert!(user("oidc:", claims.clone()).is_err(), "{claims}");
        }
        let one_group = json!({"email": "ada@example.com", "roles": "finance"});
        assert_eq!(user("", one_group).unwrap().groups, ["finance"]);
    }
}
