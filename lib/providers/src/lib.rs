//! How each provider signs and identifies its webhooks. Nothing here does I/O or reads a clock.
//!
//! A [`Profile`] describes one provider. It is built from a `custom` block, which is a user's or
//! one of the presets in [`profiles`]. [`api`] builds the requests that backfill and refetch send,
//! and reads their responses.

pub mod api;
mod authenticate;
mod batch;
mod body;
mod certificate;
pub mod compliance;
mod content;
mod custom;
mod draft;
mod encoding;
mod error;
mod evidence;
mod forward;
mod handshake;
mod identity;
mod inflate;
mod json;
mod key;
pub mod lookups;
pub mod privacy;
mod profile;
pub mod profiles;
mod public_key;
mod readable;
mod receive;
mod record;
mod records;
mod remove;
mod request;
mod sample;
mod scheme;
mod sensitive;
mod sign;
mod signed_url;
mod skim;
mod text;
mod token;

pub use body::Body;
pub use certificate::Certificate;
pub use custom::CustomError;
pub use error::{Refusal, SecretError};
pub use forward::Unforwardable;
pub use handshake::Answer;
pub use hookline_crds::{OtherBody, Provider};
pub use identity::Identity;
pub use inflate::{MAX_UNVERIFIED_BYTES, MAX_UNVERIFIED_RATIO, is_compressed};
pub use json::Json;
pub use key::Key;
pub use profile::{ITEM_HEADER, Profile};
pub use record::{Record, Version};
pub use request::{Events, Received, Request};
pub use sample::Sample;
pub use sensitive::{MASK, Sensitive};
pub use sign::{Draft, SignError};
