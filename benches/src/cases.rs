//! The tables of calls to measure. The first row of each is the bare call.

use crate::{
    chunks,
    inputs::{Inputs, Row},
    layers, middleware, streams,
    subjects::{Fault, Reply, Service, each_async_subject, finish, hand_backoff, is_transient},
};
use backon::{BlockingRetryable, ExponentialBuilder, Retryable};
use failsafe::CircuitBreaker as _;
use retry_core::{CircuitBreaker, RetryBudget, retry, retrying};
use std::{
    future::{Ready, ready},
    hint::black_box,
    time::Duration,
};
use tower::retry::budget::Budget;

pub struct Table {
    pub title: &'static str,
    /// Before each success.
    pub failures: u64,
    /// Between two calls.
    pub pause: Duration,
    pub rows: Vec<Row>,
}

fn skip(delay: Duration) {
    black_box(delay);
}

fn skip_async(delay: Duration) -> Ready<()> {
    skip(delay);
    ready(())
}

fn by_hand(service: &Service, sleep: impl Fn(Duration)) -> Reply {
    let mut retries = 0;
    loop {
        match service.call() {
            Err(_) if retries < 3 => sleep(hand_backoff(retries)),
            reply => return reply,
        }
        retries += 1;
    }
}

fn retry_crate(service: &Service, base_delay_ms: u64, retries: usize) -> Reply {
    let delays = retry::delay::Exponential::from_millis(base_delay_ms).take(retries);
    retry::retry(delays, || service.call()).map_err(|failure| failure.error)
}

const BARE: Row = ("bare", |inputs| inputs.service.call());
const BARE_FOUR: Row = ("bare", |inputs| {
    _ = (inputs.service.call(), inputs.service.call(), inputs.service.call());
    inputs.service.call()
});

/// A row for a function with these arguments, which can name its `Inputs` as `$inputs`.
macro_rules! ours {
    ($name:literal, $inputs:ident, async $($arguments:tt)*) => {{
        #[retry($($arguments)*)]
        async fn subject($inputs: &Inputs) -> Reply {
            $inputs.service.call_async().await
        }
        ($name, |inputs| finish(subject(inputs)))
    }};
    ($name:literal, $inputs:ident, $($arguments:tt)*) => {{
        #[retry($($arguments)*)]
        fn subject($inputs: &Inputs) -> Reply {
            $inputs.service.call()
        }
        ($name, subject)
    }};
}

pub fn tables() -> Vec<Table> {
    let table = |title, failures, rows| Table { title, failures, pause: Duration::ZERO, rows };
    vec![
        table("sync, first try succeeds", 0, sync_success()),
        table("run-time policy, first try succeeds", 0, policy_success()),
        table("async, first try succeeds", 0, async_success()),
        table("shared configuration with a filter, first try succeeds", 0, with_success()),
        table("closed breaker and full budget", 0, breaker_and_budget_success()),
        table("closed failure-rate breaker", 0, rate_success()),
        Table {
            pause: Duration::from_millis(10),
            ..table("the same at 100 calls a second", 0, rate_success())
        },
        table("a throttle with a free slot", 0, throttle_success()),
        table("an item of a stream", 0, streams::rows()),
        table("a chunk of a download", 0, chunks::rows()),
        table("layer, any request", 0, layers::plain_rows()),
        table("layer, an HTTP GET", 0, layers::http_rows()),
        table("middleware, a GET", 0, middleware::rows::<false>()),
        table("middleware, a POST with three headers", 0, middleware::rows::<true>()),
        table("sync, 3 failures then success", 3, sync_failures()),
        table("async, 3 failures then success", 3, async_failures()),
        table("3 failures on tokio's timer", 3, timed_failures()),
        table("each argument, first try succeeds", 0, each_argument(BARE)),
        table("each argument, 3 failures then success", 3, each_argument(BARE_FOUR)),
        table("`#[async_trait]`, first try succeeds", 0, async_trait_success()),
        table("a consumed 1 MB argument, first try succeeds", 0, megabyte_success()),
    ]
}

