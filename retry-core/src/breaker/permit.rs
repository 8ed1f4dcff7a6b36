//! A breaker's admission of one attempt, through which the result gets back to that breaker.

use super::{
    inner::BreakerInner,
    state::{CircuitState, Epoch},
};
use crate::{cold::cold, execution::rules::Health, telemetry::Reporter};
use core::{
    mem::take,
    ops::Deref,
    pin::Pin,
    task::{Context, Poll},
};

/// Recording a result consumes it. The default one has no effect on the breaker.
#[derive(Default)]
pub struct Permit {
    epoch: Epoch,
    is_probe: bool,
}

impl Permit {
    /// `None` rejects the attempt. A retry is never rejected, but its result may be ignored.
    #[inline]
    pub(crate) fn acquire(
        breaker: &BreakerInner,
        is_retry: bool,
        reporter: Reporter,
    ) -> Option<Self> {
        match breaker.lock_free_epoch() {
            0 => acquire_under_lock(breaker, reporter).or(is_retry.then(Self::default)),
            epoch => Some(Self { epoch, is_probe: false }),
        }
    }

    #[inline]
    pub(crate) fn record_success(self, breaker: &BreakerInner, reporter: Reporter) {
        if self.epoch > breaker.last_ignorable_success_epoch() {
            self.record(breaker, Health::Up, reporter);
        }
    }

    /// Returns whether the breaker is open afterwards.
    #[cold]
    pub(crate) fn record(self, breaker: &BreakerInner, health: Health, reporter: Reporter) -> bool {
        breaker.update(reporter, |circuit| {
            circuit.record(self.epoch, self.is_probe, health);
            circuit.state() == CircuitState::Open
        })
    }

    #[inline]
    pub(crate) fn get_probe_epoch(&self) -> Option<Epoch> {
        self.is_probe.then_some(self.epoch)
    }
}

#[cold]
fn acquire_under_lock(breaker: &BreakerInner, reporter: Reporter) -> Option<Permit> {
    // Inside a guard, a probe frees its slot if an `on_change` hook panics.
    let guard = |(epoch, is_probe)| PermitGuard { breaker, permit: Permit { epoch, is_probe } };
    Some(take(&mut breaker.update(reporter, |circuit| circuit.admit().map(guard))?.permit))
}

/// What holds the permit of an attempt that may be a breaker's probe.
pub trait PermitHolder: Sized {
    /// The breaker and the permit's epoch, if the attempt is the probe.
    fn get_probe(&self) -> Option<(&BreakerInner, Epoch)>;

    /// Runs the attempt, or a part of it. If it is the probe, the calls that it makes are admitted with it.
    #[inline]
    fn run_attempt<R>(&self, attempt: impl FnOnce() -> R) -> R {
        let _running = self.get_probe().map(RunningProbe::start);
        attempt()
    }

    /// The same, for each poll of a future.
    #[inline]
    fn run_attempt_async<F>(&self, attempt: F) -> Admitted<'_, Self, F> {
        Admitted { attempt, holder: self }
    }

    /// For `Drop`. A probe that is cancelled or panics frees its slot.
    #[inline]
    fn release_probe(&self) {
        if let Some((breaker, epoch)) = self.get_probe() {
            cold(move || breaker.lock().record(epoch, true, Health::Unknown));
        }
    }
}

/// A permit with its breaker. `B` is a reference, or an `Arc` where the body could move the breaker.
pub struct PermitGuard<B: Deref<Target = BreakerInner>> {
    pub(crate) breaker: B,
    pub(crate) permit: Permit,
}

impl<B: Deref<Target = BreakerInner>> PermitHolder for PermitGuard<B> {
    #[inline]
    fn get_probe(&self) -> Option<(&BreakerInner, Epoch)> {
        Some((&self.breaker, self.permit.get_probe_epoch()?))
    }
}

impl<B: Deref<Target = BreakerInner>> Drop for PermitGuard<B> {
    #[inline]
    fn drop(&mut self) {
        self.release_probe();
    }
}

/// Marks a probe's body as running on this thread and task, until it is dropped.
struct RunningProbe<'a>(&'a BreakerInner, Epoch);

impl<'a> RunningProbe<'a> {
    #[cold]
    fn start((breaker, epoch): (&'a BreakerInner, Epoch)) -> Self {
        breaker.lock().set_running(epoch, true);
        Self(breaker, epoch)
    }
}

impl Drop for RunningProbe<'_> {
    #[inline]
    fn drop(&mut self) {
        let Self(breaker, epoch) = *self;
        cold(move || breaker.lock().set_running(epoch, false));
    }
}

pin_project_lite::pin_project! {
    pub struct Admitted<'a, H, F> {
        #[pin]
        attempt: F,
        holder: &'a H,
    }
}

impl<H: PermitHolder, F: Future> Future for Admitted<'_, H, F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        this.holder.run_attempt(|| this.attempt.poll(cx))
    }
}
