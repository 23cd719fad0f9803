use super::*;
use crate::Breaker;

const NOW: Timestamp = Timestamp::constant(1_000_000, 0);
const LIMITS: Limits = Limits {
    concurrency: 32,
    breaker: Some(Breaker {
        failures: 5,
        cooldown: Duration::from_secs(30),
    }),
    account_concurrency: None,
    account_pace: None,
};

fn state(max_concurrency: usize) -> TargetState {
    TargetState {
        now: NOW,
        max_concurrency,
        streaks_version: 1,
        ..TargetState::default()
    }
}

fn scheduler(limits: Limits, max_concurrency: usize) -> Scheduler {
    let mut scheduler = Scheduler::new(limits);
    scheduler.answered(&Plan::default(), &[], state(max_concurrency));
    scheduler
}

fn backlog(scheduler: &mut Scheduler, account: &str, topic: &str) {
    scheduler.surveyed(vec![(Queue::live(account, topic), NOW)], NOW);
}

fn arrive(scheduler: &mut Scheduler, account: &str, topic: &str) {
    scheduler.hint(Hint {
        queue: Queue::live(account, topic),
        due_at: NOW,
        count: 1,
    });
}

/// Plans, and takes it that Postgres finds all that is asked for.
fn lease(scheduler: &mut Scheduler) -> Plan {
    lease_at(scheduler, NOW)
}

fn lease_at(scheduler: &mut Scheduler, now: Timestamp) -> Plan {
    let plan = scheduler.plan(0, true, now);
    let found = |ask: &crate::Ask| Found {
        count: ask.count,
        last_due_at: Some(NOW),
    };
    let found: Vec<_> = plan.asks.iter().map(found).collect();
    scheduler.answered(&plan, &found, scheduler.state.clone().unwrap());
    for ask in &plan.asks {
        scheduler.hold(ask, ask.count, now);
    }
    plan
}

fn calls_for(plan: &Plan, is_counted: impl Fn(&Queue) -> bool) -> usize {
    let counted = plan.asks.iter().filter(|ask| is_counted(&ask.queue));
    counted.map(|ask| ask.count).sum()
}

fn total(plan: &Plan) -> usize {
    calls_for(plan, |_| true)
}

#[test]
fn what_is_leased_ahead_takes_no_place_and_keeps_its_queues_places_until_it_ends() {
    let (mut scheduler, queue) = (scheduler(LIMITS, 256), Queue::live("a", "x"));
    (0..800).for_each(|_| scheduler.timed(&queue, Duration::from_millis(1), NOW));
    backlog(&mut scheduler, "a", "x");
    let plan = lease(&mut scheduler);
    assert_eq!((total(&plan), plan.places()), (132, 32));

    (0..100).for_each(|_| scheduler.release(&queue));
    assert_eq!(scheduler.busy(), 32);
    (0..32).for_each(|_| scheduler.release(&queue));
    assert_eq!(scheduler.busy(), 0);
}

#[test]
fn what_hangs_leaves_places_for_others() {
    let many = |name: &str| (0..100).map(|n| format!("{name}{n}")).collect::<Vec<_>>();
    let one = |name: &str| vec![name.to_owned()];
    for (accounts, topics, max_concurrency, taken) in [
        (one("a"), one("x"), 256, 32),
        (one("a"), many("x"), 256, 56),
        (many("a"), one("x"), 256, 56),
        (one("a"), many("x"), 8, 7),
    ] {
        let mut scheduler = scheduler(LIMITS, max_concurrency);
        for account in &accounts {
            topics
                .iter()
                .for_each(|topic| backlog(&mut scheduler, account, topic));
        }
        assert_eq!(total(&lease(&mut scheduler)), taken);
        assert_eq!(total(&lease(&mut scheduler)), 0);
        arrive(&mut scheduler, "healthy", "y");
        assert_eq!(total(&lease(&mut scheduler)), 1);
    }
}

#[test]
fn accounts_that_hang_together_leave_a_place_in_their_topic() {
    for max_concurrency in [256, 60] {
        let mut scheduler = scheduler(LIMITS, max_concurrency);
        (0..20).for_each(|shop| backlog(&mut scheduler, &shop.to_string(), "x"));
        lease(&mut scheduler);
        arrive(&mut scheduler, "healthy", "x");
        assert_eq!(total(&lease(&mut scheduler)), 1);
    }
}