fn sync_success() -> Vec<Row> {
    #[backon_macros::backon]
    fn backon_macros(inputs: &Inputs) -> Reply {
        inputs.service.call()
    }
    vec![
        BARE,
        ours!("`#[retry]`", inputs, max_retries = 3, base_delay_ms = 1000),
        ("`retrying!`", |inputs| {
            retrying!(max_retries = 3, base_delay_ms = 1000, || inputs.service.call())
        }),
        ("hand loop", |inputs| by_hand(&inputs.service, std::thread::sleep)),
        ("backon", |inputs| (|| inputs.service.call()).retry(ExponentialBuilder::default()).call()),
        ("backon-macros", backon_macros),
        ("retry", |inputs| retry_crate(&inputs.service, 1000, 3)),
    ]
}

fn policy_success() -> Vec<Row> {
    vec![
        BARE,
        ours!("`#[retry]`", inputs, policy = inputs.policy),
        ours!("`#[retry]`, copying it, as from `&mut self`", inputs, policy = { inputs.policy }),
        ("`Policy::run`", |inputs| inputs.policy.run(|| inputs.service.call(), retry_core::sleep)),
        ("backon", |inputs| (|| inputs.service.call()).retry(inputs.backon).call()),
        ("retry", |inputs| retry_crate(&inputs.service, inputs.base_delay_ms, inputs.retries)),
    ]
}

fn async_success() -> Vec<Row> {
    macro_rules! row {
        ($name:literal, $subject:ident) => {
            ($name, (|inputs| finish($subject(&inputs.service))) as fn(&Inputs) -> Reply)
        };
    }
    let more: [Row; 4] = [
        ("`retrying!`", |inputs| {
            let service = &inputs.service;
            finish(retrying!(max_retries = 3, base_delay_ms = 1000, async move || service
                .call_async()
                .await))
        }),
        ours!("`#[retry]`, run-time policy", inputs, async policy = inputs.policy),
        ("`Policy::run_async`", |inputs| {
            finish(inputs.policy.run_async(|| inputs.service.call_async(), retry_core::sleep_async))
        }),
        ours!("`#[retry]`, `timeout_ms`", inputs, async timeout_ms = 5000),
    ];
    each_async_subject!(row).into_iter().chain(more).collect()
}

fn with_success() -> Vec<Row> {
    vec![
        BARE,
        ours!("`with`", inputs, with = inputs.retry),
        ("`retrying!` and `with`", |inputs| {
            retrying!(with = inputs.retry, || inputs.service.call())
        }),
        ("`Retry::run`", |inputs| inputs.retry.run(|| inputs.service.call())),
        ("`Call`, start and one success", |inputs| {
            let mut call = inputs.retry.start()?;
            loop {
                if let Some(value) = call.check_blocking(inputs.service.call())? {
                    return Ok(value);
                }
            }
        }),
        ours!("`with`, breaker and budget too", inputs, with = inputs.guarded_retry),
        ("backon", |inputs| {
            (|| inputs.service.call()).retry(inputs.backon).when(is_transient).call()
        }),
        ours!("`with`, async", inputs, async with = inputs.retry),
        ("`Retry::run_async`", |inputs| {
            finish(inputs.retry.run_async(|| inputs.service.call_async()))
        }),
        ours!("`with`, breaker and budget too, async", inputs, async with = inputs.guarded_retry),
        ours!("`with`, the README's production `Retry`, async", inputs, async with = inputs.production_retry),
        ("backon, async", |inputs| {
            finish(
                (|| inputs.service.call_async())
                    .retry(inputs.backon)
                    .when(is_transient)
                    .into_future(),
            )
        }),
    ]
}

/// The first row is a `Retry` without a throttle, so each figure is that of the limiter alone.
fn throttle_success() -> Vec<Row> {
    #[retry(with = inputs.retry)]
    fn call_with_governor(inputs: &Inputs) -> Reply {
        inputs.governor.check().map_err(|_| Fault(0))?;
        inputs.service.call()
    }
    vec![
        ours!("bare", inputs, with = inputs.retry),
        ours!("`Throttle::adaptive`", inputs, with = inputs.adaptive_retry),
        ours!("`Throttle::per_second`", inputs, with = inputs.limited_retry),
        ("governor", call_with_governor),
    ]
}

