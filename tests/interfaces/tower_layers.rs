//! Both tower layers, among tower's own and over hyper-util's client.

use crate::common::{Fault::*, *};
use crate::flaky_server::{FlakyServer, Reply, refusing_port};
use ::http::{Request, Response};
use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use http_body_util::{BodyExt, Full};
use hyper_util::{
    client::legacy::{self, Client, connect::HttpConnector},
    rt::{TokioExecutor, TokioIo},
};
use std::{
    future::{Ready, ready},
    io,
    pin::Pin,
    sync::{Arc, Mutex},
    task::{Context, Poll},
};
use tokio::time::Instant;
use tower::{
    BoxError, Layer, Service, ServiceBuilder, ServiceExt, service_fn, timeout::error::Elapsed,
};

/// Runs `$check` with each layer in turn as `$layer`.
macro_rules! with_each_layer {
    (|$layer:ident| $check:block) => {{
        let $layer = Retry::<BoxError>::default();
        $check
        let $layer = http::Layer::new(Retry::http(Policy::new()));
        $check
    }};
}

/// How often a request fails, and the count of its attempts.
#[derive(Clone)]
struct Failures(u32, Arc<Calls>);

/// A request that fails `failures` times, and hangs first if it is a PUT.
fn flaky(failures: u32) -> Request<String> {
    Request::builder().extension(Failures(failures, Arc::default())).body(String::new()).unwrap()
}

async fn answer(request: Request<String>) -> Result<Response<u32>, BoxError> {
    let Failures(failures, calls) = request.extensions().get().unwrap();
    let run = calls.fail(*failures);
    tokio::time::sleep(if request.method() == "PUT" && run.is_err() { secs(999) } else { ms(10) })
        .await;
    Ok(Response::new(run.map_err(|_| io::Error::from(io::ErrorKind::ConnectionReset))?))
}

#[tokio::test(start_paused = true)]
async fn no_inner_permit_is_held_during_a_delay() {
    with_each_layer!(|layer| {
        let stack = ServiceBuilder::new().layer(layer).buffer(1).concurrency_limit(1);
        let (service, start) = (stack.service(service_fn(answer)), Instant::now());
        let waiting = tokio::spawn(service.clone().oneshot(flaky(2)));
        tokio::time::sleep(ms(100)).await;
        assert_eq!(
            (*service.oneshot(flaky(0)).await.unwrap().body(), start.elapsed()),
            (1, ms(110))
        );
        assert_eq!((*waiting.await.unwrap().unwrap().body(), start.elapsed()), (3, ms(3130)));
    });
}

#[tokio::test(start_paused = true)]
async fn a_retry_waits_until_the_inner_service_is_ready() {
    with_each_layer!(|layer| {
        let limited = ServiceBuilder::new().concurrency_limit(1).service(service_fn(answer));
        let (start, call) =
            (Instant::now(), tokio::spawn(layer.layer(limited.clone()).oneshot(flaky(1))));
        tokio::time::sleep(ms(100)).await;
        let holder = limited.ready_oneshot().await.unwrap();
        tokio::time::sleep(secs(5)).await;
        drop(holder);
        assert_eq!((*call.await.unwrap().unwrap().body(), start.elapsed()), (2, ms(5110)));
    });
}

#[tokio::test(start_paused = true)]
async fn a_timeout_inside_is_retried_and_limits_outside_hold_for_the_whole_call() {
    with_each_layer!(|layer| {
        let outside = ServiceBuilder::new().buffer(9).concurrency_limit(1).timeout(secs(5));
        let service = outside.layer(layer).timeout(secs(1)).service(service_fn(answer));
        let [once, always] = [1, 9].map(flaky).map(|mut request| {
            *request.method_mut() = ::http::Method::PUT;
            service.clone().oneshot(request)
        });
        let (start, (once, always)) = (Instant::now(), tokio::join!(once, always));
        assert!(*once.unwrap().body() == 2 && always.unwrap_err().is::<Elapsed>());
        assert_eq!(start.elapsed(), ms(2010) + secs(5));
    });
}

/// It dies at its first call.
#[derive(Clone, Default)]
struct FailingService(Arc<Calls>);

