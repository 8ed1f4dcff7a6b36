//! All that precedes an attempt: the delay, the throttle's slot and the breaker's permit.

use super::{
    engine::{Execution, Phase, Waiting},
    handle::RetryHandle,
    rules::Health,
};
use crate::{
    CircuitState,
    breaker::permit::Permit,
    cold::cold,
    sleep_async,
    throttle::{
        pacer::Wait,
        waiter::{Waiter, create_thread_waker},
    },
    time::stopwatch::Stopwatch,
};
use core::{
    future::poll_fn,
    pin::Pin,
    task::{Context, Poll, Waker, ready},
    time::Duration,
};
use std::boxed::Box;

impl<E, R: RetryHandle<Error = E>> Execution<R> {
    /// Waits until the next attempt may start. `false` means that the breaker has rejected it, or
    /// that `max_elapsed` has passed in the throttle's queue.
    #[inline]
    pub fn admit(&mut self) -> Admission<'_, R> {
        Admission(self)
    }

    #[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
    #[inline]
    pub fn admit_blocking(&mut self) -> bool {
        self.phase == Phase::Unguarded
            || self.try_admit_due()
            || cold(|| {
                if self.phase == Phase::Delayed {
                    self.waiting.take().into_iter().for_each(|waiting| waiting.sleep.block());
                    self.phase = Phase::Due;
                }
                self.block_on_throttle()
            })
    }

    /// For a sync function whose `sleeper` has waited for the delay.
    #[inline]
    pub fn admit_after_delay(&mut self) -> bool {
        self.try_admit() || self.block_on_throttle()
    }

    /// Admits the next attempt if it need not wait.
    #[inline]
    pub(crate) fn try_admit(&mut self) -> bool {
        self.phase == Phase::Unguarded || self.try_admit_due()
    }

    #[inline(never)]
    fn try_admit_due(&mut self) -> bool {
        if self.phase == Phase::Unstarted {
            if self.retry.reads_clock() {
                self.stopwatch = Stopwatch::start(self.retry.get_policy().max_elapsed, true);
            }
            self.phase = Phase::Due;
        }
        if self.phase == Phase::Due && self.acquire_permit() {
            self.start_attempt();
        }
        let has_permit = self.phase == Phase::Admitted;
        has_permit && (self.slot.is_some() || self.try_acquire_slot())
    }

    /// Asks only the breaker, which never rejects a retry.
    #[inline]
    pub(super) fn acquire_permit(&mut self) -> bool {
        self.phase = Phase::Admitted;
        if let Some(breaker) = self.get_breaker().filter(|_| !self.has_own_breaker) {
            self.permit = Permit::acquire(breaker, self.state.is_retry(), self.get_reporter());
            if self.permit.is_none() {
                self.phase = Phase::Rejected;
            }
        }
        self.phase == Phase::Admitted
    }

    #[inline]
    fn try_acquire_slot(&mut self) -> bool {
        let Some(throttle) = self.get_throttle() else { return true };
        self.slot = throttle.try_acquire();
        if self.slot.is_none() {
            cold(|| self.record_health(Health::Unknown));
            self.phase = Phase::Queued;
        }
        self.slot.is_some()
    }

    #[cold]
    #[inline(never)]
    fn poll_admission(&mut self, cx: &mut Context<'_>) -> Poll<bool> {
        if let (Phase::Delayed, Some(waiting)) = (self.phase, &mut *self.waiting) {
            ready!(Pin::new(&mut waiting.sleep).poll(cx));
            (self.phase, *self.waiting) = (Phase::Due, None);
            self.try_admit_due();
        }
        while let Some(wait) = self.advance_queue(cx.waker()) {
            let sleep = &mut self.get_waiting().sleep;
            *sleep = sleep_async(wait.duration);
            ready!(if wait.is_head { Pin::new(sleep).poll(cx) } else { sleep.poll_unlisted(cx) });
        }
        if self.is_denied() {
            // Or a caller that loops on an open breaker would never let another task run.
            ready!(self.get_waiting().sleep.poll_unlisted(cx));
        }
        Poll::Ready(!self.is_denied())
    }

    #[cold]
    fn block_on_throttle(&mut self) -> bool {
        if !self.try_admit_due() && self.phase == Phase::Queued {
            let waker = create_thread_waker();
            while let Some(wait) = self.advance_queue(&waker) {
                let unseen = self.get_waiting().waiter.as_ref().map(|waiter| waiter.park(wait));
                self.stopwatch.add_delay(unseen.unwrap_or_default());
            }
        }
        !self.is_denied()
    }

    /// Returns how long to wait before the next call of it, or `None` if the attempt is no longer queued.
    fn advance_queue(&mut self, waker: &Waker) -> Option<Wait> {
        let throttle = self.get_throttle().filter(|_| self.phase == Phase::Queued)?.clone();
        let (remaining, is_retry) = (self.stopwatch.get_remaining(), self.state.is_retry());
        let breaker = self.get_breaker().filter(|_| !self.has_own_breaker && !is_retry);
        if breaker.is_some_and(|breaker| breaker.state() == CircuitState::Open) {
            self.phase = Phase::Rejected;
        } else if remaining == Some(Duration::ZERO) {
            self.phase = Phase::Expired;
        } else {
            let waiter = &mut self.get_waiting().waiter;
            match waiter.get_or_insert_with(|| Waiter::new(throttle, is_retry)).try_acquire(waker) {
                Ok(slot) => {
                    self.slot = self.acquire_permit().then_some(slot);
                    self.start_attempt();
                }
                Err(wait) => {
                    return Some(Wait {
                        duration: wait.duration.min(remaining.unwrap_or(Duration::MAX)),
                        ..wait
                    });
                }
            }
        }
        if let Some(waiter) = self.waiting.take().and_then(|waiting| waiting.waiter) {
            self.get_reporter().report_throttle_wait(waiter.get_elapsed());
        }
        None
    }

    /// Gives up the position in the throttle's queue. The next admission joins at its end.
    pub(super) fn leave_queue(&mut self) {
        if self.phase == Phase::Queued {
            (self.phase, *self.waiting) = (Phase::Due, None);
        }
    }

    fn get_waiting(&mut self) -> &mut Waiting {
        self.waiting.get_or_insert_with(|| {
            Box::new(Waiting { sleep: sleep_async(Duration::ZERO), waiter: None })
        })
    }

    fn is_denied(&self) -> bool {
        matches!(self.phase, Phase::Rejected | Phase::Expired)
    }

    /// Like `admit`, but an attempt that is not admitted ends the call with its error.
    #[inline]
    pub(crate) fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), E>> {
        Pin::new(&mut self.admit()).poll(cx).map(|is_admitted| self.check_admitted(is_admitted))
    }

    #[inline]
    pub(crate) fn ready(&mut self) -> impl Future<Output = Result<(), E>> {
        poll_fn(|cx| self.poll_ready(cx))
    }

    #[inline]
    pub(crate) fn check_admitted(&mut self, is_admitted: bool) -> Result<(), E> {
        if is_admitted {
            return Ok(());
        }
        cold(|| {
            let error = self.create_admission_error();
            _ = self.record_error(&error);
            Err(error)
        })
    }

    #[inline]
    pub fn has_expired(&self) -> bool {
        self.phase == Phase::Expired
    }

    #[cold]
    #[inline(never)]
    pub fn create_admission_error(&self) -> E {
        let create_error = self.retry.get_config().and_then(|config| match self.phase {
            Phase::Expired => Some(&config.throttle.as_ref()?.1),
            _ => Some(&config.breaker.as_ref()?.1),
        });
        create_error.expect("only a breaker or a throttle ends a call before its attempt")()
    }
}

#[must_use = "futures do nothing unless awaited"]
pub struct Admission<'a, R: RetryHandle>(&'a mut Execution<R>);

impl<R: RetryHandle> Future for Admission<'_, R> {
    type Output = bool;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<bool> {
        if self.0.try_admit() { Poll::Ready(true) } else { self.0.poll_admission(cx) }
    }
}
