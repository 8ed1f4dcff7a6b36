//! The limit on one async attempt.

use crate::time::{
    runtime::Instant,
    sleep::{MAX_DELAY, Timer},
};
use core::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

pin_project_lite::pin_project! {
    /// Gives the attempt's outcome, unless the attempt takes too long.
    pub struct Timeout<F> {
        #[pin]
        attempt: F,
        // Not a `ClockInstant`: a real server needs real time to answer, under a `FakeClock` too.
        ends_at: Option<Instant>,
        timer: Timer,
    }
}

impl<F> Timeout<F> {
    #[inline]
    pub fn new(timeout: Option<Duration>, attempt: F) -> Self {
        let ends_at = timeout.map(|timeout| Instant::now() + timeout.min(MAX_DELAY));
        Self { attempt, ends_at, timer: Timer::Idle }
    }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Option<F::Output>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        match (this.attempt.poll(cx), *this.ends_at) {
            (Poll::Ready(outcome), _) => Poll::Ready(Some(outcome)),
            (Poll::Pending, None) => Poll::Pending,
            (Poll::Pending, Some(end)) => poll_until(end, this.timer, cx).map(|()| None),
        }
    }
}

fn poll_until(end: Instant, timer: &mut Timer, cx: &mut Context<'_>) -> Poll<()> {
    // A busy executor runs its timers late, so ask the clock as well.
    let left = end.saturating_duration_since(Instant::now());
    if left.is_zero() {
        return Poll::Ready(());
    }
    if let Timer::Idle = timer {
        *timer = Timer::Unstarted(left);
    }
    timer.poll(cx)
}
