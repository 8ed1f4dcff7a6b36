//! The call that every benchmark wraps, and the async wrappers that several of them share. Each
//! wrapper makes up to three retries, with a delay that starts at 1 s and doubles.
//!
//! There are two shapes of caller. In the first the error is a word, and a future is polled where
//! it was made. In the second, under the feature `opaque`, the error is a byte, a future is hidden
//! from the optimizer and polled inside a tokio runtime, and the plain async row has full jitter.

use backon::{ExponentialBuilder, Retryable};
use retry_core::retry;
use std::{
    cell::Cell,
    hint::black_box,
    pin::pin,
    task::{Context, Poll, Waker},
    time::Duration,
};

pub type Reply = Result<u64, Fault>;

#[derive(Debug, PartialEq)]
pub struct Fault(pub Code);

#[cfg(not(feature = "opaque"))]
type Code = u64;
#[cfg(feature = "opaque")]
type Code = u8;

pub const IS_OPAQUE: bool = cfg!(feature = "opaque");

pub fn is_transient(fault: &Fault) -> bool {
    fault.0 < 9
}

/// The least executor: these futures are never pending.
pub fn finish(call: impl Future<Output = Reply>) -> Reply {
    let call = pin!(call);
    match if IS_OPAQUE { black_box(call) } else { call }
        .poll(&mut Context::from_waker(Waker::noop()))
    {
        Poll::Ready(reply) => reply,
        Poll::Pending => unreachable!(),
    }
}

impl From<retry_core::TimedOut> for Fault {
    fn from(_: retry_core::TimedOut) -> Self {
        Self(0)
    }
}

impl From<retry_core::CircuitOpen> for Fault {
    fn from(_: retry_core::CircuitOpen) -> Self {
        Self(0)
    }
}

/// Fails a number of times, succeeds once, and starts over.
pub struct Service {
    failures: u64,
    failed: Cell<u64>,
}

impl Service {
    pub fn failing(failures: u64) -> Self {
        Self { failures, failed: Cell::new(0) }
    }

    #[inline(never)]
    pub fn call(&self) -> Reply {
        let failed = black_box(self).failed.get();
        if failed == self.failures {
            self.failed.set(0);
            return Ok(failed);
        }
        self.failed.set(failed + 1);
        Err(Fault(failed as Code))
    }

    pub async fn call_async(&self) -> Reply {
        self.call()
    }
}

pub async fn bare(service: &Service) -> Reply {
    service.call_async().await
}

#[cfg_attr(not(feature = "opaque"), retry(max_retries = 3, base_delay_ms = 1000))]
#[cfg_attr(feature = "opaque", retry(jitter = full, base_delay_ms = 100))]
pub async fn ours(service: &Service) -> Reply {
    service.call_async().await
}

pub async fn by_hand(service: &Service) -> Reply {
    let mut retries = 0;
    loop {
        // The block lets a body use `?`.
        match async { service.call_async().await }.await {
            Err(_) if retries < 3 => {}
            reply => return reply,
        }
        tokio::time::sleep(hand_backoff(retries)).await;
        retries += 1;
    }
}

#[inline]
pub fn hand_backoff(retries: u32) -> Duration {
    Duration::from_millis((1000 << retries).min(30_000))
}

pub async fn backon(service: &Service) -> Reply {
    (|| service.call_async()).retry(ExponentialBuilder::default()).await
}

#[backon_macros::backon]
pub async fn backon_macros(service: &Service) -> Reply {
    service.call_async().await
}

pub async fn tokio_retry(service: &Service) -> Reply {
    let delays = tokio_retry::strategy::ExponentialBackoff::from_millis(2).factor(500).take(3);
    tokio_retry::Retry::start(delays, || service.call_async()).await
}

use retry_if::ExponentialBackoffConfig;

const RETRY_IF: ExponentialBackoffConfig = ExponentialBackoffConfig {
    max_retries: 3,
    t_wait: Duration::from_secs(1),
    backoff: 2.0,
    t_wait_max: None,
    backoff_max: None,
};

fn is_err(reply: &Reply) -> bool {
    reply.is_err()
}

#[retry_if::retry(RETRY_IF, is_err)]
pub async fn retry_if(service: &Service) -> Reply {
    service.call_async().await
}

/// Calls `$each!(name, function)` for the bare call and then for each wrapper.
macro_rules! each_async_subject {
    ($each:ident) => {{
        use $crate::subjects::*;
        [
            $each!("bare", bare),
            $each!("`#[retry]`", ours),
            $each!("hand loop", by_hand),
            $each!("backon", backon),
            $each!("backon-macros", backon_macros),
            $each!("retry-if", retry_if),
            $each!("tokio-retry", tokio_retry),
        ]
    }};
}
pub(crate) use each_async_subject;
