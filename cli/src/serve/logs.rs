//! JSON lines on standard output, written by a thread of their own.

use std::io::{BufWriter, stdout};
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::EnvFilter;

pub type Flush = WorkerGuard;

/// If the output is not read, lines are dropped rather than webhooks delayed.
pub fn start() -> Flush {
    let output = BufWriter::with_capacity(64 << 10, stdout());
    let (writer, flush) =
        NonBlockingBuilder::default().buffered_lines_limit(32 << 10).finish(output);
    let filter = EnvFilter::try_from_default_env()
        .unwrap_or_else(|_| "warn,async_nats=off,hookline=info".into());
    let format = tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_span_list(false);
    format.with_env_filter(filter).with_writer(writer).init();
    flush
}
