//! One call's entry in the queue of a throttle.

use super::{Slot, Throttle, pacer::Wait, queue::Key};
use crate::{retry::shared::Shared, time::clock::ClockInstant};
use core::{task::Waker, time::Duration};
use std::{
    sync::Arc,
    task::Wake,
    thread::{self, Thread},
};

/// Dropping it leaves the queue, and uses no slot.
pub(crate) struct Waiter {
    throttle: Shared<Throttle>,
    key: Option<Key>,
    is_retry: bool,
    started: ClockInstant,
}

impl Waiter {
    pub(crate) fn new(throttle: Shared<Throttle>, is_retry: bool) -> Self {
        Self { throttle, key: None, is_retry, started: ClockInstant::now() }
    }

    pub(crate) fn get_elapsed(&self) -> Duration {
        self.started.elapsed().unwrap_or_default()
    }

    /// After an error, call it again when `waker` is woken or the `Wait` is over.
    pub(crate) fn try_acquire(&mut self, waker: &Waker) -> Result<Slot, Wait> {
        self.throttle.update(|pacer| pacer.acquire_in_order(&mut self.key, self.is_retry, waker))
    }

    /// Blocks until `wait` is over or the thread is woken. Returns the time that has passed without
    /// showing on the clock: a thread that blocks does not advance tokio's paused time.
    pub(crate) fn park(&self, wait: Wait) -> Duration {
        if wait.is_head && crate::time::sleep::try_fake_sleep(wait.duration) {
            return Duration::ZERO;
        }
        let (started, real_started) = (ClockInstant::now(), web_time::Instant::now());
        thread::park_timeout(wait.duration);
        let unseen = real_started.elapsed().saturating_sub(started.elapsed().unwrap_or_default());
        if wait.is_head && !unseen.is_zero() {
            self.throttle.update(|pacer| pacer.advance(unseen));
        }
        unseen
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        if self.key.is_some() {
            self.throttle.update(|pacer| pacer.leave(&mut self.key));
        }
    }
}

/// A waker that unparks the current thread.
pub(crate) fn create_thread_waker() -> Waker {
    struct Unparker(Thread);

    impl Wake for Unparker {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    Arc::new(Unparker(thread::current())).into()
}
