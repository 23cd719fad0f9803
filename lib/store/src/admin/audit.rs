//! The record of what people have changed.

use super::Filter;
use crate::{Result, Store};
use hookline_api::{Change, Page};

/// 0.1.0 writes a claimed name as the actor, and no `claimed_name`. So in a row without one, any
/// actor but these was only claimed.
const PROVED_ACTORS: &str = "^(admin token$|hookline$|source |DeadLetterReplay/)";

/// Whom the audit log names for a change.
#[derive(Clone, Debug, Default)]
pub struct Author {
    /// As OIDC or Kubernetes has proved.
    pub person: Option<String>,
    /// What someone who is not proved says that their name is. It may be empty.
    pub claimed_name: String,
}

impl Author {
    pub fn claiming(name: &str) -> Self {
        Self {
            person: None,
            claimed_name: name.into(),
        }
    }

    pub fn actor(&self) -> &str {
        self.person.as_deref().unwrap_or("admin token")
    }
}

impl Store {
    pub async fn record_change(
        &self,
        author: &Author,
        action: &str,
        subject: &str,
        reason: Option<&str>,
    ) -> Result<()> {
        let query = self.sql(
            "INSERT INTO hookline.audit (at, actor, claimed_name, action, subject, reason)
             VALUES (release.now(), $1, $2, $3, $4, $5)",
        );
        let query = query.bind(author.actor()).bind(&author.claimed_name);
        let query = query.bind(action).bind(subject).bind(reason);
        self.execute(query).await.map(drop)
    }

    /// A page that refreshes reads again and again, so a reading is not recorded twice in ten minutes.
    pub async fn record_reading(&self, author: &Author, subject: &str) -> Result<()> {
        let query = self.sql(
            "INSERT INTO hookline.audit (at, actor, claimed_name, action, subject)
             SELECT release.now(), $1, $2, 'read', $3 WHERE NOT EXISTS (
                 SELECT FROM (SELECT * FROM hookline.audit ORDER BY id DESC LIMIT 200) latest
                 WHERE (actor, claimed_name, action, subject) = ($1, $2, 'read', $3)
                 AND at > release.now() - interval '10 minutes')",
        );
        let query = query.bind(author.actor()).bind(&author.claimed_name);
        self.execute(query.bind(subject)).await.map(drop)
    }

    /// Of the filter it uses the times and the paging. It leaves each `sentence` empty.
    pub async fn changes(&self, filter: &Filter) -> Result<Page<Change>> {
        let text = format!(
            "SELECT json_build_object(
                 'id', id::text, 'at', at, 'action', action, 'subject', subject, 'reason', reason, 'count', count,
                 'actor', CASE WHEN is_proved THEN actor ELSE 'admin token' END,
                 'claimedName', CASE WHEN is_proved THEN nullif(claimed_name, '') ELSE actor END)
             FROM hookline.audit,
                  LATERAL (SELECT claimed_name IS NOT NULL OR actor ~ '{PROVED_ACTORS}' AS is_proved) known
             WHERE ($6 IS NULL OR at >= $6) AND ($7 IS NULL OR at < $7) AND ($12 IS NULL OR id < $12)
             ORDER BY id DESC LIMIT $13"
        );
        let changes = self.find_all(self.filtered(&text, filter)).await?;
        Ok(Page::of(changes, filter.limit, |change: &Change| {
            &change.id
        }))
    }
}
