//! A client for an LLM-style API. This is the file to copy.

use figment::{
    Figment,
    providers::{Env, Format, Toml},
};
use reqwest::{RequestBuilder, Response};
use retry_core::{CircuitBreaker, Policy, Retry, RetryBudget, Throttle, http, retry};
use serde::Deserialize;
use std::time::Duration;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    timeout_ms: u64,
    #[serde(default)]
    retry: Policy,
    breaker: Option<CircuitBreaker>,
    budget: Option<RetryBudget>,
    #[serde(default)]
    throttle: Throttle,
}

impl Config {
    /// A variable such as `LLM_CLIENT_RETRY__BASE_DELAY=2s` overrides the key `base_delay` of `[retry]`.
    pub fn load(toml: &str) -> anyhow::Result<Self> {
        Ok(Figment::from(Toml::string(toml))
            .merge(Env::prefixed("LLM_CLIENT_").split("__"))
            .extract()?)
    }
}

pub struct Client {
    http: reqwest::Client,
    url: String,
    timeout: Duration,
    retry: Retry<http::Error>,
}

#[derive(Deserialize)]
struct Completion {
    text: String,
}

impl Client {
    pub fn new(http: reqwest::Client, url: &str, config: Config) -> Self {
        let mut retry = Retry::http(config.retry)
            .or_when(is_retried_by_the_vendors)
            .when(|error| !is_quota_spent(error))
            .throttle(config.throttle)
            .on_retry(|event| event.error().iter().for_each(|error| eprintln!("{event}: {error}")));
        if let Some(breaker) = config.breaker {
            retry = retry.breaker(breaker);
        }
        if let Some(budget) = config.budget {
            retry = retry.budget(budget);
        }
        let (url, timeout) =
            (format!("{url}/v1/complete"), Duration::from_millis(config.timeout_ms));
        Self { http, url, timeout, retry }
    }

    #[retry(with = self.retry)]
    pub async fn complete(&self, prompt: &str) -> Result<String, http::Error> {
        Ok(http::send(self.request(prompt, false)).await?.json::<Completion>().await?.text)
    }

    /// Only the opening is retried. Once the caller has seen a part, only it can start again.
    #[retry(with = self.retry)]
    pub async fn stream(&self, prompt: &str) -> Result<Response, http::Error> {
        http::open(self.request(prompt, true)).await
    }

    fn request(&self, prompt: &str, stream: bool) -> RequestBuilder {
        let body = serde_json::json!({ "prompt": prompt, "stream": stream });
        self.http.post(&self.url).timeout(self.timeout).json(&body)
    }
}

/// The statuses that the SDKs of OpenAI and Anthropic retry. They send no idempotency key, and the
/// server may have done the work before it failed, so such a repeat can be billed. A timeout or a
/// lost connection is not repeated, because there the completion is most likely still running.
fn is_retried_by_the_vendors(error: &http::Error) -> bool {
    let advice = error.headers().and_then(|headers| headers.get("x-should-retry"));
    let is_listed =
        error.status().is_some_and(|status| matches!(status.as_u16(), 408 | 409 | 429 | 500..));
    is_listed && advice.is_none_or(|advice| advice != "false")
}

/// A spent quota comes as a 429 too, but waiting does not refill it.
fn is_quota_spent(error: &http::Error) -> bool {
    const OPENAI: [&str; 4] = [
        "insufficient_quota",
        "credit_balance_exhausted",
        "spend_limit_exceeded",
        "usage_limit_exceeded",
    ];
    const ANTHROPIC: &str = "enforced_spend_limit_reached";
    let body = String::from_utf8_lossy(error.body());
    OPENAI.iter().any(|code| body.contains(code)) || body.contains(ANTHROPIC)
}
