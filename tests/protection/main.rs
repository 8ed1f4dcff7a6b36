//! What calls share in order to protect a service.

#[path = "../common/mod.rs"]
mod common;
#[path = "../../examples/support/flaky_server.rs"]
mod flaky_server;

mod breaker;
mod breaker_model;
mod budget;
mod classes;
mod failure_rate;
mod hedging;
mod load;
mod production;
mod throttle;
