//! 10 000 tasks go through an outage, and some are cancelled on the way.

use crate::common::*;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

const TOKENS: u32 = 300;
static BREAKER: CircuitBreaker = CircuitBreaker::new(200, ms(5));
static BUDGET: RetryBudget = RetryBudget::new(TOKENS, 0.01);
static IS_DOWN: AtomicBool = AtomicBool::new(false);
static RETRIES: Calls = Calls::new();
static SUCCESSES: Calls = Calls::new();

#[retry(max_retries = 5, base_delay_ms = 1, jitter = full, timeout_ms = 20, breaker = BREAKER, budget = BUDGET, attempt = attempt)]
async fn request(hangs_when_down: bool) -> Result<u32, Fault> {
    if attempt.number() > 1 {
        RETRIES.next();
    }
    tokio::task::yield_now().await;
    match (IS_DOWN.load(SeqCst), hangs_when_down) {
        (true, true) => std::future::pending().await,
        (true, false) => Err(Fault::Busy),
        (false, _) => Ok(SUCCESSES.next()),
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn retries_stay_within_the_budget_and_the_breaker_recovers() {
    let mut random = fastrand::Rng::with_seed(1);
    let scenario = async {
        let mut tasks = tokio::task::JoinSet::new();
        for wave in 0..100 {
            IS_DOWN.store((20..70).contains(&wave), SeqCst);
            let handles: Vec<_> =
                (0..100).map(|_| tasks.spawn(request(random.u8(..20) == 0))).collect();
            sleep_async(ms(1)).await;
            handles.iter().filter(|_| random.u8(..10) == 0).for_each(|handle| handle.abort());
            // However slow the machine, the outage lasts until the breaker has seen it.
            while wave == 69 && BREAKER.state() == CircuitState::Closed {
                _ = request(false).await;
            }
        }
        while let Some(end) = tasks.join_next().await {
            assert!(end.err().is_none_or(|error| error.is_cancelled()));
        }
        while request(false).await.is_err() {
            sleep_async(ms(1)).await;
        }
    };
    tokio::time::timeout(secs(120), scenario).await.expect("nothing hangs");

    assert_eq!(BREAKER.state(), CircuitState::Closed);
    assert!((1..=TOKENS + SUCCESSES.count() / 100).contains(&RETRIES.count()), "{RETRIES:?}");
}
