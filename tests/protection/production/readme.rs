{
use retry_core::{CircuitBreaker, Jitter, Policy, Retry, RetryBudget, Throttle, http};
use std::time::Duration;

let secs = Duration::from_secs;
let policy = Policy::new().base_delay(secs(2)).jitter(Jitter::Equal).max_elapsed(secs(120));
let retry: Retry<http::Error> = Retry::http(policy)
    .breaker(CircuitBreaker::failure_rate(0.5, 20, secs(60), secs(30)))
    .budget(RetryBudget::new(10, 0.1))
    .throttle(Throttle::adaptive());
let client = reqwest::Client::builder().connect_timeout(secs(3)).timeout(secs(10));
(retry, client, policy)
}
