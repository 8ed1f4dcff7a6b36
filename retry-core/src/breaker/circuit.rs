//! The one state machine behind both kinds of breaker.

use super::{
    failure_counter::FailureCounter,
    state::{CircuitState, Epoch},
};
use crate::execution::rules::Health;
use crate::time::{
    clock::ClockInstant,
    runtime::{Task, current_task},
};
use core::time::Duration;

#[cfg(test)]
use shuttle::thread;
#[cfg(not(test))]
use std::thread;

#[derive(Debug)]
pub(super) struct Circuit {
    counter: FailureCounter,
    cooldown: Duration,
    phase: Phase,
    epoch: Epoch,
    /// The epoch in which this phase began. A result from before it changes nothing.
    first_epoch: Epoch,
    /// How often the user has called `reset`.
    pub(super) reset_count: u32,
}

#[derive(Debug)]
enum Phase {
    Closed,
    Open { since: ClockInstant },
    Forced,
    HalfOpen(Option<Probe>),
}

#[derive(Debug)]
struct Probe {
    since: ClockInstant,
    /// Where its body is running just now. Calls from there are part of it.
    context: Option<Context>,
}

/// A runtime that a probe blocks on polls other tasks on the probe's thread.
type Context = (thread::ThreadId, Option<Task>);

fn current_context() -> Option<Context> {
    Some((thread::current().id(), current_task()))
}

impl Circuit {
    pub(super) fn new(counter: FailureCounter, cooldown: Duration) -> Self {
        Self { counter, cooldown, phase: Phase::Closed, epoch: 1, first_epoch: 1, reset_count: 0 }
    }

    pub(super) fn clone_with_empty_state(&self) -> Self {
        Self::new(FailureCounter::new(self.counter.rule), self.cooldown)
    }

    /// The state as of the last attempt.
    pub(super) fn phase(&self) -> CircuitState {
        match self.phase {
            Phase::Closed => CircuitState::Closed,
            Phase::Open { .. } | Phase::Forced => CircuitState::Open,
            Phase::HalfOpen(_) => CircuitState::HalfOpen,
        }
    }

    pub(super) fn state(&self) -> CircuitState {
        if self.is_cooldown_over() { CircuitState::HalfOpen } else { self.phase() }
    }

    #[inline]
    fn is_cooldown_over(&self) -> bool {
        matches!(self.phase, Phase::Open { .. }) && self.retry_in().is_none()
    }

    pub(super) fn retry_in(&self) -> Option<Duration> {
        let Phase::Open { since } = self.phase else { return None };
        remaining_time(self.cooldown, since)
    }

    /// The attempt's epoch and whether it is the probe, unless it is rejected.
    #[inline]
    pub(super) fn admit(&mut self) -> Option<(Epoch, bool)> {
        if self.is_cooldown_over() {
            self.enter(Phase::HalfOpen(None));
        }
        match &self.phase {
            Phase::Closed => {
                self.counter.count_start(&mut self.epoch);
                Some((self.epoch, false))
            }
            Phase::Open { .. } | Phase::Forced => None,
            Phase::HalfOpen(Some(probe)) if probe.context == current_context() => {
                Some((self.epoch, false))
            }
            // A probe that hangs loses its slot.
            Phase::HalfOpen(Some(probe))
                if remaining_time(self.cooldown, probe.since).is_some() =>
            {
                None
            }
            Phase::HalfOpen(_) => {
                self.epoch = self.epoch.saturating_add(1);
                self.phase =
                    Phase::HalfOpen(Some(Probe { since: ClockInstant::now(), context: None }));
                Some((self.epoch, true))
            }
        }
    }

    pub(super) fn record(&mut self, epoch: Epoch, is_probe: bool, health: Health) {
        match (&mut self.phase, health) {
            _ if epoch < self.first_epoch => {}
            (Phase::HalfOpen(slot), Health::Unknown) if is_probe && epoch == self.epoch => {
                *slot = None;
            }
            (_, Health::Unknown) => self.counter.discard_start(epoch),
            (Phase::Closed, _) if !self.counter.opens_after(epoch, health == Health::Down) => {}
            (Phase::HalfOpen(_), Health::Up) => self.enter(Phase::Closed),
            _ => self.enter(Phase::Open { since: ClockInstant::now() }),
        }
    }

    /// Notes that the body of the probe of `epoch` starts or stops running here.
    pub(super) fn set_running(&mut self, epoch: Epoch, is_running: bool) {
        if let (Phase::HalfOpen(Some(probe)), true) = (&mut self.phase, epoch == self.epoch) {
            probe.context = current_context().filter(|_| is_running);
        }
    }

    pub(super) fn is_forced_open(&self) -> bool {
        matches!(self.phase, Phase::Forced)
    }

    pub(super) fn has_failures(&self) -> bool {
        !matches!(self.phase, Phase::Closed) || self.counter.has_failures()
    }

    pub(super) fn force_open(&mut self) {
        self.enter(Phase::Forced);
    }

    pub(super) fn reset_manually(&mut self) {
        self.reset_count = self.reset_count.wrapping_add(1);
        self.enter(Phase::Closed);
    }

    /// The epoch of an attempt that starts now, if its start need not be counted. Else 0.
    pub(super) fn lock_free_epoch(&self) -> Epoch {
        if matches!(self.phase, Phase::Closed) && !self.counter.counts_starts() {
            self.epoch
        } else {
            0
        }
    }

    /// The last epoch from which a success would change nothing.
    pub(super) fn last_ignorable_success_epoch(&self) -> Epoch {
        if let Phase::Closed = self.phase {
            self.counter.last_ignorable_success_epoch(self.epoch)
        } else {
            0
        }
    }

    fn enter(&mut self, phase: Phase) {
        self.epoch = self.epoch.saturating_add(1);
        (self.first_epoch, self.phase) = (self.epoch, phase);
        self.counter.reset();
    }
}

/// A time that began on another clock counts as over.
fn remaining_time(time: Duration, since: ClockInstant) -> Option<Duration> {
    time.checked_sub(since.elapsed()?).filter(|left| !left.is_zero())
}
