//! `http::event_source`, against real servers on loopback.

use crate::common::*;
use crate::flaky_server::{FlakyServer, Reply, cut_short};
use axum::{Router, body::Body, http::HeaderMap};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::RequestBuilder;
use std::io;

const EVENT_STREAM: &[(&str, &str)] = &[("content-type", "Text/Event-Stream; charset=utf-8")];

fn create_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

/// Each event as `type|id|data`, or the error without its request.
async fn read_all(
    clock: &FakeClock,
    retry: &Retry<http::Error>,
    request: RequestBuilder,
) -> Vec<String> {
    let events = http::event_source(retry, request).map(|event| match event {
        Ok(event) => format!("{}|{}|{}", event.event, event.id, event.data),
        Err(error) => error.to_string().splitn(2, ": ").last().unwrap().to_owned(),
    });
    clock.run_async(events.collect()).await
}

/// Serves each body and closes cleanly, and then answers 204. Returns the events, the `Last-Event-ID` of
/// each request, and the delays.
async fn play(bodies: &[&'static str]) -> (Vec<String>, Vec<Option<String>>, Vec<Duration>) {
    let replies = bodies.iter().map(|body| Reply::Full(200, EVENT_STREAM, body));
    let server = FlakyServer::start(Vec::from_iter(replies.chain([Reply::Status(204)])));
    let clock = FakeClock::new();
    let events =
        read_all(&clock, &Retry::http(Policy::new()), create_client().get(&server.url)).await;
    let ids = server.requests().into_iter().map(|request| {
        assert_eq!(request.headers["accept"], "text/event-stream");
        request.headers.get("last-event-id").map(|id| String::from_utf8_lossy(id.as_bytes()).into())
    });
    (events, ids.collect(), clock.sleeps())
}

#[tokio::test]
async fn fields_follow_the_standard() {
    let (events, ids, _) = play(&[
        "\u{feff}data: a\r\ndata\rdata:  b\n\n: comment\nevent: add\nid: é1\ndata:c\n\ndata: d\n\n",
        "id: 2\n\nid: 3\ndata: incomplete\n",
        "\u{feff}data: e\n\nid\ndata: f\n\n",
        "id: a\0b\nunknown: x\ndata: g\n\n",
    ])
    .await;
    assert_eq!(
        events,
        ["message||a\n\n b", "add|é1|c", "message|é1|d", "message|2|e", "message||f", "message||g"]
    );
    assert_eq!(ids, [None, Some("é1".into()), Some("2".into()), None, None]);
}

#[tokio::test]
async fn every_reconnect_waits_for_the_retry_field() {
    let (_, _, delays) =
        play(&["retry: 5000\ndata\n\n", "", "retry: soon\ndata\n\n", "retry: 1\ndata\n\n"]).await;
    assert_eq!(delays, [secs(5), secs(5), secs(5), ms(8300)]);
}

#[tokio::test]
async fn an_id_that_is_no_header_value_and_a_server_that_only_closes_are_errors() {
    let (events, ..) = play(&["id: a\u{1}b\ndata\n\n"]).await;
    assert_eq!(events[1], "the `id` of the last event is not a valid value for `Last-Event-ID`");
    assert_eq!(play(&[""; 9]).await.0, ["the server closed the event stream"]);
}

#[tokio::test]
async fn another_response_or_an_invalid_request_fails_at_once() {
    let (clock, retry) = (FakeClock::new(), Retry::http(Policy::new()));
    for (reply, expected) in [
        (
            Reply::Full(200, &[("content-type", "text/html")], "data: a\n\n"),
            "is not a 200 with the content type",
        ),
        (Reply::Full(202, EVENT_STREAM, "data: a\n\n"), "is not a 200 with the content type"),
        (Reply::Status(404), "404"),
    ] {
        let server = FlakyServer::start([reply]);
        let events = read_all(&clock, &retry, create_client().get(&server.url)).await;
        assert!(events.len() == 1 && events[0].contains(expected), "{events:?}");
    }
    let retry = retry.or_when(|error| error.to_string().contains("not valid"));
    assert_eq!(
        read_all(&clock, &retry, create_client().get("no URL")).await,
        ["the request is not valid"]
    );
    assert_eq!(clock.sleeps(), []);
}

#[tokio::test]
async fn a_post_is_never_sent_again_once_its_stream_has_opened() {
    let (clock, retry) = (FakeClock::new(), Retry::http(Policy::new()).or_when(|_| true));
    let script =
        [Reply::Status(429), Reply::Full(200, EVENT_STREAM, "data: a\n\n"), Reply::Status(204)];
    for (key, request_count) in [("", 2), ("key", 3)] {
        let server = FlakyServer::start(script.clone());
        let request =
            create_client().post(&server.url).header("idempotency-key", key).body("prompt");
        assert_eq!(read_all(&clock, &retry, request).await, ["message||a"]);
        assert_eq!(server.requests().len(), request_count);
    }
    let respond = async || ([EVENT_STREAM[0]], cut_short("data: a\n\n".into()));
    let server = FlakyServer::serving(Router::new().fallback(respond));
    let events = read_all(&clock, &retry, create_client().post(&server.url)).await;
    assert_eq!(events, ["message||a", "the connection failed before the response was complete"]);
}

#[tokio::test]
async fn no_event_is_lost_or_repeated_and_reconnecting_takes_no_token() {
    /// Two of 40 events, and then the connection closes in the middle of the third.
    async fn send_two_events(headers: HeaderMap) -> impl axum::response::IntoResponse {
        let last: u32 = headers["last-event-id"].to_str().unwrap().parse().unwrap();
        let text =
            String::from_iter([last + 1, last + 2].map(|id| format!("id: {id}\ndata: {id}\n\n")));
        let status = ::http::StatusCode::from_u16(if last == 40 { 204 } else { 200 }).unwrap();
        let body = if last == 40 {
            Body::empty()
        } else {
            cut_short(format!("{text}id: {}\ndata: ha", last + 3).into())
        };
        (status, [EVENT_STREAM[0]], body)
    }
    let (server, clock) =
        (FlakyServer::serving(Router::new().fallback(send_two_events)), FakeClock::new());
    let retry = Retry::http(Policy::new()).budget(RetryBudget::new(0, 0.0));
    let events =
        http::event_source(&retry, create_client().get(&server.url).header("last-event-id", 4));
    let task =
        tokio::spawn(clock.run_async(events.map_ok(|event| event.data).try_collect::<Vec<_>>()));
    assert_eq!(task.await.unwrap().unwrap(), Vec::from_iter((5..=40).map(|id| id.to_string())));
    assert_eq!(clock.sleeps().len(), 18);
}

#[test]
fn an_endless_line_or_event_is_an_error_in_bounded_memory() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for (start, repeated) in [
        ("data: ", "x"),
        (": ", "x"),
        ("", "x"),
        ("id: ", "x"),
        ("", "data: a long line of text, of which an event has no end\n"),
    ] {
        let respond = async move || {
            let chunk = bytes::Bytes::from(repeated.repeat((1 << 16) / repeated.len()));
            let chunks = stream::iter([start.into()]).chain(stream::repeat(chunk));
            ([EVENT_STREAM[0]], Body::from_stream(chunks.map(io::Result::Ok)))
        };
        let server = FlakyServer::serving(Router::new().fallback(respond));
        let request = create_client().get(&server.url);
        let allocations = allocation_counter::measure(|| {
            let events =
                runtime.block_on(read_all(&FakeClock::new(), &Retry::http(Policy::new()), request));
            assert_eq!(events, ["an event or one of its lines exceeds the limit of 16 MiB"]);
        });
        assert!(allocations.bytes_max < 64 << 20, "{allocations:?}");
    }
}

