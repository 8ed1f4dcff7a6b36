//! The example's client against a real server on loopback.

#[path = "../../examples/llm_client/client.rs"]
mod client;

use crate::common::*;
use crate::flaky_server::{FlakyServer, Reply};
use client::Client;

const CONFIG: &str = include_str!("../../examples/llm_client/client.toml");

fn client(server: &FlakyServer) -> Client {
    let config = client::Config::load(CONFIG).unwrap();
    Client::new(reqwest::Client::builder().no_proxy().build().unwrap(), &server.url, config)
}

#[test]
fn the_configuration_of_the_first_release_loads() {
    let text = "timeout_ms = 1_000\n\n[retry]\nmax_attempts = 5\nbase_delay_ms = 100\n\
                jitter = \"full\"\nmax_elapsed_ms = 60_000\n";
    assert!(toml::from_str::<client::Config>(text).is_ok());
}

#[tokio::test]
async fn it_retries_what_the_vendors_do_and_sends_no_key() {
    for status in [408, 409, 429, 500, 501, 503, 529] {
        let server = FlakyServer::start([Reply::Status(status)]);
        assert_eq!(
            FakeClock::new().run_async(client(&server).complete("hi")).await.unwrap(),
            "Hello."
        );
        let has_key = server
            .requests()
            .into_iter()
            .map(|request| request.headers.contains_key("idempotency-key"));
        assert!(has_key.eq([false; 2]));
    }
}

#[tokio::test]
async fn a_timeout_is_not_repeated() {
    let server = FlakyServer::start([Reply::Hang]);
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let client = Client::new(http, &server.url, toml::from_str("timeout_ms = 1000").unwrap());
    assert!(client.complete("hi").await.unwrap_err().is_timeout());
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn these_are_sent_once() {
    let cases = [
        (Reply::Slow(ms(1500)), "Hello."),
        (
            Reply::Full(429, &[], r#"{"code": "insufficient_quota", "message": "Top up."}"#),
            "Top up.",
        ),
        (
            Reply::Full(429, &[], r#"{"details": {"error_code": "enforced_spend_limit_reached"}}"#),
            "spend_limit",
        ),
        (Reply::Full(429, &[], r#"{"code": "credit_balance_exhausted"}"#), "credit"),
        (Reply::Close, "the connection failed"),
        (Reply::CutShort, "the connection failed"),
        (Reply::Full(500, &[("x-should-retry", "false")], ""), "500 Internal Server Error"),
        (Reply::Full(200, &[], "<html>"), "could not be decoded"),
    ];
    for (reply, expected) in cases {
        let server = FlakyServer::start([reply]);
        let text = client(&server).complete("hi").await.unwrap_or_else(|error| error.to_string());
        assert!(text.contains(expected), "{text}");
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn only_the_opening_of_a_stream_is_retried() {
    let server = FlakyServer::start([Reply::Status(503), Reply::CutShort]);
    let mut stream = FakeClock::new().run_async(client(&server).stream("hi")).await.unwrap();
    assert_eq!(stream.chunk().await.unwrap().unwrap(), r#"{"text": "Hel"#);
    assert!(stream.chunk().await.is_err());
    assert_eq!(server.requests().len(), 2);
}

#[tokio::test]
async fn an_outage_opens_the_breaker_until_a_probe_succeeds() {
    let (server, clock) = (FlakyServer::start(vec![Reply::Status(503); 10]), FakeClock::new());
    let client = client(&server);
    for (is_rejected, requests) in [(false, 5), (false, 10), (true, 10)] {
        let error = clock.run_async(client.complete("hi")).await.unwrap_err();
        assert_eq!((error.is_circuit_open(), server.requests().len()), (is_rejected, requests));
    }
    clock.advance(secs(30));
    assert_eq!(clock.run_async(client.complete("hi")).await.unwrap(), "Hello.");
}

/// A process cannot safely change its own environment, so this test runs again in a child.
#[test]
fn an_environment_variable_overrides_any_key() {
    let overrides = [
        ("TIMEOUT_MS", "600_000", "7"),
        ("RETRY__MAX_ATTEMPTS", "5\n", "9\n"),
        ("RETRY__BASE_DELAY", "500 ms", "2 s"),
        ("RETRY__JITTER", "equal", "Full"),
        ("BREAKER__FAILURE_RATE", "0.5", "0.75"),
        ("BREAKER__COOLDOWN", "30s", "1m 30s"),
        ("BUDGET__REFILL", "0.1", "1"),
        ("THROTTLE__PER_MINUTE", "3000", "90"),
    ];
    if std::env::var_os("LLM_CLIENT_TIMEOUT_MS").is_some() {
        let edited = overrides
            .iter()
            .fold(CONFIG.to_owned(), |text, (_, old, new)| text.replacen(old, new, 1));
        let expected = format!("{:?}", toml::from_str::<client::Config>(&edited).unwrap());
        return assert_eq!(format!("{:?}", client::Config::load(CONFIG).unwrap()), expected);
    }
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.envs(overrides.map(|(key, _, value)| (format!("LLM_CLIENT_{key}"), value.trim())));
    let output = child.arg("an_environment_variable_overrides_any_key").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.contains("ok. 1 passed"), "{text}");
}
