//! A JetStream target: its server, its login and its subjects.

use hookline_crds::{NatsTargetSpec, ValueFrom};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;
use url::Url;

use super::path::text;
use crate::Secret;
use crate::checker::{Checker, check_host};
use crate::manifest::invisible;

const DEFAULT_PORT: u16 = 4222;
const MAX_SUBJECT_BYTES: usize = 1024;
/// What would end a token or the protocol's line, be a wildcard, or start a subject of the server's own.
const ESCAPED: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'.')
    .add(b'*')
    .add(b'>')
    .add(b'$')
    .add(b'%');

#[derive(Clone)]
pub struct Nats {
    /// A name, or an address without brackets.
    pub host: String,
    pub port: u16,
    pub requires_tls: bool,
    pub login: Option<NatsLogin>,
}

#[derive(Clone)]
pub enum NatsLogin {
    Password { user: String, password: Secret },
    Token(Secret),
    Nkey(Secret),
    Credentials(Secret),
}

impl Nats {
    pub(super) fn compile(spec: &NatsTargetSpec, has_tls: bool, at: &Checker) -> Option<Self> {
        let login = login(spec, at);
        let (host, url) = at.at("url").accept(server(&spec.url))?;
        Some(Self {
            host,
            port: url.port().unwrap_or(DEFAULT_PORT),
            requires_tls: has_tls || url.scheme() == "tls",
            login,
        })
    }
}

fn server(text: &str) -> Result<(String, Url), String> {
    const ONE_SERVER: &str = "must name one server, such as nats://nats:4222";
    invisible::refuse(text)?;
    let url = Url::parse(text).map_err(|_| ONE_SERVER)?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must not hold a login: use user and passwordFrom, or tokenFrom".into());
    }
    let is_bare = matches!(url.path(), "" | "/") && url.query().is_none() && !text.contains(',');
    let host = url.host_str().filter(|_| is_bare).ok_or(ONE_SERVER)?;
    check_host(host)?;
    Ok((host.trim_matches(['[', ']']).to_owned(), url))
}

fn login(spec: &NatsTargetSpec, at: &Checker) -> Option<NatsLogin> {
    let ways = [
        &spec.password_from,
        &spec.token_from,
        &spec.nkey_from,
        &spec.credentials_from,
    ];
    at.require(
        ways.into_iter().flatten().count() <= 1,
        "set at most one of passwordFrom, tokenFrom, nkeyFrom and credentialsFrom",
    );
    at.require(
        spec.user.is_some() == spec.password_from.is_some(),
        "set user and passwordFrom together",
    );
    let secret = |field, from: &Option<ValueFrom>| at.at(field).secret_text(from.as_ref()?);
    if let Some(password) = secret("passwordFrom", &spec.password_from) {
        let user = spec.user.clone()?;
        return Some(NatsLogin::Password { user, password });
    }
    if let Some(seed) = secret("nkeyFrom", &spec.nkey_from) {
        at.at("nkeyFrom").require(
            seed.expose().starts_with("SU"),
            "must hold a user's seed, which starts with SU",
        );
        return Some(NatsLogin::Nkey(seed));
    }
    if let Some(file) = secret("credentialsFrom", &spec.credentials_from) {
        at.at("credentialsFrom").require(
            file.expose().contains("BEGIN NATS USER JWT"),
            "must hold the text of a .creds file",
        );
        return Some(NatsLogin::Credentials(file));
    }
    secret("tokenFrom", &spec.token_from).map(NatsLogin::Token)
}

/// `json` is text whose dots divide tokens, or a list of tokens in which dots are escaped too.
pub(super) fn subject(json: &[u8]) -> Result<String, &'static str> {
    const TOO_LONG: &str = "gave more than 1024 bytes";
    if json.len() > 2 * MAX_SUBJECT_BYTES {
        return Err(TOO_LONG);
    }
    let tokens: Vec<String> = match serde_json::from_slice(json).unwrap_or_default() {
        Value::Array(items) => items.iter().map(text).collect::<Result<_, _>>()?,
        value => text(&value)?.split('.').map(String::from).collect(),
    };
    if tokens.is_empty() || tokens.iter().any(String::is_empty) {
        return Err("gave an empty token");
    }
    let escape = |token: &String| utf8_percent_encode(token, ESCAPED).to_string();
    let subject = Vec::from_iter(tokens.iter().map(escape)).join(".");
    if subject.len() > MAX_SUBJECT_BYTES {
        return Err(TOO_LONG);
    }
    Ok(subject)
}
