//! What expansions call. Not public API: any release may change it.

#[cfg(feature = "std")]
mod attempt;
mod decision;
mod give_up;
mod types;

pub use crate::{
    __retry_needs_std as needs_std, Outcome,
    execution::{failure::FailureKind, rules::Query, state::RetryState},
    time::stopwatch::Stopwatch,
};
#[cfg(feature = "std")]
pub use {
    crate::{
        breaker::permit::PermitHolder,
        execution::engine::Execution,
        time::{clock::ClockInstant, sleep::yield_once, timeout::Timeout},
    },
    attempt::*,
};
pub use {decision::*, give_up::*, types::*};

/// Makes the body an `FnOnce`, which may return borrows of what it captures.
#[inline]
pub fn run<R>(attempt: impl FnOnce() -> R) -> R {
    attempt()
}

/// Finds a `T` behind any references and smart pointers.
#[inline]
pub fn borrow<T>(value: &T) -> &T {
    value
}

/// `last_error` before the first attempt, with its type.
#[inline]
pub fn no_error<R: Outcome>() -> Option<R::Error> {
    None
}

#[inline]
pub fn into_error<R: Outcome>(outcome: R) -> Option<R::Error> {
    outcome.split().err().flatten()
}

/// `needs_std!({ error } { code })`. The macro crate cannot tell which applies, because its
/// features are those of the host.
#[cfg(feature = "std")]
#[doc(hidden)]
#[macro_export]
macro_rules! __retry_needs_std {
    ($error:tt $code:tt) => {
        $code
    };
}

#[cfg(not(feature = "std"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __retry_needs_std {
    ($error:tt $code:tt) => {
        $error
    };
}
