//! The numbers that govern a retry loop.

pub(crate) mod backoff;
mod jitter;
mod run;

pub use backoff::Jitter;

use backoff::{Backoff, nanos};
use core::{ops::Range, time::Duration};

/// How often to retry and how long to wait, as a value.
///
/// Pass one to the attribute as `policy = ..`, or retry a closure with [`run`](Self::run) or
/// [`run_async`](Self::run_async). No setter panics: a value out of range takes the nearest
/// valid meaning.
///
/// ```
/// use retry_core::Policy;
/// use std::time::Duration;
///
/// const POLICY: Policy = Policy::new().max_retries(4).base_delay(Duration::from_secs(1));
///
/// let delays: Vec<u128> = POLICY.delays().map(|delay| delay.as_millis()).collect();
/// assert_eq!(delays, [1000, 2100, 4200, 8300]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Policy {
    pub(crate) max_retries: u32,
    pub(crate) backoff: Backoff,
    /// Until `max_delay` is set, the cap follows the base.
    pub(crate) has_default_cap: bool,
    pub(crate) max_elapsed: Option<Duration>,
    pub(crate) max_retry_after: Duration,
}

impl Policy {
    /// The policy of a bare `#[retry]`: three retries, after 1 s, 2.1 s and 4.2 s.
    #[inline]
    pub const fn new() -> Self {
        Self {
            max_retries: 3,
            backoff: Backoff {
                base_ns: nanos(Duration::from_secs(1)),
                cap_ns: nanos(Duration::from_secs(30)),
                multiplier: 2.0,
                jitter: Jitter::Deterministic,
                seed: None,
            },
            has_default_cap: true,
            max_elapsed: None,
            max_retry_after: Duration::from_secs(5 * 60),
        }
    }

    /// Three retries, each after exactly `delay`.
    ///
    /// ```
    /// # use {retry_core::Policy, std::time::Duration};
    /// // Every 100 ms, for 5 s.
    /// let policy = Policy::constant(Duration::from_millis(100))
    ///     .unlimited_retries()
    ///     .max_elapsed(Duration::from_secs(5));
    /// assert_eq!(policy.delays().nth(999), Some(Duration::from_millis(100)));
    /// ```
    #[inline]
    pub const fn constant(delay: Duration) -> Self {
        Self::new().base_delay(delay).multiplier(1.0).jitter(Jitter::None)
    }

    /// Removes the limit on the number of retries, as `max_retries(u32::MAX)` does.
    #[inline]
    pub const fn unlimited_retries(self) -> Self {
        self.max_retries(u32::MAX)
    }

    /// Sets the number of retries after the first call. The default is 3.
    #[inline]
    pub const fn max_retries(mut self, retries: u32) -> Self {
        self.max_retries = retries;
        self
    }

    /// Sets the number of calls in all. Zero means one.
    #[inline]
    pub const fn max_attempts(self, attempts: u32) -> Self {
        self.max_retries(attempts.saturating_sub(1))
    }

    /// Sets the first delay. The default is 1 s.
    #[inline]
    pub const fn base_delay(mut self, delay: Duration) -> Self {
        self.backoff.base_ns = nanos(delay);
        if self.has_default_cap {
            let unit = if delay.as_secs() == 0 { Duration::from_secs(1) } else { delay };
            self.backoff.cap_ns = nanos(unit).saturating_mul(30);
        }
        self
    }

    /// Caps every computed delay, the first too. The default is 30 s, or 30 times the base if
    /// that is larger. No computed delay is longer than 584 years.
    #[inline]
    pub const fn max_delay(mut self, cap: Duration) -> Self {
        self.backoff.cap_ns = nanos(cap);
        self.has_default_cap = false;
        self
    }

    /// Sets the growth from one delay to the next. The default is 2. Less than 1, or NaN, means 1.
    #[inline]
    pub const fn multiplier(mut self, multiplier: f64) -> Self {
        self.backoff.multiplier = multiplier.max(1.0).min(f64::MAX);
        self
    }

    /// Sets how delays are spread. The default is [`Jitter::Deterministic`].
    ///
    /// Without the `std` feature there is no source of randomness, and the seed defaults to 0:
    /// give each device its own [`seed`](Self::seed).
    #[inline]
    pub const fn jitter(mut self, jitter: Jitter) -> Self {
        self.backoff.jitter = jitter;
        self
    }

    /// Makes random delays repeatable: every call then waits the same.
    #[inline]
    pub const fn seed(mut self, seed: u64) -> Self {
        self.backoff.seed = Some(seed);
        self
    }

    /// Starts no delay that would end at or after `limit`, counted from the start of the call.
    ///
    /// Needs the `std` feature.
    #[cfg(feature = "std")]
    #[inline]
    pub const fn max_elapsed(mut self, limit: Duration) -> Self {
        self.max_elapsed = Some(limit);
        self
    }

    /// Gives up on a `retry_after` delay that is longer than both `limit` and the backoff. The
    /// default is 5 minutes.
    #[inline]
    pub const fn max_retry_after(mut self, limit: Duration) -> Self {
        self.max_retry_after = limit;
        self
    }

    /// The delay before each retry that the count allows. `max_elapsed` and `retry_after` depend on the
    /// call, so neither shows here.
    pub const fn delays(&self) -> Delays {
        Delays { backoff: self.backoff, retries: 0..self.max_retries }
    }

    #[inline]
    pub(crate) const fn is_exhausted_after(&self, retries: u32) -> bool {
        retries >= self.max_retries && self.max_retries != u32::MAX
    }

    /// The delay that satisfies `retry_after`, or `None` if that exceeds `max_retry_after`.
    #[inline]
    pub(crate) fn apply_retry_after(
        &self,
        retry_after: Duration,
        delay: Duration,
        n: u32,
    ) -> Option<Duration> {
        (retry_after <= delay.max(self.max_retry_after))
            .then(|| delay.max(self.backoff.add_jitter(retry_after, n)))
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self::new()
    }
}

/// The delays of a policy, from [`Policy::delays`]. `nth` takes constant time.
#[derive(Clone, Debug)]
#[must_use]
pub struct Delays {
    backoff: Backoff,
    retries: Range<u32>,
}

impl Iterator for Delays {
    type Item = Duration;

    fn next(&mut self) -> Option<Duration> {
        self.nth(0)
    }

    fn nth(&mut self, skipped: usize) -> Option<Duration> {
        self.retries.nth(skipped).map(|n| self.backoff.compute_delay(n))
    }

    fn last(mut self) -> Option<Duration> {
        self.nth(self.len().checked_sub(1)?)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.retries.size_hint()
    }
}

impl ExactSizeIterator for Delays {}
