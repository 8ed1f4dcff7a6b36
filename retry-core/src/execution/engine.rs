//! The per-call state that every interface of a `Retry` drives, in this loop:
//!
//! ```text
//! let mut execution = Execution::new(retry, name);
//! loop {
//!     execution.ready().await?;                   // the delay, the throttle and the breaker
//!     let result = execution.run_attempt(..);     // marks a probe
//!     if execution.record_result(&result) { break result }
//! }
//! ```

use super::{
    handle::RetryHandle,
    progress::{CallKind, ProgressTracker},
    state::RetryState,
};
use crate::{
    GiveUpReason, Policy, Shared, Sleep, Throttle,
    breaker::{
        inner::BreakerInner,
        permit::{Permit, PermitHolder},
        state::Epoch,
    },
    cold::cold,
    event::Name,
    retry::config::Config,
    telemetry::Reporter,
    throttle::{Slot, waiter::Waiter},
    time::stopwatch::Stopwatch,
};
use core::{mem::ManuallyDrop, time::Duration};
use std::{boxed::Box, sync::Arc};

/// Every function under `with` has one in its future, so it is kept small.
pub struct Execution<R: RetryHandle> {
    pub(super) retry: R,
    pub(super) name: &'static str,
    pub(super) state: RetryState,
    pub(super) stopwatch: Stopwatch,
    pub(super) progress: ProgressTracker,
    pub(super) phase: Phase,
    pub(super) permit: Option<Permit>,
    pub(super) slot: Option<Slot>,
    /// `drop` frees it, which is cheaper for a success than the compiler's drop glue.
    pub(super) waiting: ManuallyDrop<Option<Box<Waiting>>>,
    /// The function has a `breaker` argument, which replaces that of the `Retry`.
    pub(super) has_own_breaker: bool,
    pub(super) is_last_attempt: bool,
}

pub(super) struct Waiting {
    pub(super) sleep: Sleep,
    pub(super) waiter: Option<Waiter>,
}

pub(crate) type OwnedExecution<E> = Execution<Arc<Config<E>>>;

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub(super) enum Phase {
    /// No attempt has failed, and the `Retry` is plain, so a success has nothing to record.
    Unguarded,
    /// The stopwatch has yet to start.
    Unstarted,
    /// `waiting` holds the delay before the next attempt.
    Delayed,
    /// The next attempt needs only the breaker's permit and the throttle's slot.
    Due,
    /// It waits for a slot, and holds no permit.
    Queued,
    Admitted,
    Rejected,
    /// `max_elapsed` has passed in the queue.
    Expired,
    Succeeded,
    GaveUp(GiveUpReason),
}

impl<E, R: RetryHandle<Error = E>> Execution<R> {
    /// `max_elapsed` counts from here. `own_policy` is that of a function with numbers beside `with`.
    #[inline(always)]
    pub fn new(
        retry: R,
        name: &'static str,
        own_policy: Option<&Policy>,
        has_own_breaker: bool,
        reads_elapsed: bool,
    ) -> Self {
        // Without arguments of its own, a function leaves the clock to the admission, which is not inlined.
        let starts_now = own_policy.is_some() || reads_elapsed;
        let stopwatch = match starts_now {
            true => Stopwatch::start(
                own_policy.unwrap_or(retry.get_policy()).max_elapsed,
                reads_elapsed || retry.reads_clock(),
            ),
            false => Stopwatch::start(None, false),
        };
        let phase = match (retry.is_plain(), starts_now) {
            (true, _) => Phase::Unguarded,
            (false, true) => Phase::Due,
            (false, false) => Phase::Unstarted,
        };
        Self {
            stopwatch,
            progress: ProgressTracker::default(),
            phase,
            state: RetryState::NEW,
            permit: None,
            slot: None,
            waiting: ManuallyDrop::new(None),
            is_last_attempt: false,
            retry,
            name,
            has_own_breaker,
        }
    }

    /// Resets the retry count and `max_elapsed`.
    pub(crate) fn restart(&mut self) {
        self.state = RetryState::NEW;
        self.stopwatch = Stopwatch::start(self.retry.get_policy().max_elapsed, true);
    }

    /// Notes that the attempt starts now.
    #[inline]
    pub(super) fn start_attempt(&mut self) {
        if self.times_attempts() {
            cold(|| self.progress.await_attempt(&self.stopwatch, Duration::ZERO));
        }
    }

    #[inline]
    pub(super) fn times_attempts(&self) -> bool {
        self.progress.kind == CallKind::Stream
            || self.retry.get_config().is_some_and(|config| config.reset_after.is_some())
    }
}

impl<R: RetryHandle> Execution<R> {
    #[inline]
    pub fn get_stopwatch(&self) -> &Stopwatch {
        &self.stopwatch
    }

    #[inline]
    pub fn get_state(&self) -> &RetryState {
        &self.state
    }

    #[inline]
    pub fn get_name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn get_slot(&self) -> Slot {
        self.slot.unwrap_or(Slot::UNPACED)
    }

    /// Makes the next result that of the attempt in `slot`.
    pub(crate) fn set_slot(&mut self, slot: Slot) {
        self.slot = Some(slot);
    }

    pub(crate) fn get_attempt_number(&self) -> u32 {
        self.state.get_attempt_number()
    }

    #[inline]
    pub(super) fn get_breaker(&self) -> Option<&BreakerInner> {
        self.retry.get_config()?.get_breaker()
    }

    #[inline]
    pub(super) fn get_throttle(&self) -> Option<&Shared<Throttle>> {
        self.retry.get_config()?.get_throttle()
    }

    #[inline]
    pub(crate) fn get_reporter(&self) -> Reporter {
        Reporter::new(Name(self.name))
    }
}

#[allow(dead_code, reason = "each integration uses some of these")]
impl<E> OwnedExecution<E> {
    /// For an interface that has no function of its own, and so takes its name from the `Retry`.
    #[inline]
    pub(crate) fn from_config(config: Arc<Config<E>>, default_name: &'static str) -> Self {
        let name = config.name.unwrap_or(default_name);
        Self::new(config, name, None, false, false)
    }

    pub(crate) fn set_kind(&mut self, kind: CallKind) {
        self.progress.kind = kind;
        self.start_attempt();
    }

    /// Makes the current attempt the last.
    pub(crate) fn disable_retries(&mut self) {
        self.is_last_attempt = true;
    }
}

impl<R: RetryHandle> PermitHolder for Execution<R> {
    #[inline]
    fn get_probe(&self) -> Option<(&BreakerInner, Epoch)> {
        let epoch = self.permit.as_ref()?.get_probe_epoch()?;
        Some((cold(|| self.get_breaker())?, epoch))
    }
}

impl<R: RetryHandle> Drop for Execution<R> {
    #[inline]
    fn drop(&mut self) {
        // A success has left nothing to release.
        if self.phase != Phase::Succeeded {
            cold(|| {
                self.release_probe();
                *self.waiting = None;
            });
        }
    }
}
