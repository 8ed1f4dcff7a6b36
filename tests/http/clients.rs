//! The HTTP rules, through each interface, against a real server on loopback.

use crate::common::*;
use crate::flaky_server::{FlakyServer, Reply, Reply::*, refusing_port};
use reqwest::{Method, header::HeaderMap};
use reqwest_middleware::{Error as Failure, Next};
use retry_core::http::{self, Error};
use std::sync::Arc;
use tower_http::timeout::TimeoutLayer;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Via {
    Async,
    Blocking,
    Middleware,
}

const INTERFACES: [Via; 3] = [Via::Async, Via::Blocking, Via::Middleware];
const SECRET: &str = "hunter2";
const LONG_TIMEOUT: Duration = secs(60);

#[derive(Debug)]
struct Call {
    via: Via,
    method: Method,
    has_key: bool,
    timeout: Duration,
}

/// Long enough to span several packets.
fn body() -> String {
    "word ".repeat(20_000)
}

fn client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

fn middleware(retry: &Retry<Error>) -> reqwest_middleware::ClientBuilder {
    reqwest_middleware::ClientBuilder::new(client()).with(http::Middleware::new(retry.clone()))
}

/// What a middleware that is a function returns.
type Passed<'a> = futures_util::future::BoxFuture<'a, Result<reqwest::Response, Failure>>;

fn create_single_retry() -> Retry<Error> {
    Retry::http(Policy::new().max_retries(1))
}

impl Call {
    fn new(via: Via, method: Method) -> Self {
        Self { via, method, has_key: false, timeout: LONG_TIMEOUT }
    }

    /// The last status, if there was one, and the delays.
    fn make(&self, retry: &Retry<Error>, url: &str) -> (Option<u16>, Vec<Duration>) {
        let (url, clock) = (format!("{url}/path?key={SECRET}"), FakeClock::new());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (status, format_error) = match self.via {
            Via::Async => {
                summary(runtime.block_on(clock.run_async(self.asynchronous(retry, &url))))
            }
            Via::Blocking => summary(clock.run(|| self.blocking(retry, &url))),
            Via::Middleware => {
                let request =
                    self.prepare(middleware(retry).build().request(self.method.clone(), &url));
                match runtime.block_on(clock.run_async(request.send())) {
                    Ok(response) => (Some(response.status().as_u16()), String::new()),
                    Err(error) => (None, format_error(&error)),
                }
            }
        };
        assert!(!format_error.contains(SECRET), "{format_error}");
        (status, clock.sleeps())
    }

    fn headers(&self) -> HeaderMap {
        let names = [Some("authorization"), self.has_key.then_some("idempotency-key")];
        names
            .into_iter()
            .flatten()
            .map(|name| (name.parse().unwrap(), SECRET.parse().unwrap()))
            .collect()
    }

    fn prepare(
        &self,
        request: reqwest_middleware::RequestBuilder,
    ) -> reqwest_middleware::RequestBuilder {
        request.headers(self.headers()).timeout(self.timeout).body(body())
    }

    #[retry(with = retry)]
    async fn asynchronous(&self, retry: &Retry<Error>, url: &str) -> Result<u16, Error> {
        let request = client().request(self.method.clone(), url).headers(self.headers());
        Ok(http::send(request.timeout(self.timeout).body(body())).await?.status().as_u16())
    }

    #[retry(with = retry)]
    fn blocking(&self, retry: &Retry<Error>, url: &str) -> Result<u16, Error> {
        let client = reqwest::blocking::Client::builder().no_proxy().build()?;
        let request = client.request(self.method.clone(), url).headers(self.headers());
        Ok(http::blocking::send(request.timeout(self.timeout).body(body()))?.status().as_u16())
    }
}

fn format_error(error: &dyn std::error::Error) -> String {
    format!("{error} {error:?} {}", error.source().map(format_error).unwrap_or_default())
}

