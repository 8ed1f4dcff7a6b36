//! Custom sleepers, and the built-in ones under each executor.

use crate::common::*;
use std::{
    cell::RefCell,
    future::{Ready, pending, ready},
    rc::Rc,
    sync::Arc,
    time::Instant,
};

/// Not `Sync`, and a pointer itself: neither may get in the way.
#[derive(Default)]
struct Recorder(RefCell<Vec<Duration>>);

impl std::ops::Deref for Recorder {
    type Target = RefCell<Vec<Duration>>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Sleeper for Recorder {
    fn sleep(&self, delay: Duration) {
        self.borrow_mut().push(delay);
    }
}

impl AsyncSleeper for Recorder {
    type Sleep = Ready<()>;

    fn sleep(&self, delay: Duration) -> Ready<()> {
        self.borrow_mut().push(delay);
        ready(())
    }
}

#[sync_and_async]
async fn a_sleeper_may_be_a_value_a_reference_or_a_pointer(clock: &FakeClock) {
    #[retry(max_retries = 3, base_delay_ms = 1000, sleeper = recorder)]
    async fn reference(recorder: &Recorder, calls: &Calls) -> Result<u32, u32> {
        calls.fail(2)
    }
    #[retry(max_retries = 1, base_delay_ms = 1, sleeper = &recorder)]
    async fn shared(recorder: &Rc<Recorder>) -> Option<()> {
        None
    }
    #[retry(max_retries = 1, base_delay_ms = 2, sleeper = recorder)]
    #[allow(clippy::boxed_local, reason = "the `Box` is what is tested")]
    async fn boxed<S: std::ops::Deref<Target = Recorder>>(recorder: Box<S>) -> Option<()> {
        None
    }
    let recorder = Rc::new(Recorder::default());
    assert_eq!(reference(&recorder, &Calls::new()).await, Ok(3));
    shared(&recorder).await;
    boxed(Box::new(recorder.clone())).await;
    assert_eq!(recorder.take(), [1000, 2100, 1, 2].map(ms));
    assert_eq!(clock.sleeps(), []);
}

#[test]
fn functions_and_trait_objects_are_sleepers() {
    #[retry(max_retries = 1, sleeper = sleeper)]
    fn object(sleeper: Arc<dyn Sleeper + Sync + '_>) -> Option<()> {
        None
    }
    #[retry(max_retries = 1, sleeper = sleeper)]
    fn function(sleeper: &dyn Fn(Duration)) -> Option<()> {
        None
    }
    #[retry(max_retries = 1, sleeper = |delay| millis.push(delay.as_millis()))]
    fn closure(millis: &mut Vec<u128>) -> Option<()> {
        None
    }
    let (delays, mut millis) = (Log::new(), Vec::new());
    object(Arc::new(|delay| delays.push(delay)));
    function(&|delay| delays.push(delay));
    closure(&mut millis);
    assert_eq!((delays.take(), millis), (vec![secs(1); 2], vec![1000]));
}

#[tokio::test]
async fn a_sleeper_may_be_a_field_of_mut_self() {
    #[derive(Default)]
    struct Device {
        recorder: Recorder,
        reads: u32,
    }
    impl Device {
        #[retry(max_retries = 1, sleeper = self.recorder)]
        fn read(&mut self) -> Option<()> {
            self.reads += 1;
            None
        }

        #[retry(max_retries = 1, sleeper = self.recorder)]
        async fn read_async(&mut self) -> Option<usize> {
            tokio::task::yield_now().await;
            self.recorder.borrow().len().checked_sub(2)
        }
    }
    let mut device = Device::default();
    assert_eq!((device.read(), device.reads), (None, 2));
    assert_eq!(tokio::spawn(async move { device.read_async().await }).await.unwrap(), Some(0));
}

#[tokio::test(start_paused = true)]
async fn tokio_paused_time_drives_the_delays() {
    #[retry]
    async fn built_in() -> Option<()> {
        None
    }
    #[retry(sleeper = tokio::time::sleep)]
    async fn custom() -> Option<()> {
        None
    }
    let start = tokio::time::Instant::now();
    built_in().await;
    assert_eq!(start.elapsed(), ms(7300));
    custom().await;
    assert_eq!(start.elapsed(), ms(14_600));
    assert!(tokio::time::timeout(secs(86_400 * 365), sleep_async(Duration::MAX)).await.is_err());
}

#[test]
fn the_blocking_sleeper_really_waits() {
    #[retry(max_retries = 1, base_delay_ms = 20)]
    fn fail() -> Option<()> {
        None
    }
    let start = Instant::now();
    fail();
    assert!(start.elapsed() >= ms(20));
}

#[test]
fn smol_runs_delays_and_timeouts_with_an_rc_across_an_await() {
    #[retry(base_delay_ms = 20, timeout_ms = 10)]
    async fn fetch(calls: Rc<Calls>) -> Result<u32, Fault> {
        let run = Rc::new(calls.next());
        if *run == 1 {
            pending::<()>().await;
        }
        Ok(*run)
    }
    let (executor, start) = (smol::LocalExecutor::new(), Instant::now());
    assert_eq!(smol::block_on(executor.run(executor.spawn(fetch(Rc::default())))), Ok(2));
    assert!(start.elapsed() >= ms(30));
    assert_eq!(smol::block_on(smol::future::poll_once(sleep_async(Duration::MAX))), None);
}

#[test]
fn a_policy_retries_closures() {
    let (mut runs, mut delays) = (0, Vec::new());
    let fail_twice = || {
        runs += 1;
        (runs > 2).then_some(runs)
    };
    assert_eq!(Policy::new().run(fail_twice, |delay| delays.push(delay)), Some(3));
    assert_eq!(delays, [ms(1000), ms(2100)]);

    let calls = Calls::new();
    assert_eq!(Policy::new().max_elapsed(secs(5)).run(|| calls.fail(9), drop), Err(3));
}

#[tokio::test(start_paused = true)]
async fn a_policy_retries_async_closures() {
    let (mut runs, start) = (0, tokio::time::Instant::now());
    let fail = move || {
        runs += 1;
        async move { Err::<(), _>(runs) }
    };
    assert_eq!(tokio::spawn(Policy::new().run_async(fail, sleep_async)).await.unwrap(), Err(4));
    assert_eq!(start.elapsed(), ms(7300));
}

#[test]
fn a_portable_timer_serves_where_the_runtime_cannot() {
    #[retry(max_retries = 1, base_delay_ms = 5, sleeper = futures_timer::Delay::new)]
    async fn fetch() -> Result<u32, u32> {
        static CALLS: Calls = Calls::new();
        Err(CALLS.next())
    }
    let runtime = || tokio::runtime::Builder::new_current_thread();
    let with_time = runtime().enable_time().build().unwrap();
    assert_eq!(with_time.block_on(async { smol::block_on(fetch()) }), Err(2));
    assert_eq!(runtime().build().unwrap().block_on(fetch()), Err(4));

    let handle = with_time.handle().clone();
    drop(with_time);
    assert_eq!(handle.block_on(fetch()), Err(6));
}

#[test]
fn a_delay_of_zero_needs_no_timer() {
    let (runtime, calls) = (tokio::runtime::Builder::new_current_thread().build(), Calls::new());
    let call = retrying!(base_delay_ms = 0, async || calls.fail(2));
    assert_eq!(runtime.unwrap().block_on(call), Ok(3));
    assert_eq!(format!("{:?}", sleep_async(ms(0))), "Sleep { .. }");
}
