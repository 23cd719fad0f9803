//! Webhook intake.
