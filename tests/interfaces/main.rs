//! `Retry`, and the interfaces that drive it.

#[path = "../common/mod.rs"]
mod common;
#[path = "../../examples/support/flaky_server.rs"]
mod flaky_server;

mod call;
mod conformance;
mod published_loops;
mod reconnecting;
mod tower_layers;
mod with;
