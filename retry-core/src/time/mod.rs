//! Reading the time, and waiting.

#[cfg(feature = "std")]
#[doc(hidden)]
pub(crate) mod clock;
#[cfg(all(feature = "std", any(feature = "http", feature = "serde")))]
pub(crate) mod parse;
#[cfg(feature = "std")]
pub(crate) mod runtime;
#[cfg(feature = "std")]
pub(crate) mod sleep;
pub(crate) mod sleeper;
#[doc(hidden)]
pub(crate) mod stopwatch;
#[cfg(feature = "std")]
#[doc(hidden)]
pub(crate) mod timeout;

use core::time::Duration;

/// A `Duration` or an `Option<Duration>`. `timeout` takes either, and `delay` may return either.
#[diagnostic::on_unimplemented(
    message = "expected a `Duration` or an `Option<Duration>`, found `{Self}`",
    label = "write it as a `Duration`, such as `Duration::from_millis(..)`"
)]
pub trait OptionalDuration {
    /// The duration, if there is one.
    fn into_option(self) -> Option<Duration>;
}

impl OptionalDuration for Duration {
    #[inline]
    fn into_option(self) -> Option<Duration> {
        Some(self)
    }
}

impl OptionalDuration for Option<Duration> {
    #[inline]
    fn into_option(self) -> Self {
        self
    }
}
