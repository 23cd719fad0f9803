//! What is wrong with a target.

use crate::flow::FAILING_FOR;
use crate::words::{counted, listed, short};
use crate::{FailingScope, Reason, Subject, TargetHealth, Trouble, Wait, Waiting};
use hookline_store::{Parked, TargetStatus};
use jiff::{SignedDuration, Timestamp};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const UNATTENDED: SignedDuration = SignedDuration::from_secs(20);
/// A message gives so many different errors, and counts the scopes that have others.
const MOST_ERRORS: usize = 3;
const BREAKER: &str = "the circuit breaker is open";
const RETRY_AFTER: &str = "Retry-After has paused them";

pub fn target_troubles(target: &TargetHealth, now: Timestamp) -> Vec<Trouble> {
    let look = Look {
        target,
        status: &target.status,
        subject: Subject::Target(target.status.name.clone()),
        now,
    };
    let found = [
        look.paused(),
        look.failing(),
        look.unanswered(),
        look.retrying(),
        look.stuck(),
        look.over_budget(),
        look.suspended(),
        look.dead_letters(),
        look.held(),
    ];
    found.into_iter().flatten().collect()
}

/// `a, b (HTTP 401); c (timed out)`. The error of the most scopes comes first.
fn listed_by_error(scopes: &[FailingScope]) -> String {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for failing in scopes {
        let error = failing.error.as_deref().unwrap_or("no error recorded");
        groups.entry(error).or_default().push(&failing.scope);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, scopes)| Reverse(scopes.len()));
    let others: usize = groups.iter().skip(MOST_ERRORS).map(|it| it.1.len()).sum();
    let named = groups.iter().take(MOST_ERRORS).map(|(error, scopes)| {
        let names = listed(scopes.iter().map(ToString::to_string));
        format!("{names} ({})", short(error))
    });
    let rest =
        (others > 0).then(|| format!("{} with other errors", counted(others as u64, "part")));
    Vec::from_iter(named.chain(rest)).join("; ")
}

struct Look<'a> {
    target: &'a TargetHealth,
    status: &'a TargetStatus,
    subject: Subject,
    now: Timestamp,
}

