//! A profile from a `custom` block, or an error that names its field.

mod handshake;
mod scheme;

use std::time::Duration;

use hookline_crds::units::parse_duration;
use hookline_crds::{AnswerSpec, BatchSpec, CustomSpec, Location, OtherBody, Provider, RecordSpec};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use jiff::tz::TimeZone;

use crate::batch::Batch;
use crate::handshake::PLAIN_TEXT;
use crate::identity::Fields;
use crate::profile::{Dialect, is_withheld, never_forwarded};
use crate::records::RecordRule;
use crate::scheme::Scheme;
use crate::text::{Place, Text, header_name, path};
use crate::{Answer, Profile, Sample};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {message}")]
pub struct CustomError {
    /// As a manifest spells it, from the top of the block.
    pub field: &'static str,
    pub message: String,
}

type Built<T> = Result<T, CustomError>;

fn invalid<M: Into<String>>(field: &'static str) -> impl Fn(M) -> CustomError {
    move |message| CustomError {
        field,
        message: message.into(),
    }
}

fn require(holds: bool, field: &'static str, message: &str) -> Built<()> {
    if holds {
        Ok(())
    } else {
        Err(invalid(field)(message))
    }
}

fn text(field: &'static str, text: &Option<String>) -> Built<Option<Text>> {
    text.as_deref()
        .map(Text::parse)
        .transpose()
        .map_err(invalid(field))
}

fn duration(field: &'static str, text: &Option<String>, default: Duration) -> Built<Duration> {
    text.as_deref()
        .map_or(Ok(default), parse_duration)
        .map_err(invalid(field))
}

impl Profile {
    pub fn custom(spec: &CustomSpec) -> Result<Self, CustomError> {
        Self::in_dialects(spec, None)
    }

    /// `other` differs from `spec` only in the names of its headers.
    pub(crate) fn in_dialects(spec: &CustomSpec, other: Option<&CustomSpec>) -> Built<Self> {
        let dialects = [spec].into_iter().chain(other).map(dialect);
        let dialects = dialects.collect::<Built<Vec<_>>>()?;
        let identifying = dialects.iter().flat_map(|dialect| dialect.fields.headers());
        let labels = identifying.filter(|name| !is_withheld(&dialects, name));
        let metadata = spec.forward_headers.iter().map(|it| forwarded(it));
        let scheme = &dialects[0].scheme;
        let handshakes = spec
            .handshakes
            .iter()
            .map(|it| handshake::build(it, scheme));
        let handshakes = handshakes.collect::<Built<_>>()?;
        let secret_paths = secret_paths(spec, scheme)?;
        Ok(Self {
            provider: Provider::Custom,
            sensitive: crate::Sensitive::default(),
            labels: labels.cloned().chain([CONTENT_TYPE]).collect(),
            dialects,
            metadata: metadata
                .collect::<Result<_, _>>()
                .map_err(invalid("forwardHeaders"))?,
            retry_window: duration("retryWindow", &spec.retry_window, Duration::from_hours(72))?,
            retries: !spec.never_retries,
            other_body: spec.same_id_other_body,
            changes_on_retry: changes_on_retry(spec)?,
            secret_paths,
            always_names_account: spec.always_names_account,
            account_format: spec.account_format,
            record: spec.entity.as_ref().map(record).transpose()?,
            zone: TimeZone::UTC,
            batch: spec.batch.as_ref().map(batch).transpose()?,
            handshakes,
            handshake_token: None,
            public_url: String::new(),
            answer: spec
                .answer
                .as_ref()
                .map(answer)
                .transpose()?
                .unwrap_or_default(),
            silent_refusals: spec.silent_refusals,
            sample: Sample::default(),
        })
    }
}

fn dialect(spec: &CustomSpec) -> Built<Dialect> {
    let scheme = scheme::build(spec)?;
    let locate = |field, location: &Option<Location>| {
        let text = location
            .as_ref()
            .map(locate)
            .transpose()
            .map_err(invalid(field))?;
        let text = text.unwrap_or_default();
        let is_stored =
            |place: &Place| matches!(place, Place::Header(_) | Place::Body(_) | Place::Batch(_));
        require(
            text.places().all(is_stored),
            field,
            "can name only headers and the body",
        )?;
        let has_token = scheme.is_token() && text.places().any(|place| *place == scheme.place);
        require(
            !has_token,
            field,
            "cannot be the token, which is never stored",
        )?;
        Ok(text)
    };
    let fields = Fields {
        id: locate("id", &spec.id)?,
        topic: locate("topic", &spec.topic)?,
        account: locate("account", &spec.account)?,
        api_version: locate("apiVersion", &spec.api_version)?,
    };
    require(
        fields.id.always_has(|_| true),
        "id",
        "must have a value of the request",
    )?;
    require(
        spec.batch.is_none()
            || fields
                .id
                .always_has(|place| matches!(place, Place::Body(_))),
        "id",
        "must have a value of the event, or all events of a batch would be one",
    )?;
    Ok(Dialect { scheme, fields })
}

