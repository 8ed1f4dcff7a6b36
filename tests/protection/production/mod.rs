//! The `Retry` that the README calls fit for production, under the traffic of production.

mod simulation;
mod streams;

use crate::common::*;
use crate::flaky_server::{FlakyServer, Reply};
use futures_util::{StreamExt, stream};
use simulation::{Answer::*, Behavior, End, Record, call, connect, limit_rate, readme, simulate};
use std::{
    ops::{Range, RangeBounds},
    sync::Arc,
};

const COOLDOWN: f64 = 30.0;
const OUTAGE: Range<f64> = 100.0..400.0;
const OK: End = End::Status(200);

fn steady(per_second: f64, seconds: f64) -> Vec<f64> {
    (0..(per_second * seconds) as u32).map(|call| f64::from(call) / per_second).collect()
}

impl Record {
    /// Of the calls that started within `seconds`, the share that ended so.
    fn share(&self, seconds: impl RangeBounds<f64>, end: End) -> f64 {
        let outcomes = Vec::from_iter(self.calls.iter().filter(|call| seconds.contains(&call.0)));
        outcomes.iter().filter(|call| call.1 == end).count() as f64 / outcomes.len() as f64
    }

    fn requests(&self, seconds: Range<f64>) -> usize {
        self.requests.iter().filter(|second| seconds.contains(second)).count()
    }
}

#[test]
fn the_readme_shows_what_is_simulated() {
    let code = include_str!("readme.rs").strip_prefix('{').unwrap();
    let (code, _) = code.split_once("(retry, client, policy)").unwrap();
    assert!(include_str!("../../../README.md").contains(&format!("```rust{code}```")));
}

#[tokio::test(start_paused = true)]
async fn a_healthy_service_is_never_rejected() {
    let flaky: Behavior = |_, chance| Status(if chance < 0.05 { 503 } else { 200 });
    for seed in 0..3 {
        let bursts = (0..3000).map(|call| f64::from(call / 1000 * 60)).collect();
        let bursts = simulate(seed, bursts, flaky).await;
        assert!(bursts.share(.., End::Rejected) == 0.0 && bursts.share(.., OK) > 0.95);
        assert_eq!(simulate(seed, steady(0.05, 7200.0), flaky).await.share(.., OK), 1.0);
    }
}

