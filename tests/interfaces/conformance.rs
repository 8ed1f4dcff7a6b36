//! Every interface makes the same decisions: the same seeded scripts give the same results, delays,
//! events, breaker states, budgets and throttle rates.

use crate::{common::*, flaky_server::FlakyServer};
use futures_util::{StreamExt, stream};
use reqwest_middleware::{ClientBuilder, Middleware, Next};
use std::{
    collections::VecDeque,
    future::ready,
    io,
    pin::pin,
    sync::{Arc, Mutex},
};
use tower::{Layer, ServiceExt, service_fn};

/// The error of an attempt or a call, in a form that every interface can produce.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Failure {
    /// A status, and the seconds in `Retry-After`.
    Status(u16, Option<u64>),
    /// The request was not sent.
    Local,
    Rejected,
    /// `max_elapsed` passed in the queue of the throttle.
    Expired,
}

impl Failure {
    fn is_retryable(&self) -> bool {
        matches!(self, Self::Status(429 | 503, _))
    }

    fn get_retry_after(&self) -> Option<Duration> {
        if let Self::Status(_, seconds) = self { seconds.map(secs) } else { None }
    }

    fn classify(&self) -> ErrorClass {
        match self {
            Self::Status(429, _) => ErrorClass::RateLimited,
            Self::Status(503, _) => ErrorClass::Server,
            Self::Status(..) => ErrorClass::Client,
            Self::Local | Self::Rejected | Self::Expired => ErrorClass::Local,
        }
    }

    fn from_http(error: &http::Error) -> Self {
        match error.status() {
            Some(status) => {
                Self::Status(status.as_u16(), error.retry_after().map(|delay| delay.as_secs()))
            }
            None if error.is_circuit_open() => Self::Rejected,
            None if error.is_timeout() => Self::Expired,
            None => Self::Local,
        }
    }

    fn from_head(status: ::http::StatusCode, headers: &::http::HeaderMap) -> Result<(), Self> {
        let retry_after = http::retry_after(headers).map(|delay| delay.as_secs());
        if status.is_success() { Ok(()) } else { Err(Self::Status(status.as_u16(), retry_after)) }
    }
}

impl From<CircuitOpen> for Failure {
    fn from(_: CircuitOpen) -> Self {
        Self::Rejected
    }
}

impl From<TimedOut> for Failure {
    fn from(_: TimedOut) -> Self {
        Self::Expired
    }
}

/// The failures of the current call, after which it succeeds.
#[derive(Clone, Default)]
struct Backend(Arc<Mutex<VecDeque<Failure>>>);

impl Backend {
    fn call(&self) -> Result<(), Failure> {
        self.0.lock().unwrap().pop_front().map_or(Ok(()), Err)
    }

    fn respond(&self) -> io::Result<::http::Response<String>> {
        let response = match self.call() {
            Ok(()) => ::http::Response::builder(),
            Err(Failure::Status(status, seconds)) => {
                let response = ::http::Response::builder().status(status);
                seconds
                    .into_iter()
                    .fold(response, |response, seconds| response.header("retry-after", seconds))
            }
            Err(_) => return Err(io::Error::other("overloaded")),
        };
        Ok(response.body("body".into()).unwrap())
    }
}

#[async_trait::async_trait]
impl Middleware for Backend {
    async fn handle(
        &self,
        _: reqwest::Request,
        _: &mut ::http::Extensions,
        _: Next<'_>,
    ) -> reqwest_middleware::Result<reqwest::Response> {
        self.respond().map(Into::into).map_err(reqwest_middleware::Error::middleware)
    }
}

struct Fixture {
    policy: Policy,
    breaker: Arc<CircuitBreaker>,
    budget: Arc<RetryBudget>,
    throttle: Option<Arc<Throttle>>,
    log: Arc<Log<String>>,
    backend: Backend,
    client: reqwest::Client,
    url: String,
}

