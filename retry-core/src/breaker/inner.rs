//! The lock around a circuit, and the two summaries that let a healthy call do without it.

use super::{
    circuit::Circuit,
    state::{CircuitState, Epoch},
};
use crate::{event::Name, telemetry::Reporter};
use core::sync::atomic::Ordering::Relaxed;
use std::{
    sync::{Arc, PoisonError},
    vec::Vec,
};

#[cfg(test)]
use shuttle::sync::{Mutex, MutexGuard, atomic::AtomicU32};
#[cfg(not(test))]
use std::sync::{Mutex, MutexGuard, atomic::AtomicU32};

type Hook = Arc<dyn Fn(CircuitState) + Send + Sync>;

/// What a breaker and its permits share.
pub struct BreakerInner {
    circuit: Mutex<Circuit>,
    hooks: std::sync::Mutex<Vec<Hook>>,
    // Written under the lock, from the circuit's methods of the same names.
    lock_free_epoch: AtomicU32,
    last_ignorable_success_epoch: AtomicU32,
}

impl BreakerInner {
    pub(super) fn new(circuit: Circuit) -> Self {
        Self {
            lock_free_epoch: AtomicU32::new(circuit.lock_free_epoch()),
            last_ignorable_success_epoch: AtomicU32::new(circuit.last_ignorable_success_epoch()),
            circuit: Mutex::new(circuit),
            hooks: Default::default(),
        }
    }

    pub(crate) fn clone_with_empty_state(&self) -> Self {
        Self {
            hooks: self.lock_hooks().clone().into(),
            ..Self::new(self.lock().clone_with_empty_state())
        }
    }

    #[inline]
    pub(super) fn lock_free_epoch(&self) -> Epoch {
        self.lock_free_epoch.load(Relaxed)
    }

    #[inline]
    pub(super) fn last_ignorable_success_epoch(&self) -> Epoch {
        self.last_ignorable_success_epoch.load(Relaxed)
    }

    pub(crate) fn state(&self) -> CircuitState {
        self.lock().state()
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Circuit> {
        self.circuit.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn lock_hooks(&self) -> std::sync::MutexGuard<'_, Vec<Hook>> {
        self.hooks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Applies `change` under the lock, and reports a new state outside it.
    pub(super) fn update<T>(
        &self,
        reporter: Reporter,
        change: impl FnOnce(&mut Circuit) -> T,
    ) -> T {
        let mut circuit = self.lock();
        let (before, result, after) = (circuit.phase(), change(&mut circuit), circuit.phase());
        self.last_ignorable_success_epoch.store(circuit.last_ignorable_success_epoch(), Relaxed);
        self.lock_free_epoch.store(circuit.lock_free_epoch(), Relaxed);
        drop(circuit);

        if after != before {
            reporter.report_breaker_change(after);
            let hooks = self.lock_hooks().clone();
            hooks.iter().for_each(|hook| hook(after));
        }
        result
    }
}

/// For the breakers of `per_host`, which follow the one that they were copied from.
#[allow(dead_code, reason = "only `per_host` needs these, under either of two features")]
impl BreakerInner {
    /// How often `reset` has been called, or `None` while it is forced open.
    pub(crate) fn get_reset_count(&self) -> Option<u32> {
        let circuit = self.lock();
        (!circuit.is_forced_open()).then_some(circuit.reset_count)
    }

    pub(crate) fn has_failures(&self) -> bool {
        self.lock().has_failures()
    }

    pub(crate) fn reset(&self) {
        self.update(Reporter::new(Name("CircuitBreaker::reset")), Circuit::reset_manually);
    }
}
