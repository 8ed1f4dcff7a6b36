//! The throttle, which paces the attempts of the calls that share it.

mod controller;
pub(crate) mod pacer;
mod queue;
pub(crate) mod waiter;

use core::{fmt, sync::atomic::Ordering::Relaxed, time::Duration};
use pacer::Pacer;
use std::sync::PoisonError;

#[cfg(test)]
use shuttle::sync::{Mutex, atomic::AtomicBool};
#[cfg(not(test))]
use std::sync::{Mutex, atomic::AtomicBool};

pub(crate) use controller::Slot;

/// Paces the attempts of all the calls that share it, to stay within a service's rate limit. It
/// delays calls, and never rejects one. Needs the `std` feature.
///
/// ```
/// # use retry_core::{ErrorClass, Policy, Retry, Throttle};
/// # use std::io::{self, ErrorKind};
/// let retry = Retry::<io::Error>::new(Policy::new())
///     .classify(|error| match error.kind() {
///         ErrorKind::QuotaExceeded => ErrorClass::RateLimited,
///         _ => ErrorClass::Server,
///     })
///     .throttle(Throttle::adaptive());
/// ```
///
/// It learns from the [class](crate::ErrorClass) of each result. `RateLimited` lowers the rate, and its
/// `retry_after` pauses every caller. A success or a `Client` error raises the rate, while calls
/// have to wait. Calls start in the order of their arrival, and retries before first attempts.
pub struct Throttle {
    /// In attempts a second, and infinite if no limit is known.
    max_rate: f64,
    /// Until then a success takes no lock, and nor does an attempt if no limit is known.
    has_seen_limit: AtomicBool,
    /// Created at the first use, because the constructors are `const`.
    pacer: Mutex<Option<Pacer>>,
}

impl Throttle {
    /// Delays nothing until the first rate-limited error. Then it finds the service's rate, and
    /// follows it down and up.
    #[must_use]
    pub const fn adaptive() -> Self {
        Self::per_second(f64::INFINITY)
    }

    /// Starts at a known limit of `rate` attempts a second, and adapts below that. Until the first
    /// rate-limited error, it allows a burst of one second's attempts.
    ///
    /// A `rate` that is zero, negative, infinite or NaN gives [`adaptive`](Self::adaptive).
    #[must_use]
    pub const fn per_second(rate: f64) -> Self {
        let max_rate = if rate > 0.0 { rate } else { f64::INFINITY };
        Self { max_rate, has_seen_limit: AtomicBool::new(false), pacer: Mutex::new(None) }
    }

    /// Like [`per_second`](Self::per_second), for `rate` attempts a minute.
    #[must_use]
    pub const fn per_minute(rate: f64) -> Self {
        Self::per_second(rate / 60.0)
    }

    /// The current limit in attempts a second, or `None` while there is none.
    pub fn rate(&self) -> Option<f64> {
        self.is_active().then(|| self.update(|pacer| pacer.get_rate()))
    }

    pub(crate) fn clone_with_empty_state(&self) -> Self {
        Self::per_second(self.max_rate)
    }

    /// Takes a slot, if one is free now and no call is waiting.
    #[inline]
    pub(crate) fn try_acquire(&self) -> Option<Slot> {
        if self.is_active() { self.update(Pacer::try_acquire) } else { Some(Slot::UNPACED) }
    }

    #[inline]
    pub(crate) fn record_success(&self, slot: Slot) {
        if self.has_seen_limit.load(Relaxed) && slot != Slot::UNPACED {
            self.update(|pacer| pacer.record_success(slot));
        }
    }

    pub(crate) fn record_rate_limit(&self, slot: Slot, pause: Duration) {
        self.update(|pacer| pacer.record_rate_limit(slot, pause));
        self.has_seen_limit.store(true, Relaxed);
    }

    #[inline]
    fn is_active(&self) -> bool {
        self.max_rate < f64::INFINITY || self.has_seen_limit.load(Relaxed)
    }

    /// Applies `change` under the lock, and wakes waiters outside it.
    #[inline(never)]
    fn update<T>(&self, change: impl FnOnce(&mut Pacer) -> T) -> T {
        let mut guard = self.pacer.lock().unwrap_or_else(PoisonError::into_inner);
        let pacer = guard.get_or_insert_with(|| Pacer::new(self.max_rate));
        let result = change(pacer);
        if let Some(wakers) = pacer.queue.take_wakers() {
            drop(guard);
            wakers.into_iter().for_each(core::task::Waker::wake);
        }
        result
    }
}

impl Default for Throttle {
    fn default() -> Self {
        Self::adaptive()
    }
}

impl fmt::Debug for Throttle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Throttle").field("rate", &self.rate()).finish_non_exhaustive()
    }
}
