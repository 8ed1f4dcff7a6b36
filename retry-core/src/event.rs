//! The events that the hooks receive.

use core::{fmt, time::Duration};

/// What `delay` and `on_retry` get before each delay.
///
/// It displays as one line, such as `attempt 2 failed, retrying in 2.1s`. The line leaves out
/// the error, which may hold secrets and need not be `Display`.
#[derive(Debug)]
pub struct RetryEvent<'a, E> {
    pub(crate) name: Name,
    pub(crate) attempt: u32,
    pub(crate) max_attempts: u32,
    pub(crate) elapsed: Duration,
    pub(crate) delay: Duration,
    pub(crate) error: Option<&'a E>,
}

impl<'a, E> RetryEvent<'a, E> {
    /// The `name` argument, or else the path of the function.
    pub fn name(&self) -> &'static str {
        self.name.get()
    }

    /// The attempt that failed, from 1.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// The number of attempts that the policy allows. It is `u32::MAX` if there is no limit.
    pub fn max_attempts(&self) -> u32 {
        self.max_attempts
    }

    /// The time since the start of the call, as `max_elapsed` counts it. Without `std` it is the sum of the delays.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// The delay that is about to start. `delay` sees the one that the policy planned.
    pub fn delay(&self) -> Duration {
        self.delay
    }

    /// The attempt's error. There is none for `None`, or for a value that `until` rejected.
    pub fn error(&self) -> Option<&'a E> {
        self.error
    }

    #[cfg(feature = "std")]
    pub(crate) fn map_error<F>(&self, view: impl Fn(&E) -> Option<&F>) -> RetryEvent<'a, F> {
        let Self { name, attempt, max_attempts, elapsed, delay, error } = *self;
        RetryEvent { name, attempt, max_attempts, elapsed, delay, error: error.and_then(view) }
    }
}

impl<E> fmt::Display for RetryEvent<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "attempt {} failed, retrying in {:?}", self.attempt, self.delay)
    }
}

/// What `on_give_up` gets when a call ends without success.
///
/// It displays as [`GaveUp`] does, without the error.
#[derive(Debug)]
pub struct GiveUpEvent<'a, E> {
    pub(crate) gave_up: GaveUp,
    pub(crate) max_attempts: u32,
    pub(crate) error: Option<&'a E>,
}

impl<'a, E> GiveUpEvent<'a, E> {
    /// The `name` argument, or else the path of the function.
    pub fn name(&self) -> &'static str {
        self.gave_up.name()
    }

    /// The attempt that failed, or that the breaker rejected, from 1.
    pub fn attempt(&self) -> u32 {
        self.gave_up.attempt
    }

    /// The number of attempts that the policy allows. It is `u32::MAX` if there is no limit.
    pub fn max_attempts(&self) -> u32 {
        self.max_attempts
    }

    /// The time since the start of the call, as `max_elapsed` counts it. Without `std` it is the sum of the delays.
    pub fn elapsed(&self) -> Duration {
        self.gave_up.elapsed
    }

    /// Why there is no further attempt.
    pub fn reason(&self) -> GiveUpReason {
        self.gave_up.reason
    }

    /// The last attempt's error. There is none for `None`, or for a value that `until` rejected.
    pub fn error(&self) -> Option<&'a E> {
        self.error
    }

    #[cfg(feature = "std")]
    pub(crate) fn map_error<F>(&self, view: impl Fn(&E) -> Option<&F>) -> GiveUpEvent<'a, F> {
        GiveUpEvent {
            gave_up: self.gave_up,
            max_attempts: self.max_attempts,
            error: self.error.and_then(view),
        }
    }
}

impl<E> fmt::Display for GiveUpEvent<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.gave_up.fmt(f)
    }
}

/// When and why a call gave up. `or_else` gets it beside the last error, and `Call::failed` returns it.
///
/// It displays as one line, such as `gave up at attempt 4: no attempts left`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GaveUp {
    pub(crate) name: Name,
    pub(crate) attempt: u32,
    pub(crate) elapsed: Duration,
    pub(crate) reason: GiveUpReason,
}

impl GaveUp {
    /// The `name` argument, or else the path of the function.
    pub fn name(&self) -> &'static str {
        self.name.get()
    }

    /// The attempt that failed, or that the breaker rejected, from 1.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// The time since the start of the call, as `max_elapsed` counts it. Without `std` it is the sum of the delays.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// Why there is no further attempt.
    pub fn reason(&self) -> GiveUpReason {
        self.reason
    }
}

impl fmt::Display for GaveUp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "gave up at attempt {}: {}", self.attempt, self.reason)
    }
}

impl core::error::Error for GaveUp {}

/// The name of a call. By default it is that of a type which the expansion declares, or of a
/// closure. Either starts with the path of the function around it, the type of a method included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Name(pub(crate) &'static str);

impl Name {
    pub(crate) fn get(self) -> &'static str {
        self.0.trim_end_matches("::__RetryName").trim_end_matches("::{{closure}}")
    }
}

/// Why a call ended without success.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GiveUpReason {
    /// The last attempt that the count allows failed.
    Exhausted,
    /// `on` or `when` rejected the error.
    NotRetryable,
    /// The attempt or the next delay would reach `max_elapsed_ms`.
    OutOfTime,
    /// The delay from `retry_after` was longer than both `max_retry_after_ms` and the backoff.
    RetryAfterTooLong,
    /// The budget had no token left.
    BudgetEmpty,
    /// The breaker rejected the call, or was open when an attempt failed.
    CircuitOpen,
    /// `delay` returned `None`.
    Stopped,
}

impl fmt::Display for GiveUpReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Exhausted => "no attempts left",
            Self::NotRetryable => "the error is not retryable",
            Self::OutOfTime => "out of time",
            Self::RetryAfterTooLong => "the requested delay exceeds `max_retry_after`",
            Self::BudgetEmpty => "the retry budget is empty",
            Self::CircuitOpen => "the circuit breaker is open",
            Self::Stopped => "the `delay` callback returned `None`",
        })
    }
}
