//! The `tracing` feature, and `#[instrument]` beside `#[retry]`.

use crate::common::*;
use crate::flaky_server::{FlakyServer, Reply};
use async_trait::async_trait;
use std::{cell::RefCell, io, sync::Once};
use tracing::instrument;

thread_local! {
    static LOG: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

struct ThreadLog;

impl io::Write for ThreadLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A subscriber may read the breaker whose change it is logging.
        BREAKER.state();
        LOG.with_borrow_mut(|log| log.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

static BREAKER: CircuitBreaker = CircuitBreaker::new(1, Duration::ZERO);

/// What this thread has logged since the last call. One global subscriber avoids races in
/// tracing's cache of which events are enabled.
fn logged() -> Vec<String> {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        tracing_subscriber::fmt()
            .with_max_level(tracing::Level::TRACE)
            .without_time()
            .with_writer(|| ThreadLog)
            .init()
    });
    String::from_utf8(LOG.take()).unwrap().lines().map(|line| line.trim().to_owned()).collect()
}

#[sync_and_async]
async fn events_hold_names_and_numbers_but_no_secrets(clock: &FakeClock) {
    #[retry(breaker = breaker, name = "login")]
    async fn login(password: &str, breaker: &CircuitBreaker) -> io::Result<()> {
        if password == "right" {
            Ok(())
        } else {
            Err(io::Error::other(format!("bad password {password}")))
        }
    }
    logged();
    let breaker = CircuitBreaker::new(2, secs(9));
    login("hunter2", &breaker).await.unwrap_err();
    clock.advance(secs(9));
    login("right", &breaker).await.unwrap();
    assert_eq!(
        logged(),
        [
            r#"INFO retry_core: retrying function="login" attempt=1 wait=1s class=Server"#,
            r#"WARN retry_core: circuit breaker changed state function="login" state=Open"#,
            r#"WARN retry_core: giving up function="login" attempt=2 reason=CircuitOpen class=Server"#,
            r#"WARN retry_core: circuit breaker changed state function="login" state=HalfOpen"#,
            r#"WARN retry_core: circuit breaker changed state function="login" state=Closed"#,
        ]
    );
}

