//! Uses the timer, the clock and randomness on `wasm32-unknown-unknown`. `run.js` checks the trace.

use retry_core::{CircuitBreaker, Jitter, Policy, retry, retrying, sleep_async};
use std::{
    io,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};
use wasm_bindgen::prelude::wasm_bindgen;

const COOLDOWN: Duration = Duration::from_millis(300);
static BREAKER: CircuitBreaker = CircuitBreaker::new(2, COOLDOWN);

#[retry(base_delay_ms = 20, jitter = equal, timeout_ms = timeout_ms, max_elapsed_ms = u64::MAX, breaker = BREAKER)]
async fn call(work: Duration, timeout_ms: u64) -> io::Result<&'static str> {
    sleep_async(work).await;
    Ok("answered")
}

/// A line for each step of an outage and a recovery.
#[wasm_bindgen]
pub async fn outage() -> Vec<String> {
    let mut context = Vec::new();
    let mut record_event = |reply: io::Result<&str>| {
        context.push(format!(
            "{} {:?}",
            reply.map_or_else(|error| error.to_string(), String::from),
            BREAKER.state()
        ));
    };
    record_event(call(Duration::MAX, 10).await);
    record_event(call(Duration::ZERO, 10).await);
    sleep_async(COOLDOWN + Duration::from_millis(20)).await;
    record_event(call(Duration::from_millis(10), u64::MAX).await);
    context
}

/// An unseeded wait, in seconds.
#[wasm_bindgen]
pub fn random_wait() -> Option<f64> {
    Some(Policy::new().jitter(Jitter::Full).delays().next()?.as_secs_f64())
}

/// The seconds until an HTTP date.
#[wasm_bindgen]
pub fn seconds_until(date: &str) -> Option<f64> {
    let headers = [(http::header::RETRY_AFTER, date.parse().ok()?)].into_iter().collect();
    Some(retry_core::http::retry_after(&headers)?.as_secs_f64())
}

/// It would panic if this crate turned on tokio's timer.
#[wasm_bindgen]
pub fn own_runtime() -> Option<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
    Some(runtime.block_on(async { 7 }))
}

static IS_READY: AtomicBool = AtomicBool::new(false);

#[wasm_bindgen]
pub fn make_ready() {
    IS_READY.store(true, Relaxed);
}

/// Whether a timer got to call `make_ready` between waits of zero.
#[wasm_bindgen]
pub async fn poll_without_pause() -> bool {
    let poll = retrying!(base_delay_ms = 0, max_retries = 5000, async || IS_READY
        .load(Relaxed)
        .then_some(()));
    poll.await.is_some()
}
