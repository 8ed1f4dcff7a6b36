//! The retry budget.

use crate::common::{Fault::*, *};
use std::sync::Arc;

#[sync_and_async]
async fn successes_refill_exactly_and_up_to_the_capacity(_: &FakeClock) {
    #[retry(max_retries = u32::MAX, budget = budget)]
    async fn call(budget: &RetryBudget, calls: &Calls, failures: u32) -> Result<u32, u32> {
        calls.fail(failures)
    }
    for (capacity, refill, successes, retries) in [
        (10, 0.6, 10, 6),
        (10, 0.6, 99, 10),
        (9, 0.001, 999, 0),
        (2000, 1.001, 1000, 1001),
        (3, f64::INFINITY, 1, 3),
        (3, f64::NAN, 9, 0),
        (3, -1.0, 9, 0),
        (0, 1.0, 9, 0),
    ] {
        let budget = RetryBudget::new(capacity, refill);
        assert_eq!(call(&budget, &Calls::new(), u32::MAX).await, Err(capacity + 1));
        for _ in 0..successes {
            assert_eq!(call(&budget, &Calls::new(), 0).await, Ok(1));
        }
        assert_eq!(call(&budget, &Calls::new(), u32::MAX).await, Err(retries + 1), "{refill}");
    }
    assert_eq!(call(&RetryBudget::new(u32::MAX, 1.0), &Calls::new(), 3).await, Ok(4));
}

#[sync_and_async]
async fn only_a_retry_takes_a_token(_: &FakeClock) {
    struct Client(RetryBudget, u32);
    impl Client {
        #[retry(max_retries = retries, when = Fault::is_transient, max_elapsed_ms = 9000, retry_after = Fault::get_retry_after, budget = self.0)]
        async fn fail(&mut self, fault: Fault, retries: u32) -> Result<(), Fault> {
            self.1 += 1;
            Err(fault)
        }
    }
    let mut client = Client(RetryBudget::new(2, 1.0), 0);
    for (fault, retries) in [(Fatal, 9), (Busy, 0), (RetryAfter(secs(10)), 9)] {
        assert_eq!((client.fail(fault, retries).await, client.0.available()), (Err(fault), 2));
    }
    assert_eq!((client.fail(Busy, 9).await, client.1, client.0.available()), (Err(Busy), 3 + 3, 0));
}

#[sync_and_async]
async fn a_retry_after_takes_a_token(_: &FakeClock) {
    #[retry(max_retries = 9, retry_after = Fault::get_retry_after, budget = budget)]
    async fn call(budget: &RetryBudget, script: &Script) -> Result<u32, Fault> {
        script.play()
    }
    let (budget, script) = (RetryBudget::new(2, 0.0), Script::new([RetryAfter(ms(1)); 9]));
    assert_eq!((call(&budget, &script).await, script.calls.count()), (Err(RetryAfter(ms(1))), 3));
}

#[sync_and_async]
async fn polling_neither_spends_nor_refills(_: &FakeClock) {
    #[retry(max_retries = 9, until = |run| *run >= expected, budget = budget)]
    async fn poll(budget: &RetryBudget, script: &Script, expected: u32) -> Result<u32, Fault> {
        script.play()
    }
    let budget = RetryBudget::new(3, 1.0);
    assert_eq!(poll(&budget, &Script::new([Busy, Busy]), 99).await, Err(Unmet));
    assert_eq!(budget.available(), 1);
    assert_eq!((poll(&budget, &Script::new([]), 9).await, budget.available()), (Ok(9), 1));
    // A call that never had to poll is a success like any other.
    assert_eq!((poll(&budget, &Script::new([]), 1).await, budget.available()), (Ok(1), 2));
}

#[sync_and_async]
async fn a_success_reaches_whichever_of_breaker_and_budget_needs_it(_: &FakeClock) {
    #[retry(max_retries = retries, breaker = shared.0, budget = shared.1)]
    async fn call(
        shared: &(CircuitBreaker, RetryBudget),
        script: &Script,
        retries: u32,
    ) -> Result<u32, Fault> {
        script.play()
    }
    // One thousandth of a token short, so that the two needs cannot cancel out.
    let shared = (CircuitBreaker::new(2, secs(9)), RetryBudget::new(1, 0.999));
    for _ in 0..2 {
        assert_eq!(call(&shared, &Script::new([Busy]), 1).await, Ok(2));
        for _ in 0..2 {
            assert_eq!(call(&shared, &Script::new([Busy]), 0).await, Err(Busy));
            assert_eq!(call(&shared, &Script::new([]), 0).await, Ok(1));
        }
    }
    assert_eq!(call(&shared, &Script::new([Busy]), 1).await, Ok(2));
    assert_eq!(call(&shared, &Script::new([]), 0).await, Ok(1));
    assert_eq!(call(&shared, &Script::new([Busy]), 1).await, Ok(2));
}

#[test]
fn threads_share_a_budget_nested_or_not() {
    #[retry(base_delay_ms = 0, budget = budget)]
    fn descend(depth: u32, budget: &Arc<RetryBudget>, leaves: &Calls) -> Result<u32, u32> {
        if depth == 0 { leaves.fail(u32::MAX) } else { descend(depth - 1, budget, leaves) }
    }
    for depth in [0, 2] {
        let (budget, leaves) = (Arc::new(RetryBudget::new(5, 0.1)), Calls::new());
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| {
                    (0..25).for_each(|_| assert!(descend(depth, &budget, &leaves).is_err()))
                });
            }
        });
        assert_eq!(leaves.count(), 105);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn tasks_share_a_budget_nested_or_not() {
    static BUDGET: RetryBudget = RetryBudget::new(5, 0.1);
    static LEAVES: Calls = Calls::new();
    #[retry(base_delay_ms = 0, budget = BUDGET)]
    async fn descend(depth: u32) -> Result<u32, u32> {
        if depth == 0 { LEAVES.fail(u32::MAX) } else { Box::pin(descend(depth - 1)).await }
    }
    let tasks: tokio::task::JoinSet<_> = (0..100).map(|task| descend(task % 3)).collect();
    tasks.join_all().await;
    assert_eq!(LEAVES.count(), 105);
}
