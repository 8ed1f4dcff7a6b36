#![allow(dead_code, reason = "each test file uses its own share")]

#[path = "../../../../examples/support/flaky_server.rs"]
pub mod flaky_server;
pub mod nginx;

use retry_core::{CircuitBreaker, CircuitState, Policy, Retry, http};
use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::SeqCst},
    },
    time::Duration,
};
use tokio::net::{TcpListener, TcpStream};

#[allow(deprecated, reason = "ring builds quickly, and these tests keep no secrets")]
pub fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// A client that trusts no certificate.
pub fn client() -> reqwest::ClientBuilder {
    _ = crypto().install_default();
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}

/// Hands each connection to `handle`, and returns the address.
pub async fn listen<F>(handle: impl Fn(TcpStream) -> F + Send + 'static) -> String
where
    F: Future<Output: Send> + Send + 'static,
{
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((connection, _)) = listener.accept().await {
            tokio::spawn(handle(connection));
        }
    });
    address
}

/// `Retry::http` with no delays, and what it did.
pub struct ObservedRetry {
    pub retry: Retry<http::Error>,
    retries: Arc<AtomicU32>,
    breaker: Arc<CircuitBreaker>,
}

impl ObservedRetry {
    /// Its breaker opens after `failures`.
    pub fn new(failures: u32) -> Self {
        let (retries, breaker) =
            (Arc::<AtomicU32>::default(), Arc::new(CircuitBreaker::new(failures, Duration::MAX)));
        let counted = retries.clone();
        let retry = Retry::http(Policy::new().base_delay(Duration::ZERO))
            .breaker(breaker.clone())
            .on_retry(move |_| _ = counted.fetch_add(1, SeqCst));
        Self { retry, retries, breaker }
    }

    pub fn retries(&self) -> u32 {
        self.retries.load(SeqCst)
    }

    pub fn is_closed(&self) -> bool {
        self.breaker.state() == CircuitState::Closed
    }
}
