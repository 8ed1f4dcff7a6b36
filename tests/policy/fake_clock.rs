//! `FakeClock` stays with its own test.

use crate::common::*;
use std::sync::Barrier;

#[retry(max_retries = 2, base_delay_ms = base, jitter = none)]
fn fail(base: u64, each_attempt: impl Fn()) -> Option<()> {
    each_attempt();
    None
}

#[retry(max_retries = 2, base_delay_ms = base, jitter = none)]
async fn fail_async(base: u64) -> Option<()> {
    tokio::task::yield_now().await;
    None
}

#[test]
fn clocks_on_parallel_threads_do_not_see_each_other() {
    let (clocks, in_step) = ([FakeClock::new(), FakeClock::default()], Barrier::new(2));
    std::thread::scope(|threads| {
        threads.spawn(|| clocks[0].run(|| fail(1000, || _ = in_step.wait())));
        threads.spawn(|| clocks[1].clone().run(|| fail(7000, || _ = in_step.wait())));
    });
    assert_eq!(clocks.map(|clock| clock.sleeps()), [[1, 2].map(secs), [7, 14].map(secs)]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn clocks_of_parallel_tasks_do_not_see_each_other() {
    let clocks: Vec<_> = (1..200).map(|base| (base, FakeClock::new())).collect();
    let tasks: tokio::task::JoinSet<_> =
        clocks.iter().map(|(base, clock)| clock.run_async(fail_async(base * 1000))).collect();
    tasks.join_all().await;
    assert!(clocks.iter().all(|(base, clock)| clock.sleeps() == [secs(*base), secs(2 * base)]));
}

#[test]
fn a_clock_follows_its_future_to_another_thread() {
    let clock = FakeClock::new();
    let mut call = Box::pin(clock.run_async(fail_async(60_000)));
    let mut poll_on_new_thread = || {
        std::thread::scope(|threads| {
            threads.spawn(|| smol::block_on(smol::future::poll_once(&mut call))).join()
        })
    };
    while poll_on_new_thread().unwrap().is_none() {}
    assert_eq!(clock.sleeps(), [60, 120].map(secs));
}

#[test]
fn the_outer_clock_returns_after_a_panic() {
    let (outer, inner) = (FakeClock::new(), FakeClock::new());
    outer.run(|| {
        assert!(std::panic::catch_unwind(|| inner.run(|| panic!("test"))).is_err());
        sleep(secs(5));
    });
    sleep(ms(1));
    assert_eq!((outer.sleeps(), inner.sleeps()), (vec![secs(5)], vec![]));
}

#[test]
fn spawned_tasks_do_not_inherit_it() {
    let (clock, runtime) = (
        FakeClock::new(),
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap(),
    );
    clock.run(|| {
        runtime.block_on(async {
            tokio::spawn(fail_async(1)).await.unwrap();
            sleep_async(secs(9)).await;
        })
    });
    assert_eq!(clock.sleeps(), [secs(9)]);
}

#[tokio::test]
async fn concurrent_delays_add_up_and_timeouts_stay_real() {
    #[retry(max_retries = 0, timeout_ms = 5, max_elapsed_ms = 60_000, attempt = attempt)]
    async fn remaining(hangs: bool) -> Result<Option<Duration>, Fault> {
        if hangs {
            std::future::pending::<()>().await;
        }
        sleep(secs(2));
        Ok(attempt.remaining())
    }
    #[retry(max_elapsed_ms = 60_000, attempt = attempt)]
    async fn side_by_side() -> Option<Duration> {
        tokio::join!(sleep_async(secs(1)), sleep_async(secs(2)));
        attempt.remaining()
    }
    let clock = FakeClock::new();
    assert_eq!(clock.run_async(remaining(true)).await, Err(Fault::Timeout));
    assert_eq!(clock.sleeps(), []);
    assert_eq!(clock.run_async(remaining(false)).await, Ok(Some(secs(58))));
    assert_eq!(clock.run_async(side_by_side()).await, Some(secs(57)));
}

#[tokio::test]
async fn a_cancelled_ends_the_call_though_no_fake_time_has_passed() {
    #[retry(timeout_ms = 60_000, max_elapsed_ms = 5, base_delay_ms = 0, on_give_up = |event| outcomes.push((event.attempt(), event.reason())))]
    async fn hang(outcomes: &Log<(u32, GiveUpReason)>) -> Result<(), Fault> {
        std::future::pending().await
    }
    let outcomes = Log::new();
    assert_eq!(FakeClock::new().run_async(hang(&outcomes)).await, Err(Fault::Timeout));
    assert_eq!(outcomes.take(), [(1, GiveUpReason::OutOfTime)]);
}

#[test]
fn a_cooldown_that_began_on_another_clock_is_over() {
    static BREAKER: CircuitBreaker = CircuitBreaker::new(1, secs(3600));
    #[retry(breaker = BREAKER)]
    fn trip() -> Result<(), Fault> {
        Err(Fault::Busy)
    }
    let twice = || (trip(), trip());
    let expected = (Err(Fault::Busy), Err(Fault::Rejected));
    assert_eq!(
        [
            FakeClock::new().run(twice),
            FakeClock::new().run(twice),
            twice(),
            FakeClock::new().run(twice)
        ],
        [expected; 4]
    );
}