#[tokio::test]
async fn an_event_of_the_limit_is_delivered_and_does_not_enlarge_later_ones() {
    let respond =
        async || ([EVENT_STREAM[0]], format!("data: {}\n\ndata: a\n\n", "x".repeat(16 << 20)));
    let server = FlakyServer::serving(Router::new().fallback(respond));
    let events = http::event_source(&Retry::http(Policy::new()), create_client().post(&server.url));
    let events: Vec<_> = events.try_collect().await.unwrap();
    assert!(events[0].data.len() == 16 << 20 && events[1].data.capacity() < 2000);
}

#[tokio::test]
async fn streams_with_only_comments_outlive_the_timeout_of_their_client() {
    let respond = async || {
        let comments = stream::iter([io::Result::Ok(": keep-alive\n")]).chain(stream::pending());
        ([EVENT_STREAM[0]], Body::from_stream(comments))
    };
    let server = FlakyServer::serving(Router::new().fallback(respond));
    let (breaker, retries) =
        (std::sync::Arc::new(CircuitBreaker::new(20, secs(99))), std::sync::Arc::new(Calls::new()));
    let counter = retries.clone();
    let retry =
        Retry::http(Policy::new().base_delay(ms(1))).reset_after(ms(1)).breaker(breaker.clone());
    let retry = retry.budget(RetryBudget::new(10, 0.1)).on_retry(move |_| _ = counter.next());
    let client = create_client();
    let mut events = stream::select_all(
        (0..20).map(|_| http::event_source(&retry, client.get(&server.url).timeout(ms(400)))),
    );
    while retries.count() < 100 {
        assert!(tokio::time::timeout(ms(50), events.next()).await.is_err());
    }
    assert_eq!(breaker.state(), CircuitState::Closed);
}
