//! The built-in sleepers and the real timer behind them.

use super::runtime::{RuntimeSleep, runtime_sleep};
use core::{
    fmt,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

/// The built-in blocking sleeper: `std::thread::sleep`, unless a `FakeClock` is running.
///
/// Needs the `std` feature. It does not exist on `wasm32-unknown-unknown`, which cannot block.
#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
#[inline]
pub fn sleep(delay: Duration) {
    crate::cold::cold(move || {
        if !try_fake_sleep(delay) {
            std::thread::sleep(delay);
        }
    });
}

/// The built-in async sleeper. Needs the `std` feature.
///
/// Inside a tokio runtime, with the `tokio` feature, it uses tokio's timer, so paused time
/// works. Under any other executor it uses `futures-timer`. A delay of zero, or one under a
/// `FakeClock`, only yields to the executor.
///
/// # Panics
///
/// When polled in a tokio runtime that was built without `enable_time`, or has shut down.
#[inline]
pub fn sleep_async(delay: Duration) -> Sleep {
    Sleep(Timer::Unstarted(delay))
}

/// The future of [`sleep_async`]. The delay starts when it is first polled. Needs the `std` feature.
#[must_use = "futures do nothing unless awaited"]
pub struct Sleep(Timer);

impl Sleep {
    /// Sleeps on this thread instead.
    #[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
    pub(crate) fn block(self) {
        if let Timer::Unstarted(delay) = self.0 {
            sleep(delay);
        }
    }

    /// Polls it without a `FakeClock` listing it.
    pub(crate) fn poll_unlisted(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.0.poll(cx)
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if matches!(self.0, Timer::Unstarted(delay) if try_fake_sleep(delay)) {
            self.0 = Timer::Unstarted(Duration::ZERO);
        }
        self.0.poll(cx)
    }
}

impl fmt::Debug for Sleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sleep").finish_non_exhaustive()
    }
}

/// Lets other tasks run. It is not a delay, so a `FakeClock` does not list it.
#[inline]
pub fn yield_once() -> impl Future<Output = ()> {
    #[cfg(all(target_family = "wasm", target_os = "unknown"))]
    return futures_timer::Delay::new(Duration::ZERO);
    #[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
    super::sleeper::Yielding::new(Duration::ZERO, core::future::poll_fn(|_| Poll::Ready(())))
}

/// Hands the delay to the running `FakeClock`, if there is one.
pub(crate) fn try_fake_sleep(_delay: Duration) -> bool {
    #[cfg(feature = "test-util")]
    if let Some(clock) = crate::testing::FakeClock::current() {
        clock.sleep(_delay);
        return true;
    }
    false
}

const IS_WASM: bool = cfg!(all(target_family = "wasm", target_os = "unknown"));

/// Longer delays would overflow JavaScript's 32-bit milliseconds, or an `Instant`.
pub(crate) const MAX_DELAY: Duration =
    if IS_WASM { Duration::from_millis(i32::MAX as u64) } else { Duration::from_secs(1 << 30) };

/// A real timer that costs nothing until it is polled.
pub(crate) enum Timer {
    /// There is nothing to wait for.
    Idle,
    Unstarted(Duration),
    Runtime(RuntimeSleep),
    Portable(futures_timer::Delay),
}

impl Timer {
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        match self {
            Self::Idle => Poll::Ready(()),
            // On `wasm32-unknown-unknown` a task that wakes itself runs again before the event loop does.
            Self::Unstarted(Duration::ZERO) if !IS_WASM => {
                *self = Self::Idle;
                super::sleeper::yield_now(cx)
            }
            Self::Unstarted(delay) => {
                let delay = MAX_DELAY.min(*delay);
                *self = match runtime_sleep(delay) {
                    Some(sleep) => Self::Runtime(sleep),
                    None => Self::Portable(futures_timer::Delay::new(delay)),
                };
                self.poll(cx)
            }
            Self::Runtime(sleep) => Pin::new(sleep).poll(cx),
            Self::Portable(delay) => Pin::new(delay).poll(cx),
        }
    }
}
