//! Takes the client in `client.rs` through transient errors, a spent quota and a stream, on loopback.

mod client;
#[path = "../support/flaky_server.rs"]
mod flaky_server;

use client::{Client, Config};
use flaky_server::{FlakyServer, Reply};
use std::time::Duration;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let server = FlakyServer::start([
        Reply::Full(429, &[("retry-after", "1")], "slow down"),
        Reply::Full(529, &[], "overloaded"),
        Reply::Slow(Duration::from_millis(1500)),
        Reply::Full(429, &[], r#"{"error": "insufficient_quota"}"#),
        Reply::Status(503),
    ]);
    // Without a timeout of its own, a connect that hangs would use up that of the whole request.
    let http =
        reqwest::Client::builder().connect_timeout(Duration::from_secs(5)).no_proxy().build()?;
    let client = Client::new(http, &server.url, Config::load(include_str!("client.toml"))?);

    for _ in 0..2 {
        match client.complete("Say hello.").await {
            Ok(text) => println!("=> {text}"),
            Err(error) => println!("=> error: {error}"),
        }
    }
    let mut stream = client.stream("Say hello.").await?;
    while let Some(part) = stream.chunk().await? {
        println!("=> streamed: {}", String::from_utf8_lossy(&part));
    }
    println!("{} requests", server.requests().len());
    Ok(())
}
