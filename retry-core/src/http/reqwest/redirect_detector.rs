//! The proof that reqwest has followed no redirect but a 307 or 308.
//!
//! reqwest gives no sign of a redirect. But it holds any body until it has connected, and bytes
//! for as long as it might have to send them again. When a 301, 302 or 303 makes a GET of a POST it
//! drops them, and yields before it continues. So if the body lives until the last poll of the
//! response, and no longer, there was no such redirect.
//!
//! A connection may still hold a large body when an early response arrives. So for such a body the
//! proof watches the value of `Content-Type` or `Content-Length`, which the same redirects remove, and
//! which a connection drops as soon as it has written the head.
//!
//! A PATCH keeps its body through a 301 or 302, so for it there is no proof.

use crate::http::request_info::RequestInfo;
use bytes::Bytes;
use core::{
    future::poll_fn,
    mem::take,
    pin::{Pin, pin},
    task::{Context, Poll},
};
use http::{
    HeaderName, HeaderValue, Method,
    header::{CONTENT_LENGTH, CONTENT_TYPE},
};
use hyper::body::{Frame, SizeHint};
use reqwest::{Body, Request};
use std::{
    sync::{Arc, OnceLock, Weak},
    thread::{self, ThreadId},
};

/// The initial flow-control window of HTTP/2. A larger body cannot be sent at once.
const MAX_SMALL_BODY: usize = 65_535;

pub(super) struct RedirectDetector {
    request_info: RequestInfo,
    /// `None` if nothing is watched.
    dropped_on: Option<DroppedOn>,
    /// Lives as long as anyone holds the whole request, which reqwest does not.
    request_copies: Weak<()>,
    /// Set once the header of `track_origin` has been dropped.
    origin_marker: Option<DroppedOn>,
}

impl RedirectDetector {
    #[inline]
    pub(super) fn start(request: &mut Request) -> Self {
        let request_info = RequestInfo::new(request.method(), request.headers());
        let needs_proof = request_info.method == Method::POST && !request_info.has_key;
        let dropped_on = needs_proof.then(|| {
            let header = get_large_length(request).and_then(|_| find_body_header(request));
            let header = header.and_then(|name| watch_header(request.headers_mut().get_mut(name)?));
            header.unwrap_or_else(|| watch_body(request))
        });
        Self { request_info, dropped_on, request_copies: Weak::new(), origin_marker: None }
    }

    /// The error of a request holds its first URL, even after a redirect. But a redirect to another
    /// origin removes certain headers, so this watches one of them. If the request has none it adds an
    /// empty `Cookie2`, an obsolete header that servers ignore.
    #[cfg(feature = "reqwest-middleware")]
    pub(super) fn track_origin(&mut self, request: &mut Request) {
        use http::header::{AUTHORIZATION, COOKIE};
        let present =
            [AUTHORIZATION, COOKIE].into_iter().find(|name| request.headers().contains_key(name));
        let header =
            request.headers_mut().entry(present.unwrap_or(HeaderName::from_static("cookie2")));
        self.origin_marker = watch_header(header.or_insert(HeaderValue::from_static("")));
    }

