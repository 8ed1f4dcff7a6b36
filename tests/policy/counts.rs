//! The loop: how often the body runs, and what the call returns.

use crate::common::*;
use std::sync::Arc;

#[sync_and_async]
async fn two_failures_make_three_runs_and_two_delays(clock: &FakeClock) {
    #[retry(max_retries = 3, base_delay_ms = 1000)]
    async fn fetch(calls: &Calls) -> Result<u32, u32> {
        calls.fail(2)
    }
    assert_eq!(fetch(&Calls::new()).await, Ok(3));
    assert_eq!(clock.sleeps(), [ms(1000), ms(2100)]);
}

#[sync_and_async]
async fn the_last_error_comes_back_without_a_trailing_delay(clock: &FakeClock) {
    #[retry(max_retries = retries)]
    async fn fetch(calls: &Calls, retries: u32) -> Result<u32, u32> {
        calls.fail(u32::MAX)
    }
    for retries in [0, 1, 3] {
        let before = clock.sleeps().len();
        assert_eq!(fetch(&Calls::new(), retries).await, Err(retries + 1));
        assert_eq!(clock.sleeps().len() - before, retries as usize);
    }
}

#[sync_and_async]
async fn the_bare_attribute_retries_an_option_three_times(clock: &FakeClock) {
    #[retry]
    async fn find(calls: &Calls, failures: u32) -> Option<u32> {
        calls.fail(failures).ok()
    }
    assert_eq!(find(&Calls::new(), 0).await, Some(1));
    assert_eq!(clock.sleeps(), []);
    assert_eq!(find(&Calls::new(), 4).await, None);
    assert_eq!(clock.sleeps(), [ms(1000), ms(2100), ms(4200)]);
}

#[sync_and_async]
async fn max_attempts_counts_the_first_call(_: &FakeClock) {
    #[retry(max_attempts = attempts)]
    async fn fetch(calls: &Calls, attempts: u32) -> Result<u32, u32> {
        calls.fail(u32::MAX)
    }
    assert_eq!(fetch(&Calls::new(), 4).await, Err(4));
    assert_eq!(fetch(&Calls::new(), 1).await, Err(1));
    assert_eq!(fetch(&Calls::new(), 0).await, Err(1));
}

#[sync_and_async]
async fn numbers_are_evaluated_once_per_call(clock: &FakeClock) {
    struct Client {
        retries: u32,
        reads: Calls,
    }
    const CAP: u64 = 25;
    impl Client {
        #[retry(max_retries = self.retries, base_delay_ms = 10 * u64::from(self.reads.next()), max_delay_ms = CAP, jitter = none)]
        async fn fetch(&mut self) -> Option<()> {
            self.retries = 0;
            None
        }
    }
    let mut client = Client { retries: 3, reads: Calls::new() };
    assert_eq!(client.fetch().await, None);
    assert_eq!(clock.sleeps(), [ms(10), ms(20), ms(25)]);
    assert_eq!(client.reads.count(), 1);
}

#[sync_and_async]
async fn the_error_needs_no_traits_and_any_alias_works(_: &FakeClock) {
    struct Opaque(u32);
    type Reply = Result<u32, Opaque>;
    #[retry]
    async fn fetch(calls: &Calls) -> Reply {
        calls.fail(9).map_err(Opaque)
    }
    assert!(matches!(fetch(&Calls::new()).await, Err(Opaque(4))));
}

#[test]
fn recursive_calls_count_separately() {
    #[retry(max_retries = 2, base_delay_ms = 0)]
    fn descend(depth: u32, leaves: &Calls) -> Result<u32, u32> {
        if depth == 0 { leaves.fail(u32::MAX) } else { descend(depth - 1, leaves) }
    }
    assert_eq!(descend(2, &Calls::new()), Err(27));
}

#[tokio::test(start_paused = true)]
async fn concurrent_and_recursive_futures_count_separately() {
    #[retry(max_retries = 2)]
    async fn descend(depth: u32, leaves: &Calls) -> Result<u32, u32> {
        if depth == 0 { leaves.fail(u32::MAX) } else { Box::pin(descend(depth - 1, leaves)).await }
    }
    let (a, b) = (Calls::new(), Calls::new());
    assert_eq!(tokio::join!(descend(0, &a), descend(1, &b)), (Err(3), Err(9)));
}

#[test]
fn a_failure_is_dropped_before_a_blocking_delay() {
    #[retry(max_retries = 2, sleeper = |_| free.push(semaphore.available_permits()))]
    fn hold<'a>(
        semaphore: &'a tokio::sync::Semaphore,
        free: &Log<usize>,
    ) -> Result<(), tokio::sync::SemaphorePermit<'a>> {
        Err(semaphore.try_acquire().unwrap())
    }
    let free = Log::new();
    assert!(hold(&tokio::sync::Semaphore::new(1), &free).is_err());
    assert_eq!(free.take(), [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_dropped_before_an_async_delay() {
    #[retry(max_retries = 1)]
    async fn hold(
        semaphore: Arc<tokio::sync::Semaphore>,
    ) -> Result<(), tokio::sync::OwnedSemaphorePermit> {
        Err(semaphore.clone().try_acquire_owned().unwrap())
    }
    let semaphore = Arc::new(tokio::sync::Semaphore::new(1));
    let call = tokio::spawn(hold(semaphore.clone()));
    tokio::time::sleep(ms(500)).await;
    assert_eq!(semaphore.available_permits(), 1);
    assert!(call.await.unwrap().is_err());
}

#[tokio::test]
async fn a_panic_is_not_caught() {
    static CALLS: Calls = Calls::new();
    #[retry(base_delay_ms = 0)]
    fn explode() -> Option<()> {
        panic!("run {}", CALLS.next())
    }
    #[retry(base_delay_ms = 0)]
    async fn explode_async() -> Option<()> {
        panic!("run {}", CALLS.next())
    }
    assert!(std::panic::catch_unwind(explode).is_err());
    assert!(tokio::spawn(explode_async()).await.unwrap_err().is_panic());
    assert_eq!(CALLS.count(), 2);
}

#[tokio::test(start_paused = true)]
async fn dropping_the_future_ends_the_loop() {
    #[retry(max_retries = 10)]
    async fn fetch(calls: &Calls) -> Result<u32, u32> {
        calls.fail(u32::MAX)
    }
    let calls = Calls::new();
    assert!(tokio::time::timeout(ms(1500), fetch(&calls)).await.is_err());
    tokio::time::sleep(secs(600)).await;
    assert_eq!(calls.count(), 2);
}

#[tokio::test]
async fn zero_delays_let_an_outer_timeout_fire() {
    #[retry(max_retries = u32::MAX, base_delay_ms = 0)]
    async fn built_in() -> Option<()> {
        None
    }
    #[retry(max_retries = u32::MAX, base_delay_ms = 0, sleeper = |_| async {})]
    async fn custom() -> Option<()> {
        None
    }
    assert!(tokio::time::timeout(ms(5), built_in()).await.is_err());
    assert!(tokio::time::timeout(ms(5), custom()).await.is_err());
}
