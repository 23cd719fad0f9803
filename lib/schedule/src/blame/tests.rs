use super::*;

const BREAKER: Option<Breaker> = Some(Breaker {
    failures: 5,
    cooldown: Duration::from_secs(30),
});

fn at(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(1_000_000 + milliseconds).unwrap()
}

fn error() -> CallFailure {
    CallFailure {
        error: "HTTP 500".into(),
        is_first: true,
        ..CallFailure::default()
    }
}

fn wait(seconds: u64) -> CallFailure {
    CallFailure {
        retry_after: Some(Duration::from_secs(seconds)),
        ..error()
    }
}

/// Fails an event for each `account/topic`.
fn fail(blame: &mut Blame, queues: &str, failure: &CallFailure, now: Timestamp) {
    for queue in queues.split(' ') {
        let (account, topic) = queue.split_once('/').unwrap();
        blame.failed(&Queue::live(account, topic), failure, BREAKER, now);
    }
}

fn paused(blame: &Blame, now: Timestamp) -> Vec<String> {
    let pauses = blame.pauses(now);
    pauses.iter().map(|pause| pause.scope.to_string()).collect()
}

#[test]
fn failures_are_blamed_on_the_narrowest_scope_that_explains_them() {
    for (queues, expected) in [
        ("a/x a/x a/x a/x", None),
        ("a/x a/x a/x a/x a/x", Some("topic x of account a")),
        ("a/x a/y a/x a/y a/x", Some("account a")),
        ("a/x b/x c/x a/x b/x", Some("topic x")),
        ("a/x b/x a/x b/x a/x", None),
        ("a/x b/y c/x a/y b/x", Some("the whole target")),
        ("/x /x /y /x /x /x", Some("topic x")),
        ("/x /y /z /x /y", Some("the whole target")),
    ] {
        let mut blame = Blame::default();
        fail(&mut blame, queues, &error(), at(0));
        assert_eq!(paused(&blame, at(0)), Vec::from_iter(expected), "{queues}");
    }
}

#[test]
fn what_a_pause_explains_is_no_evidence_against_anything_else() {
    let mut blame = Blame::default();
    fail(&mut blame, "a/x b/y c/x a/y b/x", &error(), at(0));
    for _ in 0..20 {
        fail(&mut blame, "d/x e/y", &error(), at(1000));
    }
    blame.succeeded(&Queue::live("f", "z"), at(2000));
    assert_eq!(paused(&blame, at(2000)), [""; 0]);
}

#[test]
fn a_success_ends_only_the_pauses_that_cover_it() {
    let mut blame = Blame::default();
    fail(&mut blame, "a/x a/x a/x a/x a/x", &error(), at(0));
    blame.succeeded(&Queue::live("a", "y"), at(1));
    blame.succeeded(&Queue::live("b", "x"), at(1));
    assert_eq!(paused(&blame, at(1)), ["topic x of account a"]);
    blame.succeeded(&Queue::live("a", "x"), at(2));
    assert_eq!(blame.gate(&Queue::live("a", "x"), at(2)), Gate::Open);
    let ramp = |time| blame.ramp(&Queue::live("a", "x").narrowest_scope(), at(time));
    assert_eq!(
        [2, 502, 1002, 8000].map(ramp),
        [Some(2), Some(4), Some(8), None]
    );
}

#[test]
fn amid_successes_a_few_failures_in_a_row_are_chance() {
    let mut blame = Blame::default();
    blame.succeeded(&Queue::live("a", "x"), at(0));
    fail(&mut blame, &["a/x"; 20].join(" "), &error(), at(500));
    assert_eq!(paused(&blame, at(500)), [""; 0]);
    fail(&mut blame, "a/x", &error(), at(2500));
    assert_eq!(paused(&blame, at(2500)), ["topic x of account a"]);
}

#[test]
fn a_heap_of_timeouts_pauses_no_topic_in_which_calls_succeed() {
    let timeout = CallFailure {
        took: Duration::from_secs(30),
        ..error()
    };
    let mut blame = Blame::default();
    blame.succeeded(&Queue::live("sound", "x"), at(0));
    (0..100).for_each(|shop| fail(&mut blame, &format!("{shop}/x"), &timeout, at(10)));
    assert_eq!(paused(&blame, at(10)), [""; 0]);
    fail(&mut blame, "a/x", &timeout, at(2500));
    assert_eq!(paused(&blame, at(2500)), [""; 0]);
    // Only this call began after the success.
    fail(&mut blame, "a/x", &timeout, at(31_000));
    assert_eq!(blame.pauses(at(31_000))[0].since, at(10 - 30_000));
}

#[test]
fn retries_and_replays_pause_nothing() {
    let mut blame = Blame::default();
    let again = CallFailure {
        is_first: false,
        ..error()
    };
    let replayed = Queue {
        is_replay: true,
        ..Queue::live("a", "x")
    };
    for _ in 0..100 {
        fail(&mut blame, "a/x", &again, at(0));
        blame.failed(&replayed, &error(), BREAKER, at(0));
    }
    assert_eq!(paused(&blame, at(0)), [""; 0]);
    fail(&mut blame, "a/x a/x a/x a/x a/x", &error(), at(0));
    assert!(blame.excuses(&Queue::live("a", "x")) && !blame.excuses(&replayed));
}

#[test]
fn a_refused_connection_blames_the_target_at_once() {
    let mut blame = Blame::default();
    let refused = CallFailure {
        is_unreachable: true,
        ..error()
    };
    fail(&mut blame, "a/x", &refused, at(0));
    assert_eq!(paused(&blame, at(0)), ["the whole target"]);
}

#[test]
fn retry_after_stops_its_account_and_the_target_only_when_several_have_drawn_it() {
    let mut blame = Blame::default();
    let gate = |blame: &Blame, account| blame.gate(&Queue::live(account, "y"), at(1));
    fail(&mut blame, "a/x a/x b/x", &wait(20), at(0));
    assert_eq!(gate(&blame, "a"), Gate::ClosedUntil(at(20_000)));
    assert_eq!(gate(&blame, "d"), Gate::Open);

    fail(&mut blame, "c/x", &wait(86_400), at(0));
    assert_eq!(gate(&blame, "c"), Gate::ClosedUntil(at(300_000)));
    assert_eq!(gate(&blame, "d"), Gate::ProbesOnly(Scope::TARGET));

    blame.succeeded(&Queue::live("a", "x"), at(1));
    assert_eq!(gate(&blame, "a"), Gate::ClosedUntil(at(20_000)));
    assert_eq!(gate(&blame, "d"), Gate::Open);
}

#[test]
fn workers_that_see_the_same_account_and_topic_fail_blame_nothing_wider() {
    let mut first = Blame::default();
    fail(&mut first, "a/x", &wait(20), at(0));
    let of_three_workers = first.streaks().map(|one| {
        let mut sum = one.clone();
        (0..2).for_each(|_| sum.add(one));
        sum
    });
    let mut blame = Blame::new(of_three_workers);
    fail(&mut blame, "a/x a/x", &wait(20), at(1));
    assert_eq!(blame.gate(&Queue::live("b", "x"), at(2)), Gate::Open);
    assert_eq!(paused(&blame, at(30_000)), ["topic x of account a"]);
}
