//! Server-sent events, by section 9.2 of the HTML standard.

use super::{
    Error, error_kind::ErrorKind, request_info::RequestInfo, reqwest::start,
    retry_after::get_header_text,
};
use crate::Retry;
use bytes::Bytes;
use core::{
    num::NonZeroUsize,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};
use futures_core::Stream;
use http::{
    HeaderName, HeaderValue, StatusCode,
    header::{ACCEPT, CONTENT_TYPE},
};
use hyper::body::Body as _;
use reqwest::{Body, Client, Request, RequestBuilder, Response};
use sse_core::{MessageEvent, SseDecoder, SseEvent};
use std::{
    boxed::Box,
    string::String,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

const MAX_EVENT_LENGTH: NonZeroUsize = NonZeroUsize::new(16 << 20).unwrap();
const MAX_LINE_LENGTH: usize = MAX_EVENT_LENGTH.get() + "\u{feff}event: ".len();
const MEDIA_TYPE: &str = "text/event-stream";
static LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");

/// A server-sent event. Needs the `sse` feature.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Its type, which is `message` if the server gave none.
    pub event: String,
    /// Its `data` lines, joined by line feeds.
    pub data: String,
    /// The last `id` that the server has sent, in this event or an earlier one. It is empty if there is none.
    pub id: String,
}

/// Follows a stream of server-sent events, and reconnects when it fails or closes. Needs the `sse` feature.
///
/// ```
/// use futures_lite::StreamExt;
/// use retry_core::{Retry, http};
///
/// async fn follow(client: &reqwest::Client, retry: &Retry<http::Error>, url: &str) -> Result<(), http::Error> {
///     let mut events = http::event_source(retry, client.get(url));
///     while let Some(event) = events.try_next().await? {
///         println!("{}: {}", event.event, event.data);
///     }
///     Ok(())
/// }
/// ```
///
/// It reconnects as [`Retry::stream`] does, and also after a clean close. It sends the last `id` as
/// `Last-Event-ID`, and waits at least as long as the server's `retry` field says. A 204 ends it.
///
/// It ends with an error if the response is not a 200 with the type `text/event-stream`, if an event or a
/// line exceeds 16 MiB, or if `retry` gives up. A request that is not idempotent, such as a POST without
/// an `Idempotency-Key`, is never sent again once its stream has opened, and ends when that closes.
///
/// Give the client a `read_timeout`, and no `timeout`, which would also cut a healthy stream.
pub fn event_source(
    retry: &Retry<Error>,
    request: RequestBuilder,
) -> impl Stream<Item = Result<Event, Error>> + Send + Unpin + use<> {
    let (client, request) = request.build_split();
    let (source, mut build_error) = match request {
        Ok(request) => (Some(Arc::new(Source::new(client, request))), None),
        Err(error) => (None, Some(Error::from(error))),
    };
    let retry = match source.clone() {
        Some(source) => extend_retry(retry, source),
        None => retry.clone().when(|_| false),
    };
    let open = move |()| {
        let source = source.clone().ok_or_else(|| build_error.take().expect("it is not retried"));
        async { source?.open().await }
    };
    Box::pin(retry.stream((), open, |(), _| ()))
}

fn extend_retry(retry: &Retry<Error>, source: Arc<Source>) -> Retry<Error> {
    let (config, filter_source) = (retry.to_config(), source.clone());
    retry
        .clone()
        .name(config.name.unwrap_or("retry_core::http::event_source"))
        .when(move |_| !filter_source.lock().is_final)
        .retry_after(move |error| {
            let requested = config.retry_after.as_ref().and_then(|retry_after| retry_after(error));
            requested.max(source.lock().reconnect_delay)
        })
}

struct Source {
    client: Client,
    request: Request,
    request_info: RequestInfo,
    session: Mutex<Session>,
}

/// What one connection leaves for the next.
#[derive(Default)]
struct Session {
    last_id: Option<Arc<str>>,
    reconnect_delay: Option<Duration>,
    /// The request is not idempotent, and the server has accepted it.
    is_final: bool,
}

