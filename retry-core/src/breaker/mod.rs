//! The circuit breaker.

mod circuit;
mod failure_counter;
pub(crate) mod inner;
#[doc(hidden)]
pub(crate) mod permit;
pub(crate) mod state;

use crate::{event::Name, telemetry::Reporter};
use circuit::Circuit;
use core::{fmt, time::Duration};
use failure_counter::{FailureCounter, Rule};
use inner::BreakerInner;
use state::CircuitState;
use std::sync::{Arc, OnceLock};

/// Stops the calls that share it from reaching a service that keeps failing.
///
/// When too many attempts fail it opens, and rejects attempts until a cooldown has passed. Then
/// it admits one attempt as a probe, whose success closes it and whose failure opens it again.
///
/// Needs the `std` feature.
///
/// ```
/// # use retry_core::{retry, CircuitBreaker, CircuitState};
/// # use std::{io, time::Duration};
/// // Opens for 30 s when, within 10 s, at least 4 attempts start and half as many fail.
/// static BREAKER: CircuitBreaker =
///     CircuitBreaker::failure_rate(0.5, 4, Duration::from_secs(10), Duration::from_secs(30));
///
/// #[retry(base_delay_ms = 1, breaker = BREAKER)]
/// fn ping() -> io::Result<()> {
///     Err(io::Error::other("down"))
/// }
///
/// assert_eq!(ping().unwrap_err().to_string(), "down");
/// assert_eq!(BREAKER.state(), CircuitState::Open);
/// assert_eq!(ping().unwrap_err().to_string(), "the circuit breaker is open");
/// ```
pub struct CircuitBreaker {
    rule: Rule,
    cooldown: Duration,
    /// Made at the first use, because `new` is `const`.
    inner: OnceLock<Arc<BreakerInner>>,
}

impl CircuitBreaker {
    /// A closed breaker for concurrent callers. It opens when, within the last `window`, at least
    /// `min_attempts` attempts have started and at least `rate` of them have failed.
    /// It stays open for `cooldown`.
    ///
    /// `rate` is a share from 0 to 1; more, or NaN, means 1. The window moves on in tenths, up
    /// to the start of the latest attempt that has ended. It starts empty whenever the breaker closes.
    #[must_use]
    pub const fn failure_rate(
        rate: f64,
        min_attempts: u32,
        window: Duration,
        cooldown: Duration,
    ) -> Self {
        let rule = Rule::Rate { rate: rate.min(1.0), min_attempts, window };
        Self { rule, cooldown, inner: OnceLock::new() }
    }

    /// A closed breaker for one caller at a time. It opens after `failures` failed attempts in a
    /// row (zero means one), and stays open for `cooldown`.
    ///
    /// Among concurrent calls quick failures finish first, and so come in a row even from a
    /// healthy service. Use [`failure_rate`](Self::failure_rate) there.
    #[must_use]
    pub const fn new(failures: u32, cooldown: Duration) -> Self {
        Self { rule: Rule::ConsecutiveFailures(failures), cooldown, inner: OnceLock::new() }
    }

    /// The state now.
    pub fn state(&self) -> CircuitState {
        self.get_inner().state()
    }

    /// What is left of the cooldown. It is `None` if the breaker is not open, or was forced open.
    pub fn retry_in(&self) -> Option<Duration> {
        self.get_inner().lock().retry_in()
    }

    /// Rejects every call until [`reset`](Self::reset), as for planned maintenance.
    pub fn force_open(&self) {
        self.get_inner()
            .update(Reporter::new(Name("CircuitBreaker::force_open")), Circuit::force_open);
    }

    /// Closes the breaker, and forgets the attempts so far, those still running too.
    pub fn reset(&self) {
        self.get_inner().reset();
    }

    /// Calls `hook` with the new state after each change, and after any earlier hook.
    ///
    /// It runs on the thread that made the change and outside the breaker's lock, so it may use
    /// the breaker, and calls from two threads may cross. The change to `HalfOpen` comes with the
    /// first attempt after the cooldown.
    pub fn on_change(&self, hook: impl Fn(CircuitState) + Send + Sync + 'static) {
        self.get_inner().lock_hooks().push(Arc::new(hook));
    }

    #[inline]
    pub(crate) fn get_inner(&self) -> &Arc<BreakerInner> {
        let circuit = || Circuit::new(FailureCounter::new(self.rule), self.cooldown);
        self.inner.get_or_init(|| Arc::new(BreakerInner::new(circuit())))
    }
}

impl fmt::Debug for CircuitBreaker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CircuitBreaker")
            .field("state", &self.state())
            .field("rule", &self.rule)
            .field("cooldown", &self.cooldown)
            .finish()
    }
}
