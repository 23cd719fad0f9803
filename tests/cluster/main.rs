//! Hookline on a real cluster, through `helm` and `kubectl`. Run these with `tests/cluster/run`.
//!
//! The tests share one release. Those in `pipeline` run side by side, and the others one at a time.

mod chart;
mod disruption;
mod pipeline;
mod scale_benchmark;
mod support;