#[tokio::test(start_paused = true)]
async fn the_slow_timeouts_of_a_batch_do_not_outlives_its_successes() {
    // The batches drift against the window's slices.
    let batches = (0..24 * 2000).map(|call| f64::from(call / 2000) * 300.25);
    let starts = batches.chain(steady(0.5, 7200.0)).collect();
    let record =
        simulate(1, starts, |_, chance| if chance < 0.02 { Hang } else { Status(200) }).await;
    assert!(record.share(.., End::Rejected) == 0.0 && record.share(.., OK) > 0.98);
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_is_retried_after_its_delay() {
    let short: Behavior = |now, _| if now < 0.9 { Limited(1) } else { Status(200) };
    let long: Behavior = |now, _| if now < 60.0 { Limited(60) } else { Status(200) };
    for (seed, behavior) in [(1, short), (2, long), (3, long)] {
        let record = simulate(seed, vec![0.0; 100], behavior).await;
        assert_eq!((record.share(.., OK), record.requests.len()), (1.0, 200));
    }
}

#[tokio::test(start_paused = true)]
async fn a_partial_outage_is_neither_rejected_nor_made_worse() {
    let partial: Behavior =
        |now, chance| Status(if OUTAGE.contains(&now) && chance < 0.3 { 503 } else { 200 });
    for seed in 0..3 {
        let record = simulate(seed, steady(10.0, 500.0), partial).await;
        assert_eq!((record.share(.., End::Rejected), record.share(OUTAGE.end.., OK)), (0.0, 1.0));
        assert!(record.share(OUTAGE, OK) > 0.7 && record.requests(OUTAGE) < 3300);
    }
}

#[tokio::test(start_paused = true)]
async fn a_dead_service_gets_few_requests_and_traffic_recovers_within_a_cooldown_of_its_recovery() {
    let down: Behavior = |now, _| Status(if OUTAGE.contains(&now) { 503 } else { 200 });
    let hung: Behavior = |now, _| if OUTAGE.contains(&now) { Hang } else { Status(200) };
    let empty: Behavior = |now, _| Status(if OUTAGE.contains(&now) { 503 } else { 404 });
    // A probe takes a moment, and one that hangs just before the recovery takes its timeout.
    for (behavior, end, probe) in
        [(down, OK, 0.5), (hung, OK, 10.5), (empty, End::Status(404), 0.5)]
    {
        for (seed, rate) in [(1, 10.0), (2, 1.0)] {
            let record = simulate(seed, steady(rate, 600.0), behavior).await;
            assert_eq!(record.share(..OUTAGE.start, end), 1.0);
            let probes = record.requests(OUTAGE.start + 60.0..OUTAGE.end);
            assert!(probes <= 9, "{probes}");
            assert_eq!(record.share(OUTAGE.end + COOLDOWN + probe.., end), 1.0);
        }
    }
}

#[tokio::test]
async fn a_payment_that_the_server_has_is_never_reported_as_rejected() {
    let (server, (retry, client)) = (FlakyServer::start(vec![Reply::Close; 999]), readme(1));
    let (client, url) = (client.build().unwrap(), &server.url);
    let pay = async |key: u32| {
        let request = || client.post(url).header("idempotency-key", key);
        // Each retry waits until the breaker has recorded every first attempt.
        let all_sent = async || {
            while server.requests().len() < 30 || !format!("{retry:?}").contains("Open") {
                tokio::task::yield_now().await;
            }
        };
        retrying!(with = retry, sleeper = |_| all_sent(), async || http::send(request()).await)
            .await
    };
    let errors = futures_util::future::join_all((0..30).map(pay)).await;
    assert!(errors.iter().all(|result| result.as_ref().is_err_and(http::Error::is_outage)));
    assert_eq!(server.requests().len(), 40);
    assert!(pay(30).await.unwrap_err().is_circuit_open());
}

#[tokio::test(start_paused = true)]
async fn no_call_fails_at_a_token_bucket_limit() {
    for rejection in [Status(429), Limited(1)] {
        let (client, service) = connect(readme(1), 1, 1, limit_rate(50.0, rejection));
        let calls = stream::iter(0..2000).map(|_| call(client.clone(), 0.0)).buffer_unordered(64);
        assert!(calls.all(|(_, end)| std::future::ready(end == OK)).await);
        let requests = service.requests.take();
        assert!(requests.len() < 2050 && requests[requests.len() - 1] < 44.0, "{}", requests.len());
    }
}

#[tokio::test(start_paused = true)]
async fn a_token_bucket_limit_neither_empties_the_budget_nor_opens_the_breaker() {
    for rejection in [Status(429), Limited(1)] {
        let (breaker, budget) = (CircuitBreaker::new(5, secs(30)), RetryBudget::new(10, 0.1));
        let (retry, reasons) =
            (Retry::http(Policy::new()).breaker(breaker).budget(budget), Arc::new(Log::new()));
        let log = reasons.clone();
        let retry = retry.on_give_up(move |event| log.push(event.reason()));
        let (client, _) = connect((retry, readme(1).1), 1, 1, limit_rate(50.0, rejection));
        let calls = stream::iter(0..2000).map(|_| call(client.clone(), 0.0)).buffer_unordered(64);
        let success_count = calls.filter(|(_, end)| std::future::ready(*end == OK)).count().await;
        assert!(success_count > 1800, "{success_count}");
        assert!(reasons.take().iter().all(|reason| *reason == GiveUpReason::Exhausted));
    }
}

#[tokio::test(start_paused = true)]
async fn nested_calls_share_the_budget_whatever_retry_after_says() {
    for (capacity, request_count) in [(10, 11), (3, 4)] {
        let (retry, client) = readme(1);
        let retry = retry.budget(RetryBudget::new(capacity, 0.1));
        let (client, service) = connect((retry, client), 1, 3, |_, _| Unavailable(1));
        assert_eq!(call(client, 0.0).await.1, End::Status(503));
        assert_eq!(service.requests.take().len(), request_count);
    }
}

#[tokio::test(start_paused = true)]
async fn callers_with_short_deadlines_neither_open_the_breaker_nor_hide_an_outage() {
    #[retry(with = retry, timeout_ms = 10_000, max_elapsed = limit)]
    async fn fetch(
        retry: &Retry<http::Error>,
        limit: Duration,
        latency: Duration,
    ) -> Result<(), http::Error> {
        tokio::time::sleep(latency).await;
        Ok(())
    }
    for (latency, is_healthy) in [(ms(20), true), (secs(999), false)] {
        let (retry, _) = readme(1);
        // Nine callers in ten have a deadline below the latency.
        let retry = &retry;
        let calls = (0..1000).map(|index| async move {
            tokio::time::sleep(ms(index * 50)).await;
            fetch(retry, if index % 10 == 0 { secs(60) } else { ms(index % 6) }, latency).await
        });
        let results = futures_util::future::join_all(calls).await;
        assert_eq!(
            results.iter().any(|result| result.as_ref().is_err_and(http::Error::is_circuit_open)),
            !is_healthy
        );
        assert_eq!(results.iter().step_by(10).all(Result::is_ok), is_healthy);
    }
}