/// The status, and all that an error shows of itself.
fn summary(reply: Result<u16, Error>) -> (Option<u16>, String) {
    match reply {
        Ok(status) => (Some(status), String::new()),
        Err(error) => {
            let status = error.status().map(|status| status.as_u16());
            (status, format_error(&error))
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Repeat {
    Never,
    /// If the method is idempotent or there is a key.
    IfSafe,
    IfKeyed,
    /// If it is safe, or there is proof that no redirect came first.
    TurnedAway,
}

/// The first response, whether it is retried, the delay in seconds, and the status if it is not.
fn table() -> Vec<(Reply, Repeat, u64, Option<u16>)> {
    use Repeat::*;
    const DATE: (&str, &str) = ("date", "Tue, 14 Nov 2023 22:13:20 GMT");
    const SPENT: (&str, &str) = ("x-ratelimit-remaining", "0");
    let statuses = [
        (Never, &[200, 204, 304, 400, 401, 403, 404, 407, 413, 501, 505, 507, 511][..]),
        (IfKeyed, &[409]),
        (IfSafe, &[408, 500, 502, 503, 504, 529]),
        (TurnedAway, &[425, 429]),
    ];
    let with_headers: [(u16, &[_], Repeat, u64); 18] = [
        (500, &[("stripe-should-retry", "false")], Never, 0),
        (409, &[("stripe-should-retry", "true")], TurnedAway, 1),
        (413, &[("retry-after", "3")], TurnedAway, 3),
        (429, &[SPENT, ("x-ratelimit-reset", "1700000030000"), DATE], TurnedAway, 30),
        (403, &[("ratelimit", r#""day";r=0;t=40"#)], TurnedAway, 40),
        (429, &[("retry-after", "60"), ("set-cookie", SECRET)], TurnedAway, 60),
        (503, &[("retry-after", "Tue, 14 Nov 2023 22:13:40 GMT"), DATE], IfSafe, 20),
        (429, &[("retry-after", "86400")], Never, 0),
        (503, &[("retry-after", "soon"), ("x-should-retry", "maybe")], IfSafe, 1),
        (500, &[("x-should-retry", "false")], Never, 0),
        (429, &[("x-should-retry", "false")], Never, 0),
        (409, &[("x-should-retry", "True")], TurnedAway, 1),
        (413, &[("retry-after", "soon")], Never, 0),
        (403, &[SPENT], TurnedAway, 1),
        (403, &[("ratelimit", r#""day";r=0"#)], TurnedAway, 1),
        (403, &[("retry-after", "7")], TurnedAway, 7),
        (403, &[SPENT, ("x-ratelimit-reset", "1700000090"), DATE], TurnedAway, 90),
        (403, &[("retry-after", "soon"), ("x-ratelimit-remaining", "9")], Never, 0),
    ];
    let plain = statuses.into_iter().flat_map(|(repeat, codes)| {
        codes.iter().map(move |code| (Status(*code), repeat, 1, Some(*code)))
    });
    let hinted = with_headers
        .map(|(code, headers, repeat, delay)| (Full(code, headers, ""), repeat, delay, Some(code)));
    plain
        .chain(hinted)
        .chain([Close, CutShort, Hang].map(|reply| (reply, IfSafe, 1, None)))
        .collect()
}

fn check_table(mut call: Call) {
    let is_safe = call.has_key || ![Method::POST, Method::PATCH].contains(&call.method);
    let is_provable = is_safe || (call.method == Method::POST && call.via != Via::Blocking);
    for (reply, mut repeat, delay, mut status) in table() {
        // These never see the body.
        if matches!(reply, CutShort) && (call.via == Via::Middleware || call.method == Method::HEAD)
        {
            (repeat, status) = (Repeat::Never, Some(200));
        }
        call.timeout = if matches!(reply, Hang) { secs(5) } else { LONG_TIMEOUT };
        let server = FlakyServer::start([reply.clone()]);
        let is_retried = match repeat {
            Repeat::Never => false,
            Repeat::IfSafe => is_safe,
            Repeat::IfKeyed => call.has_key,
            Repeat::TurnedAway => is_provable,
        };
        let expected = match is_retried {
            true => (Some(200), vec![secs(delay)]),
            false => (status, vec![]),
        };
        assert_eq!(call.make(&create_single_retry(), &server.url), expected, "{call:?} {reply:?}");
        let requests = server.requests();
        assert_eq!(requests.len(), expected.1.len() + 1, "{call:?} {reply:?}");
        for request in requests {
            assert!(request.method == call.method && request.body == body());
            assert_eq!(request.headers.contains_key("idempotency-key"), call.has_key);
        }
    }

    call.timeout = LONG_TIMEOUT;
    let (_socket, refusing) = refusing_port();
    let delays = Vec::from_iter(is_provable.then_some(secs(1)));
    assert_eq!(call.make(&create_single_retry(), &refusing), (None, delays), "{call:?}");
    // reqwest-middleware rejects this one itself, before any middleware runs.
    let login = (call.via != Via::Middleware).then_some("admin:hunter2@host/v1");
    for bad in ["no scheme", "ftp://127.0.0.1", "http://[::1"].into_iter().chain(login) {
        assert_eq!(call.make(&create_single_retry(), bad), (None, vec![]), "{call:?}");
    }
    let looping = FlakyServer::start(vec![SeeOther(format!("/again?key={SECRET}")); 99]);
    assert_eq!(call.make(&create_single_retry(), &looping.url), (None, vec![]), "{call:?}");
    assert_eq!(looping.requests().len(), 11);
}

#[test]
fn each_method_handles_each_response_through_each_interface() {
    use Method as M;
    std::thread::scope(|threads| {
        for method in [M::GET, M::HEAD, M::PUT, M::DELETE, M::POST, M::PATCH] {
            for (via, has_key) in INTERFACES.into_iter().flat_map(|via| [(via, false), (via, true)])
            {
                let call = Call { has_key, ..Call::new(via, method.clone()) };
                threads.spawn(|| check_table(call));
            }
        }
    });
}

#[test]
fn or_when_repeats_a_post_that_was_rejected_unprocessed_where_there_is_no_proof() {
    let retry = create_single_retry().or_when(Error::is_turned_away);
    for (status, expected) in [(429, (Some(200), vec![secs(1)])), (408, (Some(408), vec![]))] {
        let server = FlakyServer::start([Status(status)]);
        assert_eq!(Call::new(Via::Blocking, Method::POST).make(&retry, &server.url), expected);
    }
}

#[test]
fn a_limit_that_only_the_body_reports_can_be_added_with_its_own_delay() {
    let is_limited = |error: &Error| error.body().ends_with(b"secondary rate limit");
    let retry = create_single_retry()
        .or_when(is_limited)
        .retry_after(move |error| error.retry_after().or(is_limited(error).then_some(secs(60))));
    for (text, expected) in [
        ("over a secondary rate limit", (Some(200), vec![secs(60)])),
        ("forbidden", (Some(403), vec![])),
    ] {
        for via in [Via::Async, Via::Blocking] {
            let server = FlakyServer::start([Full(403, &[], text)]);
            assert_eq!(Call::new(via, Method::GET).make(&retry, &server.url), expected);
        }
    }
}

#[test]
fn a_post_that_a_timeout_layer_answers_with_408_has_run() {
    for via in INTERFACES {
        let runs = Arc::new(Calls::new());
        let counted = runs.clone();
        let handler = async move |_: String| {
            counted.next();
            std::future::pending::<()>().await
        };
        let layer = TimeoutLayer::with_status_code(reqwest::StatusCode::REQUEST_TIMEOUT, ms(500));
        let server = FlakyServer::serving(axum::Router::new().fallback(handler).layer(layer));
        let (status, delays) =
            Call::new(via, Method::POST).make(&create_single_retry(), &server.url);
        assert_eq!((status, delays, runs.count()), (Some(408), vec![], 1));
    }
}

#[test]
fn a_payment_whose_first_copy_is_still_running_succeeds() {
    for via in INTERFACES {
        let server = FlakyServer::start([Close, Status(409)]);
        let call = Call { has_key: true, ..Call::new(via, Method::POST) };
        assert_eq!(call.make(&Retry::http(Policy::new()), &server.url).0, Some(200));
    }
}

#[tokio::test]
async fn watching_a_post_leaves_its_framing_as_it_was() {
    let parts = || futures_util::stream::iter(["a", "b"].map(std::io::Result::Ok));
    let bodies = [
        (reqwest::Body::from("ab"), "content-length", "2"),
        (reqwest::Body::wrap(String::from("ab")), "content-length", "2"),
        (reqwest::Body::wrap_stream(parts()), "transfer-encoding", "chunked"),
    ];
    for (body, name, value) in bodies {
        let server = FlakyServer::start([]);
        http::send(client().post(&server.url).body(body)).await.unwrap();
        let request = &server.requests()[0];
        let framing = ["content-length", "transfer-encoding"]
            .map(|name| request.headers.get_all(name).iter().count());
        assert_eq!((&*request.body, framing[0] + framing[1]), ("ab", 1));
        assert_eq!(request.headers[name], value);
    }
}

#[test]
fn a_body_that_is_cut_after_open_is_classified_as_in_send() {
    #[retry(with = once)]
    async fn chunks(once: &Retry<Error>, method: Method, url: &str) -> Result<usize, Error> {
        let (mut response, mut length) = (http::open(client().request(method, url)).await?, 0);
        let expected = response.content_length();
        while let Some(chunk) = response.chunk().await? {
            length += chunk.len();
        }
        assert_eq!(expected, Some(length as u64));
        Ok(length)
    }
    #[retry(with = once)]
    fn text(once: &Retry<Error>, method: Method, url: &str) -> Result<usize, Error> {
        let client = reqwest::blocking::Client::builder().no_proxy().build()?;
        let response = http::blocking::open(client.request(method, url))?;
        let (expected, length) = (response.content_length(), response.text()?.len());
        assert_eq!(expected, Some(length as u64));
        Ok(length)
    }
    let (runtime, clock, once) =
        (tokio::runtime::Runtime::new().unwrap(), FakeClock::new(), create_single_retry());
    for (method, is_retried) in [(Method::GET, true), (Method::POST, false)] {
        let servers = [(); 2].map(|()| FlakyServer::start([CutShort]));
        let urls = servers.each_ref().map(|server| format!("{}/?key={SECRET}", server.url));
        let replies = [
            runtime.block_on(clock.run_async(chunks(&once, method.clone(), &urls[0]))),
            clock.run(|| text(&once, method.clone(), &urls[1])),
        ];
        for (reply, server) in replies.into_iter().zip(&servers) {
            assert_eq!(reply.is_ok(), is_retried);
            if let Err(error) = reply {
                assert!(
                    error.is_outage()
                        && error.to_string().starts_with(&format!("POST {}", server.url))
                );
                assert!(!format_error(&error).contains(SECRET), "{}", format_error(&error));
            }
        }
    }
}

#[test]
fn a_breaker_counts_outages_for_any_method_and_no_rate_limit() {
    for via in INTERFACES {
        let cases =
            [(Status(503), true), (Close, true), (Status(429), false), (Status(404), false)];
        for (reply, opens) in cases {
            let breaker = Arc::new(CircuitBreaker::new(1, Duration::MAX));
            // Its state has to be read on the call's own clock.
            let (seen, states) = (breaker.clone(), Arc::new(Log::new()));
            let log = states.clone();
            let retry = Retry::http(Policy::new().max_retries(0))
                .breaker(breaker)
                .on_give_up(move |_| log.push(seen.state()));
            let server = FlakyServer::start([reply]);
            Call::new(via, Method::POST).make(&retry, &server.url);
            assert_eq!(states.take() == [CircuitState::Open], opens);
        }
    }
}

#[tokio::test]
async fn the_user_may_say_that_a_post_is_safe_to_repeat() {
    #[retry(with = retry, timeout_ms = 60_000)]
    async fn search(retry: &Retry<Error>, url: &str) -> Result<serde_json::Value, Error> {
        Ok(http::send(client().post(url)).await?.json().await?)
    }
    let (server, clock) =
        (FlakyServer::start([Status(502), CutShort, Full(200, &[], "<html>")]), FakeClock::new());
    let retry = Retry::http(Policy::new()).or_when(Error::is_transient);
    let error = clock.run_async(search(&retry, &server.url)).await.unwrap_err();
    assert!(error.to_string().ends_with("could not be decoded"), "{error}");
    assert_eq!(
        (error.is_transient(), error.is_outage(), server.requests().len()),
        (false, false, 3)
    );
}

#[tokio::test]
async fn one_more_filter_keeps_the_rule_for_posts() {
    #[retry(with = retry, when = |error| error.body() != b"quota")]
    async fn post(retry: &Retry<Error>, url: &str) -> Result<reqwest::Response, Error> {
        http::send(client().post(url)).await
    }
    for retry in
        [create_single_retry(), create_single_retry().when(|error| error.body() != b"quota")]
    {
        let server = FlakyServer::start([Status(500)]);
        assert!(post(&retry, &server.url).await.is_err());
        assert_eq!(server.requests().len(), 1);
    }
}

#[tokio::test]
async fn the_rules_serve_a_function_with_other_errors_too() {
    #[retry(with = retry)]
    async fn save(retry: &Retry<anyhow::Error>, url: &str) -> anyhow::Result<()> {
        let text = http::send(client().get(url)).await?.text().await?;
        Ok(std::fs::write("no such folder/page", text)?)
    }
    let (server, clock) =
        (FlakyServer::start([Full(503, &[("retry-after", "7")], "")]), FakeClock::new());
    let retry = Retry::http(Policy::new()).for_error(anyhow::Error::downcast_ref);
    assert!(clock.run_async(save(&retry, &server.url)).await.unwrap_err().is::<std::io::Error>());
    assert_eq!((server.requests().len(), clock.sleeps()), (2, vec![secs(7)]));
}

#[tokio::test]
async fn an_error_whose_request_is_unknown_is_not_retryable() {
    let server = FlakyServer::start([CutShort, Status(503)]);
    let cut_short = client().get(&server.url).send().await.unwrap().json::<()>().await.unwrap_err();
    let status = client().get(&server.url).send().await.unwrap().error_for_status().unwrap_err();
    let errors =
        [cut_short.into(), status.into(), TimedOut.into(), NotReady.into(), CircuitOpen.into()];
    let classes = errors
        .map(|error: Error| (error.is_transient() && !error.is_retryable(), error.is_outage()));
    assert_eq!(classes, [true, true, true, false, false].map(|is_outage| (true, is_outage)));
}

#[test]
fn an_error_that_the_loop_made_keeps_its_message() {
    let errors: [Error; 3] = [TimedOut.into(), NotReady.into(), CircuitOpen.into()];
    assert_eq!(
        errors.map(|error| error.to_string()),
        ["the attempt timed out", "the value was still not ready", "the circuit breaker is open"]
    );
}

#[tokio::test]
async fn a_response_that_was_read_keeps_everything() {
    let server =
        FlakyServer::start([SeeOther("/moved?a=1".into()), Full(201, &[("etag", "v1")], "made")]);
    let response = http::send(client().get(&server.url)).await.unwrap();
    assert_eq!(response.url().as_str(), format!("{}/moved?a=1", server.url));
    assert_eq!(
        (response.status().as_u16(), response.headers()["etag"].as_bytes()),
        (201, &b"v1"[..])
    );
    assert!(response.remote_addr().is_some());
    assert_eq!(response.text().await.unwrap(), "made");
}

#[test]
fn an_error_body_is_cut_at_its_limit_or_after_a_second() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let blocking = reqwest::blocking::Client::builder().no_proxy().timeout(None).build().unwrap();
    let cases =
        [(Endless(500), 64 << 10..=64 << 10), (Stalled(503), 13..=13), (Dripping(503), 13..=30)];
    for (reply, lengths) in cases {
        let server = FlakyServer::start([reply.clone(), reply]);
        let errors = std::thread::scope(|threads| {
            let other = threads.spawn(|| http::blocking::open(blocking.get(&server.url)));
            let error = runtime.block_on(http::open(client().get(&server.url)));
            [error.unwrap_err(), other.join().unwrap().unwrap_err()]
        });
        for error in errors {
            assert!(lengths.contains(&error.body().len()) && error.is_retryable(), "{error}");
            assert!(error.to_string().len() < 600 && !error.to_string().contains('\n'), "{error}");
        }
    }
}

#[tokio::test]
async fn an_error_reads_as_one_line_without_secrets() {
    let server = FlakyServer::start([Full(429, &[("retry-after", "2")], "slow\n\u{1b}[31mdown")]);
    let url = server.url.replace("//", &format!("//user:{SECRET}@"));
    let error =
        http::send(client().post(format!("{url}/v1?key={SECRET}#{SECRET}"))).await.unwrap_err();
    let expected =
        format!(r#"POST {}/v1: 429 Too Many Requests: "slow\n\u{{1b}}[31mdown""#, server.url);
    assert_eq!(
        (error.to_string(), format!("{error:?}")),
        (expected.clone(), format!("http::Error({expected})"))
    );
    assert_eq!(
        (error.retry_after(), error.is_retryable(), error.is_timeout()),
        (Some(secs(2)), true, false)
    );
    assert_eq!(error.headers().unwrap()["retry-after"], "2");
}

#[tokio::test]
async fn an_error_says_what_went_wrong_and_keeps_its_source() {
    let cases = [
        (vec![Status(404)], "404 Not Found"),
        (vec![Hang], "the request timed out"),
        (vec![CutShort], "the connection failed before the response was complete"),
        (vec![SeeOther("/again".into()); 99], "the redirects could not be followed"),
    ];
    let (_socket, refusing) = refusing_port();
    let servers = cases.map(|(script, ending)| (FlakyServer::start(script), ending));
    let unreached = [(&*refusing, "could not connect"), ("no scheme", "the request is not valid")];
    for (url, ending) in
        servers.iter().map(|(server, ending)| (&*server.url, *ending)).chain(unreached)
    {
        let timeout = if ending.ends_with("timed out") { secs(1) } else { LONG_TIMEOUT };
        let error = http::send(client().get(url).timeout(timeout)).await.unwrap_err();
        assert!(error.to_string().ends_with(ending), "{error}");
        assert_eq!(std::error::Error::source(&error).is_some(), error.status().is_none());
    }
}

#[tokio::test]
async fn a_post_through_the_middleware_keeps_its_whole_url() {
    fn echo<'a>(
        request: reqwest::Request,
        _: &'a mut ::http::Extensions,
        _: Next<'a>,
    ) -> Passed<'a> {
        Box::pin(async move { Ok(::http::Response::new(request.url().to_string()).into()) })
    }
    let (client, url) =
        (middleware(&create_single_retry()).with(echo).build(), "http://127.0.0.1/a?b=c#d");
    assert_eq!(client.post(url).send().await.unwrap().text().await.unwrap(), url);
}

#[tokio::test]
async fn a_success_in_the_middleware_refills_the_budget() {
    let (server, clock) = (FlakyServer::start([Status(503)]), FakeClock::new());
    let budget = Arc::new(RetryBudget::new(1, 1.0));
    let client = middleware(&create_single_retry().budget(budget.clone())).build();
    clock.run_async(client.get(&server.url).send()).await.unwrap();
    assert_eq!((server.requests().len(), budget.available()), (2, 1));
}

#[tokio::test]
async fn the_middleware_returns_the_last_response_unread_and_sends_a_stream_once() {
    let server = FlakyServer::start([Status(429), Full(503, &[], "last")]);
    let (client, clock) = (middleware(&create_single_retry()).build(), FakeClock::new());
    let response = clock.run_async(client.get(&server.url).send()).await.unwrap();
    assert_eq!(response.text().await.unwrap(), "last");

    for method in [Method::PUT, Method::POST] {
        let server = FlakyServer::start([Status(429)]);
        let stream = reqwest::Body::wrap(String::from("streamed"));
        let request = client.request(method, &server.url).body(stream);
        let response = clock.run_async(request.send()).await.unwrap();
        assert_eq!((response.status().as_u16(), server.requests().len()), (429, 1));
        assert_eq!(server.requests()[0].body, "streamed");
    }
}

#[tokio::test]
async fn the_middleware_passes_on_a_rejection_and_the_errors_of_others() {
    fn fail<'a>(_: reqwest::Request, _: &'a mut ::http::Extensions, _: Next<'a>) -> Passed<'a> {
        Box::pin(async { Err(Failure::middleware(std::fmt::Error)) })
    }
    let (server, clock) = (FlakyServer::start([Status(500)]), FakeClock::new());
    let retry = create_single_retry().breaker(CircuitBreaker::new(1, Duration::MAX));
    let reply =
        clock.run_async(middleware(&retry).with(fail).build().get(&server.url).send()).await;
    assert!(matches!(reply, Err(Failure::Middleware(error)) if error.is::<std::fmt::Error>()));

    let client = middleware(&retry).build();
    assert_eq!(clock.run_async(client.get(&server.url).send()).await.unwrap().status(), 500);
    let reply = clock.run_async(client.get(&server.url).send()).await;
    assert!(matches!(reply, Err(Failure::Middleware(error)) if error.is::<CircuitOpen>()));
    assert_eq!((clock.sleeps(), server.requests().len()), (vec![], 1));
}

#[test]
fn a_large_post_that_is_redirected_before_it_is_sent_whole_is_not_repeated() {
    use std::io::{Read, Write};
    let (listener, (_socket, refusing)) =
        (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), refusing_port());
    let url = format!("http://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (mut connection, _) = listener.accept().unwrap();
        connection.read_exact(&mut [0; 99]).unwrap();
        write!(
            connection,
            "HTTP/1.1 303 See Other\r\nlocation: {refusing}\r\ncontent-length: 0\r\n\r\n"
        )
        .unwrap();
        connection
    });
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let error =
        runtime.block_on(http::send(client().post(url).body(vec![0; 32 << 20]))).unwrap_err();
    assert!(error.is_turned_away() && !error.is_retryable(), "{error}");
    server.join().unwrap();
}

#[tokio::test]
async fn an_opened_body_knows_whether_it_is_empty_as_a_proxy_needs() {
    let server = FlakyServer::start([Full(200, &[], ""), Full(200, &[], "text")]);
    for is_empty in [true, false] {
        let body = reqwest::Body::from(http::open(client().get(&server.url)).await.unwrap());
        assert_eq!(axum::body::HttpBody::is_end_stream(&body), is_empty);
    }
}

#[tokio::test]
async fn https_without_a_tls_feature_is_a_permanent_error() {
    let (_socket, url) = refusing_port();
    let error = http::send(client().get(url.replace("http:", "https:"))).await.unwrap_err();
    assert!(!error.is_transient() && !error.is_outage(), "{error}");
}

#[test]
fn the_reset_of_a_exhausted_request_limit_is_the_delay() {
    let headers =
        &[("x-ratelimit-remaining-requests", "0"), ("x-ratelimit-reset-requests", "1m30s")];
    for via in INTERFACES {
        let server = FlakyServer::start([Full(429, headers, "")]);
        assert_eq!(
            Call::new(via, Method::GET).make(&create_single_retry(), &server.url),
            (Some(200), vec![secs(90)])
        );
    }
}
