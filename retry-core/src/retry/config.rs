//! All that a `Retry` holds.

use super::shared::Shared;
use crate::{
    ErrorClass, GiveUpEvent, Policy, RetryBudget, RetryEvent, Throttle,
    breaker::inner::BreakerInner, telemetry::ErrorFields,
};
use core::{fmt, time::Duration};
use std::{sync::Arc, vec::Vec};

pub(super) type OnError<E, R> = Arc<dyn Fn(&E) -> R + Send + Sync>;
pub(super) type OnRetry<E, R> = Arc<dyn Fn(&RetryEvent<'_, E>) -> R + Send + Sync>;
pub(super) type OnGiveUp<E> = Arc<dyn Fn(&GiveUpEvent<'_, E>) + Send + Sync>;
pub(super) type ErrorFactory<E> = Arc<dyn Fn() -> E + Send + Sync>;
pub(super) type Describer<E> = Arc<dyn Fn(&E, &mut ErrorFields) + Send + Sync>;
/// Takes the error, and whether it is that of the attempt's timeout.
pub(super) type Classifier<E> = Arc<dyn Fn(&E, bool) -> Option<ErrorClass> + Send + Sync>;

/// How a filter is combined with those before it.
#[derive(Clone, Copy)]
pub(super) enum Operator {
    And,
    Or,
}

/// Derived impls would require `E: Clone + Default`.
macro_rules! define_config {
    ($($(#[$docs:meta])* $visibility:vis $field:ident: $ty:ty,)*) => {
        pub struct Config<E> {
            $($(#[$docs])* $visibility $field: $ty,)*
        }

        impl<E> Default for Config<E> {
            fn default() -> Self {
                Self { $($field: Default::default(),)* }
            }
        }

        impl<E> Clone for Config<E> {
            fn clone(&self) -> Self {
                Self { $($field: self.$field.clone(),)* }
            }
        }
    };
}

define_config! {
    pub(crate) policy: Policy,
    /// A call that succeeds at once needs neither the clock nor any shared state.
    pub(crate) is_plain: bool,
    /// It has something that needs the time since the start of a call.
    pub(crate) reads_clock: bool,
    pub(crate) reset_after: Option<Duration>,
    pub(crate) name: Option<&'static str>,
    pub(super) filters: Vec<(Operator, OnError<E, bool>)>,
    /// This and `breaker_when` return `None` to leave an error to the default rule.
    pub(crate) classify: Option<Classifier<E>>,
    pub(crate) breaker_when: Option<OnError<E, Option<bool>>>,
    pub(crate) retry_after: Option<OnError<E, Option<Duration>>>,
    pub(crate) delay: Option<OnRetry<E, Option<Duration>>>,
    pub(crate) breaker: Option<(Arc<BreakerInner>, ErrorFactory<E>)>,
    pub(crate) budget: Option<Shared<RetryBudget>>,
    pub(crate) throttle: Option<(Shared<Throttle>, ErrorFactory<E>)>,
    pub(crate) describers: Vec<Describer<E>>,
    pub(crate) on_retry: Vec<OnRetry<E, ()>>,
    pub(crate) on_give_up: Vec<OnGiveUp<E>>,
}

impl<E> Config<E> {
    #[inline]
    pub(crate) fn get_breaker(&self) -> Option<&BreakerInner> {
        Some(&self.breaker.as_ref()?.0)
    }

    #[inline]
    pub(crate) fn get_throttle(&self) -> Option<&Shared<Throttle>> {
        Some(&self.throttle.as_ref()?.0)
    }

    #[inline]
    pub(crate) fn is_retryable(&self, error: &E) -> bool {
        self.filters.iter().fold(true, |is_retryable, (operator, filter)| match operator {
            Operator::And => is_retryable && filter(error),
            Operator::Or => is_retryable || filter(error),
        })
    }

    /// A copy with a new breaker, budget and throttle, which have the same settings.
    #[allow(dead_code, reason = "only `per_host` needs it, under either of two features")]
    pub(crate) fn clone_with_empty_state(&self) -> Self {
        let mut copy = self.clone();
        if let Some((breaker, _)) = &mut copy.breaker {
            *breaker = Arc::new(breaker.clone_with_empty_state());
        }
        if let Some((throttle, _)) = &mut copy.throttle {
            *throttle = throttle.clone_with_empty_state().into();
        }
        copy.budget = copy.budget.map(|budget| budget.clone_with_empty_state().into());
        copy
    }
}

impl<E> fmt::Debug for Config<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Retry")
            .field("policy", &self.policy)
            .field("breaker", &self.get_breaker().map(|breaker| breaker.state()))
            .field("budget", &self.budget.as_deref().map(RetryBudget::available))
            .field("throttle", &self.get_throttle().map(|throttle| throttle.rate()))
            .finish_non_exhaustive()
    }
}
