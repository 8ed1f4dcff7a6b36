//! The clock that time limits and breakers read.

use super::runtime::Instant;
use core::time::Duration;

/// The instants of one clock are adjacent in the order, so a range of them holds none of another.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum ClockInstant {
    Real(Instant),
    #[cfg(feature = "test-util")]
    Fake {
        clock: usize,
        at: Duration,
    },
}

impl ClockInstant {
    #[inline]
    pub fn now() -> Self {
        #[cfg(feature = "test-util")]
        if let Some((clock, at)) = crate::testing::FakeClock::current().map(|clock| clock.now()) {
            return Self::Fake { clock, at };
        }
        Self::Real(Instant::now())
    }

    /// `None` if the sum overflows.
    pub(crate) fn checked_add(self, duration: Duration) -> Option<Self> {
        match self {
            Self::Real(instant) => instant.checked_add(duration).map(Self::Real),
            #[cfg(feature = "test-util")]
            Self::Fake { clock, at } => Some(Self::Fake { clock, at: at.checked_add(duration)? }),
        }
    }

    pub(crate) fn elapsed(self) -> Option<Duration> {
        Self::now().since(self)
    }

    /// `None` if `earlier` is from another clock. One that lies in the future is: it came from a
    /// tokio runtime whose paused time ran ahead.
    #[inline]
    pub(crate) fn since(self, earlier: Self) -> Option<Duration> {
        match (earlier, self) {
            (Self::Real(then), Self::Real(now)) => now.checked_duration_since(then),
            #[cfg(feature = "test-util")]
            (Self::Fake { clock, at: then }, Self::Fake { clock: current, at: now })
                if clock == current =>
            {
                now.checked_sub(then)
            }
            #[cfg(feature = "test-util")]
            _ => None,
        }
    }
}
