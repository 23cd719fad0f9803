//! These run last, so no other test waits for their pods to go.

mod benchmark;
mod crowd;
