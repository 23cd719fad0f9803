//! Showing a body. JSON is laid out token by token, so that ids, decimals and the order of keys
//! stay as they were sent.

use crate::error::Result;
use crate::reader::ShownBody;
use crate::words::counted;
use axum::body::Bytes;
use axum::http::header::CONTENT_DISPOSITION;
use axum::response::{IntoResponse, Response};
use hookline_pipeline::MASK;
use maud::{Markup, html};
use serde::de::IgnoredAny;

/// Rendering shares a thread with intake.
const SHOWN: usize = 128 << 10;
const DEEPEST_INDENT: usize = 16;
const SHOWN_OF_BINARY: usize = 1 << 10;

/// The first bytes of common files, and their extensions.
const SIGNATURES: [(&[u8], &str); 5] = [
    (b"\x1f\x8b", "gz"),
    (b"PK\x03\x04", "zip"),
    (b"%PDF-", "pdf"),
    (b"\x89PNG", "png"),
    (b"\xff\xd8\xff", "jpg"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Json,
    Xml,
    Text,
    Binary { extension: &'static str },
}

impl Kind {
    /// Judges by as much as is shown.
    fn of(body: &[u8]) -> Self {
        let start = &body[..body.len().min(SHOWN)];
        let known = SIGNATURES.iter().find(|(it, _)| start.starts_with(it));
        let is_control = |byte: &u8| *byte < b' ' && !b"\t\n\r\x0c\x1b".contains(byte);
        if known.is_some() || start.iter().any(is_control) {
            let extension = known.map_or("bin", |(_, extension)| *extension);
            return Self::Binary { extension };
        }
        match serde_json::from_str::<IgnoredAny>(&String::from_utf8_lossy(start)) {
            Ok(_) => Self::Json,
            Err(error) if error.is_eof() && body.len() > SHOWN => Self::Json,
            Err(_) if start.trim_ascii_start().starts_with(b"<") => Self::Xml,
            Err(_) => Self::Text,
        }
    }

    fn label_and_extension(self) -> (&'static str, &'static str) {
        match self {
            Self::Json => ("JSON", "json"),
            Self::Xml => ("XML", "xml"),
            Self::Text => ("Text", "txt"),
            Self::Binary { extension } => ("Binary", extension),
        }
    }
}

pub fn card(title: &str, body: &ShownBody, download: &str) -> Markup {
    match body {
        ShownBody::Whole(bytes) => card_of_bytes(title, bytes, download),
        ShownBody::Masked(bytes) => card_of_bytes(&format!("{title}, masked"), bytes, download),
        ShownBody::Withheld(why) => html! { section.card { h2 { (title) } p.empty { (why) } } },
    }
}

fn card_of_bytes(title: &str, body: &[u8], download: &str) -> Markup {
    let kind = Kind::of(body);
    let most = match kind {
        Kind::Binary { .. } => SHOWN_OF_BINARY,
        _ => SHOWN,
    };
    let start = &body[..body.len().min(most)];
    let (label, _) = kind.label_and_extension();
    html! {
        section.card {
            h2 { (title) small { (label) ", " (counted(body.len() as u64, "byte")) } a href=(download) { "Download" } }
            @if body.len() > most { p.notice.warn { "This is only its first " (most >> 10) " KiB. Download it for the rest." } }
            pre tabindex="0" { @match kind {
                Kind::Json => (laid_out(&String::from_utf8_lossy(start))),
                Kind::Xml | Kind::Text => (String::from_utf8_lossy(start)),
                Kind::Binary { .. } => (hex_dump(start)),
            } }
        }
    }
}

pub fn download(name: &str, body: ShownBody) -> Result<Response> {
    let is_masked = matches!(body, ShownBody::Masked(_));
    let ending = if is_masked { "-masked" } else { "" };
    let body = body.into_bytes()?;
    let (_, extension) = Kind::of(&body).label_and_extension();
    Ok(attachment(&format!("{name}{ending}.{extension}"), body))
}

pub fn attachment(file_name: &str, body: Bytes) -> Response {
    let disposition = format!("attachment; filename={file_name}");
    ([(CONTENT_DISPOSITION, disposition)], body).into_response()
}

fn hex_dump(bytes: &[u8]) -> String {
    let line = |(index, bytes): (usize, &[u8])| {
        let hex = String::from_iter(bytes.iter().map(|byte| format!("{byte:02x} ")));
        let letter = |&byte: &u8| match byte.is_ascii_graphic() {
            true => char::from(byte),
            false => '.',
        };
        let letters = String::from_iter(bytes.iter().map(letter));
        format!("{:04x}  {hex:24} {letters}\n", index * 8)
    };
    bytes.chunks(8).enumerate().map(line).collect()
}

fn laid_out(json: &str) -> Markup {
    let tokens: Vec<_> = tokens(json).collect();
    let (mut depth, mut page) = (0, String::new());
    for (index, &token) in tokens.iter().enumerate() {
        let next = tokens.get(index + 1).copied().unwrap_or_default();
        let (opens, closes) = (matches!(token, "{" | "["), matches!(next, "}" | "]"));
        let markup = match token.as_bytes()[0] {
            b':' => html! { ": " },
            b'{' | b'[' | b'}' | b']' | b',' => html! { (token) },
            b'"' if next == ":" => html! { span.key { (token) } },
            b'"' if token.trim_matches('"') == MASK => html! { span.quiet { (token) } },
            b'"' => html! { span.string { (token) } },
            _ => html! { span.literal { (token) } },
        };
        page += &markup.0;
        depth = depth + usize::from(opens) - usize::from(closes);
        if opens != closes || token == "," {
            page += "\n";
            page += &"  ".repeat(depth.min(DEEPEST_INDENT));
        }
    }
    maud::PreEscaped(page)
}

/// Of valid JSON, or of the start of it.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let length = match rest.bytes().next()? {
            b'{' | b'[' | b'}' | b']' | b',' | b':' => 1,
            _ => {
                let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
                match values.next()? {
                    Ok(_) => values.byte_offset(),
                    Err(_) => rest.len(),
                }
            }
        };
        let token;
        (token, rest) = rest.split_at(length);
        Some(token)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_is_labelled_and_named_for_what_it_is() {
        let large = format!(r#"{{"id":1,"note":"{}"}}"#, "é".repeat(SHOWN));
        for (body, label, extension) in [
            (large.as_bytes(), "JSON", "json"),
            (b"{\"id\":", "Text", "txt"),
            (b" <order/>", "XML", "xml"),
            (b"\x1f\x8b\x08", "Binary", "gz"),
            (b"a\0b", "Binary", "bin"),
        ] {
            assert_eq!(Kind::of(body).label_and_extension(), (label, extension));
        }
        let page = card_of_bytes("Payload", large.as_bytes(), "").0;
        assert!(page.contains("{\n  <span") && page.contains("ééé"));
        assert!(
            card_of_bytes("Payload", b"a\0b", "")
                .0
                .contains("0000  61 00 62")
        );
    }

    #[test]
    fn json_keeps_its_numbers_and_order_and_stays_text() {
        let page = laid_out(r#" {"z":[1.50,18446744073709551616,{}],"<b>":"\",]"} "#).0;
        let text: String = page
            .split('<')
            .map(|it| it.split_once('>').map_or(it, |it| it.1))
            .collect();
        let expected = "{\n  'z': [\n    1.50,\n    18446744073709551616,\n    {}\n  ],\n  '&lt;b&gt;': '\\',]'\n}";
        assert_eq!(text, expected.replace('\'', "&quot;"));
    }
}
