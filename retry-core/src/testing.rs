//! Testing annotated code without sleeping. Needs the `test-util` feature.

use crate::time::runtime::{Task, current_task};
use core::{
    cell::RefCell,
    future::poll_fn,
    pin::pin,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};
use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    vec::Vec,
};

/// A clock that makes built-in delays return at once, and lists them.
///
/// It applies only inside [`run`](Self::run) and [`run_async`](Self::run_async), so parallel
/// tests do not see each other, and spawned threads and tasks do not inherit it. Its delays
/// advance the time that `max_elapsed_ms` and breakers read; concurrent delays add up. Attempt
/// timeouts stay on the real timer. A clone is the same clock.
///
/// ```
/// use retry_core::{retry, testing::FakeClock};
/// use std::time::Duration;
///
/// #[retry(max_retries = 2)]
/// fn connect() -> Result<(), &'static str> {
///     Err("refused")
/// }
///
/// let clock = FakeClock::new();
/// assert_eq!(clock.run(connect), Err("refused"));
/// assert_eq!(clock.sleeps(), [1000, 2100].map(Duration::from_millis));
/// ```
#[derive(Clone, Debug)]
pub struct FakeClock {
    id: usize,
    timeline: Arc<Mutex<Timeline>>,
}

#[derive(Debug, Default)]
struct Timeline {
    now: Duration,
    sleeps: Vec<Duration>,
}

impl FakeClock {
    /// A clock with no delays yet.
    #[must_use]
    pub fn new() -> Self {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        Self { id: NEXT_ID.fetch_add(1, Relaxed), timeline: Arc::default() }
    }

    /// Runs `test` on this clock.
    pub fn run<T>(&self, test: impl FnOnce() -> T) -> T {
        let _restore = Restore(RUNNING.replace(Some((self.clone(), current_task()))));
        test()
    }

    /// Runs `test` on this clock, whichever threads poll it.
    pub fn run_async<F: Future>(&self, test: F) -> impl Future<Output = F::Output> + use<F> {
        let clock = self.clone();
        async move {
            let mut test = pin!(test);
            poll_fn(|cx| clock.run(|| test.as_mut().poll(cx))).await
        }
    }

    /// The built-in delays so far, in order.
    #[must_use]
    pub fn sleeps(&self) -> Vec<Duration> {
        self.timeline().sleeps.clone()
    }

    /// Lets time pass without listing a delay.
    pub fn advance(&self, time: Duration) {
        let now = &mut self.timeline().now;
        *now = now.saturating_add(time);
    }

    pub(crate) fn current() -> Option<Self> {
        let (clock, task) = RUNNING.try_with(|running| running.borrow().clone()).ok()??;
        (task == current_task()).then_some(clock)
    }

    /// Which clock this is, and its time.
    pub(crate) fn now(&self) -> (usize, Duration) {
        (self.id, self.timeline().now)
    }

    pub(crate) fn sleep(&self, delay: Duration) {
        self.timeline().sleeps.push(delay);
        self.advance(delay);
    }

    fn timeline(&self) -> MutexGuard<'_, Timeline> {
        self.timeline.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for FakeClock {
    fn default() -> Self {
        Self::new()
    }
}

/// A runtime that is driven from inside `run` polls its spawned tasks on the same thread, so the
/// thread alone does not say whose clock it is.
type Running = Option<(FakeClock, Option<Task>)>;

std::thread_local! {
    static RUNNING: RefCell<Running> = const { RefCell::new(None) };
}

/// Puts the outer clock back, after a panic too.
struct Restore(Running);

impl Drop for Restore {
    fn drop(&mut self) {
        RUNNING.set(self.0.take());
    }
}
