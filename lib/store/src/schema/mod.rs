//! Creating and upgrading a pipeline's schema while its pods keep running.

mod functions;
mod migrations;
mod upgrade;

pub use functions::RELEASE;
pub use migrations::Change;

use crate::{Result, Store, digest};
use std::time::Duration;
use upgrade::Upgrade;

/// The name of a pipeline's schema, role and stream. The hash keeps apart names that read alike.
pub fn schema_name(namespace: &str, name: &str) -> String {
    let plain = |c: char| {
        if c.is_ascii_lowercase() || c.is_ascii_digit() {
            c
        } else {
            '_'
        }
    };
    let readable: String = format!("{namespace}_{name}")
        .chars()
        .map(plain)
        .take(35)
        .collect();
    let hash = digest(&[namespace.as_bytes(), name.as_bytes()]);
    format!("hl_{readable}_{}", hex::encode(&hash.as_bytes()[..12]))
}

impl Store {
    /// Brings the tables up to date and installs this release's functions. If it is interrupted,
    /// the next call goes on from where it stopped.
    pub async fn migrate(&self) -> Result<()> {
        self.migrate_with(&[]).await
    }

    /// As [`Self::migrate`], with further migrations. That is how a test stands in for a later release.
    pub async fn migrate_with(&self, later: &[(i64, Change)]) -> Result<()> {
        let mut upgrade = Upgrade::begin(self).await?;
        migrations::apply(&mut upgrade, later).await?;
        functions::install(&mut upgrade).await?;
        if self.virtual_time.is_some() {
            let script = include_str!("virtual_defaults.sql");
            upgrade.transaction(script).await?;
        }
        upgrade.end().await
    }

    /// Drops what only releases that were superseded at least `age` ago need. Call it only when
    /// none of their pods is running.
    pub async fn drop_old_releases(&self, age: Duration) -> Result<()> {
        self.execute(self.call("end_pause_of_0_1_0").query())
            .await?;
        let old = functions::superseded(self, age).await?;
        if old.is_empty() {
            return Ok(());
        }
        let mut upgrade = Upgrade::begin(self).await?;
        // One of them may have become current again while this waited for the lock.
        for release in functions::superseded(self, age).await? {
            functions::uninstall(&mut upgrade, &release).await?;
        }
        upgrade.end().await
    }

    /// Succeeds if Postgres answers and this release's functions are installed.
    pub async fn reach(&self) -> Result<()> {
        self.execute(self.sql("SELECT release.now()")).await?;
        Ok(())
    }

    /// Deletes the schema and all its data.
    pub async fn drop_schema(&self) -> Result<()> {
        let statement = format!("DROP SCHEMA IF EXISTS {} CASCADE", self.schema);
        self.execute(self.sql(&statement)).await?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::schema_name;

    #[test]
    fn names_that_read_alike_stay_apart() {
        assert_ne!(schema_name("a-b", "c"), schema_name("a", "b-c"));
        let long = "n".repeat(63);
        assert_ne!(schema_name(&long, "a"), schema_name(&long, "b"));
    }

    #[test]
    fn a_name_is_a_plain_identifier_that_postgres_keeps_whole() {
        let name = schema_name(&"é\"; DROP".repeat(20), &"x".repeat(63));
        assert_eq!(name.len(), 63);
        assert!(
            name.bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        );
    }
}
