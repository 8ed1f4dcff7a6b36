//! The retry budget.

#[cfg(not(test))]
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;
#[cfg(test)]
use shuttle::sync::atomic::AtomicUsize;

/// Amounts are in thousandths of a token.
const TOKEN: usize = 1000;

/// A pool of retries that calls share, so that an outage cannot multiply their load.
///
/// A retry takes one token, a successful call returns a fraction of one, and with none left a
/// failed call returns its error at once. First attempts are free. So are polling with `until`, the
/// retry of a [rate-limited](crate::ErrorClass::RateLimited) error, and the retry after `reset_after_ms` has passed.
///
/// ```
/// # use retry_core::{retry, RetryBudget};
/// // Bursts of 10 retries, then one for every 10 successes.
/// static BUDGET: RetryBudget = RetryBudget::new(10, 0.1);
///
/// #[retry(budget = BUDGET)]
/// fn ping() -> std::io::Result<()> {
///     # Ok(()) /*
///     ..
///     # */
/// }
/// ```
#[derive(Debug)]
pub struct RetryBudget {
    spent: AtomicUsize,
    capacity: usize,
    refill: usize,
}

impl RetryBudget {
    /// A full budget of `capacity` tokens, to which each successful call returns `refill`.
    ///
    /// `refill` is rounded to 0.001, and a negative one or NaN means 0. On a 32-bit target the
    /// capacity stops at 4 294 967 tokens.
    #[must_use]
    pub const fn new(capacity: u32, refill: f64) -> Self {
        Self {
            spent: AtomicUsize::new(0),
            capacity: (capacity as usize).saturating_mul(TOKEN),
            refill: (refill * TOKEN as f64 + 0.5) as usize,
        }
    }

    /// The whole tokens left.
    pub fn available(&self) -> u32 {
        ((self.capacity - self.spent.load(Relaxed)) / TOKEN) as u32
    }

    #[cfg(feature = "std")]
    pub(crate) fn clone_with_empty_state(&self) -> Self {
        Self { spent: AtomicUsize::new(0), ..*self }
    }

    #[inline]
    pub(crate) fn try_withdraw(&self) -> bool {
        let spend = |spent| (self.capacity - spent >= TOKEN).then(|| spent + TOKEN);
        self.spent.fetch_update(Relaxed, Relaxed, spend).is_ok()
    }

    /// A full budget is only read, so threads do not contend for it.
    #[inline]
    pub(crate) fn is_below_capacity(&self) -> bool {
        self.spent.load(Relaxed) != 0
    }

    pub(crate) fn deposit(&self) {
        let refill = |spent: usize| Some(spent.saturating_sub(self.refill));
        _ = self.spent.fetch_update(Relaxed, Relaxed, refill);
    }
}
