//! The console's sign-in links and sessions, which all receivers share. Each is known by a digest.

use crate::encoding::interval;
use crate::{Result, Store};
use std::time::Duration;

#[derive(sqlx::FromRow)]
pub struct PassHolder {
    /// `None` for a holder of the admin token.
    pub person: Option<String>,
    pub claimed_name: String,
    pub permissions: Vec<String>,
}

const IS_VALID: &str =
    "expires_at > release.now() AND (person IS NULL OR renew_by > release.now())";

impl Store {
    /// Also clears away those that have expired.
    pub async fn issue_pass(
        &self,
        digest: &str,
        holder: &PassHolder,
        life: Duration,
        renew_within: Duration,
    ) -> Result<()> {
        let query = self
            .sql(
                "WITH expired AS (DELETE FROM hookline.console_pass WHERE expires_at <= release.now())
                 INSERT INTO hookline.console_pass (digest, person, claimed_name, permissions, expires_at, renew_by)
                 VALUES ($1, $2, $3, $4, release.now() + $5, release.now() + $6)",
            )
            .bind(digest)
            .bind(&holder.person)
            .bind(&holder.claimed_name)
            .bind(&holder.permissions)
            .bind(interval(life))
            .bind(interval(renew_within));
        self.execute(query).await.map(drop)
    }

    /// Gives all the passes of this person their present permissions.
    pub async fn renew_passes(&self, holder: &PassHolder, renew_within: Duration) -> Result<()> {
        let query = self
            .sql("UPDATE hookline.console_pass SET permissions = $2, renew_by = release.now() + $3 WHERE person = $1")
            .bind(&holder.person)
            .bind(&holder.permissions)
            .bind(interval(renew_within));
        self.execute(query).await.map(drop)
    }

    /// `None` unless the pass is valid.
    pub async fn pass_holder(&self, digest: &str) -> Result<Option<PassHolder>> {
        let query = self.sql(&format!(
            "SELECT person, claimed_name, permissions FROM hookline.console_pass WHERE digest = $1 AND {IS_VALID}"
        ));
        self.optional(query.bind(digest)).await
    }

    /// Of callers that race to end a valid pass, only one gets its holder.
    pub async fn end_pass(&self, digest: &str) -> Result<Option<PassHolder>> {
        let query = self.sql(&format!(
            "DELETE FROM hookline.console_pass WHERE digest = $1 AND {IS_VALID}
             RETURNING person, claimed_name, permissions"
        ));
        self.optional(query.bind(digest)).await
    }
}
