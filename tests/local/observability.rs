//! Metrics, logs, traces and notifications.

mod history;
mod logs;
mod metrics;
mod notifications;
mod prometheus;
mod traces;
