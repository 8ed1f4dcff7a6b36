//! Sends a batch of prompts to a rate-limited server on loopback, with and without a throttle.

#[path = "support/flaky_server.rs"]
mod flaky_server;

use axum::{Router, http::StatusCode};
use flaky_server::FlakyServer;
use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use retry_core::{Jitter, Policy, Retry, Throttle, http, retry};
use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

const PROMPT_COUNT: u64 = 600;
const CONCURRENCY: usize = 64;

/// The prompt is a POST, which is repeated after a 429 because the server has not processed it.
#[retry(with = retry)]
async fn complete(
    client: &reqwest::Client,
    retry: &Retry<http::Error>,
    url: &str,
    prompt: u64,
) -> Result<String, http::Error> {
    Ok(http::send(client.post(url).body(format!("prompt {prompt}"))).await?.text().await?)
}

async fn run_batch(title: &str, retry: Retry<http::Error>) -> anyhow::Result<()> {
    let ((server, bucket), start) = (start_server(), Instant::now());
    let client = reqwest::Client::builder().no_proxy().build()?;
    let bar = ProgressBar::new(PROMPT_COUNT);
    let results: Vec<_> = stream::iter(0..PROMPT_COUNT)
        .map(|prompt| complete(&client, &retry, &server.url, prompt))
        .buffer_unordered(CONCURRENCY)
        .inspect(|_| bar.inc(1))
        .collect()
        .await;
    bar.finish_and_clear();
    let failed_count = results.iter().filter(|result| result.is_err()).count();
    let rejected_count = bucket.lock().unwrap().rejected_count;
    println!(
        "{title}: {failed_count} calls failed, {rejected_count} requests were rejected, {:.1?}",
        start.elapsed()
    );
    Ok(())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let retry =
        Retry::http(Policy::new().base_delay(Duration::from_millis(500)).jitter(Jitter::Equal));
    println!(
        "{PROMPT_COUNT} prompts, {CONCURRENCY} at a time. The server allows {RATE} a second, and does not say so."
    );
    run_batch("backoff alone", retry.clone()).await?;
    run_batch("with a throttle", retry.throttle(Throttle::adaptive())).await
}

/// The server's limit, and the size of its token bucket.
const RATE: f64 = 60.0;

struct Bucket {
    tokens: f64,
    updated: Instant,
    rejected_count: u32,
}

impl Bucket {
    fn try_accept(&mut self) -> bool {
        let elapsed = std::mem::replace(&mut self.updated, Instant::now()).elapsed();
        self.tokens = RATE.min(self.tokens + elapsed.as_secs_f64() * RATE);
        let is_accepted = self.tokens >= 1.0;
        self.tokens -= f64::from(is_accepted);
        self.rejected_count += u32::from(!is_accepted);
        is_accepted
    }
}

fn start_server() -> (FlakyServer, Arc<Mutex<Bucket>>) {
    let bucket =
        Arc::new(Mutex::new(Bucket { tokens: RATE, updated: Instant::now(), rejected_count: 0 }));
    let shared = bucket.clone();
    let respond = async move |prompt: String| {
        if !shared.lock().unwrap().try_accept() {
            return Err(StatusCode::TOO_MANY_REQUESTS);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
        Ok(format!("the answer to {prompt}"))
    };
    (FlakyServer::serving(Router::new().fallback(respond)), bucket)
}
