//! `Retry::run_hedged`.

use crate::common::{Fault::*, *};
use futures_util::{StreamExt, stream};
use std::sync::Arc;
use tokio::time::{Instant, sleep};

/// Each copy takes the milliseconds of the next step, and gives its result. Returns the result of the
/// call, its milliseconds, and how many copies have started.
async fn run_steps(
    retry: &Retry<Fault>,
    steps: &[(u64, Result<u8, Fault>)],
) -> (Result<u8, Fault>, u128, u32) {
    let (start, calls) = (Instant::now(), Calls::new());
    let run_copy = async || {
        let (latency, result) = steps[calls.next() as usize - 1];
        sleep(ms(latency)).await;
        result
    };
    (retry.run_hedged(ms(60), &run_copy).await, start.elapsed().as_millis(), calls.count())
}

const SLOW_THEN_FAST: &[(u64, Result<u8, Fault>)] = &[(1000, Ok(1)), (20, Ok(2))];

#[tokio::test(start_paused = true)]
async fn the_first_success_wins_and_two_failures_are_one_attempt() {
    let attempts = Arc::new(Log::new());
    let log = attempts.clone();
    let retry =
        Retry::default().on_retry(move |event| log.push((event.attempt(), event.error().copied())));
    for (steps, expected) in [
        (&[(59, Ok(1))][..], (Ok(1), 59, 1)),
        (SLOW_THEN_FAST, (Ok(2), 80, 2)),
        (&[(70, Ok(1)), (20, Ok(2))], (Ok(1), 70, 2)),
        (&[(70, Err(Busy)), (20, Ok(2))], (Ok(2), 80, 2)),
        (&[(500, Ok(1)), (20, Err(Busy))], (Ok(1), 500, 2)),
        (&[(500, Err(Fatal)), (20, Err(Busy)), (20, Ok(3))], (Ok(3), 1520, 3)),
    ] {
        assert_eq!(run_steps(&retry, steps).await, expected);
    }
    assert_eq!(attempts.take(), [(1, Some(Fatal))]);
}

#[tokio::test(start_paused = true)]
async fn the_slower_copy_is_dropped_and_the_future_is_send() {
    let resource = Arc::new(());
    let task = tokio::spawn(async move {
        let calls = Calls::new();
        let run_copy = || {
            let (held, latency) =
                (resource.clone(), if calls.next() == 1 { secs(999) } else { ms(1) });
            async move {
                sleep(latency).await;
                Ok::<_, Fault>(Arc::strong_count(&held))
            }
        };
        (Retry::default().run_hedged(ms(60), run_copy).await, Arc::strong_count(&resource))
    });
    assert_eq!(task.await.unwrap(), (Ok(3), 1));
}

#[tokio::test(start_paused = true)]
async fn there_is_no_hedge_without_a_token_a_closed_breaker_and_a_free_slot() {
    let (breaker, budget) = (CircuitBreaker::new(1, ms(0)), Arc::new(RetryBudget::new(1, 0.0)));
    assert!(try_once(&breaker, false).is_err());
    let budgeted = Retry::default().budget(budget.clone());
    for retry in [
        Retry::default().budget(RetryBudget::new(0, 0.0)),
        budgeted.clone().breaker(breaker),
        budgeted.clone().throttle(Throttle::per_second(1.0)),
    ] {
        assert_eq!(
            (run_steps(&retry, SLOW_THEN_FAST).await, budget.available()),
            ((Ok(1), 1000, 1), 1)
        );
    }
    let budgeted = budgeted.throttle(Throttle::per_second(2.0));
    assert_eq!(
        (run_steps(&budgeted, SLOW_THEN_FAST).await, budget.available()),
        ((Ok(2), 80, 2), 0)
    );
}

#[tokio::test(start_paused = true)]
async fn the_throttle_sees_a_rate_limit_of_the_copy_that_loses() {
    let retry =
        Retry::default().retry_after(Fault::get_retry_after).classify(|_| ErrorClass::RateLimited);
    let retry = retry.throttle(Throttle::adaptive());
    assert_eq!(
        run_steps(&retry, &[(100, Ok(1)), (20, Err(RetryAfter(secs(5))))]).await,
        (Ok(1), 100, 2)
    );
    assert_eq!(run_steps(&retry, &[(0, Ok(1))]).await, (Ok(1), 4980, 1));
}

#[tokio::test(start_paused = true)]
async fn hedges_cut_the_tail_and_stay_within_the_budget() {
    for (slow_interval, max_extra_count, expected_tail) in [(100, 35, 80), (1, 360, 1000)] {
        let (retry, calls) =
            (Retry::<Fault>::default().budget(RetryBudget::new(10, 0.1)), Calls::new());
        let read = async || {
            sleep(ms(if calls.next() % slow_interval == 0 { 1000 } else { 20 })).await;
            Ok(())
        };
        let time_read = async |_| {
            let start = Instant::now();
            retry.run_hedged(ms(60), &read).await.unwrap();
            start.elapsed().as_millis()
        };
        let mut latencies: Vec<_> =
            stream::iter(0..3000).map(time_read).buffer_unordered(16).collect().await;
        latencies.sort_unstable();
        assert!(
            latencies[2985] == expected_tail && calls.count() <= 3000 + max_extra_count,
            "{calls:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_of_the_hedge_shows_that_the_first_copy_was_accepted() {
    let classify =
        |fault: &Fault| if *fault == Busy { ErrorClass::Server } else { ErrorClass::RateLimited };
    let throttle = Arc::new(Throttle::per_second(100.0));
    let retry =
        Retry::new(Policy::new().max_retries(0)).classify(classify).throttle(throttle.clone());
    assert_eq!(
        run_steps(&retry, &[(70, Err(Busy)), (40, Err(Status(429)))]).await.0,
        Err(Status(429))
    );
    // One was accepted in 100 ms, and the geometric mean of 10 and 100 is 31.6, of which it takes 95%.
    assert_eq!(throttle.rate().map(f64::round), Some(30.0));
}