/// The accounts have backlogs, and have taken all that they get within ten seconds.
fn hang(scheduler: &mut Scheduler, accounts: usize) -> Timestamp {
    (0..accounts).for_each(|shop| backlog(scheduler, &shop.to_string(), "x"));
    let after = |seconds| NOW + SignedDuration::from_secs(seconds);
    (0..10).for_each(|second| drop(lease_at(scheduler, after(second))));
    after(10)
}

#[test]
fn calls_that_have_stalled_make_spare_places_for_an_account_that_succeeds() {
    for (accounts, hanging, healthy) in [(20, 48, 32), (1000, 96, 11)] {
        let mut scheduler = scheduler(LIMITS, 256);
        scheduler.succeeded(&Queue::live("healthy", "x"), NOW);
        let now = hang(&mut scheduler, accounts);
        assert_eq!(scheduler.busy(), hanging);
        backlog(&mut scheduler, "healthy", "x");
        assert_eq!(total(&lease_at(&mut scheduler, now)), healthy);
    }
}

#[test]
fn successes_are_remembered_by_a_target_that_has_never_failed() {
    let (mut scheduler, queue) = (Scheduler::new(LIMITS), Queue::live("a", "x"));
    scheduler.succeeded(&queue, NOW);
    scheduler.answered(&Plan::default(), &[], TargetState::default());
    assert_eq!(scheduler.blame.successes.last_of_owner(&queue), Some(NOW));
}

#[test]
fn spare_places_stay_within_max_concurrency_and_four_times_the_workers() {
    for (max_concurrency, most) in [(70, 70), (4096, 128)] {
        let mut scheduler = scheduler(LIMITS, max_concurrency);
        for shop in 0..500 {
            let (shop, topic) = (format!("sound{shop}"), shop.to_string());
            scheduler.succeeded(&Queue::live(&shop, &topic), NOW);
            backlog(&mut scheduler, &shop, &topic);
        }
        hang(&mut scheduler, 0);
        assert_eq!(scheduler.busy(), most);
    }
}

#[test]
fn accounts_that_have_yet_to_succeed_leave_some_of_their_topics_share() {
    let mut scheduler = scheduler(LIMITS, 48);
    scheduler.succeeded(&Queue::live("healthy", "x"), NOW);
    let now = hang(&mut scheduler, 100);
    assert_eq!(scheduler.busy(), 42);
    backlog(&mut scheduler, "healthy", "x");
    assert_eq!(total(&lease_at(&mut scheduler, now)), 3);
}

#[test]
fn a_new_account_is_called_though_sound_ones_have_filled_its_topic() {
    let mut scheduler = scheduler(LIMITS, 48);
    for account in ["a", "b", "c"] {
        scheduler.succeeded(&Queue::live(account, "x"), NOW);
        backlog(&mut scheduler, account, "x");
    }
    assert_eq!(total(&lease(&mut scheduler)), 45);
    arrive(&mut scheduler, "new", "x");
    assert_eq!(total(&lease(&mut scheduler)), 1);
}

#[test]
fn accounts_that_fail_leave_a_quarter_of_max_concurrency() {
    let limits = Limits {
        breaker: None,
        ..LIMITS
    };
    for (accounts, max_concurrency, taken) in [(1, 1, 1), (100, 4, 3), (100, 16, 12)] {
        let mut scheduler = scheduler(limits, max_concurrency);
        for shop in 0..accounts {
            let queue = Queue::live(&shop.to_string(), "x");
            scheduler.failed(&queue, &CallFailure::default(), NOW);
        }
        let now = hang(&mut scheduler, accounts);
        assert_eq!(scheduler.busy(), taken);
        assert_eq!(scheduler.holdings(now).failing(), taken);
    }
}

