//! The binary against real Postgres and NATS servers, with no cluster.

mod admin;
mod observability;
mod recovery;
mod replay;
mod rules;
