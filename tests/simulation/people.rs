//! What people do: replay, approve, reject and discard.

use crate::history::{Delivery, EventId};
use crate::sim::Sim;
use hookline_pipeline::{compile_replay, manifest::Manifest};
use hookline_store::{Replay, Selector, admin::Review};
use hookline_tests::{Value, json};

impl Sim {
    /// Starts a `DeadLetterReplay` with this spec, and returns its name.
    pub async fn replay(&self, mut spec: Value) -> String {
        let name = format!("replay-{}", self.db.count("hookline.replay") + 1);
        self.world.note(format!("{name}: {spec}"));
        spec["pipelineRef"] = json!({"name": "shop"});
        let resource = json!({
            "apiVersion": "hookline.dev/v1alpha1",
            "kind": "DeadLetterReplay",
            "metadata": {"name": name},
            "spec": spec,
        });
        let manifest = Manifest::parse(&resource.to_string()).unwrap();
        let replay = compile_replay(&manifest.replays[0]).unwrap();
        if replay.new_idempotency_key {
            self.world
                .history()
                .replays_with_new_keys
                .insert(name.clone());
        }
        let new = hookline_context::new_replay(&replay, &name);
        self.db.store().create_replay(&new).await.unwrap();
        name
    }

    pub async fn progress(&self, replay: &str) -> Replay {
        self.db.store().replay(replay).await.unwrap().unwrap()
    }

    /// Decides every hold, and rejects this percentage of them.
    pub async fn decide_holds(&self, rejected: u64) {
        let held =
            "SELECT id, target, event_id FROM hookline.hold WHERE status = 'held' ORDER BY id";
        for (hold, target, id) in self.db.rows::<(i64, String, EventId)>(held) {
            let delivery = self.delivery(&target, id);
            let approves = !self.world.dice.percent(rejected);
            self.world
                .note(format!("approval of {delivery:?}: {approves}"));
            let store = self.db.store();
            store
                .decide_hold(hold, approves, &Default::default(), None)
                .await
                .unwrap();
            let mut history = self.world.history();
            let decisions = match approves {
                true => &mut history.approvals,
                false => &mut history.refusals,
            };
            decisions.entry(delivery).or_insert(self.now());
        }
    }

    /// Discards the oldest dead letter that is waiting for review.
    pub async fn discard_one(&self) {
        let oldest = "SELECT id, target, event_id FROM hookline.dead_letter
                      WHERE status = 'pending_review' ORDER BY event_id, target LIMIT 1";
        let Some((letter, target, id)) = self.db.rows::<(i64, String, EventId)>(oldest).pop()
        else {
            return;
        };
        let review = Review {
            selector: &Selector {
                ids: Some(vec![letter]),
                ..Selector::default()
            },
            discard: true,
            author: &Default::default(),
            reason: "not wanted",
        };
        self.db.store().review(&review).await.unwrap();
        let delivery = self.delivery(&target, id);
        self.world.note(format!("{delivery:?} is discarded"));
        self.world
            .history()
            .refusals
            .entry(delivery)
            .or_insert(self.now());
    }

    pub fn delivery(&self, target: &str, id: EventId) -> Delivery {
        let mut targets = self.spec.targets().into_iter();
        let target = targets.find(|name| *name == target).unwrap();
        match self.spec.has(target, "forEach") {
            true => (target, self.db.known_id(id)),
            false => (target, id),
        }
    }
}