impl Source {
    fn new(client: Client, mut request: Request) -> Self {
        request.headers_mut().entry(ACCEPT).or_insert(HeaderValue::from_static(MEDIA_TYPE));
        let given_id = request.headers_mut().remove(&LAST_EVENT_ID);
        let last_id = given_id.map(|id| String::from_utf8_lossy(id.as_bytes()).into());
        let request_info = RequestInfo::new(request.method(), request.headers());
        Self {
            client,
            request,
            request_info,
            session: Session { last_id, ..Session::default() }.into(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn create_error(&self, kind: ErrorKind) -> Error {
        self.add_context(Error::from_kind(kind))
    }

    fn add_context(&self, error: Error) -> Error {
        error.with_request(self.request_info.clone()).with_url(self.request.url())
    }

    async fn open(self: Arc<Self>) -> Result<Connection, Error> {
        let mut request =
            self.request.try_clone().ok_or_else(|| self.create_error(ErrorKind::StreamedBody))?;
        let last_id = self.lock().last_id.clone().filter(|id| !id.is_empty());
        if let Some(id) = &last_id {
            let id = HeaderValue::from_bytes(id.as_bytes());
            request.headers_mut().insert(
                &LAST_EVENT_ID,
                id.map_err(|_| self.create_error(ErrorKind::InvalidEventId))?,
            );
        }
        let (response, _) = start(&self.client, request).await?;
        self.lock().is_final = !self.request_info.is_idempotent();
        let body = match response.status() {
            StatusCode::NO_CONTENT => None,
            StatusCode::OK if is_event_stream(&response) => Some(response.into()),
            _ => return Err(self.create_error(ErrorKind::NotEventStream)),
        };
        let mut decoder = SseDecoder::with_limit(MAX_EVENT_LENGTH);
        decoder.reconnect_with_id(last_id);
        Ok(Connection { source: self, body, decoder, chunk: Bytes::new(), line_length: 0 })
    }
}

fn is_event_stream(response: &Response) -> bool {
    let media_type =
        get_header_text(response.headers(), CONTENT_TYPE).and_then(|value| value.split(';').next());
    media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case(MEDIA_TYPE))
}

struct Connection {
    source: Arc<Source>,
    /// `None` after a 204.
    body: Option<Body>,
    decoder: SseDecoder,
    /// What the decoder has yet to read of the last chunk.
    chunk: Bytes,
    /// The bytes since the last line end. The decoder would skip an endless comment for ever.
    line_length: usize,
}

impl Stream for Connection {
    type Item = Result<Event, Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        let error = loop {
            match this.decoder.next(&mut this.chunk) {
                Some(Ok(SseEvent::Message(message))) => {
                    return Poll::Ready(Some(Ok(create_event(message))));
                }
                Some(Ok(SseEvent::Retry(millis))) => {
                    this.source.lock().reconnect_delay = Some(Duration::from_millis(millis.into()));
                    continue;
                }
                None if this.line_length <= MAX_LINE_LENGTH => {}
                None | Some(Err(_)) => break Error::from_kind(ErrorKind::EventTooLarge),
            }
            let Some(body) = &mut this.body else { return Poll::Ready(None) };
            this.chunk = match ready!(Pin::new(body).poll_frame(cx)) {
                Some(Ok(frame)) => frame.into_data().unwrap_or_default(),
                Some(Err(error)) => break error.into(),
                None if this.source.lock().is_final => return Poll::Ready(None),
                None => break Error::from_kind(ErrorKind::EventStreamClosed),
            };
            this.line_length = match memchr::memrchr2(b'\n', b'\r', &this.chunk) {
                Some(index) => this.chunk.len() - index - 1,
                None => this.line_length + this.chunk.len(),
            };
        };
        this.source.lock().last_id = this.decoder.last_event_id().cloned();
        Poll::Ready(Some(Err(this.source.add_context(error))))
    }
}

fn create_event(MessageEvent { event, mut data, last_event_id }: MessageEvent) -> Event {
    // The decoder gives every event the capacity of the largest so far.
    data.shrink_to(data.len() * 2 + 1024);
    Event {
        event: event.into_owned(),
        data,
        id: last_event_id.as_deref().unwrap_or_default().into(),
    }
}
