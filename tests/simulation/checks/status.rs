//! Status tells the truth: a trouble shows within 30 s, and clears within 30 s of its end.

use crate::history::{EventId, Scope};
use crate::world::{Database, World};
use hookline_health::{Health, Reason, Waiting};
use std::time::Duration;

const DELAY: Duration = Duration::from_secs(30);
const TAKING_OVER: Duration = Duration::from_secs(5);

pub async fn look(world: &World, db: &Database) {
    let pipeline = world.history().pipeline().clone();
    let health = hookline_health::read(&db.store(), &pipeline).await.unwrap();
    let targets = world.history().specs[0].1.targets();
    for target in targets {
        let look = Look {
            world,
            db,
            health: &health,
            target,
        };
        look.tells_failures();
        look.invents_no_trouble();
        look.invents_no_call();
        look.tells_what_waits();
    }
}

struct Look<'a> {
    world: &'a World,
    db: &'a Database,
    health: &'a Health,
    target: &'static str,
}

impl Look<'_> {
    fn tells(&self, reasons: &[Reason]) -> bool {
        let mut troubles = self.health.troubles.iter();
        troubles.any(|it| it.subject.target() == Some(self.target) && reasons.contains(&it.reason))
    }

    fn require(&self, is_true: bool, fault: &str) {
        let (target, troubles) = (self.target, &self.health.troubles);
        assert!(is_true, "status of {target} {fault}: {troubles:?}");
    }

    fn has(&self, table: &str, condition: &str) -> bool {
        let target = self.target;
        let rows = format!(
            "(SELECT FROM hookline.{table} WHERE target = '{target}' AND {condition} LIMIT 1) one"
        );
        self.db.count(&rows) > 0
    }

    fn tells_failures(&self) {
        let query = format!(
            "SELECT event_id FROM hookline.delivery
             WHERE target = '{}' AND calls > 0 AND parked IS NULL AND replay_id IS NULL LIMIT 100",
            self.target
        );
        let history = self.world.history();
        for (id,) in self.db.rows::<(EventId,)>(&query) {
            let scope = Scope::of(self.target, &history.stored_event(self.db, id));
            let since = history.activity(scope).failing_since;
            if since.is_some_and(|since| since.max(history.upset_at) + DELAY < self.world.now()) {
                let reasons = [Reason::BreakerOpen, Reason::TargetFailing, Reason::Retrying];
                self.require(self.tells(&reasons), &format!("hides that {scope:?} fails"));
            }
        }
    }

    fn invents_no_trouble(&self) {
        let (history, now) = (self.world.history(), self.world.now());
        let target = history.pipeline().target(self.target).unwrap();
        let is_calm = history.upset_at + DELAY < now;
        // Work whose lease nobody knows of is truly stuck until that ends.
        let have_leases_ended = history.upset_at + target.lease() + TAKING_OVER < now;
        self.require(
            !(is_calm && have_leases_ended && self.tells(&[Reason::BacklogStuck])),
            "misses its workers",
        );

        // Only a call can show that a failure is over, and the spec may put that off.
        let cooldown = target.breaker.map_or(Duration::ZERO, |it| it.cooldown);
        let from = now.saturating_sub(DELAY + cooldown.max(target.retry.max_delay));
        let was_suspended = history
            .settings_between(self.target, from, now)
            .any(|it| it.suspend);
        let calls = history.activity(Scope::all(self.target));
        let is_over = calls.failed_at < Some(from) && calls.told_to_wait_until < from;
        if is_calm && !was_suspended && calls.in_flight == 0 && is_over {
            let is_told = self.tells(&[Reason::BreakerOpen, Reason::TargetFailing]);
            self.require(!is_told, "tells of a failure that is over");
        }
    }

    fn invents_no_call(&self) {
        let history = self.world.history();
        // The leases of a worker that has died last for a while.
        let is_calm = history.upset_at + 2 * DELAY < self.world.now();
        if is_calm && history.activity(Scope::all(self.target)).in_flight == 0 {
            let is_told = self.tells(&[Reason::Unanswered]);
            self.require(!is_told, "waits for an answer, though nothing is called");
        }
    }

    fn tells_what_waits(&self) {
        let matches = |reason, is_so| self.tells(&[reason]) == is_so;
        let has_holds = self.has("hold", "status = 'held'");
        self.require(matches(Reason::Held, has_holds), "is wrong about holds");
        let has_dead_letters = self.has("dead_letter", "status = 'pending_review'");
        self.require(
            matches(Reason::DeadLetters, has_dead_letters),
            "is wrong about dead letters",
        );

        let waits = &self.health.target(self.target).unwrap().waits;
        let is_explained = waits.iter().any(|wait| wait.reason != Waiting::Entity);
        self.require(
            is_explained == self.has("delivery", "true"),
            "gives no true reason for its backlog",
        );
    }
}