impl Look<'_> {
    fn trouble(&self, reason: Reason, message: impl Into<String>) -> Trouble {
        Trouble::new(reason, &self.subject, message)
    }

    fn command(&self, command: &str) -> String {
        format!("{command} --target {}", self.status.name)
    }

    fn wait(&self, reason: Waiting) -> Option<&Wait> {
        self.target.waits.iter().find(|wait| wait.reason == reason)
    }

    fn how_many(&self, count: u64, noun: &str) -> String {
        let about = if self.status.estimated { "about " } else { "" };
        format!("{about}{}", counted(count, noun))
    }

    /// Adds how much of the target's backlog there is, and how to list it.
    fn about_backlog(&self, trouble: Trouble, advice: &str) -> Trouble {
        let events = self.how_many(self.status.backlog, "event");
        trouble
            .advice(format!("The target has {events} waiting. {advice}"))
            .command(self.command("events list --status pending"))
    }

    fn about_scopes(&self, reason: Reason, what: &str, scopes: &[FailingScope]) -> Option<Trouble> {
        let widest = scopes.first()?;
        let trouble = match scopes.iter().all(|it| it.error == widest.error) {
            true => {
                let names = listed(scopes.iter().map(|it| it.scope.to_string()));
                self.trouble(reason, format!("{what} for {names}"))
                    .error(widest.error.as_deref())
            }
            false => self.trouble(reason, format!("{what} for {}", listed_by_error(scopes))),
        };
        let trouble = trouble.since(scopes.iter().map(|it| it.since).min());
        Some(Trouble {
            scopes: scopes.to_vec(),
            ..trouble
        })
    }

    fn paused(&self) -> Option<Trouble> {
        let scopes = &self.target.flow.paused;
        let (told_to_wait, broken): (Vec<_>, Vec<_>) =
            scopes.iter().cloned().partition(|it| it.is_told_to_wait);
        let what = match broken.is_empty() {
            true => format!("calls fail, and {RETRY_AFTER}"),
            false => format!("calls fail, and {BREAKER}"),
        };
        let mut trouble = self.about_scopes(Reason::BreakerOpen, &what, scopes)?;
        if !broken.is_empty() && !told_to_wait.is_empty() {
            let (broken, told) = (listed_by_error(&broken), listed_by_error(&told_to_wait));
            trouble.message = format!("{what} for {broken}; {RETRY_AFTER} for {told}");
            trouble.error = None;
        }
        Some(self.about_backlog(trouble, "Repair the target: delivery resumes by itself."))
    }

    fn failing(&self) -> Option<Trouble> {
        let scopes = &self.target.flow.failing;
        let trouble =
            self.about_scopes(Reason::TargetFailing, "deliveries keep failing", scopes)?;
        Some(self.about_backlog(trouble, "Repair the target before their retries run out."))
    }

    fn unanswered(&self) -> Option<Trouble> {
        let scopes = &self.target.flow.unanswered;
        let trouble = self.about_scopes(Reason::Unanswered, "answers are overdue", scopes)?;
        Some(self.about_backlog(trouble, "Calls that reach their timeout are tried again."))
    }

    /// What is left of failures after which other calls have succeeded.
    fn retrying(&self) -> Option<Trouble> {
        let flow = &self.target.flow;
        let failed = flow.failed.as_ref().filter(|_| flow.failing.is_empty())?;
        if self.now.duration_since(failed.since) < FAILING_FOR {
            return None;
        }
        let events = self.how_many(failed.count, "event");
        let trouble = self
            .trouble(Reason::Retrying, format!("{events} to be tried again"))
            .error(failed.last_error.as_deref())
            .since(failed.since)
            .advice("Each ends as a dead letter if its retries run out.")
            .command(self.command("events list --status pending"));
        Some(trouble)
    }

    fn stuck(&self) -> Option<Trouble> {
        let status = self.status;
        // The calls of a worker that has died count as in flight until their leases end.
        let abandoned_at = status.attended_at.filter(|_| status.in_flight > 0);
        let ready_at = self.wait(Waiting::Workers).and_then(|wait| wait.since);
        let since = abandoned_at.or(ready_at)?;
        let since = since.max(status.attended_at.unwrap_or(since));
        if status.suspended || self.now.duration_since(since) < UNATTENDED {
            return None;
        }
        let trouble = self
            .trouble(Reason::BacklogStuck, "no worker is taking its backlog")
            .since(since);
        let mut advice = String::from("Check that workers run and can reach Postgres.");
        if abandoned_at.is_some() {
            advice += " What a worker had leased before it died or lost Postgres goes again when the lease ends.";
        }
        Some(self.about_backlog(trouble, &advice))
    }

    fn over_budget(&self) -> Option<Trouble> {
        let work = self.status.parked(Parked::Budget)?;
        let trouble = self
            .trouble(Reason::BudgetExhausted, "its budget is spent")
            .since(work.since);
        Some(self.about_backlog(trouble, "Raise budget.limit, or wait for the window."))
    }

    fn suspended(&self) -> Option<Trouble> {
        let wait = self.wait(Waiting::Suspension)?;
        let events = self.how_many(self.status.backlog, "event");
        let message = format!("suspended, with {events} waiting");
        let trouble = self
            .trouble(Reason::Suspended, message)
            .since(wait.since)
            .advice("Set suspend to false to resume.");
        Some(trouble)
    }

    fn dead_letters(&self) -> Option<Trouble> {
        let since = self.status.oldest_dead_letter_at?;
        let letters = self.how_many(self.status.dead_letters, "dead letter");
        let (advice, command) = match self.status.removed {
            true => (
                "The target is gone: replay them to another, or discard them.",
                "dlq",
            ),
            false => ("Repair their cause, then replay them.", "dlq replay"),
        };
        let trouble = self
            .trouble(Reason::DeadLetters, format!("{letters} to review"))
            .since(since)
            .advice(advice)
            .command(self.command(command));
        Some(trouble)
    }

    fn held(&self) -> Option<Trouble> {
        let work = self.status.parked(Parked::Approval)?;
        let calls = self.how_many(work.count, "call");
        let trouble = self
            .trouble(Reason::Held, format!("{calls} held for approval"))
            .since(work.since)
            .advice("Approve or reject each.")
            .command(self.command("held list"));
        Some(trouble)
    }
}
