//! What people may do, and the grants that prove it to a pipeline.
//!
//! A pipeline's pods cannot ask Kubernetes who someone is, and must never hold a person's
//! credentials. So the console or the operator asks, and signs the answer: that is a grant.

mod grant;
mod key;
mod permission;
mod rbac;
mod summary;

pub use grant::{GRANT_HEADER, GRANT_LIFE, Grant, pipeline_root};
pub use key::{Key, digest, random_secret, same};
pub use permission::{Permission, Permissions};
pub use rbac::Rbac;

/// Where receivers take the calls of the installation's console.
pub const CONSOLE_PORT: u16 = 8082;