pub fn rate_success() -> Vec<Row> {
    vec![
        BARE,
        ours!("`#[retry]`, failure rate", inputs, breaker = inputs.shared.rate_breaker),
        ("failsafe, failure rate", |inputs| {
            inputs.shared.failsafe_rate.call(|| inputs.service.call()).map_err(|_| Fault(0))
        }),
        ("recloser", |inputs| {
            inputs.shared.recloser.call(|| inputs.service.call()).map_err(|_| Fault(0))
        }),
    ]
}

pub fn breaker_and_budget_success() -> Vec<Row> {
    static BREAKER: CircuitBreaker = CircuitBreaker::new(5, Duration::from_secs(30));
    static BUDGET: RetryBudget = RetryBudget::new(10, 0.1);
    vec![
        BARE,
        ours!("`#[retry]`, both, as statics", inputs, breaker = BREAKER, budget = BUDGET),
        ours!(
            "`#[retry]`, both, as fields",
            inputs,
            breaker = inputs.shared.breaker,
            budget = inputs.shared.budget
        ),
        ours!("`#[retry]`, both, as fields, async", inputs, async breaker = inputs.shared.breaker, budget = inputs.shared.budget),
        ("failsafe, breaker alone", |inputs| {
            inputs.shared.failsafe.call(|| inputs.service.call()).map_err(|_| Fault(0))
        }),
        ("failsafe, breaker alone, async", |inputs| {
            let call = failsafe::futures::CircuitBreaker::call(
                &inputs.shared.failsafe,
                inputs.service.call_async(),
            );
            finish(async { call.await.map_err(|_| Fault(0)) })
        }),
        ("tower, budget alone", |inputs| {
            inputs.service.call().inspect(|_| inputs.shared.tower.deposit())
        }),
    ]
}

fn sync_failures() -> Vec<Row> {
    #[backon_macros::backon(sleep = skip)]
    fn backon_macros(inputs: &Inputs) -> Reply {
        inputs.service.call()
    }
    vec![
        BARE_FOUR,
        ours!("`#[retry]`", inputs, max_retries = 3, base_delay_ms = 1000, sleeper = skip),
        ("hand loop", |inputs| by_hand(&inputs.service, skip)),
        ("backon", |inputs| {
            (|| inputs.service.call()).retry(ExponentialBuilder::default()).sleep(skip).call()
        }),
        ("backon-macros", backon_macros),
        // It takes no sleeper, and a delay of zero makes no system call.
        ("retry, with a base of zero", |inputs| retry_crate(&inputs.service, 0, 3)),
        ours!("`#[retry]`, run-time policy", inputs, policy = inputs.policy, sleeper = skip),
        ours!("`with`", inputs, with = inputs.retry, sleeper = skip),
        ("retry, with a base of zero at run time", |inputs| {
            retry_crate(&inputs.service, black_box(0), inputs.retries)
        }),
        ("`Policy::run`", |inputs| inputs.policy.run(|| inputs.service.call(), skip)),
        ("backon, run-time policy", |inputs| {
            (|| inputs.service.call()).retry(inputs.backon).sleep(skip).call()
        }),
        ours!("`#[retry]`, `jitter = full`", inputs, jitter = full, sleeper = skip),
        ("backon, with jitter", |inputs| {
            (|| inputs.service.call())
                .retry(ExponentialBuilder::default().with_jitter())
                .sleep(skip)
                .call()
        }),
    ]
}

fn async_failures() -> Vec<Row> {
    vec![
        BARE_FOUR,
        ours!("`#[retry]`", inputs, async max_retries = 3, base_delay_ms = 1000, sleeper = skip_async),
        ("backon", |inputs| {
            finish(
                (|| inputs.service.call_async())
                    .retry(ExponentialBuilder::default())
                    .sleep(skip_async)
                    .into_future(),
            )
        }),
    ]
}

/// With real timers on paused time, so each row includes the runtime's work for three delays.
fn timed_failures() -> Vec<Row> {
    macro_rules! row {
        ($name:literal, $subject:ident) => {
            (
                $name,
                (|inputs| inputs.runtime.block_on($subject(&inputs.service)))
                    as fn(&Inputs) -> Reply,
            )
        };
    }
    [BARE_FOUR].into_iter().chain(each_async_subject!(row).into_iter().skip(1)).collect()
}

