//! What the rows of every table are given.

use crate::subjects::{Fault, Reply, Service, is_transient};
use backon::ExponentialBuilder;
use retry_core::{
    CircuitBreaker, CircuitOpen, Jitter, Policy, Retry, RetryBudget, Throttle, TimedOut,
};
use std::{cell::LazyCell, sync::LazyLock, time::Duration};
use tower::retry::budget::TpsBudget;

pub type Row = (&'static str, fn(&Inputs) -> Reply);

/// What a case reads at run time, where the optimizer cannot see it.
pub struct Inputs {
    pub service: Service,
    pub policy: Policy,
    pub retry: Retry<Fault>,
    pub guarded_retry: Retry<Fault>,
    pub production_retry: Retry<Fault>,
    pub adaptive_retry: Retry<Fault>,
    pub limited_retry: Retry<Fault>,
    pub governor: governor::DefaultDirectRateLimiter,
    /// Made only where it is needed, because once time is paused every clock is slower to read.
    pub runtime: LazyCell<tokio::runtime::Runtime>,
    pub backon: ExponentialBuilder,
    pub retries: usize,
    pub base_delay_ms: u64,
    pub megabyte: Vec<u8>,
    pub shared: &'static Shared,
}

pub struct Shared {
    pub breaker: CircuitBreaker,
    pub budget: RetryBudget,
    pub failsafe: failsafe::StateMachine<
        failsafe::failure_policy::ConsecutiveFailures<failsafe::backoff::Constant>,
        (),
    >,
    pub rate_breaker: CircuitBreaker,
    pub failsafe_rate: failsafe::StateMachine<
        failsafe::failure_policy::SuccessRateOverTimeWindow<failsafe::backoff::Constant>,
        (),
    >,
    pub recloser: recloser::Recloser,
    pub tower: TpsBudget,
}

impl Inputs {
    pub fn new(failures: u64) -> Self {
        static SHARED: LazyLock<Shared> = LazyLock::new(|| {
            let cooldown = Duration::from_secs(30);
            let policy = failsafe::failure_policy::consecutive_failures(
                5,
                failsafe::backoff::constant(cooldown),
            );
            let window = Duration::from_secs(10);
            let rate = failsafe::failure_policy::success_rate_over_time_window(
                0.5,
                20,
                window,
                failsafe::backoff::constant(cooldown),
            );
            Shared {
                rate_breaker: CircuitBreaker::failure_rate(0.5, 20, window, cooldown),
                failsafe_rate: failsafe::Config::new().failure_policy(rate).build(),
                breaker: CircuitBreaker::new(5, cooldown),
                budget: RetryBudget::new(10, 3.0),
                failsafe: failsafe::Config::new().failure_policy(policy).build(),
                recloser: recloser::Recloser::default(),
                tower: TpsBudget::default(),
            }
        });
        Self {
            service: Service::failing(failures),
            policy: Policy::new(),
            retry: Retry::new(Policy::new()).when(is_transient),
            guarded_retry: Retry::new(Policy::new())
                .when(is_transient)
                .breaker(CircuitBreaker::new(5, Duration::from_secs(30)))
                .budget(RetryBudget::new(10, 3.0)),
            production_retry: create_production_retry(
                Retry::new(Policy::new()).when(is_transient),
                true,
            ),
            adaptive_retry: Retry::new(Policy::new())
                .when(is_transient)
                .throttle(Throttle::adaptive()),
            limited_retry: Retry::new(Policy::new())
                .when(is_transient)
                .throttle(Throttle::per_second(1e9)),
            governor: governor::RateLimiter::direct(governor::Quota::per_second(
                1_000_000_000.try_into().expect("it is not zero"),
            )),
            runtime: LazyCell::new(|| {
                tokio::runtime::Builder::new_current_thread()
                    .enable_time()
                    .start_paused(true)
                    .build()
                    .expect("a runtime")
            }),
            backon: ExponentialBuilder::default(),
            retries: 3,
            base_delay_ms: 1000,
            megabyte: vec![1; 1 << 20],
            shared: &SHARED,
        }
    }
}

pub fn create_production_policy() -> Policy {
    let secs = Duration::from_secs;
    Policy::new().base_delay(secs(2)).jitter(Jitter::Equal).max_elapsed(secs(120))
}

/// Adds the README's settings to `retry`.
pub fn create_production_retry<E: From<CircuitOpen> + From<TimedOut>>(
    retry: Retry<E>,
    has_throttle: bool,
) -> Retry<E> {
    let secs = Duration::from_secs;
    let retry = retry
        .policy(create_production_policy())
        .breaker(CircuitBreaker::failure_rate(0.5, 20, secs(60), secs(30)))
        .budget(RetryBudget::new(10, 0.1));
    if has_throttle { retry.throttle(Throttle::adaptive()) } else { retry }
}
