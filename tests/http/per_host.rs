//! A breaker and a budget for each origin, and settings for one request.

use crate::common::*;
use crate::flaky_server::{FlakyServer, Reply, refusing_port};
use ::http::{Request, Response};
use futures_util::FutureExt;
use std::{
    convert::Infallible,
    future::{Ready, ready},
    sync::Arc,
};
use tower::{Layer, Service, ServiceExt, service_fn};

fn client(middleware: http::Middleware) -> reqwest_middleware::ClientWithMiddleware {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    reqwest_middleware::ClientBuilder::new(client).with(middleware).build()
}

#[tokio::test]
async fn a_dead_host_takes_neither_the_breaker_nor_the_budget_of_another() {
    let ((_socket, dead), server) = (refusing_port(), FlakyServer::start([Reply::Status(503)]));
    let (breaker, changes) = (CircuitBreaker::new(5, secs(999)), Arc::new(Log::new()));
    let log = changes.clone();
    breaker.on_change(move |state| log.push(state));
    let retry = Retry::http(Policy::new().base_delay(ms(0)))
        .breaker(breaker)
        .budget(RetryBudget::new(1, 0.0));
    let client = client(http::Middleware::new(retry).per_host());
    let mut is_rejected = Vec::new();
    for path in 0..6 {
        is_rejected
            .push(client.get(format!("{dead}/{path}")).send().await.unwrap_err().is_middleware());
    }
    assert_eq!(
        (is_rejected, changes.take()),
        (vec![false, false, false, false, true, true], vec![CircuitState::Open])
    );
    let response = client.get(&server.url).send().await.unwrap();
    assert_eq!(
        (response.status().as_u16(), response.extensions().get()),
        (200, Some(&http::Attempts(2)))
    );
}

#[tokio::test]
async fn a_policy_among_the_extensions_is_for_that_request_alone() {
    let server = FlakyServer::start(vec![Reply::Status(503); 9]);
    let client = client(http::Middleware::new(Retry::http(Policy::new().base_delay(ms(0)))));
    let once = client.get(&server.url).with_extension(Policy::new().max_retries(0));
    for (request, attempts) in [(once, 1), (client.get(&server.url), 4)] {
        assert_eq!(
            request.send().await.unwrap().extensions().get(),
            Some(&http::Attempts(attempts))
        );
    }
    assert_eq!(server.requests().len(), 5);
}

/// A host whose name starts with `dead` answers 503.
fn answer(request: Request<String>) -> Ready<Result<Response<()>, Infallible>> {
    let status = if request.uri().host().unwrap().starts_with("dead") { 503 } else { 200 };
    ready(Ok(Response::builder().status(status).body(()).unwrap()))
}

/// Says whether a URL is rejected.
fn is_rejected() -> impl Fn(&str) -> bool {
    let retry = Retry::http(Policy::new()).breaker(CircuitBreaker::new(1, Duration::MAX));
    let service = http::Layer::new(retry.budget(RetryBudget::new(9, 0.1)))
        .per_host()
        .layer(service_fn(answer));
    // Only a rejection yields.
    move |url| {
        service
            .clone()
            .oneshot(Request::get(url).body(String::new()).unwrap())
            .now_or_never()
            .is_none()
    }
}

#[test]
fn an_origin_is_its_scheme_host_and_port_however_they_are_spelled() {
    let is_rejected = is_rejected();
    assert!(!is_rejected("http://dead/a"));
    assert!(["http://DEAD:80/b?c", "http://user@dead"].into_iter().all(&is_rejected));
    assert!(
        !["https://dead", "http://dead:81", "http://dead.example"].into_iter().any(&is_rejected)
    );
    assert!(is_rejected("https://dead:443"));
}

#[test]
fn a_million_hosts_leave_memory_bounded_and_no_open_breaker_is_forgotten() {
    let is_rejected = is_rejected();
    let dead = Vec::from_iter((0..500).map(|host| format!("http://dead{host}")));
    assert!(!dead.iter().any(|url| is_rejected(url)));
    let memory = allocation_counter::measure(|| {
        assert!(!(0..1_000_000).any(|host| is_rejected(&format!("http://host{host}"))));
    });
    assert!(memory.bytes_max < 2 << 20, "{memory:?}");
    assert!(dead.iter().all(|url| is_rejected(url)));
}

#[test]
fn the_last_healthy_host_goes_before_an_open_one_and_open_ones_are_bounded_too() {
    let is_rejected = is_rejected();
    let dead = |hosts: std::ops::Range<u32>| hosts.map(|host| format!("http://dead{host}"));
    assert!(
        !dead(0..1023)
            .chain((0..9).map(|host| format!("http://host{host}")))
            .any(|url| is_rejected(&url))
    );
    assert!(dead(0..1023).all(|url| is_rejected(&url)));
    assert!(!dead(1023..3000).any(|url| is_rejected(&url)));
    assert_eq!([is_rejected("http://dead2999"), is_rejected("http://dead0")], [true, false]);
}

