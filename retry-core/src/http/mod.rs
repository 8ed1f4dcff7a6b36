//! The rules for retrying HTTP. Needs the `http` feature.
//!
//! [`is_transient`] and [`retry_after`] work on the types of the `http` crate, which reqwest, hyper
//! and ureq share. [`Retry::http`](crate::Retry::http) is the whole configuration of a client whose
//! attempts end in an [`Error`]. The `reqwest` feature adds `send` and `open`, which make such attempts,
//! and `download`.

// Only the integrations make errors, and each makes its own share.
#![cfg_attr(
    not(all(feature = "reqwest-middleware", feature = "sse", feature = "tower")),
    allow(dead_code)
)]

#[cfg(any(feature = "reqwest", feature = "tower"))]
mod classify;
#[cfg(feature = "reqwest")]
mod download;
mod error;
mod error_kind;
#[cfg(feature = "tower")]
mod layer;
#[cfg(any(feature = "reqwest-middleware", feature = "tower"))]
mod per_host;
mod request_info;
#[cfg(feature = "reqwest")]
mod reqwest;
#[cfg(any(feature = "reqwest-middleware", feature = "tower"))]
mod response;
mod retry_after;
mod rules;
#[cfg(feature = "sse")]
mod sse;

#[cfg(feature = "reqwest")]
pub use self::{download::download, reqwest::*};
pub use error::Error;
#[cfg(feature = "tower")]
pub use layer::{Layer, Retrying};
#[cfg(any(feature = "reqwest-middleware", feature = "tower"))]
pub use response::Attempts;
pub use retry_after::retry_after;
pub use rules::is_transient;
#[cfg(feature = "sse")]
pub use sse::{Event, event_source};
