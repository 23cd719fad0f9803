//! Replaying, discarding and resolving dead letters.

use super::widgets::{card, facts, link, maybe, moment, subject, table};
use super::{dead_letters, forms::Mistake, preview, visit::Visit};
use crate::error::{Error, Result};
use crate::search::DEAD_LETTER_STATUSES;
use crate::words::{counted, reviewed};
use crate::{Admin, Group, ReplayRequest, ReviewRequest, Search, replay_name};
use axum::extract::{Path, Query, State};
use axum::response::Response;
use axum::{Extension, Form};
use hookline_api::DeadLetter;
use hookline_crds::{RateLimit, ReplaySelector};
use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;

/// The dead letters that a confirmation shows.
const SAMPLES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Replay,
    Discard,
    Resolve,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answers {
    reason: String,
    as_of: Option<Timestamp>,
    /// New keys depend on a replay's name, so its preview chooses that.
    name: Option<String>,
    to_target: String,
    per_second: String,
    new_key: bool,
    /// The options that the page showed a preview for.
    previewed_to_target: String,
    previewed_new_key: bool,
}

impl Answers {
    fn were_previewed(&self) -> bool {
        self.to_target == self.previewed_to_target && self.new_key == self.previewed_new_key
    }

    /// With the options that were previewed last, which are known to be valid.
    fn into_previewed(self) -> Self {
        Self {
            to_target: self.previewed_to_target.clone(),
            new_key: self.previewed_new_key,
            ..self
        }
    }

    fn rate_limit(&self) -> Result<Option<RateLimit>> {
        let requests = match self.per_second.trim() {
            "" => return Ok(None),
            text => text.parse().ok().filter(|requests| *requests > 0),
        };
        let wrong = || Error::invalid("per_second: give a whole number, from 1 up");
        Ok(Some(RateLimit {
            requests: requests.ok_or_else(wrong)?,
            per: "1s".into(),
        }))
    }

    /// With all that a preview depends on.
    fn fill_in(&self, request: &mut ReplayRequest) {
        request.name = self.name.clone();
        request.spec.selector.as_of = self.as_of.map(|time| time.to_string());
        request.spec.to_target = Some(self.to_target.clone()).filter(|name| !name.is_empty());
        request.spec.new_idempotency_key = self.new_key;
        request.reason = Some(self.reason.clone());
    }
}

/// Whether a selector can say the same.
pub fn can_select(search: &Search) -> Result<bool> {
    let filter = search.filter(DEAD_LETTER_STATUSES)?;
    let is_pending = filter.status.is_none_or(|it| it == "pending_review");
    Ok(is_pending && filter.webhook_id.is_none() && search.entity_of.is_none())
}

async fn selection(admin: &Admin, search: &Search) -> Result<ReplayRequest> {
    let filter = admin.filter(search, DEAD_LETTER_STATUSES).await?;
    if !can_select(search)?
        || filter.before.is_some()
        || search.reason.is_some() != search.cause.is_some()
    {
        return Err(Error::invalid(
            "These filters cannot select dead letters for a review.",
        ));
    }
    let selector = ReplaySelector {
        topics: filter
            .topic
            .and(search.topic.as_ref())
            .map(|it| it.trim().into())
            .into_iter()
            .collect(),
        since: filter.since.map(|time| time.to_string()),
        until: filter.until.map(|time| time.to_string()),
        targets: Vec::from_iter(filter.target),
        sources: Vec::from_iter(filter.source),
        accounts: Vec::from_iter(filter.account),
        error_contains: filter.error_contains,
        find: search.find().map(String::from),
        condition: search.condition().map(String::from),
        ..ReplaySelector::default()
    };
    let group = search.reason.clone().zip(search.cause.clone());
    Ok(admin.replay_of(
        selector,
        group.map(|(reason, cause)| Group { reason, cause }),
    ))
}

