//! The HTTP rules, against real servers on loopback.

#[path = "../common/mod.rs"]
mod common;
#[path = "../../examples/support/flaky_server.rs"]
mod flaky_server;

mod clients;
mod events;
mod llm_client;
mod per_host;
mod repeats;
