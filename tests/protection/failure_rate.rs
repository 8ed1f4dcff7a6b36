//! The failure-rate breaker under seeded traffic, on tokio's paused time.

use crate::common::{CircuitState::*, *};
use std::{cell::RefCell, rc::Rc, sync::Arc};
use tokio::{
    task::{JoinSet, LocalSet},
    time::{Instant, sleep},
};

const WINDOW: Duration = secs(10);

/// The breaker that the manual recommends.
fn recommended() -> CircuitBreaker {
    CircuitBreaker::failure_rate(0.5, 20, WINDOW, secs(30))
}

struct Service {
    breaker: CircuitBreaker,
    failing_share: RefCell<f64>,
    random: RefCell<fastrand::Rng>,
}

impl Service {
    fn new(breaker: CircuitBreaker, failing_share: f64, seed: u64) -> Rc<Self> {
        let random = fastrand::Rng::with_seed(seed).into();
        Rc::new(Self { breaker, failing_share: failing_share.into(), random })
    }

    /// A failure comes back sooner than an answer.
    #[retry(max_retries = 4, base_delay_ms = 100, breaker = self.breaker)]
    async fn call(self: Rc<Self>) -> Result<(), Fault> {
        let fails = self.random.borrow_mut().f64() < *self.failing_share.borrow();
        sleep(ms(if fails { 2 } else { 200 })).await;
        if fails { Err(Fault::Busy) } else { Ok(()) }
    }

    /// Starts `size` calls at once, `bursts` times, and returns the share that succeeded.
    async fn serve(self: &Rc<Self>, bursts: u32, size: u32, pause: Duration) -> f64 {
        let traffic = async {
            let mut calls = JoinSet::new();
            for _ in 0..bursts {
                (0..size).for_each(|_| _ = calls.spawn_local(self.clone().call()));
                sleep(pause).await;
            }
            calls.join_all().await.iter().filter(|reply| reply.is_ok()).count()
        };
        LocalSet::new().run_until(traffic).await as f64 / f64::from(bursts * size)
    }
}

#[tokio::test(start_paused = true)]
async fn bursts_with_a_few_quick_failures_get_through() {
    for (seed, size, pause) in [(1, 200, 1), (2, 1000, 1), (3, 200, 10), (4, 1000, 60)] {
        let share = Service::new(recommended(), 0.05, seed).serve(10, size, secs(pause)).await;
        assert_eq!(share, 1.0, "bursts of {size}");
    }
    let in_a_row = Service::new(CircuitBreaker::new(5, secs(30)), 0.05, 1);
    assert!(in_a_row.serve(10, 200, secs(1)).await < 0.2);
}

#[tokio::test(start_paused = true)]
async fn steady_failures_get_through_and_an_outage_opens_it_within_a_window() {
    for seed in 0..3 {
        let service = Service::new(recommended(), 0.3, seed);
        assert!(service.serve(6000, 1, ms(5)).await >= 0.99);

        let (start, opened) = (Instant::now(), RefCell::new(None));
        let outage = async {
            sleep(WINDOW).await;
            service.failing_share.replace(1.0);
            while service.breaker.state() == Closed && start.elapsed() < 3 * WINDOW {
                sleep(ms(100)).await;
            }
            opened.replace(Some(start.elapsed() - WINDOW));
        };
        tokio::join!(service.serve(5000, 1, ms(5)), outage);
        assert!(opened.take().unwrap() < WINDOW);
    }
}

#[test]
fn starts_on_several_threads_are_all_counted() {
    let breaker = CircuitBreaker::failure_rate(0.5, 20, secs(3600), secs(3600));
    std::thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| (0..10_000).for_each(|_| try_once(&breaker, true).unwrap()));
        }
    });
    assert_eq!(failures_until_open(&breaker), 20_000);
}

#[tokio::test(start_paused = true)]
async fn odd_settings_take_the_nearest_meaning() {
    let cases = [(f64::NAN, 2, 2), (7.0, 0, 1), (-1.0, 3, 3), (0.0, 0, 1)];
    for (rate, min_attempts, failures) in cases {
        for window in [Duration::ZERO, WINDOW, Duration::MAX] {
            let breaker = CircuitBreaker::failure_rate(rate, min_attempts, window, Duration::MAX);
            assert_eq!(failures_until_open(&breaker), failures);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_hang_opens_it_however_long_the_timeout_is() {
    #[retry(max_retries = 0, timeout = timeout, breaker = breaker)]
    async fn hang(breaker: Arc<CircuitBreaker>, timeout: Duration) -> Result<(), Fault> {
        std::future::pending().await
    }
    for timeout in [1, 7, 10, 30, 600].map(secs) {
        let (breaker, start) = (Arc::new(recommended()), Instant::now());
        while breaker.state() == Closed {
            tokio::spawn(hang(breaker.clone(), timeout));
            sleep(ms(100)).await;
            assert!(start.elapsed() < timeout + secs(3), "{timeout:?}");
        }
    }
}
