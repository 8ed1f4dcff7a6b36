//! What the body can know of its own attempt.

use crate::time::stopwatch::Stopwatch;
use core::time::Duration;

/// The attempt that is running, bound in the body by `attempt = name`.
///
/// ```
/// # use retry_core::retry;
/// #[retry(max_attempts = 3, base_delay_ms = 1, attempt = attempt)]
/// fn pick_host() -> Option<&'static str> {
///     attempt.is_last().then_some("fallback")
/// }
///
/// assert_eq!(pick_host(), Some("fallback"));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    pub(crate) number: u32,
    pub(crate) is_last: bool,
    pub(crate) stopwatch: Stopwatch,
}

impl Attempt {
    /// This attempt's number, from 1.
    #[inline]
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Whether the count allows no further attempt. A time limit, a budget or a breaker may
    /// end the call after an attempt for which this is `false`.
    #[inline]
    pub fn is_last(&self) -> bool {
        self.is_last
    }

    /// The time left now until `max_elapsed_ms`, or `None` without that limit.
    pub fn remaining(&self) -> Option<Duration> {
        self.stopwatch.get_remaining()
    }
}
