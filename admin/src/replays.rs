//! Previewing, starting and steering replays, for the API and the console alike.

use crate::error::{Error, Result, given, storable};
use crate::{Admin, actor::Actor, schemas};
use hookline_api::{Preview, Progress};
use hookline_crds::{DeadLetterReplay, DeadLetterReplaySpec, ReplaySelector, ReplayState};
use hookline_guards::preview;
use hookline_health::why_replay_waits;
use hookline_pipeline::{Invalid, compile_replay};
use hookline_store::{NewReplay, Selection, State, digest};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::time::Duration;
use utoipa::ToSchema;

/// Narrows a selection to dead letters that failed alike.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub reason: String,
    pub cause: String,
}

/// With `spec.selector.asOf`, sending the same request again starts no second replay.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplayRequest {
    /// What a replay of this name has delivered, it never sends again. By default it is new.
    pub name: Option<String>,
    #[schema(value_type = schemas::ReplaySpec)]
    pub spec: DeadLetterReplaySpec,
    pub group: Option<Group>,
    /// Why, for the record.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Steer {
    Suspend,
    Resume,
    Stop,
    /// Starts another replay, of what this one left untouched when it ended.
    Continue,
}

impl Steer {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Suspend => "suspend",
            Self::Resume => "resume",
            Self::Stop => "stop",
            Self::Continue => "continue",
        }
    }
}

pub fn replay_name() -> String {
    let time = Timestamp::now().strftime("%Y%m%d-%H%M%S");
    format!("replay-{time}-{:04x}", rand::random::<u16>())
}

impl ReplayRequest {
    /// Two confirmations of one preview get the same.
    pub(crate) fn uid(&self) -> String {
        let number = match self.spec.selector.as_of {
            Some(_) => {
                let confirmed = json!([self.name, self.spec, self.group]).to_string();
                digest(&[confirmed.as_bytes()]).as_u64_pair().0
            }
            None => rand::random(),
        };
        format!("direct-{number:016x}")
    }
}

fn id_of(replay: &Progress) -> i64 {
    replay.id.parse().expect("the store gives a number")
}

fn check_name(name: &str) -> Result<()> {
    let plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.');
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphanumeric());
    if starts_well && name.len() <= 253 && name.bytes().all(plain) {
        return Ok(());
    }
    Err(Error::invalid(
        "name: must be lower-case letters, digits, - and .",
    ))
}

impl Admin {
    /// Every selection is checked as a DeadLetterReplay would be.
    pub async fn compile(&self, request: &ReplayRequest) -> Result<NewReplay> {
        let pipeline = self.context.pipeline();
        let name = request.name.clone().unwrap_or_else(replay_name);
        check_name(&name)?;
        let resource = DeadLetterReplay::new(&name, request.spec.clone());
        let replay = compile_replay(&resource).map_err(|errors| Error::invalid(Invalid(errors)))?;
        if replay.pipeline != pipeline.name {
            let (this, other) = (&pipeline.name, &replay.pipeline);
            return Err(Error::invalid(format!(
                "this is pipeline {this}, not {other}"
            )));
        }
        let removed = self.context.store.removed_targets().await?;
        let targets = replay.check_targets(&pipeline, &removed);
        targets.map_err(Error::invalid)?;

        let mut new = hookline_context::new_replay(&replay, &request.uid());
        if let Some(Group { reason, cause }) = &request.group {
            if replay.state != ReplayState::DeadLettered {
                return Err(Error::invalid("group: only dead letters have one"));
            }
            let selector = &mut new.selection.selector;
            selector.reason = Some(storable("group.reason", reason)?.into());
            selector.cause = Some(storable("group.cause", cause)?.into());
        }
        Ok(new)
    }

    pub async fn selection(&self, actor: &Actor, request: &ReplayRequest) -> Result<Selection> {
        let selection = self.compile(request).await?.selection;
        self.reader(actor).narrowed(selection).await
    }

    /// A replay of this selection with every default.
    pub fn replay_of(&self, selector: ReplaySelector, group: Option<Group>) -> ReplayRequest {
        let defaults = DeadLetterReplaySpec::new(&self.context.pipeline().name);
        let spec = DeadLetterReplaySpec {
            selector,
            ..defaults
        };
        ReplayRequest {
            name: None,
            spec,
            group,
            reason: None,
        }
    }

    /// A preview that runs no rules.
    pub async fn count(&self, actor: &Actor, request: &ReplayRequest) -> Result<Preview> {
        let selection = self.selection(actor, request).await?;
        let pipeline = self.context.pipeline();
        let counted = preview::count(&self.context.store, &pipeline, &selection).await?;
        self.check_sources(request, counted)
    }

    pub async fn preview(
        &self,
        actor: &Actor,
        request: &ReplayRequest,
        with_calls: bool,
    ) -> Result<Preview> {
        let selection = self.selection(actor, request).await?;
        let preview = self.reader(actor).preview(&selection, with_calls).await?;
        self.check_sources(request, preview)
    }

