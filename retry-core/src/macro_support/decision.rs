//! How an expansion calls the decision, and answers its queries. Each method has the name of its
//! argument, because rustc shows that name in the error for a wrong closure.

use crate::{
    GaveUp, GiveUpEvent, OptionalDuration, Outcome, Policy, RetryEvent,
    event::Name,
    execution::{
        decision,
        failure::Failure,
        rules::{Decision, Query, Question},
        state::RetryState,
    },
    outcome::{ClosureOutcome, HasError},
    time::stopwatch::Stopwatch,
};
use core::{borrow::Borrow, time::Duration};

/// `None` after a success.
#[inline]
pub fn find_failure<R: Outcome>(outcome: &R) -> Option<Failure<'_, R::Error>> {
    Failure::find(outcome, |_| true)
}

#[inline]
pub fn until<R: Outcome>(
    outcome: &R,
    is_ready: impl FnOnce(&R::Value) -> bool,
) -> Option<Failure<'_, R::Error>> {
    Failure::find(outcome, is_ready)
}

/// Has its own error message for the result of a sync closure, which may be a future by mistake.
#[inline]
pub fn check_closure_outcome<R: ClosureOutcome>(outcome: &R) -> &R {
    outcome
}

/// Rejects an alias of `Option`.
#[inline]
pub fn has_error<R: HasError>(outcome: &R) -> &R {
    outcome
}

#[inline]
pub fn start_stopwatch(policy: &Policy, reads_elapsed: bool) -> Stopwatch {
    Stopwatch::start(policy.max_elapsed, reads_elapsed)
}

/// For a function without `with`.
#[inline(always)]
pub fn decide<'a, E, P: Borrow<Policy>>(
    failure: Failure<'a, E>,
    (name, state, stopwatch): (&'static str, &mut RetryState, &mut Stopwatch),
    policy: impl Fn() -> P + Copy,
    mut own: impl FnMut(Query<'_, E>),
) -> Decision<'a, E> {
    decision::decide(failure, (Name(name), state, stopwatch), policy, &mut (), Some(&mut own))
}

/// For a function that has no rules. It is cheaper to compile than a closure.
#[inline(always)]
pub fn ignore_query<E>(_: Query<'_, E>) {}

impl<E> Question<'_, E, bool> {
    /// `on` and `when` must both hold.
    #[inline]
    pub fn when(&mut self, is_retryable: impl FnOnce(&E) -> bool) {
        *self.answer = Some(self.answer.unwrap_or(true) && is_retryable(self.input));
    }

    #[inline]
    pub fn breaker_when(&mut self, is_outage: impl FnOnce(&E) -> bool) {
        *self.answer = Some(is_outage(self.input));
    }
}

impl<E> Question<'_, RetryEvent<'_, E>, Option<Duration>> {
    #[inline]
    pub fn delay<D: OptionalDuration>(&mut self, delay: impl FnOnce(&RetryEvent<'_, E>) -> D) {
        *self.answer = Some(delay(self.input).into_option());
    }
}

impl<E> Question<'_, E, Option<Duration>> {
    #[inline]
    pub fn retry_after(&mut self, retry_after: impl FnOnce(&E) -> Option<Duration>) {
        *self.answer = Some(retry_after(self.input));
    }
}

#[cfg(target_has_atomic = "ptr")]
impl Question<'_, (), bool> {
    #[inline]
    pub fn budget(&mut self, budget: &crate::RetryBudget) {
        *self.answer = Some(budget.try_withdraw());
    }
}

#[inline]
pub fn on_retry<E>(event: &RetryEvent<'_, E>, hook: impl FnOnce(&RetryEvent<'_, E>)) {
    hook(event);
}

#[inline]
pub fn on_give_up<E>(event: &GiveUpEvent<'_, E>, hook: impl FnOnce(&GiveUpEvent<'_, E>)) {
    hook(event);
}

#[inline]
pub fn get_gave_up<E>(event: GiveUpEvent<'_, E>) -> GaveUp {
    event.gave_up
}
