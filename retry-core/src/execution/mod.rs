//! The state of one call, and the decision that follows each failure.

#[cfg(feature = "std")]
mod admission;
#[cfg(feature = "std")]
pub(crate) mod call;
pub(crate) mod decision;
#[cfg(feature = "std")]
pub(crate) mod engine;
pub(crate) mod failure;
#[cfg(feature = "std")]
mod handle;
#[cfg(feature = "std")]
pub(crate) mod progress;
#[cfg(feature = "std")]
mod results;
pub(crate) mod rules;
pub(crate) mod state;
