//! Logs and metrics. They have their own process, because `tracing` caches for each call site whether
//! any subscriber wants it.

#[path = "../common/mod.rs"]
mod common;
#[path = "../../examples/support/flaky_server.rs"]
mod flaky_server;

mod counters;
mod logs;