#[sync_and_async]
async fn a_success_after_a_retry_is_a_recovery(_: &FakeClock) {
    #[retry(name = "fetch")]
    async fn fetch(calls: &Calls) -> Result<u32, u32> {
        calls.fail(2)
    }
    let (calls, _) = (Calls::new(), logged());
    assert_eq!([fetch(&calls).await, fetch(&calls).await], [Ok(3), Ok(4)]);
    assert_eq!(logged()[2..], [r#"INFO retry_core: recovered function="fetch" attempt=3"#]);
}

#[test]
fn a_subscriber_may_read_the_breaker() {
    #[retry(max_retries = 0, breaker = BREAKER)]
    fn fail() -> Result<(), Fault> {
        Err(Fault::Busy)
    }
    logged();
    assert_eq!((fail(), logged().len()), (Err(Fault::Busy), 2));
}

/// Whether each event since the last call lay in a span that starts with `span`.
fn events_within(span: &str) -> Vec<bool> {
    logged().iter().map(|line| line.starts_with(&format!("INFO {span}"))).collect()
}

#[sync_and_async]
async fn instrument_below_spans_the_call_and_above_spans_each_attempt(_: &FakeClock) {
    struct Client(Vec<String>);
    impl Client {
        #[retry]
        #[instrument(skip(self))]
        async fn call(&mut self, text: String) -> Option<()> {
            tracing::info!("run");
            self.0.push(text);
            (self.0.len() == 2).then_some(())
        }

        #[instrument(skip(self))]
        #[retry]
        async fn attempt(&mut self, text: String) -> Option<()> {
            tracing::info!("run");
            self.0.push(text);
            (self.0.len() == 2).then_some(())
        }
    }
    logged();
    assert_eq!(Client(Vec::new()).call("hi".into()).await, Some(()));
    assert_eq!(events_within("call{text=\"hi\"}"), [true; 4]);
    assert_eq!(Client(Vec::new()).attempt("hi".into()).await, Some(()));
    assert_eq!(events_within("attempt{text=\"hi\"}"), [true, false, true, false]);
}

#[tokio::test(start_paused = true)]
async fn instrument_with_async_trait() {
    #[async_trait]
    trait Chat {
        async fn call(&mut self, text: String) -> Option<()>;
        async fn attempt(&mut self, text: String) -> Option<()>;
    }
    #[async_trait]
    impl Chat for Vec<String> {
        #[retry(until = |()| self.len() == 2)]
        #[instrument(skip(self))]
        async fn call(&mut self, text: String) -> Option<()> {
            tracing::info!("run");
            self.push(text);
            Some(())
        }

        #[instrument(skip(self))]
        #[retry(until = |()| self.len() == 2)]
        async fn attempt(&mut self, text: String) -> Option<()> {
            tracing::info!("run");
            self.push(text);
            Some(())
        }
    }
    logged();
    assert_eq!(Vec::new().call("hi".into()).await, Some(()));
    assert_eq!(events_within("call"), [true; 4]);
    assert_eq!(Vec::new().attempt("hi".into()).await, Some(()));
    assert_eq!(events_within("attempt"), [true, false, true, false]);
}

fn get_own_lines() -> Vec<String> {
    logged().into_iter().filter(|line| line.contains(" retry_core: ")).collect()
}

/// It fails every lookup, so that no query leaves the process.
struct FailingResolver;

impl reqwest::dns::Resolve for FailingResolver {
    fn resolve(&self, _: reqwest::dns::Name) -> reqwest::dns::Resolving {
        Box::pin(async { Err("no such host".into()) })
    }
}

#[tokio::test]
async fn each_http_failure_names_its_cause_as_the_manual_shows() {
    let server = FlakyServer::start([
        Reply::Status(503),
        Reply::Hang,
        Reply::Status(429),
        Reply::Status(404),
    ]);
    let client = reqwest::Client::builder()
        .no_proxy()
        .dns_resolver(FailingResolver)
        .timeout(ms(500))
        .build()
        .unwrap();
    let retry = Retry::http(Policy::new().max_retries(2)).name("users");
    let client =
        reqwest_middleware::ClientBuilder::new(client).with(http::Middleware::new(retry)).build();
    logged();
    for url in [&server.url, &server.url, "http://users.invalid"] {
        _ = FakeClock::new().run_async(client.get(url).send()).await;
    }
    let lines = get_own_lines().join("\n").replace(&server.url, "http://127.0.0.1:8080");
    let expected = r#"INFO retry_core: retrying function="users" attempt=1 wait=1s class=Server status=503 origin="http://127.0.0.1:8080"
INFO retry_core: retrying function="users" attempt=2 wait=2.1s class=Server kind=RequestTimeout origin="http://127.0.0.1:8080"
WARN retry_core: giving up function="users" attempt=3 reason=Exhausted class=RateLimited status=429 origin="http://127.0.0.1:8080"
DEBUG retry_core: giving up function="users" attempt=1 reason=NotRetryable class=Client status=404 origin="http://127.0.0.1:8080"
INFO retry_core: retrying function="users" attempt=1 wait=1s class=Server kind=DnsFailed origin="http://users.invalid"
"#;
    assert!(lines.starts_with(expected), "{lines}");
    assert!(include_str!("../../docs/telemetry.md").contains(expected));
}

#[tokio::test]
async fn no_event_shows_a_secret_unless_errors_are_logged() {
    use {
        futures_util::StreamExt,
        tower::{Layer, ServiceExt},
    };
    let replies = [Reply::Full(503, &[("x-key", "secret")], "secret\nbody"), Reply::Close];
    let server = FlakyServer::start(Vec::from_iter(replies.into_iter().cycle().take(99)));
    let url = format!("{}/secret?key=secret#secret", server.url.replace("//", "//secret:secret@"));
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let create_request = || client.get(&url).header("x-key", "secret");
    for logs_errors in [false, true] {
        let retry = Retry::http(Policy::constant(ms(0)).max_retries(1)).name("users");
        let retry = if logs_errors { retry.log_errors() } else { retry };
        let converted: Retry<anyhow::Error> = retry.for_error(anyhow::Error::downcast_ref);
        let middleware = reqwest_middleware::ClientBuilder::new(client.clone())
            .with(http::Middleware::new(retry.clone()));
        let hyper =
            hyper_util::client::legacy::Client::builder(hyper_util::rt::TokioExecutor::new());
        logged();
        _ = retry.run_async(|| http::send(create_request())).await;
        _ = converted.run_async(|| async { Ok(http::send(create_request()).await?) }).await;
        _ = http::download(&retry, create_request()).await;
        _ = http::event_source(&retry, create_request()).next().await;
        _ = middleware.build().execute(create_request().build().unwrap()).await;
        let request = ::http::Request::get(&url).body(String::new()).unwrap();
        _ = http::Layer::new(retry).layer(hyper.build_http()).oneshot(request).await;
        let lines = get_own_lines();
        assert_eq!(lines.len(), 12, "{lines:#?}");
        for line in lines {
            assert!(
                line.contains(&format!("origin=\"{}\"", server.url))
                    && line.contains("secret") == logs_errors,
                "{line}"
            );
        }
    }
}

#[test]
fn error_text_with_line_breaks_stays_on_one_line() {
    let retry = Retry::new(Policy::new().max_retries(0)).name("db").log_errors();
    logged();
    _ = retry.run(|| Err::<(), _>("one\r\nWARN two\u{1b}[0m\u{2028}"));
    let expected = r#"WARN retry_core: giving up function="db" attempt=1 reason=Exhausted class=Server error="one\r\nWARN two\u{1b}[0m\u{2028}""#;
    assert_eq!(logged(), [expected]);
}

#[tokio::test]
async fn an_http_error_tells_its_request() {
    let server = FlakyServer::start([Reply::Status(503)]);
    let request = reqwest::Client::builder()
        .no_proxy()
        .build()
        .unwrap()
        .put(format!("{}/a?key=secret", server.url));
    let error = http::send(request).await.unwrap_err();
    assert_eq!(
        (error.method(), error.url()),
        (Some(&::http::Method::PUT), Some(&*format!("{}/a", server.url)))
    );
}

#[test]
fn only_a_first_attempt_that_is_not_retryable_logs_at_debug() {
    let retry = Retry::default().when(Fault::is_transient);
    let get_level = || get_own_lines().pop().unwrap().split(' ').next().unwrap().to_owned();
    for (faults, level) in [(&[Fault::Fatal][..], "DEBUG"), (&[Fault::Busy, Fault::Fatal], "WARN")]
    {
        let script = Script::new(faults);
        _ = FakeClock::new().run(|| retry.run(|| script.play()));
        assert_eq!(get_level(), level);
    }
    let mut call = retry.start().unwrap();
    call.succeeded();
    assert!(call.failed(&Fault::Fatal).is_err() && get_level() == "WARN");
}

#[test]
fn a_breaker_beside_with_reports_under_the_name_of_the_call() {
    let (retry, breaker) = (Retry::default(), CircuitBreaker::new(1, secs(0)));
    assert!(try_once(&breaker, false).is_err());
    logged();
    _ = retrying!(with = retry, breaker = breaker, name = "db", || Ok::<_, Fault>(()));
    let lines = logged();
    assert!(
        lines.len() == 2 && lines.iter().all(|line| line.contains(r#"function="db""#)),
        "{lines:?}"
    );
}
