//! How often a function is retried, and how long it waits.

#[path = "../common/mod.rs"]
mod common;

mod callbacks;
mod config;
mod config_files;
mod cost;
mod counts;
mod delays;
mod elapsed;
mod fake_clock;
mod filters;
mod hooks;
mod layered_config;
mod max_elapsed;
mod retry_after;
mod sleepers;
mod timeouts;
