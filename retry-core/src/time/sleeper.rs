//! The traits through which a loop waits.

use core::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

/// Waits between the attempts of a sync function. Any `Fn(Duration)` is one.
///
/// ```
/// # use retry_core::{retry, Sleeper};
/// # use std::{cell::Cell, time::Duration};
/// struct Total(Cell<Duration>);
///
/// impl Sleeper for Total {
///     fn sleep(&self, delay: Duration) {
///         self.0.set(self.0.get() + delay);
///     }
/// }
///
/// #[retry(max_retries = 2, sleeper = total)]
/// fn never_ready(total: &Total) -> Option<()> {
///     None
/// }
///
/// let total = Total(Cell::default());
/// never_ready(&total);
/// assert_eq!(total.0.get(), Duration::from_millis(3100));
/// ```
#[diagnostic::on_unimplemented(
    message = "`sleeper` on a sync function must block, and `{Self}` is not a `Sleeper`",
    label = "pass a `Sleeper` or a `Fn(Duration)`, or make the function `async`"
)]
pub trait Sleeper {
    /// Returns once `delay` has passed.
    fn sleep(&self, delay: Duration);
}

#[diagnostic::do_not_recommend]
impl<F: Fn(Duration) + ?Sized> Sleeper for F {
    #[inline]
    fn sleep(&self, delay: Duration) {
        self(delay);
    }
}

/// Waits between the attempts of an async function. Any
/// `Fn(Duration) -> impl Future<Output = ()>` is one.
#[diagnostic::on_unimplemented(
    message = "`sleeper` on an async function must not block, and `{Self}` is not an `AsyncSleeper`",
    label = "pass an `AsyncSleeper` or a `Fn(Duration) -> impl Future<Output = ()>`"
)]
pub trait AsyncSleeper {
    /// The delay.
    type Sleep: Future<Output = ()>;

    /// Returns a future that completes once `delay` has passed.
    fn sleep(&self, delay: Duration) -> Self::Sleep;
}

#[diagnostic::do_not_recommend]
impl<F: Fn(Duration) -> S + ?Sized, S: Future<Output = ()>> AsyncSleeper for F {
    type Sleep = S;

    #[inline]
    fn sleep(&self, delay: Duration) -> S {
        self(delay)
    }
}

pin_project_lite::pin_project! {
    /// A custom sleeper's wait. One of zero yields first, or a failing loop would never let
    /// its executor run anything else.
    pub struct Yielding<F> {
        #[pin]
        sleep: F,
        must_yield: bool,
    }
}

impl<F> Yielding<F> {
    #[inline]
    pub(crate) fn new(delay: Duration, sleep: F) -> Self {
        Self { sleep, must_yield: delay.is_zero() }
    }
}

impl<F: Future<Output = ()>> Future for Yielding<F> {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let this = self.project();
        if core::mem::take(this.must_yield) { yield_now(cx) } else { this.sleep.poll(cx) }
    }
}

pub(crate) fn yield_now(cx: &Context<'_>) -> Poll<()> {
    cx.waker().wake_by_ref();
    Poll::Pending
}
