//! What an HTTP/2 server says of a POST that it has, or has not, processed.

mod common;

use common::*;
use http_body_util::Full;
use hyper_util::{client::legacy::Client, rt::TokioExecutor};
use retry_core::http;
use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::SeqCst},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tower::{Layer, ServiceExt};

/// The retries of a POST through `send`, the middleware and the layer, and whether each succeeded.
async fn post(url: impl AsyncFn() -> String) -> [(u32, bool); 3] {
    let client = client().http2_prior_knowledge().build().unwrap();
    let (one, other, first, second) =
        (ObservedRetry::new(9), ObservedRetry::new(9), url().await, url().await);
    let sent = one.retry.run_async(|| http::send(client.post(&first).body("pay"))).await;
    let middleware = http::Middleware::new(other.retry.clone());
    let client = reqwest_middleware::ClientBuilder::new(client).with(middleware).build();
    let passed = client.post(second).body("pay").send().await;
    let (third, hyper) = (
        ObservedRetry::new(9),
        Client::builder(TokioExecutor::new()).http2_only(true).build_http(),
    );
    let request =
        ::http::Request::post(url().await).body(Full::<bytes::Bytes>::from("pay")).unwrap();
    let layered = http::Layer::new(third.retry.clone()).layer(hyper).oneshot(request).await;
    [
        (one.retries(), sent.is_ok()),
        (other.retries(), passed.is_ok()),
        (third.retries(), layered.is_ok()),
    ]
}

/// Resets the first three streams, which is as often as reqwest itself sends a refused one.
async fn resetting(reason: h2::Reason) -> String {
    let streams = Arc::new(AtomicU32::new(0));
    let address = listen(move |connection| {
        let streams = streams.clone();
        async move {
            let mut connection = h2::server::handshake(connection).await.unwrap();
            while let Some(Ok((_, mut reply))) = connection.accept().await {
                match streams.fetch_add(1, SeqCst) {
                    0..3 => reply.send_reset(reason),
                    _ => _ = reply.send_response(Default::default(), true),
                }
            }
        }
    });
    format!("http://{}", address.await)
}

#[tokio::test]
async fn only_a_refused_stream_counts_as_no_connection() {
    assert_eq!(
        post(|| resetting(h2::Reason::REFUSED_STREAM)).await,
        [(1, true), (1, true), (3, true)]
    );
    assert_eq!(post(|| resetting(h2::Reason::INTERNAL_ERROR)).await, [(0, false); 3]);
}

/// Reads the request on stream 1, sends GOAWAY and closes. h2's server cannot choose the number.
async fn go_away(mut connection: TcpStream, last_stream: u8, code: u8) -> std::io::Result<()> {
    const EMPTY_SETTINGS: [u8; 9] = [0, 0, 0, 4, 0, 0, 0, 0, 0];
    connection.write_all(&EMPTY_SETTINGS).await?;
    let mut received = Vec::new();
    while !received.windows(3).any(|bytes| bytes == b"pay") {
        received.push(connection.read_u8().await?);
    }
    connection.write_all(&[0, 0, 8, 7, 0, 0, 0, 0, 0, 0, 0, 0, last_stream, 0, 0, 0, code]).await?;
    connection.shutdown().await?;
    connection.read_to_end(&mut received).await.map(drop)
}

#[tokio::test]
async fn only_a_stream_above_the_last_one_of_a_goaway_is_repeated() {
    // These are NO_ERROR and ENHANCE_YOUR_CALM.
    for code in [0, 11] {
        for (last_stream, retries) in [(0, 3), (1, 0)] {
            let url = async || {
                format!(
                    "http://{}",
                    listen(move |connection| go_away(connection, last_stream, code)).await
                )
            };
            assert_eq!(post(url).await, [(retries, false); 3], "{code} {last_stream}");
        }
    }
}

#[tokio::test]
async fn a_reset_without_error_is_not_the_end_of_a_body() {
    let address = listen(async |connection| {
        let mut connection = h2::server::handshake(connection).await.unwrap();
        while let Some(Ok((_, mut responder))) = connection.accept().await {
            let mut body = responder.send_response(Default::default(), false).unwrap();
            body.send_data(bytes::Bytes::from("half"), false).unwrap();
            tokio::spawn(async move {
                // A reset would discard the frames that are still queued.
                tokio::time::sleep(std::time::Duration::from_millis(50)).await;
                body.send_reset(h2::Reason::NO_ERROR);
            });
        }
    });
    let (client, url) =
        (client().http2_prior_knowledge().build().unwrap(), format!("http://{}", address.await));
    assert!(http::send(client.get(url)).await.unwrap_err().is_retryable());
}

/// Answers 429 without reading the body. Before that it answers a POST with `redirect`, to its own
/// URL. It resets the upload, or else `holds_upload` open.
async fn answer_early(redirect: Option<u16>, holds_upload: bool) -> String {
    let address = listen(move |connection| async move {
        let (mut connection, mut uploads) =
            (h2::server::handshake(connection).await.unwrap(), Vec::new());
        while let Some(Ok((request, mut responder))) = connection.accept().await {
            let status = redirect.filter(|_| request.method() == "POST").unwrap_or(429);
            let response = ::http::Response::builder().status(status).header("location", "/");
            _ = responder.send_response(response.body(()).unwrap(), true);
            uploads.extend(holds_upload.then_some(request));
        }
    });
    format!("http://{}/", address.await)
}

#[tokio::test(flavor = "multi_thread")]
async fn an_early_429_for_a_large_post_has_the_same_result_every_time() {
    let body = bytes::Bytes::from(vec![0; 1 << 20]);
    for (redirect, expected) in [(None, 3), (Some(302), 0), (Some(303), 0)] {
        for round in 0..20 {
            let url = answer_early(redirect, round % 2 == 0).await;
            let client = client().http2_prior_knowledge().build().unwrap();
            let [direct, typed, untyped] = [(); 3].map(|()| ObservedRetry::new(9));
            let post = || client.post(&url).body(body.clone());
            let error = direct.retry.run_async(|| http::send(post())).await.unwrap_err();
            assert!(error.status().is_some_and(|status| status == 429), "{error}");
            for (observed, request) in
                [(&typed, post().header("content-type", "text/plain")), (&untyped, post())]
            {
                let middleware = http::Middleware::new(observed.retry.clone());
                let client =
                    reqwest_middleware::ClientBuilder::new(client.clone()).with(middleware).build();
                assert_eq!(client.execute(request.build().unwrap()).await.unwrap().status(), 429);
            }
            assert_eq!(
                [direct.retries(), typed.retries(), untyped.retries()],
                [expected, expected, 0]
            );
        }
    }
}