#[test]
fn eviction_skips_a_host_with_a_request_in_flight_and_those_recently_used() {
    let retry = Retry::http(Policy::new().max_retries(0));
    let layer = http::Layer::new(retry.breaker(CircuitBreaker::new(2, Duration::MAX))).per_host();
    assert!(format!("{layer:?}").contains("per_host: true"));
    let mut service = layer.layer(service_fn(answer));
    let mut call = |host: &str| {
        service.call(Request::get(format!("http://{host}")).body(String::new()).unwrap())
    };
    let is_answered = |reply: Option<_>| reply.is_some_and(|result: Result<_, _>| result.is_ok());

    let under_way = call("dead-slow");
    for host in 0..1100 {
        let host = if host == 900 { "dead-lately".into() } else { format!("host{host}") };
        assert!(is_answered(call(&host).now_or_never()));
    }
    assert!(is_answered(under_way.now_or_never()));
    for host in ["dead-slow", "dead-lately"] {
        assert_eq!([(); 2].map(|()| is_answered(call(host).now_or_never())), [true, false]);
    }
}

#[tokio::test]
async fn an_origin_is_not_charged_for_one_that_it_redirects_to() {
    let ((_socket, refusing), failing) =
        (refusing_port(), FlakyServer::start(vec![Reply::Status(503); 99]));
    for dead in [&refusing, &failing.url] {
        for authorization in [None, Some("key")] {
            let healthy = FlakyServer::start(vec![Reply::SeeOther(dead.clone()); 20]);
            let retry = Retry::http(Policy::new().base_delay(ms(0)))
                .breaker(CircuitBreaker::new(5, secs(99)));
            let client = client(http::Middleware::new(retry).per_host());
            let get = |url: &str| {
                authorization
                    .iter()
                    .fold(client.get(url), |request, key| request.bearer_auth(key))
                    .send()
            };
            for _ in 0..5 {
                assert!(
                    get(&healthy.url).await.ok().is_none_or(|response| response.status() == 503)
                );
            }
            assert_eq!(get(&healthy.url).await.unwrap().status(), 200);
            // The marker goes only to an origin that has had a failure, and only in place of another header.
            let is_marked = Vec::from_iter(
                healthy.requests().iter().map(|request| request.headers.contains_key("cookie2")),
            );
            assert_eq!(
                (is_marked[0], is_marked.contains(&true)),
                (false, dead == &refusing && authorization.is_none())
            );

            // Its own failures still count.
            _ = (get(dead).await, get(dead).await);
            assert!(get(dead).await.unwrap_err().is_middleware());
        }
    }
}

#[test]
fn force_open_and_reset_reach_every_origin() {
    let breaker = Arc::new(CircuitBreaker::new(1, Duration::MAX));
    let service = http::Layer::new(Retry::http(Policy::new()).breaker(breaker.clone()))
        .per_host()
        .layer(service_fn(answer));
    let is_rejected = |url| {
        service
            .clone()
            .oneshot(Request::get(url).body(String::new()).unwrap())
            .now_or_never()
            .is_none()
    };
    assert_eq!(
        ["http://dead", "http://dead", "http://known"].map(is_rejected),
        [false, true, false]
    );
    breaker.force_open();
    assert_eq!(["http://dead", "http://known", "http://new"].map(is_rejected), [true; 3]);
    breaker.reset();
    assert_eq!(
        ["http://known", "http://new", "http://dead", "http://dead"].map(is_rejected),
        [false, false, false, true]
    );
}

#[tokio::test(start_paused = true)]
async fn protection_degrades_gradually_above_the_capacity() {
    let mut attempts_per_call = Vec::new();
    for (capacity, origin_count) in [(1024, 1000), (1024, 1100), (1024, 2000), (2000, 2000)] {
        let (retry, calls) = (Retry::http(Policy::new().base_delay(ms(0))), Calls::new());
        let layer = http::Layer::new(retry.breaker(CircuitBreaker::new(5, Duration::MAX)))
            .max_hosts(capacity);
        let service = layer.layer(service_fn(|request| {
            calls.next();
            answer(request)
        }));
        for index in 0..origin_count * 10 {
            let request = Request::get(format!("http://dead{}", index % origin_count));
            _ = service.clone().oneshot(request.body(String::new()).unwrap()).await;
        }
        attempts_per_call.push(f64::from(calls.count()) / f64::from(origin_count * 10));
    }
    let [within, just_above, double, enlarged] = attempts_per_call[..] else { unreachable!() };
    assert!(
        within == 0.5 && enlarged == 0.5 && just_above < 1.1 && double < 3.5,
        "{attempts_per_call:?}"
    );
    println!("attempts per call: {attempts_per_call:?}");
}

#[tokio::test(start_paused = true)]
async fn the_policy_of_a_request_brings_its_max_elapsed() {
    let respond = async |_| {
        tokio::time::sleep(secs(9)).await;
        Response::builder().status(503).body(())
    };
    let service = http::Layer::new(Retry::http(Policy::new())).layer(service_fn(respond));
    let request =
        Request::builder().extension(Policy::new().max_elapsed(secs(15))).body(String::new());
    let response = service.oneshot(request.unwrap()).await.unwrap();
    assert_eq!(response.extensions().get(), Some(&http::Attempts(2)));
}
