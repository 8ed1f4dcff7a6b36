//! The counts that a loop carries from one attempt to the next.

use super::failure::FailureKind;
use crate::{Attempt, Policy, event::Name, telemetry::Reporter, time::stopwatch::Stopwatch};

pub struct RetryState {
    pub(super) retry_count: u32,
    /// The failure before the current attempt.
    pub(super) last_failure: Option<FailureKind>,
}

impl RetryState {
    pub const NEW: Self = Self { retry_count: 0, last_failure: None };

    #[inline]
    pub fn get_attempt(&self, policy: &Policy, stopwatch: &Stopwatch) -> Attempt {
        Attempt {
            number: self.get_attempt_number(),
            is_last: policy.is_exhausted_after(self.retry_count),
            stopwatch: *stopwatch,
        }
    }

    #[inline]
    pub fn report_success(&self, name: &'static str) {
        if self.is_retry() {
            Reporter::new(Name(name)).report_recovery(self.get_attempt_number());
        }
    }

    /// The success that ends a poll deposits nothing, because polling withdrew nothing.
    #[cfg(target_has_atomic = "ptr")]
    #[inline]
    pub fn refill(&self, budget: &crate::RetryBudget) {
        let has_polled = self.last_failure == Some(FailureKind::NotReady);
        if budget.is_below_capacity() {
            crate::cold::cold(move || (!has_polled).then(|| budget.deposit()));
        }
    }

    #[inline]
    pub(crate) fn is_retry(&self) -> bool {
        self.last_failure.is_some()
    }

    #[inline]
    pub(crate) fn get_attempt_number(&self) -> u32 {
        self.retry_count.saturating_add(1)
    }
}
