//! The expansion is clean under strict lints. `ui/function/user_warnings_survive.rs` shows the converse.

#![forbid(
    unused_mut,
    unreachable_code,
    unsafe_code,
    unused_braces,
    unused_parens,
    unused_variables
)]
#![deny(warnings, unused_qualifications, unused_results, let_underscore_drop, unreachable_pub)]
#![deny(
    clippy::pedantic,
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::allow_attributes
)]

use retry_core::{CircuitBreaker, Policy, Retry, RetryBudget, retry, retrying, testing::FakeClock};
use std::{io, pin::Pin, time::Duration};
use test_macro::sync_and_async;

static BREAKER: CircuitBreaker = CircuitBreaker::new(9, Duration::ZERO);
static BUDGET: RetryBudget = RetryBudget::new(9, 0.1);

#[derive(Clone, Default)]
struct Client {
    policy: Policy,
    log: Vec<String>,
}

#[sync_and_async]
async fn patterns_that_the_stream_check_copies(_: &FakeClock) {
    enum Target {
        Local(Client),
        Remote(Client),
    }
    #[retry]
    async fn count(targets: &mut Vec<Target>, extra: Option<Client>) -> Option<usize> {
        let mut total = 0;
        for target in &mut *targets {
            let (Target::Local(client) | Target::Remote(client)) = target;
            let Client { log, policy } = client;
            *policy = policy.max_retries(1);
            total += log.len();
        }
        targets.clear();
        let mut extra = extra?;
        extra.log.push(String::new());
        Some(total + extra.log.len())
    }
    let mut targets = vec![Target::Local(Client::default()), Target::Remote(Client::default())];
    assert_eq!(count(&mut targets, Some(Client::default())).await, Some(1));
}

#[sync_and_async]
async fn arguments_of_every_kind(_: &FakeClock) {
    #[retry]
    async fn one_line() -> Option<u8> {
        Some(1)
    }
    #[retry]
    async fn diverges() -> Option<u8> {
        std::process::abort()
    }
    #[retry(max_retries = 1 + 1, multiplier = 2, jitter = full, seed = 1, keep(kept), attempt = attempt)]
    async fn bindings(
        moved: String,
        mut changed: Vec<String>,
        mut kept: u32,
        unique: &mut u32,
        pinned: Pin<&mut u32>,
        parts: Client,
    ) -> Option<usize> {
        const ONE: u32 = 1;
        changed.push(moved);
        changed.extend(parts.log);
        kept += attempt.number();
        *unique += kept;
        *pinned.get_mut() += ONE;
        Some(changed.len())
    }
    #[retry(on_retry = |_| retries += 1)]
    async fn assigned_by_a_hook(
        mut retries: usize,
        pair: (usize, String),
        path: impl AsRef<std::path::Path>,
        name: impl Into<String>,
    ) -> Option<usize> {
        let is_missing = std::fs::metadata(path).is_err() && name.into().is_empty();
        (is_missing && retries == 2).then_some(retries + pair.0)
    }
    let (mut unique, mut pinned) = (0, 0);
    let length = bindings(
        String::new(),
        Vec::new(),
        0,
        &mut unique,
        Pin::new(&mut pinned),
        Client::default(),
    )
    .await;
    assert_eq!((one_line().await, length), (Some(1), Some(1)));
    assert_eq!(assigned_by_a_hook(0, (1, String::new()), "", "").await, Some(3));
    let _ = diverges;
}

#[sync_and_async]
async fn shared_configurations_and_expressions(_: &FakeClock) {
    trait Key {}
    impl Key for u8 {}
    #[retry(with = retry, last_error = last, or_else = |error, _| Err(error), keep(kept), name = "all")]
    async fn all(
        retry: &Retry<io::Error>,
        client: Client,
        key: impl Key + Clone,
        mut kept: std::ops::Range<u8>,
        maybe: Option<&mut u8>,
    ) -> io::Result<usize> {
        let copy = client.clone();
        kept.start += u8::from(last.is_some() || maybe.is_some());
        let _moved = (key, copy);
        Ok(client.log.into_boxed_slice().len() + kept.map(usize::from).len())
    }
    let (retry, text) = (Retry::default(), String::new());
    let length = all(&retry, Client::default(), 0, 0..2, None).await;
    let bytes =
        retrying!(with = retry, clone(text), reset_after_ms = 1, async || Ok(text.into_bytes()))
            .await;
    assert_eq!((length.ok(), bytes.ok()), (Some(2), Some(Vec::new())));
}

impl Client {
    #[retry(policy = self.policy, on = error if error.kind() == io::ErrorKind::Other, when = |_| true, until = Vec::is_empty,
            retry_after = |_| None, max_elapsed_ms = 1000, breaker = BREAKER, budget = &BUDGET, sleeper = std::thread::sleep,
            on_retry = |event| self.log.push(event.to_string()), on_give_up = |_| ())]
    fn every_control(&mut self) -> io::Result<Vec<u8>> {
        self.log.clear();
        Ok(Vec::new())
    }

    #[retry(timeout_ms = 1000, breaker = BREAKER, sleeper = retry_core::sleep_async)]
    async fn consumed(mut self) -> io::Result<Self> {
        self.log.clear();
        Ok(self)
    }

    #[retry]
    fn pinned(self: Pin<&mut Self>) -> Option<String> {
        self.get_mut().log.pop()
    }

    #[retry(max_retries = retries)]
    fn future(&self, retries: u32) -> impl Future<Output = Option<usize>> + use<> {
        const LABEL: &str = "label";
        let mut before = self.log.clone();
        before.push(LABEL.into());
        let mut inside = Vec::new();
        async move {
            inside.push(before.len());
            inside.pop()
        }
    }
}

#[async_trait::async_trait]
trait Sink {
    async fn send(&mut self, text: String, batch: Vec<String>) -> Option<usize>;
}

#[async_trait::async_trait]
impl Sink for Client {
    #[retry(until = |_| self.log.len() == 1)]
    async fn send(&mut self, text: String, mut batch: Vec<String>) -> Option<usize> {
        batch.push(text);
        self.log.append(&mut batch);
        Some(self.log.len())
    }
}

#[test]
fn methods_of_every_kind() -> io::Result<()> {
    smol::block_on(call_each_method())
}

async fn call_each_method() -> io::Result<()> {
    let mut client = Client::default().consumed().await?;
    assert_eq!(client.every_control()?, [0; 0]);
    assert_eq!(client.send("text".into(), Vec::new()).await, Some(1));
    assert_eq!(client.future(1).await, Some(2));
    assert_eq!(Pin::new(&mut client).pinned(), Some("text".into()));
    Ok(())
}
