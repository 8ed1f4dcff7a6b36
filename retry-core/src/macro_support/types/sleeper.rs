//! Gets from the expression in `sleeper = ..` to a delay.
//!
//! `Sleeper` cannot be implemented for references, `Box` and `Arc`, because those would overlap
//! with its implementation for every `Fn`. So the expansion calls a method that only a sleeper has,
//! and method lookup follows any pointers to it.

use crate::{AsyncSleeper, Sleeper, time::sleeper::Yielding};
use core::time::Duration;

pub trait BlockingSleep: Sleeper {
    #[inline]
    fn __retry_sleep(&self, delay: Duration) {
        self.sleep(delay);
    }
}

impl<S: Sleeper + ?Sized> BlockingSleep for S {}

pub trait AsyncSleep: AsyncSleeper {
    #[inline]
    fn __retry_sleep_async(&self, delay: Duration) -> Yielding<Self::Sleep> {
        Yielding::new(delay, self.sleep(delay))
    }
}

impl<S: AsyncSleeper + ?Sized> AsyncSleep for S {}

// A closure written in the attribute is made anew for each delay, so it need only be `FnOnce`.

#[inline]
pub fn sleep_with_closure<R: BlockingOutput>(delay: Duration, sleeper: impl FnOnce(Duration) -> R) {
    sleeper(delay);
}

#[inline]
pub fn sleep_async_with_closure<R: AsyncOutput>(
    delay: Duration,
    sleeper: impl FnOnce(Duration) -> R,
) -> Yielding<R::Future> {
    Yielding::new(delay, sleeper(delay).into_future())
}

#[diagnostic::on_unimplemented(
    message = "`sleeper` on a sync function must block, and this closure returns `{Self}`",
    label = "make the closure wait and return `()`, or make the function `async`"
)]
pub trait BlockingOutput {}

impl BlockingOutput for () {}

#[diagnostic::on_unimplemented(
    message = "`sleeper` on an async function must not block, and this closure returns `{Self}`",
    label = "make the closure return a future of `()`"
)]
pub trait AsyncOutput {
    type Future: Future<Output = ()>;

    fn into_future(self) -> Self::Future;
}

#[diagnostic::do_not_recommend]
impl<F: Future<Output = ()>> AsyncOutput for F {
    type Future = F;

    #[inline]
    fn into_future(self) -> F {
        self
    }
}
