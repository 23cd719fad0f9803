//! The console's cookies.

use axum::http::{HeaderMap, HeaderName, header::SET_COOKIE};
use hookline_admin::shell::cookie_named;
use reqwest::Url;
use std::time::Duration;

pub struct Cookies {
    prefix: &'static str,
    attributes: &'static str,
}

impl Cookies {
    pub fn for_site(url: &Url) -> Self {
        match url.scheme() {
            // A browser lets no other host of the same domain set a cookie with such a name.
            "https" => Self {
                prefix: "__Host-hookline-",
                attributes: "Path=/; HttpOnly; SameSite=Lax; Secure",
            },
            _ => Self {
                prefix: "hookline-",
                attributes: "Path=/; HttpOnly; SameSite=Lax",
            },
        }
    }

    pub fn get<'a>(&self, name: &str, headers: &'a HeaderMap) -> Option<&'a str> {
        cookie_named(&format!("{}{name}", self.prefix), headers)
    }

    pub fn set(&self, name: &str, value: &str, life: Duration) -> (HeaderName, String) {
        let Self { prefix, attributes } = self;
        let seconds = life.as_secs();
        let cookie = format!("{prefix}{name}={value}; Max-Age={seconds}; {attributes}");
        (SET_COOKIE, cookie)
    }

    pub fn clear(&self, name: &str) -> (HeaderName, String) {
        self.set(name, "", Duration::ZERO)
    }
}
