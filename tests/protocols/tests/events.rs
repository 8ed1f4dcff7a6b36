//! Server-sent events through a real nginx.

mod common;

use axum::{Router, body::Body, http::HeaderMap, response::IntoResponse};
use common::{client, flaky_server::FlakyServer, nginx::Nginx};
use futures_lite::{StreamExt, stream};
use retry_core::{Policy, Retry, http};
use std::{io, time::Duration};

const EVENT_COUNT: u32 = 36;

/// Sends up to five events after `Last-Event-ID`, and then cuts the connection within the next.
async fn send_events(headers: HeaderMap) -> impl IntoResponse {
    let last: u32 =
        headers.get("last-event-id").map_or(0, |id| id.to_str().unwrap().parse().unwrap());
    let events =
        (last + 1..=EVENT_COUNT.min(last + 5)).map(|id| Ok(format!("id: {id}\ndata: {id}\n\n")));
    let cut = [Ok("id: 999\ndata: incomplete".into()), Err(io::Error::other("cut"))];
    let parts = stream::iter(events.chain(cut)).then(async |part| {
        tokio::time::sleep(Duration::from_millis(10)).await;
        part
    });
    match last {
        EVENT_COUNT => ::http::StatusCode::NO_CONTENT.into_response(),
        _ => ([("content-type", "text/event-stream")], Body::from_stream(parts)).into_response(),
    }
}

#[tokio::test]
async fn every_event_arrives_once_through_upstream_cuts_and_restarts_of_nginx() {
    let upstream = FlakyServer::serving(Router::new().fallback(send_events));
    // Over HTTP/1.0, nginx turns an upstream cut into a clean end.
    for version in ["1.0", "1.1"] {
        let location = format!(
            "location / {{ proxy_pass {}; proxy_http_version {version}; proxy_buffering off; }}",
            upstream.url
        );
        let mut nginx = Nginx::start(&location).await;
        let policy = Policy::new().max_retries(999).max_delay(Duration::from_millis(20));
        let request = client().build().unwrap().get(format!("http://{}", nginx.address));
        let events = http::event_source(&Retry::http(policy), request);
        let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
        let reader =
            tokio::spawn(events.for_each(move |event| sender.send(event.unwrap().data).unwrap()));
        let mut received = Vec::new();
        while let Some(data) = receiver.recv().await {
            received.push(data);
            if received.len() % 12 == 2 {
                nginx.kill();
                tokio::time::sleep(Duration::from_millis(100)).await;
                nginx.restart().await;
            }
        }
        reader.await.unwrap();
        assert_eq!(received, Vec::from_iter((1..=EVENT_COUNT).map(|id| id.to_string())));
    }
}
