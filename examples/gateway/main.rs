//! A gateway in front of a flaky upstream, with its retries on a `/metrics` page.

#[path = "../support/flaky_server.rs"]
mod flaky_server;
mod forward;

use axum::{
    Router,
    body::Body,
    http::{HeaderMap, Request, StatusCode, header},
    response::Response,
    routing::get,
};
use flaky_server::{FlakyServer, Reply};
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use metrics_exporter_prometheus::PrometheusBuilder;
use retry_core::{CircuitBreaker, CircuitOpen, Jitter, Policy, Retry, RetryBudget, http};
use std::time::Duration;
use tower::{BoxError, ServiceBuilder, ServiceExt};

fn create_gateway(upstream: String) -> anyhow::Result<Router> {
    let secs = Duration::from_secs;
    let policy = Policy::new().base_delay(secs(1) / 10).jitter(Jitter::Equal).max_elapsed(secs(5));
    let retry = Retry::http(policy)
        .name("upstream")
        .breaker(CircuitBreaker::failure_rate(0.8, 20, secs(10), secs(5)))
        .budget(RetryBudget::new(20, 0.5));
    let client = ServiceBuilder::new()
        .layer(http::Layer::new(retry).per_host())
        .timeout(secs(2))
        .service(Client::builder(TokioExecutor::new()).build_http());

    let forward = async move |request: Request<Body>| -> Result<Response, StatusCode> {
        let mut request = forward::buffer_request(request).await?;
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        *request.uri_mut() =
            format!("{upstream}{path}").parse().or(Err(StatusCode::BAD_REQUEST))?;
        request.headers_mut().remove(header::HOST);
        remove_hop_headers(request.headers_mut());
        let mut response = client.oneshot(request).await.map_err(get_status)?;
        remove_hop_headers(response.headers_mut());
        Ok(response.map(Body::new))
    };
    let page = PrometheusBuilder::new().install_recorder()?;
    Ok(Router::new().route("/metrics", get(async move || page.render())).fallback(forward))
}

fn get_status(error: BoxError) -> StatusCode {
    if error.is::<CircuitOpen>() {
        StatusCode::SERVICE_UNAVAILABLE
    } else {
        StatusCode::BAD_GATEWAY
    }
}

/// These describe one connection, so a proxy does not forward them (RFC 9110, section 7.6.1).
fn remove_hop_headers(headers: &mut HeaderMap) {
    let values = headers.get_all(header::CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let listed = Vec::from_iter(
        values.flat_map(|value| value.split(',')).map(|name| name.trim().to_owned()),
    );
    let standard =
        ["connection", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"];
    for name in listed.iter().map(String::as_str).chain(standard) {
        headers.remove(name);
    }
}

fn start_flaky_upstream() -> FlakyServer {
    let hello = Reply::Full(200, &[], "Hello.\n");
    let pattern = [Reply::Status(503), Reply::Close, hello.clone(), hello.clone(), hello];
    FlakyServer::start(Vec::from_iter(pattern.into_iter().cycle().take(10_000)))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let upstream = start_flaky_upstream();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("try: curl http://{0}/hello http://{0}/metrics", listener.local_addr()?);
    Ok(axum::serve(listener, create_gateway(upstream.url.clone())?).await?)
}

#[tokio::test]
async fn callers_see_no_failure_and_the_page_shows_the_retries() {
    let upstream = start_flaky_upstream();
    let gateway = FlakyServer::serving(create_gateway(upstream.url.clone()).unwrap());
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let read = async |path| {
        http::send(client.get(format!("{}{path}", gateway.url)))
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
    };
    assert_eq!([read("/hello").await, read("/hello").await], ["Hello.\n"; 2]);
    assert!(read("/metrics").await.contains("retry_retries_total{name=\"upstream\"} 2\n"));

    // The upstream answers 200 once more, and then fails twice before each three successes.
    let send = async |method: &str, length| {
        let request =
            client.request(method.parse().unwrap(), &gateway.url).body("x".repeat(length));
        request
            .header("connection", "x-hop")
            .header("x-hop", "1")
            .send()
            .await
            .unwrap()
            .status()
            .as_u16()
    };
    assert_eq!(
        [send("PATCH", 1).await, send("POST", 2).await, send("PUT", 1 << 20).await],
        [200, 503, 200]
    );
    assert_eq!(send("PUT", (1 << 20) + 1).await, 413);
    let requests = upstream.requests();
    assert!(requests[4..].iter().map(|request| request.body.len()).eq([1, 2, 1 << 20, 1 << 20]));
    assert!(requests.iter().all(|request| !request.headers.contains_key("x-hop")));
    assert!(include_str!("../../docs/services.md").contains(include_str!("forward.rs")));
}
