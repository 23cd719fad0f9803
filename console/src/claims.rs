//! Who RBAC takes a person for, from what the identity provider says. No I/O.

use anyhow::{Context, Result, ensure};
use hookline_crds::User;
use serde_json::{Map, Value};

/// Kubernetes gives names and groups that start so to its own parts, and to service accounts.
const RESERVED: &str = "system:";
/// The audit log's name for whoever holds a pipeline's token.
const TOKEN_HOLDER: &str = "admin token";

type Claims = Map<String, Value>;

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

        // Entra ID puts a link in the place of more than 200 groups.
        ensure!(
            claims["_claim_names"][&self.groups_claim].is_null(),
            "{name} is in too many groups for the provider to list: have it list only those that are assigned to this client"
        );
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
        let is_reserved = name.starts_with(RESERVED) || name == TOKEN_HOLDER;
        (!is_reserved && !name.contains(char::is_control)).then_some(name)
    }
}

/// Adds the provider's user info to an ID token's claims. Someone in no group has no claim of groups,
/// so the user info may fail as long as the token names the person.
pub fn complete(claims: Claims, user_info: Result<Claims>, name_claim: &str) -> Result<Claims> {
    let mut all = match user_info {
        Ok(user_info) => user_info,
        Err(error) if claims.contains_key(name_claim) => {
            tracing::warn!(error = format!("{error:#}"), "console.no_user_info");
            return Ok(claims);
        }
        Err(error) => return Err(error.context("the provider gave no user info")),
    };
    ensure!(
        all.get("sub") == claims.get("sub"),
        "the provider's user info is about someone else"
    );
    all.extend(claims);
    Ok(all)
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
        assert!(user("", json!({"email": "admin token"})).is_err());
    }

    #[test]
    fn groups_that_were_left_out_are_not_taken_for_none() {
        let claims = json!({"email": "ada@example.com", "_claim_names": {"roles": "src1"}});
        let error = user("oidc:", claims).unwrap_err().to_string();
        assert!(error.contains("too many groups"), "{error}");
    }

    #[test]
    fn user_info_is_needed_only_for_a_missing_name() {
        let claims = |value: Value| value.as_object().unwrap().clone();
        let failure = || Err(anyhow::anyhow!("HTTP 403"));
        let named = claims(json!({"sub": "1", "email": "ada@example.com"}));
        assert_eq!(complete(named.clone(), failure(), "email").unwrap(), named);

        let bare = claims(json!({"sub": "1"}));
        assert!(complete(bare.clone(), failure(), "email").is_err());
        assert_eq!(complete(bare, Ok(named.clone()), "email").unwrap(), named);
        assert!(complete(claims(json!({"sub": "2"})), Ok(named), "email").is_err());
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