fn each_argument(bare: Row) -> Vec<Row> {
    #[retry(attempt = attempt, sleeper = skip)]
    fn with_attempt(inputs: &Inputs) -> Reply {
        black_box(attempt.number());
        inputs.service.call()
    }
    #[retry(last_error = last, sleeper = skip)]
    fn with_last_error(inputs: &Inputs) -> Reply {
        black_box(last.is_some());
        inputs.service.call()
    }
    vec![
        bare,
        ours!("none", inputs, sleeper = skip),
        ours!(
            "`base_delay_ms` at run time",
            inputs,
            base_delay_ms = inputs.base_delay_ms,
            sleeper = skip
        ),
        ours!("`multiplier = 1.5`", inputs, multiplier = 1.5, sleeper = skip),
        ours!("`jitter = none`", inputs, jitter = none, sleeper = skip),
        ours!("`jitter = proportional`", inputs, jitter = proportional, sleeper = skip),
        ours!("`jitter = full`", inputs, jitter = full, sleeper = skip),
        ours!("`jitter = equal`", inputs, jitter = equal, sleeper = skip),
        ours!("`jitter = full`, `seed`", inputs, jitter = full, seed = 7, sleeper = skip),
        ours!("`on`", inputs, on = Fault(..9), sleeper = skip),
        ours!("`when`", inputs, when = |fault| fault.0 < 9, sleeper = skip),
        ours!("`until`", inputs, until = |value| *value < 9, until_else = Ok, sleeper = skip),
        ours!(
            "`retry_after`",
            inputs,
            retry_after = |fault| Some(Duration::from_secs(fault.0 as _)),
            sleeper = skip
        ),
        ours!("`max_elapsed_ms`", inputs, max_elapsed_ms = 60_000, sleeper = skip),
        ours!("`delay`", inputs, delay = |event| event.delay() / 2, sleeper = skip),
        ours!("`or_else`", inputs, or_else = |_, _| Ok(0), sleeper = skip),
        ours!("`reset_after_ms`", inputs, reset_after_ms = 60_000, sleeper = skip),
        ("`last_error`", with_last_error),
        ("`attempt`", with_attempt),
        ours!(
            "`on_retry`, `on_give_up`",
            inputs,
            on_retry = |event| _ = black_box(event),
            on_give_up = |event| _ = black_box(event),
            sleeper = skip
        ),
        ours!("`breaker`", inputs, breaker = inputs.shared.breaker, sleeper = skip),
        ours!("`budget`", inputs, budget = inputs.shared.budget, sleeper = skip),
    ]
}

fn async_trait_success() -> Vec<Row> {
    #[async_trait::async_trait(?Send)]
    trait Api {
        async fn bare(&self) -> Reply;
        async fn ours(&self) -> Reply;
        async fn backon(&self) -> Reply;
    }
    #[async_trait::async_trait(?Send)]
    impl Api for Service {
        async fn bare(&self) -> Reply {
            self.call_async().await
        }

        #[retry]
        async fn ours(&self) -> Reply {
            self.call_async().await
        }

        async fn backon(&self) -> Reply {
            (|| self.call_async()).retry(ExponentialBuilder::default()).await
        }
    }
    fn api(inputs: &Inputs) -> &dyn Api {
        black_box(&inputs.service)
    }
    vec![
        ("bare", |inputs| finish(api(inputs).bare())),
        ("`#[retry]`", |inputs| finish(api(inputs).ours())),
        ("backon, in the body", |inputs| finish(api(inputs).backon())),
    ]
}

fn megabyte_success() -> Vec<Row> {
    fn upload(service: &Service, body: Vec<u8>) -> Reply {
        black_box(body);
        service.call()
    }
    #[retry]
    fn ours(service: &Service, body: Vec<u8>) -> Reply {
        upload(service, body)
    }
    fn backon(service: &Service, body: Vec<u8>) -> Reply {
        (|| upload(service, body.clone())).retry(ExponentialBuilder::default()).call()
    }
    vec![
        ("bare", |inputs| upload(&inputs.service, inputs.megabyte.clone())),
        ("`#[retry]`", |inputs| ours(&inputs.service, inputs.megabyte.clone())),
        ("backon, cloning", |inputs| backon(&inputs.service, inputs.megabyte.clone())),
    ]
}