    /// A source that has left the spec may still have events. If none match, it is likely a typo.
    fn check_sources(&self, request: &ReplayRequest, preview: Preview) -> Result<Preview> {
        let pipeline = self.context.pipeline();
        let mut named = request.spec.selector.sources.iter();
        match named.find(|name| pipeline.source(name).is_none()) {
            Some(unknown) if preview.totals.is_empty() => {
                let known: Vec<_> = pipeline.sources.iter().map(|it| &*it.name).collect();
                Err(Error::invalid(format!(
                    "spec.selector.sources: there is no source \"{unknown}\" (there is {})",
                    known.join(", ")
                )))
            }
            _ => Ok(preview),
        }
    }

    pub async fn replay(&self, actor: &Actor, request: &ReplayRequest) -> Result<Progress> {
        let new = NewReplay {
            author: actor.author(),
            reason: given(request.reason.as_deref())?.map(String::from),
            ..self.compile(request).await?
        };
        self.reader(actor).allow_selector(&new.selection.selector)?;
        self.context.store.create_replay(&new).await?;
        self.progress(actor, &new.uid).await
    }

    pub async fn progress(&self, actor: &Actor, key: &str) -> Result<Progress> {
        let store = &self.context.store;
        let replay = store.progress(storable("name", key)?).await?;
        let mut replay = replay.ok_or_else(|| Error::missing("replay", key))?;
        let waits = why_replay_waits(store, &self.context.pipeline(), &replay.uid).await?;
        replay.waits_for = waits.into_iter().map(String::from).collect();
        let selection = store.selection_of(id_of(&replay)).await?;
        replay.selection = Some(self.reader(actor).in_words(selection.selector.clone()));
        if replay.failed > 0 {
            replay.failures = store.replay_failures(&replay.uid).await?;
        }
        // Unrouted events and conflicts stay what they are, so no selector can spare those tried.
        let can_spare = !matches!(selection.selector.state, State::Unrouted | State::Conflict);
        if can_spare && replay.phase == "Failed" && replay.in_flight == 0 {
            replay.rest = replay.matched.saturating_sub(replay.ended());
        }
        Ok(replay)
    }

    /// What a replay has tried has changed its state since it started, so `as_of` leaves that out.
    async fn replay_rest(&self, actor: &Actor, earlier: &Progress) -> Result<Progress> {
        if earlier.rest == 0 {
            let name = &earlier.name;
            return Err(Error::conflict(format!(
                "replay {name} has not ended early, or has left nothing to continue with"
            )));
        }
        let store = &self.context.store;
        let mut selection = store.selection_of(id_of(earlier)).await?;
        let as_of = &mut selection.selector.as_of;
        *as_of = [*as_of, earlier.started_at].into_iter().flatten().min();
        // A namesake would try the failures again.
        selection.name = replay_name();
        let new = NewReplay {
            // Asking twice starts one replay.
            uid: format!("direct-after-{}", earlier.id),
            selection,
            dry_run: false,
            canary_count: earlier.canary_count,
            max_failure_percent: earlier.max_failure_percent,
            pace: earlier
                .per_second
                .map(|it| Duration::from_secs_f64(1.0 / it)),
            suspended: false,
            author: actor.author(),
            reason: Some(format!("the rest of replay {}", earlier.name)),
        };
        store.create_replay(&new).await?;
        self.progress(actor, &new.uid).await
    }

    /// The operator records the change itself, but cannot see who has made it.
    pub async fn record_steering(&self, actor: &Actor, key: &str, action: Steer) -> Result<()> {
        let store = &self.context.store;
        let replay = store.progress(storable("name", key)?).await?;
        let replay = replay.filter(|it| it.has_resource() && action != Steer::Continue);
        let replay = replay.ok_or_else(|| Error::missing("DeadLetterReplay", key))?;
        let subject = format!("replay {} through its object", replay.name);
        let author = actor.author();
        Ok(store
            .record_change(&author, action.as_str(), &subject, None)
            .await?)
    }

    pub async fn steer(&self, actor: &Actor, key: &str, action: Steer) -> Result<Progress> {
        let replay = self.progress(actor, key).await?;
        if action == Steer::Continue {
            return self.replay_rest(actor, &replay).await;
        }
        let (name, uid) = (&replay.name, &replay.uid);
        if replay.has_resource() {
            let how = "set its spec.suspend, or delete it to stop it";
            return Err(Error::conflict(format!(
                "{name} is a DeadLetterReplay: {how}"
            )));
        }
        let store = &self.context.store;
        if !store
            .steer_replay(uid, action.as_str(), &actor.author())
            .await?
        {
            return Err(Error::conflict(format!("replay {name} is over")));
        }
        self.progress(actor, uid).await
    }
}
