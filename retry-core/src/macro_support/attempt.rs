//! The arguments that need a clock: `with`, `breaker`, `timeout` and `reset_after`.

use crate::{
    CircuitBreaker, CircuitState, OptionalDuration, Policy, Retry,
    breaker::{
        inner::BreakerInner,
        permit::{Permit, PermitGuard},
    },
    event::Name,
    execution::{
        failure::{Failure, FailureKind},
        rules::{Health, Question},
        state::RetryState,
    },
    telemetry::Reporter,
    time::{clock::ClockInstant, stopwatch::Stopwatch},
};
use core::{mem::take, ops::Deref, time::Duration};
use std::sync::Arc;

/// Finds a `Retry` behind any references and smart pointers.
#[inline]
pub fn with<E>(retry: &Retry<E>) -> &Retry<E> {
    retry
}

#[inline]
pub fn get_policy<E>(retry: &Retry<E>) -> &Policy {
    retry.get_policy()
}

/// `last_error` before the first attempt, with its type.
#[inline]
pub fn no_error_of<E>(_: &Retry<E>) -> Option<E> {
    None
}

/// `None` rejects the attempt.
#[inline]
pub fn admit<'a>(
    breaker: &'a CircuitBreaker,
    state: &RetryState,
    name: &'static str,
) -> Option<PermitGuard<&'a BreakerInner>> {
    let breaker = &**breaker.get_inner();
    Some(PermitGuard {
        breaker,
        permit: Permit::acquire(breaker, state.is_retry(), Reporter::new(Name(name)))?,
    })
}

/// For a breaker that the body could move or change.
#[inline]
pub fn admit_owned(
    breaker: &CircuitBreaker,
    state: &RetryState,
    name: &'static str,
) -> Option<PermitGuard<Arc<BreakerInner>>> {
    let permit = take(&mut admit(breaker, state, name)?.permit);
    Some(PermitGuard { breaker: breaker.get_inner().clone(), permit })
}

#[inline]
pub fn record_success(
    guard: Option<PermitGuard<impl Deref<Target = BreakerInner>>>,
    name: &'static str,
) {
    if let Some(mut guard) = guard {
        take(&mut guard.permit).record_success(&guard.breaker, Reporter::new(Name(name)));
    }
}

impl Question<'_, (Health, Reporter), bool> {
    #[inline]
    pub fn breaker(&mut self, guard: &mut Option<PermitGuard<impl Deref<Target = BreakerInner>>>) {
        let (health, reporter) = *self.input;
        *self.answer = guard
            .as_mut()
            .map(|guard| take(&mut guard.permit).record(&guard.breaker, health, reporter));
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        *self.answer == Some(true)
    }

    /// The body may have switched to another breaker, which then decides whether to retry.
    pub fn next_breaker(&mut self, breaker: &CircuitBreaker) {
        *self.answer = Some(breaker.state() == CircuitState::Open);
    }
}

/// Shortens `timeout` to what remains of `max_elapsed`, and sets the `kind` that its expiry would be.
#[inline]
pub fn limit_timeout(
    timeout: impl OptionalDuration,
    stopwatch: &Stopwatch,
    kind: &mut FailureKind,
) -> Option<Duration> {
    let timeout = timeout.into_option()?;
    let remaining = stopwatch.get_remaining().filter(|remaining| *remaining < timeout);
    *kind = match remaining {
        None => FailureKind::Timeout,
        Some(remaining) if remaining < timeout / 10 => FailureKind::EarlyDeadline,
        Some(_) => FailureKind::Deadline,
    };
    Some(remaining.unwrap_or(timeout))
}

impl<E> Failure<'_, E> {
    #[inline]
    pub fn reset_after(&mut self, duration: Duration, started: ClockInstant) {
        let has_run = self.kind != FailureKind::Rejected;
        self.progress.resets_count =
            Some(has_run && started.elapsed().is_some_and(|elapsed| elapsed >= duration));
    }
}
