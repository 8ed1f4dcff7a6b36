//! The two sources of rules that the decision consults: a `Retry`, and the arguments of one function.

use crate::{
    ErrorClass, GiveUpEvent, RetryEvent,
    telemetry::{ErrorFields, Reporter},
};
use core::time::Duration;

/// What the breaker records for an attempt.
#[derive(Clone, Copy, PartialEq)]
pub enum Health {
    Up,
    Down,
    /// The attempt has no result.
    Unknown,
}

/// The next attempt with its delay, or the end of the call.
pub type Decision<'a, E> = Result<RetryEvent<'a, E>, GiveUpEvent<'a, E>>;

/// The rules of a `Retry`. `None` means that it has no such rule.
pub(crate) trait SharedRules<E> {
    fn is_retryable(&self, _error: &E) -> bool {
        true
    }

    fn classify(&self, _error: &E, _is_timeout: bool) -> Option<ErrorClass> {
        None
    }

    fn is_outage(&self, _error: &E) -> Option<bool> {
        None
    }

    /// Returns whether the breaker is open afterwards.
    fn record_health(&mut self, _health: Health, _reporter: Reporter) -> bool {
        false
    }

    fn record_class(&mut self, _class: ErrorClass, _retry_after: Option<Duration>) {}

    fn choose_delay(&self, _planned: &RetryEvent<'_, E>) -> Option<Option<Duration>> {
        None
    }

    fn get_retry_after(&self, _error: &E) -> Option<Duration> {
        None
    }

    fn try_withdraw(&self) -> bool {
        true
    }

    fn describe_error(&self, _error: &E) -> ErrorFields {
        ErrorFields::default()
    }

    fn run_hooks(&self, _decision: &Decision<'_, E>) {}
}

/// For a function without `with`.
impl<E> SharedRules<E> for () {}

/// A question to the arguments of a function, which an expansion answers in one closure. Separate
/// closures could not all borrow `&mut self`. If it leaves one unanswered, the `Retry` decides.
pub enum Query<'a, E> {
    When(Question<'a, E, bool>),
    BreakerWhen(Question<'a, E, bool>),
    /// The answer is whether the breaker is open afterwards.
    Breaker(Question<'a, (Health, Reporter), bool>),
    Delay(Question<'a, RetryEvent<'a, E>, Option<Duration>>),
    RetryAfter(Question<'a, E, Option<Duration>>),
    /// The answer is whether a token was withdrawn.
    Budget(Question<'a, (), bool>),
}

pub struct Question<'a, I, A> {
    pub(crate) input: &'a I,
    pub(crate) answer: &'a mut Option<A>,
}
