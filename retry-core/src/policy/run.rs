//! Retrying closures. These are annotated functions too, so there is no second loop.

use crate::{Outcome, Policy, retry};
use core::{any::type_name_of_val, time::Duration};

#[expect(clippy::redundant_closure, reason = "only a closure in the attribute may call an `FnMut`")]
impl Policy {
    /// Calls `op` until it succeeds or the policy gives up, and returns its last outcome.
    /// `sleep` does the waiting: pass `retry_core::sleep`, or record the delays.
    ///
    /// ```
    /// # use retry_core::Policy;
    /// let mut responses = [Err("busy"), Err("busy"), Ok(7)].into_iter();
    /// let mut delays = Vec::new();
    ///
    /// let policy = Policy::new();
    /// let response = policy.run(|| responses.next().unwrap(), |delay| delays.push(delay.as_millis()));
    ///
    /// assert_eq!(response, Ok(7));
    /// assert_eq!(delays, [1000, 2100]);
    /// ```
    #[inline]
    #[retry(crate = crate, policy = self, sleeper = |delay| sleep(delay), name = type_name_of_val(&op))]
    pub fn run<R: Outcome>(&self, mut op: impl FnMut() -> R, mut sleep: impl FnMut(Duration)) -> R {
        op()
    }

    /// The async form of [`run`](Self::run). Pass `retry_core::sleep_async` as `sleep` for the
    /// built-in timer.
    #[inline]
    #[retry(crate = crate, policy = self, sleeper = |delay| sleep(delay), name = type_name_of_val(&op))]
    pub fn run_async<R, A, S>(
        self,
        mut op: impl FnMut() -> A,
        mut sleep: impl FnMut(Duration) -> S,
    ) -> impl Future<Output = R>
    where
        R: Outcome,
        A: Future<Output = R>,
        S: Future<Output = ()>,
    {
        // An `async fn` would store the policy twice.
        async move { op().await }
    }
}
