//! The time that a call has taken.

use crate::policy::backoff::nanos;
use core::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Stopwatch {
    /// A custom sleeper may not advance the clock, and `max_elapsed` must hold all the same.
    total_delay_ns: u64,
    /// With `max_elapsed`, if there is one.
    #[cfg(feature = "std")]
    started: Option<(super::clock::ClockInstant, Option<Duration>)>,
}

impl Stopwatch {
    /// Reads the clock only if there is a limit, or on request.
    #[inline]
    pub fn start(_max_elapsed: Option<Duration>, _reads_clock: bool) -> Self {
        Self {
            total_delay_ns: 0,
            #[cfg(feature = "std")]
            started: (_reads_clock || _max_elapsed.is_some())
                .then(|| (crate::cold::cold(super::clock::ClockInstant::now), _max_elapsed)),
        }
    }

    /// The time on the clock, or zero if it was not read at the start.
    #[inline]
    pub(crate) fn read_clock(&self) -> Duration {
        #[cfg(feature = "std")]
        if let Some((started, _)) = self.started {
            return crate::cold::cold(move || started.elapsed().unwrap_or_default());
        }
        Duration::ZERO
    }

    /// The time on the clock or the sum of the delays, whichever is more.
    #[inline]
    pub(crate) fn get_elapsed(&self) -> Duration {
        Duration::from_nanos(self.total_delay_ns).max(self.read_clock())
    }

    /// It then shows `elapsed` for ever.
    #[cfg(feature = "std")]
    pub(crate) fn stop(&mut self, elapsed: Duration) {
        *self = Self { total_delay_ns: nanos(elapsed), started: None };
    }

    #[inline]
    pub(crate) fn get_remaining(&self) -> Option<Duration> {
        #[cfg(feature = "std")]
        if let Some((_, Some(limit))) = self.started {
            return Some(limit.saturating_sub(self.get_elapsed()));
        }
        None
    }

    #[inline]
    pub(crate) fn add_delay(&mut self, delay: Duration) {
        self.total_delay_ns = self.total_delay_ns.saturating_add(nanos(delay));
    }
}
