//! When the next attempt may start, and which waiter makes it.

use super::{
    controller::{Controller, Slot},
    queue::{Key, Queue},
};
use crate::time::{clock::ClockInstant, runtime::Instant, sleep::MAX_DELAY};
use core::{task::Waker, time::Duration};

/// Timers fire late. A waiter that is late by up to this does not delay the slots after it.
const TIMER_TOLERANCE: Duration = Duration::from_millis(10);
/// A head that is this late belongs to a future that nothing polls.
const STALL_TIMEOUT: Duration = Duration::from_secs(1);
const BURST: Duration = Duration::from_secs(1);

/// Times are durations on a timeline of its own, which never runs backwards.
pub(super) struct Pacer {
    controller: Controller,
    pub(super) queue: Queue,
    /// An instant of the clock, and the time on the timeline then.
    origin: (ClockInstant, Duration),
    now: Duration,
    interval: Duration,
    last_slot: Option<Duration>,
    paused_until: Duration,
    allows_bursts: bool,
    /// When the head of the queue should poll again. It is real time, under a `FakeClock` too.
    head_due: Instant,
}

/// How long a waiter sleeps, unless it is woken.
#[derive(Clone, Copy)]
pub(crate) struct Wait {
    pub(crate) duration: Duration,
    /// The head sleeps until its slot. The others wake only to check that the head has not stalled.
    pub(crate) is_head: bool,
}

impl Pacer {
    pub(super) fn new(max_rate: f64) -> Self {
        Self {
            controller: Controller::new(max_rate, BURST),
            queue: Queue::default(),
            origin: (ClockInstant::now(), BURST),
            now: BURST,
            interval: get_interval(max_rate),
            last_slot: None,
            paused_until: Duration::ZERO,
            allows_bursts: true,
            head_due: Instant::now(),
        }
    }

    pub(super) fn get_rate(&self) -> f64 {
        self.controller.get_rate()
    }

    pub(super) fn try_acquire(&mut self) -> Option<Slot> {
        if self.queue.is_empty() { self.take_slot(false).ok() } else { None }
    }

    /// Joins the queue, or stays in it, until this waiter is the head and a slot is free.
    pub(super) fn acquire_in_order(
        &mut self,
        key: &mut Option<Key>,
        is_retry: bool,
        waker: &Waker,
    ) -> Result<Slot, Wait> {
        let (position, real_now) = (self.queue.register(key, is_retry, waker), Instant::now());
        if position == 0 {
            let result = self.take_slot(true);
            self.head_due = real_now + result.err().unwrap_or_default();
            if result.is_ok() {
                self.leave(key);
            }
            return result.map_err(|duration| Wait { duration, is_head: true });
        }
        let mut timeout = (self.head_due + STALL_TIMEOUT).saturating_duration_since(real_now);
        if timeout.is_zero() {
            // The head's owner may be awaiting this very waiter. Those that are polled join again.
            self.queue.clear();
            (self.head_due, timeout) = (real_now, STALL_TIMEOUT);
        }
        let expected = self.interval.saturating_mul(position.try_into().unwrap_or(u32::MAX));
        Err(Wait { duration: timeout + expected.min(MAX_DELAY), is_head: false })
    }

    pub(super) fn leave(&mut self, key: &mut Option<Key>) {
        if key.take().is_some_and(|key| self.queue.remove(key)) {
            self.head_due = Instant::now();
        }
    }

    pub(super) fn record_success(&mut self, slot: Slot) {
        if self.controller.record_success(slot) {
            self.interval = get_interval(self.get_rate());
            self.queue.wake_head();
        }
    }

    pub(super) fn record_rate_limit(&mut self, slot: Slot, pause: Duration) {
        let now = self.read_clock();
        self.paused_until = self.paused_until.max(now + pause.min(MAX_DELAY));
        if self.controller.record_rate_limit(slot, now) {
            self.interval = get_interval(self.get_rate());
            (self.last_slot, self.allows_bursts) = (Some(now), false);
        }
    }

    /// Lets time pass that the clock does not show.
    pub(super) fn advance(&mut self, duration: Duration) {
        self.origin.1 += duration;
    }

    /// The error is the time until the next slot.
    #[inline]
    fn take_slot(&mut self, has_waited: bool) -> Result<Slot, Duration> {
        let now = self.read_clock();
        let due = self
            .last_slot
            .map_or(Duration::ZERO, |last| last + self.interval)
            .max(self.paused_until);
        if now < due {
            return Err(due - now);
        }
        // A slot may be dated in the past, which lets the next one follow sooner.
        let credit = match (self.allows_bursts, has_waited) {
            (true, _) => BURST.saturating_sub(self.interval),
            (false, true) => TIMER_TOLERANCE,
            (false, false) => Duration::ZERO,
        };
        let slot_time = *self.last_slot.insert(due.max(now - credit));
        Ok(self.controller.issue_slot(has_waited, slot_time - due))
    }

    #[inline]
    fn read_clock(&mut self) -> Duration {
        let instant = ClockInstant::now();
        match instant.since(self.origin.0) {
            Some(elapsed) => self.now = self.now.max(self.origin.1 + elapsed),
            // It is another clock, such as that of another test.
            None => self.origin = (instant, self.now),
        }
        self.now
    }
}

fn get_interval(rate: f64) -> Duration {
    Duration::try_from_secs_f64(rate.recip()).unwrap_or(MAX_DELAY).min(MAX_DELAY)
}
