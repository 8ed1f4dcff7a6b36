//! Fetches JSON from a flaky server on loopback, printing each attempt and wait.

#[path = "support/flaky_server.rs"]
mod flaky_server;

use flaky_server::{FlakyServer, Reply};
use retry_core::{TimedOut, http, retry};

#[derive(Debug, thiserror::Error)]
enum FetchError {
    #[error(transparent)]
    Transient(http::Error),
    #[error(transparent)]
    Lasting(http::Error),
    #[error(transparent)]
    TimedOut(#[from] TimedOut),
}

impl From<http::Error> for FetchError {
    fn from(error: http::Error) -> Self {
        if error.is_retryable() { Self::Transient(error) } else { Self::Lasting(error) }
    }
}

// A timeout is an error like any other: it is retried only because `on` names it.
#[retry(
    max_attempts = 4,
    base_delay_ms = 100,
    jitter = equal,
    timeout_ms = 500,
    on = FetchError::Transient(_) | FetchError::TimedOut(_),
    retry_after = |error| match error {
        FetchError::Transient(error) => error.retry_after(),
        _ => None,
    },
    attempt = attempt,
    on_retry = |event| event.error().iter().for_each(|error| println!("{event}: {error}")),
)]
async fn fetch(client: &reqwest::Client, url: &str) -> Result<serde_json::Value, FetchError> {
    println!("attempt {}: GET {url}", attempt.number());
    Ok(http::send(client.get(url)).await?.json().await.map_err(http::Error::from)?)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let busy = Reply::Full(503, &[("retry-after", "1")], "back soon");
    let server = FlakyServer::start([busy, Reply::Hang, Reply::CutShort]);
    let client = reqwest::Client::builder().no_proxy().build()?;
    println!("{}", fetch(&client, &server.url).await?);
    Ok(())
}

#[tokio::test]
async fn it_follows_a_retry_after_and_leaves_a_permanent_error() {
    let server =
        FlakyServer::start([Reply::Full(429, &[("retry-after", "60")], ""), Reply::Status(404)]);
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let clock = retry_core::testing::FakeClock::new();
    assert!(matches!(
        clock.run_async(fetch(&client, &server.url)).await,
        Err(FetchError::Lasting(_))
    ));
    assert!(clock.sleeps().iter().any(|delay| (60..=66).contains(&delay.as_secs())));
}
