//! All that follows an attempt: recording its result, and scheduling the next.

use super::{
    decision::decide,
    engine::{Execution, Phase, Waiting},
    failure::{Failure, FailureKind, Progress},
    handle::{RetryHandle, RetryRules},
    progress::CallKind,
    rules::{Decision, Health, Query},
};
use crate::{
    GaveUp, Policy, RetryBudget,
    breaker::permit::{Permit, PermitHolder},
    event::Name,
    sleep_async,
};
use core::time::Duration;
use std::boxed::Box;

/// The closure that answers for the arguments of a function.
type OwnRules<'a, E> = &'a mut dyn FnMut(Query<'_, E>);

impl<E, R: RetryHandle<Error = E>> Execution<R> {
    /// Returns whether `result` is final. If not, the next admission waits for the delay.
    #[inline]
    pub(crate) fn record_result<T>(&mut self, result: &Result<T, E>) -> bool {
        match result {
            Ok(_) => self.record_success(None),
            Err(error) => return !self.try_schedule_retry(error),
        }
        true
    }

    pub(crate) fn try_schedule_retry(&mut self, error: &E) -> bool {
        self.record_error(error).map(|delay| self.schedule(delay)).is_ok()
    }

    #[inline(never)]
    pub fn schedule(&mut self, delay: Duration) {
        self.phase = Phase::Delayed;
        *self.waiting = Some(Box::new(Waiting { sleep: sleep_async(delay), waiter: None }));
    }

    /// A repeated success changes nothing. `own_budget` replaces that of the `Retry`.
    #[inline]
    pub fn record_success(&mut self, own_budget: Option<&RetryBudget>) {
        if own_budget.is_some() || !matches!(self.phase, Phase::Unguarded | Phase::Succeeded) {
            self.record_guarded_success(own_budget);
        }
        self.phase = Phase::Succeeded;
    }

    #[inline(never)]
    fn record_guarded_success(&mut self, own_budget: Option<&RetryBudget>) {
        if self.phase != Phase::Admitted {
            self.skip_admission();
        }
        self.state.report_success(self.name);
        let (config, reporter) = (self.retry.get_config(), self.get_reporter());
        if let Some(config) = config {
            if let (Some(breaker), Some(permit)) = (config.get_breaker(), self.permit.take()) {
                permit.record_success(breaker, reporter);
            }
            // The throttle has recorded the success of a stream when it opened.
            if let Some(throttle) = config.get_throttle() {
                self.slot
                    .take()
                    .filter(|_| self.progress.kind != CallKind::Stream)
                    .inspect(|slot| throttle.record_success(*slot));
            }
        }
        if let Some(budget) = own_budget.or_else(|| config?.budget.as_deref()) {
            self.state.refill(budget);
        }
    }

    /// Returns the delay before the next attempt, and does not schedule it.
    pub(crate) fn record_error(&mut self, error: &E) -> Result<Duration, GaveUp> {
        self.record_error_with(error, None)
    }

    pub(super) fn record_error_with(
        &mut self,
        error: &E,
        own_rules: Option<OwnRules<'_, E>>,
    ) -> Result<Duration, GaveUp> {
        if let Phase::GaveUp(reason) = self.phase {
            let (attempt, elapsed) = (self.get_attempt_number(), self.stopwatch.get_elapsed());
            return Err(GaveUp { name: Name(self.name), attempt, elapsed, reason });
        }
        let failure = Failure::new(FailureKind::Returned, Some(error));
        let no_retries = self.is_last_attempt.then(|| self.retry.get_policy().max_retries(0));
        let decision = self.record_failure(failure, no_retries.as_ref(), own_rules);
        decision.map(|event| event.delay).map_err(|event| event.gave_up)
    }

    /// `own_policy` and `own_rules` are the arguments beside `with`. All functions share this code.
    #[inline(never)]
    pub fn record_failure<'a>(
        &mut self,
        mut failure: Failure<'a, E>,
        own_policy: Option<&Policy>,
        own_rules: Option<OwnRules<'_, E>>,
    ) -> Decision<'a, E> {
        match self.phase {
            Phase::Rejected => failure.kind = FailureKind::Rejected,
            Phase::Expired => failure.kind = FailureKind::Expired,
            // Its result is ignored, but the decision learns whether the breaker is open.
            Phase::Succeeded => self.permit = Some(Permit::default()),
            Phase::Unstarted | Phase::Due | Phase::Delayed | Phase::Queued => self.skip_admission(),
            Phase::Unguarded | Phase::Admitted | Phase::GaveUp(_) => {}
        }
        failure.progress = self.measure_progress(&failure);
        let policy = own_policy.unwrap_or(self.retry.get_policy());
        let shared = &mut RetryRules {
            config: self.retry.get_config(),
            permit: &mut self.permit,
            slot: self.slot.take(),
        };
        let call = (Name(self.name), &mut self.state, &mut self.stopwatch);
        let decision = decide(failure, call, || policy, shared, own_rules);
        self.phase = match &decision {
            Ok(event) => {
                if self.times_attempts() {
                    // This holds for a `Call` whose user does the waiting.
                    self.progress.await_attempt(&self.stopwatch, event.delay);
                }
                Phase::Due
            }
            Err(event) => {
                self.stopwatch.stop(event.elapsed());
                Phase::GaveUp(event.reason())
            }
        };
        decision
    }

    #[inline]
    fn measure_progress(&mut self, failure: &Failure<'_, E>) -> Progress {
        if matches!(failure.kind, FailureKind::Rejected | FailureKind::Expired) {
            return Progress::default();
        }
        let reset_after = self.retry.get_config().and_then(|config| config.reset_after);
        let is_long = failure
            .progress
            .resets_count
            .unwrap_or_else(|| self.progress.is_long(&self.stopwatch, reset_after));
        let (progress, restarts) = self.progress.record_failure(
            self.phase == Phase::Succeeded,
            is_long,
            self.state.retry_count,
        );
        if restarts {
            self.restart();
        }
        progress
    }

    /// The user of a `Call` has done the waiting.
    #[cold]
    fn skip_admission(&mut self) {
        *self.waiting = None;
        self.acquire_permit();
    }

    /// Gives the breaker the result of the current attempt, whatever its error then says.
    pub(crate) fn record_health(&mut self, health: Health) {
        if let (Some(permit), Some(breaker)) = (self.permit.take(), self.get_breaker()) {
            permit.record(breaker, health, self.get_reporter());
        }
    }

    /// A stream is open. It may be idle for long, so that ends a probe, and is a success to the throttle.
    pub(crate) fn record_open(&mut self) {
        self.progress.start_attempt(&self.stopwatch, Duration::ZERO);
        if self.get_probe().is_some() {
            self.record_health(Health::Up);
        }
        self.get_throttle().inspect(|throttle| throttle.record_success(self.get_slot()));
    }

    /// Ends the call with an error that no attempt can fix, and that says nothing about the service.
    #[cfg(any(feature = "reqwest", feature = "tower"))]
    pub(crate) fn give_up(&mut self, error: &E) {
        self.record_health(Health::Unknown);
        self.slot = None;
        let reject = &mut |query: Query<'_, E>| {
            if let Query::When(question) = query {
                *question.answer = Some(false);
            }
        };
        _ = self.record_error_with(error, Some(reject));
    }
}
