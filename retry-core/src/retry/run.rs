//! Retrying closures. These are annotated functions too, so there is no second loop.

use crate::{Retry, retry};
use core::any::type_name;

impl<E> Retry<E> {
    #[inline]
    pub(crate) fn get_name<F>(&self) -> &'static str {
        self.get_config().and_then(|config| config.name).unwrap_or(type_name::<F>())
    }

    /// Calls `op` until it succeeds or this configuration gives up, and returns its last result.
    /// The delays block the thread, so it does not exist on `wasm32-unknown-unknown`.
    ///
    /// # Errors
    ///
    /// The last error of `op`, or the breaker's rejection.
    #[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
    #[inline]
    #[retry(crate = crate, with = self, name = self.get_name::<F>())]
    pub fn run<T, F: FnMut() -> Result<T, E>>(&self, mut op: F) -> Result<T, E> {
        op()
    }

    /// The async form of [`run`](Self::run). A closure cannot lend a `&mut` variable to its
    /// future, but the one in [`retrying!`](crate::retrying) can.
    ///
    /// # Errors
    ///
    /// The last error of `op`, or the breaker's rejection.
    #[inline]
    #[retry(crate = crate, with = self, name = self.get_name::<F>())]
    pub async fn run_async<T, A, F>(&self, mut op: F) -> Result<T, E>
    where
        A: Future<Output = Result<T, E>>,
        F: FnMut() -> A,
    {
        op().await
    }
}
