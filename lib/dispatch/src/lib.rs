//! All JetStream calls.
