//! The execution state, for a loop that the user writes.

use super::{
    engine::{OwnedExecution, Phase},
    rules::Query,
};
use crate::{GaveUp, Retry};
use core::{fmt, time::Duration};

/// One call, in a loop that you write. It decides as `#[retry(with = ..)]` does. Needs the `std`
/// feature.
///
/// ```
/// # use retry_core::Retry;
/// # use std::io;
/// # struct Connection;
/// # impl Connection {
/// #     async fn send(&mut self, _: &str) -> io::Result<String> { Ok(String::new()) }
/// #     async fn reset(&mut self) -> io::Result<()> { Ok(()) }
/// # }
/// async fn ask(retry: &Retry<io::Error>, connection: &mut Connection) -> io::Result<String> {
///     let mut call = retry.start()?;
///     loop {
///         call.ready().await?;
///         if let Some(response) = call.check(connection.send("PING").await).await? {
///             return Ok(response);
///         }
///         // This runs between attempts, and its error ends the call.
///         connection.reset().await?;
///     }
/// }
/// ```
///
/// It owns what it needs, so it is `Send` and `Unpin` and can be a field of a future or a stream.
/// It cannot see where an attempt runs: if that is a breaker's probe, calls that it makes on the
/// same breaker are rejected.
#[must_use]
pub struct Call<E>(OwnedExecution<E>);

impl<E> Retry<E> {
    /// Starts a [`Call`], for a loop that you write. It cannot wait for a throttle, so call
    /// [`Call::ready`] before the first attempt.
    ///
    /// # Errors
    ///
    /// The breaker rejects the call.
    #[inline]
    pub fn start(&self) -> Result<Call<E>, E> {
        let config = self.to_config();
        let name = config.name.unwrap_or("retry_core::Call");
        let mut execution = OwnedExecution::new(config, name, None, false, true);
        let is_admitted = execution.phase == Phase::Unguarded || execution.acquire_permit();
        execution.check_admitted(is_admitted)?;
        Ok(Call(execution))
    }
}

impl<E> Call<E> {
    /// Waits until the throttle lets the next attempt start. It returns at once without a throttle, or
    /// if it or [`check`](Self::check) has already admitted that attempt. After a success or a give-up
    /// it starts a new call.
    ///
    /// # Errors
    ///
    /// `max_elapsed` passes first, or the breaker rejects a first attempt.
    pub async fn ready(&mut self) -> Result<(), E> {
        /// The `Call` outlives a future that is dropped, and must not stay in the queue.
        struct QueueGuard<'a, E>(&'a mut OwnedExecution<E>);

        impl<E> Drop for QueueGuard<'_, E> {
            fn drop(&mut self) {
                self.0.leave_queue();
            }
        }
        self.restart_if_ended();
        QueueGuard(&mut self.0).0.ready().await
    }

    /// Like [`ready`](Self::ready), but it blocks the thread. So it does not exist on
    /// `wasm32-unknown-unknown`.
    ///
    /// # Errors
    ///
    /// `max_elapsed` passes first, or the breaker rejects a first attempt.
    #[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
    #[inline]
    pub fn ready_blocking(&mut self) -> Result<(), E> {
        self.restart_if_ended();
        let is_admitted = self.0.admit_blocking();
        self.0.check_admitted(is_admitted)
    }

    #[inline]
    fn restart_if_ended(&mut self) {
        if matches!(self.0.phase, Phase::Succeeded | Phase::GaveUp(_)) {
            self.0.restart();
            self.0.phase = Phase::Due;
        }
    }

    /// Takes the result of an attempt, and returns a success as `Some`. After a failure it waits
    /// for the delay and the throttle, and returns `None`, which means that the next attempt may start.
    ///
    /// # Errors
    ///
    /// The attempt's error if the call gives up, or that of [`ready`](Self::ready).
    #[inline]
    pub async fn check<T>(&mut self, result: Result<T, E>) -> Result<Option<T>, E> {
        if self.0.record_result(&result) {
            return result.map(Some);
        }
        drop(result);
        self.ready().await.map(|()| None)
    }

    /// Like [`check`](Self::check), but it blocks the thread during the delay. So it does not exist
    /// on `wasm32-unknown-unknown`.
    ///
    /// # Errors
    ///
    /// The attempt's error if the call gives up, or that of [`ready`](Self::ready).
    #[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
    #[inline]
    pub fn check_blocking<T>(&mut self, result: Result<T, E>) -> Result<Option<T>, E> {
        if self.0.record_result(&result) {
            return result.map(Some);
        }
        drop(result);
        self.ready_blocking().map(|()| None)
    }

    /// Records a failure, runs the hooks, and returns the delay before the next attempt. You do the
    /// waiting: in a `poll_next`, or in a way that a shutdown can end.
    ///
    /// # Errors
    ///
    /// Why there is no further attempt. Calling it again returns the same, and runs no hook.
    pub fn failed(&mut self, error: &E) -> Result<Duration, GaveUp> {
        self.0.record_error(error)
    }

    /// Like [`failed`](Self::failed), with `delay` in place of the backoff. The retry count, `retry_after`,
    /// `max_elapsed` and the budget still apply.
    ///
    /// # Errors
    ///
    /// Why there is no further attempt.
    pub fn failed_with_delay(&mut self, error: &E, delay: Duration) -> Result<Duration, GaveUp> {
        let answer = &mut |query: Query<'_, E>| {
            if let Query::Delay(question) = query {
                *question.answer = Some(Some(delay));
            }
        };
        self.0.record_error_with(error, Some(answer))
    }

    /// Records a success in the breaker, the budget and the throttle. Repeating it changes nothing.
    ///
    /// A call may continue, as a stream does. Its next failure then resets the retry count, the backoff
    /// and `max_elapsed`, takes no budget token, and is no failure to the breaker.
    #[inline]
    pub fn succeeded(&mut self) {
        self.0.record_success(None);
    }

    /// The time since the start of the call. It stops when the call gives up, and starts again whenever
    /// `max_elapsed` does.
    #[must_use]
    pub fn elapsed(&self) -> Duration {
        match self.0.phase {
            Phase::GaveUp(_) => self.0.stopwatch.get_elapsed(),
            // The sum of the delays may include one that has yet to pass.
            _ => self.0.stopwatch.read_clock(),
        }
    }

    /// The number of the current attempt, from 1.
    #[must_use]
    pub fn attempt(&self) -> u32 {
        self.0.get_attempt_number()
    }
}

impl<E> fmt::Debug for Call<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("attempt", &self.attempt()).finish_non_exhaustive()
    }
}