#[test]
fn accounts_share_equally_however_many_topics_they_have() {
    let mut scheduler = scheduler(LIMITS, 1);
    for topic in ["w", "x", "y", "z"] {
        backlog(&mut scheduler, "a", topic);
    }
    backlog(&mut scheduler, "b", "x");
    let mut calls_of_b = 0;
    for _ in 0..200 {
        let plan = lease(&mut scheduler);
        calls_of_b += calls_for(&plan, |queue| &*queue.account == "b");
        scheduler.release(&plan.asks[0].queue);
    }
    assert!((96..=104).contains(&calls_of_b), "{calls_of_b}");
}

#[test]
fn a_new_event_goes_before_thousands_of_backlogs() {
    let mut scheduler = scheduler(LIMITS, 1);
    (0..10_000).for_each(|shop| backlog(&mut scheduler, &shop.to_string(), "x"));
    arrive(&mut scheduler, "quiet", "x");
    assert_eq!(&*lease(&mut scheduler).asks[0].queue.account, "quiet");
}

#[test]
fn a_replay_gets_little_beside_live_events_but_never_nothing() {
    let mut scheduler = scheduler(LIMITS, 1);
    let replay = Queue {
        is_replay: true,
        ..Queue::live("a", "x")
    };
    scheduler.surveyed(vec![(replay, NOW)], NOW);
    backlog(&mut scheduler, "b", "x");
    let mut replayed = 0;
    for _ in 0..90 {
        let plan = lease(&mut scheduler);
        replayed += calls_for(&plan, |queue| queue.is_replay);
        scheduler.release(&plan.asks[0].queue);
    }
    assert_eq!(replayed, 10);
}

#[test]
fn one_account_never_takes_the_last_place() {
    for max_concurrency in 2..=9 {
        for (topics, has_succeeded) in [(1, false), (1, true), (20, false), (20, true)] {
            let mut scheduler = scheduler(LIMITS, max_concurrency);
            if has_succeeded {
                scheduler.succeeded(&Queue::live("a", "0"), NOW);
                scheduler.succeeded(&Queue::live("b", "0"), NOW);
            }
            (0..topics).for_each(|topic| backlog(&mut scheduler, "a", &topic.to_string()));
            let now = hang(&mut scheduler, 0);
            arrive(&mut scheduler, "b", "0");
            let calls = total(&lease_at(&mut scheduler, now));
            assert_eq!(calls, 1, "{max_concurrency} places, {topics} topics");
        }
    }
}

#[test]
fn one_topic_of_the_only_account_never_takes_the_last_place() {
    for max_concurrency in 2..=9 {
        let mut scheduler = scheduler(LIMITS, max_concurrency);
        scheduler.succeeded(&Queue::live("a", "x"), NOW);
        backlog(&mut scheduler, "a", "x");
        let now = hang(&mut scheduler, 0);
        arrive(&mut scheduler, "a", "y");
        assert_eq!(total(&lease_at(&mut scheduler, now)), 1);
    }
}

#[test]
fn untested_accounts_come_along_with_a_probe_unless_it_is_an_outage() {
    let answered = CallFailure {
        is_first: true,
        ..CallFailure::default()
    };
    let refused = CallFailure {
        is_unreachable: true,
        ..answered.clone()
    };
    let told_to_wait = CallFailure {
        retry_after: Some(Duration::from_secs(20)),
        ..answered.clone()
    };
    for (failure, failed, waiting, calls) in [
        (&answered, 5, 10, 10),
        (&answered, 900, 100, 51),
        (&answered, 901, 100, 1),
        (&answered, 5, 5000, 1),
        (&refused, 5, 10, 1),
        (&told_to_wait, 5, 10, 1),
    ] {
        let mut scheduler = scheduler(LIMITS, 256);
        for shop in 0..failed {
            scheduler.failed(&Queue::live(&format!("bad{shop}"), "x"), failure, NOW);
        }
        (0..waiting).for_each(|shop| arrive(&mut scheduler, &shop.to_string(), "x"));
        let plan = scheduler.plan(0, true, NOW);
        assert_eq!(total(&plan), calls, "{failed} failed and {waiting} wait");
    }
}

