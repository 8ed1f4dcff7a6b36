//! `max_elapsed_ms` and `attempt`.

use crate::common::*;

#[sync_and_async]
async fn no_delay_starts_that_would_reach_the_limit(clock: &FakeClock) {
    #[retry(max_retries = u32::MAX, max_elapsed_ms = limit)]
    async fn fetch(calls: &Calls, limit: u64) -> Result<u32, u32> {
        calls.fail(99)
    }
    assert_eq!(fetch(&Calls::new(), 5000).await, Err(3));
    assert_eq!(clock.sleeps(), [ms(1000), ms(2100)]);
    assert_eq!(fetch(&Calls::new(), 3101).await, Err(3));
    assert_eq!(fetch(&Calls::new(), 3100).await, Err(2));
    assert_eq!(fetch(&Calls::new(), 0).await, Err(1));
    assert_eq!(fetch(&Calls::new(), u64::MAX).await, Ok(100));
}

#[sync_and_async]
async fn time_in_the_body_counts(clock: &FakeClock) {
    #[retry(max_elapsed_ms = 1000, base_delay_ms = 1)]
    async fn slow(calls: &Calls, clock: &FakeClock) -> Result<u32, u32> {
        clock.advance(secs(2));
        calls.fail(9)
    }
    assert_eq!((slow(&Calls::new(), clock).await, clock.sleeps()), (Err(1), vec![]));
}

#[test]
fn delays_count_even_if_the_sleeper_skips_them() {
    #[retry(max_retries = 99, max_elapsed_ms = 5000, sleeper = |_| ())]
    fn fetch(calls: &Calls) -> Result<u32, u32> {
        calls.fail(999)
    }
    assert_eq!(fetch(&Calls::new()), Err(3));
}

#[tokio::test(start_paused = true)]
async fn tokio_paused_time_counts() {
    #[retry(max_elapsed_ms = 60_000)]
    async fn slow(calls: &Calls) -> Result<u32, u32> {
        tokio::time::sleep(secs(40)).await;
        calls.fail(9)
    }
    assert_eq!(slow(&Calls::new()).await, Err(2));
}

#[sync_and_async]
async fn the_largest_limit_and_delays_do_not_overflow(clock: &FakeClock) {
    #[retry(policy = Policy::new().max_elapsed(Duration::MAX), delay = |_| Duration::MAX / 3 * 2)]
    async fn fetch(calls: &Calls) -> Result<u32, u32> {
        calls.fail(9)
    }
    assert_eq!((fetch(&Calls::new()).await, clock.sleeps()), (Err(2), vec![Duration::MAX / 3 * 2]));
}

#[sync_and_async]
async fn the_body_sees_its_attempt(clock: &FakeClock) {
    type Seen = Log<(u32, bool, Option<Duration>)>;
    #[retry(max_attempts = 3, max_elapsed_ms = 10_000, attempt = this)]
    async fn limited(seen: &Seen, clock: &FakeClock) -> Option<()> {
        clock.advance(ms(100));
        seen.push((this.number(), this.is_last(), this.remaining()));
        None
    }
    #[retry(max_retries = 0, attempt = attempt)]
    async fn unlimited(seen: &Seen) -> Option<()> {
        seen.push((attempt.number(), attempt.is_last(), attempt.remaining()));
        None
    }
    let seen = Log::new();
    limited(&seen, clock).await;
    unlimited(&seen).await;
    assert_eq!(
        seen.take(),
        [
            (1, false, Some(ms(9900))),
            (2, false, Some(ms(8800))),
            (3, true, Some(ms(6600))),
            (1, true, None)
        ]
    );
}
