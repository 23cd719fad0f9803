//! A pipeline's line in a list of all pipelines.

use hookline_crds::{PipelineSummary, WebhookPipelineStatus};
use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;

pub fn of(pipeline: &DynamicObject) -> PipelineSummary {
    let status = WebhookPipelineStatus::deserialize(&pipeline.data["status"]).unwrap_or_default();
    let condition = |kind: &str| status.conditions.iter().find(|it| it.type_ == kind);
    let why_not_ready = match condition("Ready") {
        Some(ready) if ready.status == "True" => None,
        Some(ready) => Some(ready.reason.clone()),
        None => Some("Starting".into()),
    };
    let is_degraded = condition("Degraded").is_some_and(|it| it.status == "True");
    let failing = is_degraded || why_not_ready.is_some();

    let mut troubles = Vec::from_iter(why_not_ready);
    for trouble in &status.troubles {
        if !troubles.contains(&trouble.reason) {
            troubles.push(trouble.reason.clone());
        }
    }
    // Without figures, nobody knows that all is well.
    if troubles.is_empty() && status.backlog.is_none() {
        troubles.push("Unknown".into());
    }
    let held = status.targets.iter().map(|it| it.held).sum();
    PipelineSummary {
        namespace: pipeline.namespace().unwrap_or_default(),
        name: pipeline.name_any(),
        failing,
        troubles,
        backlog: status.backlog,
        dead_letters: status.dead_letters,
        held: status.backlog.and(Some(held)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    fn troubles(status: Value) -> Vec<String> {
        let pipeline = json!({"metadata": {"name": "orders"}, "status": status});
        super::of(&from_value(pipeline).unwrap()).troubles
    }

    #[test]
    fn all_is_well_only_when_that_is_known() {
        let ready = json!([{
            "type": "Ready", "status": "True", "reason": "Applied", "message": "",
            "lastTransitionTime": "2027-01-01T00:00:00Z",
        }]);
        assert_eq!(troubles(Value::Null), ["Starting"]);
        assert_eq!(troubles(json!({"conditions": ready})), ["Unknown"]);
        let mut status = json!({"conditions": ready, "backlog": 0});
        assert_eq!(troubles(status.clone()), [""; 0]);
        let held = json!({"reason": "Held", "message": "quotes a payload"});
        status["troubles"] = json!([held, held]);
        assert_eq!(troubles(status), ["Held"]);
    }
}