impl Fixture {
    fn configure<E: From<CircuitOpen> + From<TimedOut> + 'static>(
        &self,
        retry: Retry<E>,
        convert: fn(&E) -> Failure,
    ) -> Retry<E> {
        let [retries, outcomes] = [(); 2].map(|()| self.log.clone());
        (self.throttle.iter().cloned().fold(retry, Retry::throttle))
            .breaker(self.breaker.clone())
            .budget(self.budget.clone())
            .on_retry(move |event| {
                retries.push(format!("{event} {:?}", event.error().map(convert)))
            })
            .on_give_up(move |event| {
                outcomes.push(format!("{event} {:?}", event.error().map(convert)))
            })
    }

    fn create_retry(&self) -> Retry<Failure> {
        let retry = Retry::new(self.policy).when(Failure::is_retryable).classify(Failure::classify);
        self.configure(retry.retry_after(Failure::get_retry_after), |failure| *failure)
    }

    fn create_http_retry(&self) -> Retry<http::Error> {
        self.configure(Retry::http(self.policy), Failure::from_http)
    }

    #[retry(policy = self.policy, when = Failure::is_retryable, retry_after = Failure::get_retry_after,
            breaker = self.breaker, budget = self.budget,
            on_retry = |event| self.log.push(format!("{event} {:?}", event.error())),
            on_give_up = |event| self.log.push(format!("{event} {:?}", event.error())))]
    async fn call_without_with(&self) -> Result<(), Failure> {
        self.backend.call()
    }

    async fn call(&self, interface: Interface) -> Result<(), Failure> {
        let (retry, backend) = (self.create_retry(), &self.backend);
        match interface {
            Interface::WithoutWith => self.call_without_with().await,
            Interface::With => retrying!(with = retry, || backend.call()),
            Interface::WithAsync => retrying!(with = retry, async || backend.call()).await,
            Interface::WithOverrides => {
                let (policy, retry) =
                    (self.policy, retry.policy(Policy::new()).retry_after(|_| None));
                // A breaker beside `with` is asked only after the throttle.
                if self.throttle.is_some() {
                    let call = async || backend.call();
                    return retrying!(
                        with = retry,
                        policy = policy,
                        retry_after = Failure::get_retry_after,
                        async || call().await
                    )
                    .await;
                }
                retrying!(
                    with = retry,
                    policy = policy,
                    when = |_| true,
                    budget = self.budget,
                    breaker = self.breaker,
                    retry_after = Failure::get_retry_after,
                    async || backend.call()
                )
                .await
            }
            Interface::Run => retry.run(|| backend.call()),
            Interface::RunAsync => retry.run_async(|| ready(backend.call())).await,
            Interface::Hedged => retry.run_hedged(secs(999), || ready(backend.call())).await,
            Interface::Check => {
                let mut call = retry.start()?;
                call.ready().await?;
                while call.check(backend.call()).await?.is_none() {}
                Ok(())
            }
            Interface::CheckBlocking => {
                let mut call = retry.start()?;
                call.ready_blocking()?;
                while call.check_blocking(backend.call())?.is_none() {}
                Ok(())
            }
            Interface::Failed => {
                let mut call = retry.start()?;
                while let Err(error) = call.ready_blocking().map(|()| backend.call())? {
                    sleep(call.failed(&error).map_err(|_| error)?);
                }
                call.succeeded();
                Ok(())
            }
            Interface::Stream => {
                let open = |()| ready(backend.call().map(|()| stream::once(ready(Ok(())))));
                pin!(retry.stream((), open, |(), ()| ())).next().await.unwrap()
            }
            Interface::Layer => {
                retry.layer(service_fn(|()| ready(backend.call()))).oneshot(()).await
            }
            Interface::HttpLayer => {
                let service = http::Layer::new(self.create_http_retry())
                    .layer(service_fn(|_| ready(backend.respond())));
                match service.oneshot(::http::Request::new(String::new())).await {
                    Ok(response) => Failure::from_head(response.status(), response.headers()),
                    Err(error) => Err(if error.is::<CircuitOpen>() {
                        Failure::Rejected
                    } else if error.is::<TimedOut>() {
                        Failure::Expired
                    } else {
                        Failure::Local
                    }),
                }
            }
            Interface::Middleware => {
                let client = ClientBuilder::new(self.client.clone())
                    .with(http::Middleware::new(self.create_http_retry()));
                match client.with(backend.clone()).build().get(&self.url).send().await {
                    Ok(response) => Failure::from_head(response.status(), response.headers()),
                    Err(reqwest_middleware::Error::Middleware(error))
                        if error.is::<CircuitOpen>() =>
                    {
                        Err(Failure::Rejected)
                    }
                    Err(reqwest_middleware::Error::Middleware(error)) if error.is::<TimedOut>() => {
                        Err(Failure::Expired)
                    }
                    Err(_) => Err(Failure::Local),
                }
            }
            Interface::Download => {
                let response =
                    http::download(&self.create_http_retry(), self.client.get(&self.url)).await;
                response.map(drop).map_err(|error| Failure::from_http(&error))
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Interface {
    WithoutWith,
    With,
    WithAsync,
    WithOverrides,
    Run,
    RunAsync,
    Hedged,
    Check,
    CheckBlocking,
    Failed,
    Stream,
    Layer,
    HttpLayer,
    Middleware,
    Download,
}

const INTERFACES: [Interface; 15] = {
    use Interface::*;
    [
        WithoutWith,
        With,
        WithAsync,
        WithOverrides,
        Run,
        RunAsync,
        Hedged,
        Check,
        CheckBlocking,
        Failed,
        Stream,
        Layer,
        HttpLayer,
        Middleware,
        Download,
    ]
};

/// Makes 30 calls, and returns all that can be observed of them.
async fn record_trace(
    seed: u64,
    (failures, has_throttle): (&[Failure], bool),
    interface: Interface,
    (backend, client, url): &(Backend, reqwest::Client, String),
) -> (Vec<String>, Vec<Duration>) {
    let (mut random, clock) = (fastrand::Rng::with_seed(seed), FakeClock::new());
    let (count, cooldown) = (random.u32(1..6), secs(random.u64(..20)));
    let breaker = match random.bool() {
        true => CircuitBreaker::new(count, cooldown),
        false => CircuitBreaker::failure_rate(0.4, count, secs(30), cooldown),
    };
    let policy = Policy::new().max_retries(random.u32(..6)).jitter(random.choice(JITTERS).unwrap());
    let fixture = Fixture {
        policy: policy.seed(seed).max_elapsed(secs(random.u64(1..40))),
        breaker: Arc::new(breaker),
        budget: Arc::new(RetryBudget::new(random.u32(..9), 0.5)),
        // A rate of 0 is adaptive.
        throttle: has_throttle
            .then(|| Arc::new(Throttle::per_minute(f64::from(random.u8(..3)) * 20.0))),
        log: Arc::new(Log::new()),
        backend: backend.clone(),
        client: client.clone(),
        url: url.clone(),
    };
    let changes = fixture.log.clone();
    fixture.breaker.on_change(move |state| changes.push(format!("{state:?}")));
    for _ in 0..30 {
        *backend.0.lock().unwrap() =
            (0..random.u8(..5)).map(|_| *random.choice(failures).unwrap()).collect();
        let result = clock.run_async(fixture.call(interface)).await;
        let (state, unused_count) =
            (clock.run(|| fixture.breaker.state()), backend.0.lock().unwrap().len());
        fixture.log.push(format!(
            "{result:?} {state:?} {} {unused_count} {:?}",
            fixture.budget.available(),
            fixture.throttle
        ));
        clock.advance(secs(random.u64(..5)));
    }
    (fixture.log.take(), clock.sleeps())
}

/// Compares every interface but those in `skipped` with `with`.
async fn assert_conformance(extra_failures: &[Failure], has_throttle: bool, skipped: &[Interface]) {
    use Failure::Status;
    let common = [
        Status(503, None),
        Status(503, None),
        Status(503, Some(3)),
        Status(503, Some(999)),
        Status(404, None),
    ];
    let (failures, backend) = ([&common, extra_failures].concat(), Backend::default());
    let served = backend.clone();
    let server = FlakyServer::serving(
        axum::Router::new().fallback(move || ready(served.respond().unwrap())),
    );
    let environment =
        (backend, reqwest::Client::builder().no_proxy().build().unwrap(), server.url.clone());

    let mut all_events = String::new();
    for seed in 0..40 {
        let expected =
            record_trace(seed, (&failures, has_throttle), Interface::With, &environment).await;
        for interface in INTERFACES.into_iter().filter(|interface| !skipped.contains(interface)) {
            assert_eq!(
                record_trace(seed, (&failures, has_throttle), interface, &environment).await,
                expected,
                "seed {seed}, {interface:?}"
            );
        }
        all_events += &expected.0.concat();
    }
    for text in [
        "no attempts",
        "not retryable",
        "out of time",
        "max_retry_after",
        "budget",
        "Rejected",
        "HalfOpen",
    ] {
        assert!(all_events.contains(text), "{text}");
    }
    assert_eq!(all_events.contains("Expired"), has_throttle);
}

#[tokio::test]
async fn server_and_client_errors() {
    assert_conformance(&[], false, &[]).await;
}

/// Only a `Retry` has `classify` and a throttle.
#[tokio::test]
async fn rate_limited_errors() {
    let failures = [Failure::Status(429, None), Failure::Status(429, Some(2))];
    for has_throttle in [false, true] {
        assert_conformance(&failures, has_throttle, &[Interface::WithoutWith]).await;
    }
}

/// A download has no inner layer that could fail.
#[tokio::test]
async fn local_errors() {
    assert_conformance(&[Failure::Local], false, &[Interface::WithoutWith, Interface::Download])
        .await;
}
