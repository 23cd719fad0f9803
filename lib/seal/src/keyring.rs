//! Several keys, of which the first seals and any opens. Without a key, values pass through.
//!
//! Sealed bytes are a mark, the key's id and the sealed value. Sealed text is the same in base64,
//! under a mark of its own. Whatever precedes that mark stays readable, and opening drops it.

use crate::{Error, ID_LENGTH, Key};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use std::borrow::Cow;
use std::sync::Arc;

/// No compressed body, header line or UTF-8 text starts like this.
const BYTES_MARK: &[u8] = b"\x01\xff";
pub const TEXT_MARK: char = '\x01';

#[derive(Clone)]
pub struct NamedKey {
    /// How people know it.
    pub name: String,
    pub key: Key,
}

impl NamedKey {
    pub fn new(name: String, secret: &[u8]) -> Result<Self, Error> {
        let key = Key::new(secret, "hookline store 1")?;
        Ok(Self { name, key })
    }
}

#[derive(Clone, Default)]
pub struct Keyring(Arc<[NamedKey]>);

impl Keyring {
    pub fn new(keys: Vec<NamedKey>) -> Self {
        Self(keys.into())
    }

    pub fn keys(&self) -> &[NamedKey] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The id of the key that seals. Empty if there is none.
    pub fn first_id(&self) -> &str {
        self.first().map_or("", Key::id)
    }

    /// Whether it opens what the key of this id has sealed. The empty id stands for plain values.
    pub fn opens(&self, id: &str) -> bool {
        id.is_empty() || self.find(id).is_ok()
    }

    pub fn seal<'a>(&self, value: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(key) = self.first() else {
            return value.into();
        };
        let prefix = [BYTES_MARK, key.id().as_bytes()];
        key.seal_after(&prefix, rand::random(), &[value]).into()
    }

    pub fn open<'a>(&self, stored: &'a [u8]) -> Result<Cow<'a, [u8]>, Error> {
        let Some((id, sealed)) = stored.strip_prefix(BYTES_MARK).and_then(split_id) else {
            return Ok(stored.into());
        };
        Ok(self.find(id)?.open_owned(sealed.to_vec())?.into())
    }

    /// Equal texts give equal results, so that a database can group and compare them.
    pub fn seal_text(&self, text: &str) -> String {
        let Some(key) = self.first() else {
            return text.into();
        };
        let text = text.as_bytes();
        let sealed = key.seal_after(&[], key.salt_for(text), &[text]);
        format!("{TEXT_MARK}{}{}", key.id(), BASE64.encode(sealed))
    }

    /// Of several sealed texts in a row, it opens the last.
    pub fn open_text<'a>(&self, stored: &'a str) -> Result<Cow<'a, str>, Error> {
        let last = stored.rsplit_once(TEXT_MARK);
        let Some((id, encoded)) = last.and_then(|(_, last)| split_id(last.as_bytes())) else {
            return Ok(stored.into());
        };
        let key = self.find(id)?;
        let sealed = BASE64.decode(encoded).map_err(|_| Error::NotAuthentic)?;
        let text = String::from_utf8(key.open_owned(sealed)?);
        Ok(text.map_err(|_| Error::NotAuthentic)?.into())
    }

    fn first(&self) -> Option<&Key> {
        self.0.first().map(|named| &named.key)
    }

    fn find(&self, id: &str) -> Result<&Key, Error> {
        let mut keys = self.0.iter().map(|named| &named.key);
        keys.find(|key| key.id() == id)
            .ok_or_else(|| Error::MissingKey(id.into()))
    }
}

fn split_id(marked: &[u8]) -> Option<(&str, &[u8])> {
    let (id, rest) = marked.split_at_checked(ID_LENGTH)?;
    let is_id = id.iter().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'));
    Some((str::from_utf8(id).ok().filter(|_| is_id)?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keyring(letters: &str) -> Keyring {
        let key = |letter: u8| NamedKey::new(String::new(), &[letter; 32]).unwrap();
        Keyring::new(letters.bytes().map(key).collect())
    }

    #[test]
    fn the_first_key_seals_and_any_opens() {
        let (bytes, text) = (keyring("ab").seal(b"Ann"), keyring("ab").seal_text("Ann"));
        for letters in ["a", "ca"] {
            assert_eq!(&*keyring(letters).open(&bytes).unwrap(), b"Ann");
            assert_eq!(keyring(letters).open_text(&text).unwrap(), "Ann");
        }
        let missing = Some(Error::MissingKey(keyring("a").first_id().into()));
        for letters in ["", "b"] {
            assert_eq!(keyring(letters).open(&bytes).err(), missing);
            assert_eq!(keyring(letters).open_text(&text).err(), missing);
        }
    }

    #[test]
    fn plain_values_pass_through() {
        assert_eq!(&*keyring("").seal(b"Ann"), b"Ann");
        assert_eq!(keyring("").seal_text("Ann"), "Ann");
        for plain in ["", "Ann", "\x01", "\x01 is no mark without an id"] {
            let bytes = plain.as_bytes();
            assert_eq!(keyring("a").open(bytes).unwrap(), bytes);
            assert_eq!(keyring("a").open_text(plain).unwrap(), plain);
        }
    }

    #[test]
    fn only_equal_texts_are_sealed_alike() {
        let keys = keyring("a");
        assert_eq!(keys.seal_text("Ann"), keys.seal_text("Ann"));
        assert_ne!(keys.seal_text("Ann")[..30], keys.seal_text("Anna")[..30]);
        assert_ne!(keys.seal(b"Ann"), keys.seal(b"Ann"));
    }
}
