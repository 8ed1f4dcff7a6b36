//! Runs the examples of the README and the manual as doctests.

#![cfg(doctest)]

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("recipes.md")]
mod recipes {}

#[doc = include_str!("testing.md")]
mod testing {}

#[doc = include_str!("breaker-and-budget.md")]
mod breaker_and_budget {}

#[doc = include_str!("rate-limits.md")]
mod rate_limits {}

#[doc = include_str!("configuration.md")]
mod configuration {}

#[doc = include_str!("telemetry.md")]
mod telemetry {}

#[doc = include_str!("http.md")]
mod http {}

#[doc = include_str!("loops-and-streams.md")]
mod loops_and_streams {}

#[doc = include_str!("services.md")]
mod services {}