pub async fn ask(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Path(action): Path<Action>,
    Query(search): Query<Search>,
) -> Result<Response> {
    let answers = Answers {
        name: Some(replay_name()),
        ..Answers::default()
    };
    let (search, mistake) = (search.pinned(), Mistake::default());
    confirmation(&admin, &visit, action, &search, &answers, &mistake).await
}

async fn confirmation(
    admin: &Admin,
    visit: &Visit,
    action: Action,
    search: &Search,
    answers: &Answers,
    mistake: &Mistake,
) -> Result<Response> {
    let mut request = selection(admin, search).await?;
    answers.fill_in(&mut request);
    let is_replay = action == Action::Replay;
    let preview = match is_replay {
        true => admin.preview(&visit.actor, &request, true).await?,
        false => admin.count(&visit.actor, &request).await?,
    };
    let running = preview.running.as_ref().filter(|_| is_replay);

    let title = format!("{action:?} {}", counted(preview.matched, "dead letter"));
    let fields = html! {
        p.quiet { @match action {
            Action::Replay => "One goes first. If it fails the rest stay untouched, and the replay halts if more than a tenth fail.",
            Action::Discard => "They will never be sent. Their events stay until retention ends.",
            Action::Resolve => "They count as dealt with in another way, and will never be sent.",
        } }
        input type="hidden" name="as_of" value=(preview.as_of);
        (mistake.reason(&answers.reason))
        @if is_replay { (replay_options(admin, answers, mistake)) }
        (mistake.apart_from(&["reason", "per_second"]))
        .row {
            button.(if action == Action::Discard { "danger" } else { "primary" })
                disabled[preview.totals.is_empty() || running.is_some()] { (title) }
            a.button href=(link("dead-letters", search)) { "Cancel" }
        }
    };
    let form = visit.form(&link(&visit.path, search), "fields", fields);
    let samples = samples(admin, visit, search).await?;
    let content = html! {
        @if let Some(name) = running {
            p.notice.busy { "This selection is being replayed already, by " a href={ "replays/" (name) } { (name) } "." }
        } @else if !answers.were_previewed() {
            p.notice.warn { "Nothing has been sent yet. This is the preview for the options that you chose." }
        }
        @if is_replay { (preview::totals(&preview.totals)) }
        .columns {
            (card("Confirm", form))
            .stack { (card("Selection", summary(search)?)) (preview::calls(&preview.calls)) }
        }
        (samples)
    };
    Ok(mistake.mark(visit.page(&title, content)))
}

async fn samples(admin: &Admin, visit: &Visit, search: &Search) -> Result<Markup> {
    let newest = Search {
        status: Some("pending_review".into()),
        limit: Some(SAMPLES),
        ..search.clone()
    };
    let reader = admin.reader(&visit.actor);
    let letters = reader.list::<DeadLetter>(&newest).await?.items;
    let row = |it: &DeadLetter| {
        html! {
            td { a href={ "dead-letters/" (it.id) } { "letter " (it.id) } }
            td.clip { (subject(it.record.as_deref(), &it.topic)) }
            td.wide { code { (it.error) } }
        }
    };
    let head = ["Dead letter", "About", "Whole error"];
    let content = table(&head, &letters, "Nothing matches.", row);
    Ok(card("The newest of them", content))
}

fn summary(search: &Search) -> Result<Markup> {
    let filter = search.filter(DEAD_LETTER_STATUSES)?;
    let cause = filter.cause.map(|cause| html! { code { (cause) } });
    Ok(facts([
        ("Found by", maybe(search.find())),
        ("Where", maybe(search.condition())),
        ("Cause", maybe(cause)),
        ("Target", maybe(filter.target)),
        ("Topic", maybe(search.topic.as_ref())),
        ("Source", maybe(filter.source)),
        ("Account", maybe(filter.account)),
        ("Error contains", maybe(filter.error_contains)),
        ("Since", maybe(filter.since.map(moment))),
        ("Until", maybe(filter.until.map(moment))),
        ("Status", html! { "Pending review" }),
    ]))
}

