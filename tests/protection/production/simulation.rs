//! Seeded traffic through the README's `Retry` to a scripted service, on tokio's paused time.

use crate::common::*;
use reqwest::{Request, Response, dns};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware, Middleware, Next};
use std::sync::{Arc, Mutex};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};

/// The README's `Retry` and client, with its random delays seeded.
pub fn readme(seed: u64) -> (Retry<http::Error>, reqwest::ClientBuilder) {
    let (retry, client, policy) = include!("readme.rs");
    (retry.policy(policy.seed(seed)), client.no_proxy())
}

pub fn create_readme_policy() -> Policy {
    include!("readme.rs").2
}

#[derive(Clone, Copy)]
pub enum Answer {
    Status(u16),
    /// 429, with this many seconds in `Retry-After`.
    Limited(u64),
    /// 503, with this many seconds in `Retry-After`.
    Unavailable(u64),
    Hang,
}

/// How the service answers, given the second and a random number below 1.
pub type Behavior = fn(f64, f64) -> Answer;

/// Accepts `rate` requests a second, in bursts of up to that many, and gives `rejection` to the rest.
pub fn limit_rate(rate: f64, rejection: Answer) -> impl FnMut(f64, f64) -> Answer {
    let (mut tokens, mut updated) = (rate, 0.0);
    move |now, _| {
        (tokens, updated) = (rate.min(tokens + (now - updated) * rate), now);
        if tokens < 1.0 {
            return rejection;
        }
        tokens -= 1.0;
        Answer::Status(200)
    }
}

pub struct Service {
    behavior: Mutex<Box<dyn FnMut(f64, f64) -> Answer + Send>>,
    start: Instant,
    random: Mutex<fastrand::Rng>,
    pub requests: Log<f64>,
}

#[async_trait::async_trait]
impl Middleware for Service {
    async fn handle(
        &self,
        request: Request,
        extensions: &mut ::http::Extensions,
        client: Next<'_>,
    ) -> reqwest_middleware::Result<Response> {
        let now = self.start.elapsed().as_secs_f64();
        self.requests.push(now);
        let chance = self.random.lock().unwrap().f64();
        let response = ::http::Response::builder();
        let answer = self.behavior.lock().unwrap()(now, chance);
        let (response, millis) = match answer {
            Answer::Status(200) => (response, 200),
            Answer::Status(status) => (response.status(status), 5),
            Answer::Limited(delay) => (response.status(429).header("retry-after", delay), 5),
            Answer::Unavailable(delay) => (response.status(503).header("retry-after", delay), 5),
            Answer::Hang => return client.run(request, extensions).await,
        };
        sleep(ms(millis)).await;
        Ok(response.body("").unwrap().into())
    }
}

/// With it, the real client reaches its real timeout and opens no socket.
struct SilentResolver;

impl dns::Resolve for SilentResolver {
    fn resolve(&self, _: dns::Name) -> dns::Resolving {
        Box::pin(std::future::pending())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Status(u16),
    TimedOut,
    Rejected,
}

pub struct Record {
    /// The second at which each call started, and how it ended.
    pub calls: Vec<(f64, End)>,
    /// The second of each request that the service got.
    pub requests: Vec<f64>,
}

/// A client with `layer_count` nested middlewares that share `retry`, and the service behind them.
pub fn connect(
    (retry, client): (Retry<http::Error>, reqwest::ClientBuilder),
    seed: u64,
    layer_count: usize,
    behavior: impl FnMut(f64, f64) -> Answer + Send + 'static,
) -> (ClientWithMiddleware, Arc<Service>) {
    let (start, random) = (Instant::now(), fastrand::Rng::with_seed(seed).into());
    let service = Arc::new(Service {
        behavior: Mutex::new(Box::new(behavior)),
        start,
        random,
        requests: Log::new(),
    });
    // A hang is a server that has accepted the connection, so only the whole timeout applies.
    let client = client.connect_timeout(secs(9999)).dns_resolver(SilentResolver).build().unwrap();
    let client = (0..layer_count).fold(ClientBuilder::new(client), |client, _| {
        client.with(http::Middleware::new(retry.clone()))
    });
    (client.with_arc(service.clone()).build(), service)
}

/// Makes a call at each of the seconds in `starts`.
pub async fn simulate(seed: u64, mut starts: Vec<f64>, behavior: Behavior) -> Record {
    let (start, (client, service)) = (Instant::now(), connect(readme(seed), seed, 1, behavior));
    let mut calls = JoinSet::new();
    starts.sort_by(f64::total_cmp);
    for second in starts {
        sleep_until(start + Duration::from_secs_f64(second)).await;
        calls.spawn(call(client.clone(), second));
    }
    Record { calls: calls.join_all().await, requests: service.requests.take() }
}

pub async fn call(client: ClientWithMiddleware, second: f64) -> (f64, End) {
    let end = match client.get("http://service.invalid/").send().await {
        Ok(response) => End::Status(response.status().as_u16()),
        Err(error) if error.is_timeout() => End::TimedOut,
        Err(reqwest_middleware::Error::Middleware(error)) if error.is::<CircuitOpen>() => {
            End::Rejected
        }
        Err(other) => panic!("{other}"),
    };
    (second, end)
}
