//! Retry a sync or async function by annotating it.
//!
//! ```
//! use retry_core::retry;
//! use std::{fs, io, path::Path};
//!
//! #[retry(max_retries = 3, base_delay_ms = 1000)]
//! fn load(path: &Path) -> io::Result<String> {
//!     fs::read_to_string(path)
//! }
//! ```
//!
//! [`macro@retry`] is the reference for the arguments. [`retrying!`] retries one expression,
//! [`Policy`] holds the numbers as a value, and `Retry` holds a whole configuration for many
//! functions to share. It also starts a `Call`, for a loop that you write, and a stream that
//! reconnects.
//!
//! # Cargo features
//!
//! | feature | gives |
//! |---|---|
//! | `std` (default) | The built-in sleepers, the clock, fresh randomness, `Retry`, `CircuitBreaker` and `Throttle`. Without it the crate is `no_std` and needs no allocator |
//! | `tokio` (default) | tokio's timer and clock inside a tokio runtime |
//! | `test-util` | `testing::FakeClock` |
//! | `tracing` | An event for each retry and recovery (`INFO`), and each give-up and breaker change (`WARN`), with the target `retry_core`. Never arguments, and error text only after `Retry::log_errors` |
//! | `metrics` | Counters of the same, and histograms of the delays, for version 0.25 of the `metrics` crate |
//! | `tower` | `Retry` as a tower layer, and with `http`, `http::Layer`. It depends on hyper, hyper-util, h2 and tower for their error types |
//! | `serde` | `Deserialize` for [`Policy`], the breaker, the budget and the throttle, and `Serialize` for `Policy` |
//! | `http` | `Retry::http`, `http::Error`, and for any client built on the `http` crate `http::is_transient` and `http::retry_after` |
//! | `reqwest` | `http::send`, `http::open` and `http::download`. It turns on no feature of reqwest, and is not for `wasm32-unknown-unknown` |
//! | `reqwest-blocking` | `http::blocking` |
//! | `reqwest-middleware` | `http::Middleware` |
//! | `sse` | `http::event_source`, for server-sent events |

#![no_std]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(any(feature = "std", test))]
extern crate std;

mod attempt;
#[cfg(feature = "std")]
mod breaker;
#[cfg(target_has_atomic = "ptr")]
mod budget;
mod cold;
#[cfg(feature = "serde")]
mod config;
mod error;
mod event;
#[doc(hidden)]
mod execution;
#[cfg(feature = "std")]
mod hedge;
#[cfg(feature = "http")]
pub mod http;
#[cfg(feature = "tower")]
#[path = "tower/mod.rs"]
pub mod layer;
#[cfg(test)]
mod model_check;
mod outcome;
mod policy;
#[cfg(feature = "std")]
mod retry;
#[cfg(feature = "std")]
mod stream;
mod telemetry;
#[cfg(feature = "test-util")]
pub mod testing;
#[cfg(feature = "std")]
mod throttle;
mod time;

#[doc(hidden)]
#[path = "macro_support/mod.rs"]
pub mod __private;

#[doc = include_str!("attribute.md")]
pub use retry_macro::retry;
#[doc = include_str!("retrying.md")]
pub use retry_macro::retrying;

pub use attempt::Attempt;
#[cfg(feature = "std")]
pub use breaker::{CircuitBreaker, state::CircuitState};
#[cfg(target_has_atomic = "ptr")]
pub use budget::RetryBudget;
pub use error::{CircuitOpen, ErrorClass, NotReady, TimedOut};
pub use event::{GaveUp, GiveUpEvent, GiveUpReason, RetryEvent};
pub use outcome::Outcome;
pub use policy::{Delays, Jitter, Policy};
#[cfg(all(feature = "std", not(all(target_family = "wasm", target_os = "unknown"))))]
pub use time::sleep::sleep;
#[cfg(feature = "std")]
pub use time::sleep::{Sleep, sleep_async};
pub use time::{
    OptionalDuration,
    sleeper::{AsyncSleeper, Sleeper},
};
#[cfg(feature = "std")]
pub use {
    execution::call::Call,
    retry::{Retry, shared::Shared},
    throttle::Throttle,
};
