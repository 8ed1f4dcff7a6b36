//! The one decision, which turns a failure into a delay or into the end of the call. It neither sleeps
//! nor awaits.

use super::{
    failure::{Failure, FailureKind},
    rules::{Decision, Health, Query, Question, SharedRules},
    state::RetryState,
};
use crate::{
    ErrorClass, GaveUp, GiveUpEvent, GiveUpReason, Policy, RetryEvent, cold::cold, event::Name,
    telemetry::Reporter, time::stopwatch::Stopwatch,
};
use core::borrow::Borrow;

/// `own` answers for the arguments of the function. `policy` is a closure so that a future need not
/// store the policy.
// Inlined into a function without `with`, it reduces to the rules that this function has.
#[inline(always)]
pub(crate) fn decide<'a, E, P: Borrow<Policy>>(
    failure: Failure<'a, E>,
    (name, state, stopwatch): (Name, &mut RetryState, &mut Stopwatch),
    policy: impl Fn() -> P + Copy,
    shared: &mut impl SharedRules<E>,
    mut own: Option<&mut (impl FnMut(Query<'_, E>) + ?Sized)>,
) -> Decision<'a, E> {
    use {
        ErrorClass::*,
        FailureKind::{EarlyDeadline, Expired, NotReady, Rejected},
        GiveUpReason::*,
    };
    macro_rules! ask {
        ($query:ident, $input:expr) => {{
            let mut answer = None;
            if let Some(own) = &mut own {
                own(Query::$query(Question { input: $input, answer: &mut answer }));
            }
            answer
        }};
    }
    let reporter = Reporter::new(name);
    let Failure { kind, error, progress } = failure;
    let follows_progress = progress.resets_count == Some(true);
    if follows_progress {
        state.retry_count = 0;
    }
    let (retry_count, attempt) = (state.retry_count, state.get_attempt_number());
    let (max_attempts, elapsed) =
        (policy().borrow().max_retries.saturating_add(1), stopwatch.get_elapsed());
    let (is_first, mut known_class) = (!state.is_retry() && !follows_progress, None);

    let result = 'decide: {
        if kind == Rejected {
            break 'decide Err(CircuitOpen);
        } else if kind == Expired {
            break 'decide Err(OutOfTime);
        }

        // What the error means.
        let (mut is_retryable, mut class, mut is_outage) = (true, None, None);
        if let Some(error) = error {
            is_retryable = shared.is_retryable(error) && ask!(When, error).unwrap_or(true);
            class = shared.classify(error, failure.is_timeout());
            is_outage = ask!(BreakerWhen, error).or_else(|| shared.is_outage(error));
        }
        let is_server_error = failure.is_timeout() || (is_retryable && kind != NotReady);
        let class = class.unwrap_or(if is_server_error { Server } else { Client });
        known_class = Some(class);

        // What the breaker records.
        let health = match (is_outage, class) {
            _ if follows_progress => Health::Up,
            // The caller's deadline, and not the service, ended such an attempt.
            _ if kind == EarlyDeadline || (kind == FailureKind::Deadline && state.is_retry()) => {
                Health::Unknown
            }
            (Some(true), _) | (None, Server) => Health::Down,
            (None, Local) => Health::Unknown,
            (Some(false), _) | (None, RateLimited | Client) => Health::Up,
        };
        let is_breaker_open = ask!(Breaker, &(health, reporter))
            .unwrap_or_else(|| shared.record_health(health, reporter));

        // What the throttle records, whether or not this call continues.
        macro_rules! get_retry_after {
            () => {
                error.and_then(|error| {
                    ask!(RetryAfter, error).unwrap_or_else(|| shared.get_retry_after(error))
                })
            };
        }
        let mut retry_after = None;
        if class == RateLimited {
            retry_after = get_retry_after!();
        }
        shared.record_class(
            class,
            retry_after.map(|delay| delay.min(policy().borrow().max_retry_after)),
        );

        // Whether another attempt is allowed.
        if matches!(kind, FailureKind::Deadline | EarlyDeadline) {
            break 'decide Err(OutOfTime);
        } else if !is_retryable {
            break 'decide Err(NotRetryable);
        } else if policy().borrow().is_exhausted_after(retry_count) {
            break 'decide Err(Exhausted);
        } else if is_breaker_open && !progress.is_established {
            break 'decide Err(CircuitOpen);
        }

        // How long to wait. Each function gets a copy of the closure, with its literals folded in.
        let backoff_index = retry_count.saturating_add(progress.backoff_offset);
        let delay = cold(move || policy().borrow().backoff.compute_delay(backoff_index));
        let planned = RetryEvent { name, attempt, max_attempts, elapsed, delay, error };
        let chosen = ask!(Delay, &planned).or_else(|| shared.choose_delay(&planned));
        let Some(mut delay) = chosen.unwrap_or(Some(delay)) else { break 'decide Err(Stopped) };
        if class != RateLimited {
            retry_after = get_retry_after!();
        }
        if let Some(retry_after) = retry_after {
            match policy().borrow().apply_retry_after(retry_after, delay, retry_count) {
                Some(extended) => delay = extended,
                None => break 'decide Err(RetryAfterTooLong),
            }
        }
        if stopwatch.get_remaining().is_some_and(|remaining| delay >= remaining) {
            break 'decide Err(OutOfTime);
        }

        // The budget comes last, so that only a retry that will happen takes a token.
        let is_free =
            kind == NotReady || follows_progress || progress.is_established || class == RateLimited;
        if !is_free && !ask!(Budget, &()).unwrap_or_else(|| shared.try_withdraw()) {
            break 'decide Err(BudgetEmpty);
        }
        *state = RetryState { retry_count: attempt, last_failure: Some(kind) };
        stopwatch.add_delay(delay);
        Ok(delay)
    };

    let decision = match result {
        Ok(delay) => Ok(RetryEvent { name, attempt, max_attempts, elapsed, delay, error }),
        Err(reason) => Err(GiveUpEvent {
            gave_up: GaveUp { name, attempt, elapsed, reason },
            max_attempts,
            error,
        }),
    };
    shared.run_hooks(&decision);
    let describe_error = || error.map(|error| shared.describe_error(error)).unwrap_or_default();
    reporter.report_failure((attempt, is_first), result, known_class, describe_error);
    decision
}
