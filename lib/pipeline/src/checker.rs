//! Collects errors while a spec is compiled, so that one run finds them all.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt::Display;
use std::time::Duration;

use hookline_crds::{SecretKeyRef, ValueFrom};
use url::Url;

use crate::expression::{Expression, Yields};
use crate::manifest::invisible;
use crate::{FieldError, Secret, Secrets, check_address, parse_duration};

/// A place in a spec. After an error, compiling goes on with `None` or a default, which nobody gets to use.
pub(crate) struct Checker<'a> {
    path: String,
    secrets: &'a Secrets,
    /// The variables that expressions here have besides the event's.
    variables: &'static [&'static str],
    errors: &'a RefCell<Vec<FieldError>>,
    /// The fields of `errors`.
    failed: &'a RefCell<HashSet<String>>,
}

impl Checker<'_> {
    /// Runs `build` at the root of a resource, and returns its result only if nothing failed.
    pub fn run<T>(
        secrets: &Secrets,
        build: impl FnOnce(&Checker) -> Option<T>,
    ) -> Result<T, Vec<FieldError>> {
        let (errors, failed) = (RefCell::default(), &RefCell::default());
        let built = build(&Checker {
            path: String::new(),
            secrets,
            variables: &[],
            errors: &errors,
            failed,
        });
        let errors = errors.into_inner();
        built.filter(|_| errors.is_empty()).ok_or(errors)
    }

    pub fn at(&self, field: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self {
            path: format!("{}{dot}{field}", self.path),
            ..*self
        }
    }

    pub fn item(&self, index: usize) -> Self {
        Self {
            path: format!("{}[{index}]", self.path),
            ..*self
        }
    }

    pub fn with_variables(&self, variables: &'static [&'static str]) -> Self {
        Self {
            path: self.path.clone(),
            variables,
            ..*self
        }
    }

    /// Compiles every item of the list at this place, leaving out those that fail.
    pub fn each<'s, S, T>(
        &self,
        items: &'s [S],
        mut build: impl FnMut(&'s S, Self) -> Option<T>,
    ) -> Vec<T> {
        items
            .iter()
            .enumerate()
            .filter_map(|(index, item)| build(item, self.item(index)))
            .collect()
    }

    /// Records an error, unless this field has one already.
    pub fn fail(&self, message: impl Display) {
        if !self.failed.borrow().contains(&self.path) {
            self.fail_again(message);
        }
    }

    pub fn fail_again(&self, message: impl Display) {
        self.failed.borrow_mut().insert(self.path.clone());
        self.errors
            .borrow_mut()
            .push(FieldError::new(&self.path, message));
    }

    pub fn require(&self, holds: bool, message: impl Display) {
        if !holds {
            self.fail(message);
        }
    }

    pub fn accept<T>(&self, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.fail(error)).ok()
    }

    /// Checks a list of accounts, in which one with an invisible character would match no event.
    pub fn accounts(&self, accounts: &[String]) {
        self.each(accounts, |it, at| at.accept(invisible::refuse(it.trim())));
    }

    pub fn duration(&self, text: &str) -> Duration {
        let duration = self.accept(parse_duration(text)).unwrap_or_default();
        self.require(duration >= Duration::from_millis(1), "must be at least 1ms");
        duration
    }

    /// Compiles an expression. When it fails on an event, it goes by its field's name in the source or target.
    pub fn expression(&self, text: Option<&str>, yields: Yields) -> Option<Expression> {
        let name = self
            .path
            .split_once("].")
            .map_or(&*self.path, |(_, name)| name);
        self.accept(Expression::compile(name, text?, yields, self.variables))
    }

    /// One that another party must have too, so that a character pasted along with it does harm.
    pub fn secret(&self, reference: &SecretKeyRef) -> Option<&[u8]> {
        let value = self.own_secret(reference)?;
        // A file of several lines may have such characters in its comments.
        let line = str::from_utf8(value).ok().filter(|it| !it.contains('\n'));
        let checked = invisible::refuse(line.unwrap_or_default());
        let SecretKeyRef { name, key } = reference;
        self.accept(checked.map_err(|why| format!("key \"{key}\" of Secret \"{name}\" {why}")))?;
        Some(value)
    }

    /// One that only Hookline uses, for which any bytes will do.
    pub fn own_secret(&self, reference: &SecretKeyRef) -> Option<&[u8]> {
        if self.secrets.partial && !self.secrets.contains(&reference.name) {
            return None;
        }
        self.accept(self.secrets.value(reference))
    }

    /// Without an error if it is missing: that is for the field that names it to report.
    pub fn secret_if_any(&self, reference: &SecretKeyRef) -> Option<&[u8]> {
        self.secrets.value(reference).ok()
    }

    pub fn secret_text(&self, from: &ValueFrom) -> Option<Secret> {
        let text = str::from_utf8(self.secret(&from.secret_key_ref)?);
        self.accept(text.map_err(|_| "the Secret's value is not text"))
            .map(Secret::new)
    }

    /// The value of `field`, or else of its twin `<field>From`, with the place it came from.
    pub fn text(
        &self,
        field: &str,
        plain: &Option<String>,
        from: &Option<ValueFrom>,
    ) -> Option<(Secret, Self)> {
        let twin = self.at(&format!("{field}From"));
        let secret = from.as_ref().and_then(|from| twin.secret_text(from));
        plain
            .as_deref()
            .map(|text| (Secret::new(text), self.at(field)))
            .or(secret.zip(Some(twin)))
    }

    /// `url`, or else `urlFrom`. If the Secret is missing, a name that never resolves stands in.
    pub fn url_or_from(&self, plain: &Option<String>, from: &Option<ValueFrom>) -> Option<Url> {
        match self.text("url", plain, from) {
            Some((text, place)) => place.url(text.expose()),
            None => self.url("https://unknown.invalid"),
        }
    }

    pub fn url(&self, text: &str) -> Option<Url> {
        self.accept(parse_url(text))
    }
}

/// The errors never quote the URL, which may come from a Secret.
fn parse_url(text: &str) -> Result<Url, String> {
    invisible::refuse(text)?;
    let url = Url::parse(text).map_err(|error| format!("is not a URL: {error}"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err("must start with http:// or https://".into());
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(
            "must not hold a user or password: send them in an Authorization header".into(),
        );
    }
    if url.fragment().is_some() {
        return Err("must not hold a #fragment, which is never sent: write %23 for a #".into());
    }
    url.as_str()
        .parse::<http::Uri>()
        .map_err(|error| format!("is not a URL: {error}"))?;
    check_host(url.host_str().unwrap_or_default())?;
    Ok(url)
}

/// Refuses an address that no worker would call. Whether loopback is allowed is for the worker to say.
pub(crate) fn check_host(host: &str) -> Result<(), String> {
    match host.trim_matches(['[', ']']).parse() {
        Ok(address) => check_address(address, true).map_err(|refused| refused.to_string()),
        Err(_) => Ok(()),
    }
}
