//! One held call, with what to know before approving it, and what became of it afterwards.

use super::Reader;
use crate::error::{Error, Result};
use hookline_api::Hold;
use hookline_pipeline::RepeatPolicy;

impl Reader<'_> {
    pub async fn hold(&self, id: i64) -> Result<Hold> {
        let hold = self.store.held(id).await?;
        let hold = hold.ok_or_else(|| Error::missing("hold", id))?;
        let mut hold = self.presented(hold).await?;
        if hold.status == "held" {
            hold.warnings = self.warnings(id, &hold.target).await?;
        } else if hold.status == "approved" {
            let event_id = hold.event_id.parse().unwrap_or_default();
            let mut deliveries = self.event(event_id).await?.deliveries.into_iter();
            hold.outcome = deliveries.find(|it| it.target == hold.target);
        }
        Ok(hold)
    }

    async fn warnings(&self, hold_id: i64, name: &str) -> Result<Vec<String>> {
        let obstacles = self.store.obstacles(hold_id).await?;
        let mut targets = self.status().await?.targets.into_iter();
        let Some((obstacles, target)) = obstacles.zip(targets.find(|it| it.name == name)) else {
            return Ok(Vec::new());
        };
        let pipeline = &self.pipeline;
        let policy = pipeline.target(name).map(|target| target.repeat_policy);

        let mut warnings = Vec::new();
        if let Some(other) = obstacles.key_used_by {
            let effect = match policy {
                Some(RepeatPolicy::Skip) => "It would be skipped as a repeat",
                _ => "The target may ignore it as a repeat",
            };
            warnings.push(format!(
                "{effect}: {name} has accepted event {other} under the same key."
            ));
        }
        if let (true, Some(spent), Some(limit)) =
            (obstacles.is_over_budget, &target.spent, &target.budget)
        {
            warnings.push(format!(
                "It would wait for room in the budget: {spent} of {limit} is spent."
            ));
        }
        if target.state == "suspended" {
            warnings.push(format!("It would wait, since {name} is suspended."));
        }
        if let Some(error) = target.failing_with() {
            warnings.push(format!("Calls to {name} are failing: {error}"));
        }
        Ok(warnings)
    }
}