impl<R> Service<R> for FailingService {
    type Response = Response<()>;
    type Error = BoxError;
    type Future = Ready<Result<Response<()>, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(if self.0.count() == 0 {
            Ok(())
        } else {
            Err("connection closed for good".into())
        })
    }

    fn call(&mut self, _: R) -> Self::Future {
        self.0.next();
        ready(Err(io::Error::from(io::ErrorKind::ConnectionReset).into()))
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_from_poll_ready_ends_the_call() {
    with_each_layer!(|layer| {
        let (service, start) = (FailingService::default(), Instant::now());
        let error = layer.layer(service.clone()).oneshot(flaky(0)).await.unwrap_err();
        assert_eq!(
            (&*error.to_string(), service.0.count(), start.elapsed()),
            ("connection closed for good", 1, secs(1))
        );
    });
    let outcomes = Arc::new(Log::new());
    let log = outcomes.clone();
    let retry = Retry::<BoxError>::default()
        .on_give_up(move |event| log.push((event.attempt(), event.reason())));
    retry.layer(FailingService::default()).oneshot(()).await.unwrap_err();
    assert_eq!(outcomes.take(), [(2, GiveUpReason::NotRetryable)]);
}

#[tokio::test]
async fn a_rejection_releases_the_permit_and_lets_other_tasks_run() {
    let breaker = Arc::new(CircuitBreaker::new(1, secs(9)));
    let limited =
        ServiceBuilder::new().concurrency_limit(1).service_fn(|()| ready(Ok::<_, Fault>(1)));
    let mut service = Retry::default().breaker(breaker.clone()).layer(limited.clone());
    breaker.force_open();
    let other = tokio::spawn(async {});
    for _ in 0..99 {
        assert_eq!(service.ready().await.unwrap().call(()).await, Err(Rejected));
    }
    assert!(other.is_finished());
    assert_eq!(smol::future::poll_once(limited.oneshot(())).await, Some(Ok(1)));
}

fn hyper() -> Client<HttpConnector, Full<Bytes>> {
    Client::builder(TokioExecutor::new()).build_http()
}

fn get(url: &str) -> Request<Full<Bytes>> {
    Request::get(url).body(Full::default()).unwrap()
}

#[tokio::test]
async fn the_http_layer_follows_retry_after_and_returns_the_last_response_with_its_count() {
    let limited = Reply::Full(429, &[("retry-after", "7")], "later");
    let (server, clock) = (
        FlakyServer::start([Reply::Close, limited.clone(), limited.clone(), limited]),
        FakeClock::new(),
    );
    let seen = Arc::new(Log::new());
    let log = seen.clone();
    let retry = Retry::http(Policy::new().max_retries(2))
        .on_retry(move |event| log.push(event.error().unwrap().to_string()));
    let service = http::Layer::new(retry).layer(hyper());

    let url = server.url.replace("//", "//user:secret@") + "/path?key=secret";
    let response = clock.run_async(service.clone().oneshot(get(&url))).await.unwrap();
    assert_eq!(
        (response.extensions().get(), clock.sleeps()),
        (Some(&http::Attempts(3)), vec![secs(1), secs(7)])
    );
    assert_eq!(response.collect().await.unwrap().to_bytes(), "later");
    assert_eq!(seen.take()[1], format!("GET {}/path: 429 Too Many Requests", server.url));

    let mut once = get(&server.url);
    once.extensions_mut().insert(Policy::new().max_retries(0));
    let response = service.oneshot(once).await.unwrap();
    assert_eq!(
        (response.status().as_u16(), response.extensions().get()),
        (429, Some(&http::Attempts(1)))
    );
}

#[tokio::test]
async fn the_error_of_the_http_layer_holds_the_inner_one_or_the_rejection() {
    let ((_socket, dead), clock) = (refusing_port(), FakeClock::new());
    let retry = Retry::http(Policy::new()).breaker(CircuitBreaker::new(2, secs(99)));
    let service = http::Layer::new(retry).layer(hyper());
    let call = async |url| clock.run_async(service.clone().oneshot(get(url))).await.unwrap_err();
    for invalid in ["ftp://127.0.0.1/", "https://127.0.0.1/", "/relative"] {
        assert!(call(invalid).await.is::<legacy::Error>() && clock.sleeps().is_empty());
    }
    assert!(call(&dead).await.downcast::<legacy::Error>().unwrap().is_connect());
    assert!(call(&dead).await.is::<CircuitOpen>());
    assert_eq!(clock.sleeps(), [secs(1)]);
}

#[tokio::test(start_paused = true)]
async fn the_http_layer_repeats_a_post_only_after_an_error_that_shows_it_was_not_sent() {
    use std::io::{Error, ErrorKind::*};
    // Text that resembles a library's decides nothing.
    for (kind, message, attempts) in [
        (ConnectionRefused, "", [2, 2]),
        (TimedOut, "client error (Connect)", [2, 1]),
        (TimedOut, "connect to certificates.internal timed out", [2, 1]),
        (TimedOut, "", [2, 1]),
        (BrokenPipe, "", [2, 1]),
        (Other, "connection error received from audit log", [1, 1]),
        (Other, "stream error received: refused stream", [1, 1]),
        (Other, "client error (Connect)", [1, 1]),
        (Other, "", [1, 1]),
    ] {
        for (method, attempts) in ["GET", "POST"].into_iter().zip(attempts) {
            let calls = Calls::new();
            let service = service_fn(|_: Request<String>| {
                calls.next();
                ready(Err::<Response<()>, _>(Error::new(kind, message)))
            });
            let request = Request::builder().method(method).body(String::new()).unwrap();
            let is_timeout = kind == TimedOut;
            let retry = Retry::http(Policy::new().max_retries(1)).on_give_up(move |event| {
                assert_eq!(event.error().unwrap().is_timeout(), is_timeout)
            });
            http::Layer::new(retry).layer(service).oneshot(request).await.unwrap_err();
            assert_eq!(calls.count(), attempts, "{method} {kind} {message}");
        }
    }
}

#[tokio::test]
async fn the_http_layer_repeats_a_post_whose_connector_failed() {
    let calls = Arc::new(Calls::new());
    let counter = calls.clone();
    let connector = service_fn(move |_| {
        counter.next();
        ready(Err::<TokioIo<tokio::net::TcpStream>, _>(io::Error::other(
            "certificates.internal is unknown",
        )))
    });
    let client = Client::builder(TokioExecutor::new()).build(connector);
    let service = http::Layer::new(Retry::http(Policy::new().base_delay(ms(0)))).layer(client);
    service
        .oneshot(Request::post("http://127.0.0.1/").body(String::new()).unwrap())
        .await
        .unwrap_err();
    assert_eq!(calls.count(), 4);
}

/// Its clones share one read position.
#[derive(Clone)]
struct SharedBody {
    content: Arc<Mutex<Full<Bytes>>>,
    has_exact_size: bool,
}

impl SharedBody {
    fn new(has_exact_size: bool) -> Self {
        Self { content: Arc::new(Mutex::new("content".into())), has_exact_size }
    }
}

impl Body for SharedBody {
    type Data = Bytes;
    type Error = std::convert::Infallible;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        Pin::new(&mut *self.content.lock().unwrap()).poll_frame(cx)
    }

    fn size_hint(&self) -> SizeHint {
        if self.has_exact_size { self.content.lock().unwrap().size_hint() } else { SizeHint::new() }
    }
}

