//! Where a request says which event it is.

use std::borrow::Cow;

use hookline_crds::AccountFormat;
use http::HeaderName;

use crate::text::{Place, Text, Values};

/// What the sender calls an event. Text from a body may hold any character, NUL included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity<'a> {
    /// The same on every retry. Without one, duplicates are told by their bodies.
    pub id: Option<Cow<'a, str>>,
    pub topic: Option<Cow<'a, str>>,
    pub account: Option<Cow<'a, str>>,
    pub api_version: Option<Cow<'a, str>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Fields {
    pub id: Text,
    pub topic: Text,
    pub account: Text,
    pub api_version: Text,
}

impl Fields {
    pub fn read<'a>(&self, values: Values<'a>) -> Identity<'a> {
        Identity {
            id: self.id.read(values),
            topic: self.topic.read(values),
            account: self.account.read(values),
            api_version: self.api_version.read(values),
        }
    }

    /// What the places must hold for [`Self::read`] to give this identity, as far as they can.
    pub fn solve<'a>(&self, identity: &'a Identity) -> Vec<(&Place, &'a str)> {
        let parts = [
            (&self.id, &identity.id),
            (&self.topic, &identity.topic),
            (&self.account, &identity.account),
            (&self.api_version, &identity.api_version),
        ];
        let solved = parts.map(|(text, value)| text.solve(value.as_deref()?));
        solved.into_iter().flatten().flatten().collect()
    }

    pub fn body_paths(&self) -> impl Iterator<Item = &str> {
        let texts = [&self.id, &self.topic, &self.account];
        let places = texts.into_iter().flat_map(Text::places);
        places.filter_map(|place| match place {
            Place::Body(path) => Some(path.as_str()),
            _ => None,
        })
    }

    pub fn headers(&self) -> impl Iterator<Item = &HeaderName> {
        let texts = [&self.id, &self.topic, &self.account, &self.api_version];
        texts
            .into_iter()
            .flat_map(Text::places)
            .filter_map(Place::header)
    }
}

pub(crate) fn canonical(format: AccountFormat, account: Cow<str>) -> Cow<str> {
    let name = match format {
        AccountFormat::Text => return account,
        AccountFormat::Lowercase => &*account,
        AccountFormat::Site => {
            let site = account
                .split_once("://")
                .map_or(&*account, |(_, site)| site);
            site.trim_end_matches('/')
        }
    };
    if name.len() == account.len() && !name.bytes().any(|byte| byte.is_ascii_uppercase()) {
        return account;
    }
    name.to_ascii_lowercase().into()
}
