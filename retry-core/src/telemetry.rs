//! The events of the `tracing` feature and the figures of the `metrics` feature. By default neither holds
//! arguments or error text, which often hold keys.

#![allow(unused_variables, reason = "each of the two features uses its own share")]

use crate::{ErrorClass, GiveUpReason, event::Name};
use core::time::Duration;

#[cfg(feature = "std")]
type Text = std::string::String;
#[cfg(not(feature = "std"))]
type Text = &'static str;

/// What a `Retry` lets a log show of an error.
#[derive(Default)]
#[allow(dead_code, reason = "only the `tracing` feature reads them")]
pub(crate) struct ErrorFields {
    pub(crate) status: Option<u16>,
    pub(crate) kind: Option<Text>,
    pub(crate) origin: Option<Text>,
    pub(crate) text: Option<Text>,
}

// Each use describes its metric, because a recorder may be installed at any time.
macro_rules! increment_counter {
    ($reporter:ident, $metric:literal, $description:literal $(, $label:literal => $value:expr)?) => {
        #[cfg(feature = "metrics")]
        {
            metrics::describe_counter!($metric, metrics::Unit::Count, $description);
            metrics::counter!($metric, "name" => $reporter.name.get() $(, $label => $value)?).increment(1);
        }
    };
}

macro_rules! record_duration {
    ($reporter:ident, $metric:literal, $description:literal, $duration:expr) => {
        #[cfg(feature = "metrics")]
        {
            metrics::describe_histogram!($metric, metrics::Unit::Seconds, $description);
            metrics::histogram!($metric, "name" => $reporter.name.get()).record($duration);
        }
    };
}

/// Reports on behalf of one call. Without those features it is empty, and so free to pass around.
#[derive(Clone, Copy)]
pub struct Reporter {
    #[cfg(any(feature = "tracing", feature = "metrics"))]
    name: Name,
}

impl Reporter {
    #[inline]
    pub(crate) fn new(name: Name) -> Self {
        Self {
            #[cfg(any(feature = "tracing", feature = "metrics"))]
            name,
        }
    }

    #[cfg_attr(not(any(feature = "tracing", feature = "metrics")), inline)]
    pub(crate) fn report_failure(
        self,
        (attempt, is_first): (u32, bool),
        next: Result<Duration, GiveUpReason>,
        class: Option<ErrorClass>,
        describe_error: impl FnOnce() -> ErrorFields,
    ) {
        macro_rules! log {
            ($level:ident, $field:ident = $value:ident, $message:literal) => {
                #[cfg(feature = "tracing")]
                {
                    // They are computed only if the event is enabled.
                    let fields = core::cell::LazyCell::new(describe_error);
                    tracing::$level!(
                        target: "retry_core",
                        function = self.name.get(),
                        attempt,
                        $field = ?$value,
                        class = class.map(tracing::field::debug),
                        status = fields.status,
                        kind = fields.kind.as_ref().map(tracing::field::display),
                        origin = fields.origin.as_ref().map(tracing::field::debug),
                        error = fields.text.as_ref().map(tracing::field::debug),
                        $message
                    );
                }
            };
        }
        match next {
            Ok(delay) => {
                log!(info, wait = delay, "retrying");
                increment_counter!(self, "retry_retries_total", "Retries");
                record_duration!(self, "retry_wait_seconds", "The delays before retries", delay);
            }
            Err(reason) => {
                // Such as a 404, which is the caller's to report.
                if is_first && reason == GiveUpReason::NotRetryable {
                    log!(debug, reason = reason, "giving up");
                } else {
                    log!(warn, reason = reason, "giving up");
                }
                increment_counter!(self, "retry_give_ups_total", "Calls that ended without success", "reason" => get_label(reason));
            }
        }
    }

    /// A success after a retry.
    #[cfg_attr(not(any(feature = "tracing", feature = "metrics")), inline)]
    #[cfg_attr(any(feature = "tracing", feature = "metrics"), cold)]
    pub(crate) fn report_recovery(self, attempt: u32) {
        #[cfg(feature = "tracing")]
        tracing::info!(target: "retry_core", function = self.name.get(), attempt, "recovered");
        increment_counter!(self, "retry_recoveries_total", "Successes after a retry");
    }

    #[cfg(feature = "std")]
    pub(crate) fn report_throttle_wait(self, duration: Duration) {
        record_duration!(
            self,
            "retry_throttle_wait_seconds",
            "The waits of attempts that a throttle delayed",
            duration
        );
    }

    #[cfg(feature = "std")]
    pub(crate) fn report_hedge(self) {
        increment_counter!(self, "retry_hedges_total", "Second copies of slow attempts");
    }

    #[cfg(feature = "std")]
    pub(crate) fn report_breaker_change(self, state: crate::CircuitState) {
        #[cfg(feature = "tracing")]
        tracing::warn!(
            target: "retry_core",
            function = self.name.get(), ?state, "circuit breaker changed state"
        );
        increment_counter!(self, "retry_breaker_changes_total", "Changes of a circuit breaker's state", "state" => match state {
            crate::CircuitState::Closed => "closed",
            crate::CircuitState::Open => "open",
            crate::CircuitState::HalfOpen => "half_open",
        });
    }
}

#[cfg(feature = "metrics")]
fn get_label(reason: GiveUpReason) -> &'static str {
    match reason {
        GiveUpReason::Exhausted => "exhausted",
        GiveUpReason::NotRetryable => "not_retryable",
        GiveUpReason::OutOfTime => "out_of_time",
        GiveUpReason::RetryAfterTooLong => "retry_after_too_long",
        GiveUpReason::BudgetEmpty => "budget_empty",
        GiveUpReason::CircuitOpen => "circuit_open",
        GiveUpReason::Stopped => "stopped",
    }
}
