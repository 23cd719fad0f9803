//! Who is calling, what they may do, and how much of a payload they may see.

use crate::error::{Error, Result};
use axum::http::StatusCode;
use hookline_access::{Grant, Permission, Permissions};
use hookline_store::Author;

#[derive(Clone)]
pub struct Actor {
    /// As OIDC or Kubernetes has proved. `None` is anyone who holds the admin token.
    pub person: Option<String>,
    /// What a holder of the token says that their name is. It may be empty.
    pub claimed_name: String,
    pub permissions: Permissions,
}

/// How much of a payload may be seen, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sight {
    Nothing,
    Masked,
    /// Masked, except for calls that are held for approval.
    HeldCallsWhole,
    Whole,
}

impl Actor {
    /// A holder of the admin token.
    pub fn claiming(name: &str) -> Self {
        let printable = name.trim().chars().filter(|c| !c.is_control());
        Self {
            person: None,
            claimed_name: printable.take(200).collect(),
            permissions: Permission::ALL.into(),
        }
    }

    pub fn proved(grant: Grant) -> Self {
        Self {
            person: Some(grant.person),
            claimed_name: String::new(),
            permissions: grant.permissions,
        }
    }

    pub fn may(&self, permission: Permission) -> bool {
        self.permissions.contains(&permission)
    }

    pub fn require(&self, permission: Permission) -> Result<()> {
        if self.may(permission) {
            return Ok(());
        }
        let (author, verb, role) = (self.author(), permission.verb(), permission.role());
        let who = author.actor();
        let why = format!(
            "forbidden: {who} lacks the permission \"{verb}\" for this pipeline, which the role {role} gives"
        );
        Err(Error(StatusCode::FORBIDDEN, why))
    }

    pub fn sight(&self) -> Sight {
        if self.may(Permission::ReadPayloads) {
            Sight::Whole
        } else if self.may(Permission::Approve) {
            Sight::HeldCallsWhole
        } else if self.may(Permission::Search) {
            Sight::Masked
        } else {
            Sight::Nothing
        }
    }

    /// For the audit log.
    pub fn author(&self) -> Author {
        Author {
            person: self.person.clone(),
            claimed_name: self.claimed_name.clone(),
        }
    }
}
