use crate::flow::Queues;
use crate::{Flow, Health, Reason, Waiting, news, why_waiting};
use hookline_pipeline::Pipeline;
use hookline_schedule::{Blame, Queue, Scope, Streak};
use hookline_store::{OpenDelivery, Parked, ParkedWork, SourceStatus, Status, TargetStatus};
use jiff::{SignedDuration, Timestamp};

const START: Timestamp = Timestamp::constant(86_400, 0);

fn at(second: i64) -> Timestamp {
    START + SignedDuration::from_secs(second)
}

/// `settings` are further fields of the target `erp`.
fn pipeline(settings: &str) -> Pipeline {
    let manifest = format!(
        "
apiVersion: hookline.dev/v1alpha1
kind: WebhookPipeline
metadata: {{name: shop}}
spec:
  sources: [{{name: shopify, provider: Shopify, secretRefs: [{{name: s, key: k}}]}}]
  targets: [{{name: erp, url: 'http://erp', {settings}}}]
---
{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, stringData: {{k: made-up}}}}"
    );
    hookline_pipeline::manifest::load(&manifest).unwrap()
}

/// What Postgres would say of the target.
#[derive(Clone, Default)]
struct Erp {
    settings: &'static str,
    status: TargetStatus,
    streaks: Vec<Streak>,
    queues: Vec<Queue>,
}

impl Erp {
    /// Ten thousand events of one account are due, and a worker makes 32 calls.
    fn busy() -> Self {
        let status = TargetStatus {
            backlog: 10_032,
            ready: 10_000,
            in_flight: 32,
            ..<_>::default()
        };
        Self {
            status,
            queues: vec![orders("a")],
            ..Self::default()
        }
    }

    /// The accounts' calls have failed since the start, and a retry waits in each.
    fn failing(accounts: &[&str]) -> Self {
        let mut erp = Self::default();
        for account in accounts {
            erp.queues.push(orders(account).for_retries());
            erp.streaks.push(streak(orders(account).narrowest_scope()));
        }
        erp.status.backlog = accounts.len() as u64;
        erp.status.failed = accounts.len() as u64;
        erp.status.failed_since = Some(START);
        erp
    }

    fn paused(mut self) -> Self {
        for streak in &mut self.streaks {
            streak.paused_at = Some(at(1));
        }
        self
    }

    fn with(mut self, change: impl FnOnce(&mut TargetStatus)) -> Self {
        change(&mut self.status);
        self
    }

    fn at(&self, second: i64) -> Health {
        let (pipeline, now) = (pipeline(self.settings), at(second));
        let erp = TargetStatus {
            name: "erp".into(),
            attended_at: self.status.attended_at.or(Some(now)),
            ..self.status.clone()
        };
        let with_work = self.queues.iter().cloned();
        let queues = Queues {
            blame: Blame::new(self.streaks.clone()),
            with_work: with_work.map(|queue| (queue, START)).collect(),
            failed: None,
        };
        let flow = Flow::new(&pipeline.targets[0], &erp, queues, now);
        let status = Status {
            now,
            targets: vec![erp],
            ..<_>::default()
        };
        Health::new(&pipeline, status, vec![flow])
    }

    fn depth(&self) -> u64 {
        self.at(0).depth()
    }
}

fn orders(account: &str) -> Queue {
    Queue::live(account, "orders/create")
}

fn streak(scope: Scope) -> Streak {
    Streak {
        since: Some(START),
        last_error: Some("HTTP 500".into()),
        ..Streak::of(scope)
    }
}

fn parked(why: Parked) -> ParkedWork {
    ParkedWork {
        why,
        count: 1,
        since: at(2),
    }
}

fn reasons(health: &Health) -> Vec<Reason> {
    health.troubles.iter().map(|it| it.reason).collect()
}

fn waits(health: &Health) -> Vec<Waiting> {
    health.targets[0].waits.iter().map(|it| it.reason).collect()
}

mod depth {
    use super::*;

    #[test]
    fn counts_callable_work_up_to_what_max_concurrency_has_use_for() {
        assert_eq!(Erp::busy().with(|it| it.ready = 700).depth(), 700);
        assert_eq!(Erp::busy().depth(), 4000);
        assert_eq!(Erp::busy().with(|it| it.in_flight = 256).depth(), 4000);
        let narrow = Erp {
            settings: "maxConcurrency: 8",
            ..Erp::busy()
        };
        assert_eq!(narrow.depth(), 0);
        assert_eq!(narrow.with(|it| it.in_flight = 0).depth(), 500);
    }

    #[test]
    fn a_rate_limit_keeps_only_the_workers_that_it_occupies() {
        let limited = Erp::busy().with(|it| it.rate_limited = true);
        assert_eq!(limited.depth(), 0);
        assert_eq!(limited.with(|it| it.in_flight = 70).depth(), 1500);
    }

