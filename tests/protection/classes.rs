//! What each class of error, and an attempt that a deadline cancels, means to the breaker and the budget.

use crate::{
    common::{Fault::*, *},
    flaky_server::{FlakyServer, Reply},
};
use ErrorClass::{Client, Local, RateLimited, Server};
use std::sync::Arc;

#[sync_and_async]
async fn each_class_has_its_effect(_: &FakeClock) {
    #[retry(with = retry, max_retries = retries)]
    async fn fail(
        retry: &Retry<ErrorClass>,
        class: ErrorClass,
        retries: u32,
    ) -> Result<(), ErrorClass> {
        Err(class)
    }
    // The breaker opens at the third consecutive failure.
    for (class, opens_after_server_errors, tokens_left) in
        [(Server, 1, 8), (RateLimited, 3, 9), (Client, 3, 8), (Local, 2, 8)]
    {
        let (breaker, budget) =
            (Arc::new(CircuitBreaker::new(3, secs(99))), Arc::new(RetryBudget::new(9, 0.0)));
        let retry = Retry::default().classify(|class| *class);
        fail(&retry.clone().budget(budget.clone()), class, 1).await.unwrap_err();
        assert_eq!(budget.available(), tokens_left, "{class:?}");

        let retry = retry.breaker_else(breaker.clone(), || Local);
        for class in [Server, class] {
            fail(&retry, class, 0).await.unwrap_err();
        }
        for _ in 0..opens_after_server_errors {
            assert_eq!(breaker.state(), CircuitState::Closed, "{class:?}");
            fail(&retry, Server, 0).await.unwrap_err();
        }
        assert_eq!(breaker.state(), CircuitState::Open, "{class:?}");
    }
}

#[test]
fn breaker_when_overrides_the_class_and_a_foreign_error_is_local() {
    let breaker = Arc::new(CircuitBreaker::new(2, secs(99)));
    let retry =
        Retry::new(Policy::new().max_retries(0)).breaker(breaker.clone()).classify(|_| Client);
    let retry = retry.breaker_when(|error| *error == Busy).for_error(Option::as_ref);
    for error in [Some(Busy), None, Some(Busy)] {
        assert_eq!(retry.run(|| Err::<(), _>(error)), Err(error));
    }
    assert_eq!(breaker.state(), CircuitState::Open);
}

#[tokio::test]
async fn the_classes_of_http_errors() {
    const LATER: &[(&str, &str)] = &[("retry-after", "1")];
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    for (reply, class) in [
        (Reply::Status(429), RateLimited),
        (Reply::Full(403, LATER, ""), RateLimited),
        (Reply::Full(413, LATER, ""), RateLimited),
        (Reply::Status(403), Client),
        (Reply::Status(413), Client),
        (Reply::Status(425), Client),
        (Reply::Status(503), Server),
        (Reply::Full(503, LATER, ""), Server),
        (Reply::Close, Server),
    ] {
        let server = FlakyServer::start([reply.clone()]);
        assert_eq!(
            http::send(client.get(&server.url)).await.unwrap_err().class(),
            class,
            "{reply:?}"
        );
    }
    assert_eq!(http::send(client.get("no URL")).await.unwrap_err().class(), Local);
}

#[tokio::test]
async fn invalid_requests_do_not_keep_a_breaker_closed() {
    let (server, breaker) = (
        FlakyServer::start(vec![Reply::Status(503); 9]),
        Arc::new(CircuitBreaker::new(3, secs(99))),
    );
    let retry = Retry::http(Policy::new().max_retries(0)).breaker(breaker.clone());
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    for value in ["valid", "valid", "\n", "valid"] {
        retry
            .run_async(|| http::send(client.get(&server.url).header("name", value)))
            .await
            .unwrap_err();
    }
    assert_eq!((breaker.state(), server.requests().len()), (CircuitState::Open, 3));
}

#[tokio::test(start_paused = true)]
async fn short_deadlines_do_not_open_the_breaker_of_a_healthy_service() {
    #[retry(breaker = breaker, timeout_ms = 10_000, max_elapsed = limit)]
    async fn call(
        breaker: &CircuitBreaker,
        limit: Duration,
        latency: Duration,
    ) -> Result<(), Fault> {
        tokio::time::sleep(latency).await;
        Ok(())
    }
    #[retry(with = retry, timeout_ms = 10_000, max_elapsed = limit)]
    async fn call_with(
        retry: &Retry<Fault>,
        limit: Duration,
        latency: Duration,
    ) -> Result<(), Fault> {
        tokio::time::sleep(latency).await;
        Ok(())
    }
    for breaker in
        [CircuitBreaker::new(2, secs(99)), CircuitBreaker::failure_rate(0.5, 2, secs(60), secs(99))]
    {
        let breaker = Arc::new(breaker);
        let retry = Retry::default().breaker(breaker.clone());
        for limit in (0..20).map(|index| ms(index % 6)).chain([ms(999)]) {
            let latency = limit + ms(20);
            assert_eq!(
                [call(&breaker, limit, latency).await, call_with(&retry, limit, latency).await],
                [Err(Timeout); 2]
            );
        }
        assert_eq!(breaker.state(), CircuitState::Closed);

        // A first attempt that ran for a tenth of its timeout is a failure.
        assert_eq!(
            [call(&breaker, secs(1), secs(9)).await, call_with(&retry, secs(1), secs(9)).await],
            [Err(Timeout); 2]
        );
        assert_eq!(breaker.state(), CircuitState::Open);
    }
}

#[tokio::test(start_paused = true)]
async fn the_next_call_probes_after_a_panic_in_on_change() {
    let breaker = CircuitBreaker::new(1, secs(9));
    breaker.on_change(|state| assert_ne!(state, CircuitState::HalfOpen));
    assert_eq!(try_once(&breaker, false), Err(Busy));
    tokio::time::sleep(secs(9)).await;
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| try_once(&breaker, true)))
        .unwrap_err();
    assert_eq!((try_once(&breaker, true), breaker.state()), (Ok(()), CircuitState::Closed));
}