#[tokio::test]
async fn the_http_layer_never_sends_a_consumed_body() {
    for has_exact_size in [true, false] {
        let server = FlakyServer::start([Reply::Status(503)]);
        let client = Client::builder(TokioExecutor::new()).build_http();
        let retry = Retry::http(Policy::new().base_delay(ms(0)));
        let request = Request::put(&server.url).body(SharedBody::new(has_exact_size)).unwrap();
        let response = http::Layer::new(retry).layer(client).oneshot(request).await.unwrap();
        assert_eq!((response.status().as_u16(), server.requests().len()), (503, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn the_http_layer_never_sends_a_body_that_was_consumed_during_the_delay() {
    let calls = Calls::new();
    let service = service_fn(|request: Request<SharedBody>| {
        calls.next();
        tokio::spawn(request.into_body().collect());
        ready(Response::builder().status(503).body(()))
    });
    let request = Request::put("/").body(SharedBody::new(true)).unwrap();
    let error = http::Layer::new(Retry::http(Policy::new()))
        .layer(service)
        .oneshot(request)
        .await
        .unwrap_err();
    assert_eq!((&*error.to_string(), calls.count()), ("the request body could not be read", 1));
}

#[tokio::test(start_paused = true)]
async fn load_shed_inside_the_http_layer_does_not_hide_a_server_that_hangs() {
    for breaker in
        [CircuitBreaker::new(3, secs(99)), CircuitBreaker::failure_rate(0.5, 3, secs(60), secs(99))]
    {
        let breaker = Arc::new(breaker);
        let layer =
            http::Layer::new(Retry::http(Policy::new().max_retries(0)).breaker(breaker.clone()));
        let service =
            ServiceBuilder::new().layer(layer).load_shed().concurrency_limit(1).timeout(secs(1));
        let service =
            service.service_fn(|_| std::future::pending::<Result<Response<()>, BoxError>>());
        for _ in 0..50 {
            tokio::spawn(service.clone().oneshot(flaky(0)));
            tokio::time::sleep(ms(100)).await;
        }
        assert_eq!(breaker.state(), CircuitState::Open);
    }
}

/// rustc cannot prove a future `Send` that holds `Oneshot<Retrying<_, BoxError>, _>` across an `.await`.
/// This is the manual's remedy.
#[tokio::test(start_paused = true)]
async fn a_boxed_call_through_a_layer_over_timeout_can_be_spawned() {
    use futures_util::FutureExt;
    let service = ServiceBuilder::new()
        .layer(Retry::<BoxError>::default())
        .timeout(secs(1))
        .service_fn(answer);
    let call = tokio::spawn(async move { service.oneshot(flaky(1)).boxed().await });
    assert_eq!(*call.await.unwrap().unwrap().body(), 2);
}

#[test]
fn services_give_access_to_the_inner_one_and_futures_are_debug() {
    with_each_layer!(|layer| {
        let mut service = layer.layer(FailingService::default());
        assert_eq!(format!("{:?}", service.call(flaky(0))), "ResponseFuture { attempt: 1, .. }");
        assert_eq!(service.get_ref().0.count(), 1);
        service.get_mut().0.next();
        assert_eq!(service.into_inner().0.count(), 2);
    });
}