fn replay_options(admin: &Admin, answers: &Answers, mistake: &Mistake) -> Markup {
    html! {
        @if let Some(name) = &answers.name { input type="hidden" name="name" value=(name); }
        input type="hidden" name="previewed_to_target" value=(answers.to_target);
        input type="hidden" name="previewed_new_key" value=(answers.new_key);
        label { "Send to" select name="to_target" {
            option value="" { "Each one's own target" }
            @for target in &admin.context.pipeline().targets {
                option selected[target.name == answers.to_target] { (target.name) }
            }
        } }
        (mistake.field("At most so many a second", "per_second", Some(&answers.per_second), "No limit but the target's"))
        label.check {
            input type="checkbox" name="new_key" value="true" checked[answers.new_key];
            "Use new idempotency keys (choose or filter by a target)"
        }
    }
}

pub async fn many(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Path(action): Path<Action>,
    Query(search): Query<Search>,
    Form(answers): Form<Answers>,
) -> Result<Response> {
    let attempt = async {
        if !answers.were_previewed() {
            let none = Mistake::default();
            return confirmation(&admin, &visit, action, &search, &answers, &none).await;
        }
        let request = selection(&admin, &search).await?;
        act(&admin, &visit, action, request, &answers, "dead-letters").await
    };
    match Mistake::within(attempt.await)? {
        (Some(page), _) => Ok(page),
        (None, mistake) => {
            let answers = answers.into_previewed();
            confirmation(&admin, &visit, action, &search, &answers, &mistake).await
        }
    }
}

pub async fn one(
    State(admin): State<Admin>,
    Extension(visit): Extension<Visit>,
    Path((id, action)): Path<(i64, Action)>,
    Form(answers): Form<Answers>,
) -> Result<Response> {
    let selector = ReplaySelector {
        ids: vec![id.to_string()],
        ..ReplaySelector::default()
    };
    let request = admin.replay_of(selector, None);
    let back = format!("dead-letters/{id}");
    match Mistake::within(act(&admin, &visit, action, request, &answers, &back).await)? {
        (Some(page), _) => Ok(page),
        (None, mistake) => dead_letters::page(&admin, &visit, id, &mistake).await,
    }
}

async fn act(
    admin: &Admin,
    visit: &Visit,
    action: Action,
    mut request: ReplayRequest,
    answers: &Answers,
    back: &str,
) -> Result<Response> {
    if action == Action::Replay {
        answers.fill_in(&mut request);
        request.spec.rate_limit = answers.rate_limit()?;
        return replay(admin, visit, &request, back).await;
    }
    let review = ReviewRequest {
        selector: request.spec.selector,
        group: request.group,
        as_of: answers.as_of,
        reason: answers.reason.clone(),
    };
    let discard = action == Action::Discard;
    // Later steps would count what the earlier ones have changed as left alone.
    let mut total = admin.review(&visit.actor, &review, discard).await?;
    while total.more {
        let step = admin.review(&visit.actor, &review, discard).await?;
        total.changed += step.changed;
        total.more = step.more;
    }
    let done = if discard { "Discarded" } else { "Resolved" };
    let tone = if total.changed > 0 { "good" } else { "warn" };
    Ok(visit.report(
        back,
        tone,
        &reviewed(done, total.changed, &total.left_alone),
    ))
}

async fn replay(
    admin: &Admin,
    visit: &Visit,
    request: &ReplayRequest,
    back: &str,
) -> Result<Response> {
    let counted = admin.count(&visit.actor, request).await?;
    // This form may have been sent before, or another tab may have confirmed the same.
    let earlier = counted.running.unwrap_or_else(|| request.uid());
    let replay = match admin.context.store.progress(&earlier).await? {
        Some(replay) => replay,
        None if counted.matched > 0 => admin.replay(&visit.actor, request).await?,
        None => {
            let why = "Nothing was replayed: what you chose has been replayed, resolved or discarded meanwhile.";
            return Ok(visit.report(back, "warn", why));
        }
    };
    Ok(visit.go_to(&format!("replays/{}", replay.uid)))
}
