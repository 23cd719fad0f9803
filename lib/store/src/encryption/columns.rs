//! Every column that can quote a payload.

use super::forms::{self, Fields, Form};
use super::{open_fields, seal_fields};
use crate::Result;
use hookline_seal::Keyring;

pub struct Table {
    pub name: &'static str,
    pub columns: &'static [Column],
}

pub struct Column {
    pub name: &'static str,
    kind: Kind,
    /// Which of its values are sealed, of those that are not null.
    condition: &'static str,
}

enum Kind {
    Bytes,
    Text(Form),
    Texts,
    Json(Fields),
}

const fn all(name: &'static str, kind: Kind) -> Column {
    some(name, kind, "true")
}

const fn some(name: &'static str, kind: Kind, condition: &'static str) -> Column {
    Column {
        name,
        kind,
        condition,
    }
}

const PAYLOAD: &[Column] = &[all("headers", Kind::Bytes), all("body", Kind::Bytes)];
const KEY: &[Column] = &[some("key", Kind::Text(forms::idempotency_key), "key <> ''")];

pub const TABLES: &[Table] = &[
    Table {
        name: "event",
        columns: PAYLOAD,
    },
    Table {
        name: "quarantine",
        columns: PAYLOAD,
    },
    Table {
        name: "hold",
        columns: &[
            all("body", Kind::Bytes),
            some(
                "reason",
                Kind::Text(forms::hold_reason),
                "reason LIKE '%:%'",
            ),
            some(
                "request",
                Kind::Json(forms::of_held_request),
                "coalesce(request ->> 'sent_key', request ->> 'idempotency_key', request ->> 'path',
                          request ->> 'content_type') IS NOT NULL",
            ),
        ],
    },
    Table {
        name: "delivery",
        columns: KEY,
    },
    Table {
        name: "outcome",
        columns: KEY,
    },
    Table {
        name: "attempt",
        columns: &[all("error", Kind::Text(forms::error)), all("answer", Kind::Text(forms::text))],
    },
    Table {
        name: "dead_letter",
        columns: &[
            all("error", Kind::Text(forms::error)),
            all("cause", Kind::Text(forms::cause)),
        ],
    },
    Table {
        name: "target",
        columns: &[some(
            "last_error",
            Kind::Text(forms::error),
            r"last_error !~ '^HTTP \d+$'",
        )],
    },
    Table {
        name: "lane",
        columns: &[some(
            "version",
            Kind::Text(forms::version),
            "version ~ '[^0-9TZ:.+-]'",
        )],
    },
    Table {
        name: "replay",
        columns: &[some(
            "selector",
            Kind::Json(forms::of_selector),
            "coalesce(selector ->> 'cause', selector ->> 'error_contains', selector ->> 'find',
                      selector ->> 'where') IS NOT NULL",
        )],
    },
    Table {
        name: "backfill_run",
        columns: &[
            all("error", Kind::Text(forms::text)),
            some("warnings", Kind::Texts, "warnings <> '{}'"),
        ],
    },
    Table {
        name: "notification",
        columns: &[
            all("trouble", Kind::Json(forms::of_trouble)),
            some(
                "cause",
                Kind::Text(forms::cause),
                "kind IN ('DeadLettered', 'Held') AND cause LIKE '%:%'",
            ),
        ],
    },
];

impl Table {
    /// SQL for an array with the id of each column's key.
    pub fn key_ids(&self) -> String {
        let ids = Vec::from_iter(self.columns.iter().map(Column::key_id));
        format!("ARRAY[{}]", ids.join(", "))
    }
}

impl Column {
    /// SQL for the id of its key: empty if it has yet to be sealed, and null if it never is.
    pub fn key_id(&self) -> String {
        let (name, condition) = (self.name, self.condition);
        let id = match self.kind {
            Kind::Bytes => format!("release.key_of({name})"),
            Kind::Text(_) => format!("release.key_of_text({name})"),
            Kind::Texts => format!("release.key_of_text({name}[1])"),
            Kind::Json(_) => format!("release.key_of_json({name})"),
        };
        format!("CASE WHEN {name} IS NOT NULL AND {condition} THEN {id} END")
    }

    /// SQL for its value as bytes.
    pub fn as_bytes(&self) -> String {
        let name = self.name;
        match self.kind {
            Kind::Bytes => name.into(),
            Kind::Text(_) | Kind::Json(_) => format!("convert_to({name}::text, 'UTF8')"),
            Kind::Texts => format!("convert_to(to_json({name})::text, 'UTF8')"),
        }
    }

    /// SQL that gives it the value in `bytes`, unless that is null.
    pub fn assignment(&self, bytes: &str) -> String {
        let text = format!("convert_from({bytes}, 'UTF8')");
        let value = match self.kind {
            Kind::Bytes => bytes.into(),
            Kind::Text(_) => text,
            Kind::Texts => format!("ARRAY(SELECT json_array_elements_text({text}::json))"),
            Kind::Json(_) => format!("{text}::jsonb"),
        };
        let name = self.name;
        format!("{name} = CASE WHEN {bytes} IS NULL THEN {name} ELSE {value} END")
    }

    /// Opens a value, and seals it with the first key.
    pub fn reseal(&self, keys: &Keyring, stored: &[u8]) -> Result<Vec<u8>> {
        let fields: Fields = match self.kind {
            Kind::Bytes => return Ok(keys.seal(&keys.open(stored)?).into_owned()),
            Kind::Text(form) => {
                let stored = String::from_utf8_lossy(stored);
                return Ok(form(keys, &keys.open_text(&stored)?).into_bytes());
            }
            Kind::Texts => forms::of_list,
            Kind::Json(fields) => fields,
        };
        let document = serde_json::from_slice(stored).map_err(sqlx::Error::decode)?;
        let sealed = seal_fields(keys, open_fields(keys, document)?, fields);
        Ok(sealed.to_string().into_bytes())
    }
}
