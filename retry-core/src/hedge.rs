//! Hedging: a second copy of an attempt that is slow.

use crate::{
    CircuitState, ErrorClass, Retry, breaker::permit::PermitHolder, execution::engine::Execution,
    retry::config::Config, telemetry::Reporter, throttle::Slot, time::timeout::Timeout,
};
use core::{future::poll_fn, pin::pin, task::Poll, time::Duration};

impl<E> Retry<E> {
    /// Like [`run_async`](Self::run_async), for work that is safe to run twice at once. If an attempt
    /// is still pending after `delay`, a second copy, the *hedge*, starts beside it in the same task.
    ///
    /// ```
    /// # use retry_core::Retry;
    /// # use std::{io, time::Duration};
    /// # async fn read_replica(_: &str) -> io::Result<String> { Ok(String::new()) }
    /// async fn read(retry: &Retry<io::Error>, key: &str) -> io::Result<String> {
    ///     retry.run_hedged(Duration::from_millis(60), || read_replica(key)).await
    /// }
    /// ```
    ///
    /// The first success is returned, and the other copy is dropped. If one copy fails, it awaits the
    /// other. If both fail, that is one failed attempt, with the later error.
    ///
    /// A hedge takes a token from the budget. There is none without a token, while the breaker is not
    /// closed, or if the throttle would delay it. `delay` runs on the real timer, as a timeout does.
    ///
    /// # Errors
    ///
    /// The last error of `op`, or that of the breaker or the throttle.
    pub async fn run_hedged<T, A, F>(&self, delay: Duration, mut op: F) -> Result<T, E>
    where
        A: Future<Output = Result<T, E>>,
        F: FnMut() -> A,
    {
        let mut execution = Execution::new(self, self.get_name::<F>(), None, false, false);
        loop {
            execution.ready().await?;
            let first_slot = execution.get_slot();
            let attempt =
                hedge(self.get_config(), execution.get_reporter(), first_slot, delay, &mut op);
            let (result, slot) = execution.run_attempt_async(attempt).await;
            execution.set_slot(slot);
            if execution.record_result(&result) {
                return result;
            }
        }
    }
}

/// Returns the result of the attempt, and the slot of the copy that gave it.
async fn hedge<T, E, A: Future<Output = Result<T, E>>>(
    config: Option<&Config<E>>,
    reporter: Reporter,
    first_slot: Slot,
    delay: Duration,
    op: &mut impl FnMut() -> A,
) -> (Result<T, E>, Slot) {
    let mut first = pin!(op());
    if let Some(result) = Timeout::new(Some(delay), first.as_mut()).await {
        return (result, first_slot);
    }
    let Some(second_slot) = config.map_or(Some(Slot::UNPACED), try_admit_hedge) else {
        return (first.await, first_slot);
    };
    reporter.report_hedge();
    let mut copies = [(first, first_slot), (pin!(op()), second_slot)];
    let earliest = poll_fn(|cx| {
        let mut polls = copies.iter_mut().map(|(copy, _)| copy.as_mut().poll(cx)).enumerate();
        polls
            .find(|(_, poll)| poll.is_ready())
            .map_or(Poll::Pending, |(index, poll)| poll.map(|result| (index, result)))
    });
    let other_index = match earliest.await {
        (index, Ok(value)) => return (Ok(value), copies[index].1),
        (index, Err(error)) => {
            config.inspect(|config| record_dropped_error(config, copies[index].1, &error));
            1 - index
        }
    };
    let (other, slot) = &mut copies[other_index];
    (other.await, *slot)
}

fn try_admit_hedge<E>(config: &Config<E>) -> Option<Slot> {
    let is_closed =
        config.get_breaker().is_none_or(|breaker| breaker.state() == CircuitState::Closed);
    // A slot cannot be returned, so it is taken only if there is a token.
    if !is_closed || config.budget.as_ref().is_some_and(|budget| budget.available() == 0) {
        return None;
    }
    let slot =
        config.get_throttle().map_or(Some(Slot::UNPACED), |throttle| throttle.try_acquire())?;
    config.budget.as_ref().is_none_or(|budget| budget.try_withdraw()).then_some(slot)
}

/// The throttle must see a rate limit even if the other copy succeeds.
fn record_dropped_error<E>(config: &Config<E>, slot: Slot, error: &E) {
    let class = config.classify.as_ref().and_then(|classify| classify(error, false));
    if let (Some(throttle), Some(ErrorClass::RateLimited)) = (config.get_throttle(), class) {
        let retry_after = config.retry_after.as_ref().and_then(|retry_after| retry_after(error));
        throttle.record_rate_limit(
            slot,
            retry_after.unwrap_or_default().min(config.policy.max_retry_after),
        );
    }
}