    #[test]
    fn a_limit_for_each_account_counts_the_accounts_that_have_work() {
        let mut erp = Erp {
            settings: "perAccount: {maxConcurrency: 2}",
            ..Erp::busy().with(|it| it.in_flight = 2)
        };
        assert_eq!(erp.depth(), 0);
        assert_eq!(waits(&erp.at(0)), [Waiting::PerAccount, Waiting::Target]);
        erp.queues = (0..40).map(|n| orders(&n.to_string())).collect();
        assert_eq!(erp.depth(), 1500);
    }

    #[test]
    fn accounts_at_their_rate_limit_add_no_workers() {
        let erp = Erp {
            settings: "perAccount: {rateLimit: {requests: 2, per: 1s}}",
            ..Erp::busy().with(|it| it.in_flight = 1)
        };
        assert_eq!(erp.depth(), 4000);
        assert_eq!(erp.with(|it| it.rate_limited_accounts = 1).depth(), 0);
    }

    #[test]
    fn suspended_and_paused_work_does_not_count() {
        assert_eq!(Erp::busy().with(|it| it.suspended = true).depth(), 0);
        let erp = Erp {
            streaks: vec![streak(orders("a").owner())],
            ..Erp::busy()
        };
        assert_eq!(erp.depth(), 4000);
        assert_eq!(erp.paused().depth(), 0);
    }
}

mod troubles {
    use super::*;

    #[test]
    fn failures_are_told_once_they_last_and_dated_from_the_first() {
        let erp = Erp::failing(&["a"]);
        assert_eq!(reasons(&erp.at(9)), []);
        let trouble = erp.at(10).troubles.remove(0);
        assert_eq!(trouble.since, Some(START));
        assert_eq!(
            trouble.to_string(),
            "target erp: deliveries keep failing for topic orders/create of account a (HTTP 500)"
        );
    }

    #[test]
    fn successes_in_between_hide_no_failures_while_those_go_on() {
        let mut erp = Erp::failing(&["a"]).with(|it| it.failed = 50);
        erp.streaks.clear();
        erp.status.last_failed_at = Some(at(60));
        assert_eq!(reasons(&erp.at(61)), [Reason::TargetFailing]);
        assert_eq!(reasons(&erp.at(81)), [Reason::Retrying]);
    }

    #[test]
    fn a_failure_is_over_when_nothing_is_left_to_call() {
        let mut erp = Erp::failing(&["a"]).paused();
        (erp.queues, erp.status) = Default::default();
        assert_eq!(reasons(&erp.at(60)), []);
    }

    #[test]
    fn every_reason_is_given() {
        let mut erp = Erp::failing(&["a", "b"]);
        erp.streaks[0].paused_at = Some(at(1));
        erp.status.suspended = true;
        erp.status.parked = [Parked::Approval, Parked::Budget, Parked::Lane]
            .map(parked)
            .into();
        let health = erp.at(60);
        use {Reason::*, Waiting::*};
        assert_eq!(
            reasons(&health),
            [BreakerOpen, TargetFailing, BudgetExhausted, Suspended, Held]
        );
        assert_eq!(
            waits(&health),
            [Suspension, Breaker, Budget, Approval, Entity]
        );
    }

    #[test]
    fn ten_thousand_accounts_fit_a_line() {
        let names = Vec::from_iter((0..10_000).map(|n| format!("shop{n}")));
        let names = Vec::from_iter(names.iter().map(String::as_str));
        let message = Erp::failing(&names).paused().at(5).troubles[0].to_string();
        assert!(message.contains("account shop0, "), "{message}");
        assert!(message.ends_with(" and 9,995 more (HTTP 500)"), "{message}");
    }

    #[test]
    fn scopes_that_fail_differently_are_each_told_with_their_error() {
        let mut erp = Erp::failing(&["a", "b", "c"]).paused();
        erp.streaks[0].last_error = Some("timed out".into());
        assert_eq!(
            erp.at(5).troubles[0].to_string(),
            "target erp: calls fail, and the circuit breaker is open for \
             topic orders/create of account b, topic orders/create of account c (HTTP 500); \
             topic orders/create of account a (timed out)"
        );
    }

    #[test]
    fn a_retry_after_is_not_called_a_breaker_beside_one() {
        let mut erp = Erp::failing(&["a", "b"]).paused();
        erp.streaks.push(Streak {
            retry_after: Some(at(20)),
            last_error: Some("HTTP 429".into()),
            ..streak(orders("b").owner())
        });
        assert_eq!(
            erp.at(5).troubles[0].to_string(),
            "target erp: calls fail, and the circuit breaker is open for \
             topic orders/create of account a (HTTP 500); \
             Retry-After has paused them for account b (HTTP 429)"
        );
    }