fn paths(field: &'static str, texts: &[String]) -> Built<Vec<String>> {
    let parsed = texts.iter().map(|text| path(text).map_err(invalid(field)));
    parsed.collect()
}

fn changes_on_retry(spec: &CustomSpec) -> Built<Vec<String>> {
    let compares_bodies = spec.id.is_some() && spec.same_id_other_body == OtherBody::NewEvent;
    require(
        spec.changes_on_retry.is_empty() || compares_bodies,
        "changesOnRetry",
        "needs an id, and sameIdOtherBody: NewEvent",
    )?;
    paths("changesOnRetry", &spec.changes_on_retry)
}

fn secret_paths(spec: &CustomSpec, scheme: &Scheme) -> Built<Vec<String>> {
    let mut secret_paths = paths("removeFromBody", &spec.remove_from_body)?;
    if let Place::Body(path) = &scheme.place {
        require(
            spec.batch
                .as_ref()
                .is_none_or(|it| it.inner_lists.is_empty()),
            "batch.innerLists",
            "cannot be used where the signature or token is in the body",
        )?;
        secret_paths.extend(scheme.is_token().then(|| path.clone()));
    }
    Ok(secret_paths)
}

fn locate(location: &Location) -> Result<Text, String> {
    match (&location.header, &location.body, &location.text) {
        (Some(name), None, None) => Ok(Place::Header(header_name(name)?).into()),
        (None, Some(text), None) => Ok(Place::Body(path(text)?).into()),
        (None, None, Some(text)) => Text::parse(text),
        _ => Err("needs exactly one of header, body and text".into()),
    }
}

fn record(spec: &RecordSpec) -> Built<RecordRule> {
    let key = Text::parse(&spec.key).map_err(invalid("entity.key"))?;
    let version = text("entity.version", &spec.version)?.unwrap_or_default();
    let has_kind = spec.key.split(" | ").all(|key| key.contains('/'));
    require(has_kind, "entity.key", "must be a kind, a slash and an id")?;
    let is_in_event = |place: &Place| {
        matches!(
            place,
            Place::Body(_) | Place::Resource | Place::TopicPart(_)
        )
    };
    let are_in_event = key.places().chain(version.places()).all(is_in_event);
    require(
        are_in_event,
        "entity",
        "can name only {body:PATH}, {resource} and {topic:N}",
    )?;
    Ok(RecordRule::Texts { key, version })
}

fn batch(spec: &BatchSpec) -> Built<Batch> {
    let list = (spec.path != ".").then(|| path(&spec.path));
    Ok(Batch {
        path: list.transpose().map_err(invalid("batch.path"))?,
        inner_lists: paths("batch.innerLists", &spec.inner_lists)?,
    })
}

fn answer(spec: &AnswerSpec) -> Built<Answer> {
    let status = StatusCode::from_u16(spec.status.unwrap_or(200));
    let content_type = spec.content_type.as_deref().map(str::parse).transpose();
    let content_type =
        content_type.map_err(|_| invalid("answer.contentType")("is not a media type"))?;
    Ok(Answer {
        status: status.map_err(|_| invalid("answer.status")("is not a status"))?,
        content_type: content_type.or(spec.body.as_ref().map(|_| PLAIN_TEXT)),
        body: spec.body.clone().unwrap_or_default(),
    })
}

fn forwarded(pattern: &str) -> Result<String, String> {
    let name = header_name(pattern)?.to_string();
    if name.strip_suffix('*').unwrap_or(&name).contains('*') || name == "*" {
        return Err(format!(
            "{pattern:?} is neither a header name nor the start of one followed by *"
        ));
    }
    if never_forwarded(&name) {
        return Err(format!(
            "{pattern:?} names a signature, a credential or a transport header, which are never forwarded"
        ));
    }
    Ok(name)
}
