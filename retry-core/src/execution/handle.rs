//! How an `Execution` reaches its `Retry`.

use super::rules::{Decision, Health, SharedRules};
use crate::{
    ErrorClass, Policy, Retry, RetryBudget, RetryEvent,
    breaker::permit::Permit,
    retry::config::Config,
    telemetry::{ErrorFields, Reporter},
    throttle::Slot,
};
use core::time::Duration;
use std::sync::Arc;

/// A borrowed `Retry`, or its owned configuration.
pub trait RetryHandle {
    type Error;

    fn is_plain(&self) -> bool;

    fn get_policy(&self) -> &Policy;

    fn get_config(&self) -> Option<&Config<Self::Error>>;

    #[inline]
    fn reads_clock(&self) -> bool {
        self.get_config().map_or(!self.is_plain(), |config| config.reads_clock)
    }
}

impl<E> RetryHandle for &Retry<E> {
    type Error = E;

    #[inline]
    fn is_plain(&self) -> bool {
        self.is_plain
    }

    #[inline]
    fn get_policy(&self) -> &Policy {
        Retry::get_policy(self)
    }

    #[inline]
    fn get_config(&self) -> Option<&Config<E>> {
        Retry::get_config(self)
    }
}

impl<E> RetryHandle for Arc<Config<E>> {
    type Error = E;

    #[inline]
    fn is_plain(&self) -> bool {
        self.is_plain
    }

    #[inline]
    fn get_policy(&self) -> &Policy {
        &self.policy
    }

    #[inline]
    fn get_config(&self) -> Option<&Config<E>> {
        Some(self)
    }
}

/// A `Retry`, and the permit and the slot of the attempt that failed.
pub(super) struct RetryRules<'a, E> {
    pub(super) config: Option<&'a Config<E>>,
    pub(super) permit: &'a mut Option<Permit>,
    pub(super) slot: Option<Slot>,
}

impl<E> SharedRules<E> for RetryRules<'_, E> {
    fn is_retryable(&self, error: &E) -> bool {
        self.config.is_none_or(|config| config.is_retryable(error))
    }

    fn classify(&self, error: &E, is_timeout: bool) -> Option<ErrorClass> {
        self.config?.classify.as_ref()?(error, is_timeout)
    }

    fn is_outage(&self, error: &E) -> Option<bool> {
        self.config?.breaker_when.as_ref()?(error)
    }

    fn record_health(&mut self, health: Health, reporter: Reporter) -> bool {
        let held = self.config.and_then(Config::get_breaker).zip(self.permit.take());
        held.is_some_and(|(breaker, permit)| permit.record(breaker, health, reporter))
    }

    fn record_class(&mut self, class: ErrorClass, retry_after: Option<Duration>) {
        let Some(throttle) = self.config.and_then(Config::get_throttle) else { return };
        let slot = self.slot.unwrap_or(Slot::UNPACED);
        match class {
            ErrorClass::RateLimited => {
                throttle.record_rate_limit(slot, retry_after.unwrap_or_default())
            }
            ErrorClass::Client => throttle.record_success(slot),
            ErrorClass::Server | ErrorClass::Local => {}
        }
    }

    fn choose_delay(&self, planned: &RetryEvent<'_, E>) -> Option<Option<Duration>> {
        Some(self.config?.delay.as_ref()?(planned))
    }

    fn get_retry_after(&self, error: &E) -> Option<Duration> {
        self.config?.retry_after.as_ref()?(error)
    }

    #[inline]
    fn try_withdraw(&self) -> bool {
        self.config
            .and_then(|config| config.budget.as_deref())
            .is_none_or(RetryBudget::try_withdraw)
    }

    fn describe_error(&self, error: &E) -> ErrorFields {
        let mut fields = ErrorFields::default();
        self.config
            .iter()
            .flat_map(|config| &config.describers)
            .for_each(|describe| describe(error, &mut fields));
        fields
    }

    fn run_hooks(&self, decision: &Decision<'_, E>) {
        match (self.config, decision) {
            (Some(config), Ok(event)) => config.on_retry.iter().for_each(|hook| hook(event)),
            (Some(config), Err(event)) => config.on_give_up.iter().for_each(|hook| hook(event)),
            (None, _) => {}
        }
    }
}