    #[test]
    fn work_is_stuck_from_when_the_last_worker_was_seen() {
        for in_flight in [0, 32] {
            let mut erp = Erp::busy().with(|it| it.in_flight = in_flight);
            erp.status.attended_at = Some(at(100));
            assert_eq!(reasons(&erp.at(119)), []);
            let trouble = erp.at(120).troubles.remove(0);
            assert_eq!(
                (trouble.reason, trouble.since),
                (Reason::BacklogStuck, Some(at(100)))
            );
        }
    }

    #[test]
    fn a_delivery_waits_only_for_what_concerns_it() {
        let mut erp = Erp::failing(&["a"]).paused().with(|it| it.ready = 1);
        erp.queues.push(orders("b"));
        let health = erp.at(60);
        let why = |account, due_at| {
            let delivery = OpenDelivery {
                queue: orders(account),
                due_at: Some(due_at),
                ..<_>::default()
            };
            let waits = why_waiting(&health.targets[0], &delivery, health.now);
            Vec::from_iter(waits.iter().map(|it| it.reason))
        };
        assert_eq!(why("a", START), [Waiting::Breaker]);
        assert_eq!(why("a", at(90)), [Waiting::Breaker, Waiting::Backoff]);
        assert_eq!(why("b", START), [Waiting::Workers]);
    }

    #[test]
    fn wrong_signatures_are_a_failure_from_the_fifth_in_a_row() {
        let with_rejections = |rejected_in_a_row| {
            let source = SourceStatus {
                name: "shopify".into(),
                rejected_in_a_row,
                last_rejected_at: Some(START),
                oldest_quarantined_at: Some(START),
                ..<_>::default()
            };
            let status = Status {
                now: START,
                sources: vec![source],
                ..<_>::default()
            };
            reasons(&Health::new(&pipeline(""), status, Vec::new()))
        };
        assert_eq!(with_rejections(4), [Reason::Quarantined]);
        assert_eq!(with_rejections(5), [Reason::SignaturesFailing]);
    }
}

mod messages {
    use super::*;

    /// Looks every five seconds until `end`, and returns the second and the type of each message.
    fn told_until(end: i64, erp: impl Fn(i64) -> Erp) -> Vec<String> {
        let (mut told, mut messages) = (Vec::new(), Vec::new());
        for second in (0..end).step_by(5) {
            for message in news(&mut told, &erp(second).at(second)) {
                messages.push(format!("{second} {}", message.kind));
            }
        }
        messages
    }

    #[test]
    fn an_outage_is_told_as_it_grows_and_once_when_it_ends() {
        let messages = told_until(200, |second| match second {
            ..30 => Erp::failing(&["a"]),
            30..60 => Erp::failing(&["a"]).paused(),
            60..100 => Erp::failing(&["a", "b"]).paused(),
            100..150 => Erp::failing(&["a", "b"]),
            _ => Erp::default(),
        });
        let expected = [
            "10 TargetFailing",
            "30 BreakerOpen",
            "60 BreakerOpen",
            "155 Recovered",
        ];
        assert_eq!(messages, expected);
    }

    #[test]
    fn a_trouble_that_comes_and_goes_is_told_ever_more_seldom() {
        let messages = told_until(3600, |second| match second % 40 {
            ..20 => Erp::failing(&["a"]).paused(),
            _ => Erp::default(),
        });
        assert!((10..=22).contains(&messages.len()), "{messages:?}");
        for pair in messages.chunks_exact(2) {
            assert!(pair[0].ends_with("BreakerOpen") && pair[1].ends_with("Recovered"));
        }
    }

    #[test]
    fn a_retry_after_that_ends_and_is_drawn_again_is_one_trouble() {
        let told_to_wait = |second| {
            // It fails every 20 s, and each wait is over after 10.
            let failed_at = second - second % 20;
            let mut erp = Erp::failing(&["a"]).paused();
            erp.streaks[0].failed_at = Some(at(failed_at));
            erp.streaks.push(Streak {
                retry_after: Some(at(failed_at + 10)),
                ..streak(orders("a").owner())
            });
            erp
        };
        assert_eq!(told_until(200, told_to_wait), ["5 BreakerOpen"]);
        for second in [5, 15] {
            let troubles = told_to_wait(second).at(second).troubles;
            let message = &troubles[0].message;
            assert!(message.contains("Retry-After has paused"), "{message}");
            assert_eq!(troubles[0].scopes.len(), 1);
        }
    }

    #[test]
    fn the_whole_target_going_down_waits_for_no_gap() {
        let messages = told_until(1005, |second| {
            let mut erp = Erp::failing(&[&second.to_string()]);
            erp.streaks
                .extend((second == 1000).then(|| streak(Scope::TARGET)));
            erp.paused()
        });
        assert_eq!(messages.last().unwrap(), "1000 BreakerOpen");
    }
}