    /// A copy that a later middleware keeps would hold the body too, and so hide a redirect. It
    /// also holds the request's extensions, which reqwest drops as it starts to send.
    #[cfg(feature = "reqwest-middleware")]
    #[inline]
    pub(super) fn track_copies(&mut self, mut request: Request) -> reqwest::Result<Request> {
        use {core::mem::replace, reqwest::Url, std::sync::LazyLock};

        #[derive(Clone)]
        struct Copied(#[expect(dead_code, reason = "only its count is read")] Arc<()>);

        if self.dropped_on.is_none() {
            return Ok(request);
        }
        // Only this way leads to the extensions. It parses the URL twice, and loses its fragment, so
        // a short one takes its place.
        static SHORT: LazyLock<Url> = LazyLock::new(|| "http://a".parse().expect("a URL"));
        let (url, count) = (replace(request.url_mut(), SHORT.clone()), Arc::new(()));
        self.request_copies = Arc::downgrade(&count);
        let mut plain = http::Request::try_from(request)?;
        plain.extensions_mut().insert(Copied(count));
        let mut request = Request::try_from(plain)?;
        *request.url_mut() = url;
        Ok(request)
    }

    /// Awaits the response, and says what is known of the request by then.
    pub(super) async fn await_response<F: Future>(
        mut self,
        response: F,
    ) -> (F::Output, RequestInfo) {
        let dropped_on = || self.dropped_on.as_ref().and_then(|thread| thread.get());
        let (mut was_held, mut has_left_origin, mut is_first_poll) = (false, false, true);
        let response = {
            let mut response = pin!(response);
            poll_fn(|cx| {
                // A redirect yields, so there was none if the first poll is also the last.
                let has_no_copy =
                    take(&mut is_first_poll) || self.request_copies.strong_count() == 0;
                was_held = dropped_on().is_none() && has_no_copy;
                has_left_origin =
                    self.origin_marker.as_ref().is_some_and(|marker| marker.get().is_some());
                response.as_mut().poll(cx)
            })
            .await
        };
        // A connection that is still sending the body drops it later, or on another thread.
        self.request_info.was_direct =
            was_held && dropped_on().is_some_and(|thread_id| *thread_id == thread::current().id());
        (response, RequestInfo { has_left_origin, ..self.request_info })
    }
}

/// Whether the proof has only a large body to watch. Over HTTP/2 it would then hold or fail by chance.
#[cfg(feature = "reqwest-middleware")]
#[inline]
pub(super) fn is_large_without_header(request: &Request) -> bool {
    get_large_length(request).is_some() && find_body_header(request).is_none()
}

/// Gives a large body a header to watch. The middleware must not do this, because a later one may
/// replace the body and leave the length.
#[inline]
pub(super) fn declare_large_length(request: &mut Request) {
    if let Some(length) = get_large_length(request) {
        request.headers_mut().entry(CONTENT_LENGTH).or_insert(length.into());
    }
}

#[inline]
fn get_large_length(request: &Request) -> Option<usize> {
    Some(request.body()?.as_bytes()?.len()).filter(|length| *length > MAX_SMALL_BODY)
}

fn find_body_header(request: &Request) -> Option<HeaderName> {
    [CONTENT_LENGTH, CONTENT_TYPE].into_iter().find(|name| request.headers().contains_key(name))
}

fn watch_body(request: &mut Request) -> DroppedOn {
    let (body, dropped_on) = (request.body_mut().take().unwrap_or_default(), DroppedOn::default());
    let recorder = DropRecorder { body, dropped_on: dropped_on.clone() };
    *request.body_mut() = Some(match recorder.body.as_bytes() {
        Some(_) => Bytes::from_owner(recorder).into(),
        None => Body::wrap(recorder),
    });
    dropped_on
}

fn watch_header(value: &mut HeaderValue) -> Option<DroppedOn> {
    let dropped_on = DroppedOn::default();
    let recorder =
        DropRecorder { body: value.as_bytes().to_vec().into(), dropped_on: dropped_on.clone() };
    *value = HeaderValue::from_maybe_shared(Bytes::from_owner(recorder)).ok()?;
    // Or HTTP/2 would keep the value in its table of headers.
    value.set_sensitive(true);
    Some(dropped_on)
}

/// The thread on which the watched value was dropped.
type DroppedOn = Arc<OnceLock<ThreadId>>;

struct DropRecorder {
    body: Body,
    dropped_on: DroppedOn,
}

impl Drop for DropRecorder {
    fn drop(&mut self) {
        _ = self.dropped_on.set(thread::current().id());
    }
}

impl AsRef<[u8]> for DropRecorder {
    fn as_ref(&self) -> &[u8] {
        self.body.as_bytes().unwrap_or_default()
    }
}

impl hyper::body::Body for DropRecorder {
    type Data = Bytes;
    type Error = reqwest::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<reqwest::Result<Frame<Bytes>>>> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }
}
