//! The costs that are deterministic: allocations, random draws and the size of a future.

use crate::common::*;
use std::{
    hint::black_box,
    pin::pin,
    task::{Context, Poll, Waker},
};

static BREAKER: CircuitBreaker = CircuitBreaker::new(5, secs(1));
static BUDGET: RetryBudget = RetryBudget::new(5, 0.1);

#[test]
fn a_first_try_success_allocates_nothing_and_draws_nothing() {
    #[retry(jitter = full, max_elapsed_ms = 9, breaker = BREAKER, budget = BUDGET, when = Fault::is_transient, on_retry = |_| ())]
    fn blocking(text: &str) -> Result<usize, Fault> {
        Ok(text.len())
    }
    #[retry(policy = policy, timeout_ms = 9, breaker = BREAKER, budget = BUDGET, retry_after = Fault::get_retry_after)]
    async fn asynchronous(borrowed: String, policy: Policy) -> Result<usize, Fault> {
        Ok(borrowed.len())
    }
    let (text, policy, seed) =
        (String::from("four"), Policy::new().jitter(Jitter::Full), fastrand::get_seed());
    let retry = Retry::<Fault>::new(policy).when(Fault::is_transient);
    // A breaker makes its state at its first use.
    BREAKER.state();
    let allocations = allocation_counter::measure(|| {
        assert_eq!(blocking(&text), Ok(4));
        assert_eq!(policy.run(|| Some(4), sleep), Some(4));
        assert!((0..100).all(|_| retry.run(|| Ok(4)) == Ok(4)));
        let reply = pin!(asynchronous(text, policy)).poll(&mut Context::from_waker(Waker::noop()));
        assert_eq!(reply, Poll::Ready(Ok(4)));
    });
    assert_eq!((allocations.count_total, fastrand::get_seed()), (0, seed));
}

#[test]
fn a_tiny_future_stays_tiny() {
    async fn bare(calls: &Calls) -> Result<u32, u32> {
        calls.fail(0)
    }
    #[retry(max_retries = 3, base_delay_ms = 1000, jitter = full, when = |_| true, budget = BUDGET)]
    async fn retried(calls: &Calls) -> Result<u32, u32> {
        calls.fail(0)
    }
    let calls = Calls::new();
    assert!(size_of_val(&retried(&calls)) <= size_of_val(&bare(&calls)) + 32);
}

#[test]
fn a_policy_that_cannot_change_is_not_copied_into_the_future() {
    #[retry(policy = settings.0)]
    async fn read(settings: &(Policy,), _other: &mut u8) -> Option<Duration> {
        settings.0.delays().next()
    }
    #[retry(policy = settings.0)]
    async fn left_alone(settings: &mut (Policy,), _other: &mut u8) -> Option<Duration> {
        None
    }
    #[retry(policy = settings.0)]
    async fn changed(settings: &mut (Policy,), _other: &mut u8) -> Option<Duration> {
        settings.0 = Policy::new();
        None
    }
    let mut settings = (Policy::new(),);
    let limit = size_of_val(&changed(&mut settings, &mut 0)) - size_of::<Policy>() / 2;
    assert!(size_of_val(&read(&settings, &mut 0)) < limit);
    assert!(size_of_val(&left_alone(&mut settings, &mut 0)) < limit);
}

#[test]
fn a_large_body_is_stored_once() {
    macro_rules! size_with {
        ($($attribute:meta)?) => {{
            $(#[$attribute])?
            async fn large() -> Result<u8, Fault> {
                let buffer = [0; 16 << 10];
                tokio::task::yield_now().await;
                Ok(black_box(&buffer)[0])
            }
            size_of_val(&large())
        }};
    }
    let bare = size_with!();
    assert!(bare >= 16 << 10);
    assert!(size_with!(retry) <= bare + 16);
    assert!(size_with!(retry(timeout_ms = 9, breaker = BREAKER)) <= bare + 72);
    assert!(
        size_with!(retry(timeout_ms = 9, breaker = BREAKER, policy = Policy::new())) <= bare + 256
    );
}
