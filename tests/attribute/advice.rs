//! The fixes that the errors in `ui/` offer for types of other crates, and for async mistakes.

use crate::common::*;
use crate::flaky_server::{FlakyServer, Reply};

#[sync_and_async]
async fn a_tonic_request_is_converted_once_or_built_in_the_body(_: &FakeClock) {
    async fn convert_once(request: tonic::Request<String>, calls: &Calls) -> Option<String> {
        let message = request.into_inner();
        retrying!(clone(message), async || calls.fail(1).ok().and(Some(message))).await
    }
    #[retry]
    async fn build_in_body(message: String, calls: &Calls) -> Option<String> {
        let request = tonic::Request::new(message);
        calls.fail(1).ok().and(Some(request.into_inner()))
    }
    assert_eq!(convert_once(tonic::Request::new("a".into()), &Calls::new()).await.unwrap(), "a");
    assert_eq!(build_in_body("b".into(), &Calls::new()).await.unwrap(), "b");
}

#[tokio::test]
async fn a_request_builder_is_copied_or_built_in_the_body() {
    #[retry(base_delay_ms = 0)]
    async fn send_copy(request: reqwest::RequestBuilder) -> Option<reqwest::Response> {
        request.try_clone()?.send().await.ok()
    }
    #[retry(base_delay_ms = 0)]
    async fn build_in_body(client: &reqwest::Client, url: &str) -> Option<reqwest::Response> {
        client.put(url).body("a").send().await.ok()
    }
    let server = FlakyServer::start([Reply::Close, Reply::Status(200), Reply::Close]);
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    assert!(send_copy(client.put(&server.url).body("a")).await.is_some());
    assert!(build_in_body(&client, &server.url).await.is_some());
    assert_eq!(Vec::from_iter(server.requests().into_iter().map(|request| request.body)), ["a"; 4]);
}

#[tokio::test(start_paused = true)]
async fn a_future_is_awaited_in_an_async_closure_and_a_fallback_in_the_caller() {
    let calls = Calls::new();
    let fetch = async || calls.fail(4);
    let value = match retrying!(async || fetch().await).await {
        Err(last_run) => fetch().await.map(|run| (last_run, run)),
        Ok(run) => panic!("run {run} succeeded"),
    };
    assert_eq!(value, Ok((4, 5)));
}