#[test]
fn a_paused_scope_gets_one_probe_and_it_is_the_new_event_of_an_account_that_has_not_failed() {
    let mut scheduler = scheduler(LIMITS, 256);
    let failure = CallFailure {
        is_first: true,
        ..CallFailure::default()
    };
    for account in ["a", "b", "c", "d", "e"] {
        scheduler.failed(&Queue::live(account, "x"), &failure, NOW);
        backlog(&mut scheduler, account, "x");
        arrive(&mut scheduler, account, "x");
    }
    arrive(&mut scheduler, "f", "x");
    let plan = scheduler.plan(0, true, NOW);
    assert_eq!(plan.probe.as_ref().unwrap().scope.to_string(), "topic x");
    assert_eq!((total(&plan), &*plan.asks[0].queue.account), (1, "f"));
}

#[test]
fn per_account_limits_bind_each_account_apart() {
    let at_once = Limits {
        account_concurrency: Some(2),
        ..LIMITS
    };
    let paced = Limits {
        account_pace: Some(Duration::from_millis(50)),
        ..LIMITS
    };
    for limits in [at_once, paced] {
        let mut scheduler = scheduler(limits, 256);
        for (account, topic) in [("a", "x"), ("a", "y"), ("b", "x")] {
            backlog(&mut scheduler, account, topic);
        }
        let plan = lease(&mut scheduler);
        assert_eq!(
            (calls_for(&plan, |it| &*it.account == "a"), total(&plan)),
            (2, 4)
        );
        assert_eq!(total(&lease(&mut scheduler)), 0);
    }
}

#[test]
fn probes_that_hang_leave_half_of_a_small_limit() {
    let mut scheduler = scheduler(LIMITS, 4);
    let failure = CallFailure {
        is_first: true,
        ..CallFailure::default()
    };
    (0..5).for_each(|_| scheduler.failed(&Queue::live("a", "x"), &failure, NOW));
    backlog(&mut scheduler, "a", "x");
    let probes = [(); 4].map(|()| total(&lease(&mut scheduler)));
    assert_eq!(probes, [1, 1, 0, 0]);
}

#[test]
fn among_many_failing_accounts_one_that_has_succeeded_probes_first() {
    let mut scheduler = scheduler(LIMITS, 256);
    let failure = CallFailure {
        is_first: true,
        ..CallFailure::default()
    };
    scheduler.succeeded(
        &Queue::live("sound", "x"),
        NOW - SignedDuration::from_secs(10),
    );
    (0..5).for_each(|shop| scheduler.failed(&Queue::live(&shop.to_string(), "x"), &failure, NOW));
    backlog(&mut scheduler, "sound", "x");
    (5..500).for_each(|shop| arrive(&mut scheduler, &shop.to_string(), "x"));
    let probe = lease(&mut scheduler).asks.pop().unwrap();
    assert_eq!(&*probe.queue.account, "sound");
}

#[test]
fn after_a_pause_the_accounts_that_have_not_failed_go_first() {
    let mut scheduler = scheduler(LIMITS, 1);
    let failure = CallFailure {
        is_first: true,
        ..CallFailure::default()
    };
    for account in ["a", "b", "c", "d", "e"] {
        scheduler.failed(&Queue::live(account, "x"), &failure, NOW);
        backlog(&mut scheduler, account, "x");
    }
    backlog(&mut scheduler, "untried", "x");
    scheduler.plan(0, true, NOW);
    scheduler.succeeded(&Queue::live("sound", "x"), NOW);
    let resumed = TargetState {
        streaks: Vec::from_iter(scheduler.blame.streaks().cloned()),
        ..state(1)
    };
    scheduler.answered(&Plan::default(), &[], resumed);
    assert_eq!(&*lease(&mut scheduler).asks[0].queue.account, "untried");
}

#[test]
fn a_skipped_event_takes_no_place_in_its_accounts_pace() {
    let limits = Limits {
        account_pace: Some(Duration::from_secs(1)),
        ..LIMITS
    };
    let (mut scheduler, queue) = (scheduler(limits, 256), Queue::live("a", "x"));
    backlog(&mut scheduler, "a", "x");
    assert_eq!([(); 2].map(|()| total(&lease(&mut scheduler))), [1, 0]);
    scheduler.release(&queue);
    scheduler.made_no_call(&queue);
    assert_eq!(total(&lease(&mut scheduler)), 1);
}
