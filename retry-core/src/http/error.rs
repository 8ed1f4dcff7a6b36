//! The error of one attempt, and how it is shown.

use super::{error_kind::ErrorKind, request_info::RequestInfo};
use crate::{CircuitOpen, NotReady, TimedOut, telemetry::ErrorFields};
use core::{fmt, time::Duration};
use http::{HeaderMap, Method, StatusCode};
use std::{boxed::Box, format, string::String, vec::Vec};

pub(super) type BoxError = Box<dyn core::error::Error + Send + Sync>;

/// Why an HTTP attempt failed.
///
/// It displays on one line, with the start of the server's message:
///
/// ```text
/// POST http://localhost/v1/complete: 429 Too Many Requests: "slow down\n"
/// ```
///
/// `Display`, `Debug` and its sources leave out the URL's query and credentials, and all headers,
/// because those often hold keys.
pub struct Error(pub(super) Box<Details>);

pub(super) struct Details {
    pub(super) cause: Cause,
    pub(super) request_info: Option<RequestInfo>,
    /// Without its secrets.
    pub(super) url: Option<String>,
    pub(super) source: Option<BoxError>,
    /// How many errors at the top of `source` hold a secret, and so are never shown.
    pub(super) hidden: usize,
}

#[derive(Clone)]
pub(super) enum Cause {
    Status { status: StatusCode, headers: Option<HeaderMap>, body: Vec<u8> },
    Kind(ErrorKind),
}

impl Error {
    pub(super) fn new(cause: Cause) -> Self {
        Self(Box::new(Details { cause, request_info: None, url: None, source: None, hidden: 0 }))
    }

    pub(super) fn from_kind(kind: ErrorKind) -> Self {
        Self::new(Cause::Kind(kind))
    }

    pub(super) fn from_response(status: StatusCode, headers: HeaderMap, body: Vec<u8>) -> Self {
        Self::new(Cause::Status { status, headers: Some(headers), body })
    }

    /// The error of a response with `status` to a request with `method`, for testing a filter. It has no
    /// headers, body or URL, and counts as not redirected.
    ///
    /// ```
    /// # use http::{Method, StatusCode};
    /// # use retry_core::http::Error;
    /// assert!(Error::from_status(Method::GET, StatusCode::BAD_GATEWAY).is_retryable());
    /// assert!(!Error::from_status(Method::POST, StatusCode::BAD_GATEWAY).is_retryable());
    /// ```
    #[must_use]
    pub fn from_status(method: Method, status: StatusCode) -> Self {
        let request_info =
            RequestInfo { was_direct: true, ..RequestInfo::new(&method, &HeaderMap::new()) };
        Self::from_response(status, HeaderMap::new(), Vec::new()).with_request(request_info)
    }

    pub(super) fn with_request(mut self, request_info: RequestInfo) -> Self {
        self.0.request_info = Some(request_info);
        self
    }

    pub(super) fn with_source(mut self, source: Option<BoxError>) -> Self {
        self.0.source = source;
        self
    }

    pub(super) fn kind(&self) -> Option<ErrorKind> {
        if let Cause::Kind(kind) = self.0.cause { Some(kind) } else { None }
    }

    /// Adds what a log may show, which is never a path, a query, a header or a body.
    pub(super) fn describe(&self, fields: &mut ErrorFields) {
        fields.status = self.status().map(|status| status.as_u16());
        fields.kind = self.kind().map(|kind| format!("{kind:?}"));
        fields.origin =
            self.url().map(|url| url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/"));
    }

    /// The method of the request, if the error knows it.
    #[must_use]
    pub fn method(&self) -> Option<&Method> {
        Some(&self.0.request_info.as_ref()?.method)
    }

    /// The URL at which the request failed, without its query or credentials, if the error knows it.
    #[must_use]
    pub fn url(&self) -> Option<&str> {
        self.0.url.as_deref()
    }

    /// The status, if that is what failed.
    #[must_use]
    pub fn status(&self) -> Option<StatusCode> {
        if let Cause::Status { status, .. } = self.0.cause { Some(status) } else { None }
    }

    /// The headers that came with the status.
    #[must_use]
    pub fn headers(&self) -> Option<&HeaderMap> {
        if let Cause::Status { headers, .. } = &self.0.cause { headers.as_ref() } else { None }
    }

    /// Of the body that came with the status, what arrived within a second, up to 64 KiB. It is
    /// empty for other errors, and in the middleware, which leaves bodies unread.
    #[must_use]
    pub fn body(&self) -> &[u8] {
        if let Cause::Status { body, .. } = &self.0.cause { body } else { &[] }
    }

    /// The delay that the server asked for, as [`retry_after`](crate::http::retry_after) reads it.
    #[must_use]
    pub fn retry_after(&self) -> Option<Duration> {
        super::retry_after::retry_after(self.headers()?)
    }

    /// Whether the attempt ran past the client's timeout, or past `timeout_ms`.
    #[must_use]
    pub fn is_timeout(&self) -> bool {
        matches!(
            self.kind(),
            Some(ErrorKind::RequestTimeout | ErrorKind::ConnectTimeout | ErrorKind::AttemptTimeout)
        )
    }

    /// Whether a breaker rejected the call, so that nothing was sent.
    #[must_use]
    pub fn is_circuit_open(&self) -> bool {
        self.kind() == Some(ErrorKind::CircuitOpen)
    }
}

macro_rules! impl_from {
    ($($error:ident => $kind:ident),*) => {$(
        impl From<$error> for Error {
            fn from(_: $error) -> Self {
                Self::from_kind(ErrorKind::$kind)
            }
        }
    )*};
}
impl_from!(TimedOut => AttemptTimeout, NotReady => NotReady, CircuitOpen => CircuitOpen);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.0.request_info, &self.0.url) {
            (Some(request_info), Some(url)) => write!(f, "{} {url}: ", request_info.method)?,
            (None, Some(url)) => write!(f, "{url}: ")?,
            (_, None) => {}
        }
        match &self.0.cause {
            Cause::Status { status, body, .. } => format_status(*status, body, f),
            Cause::Kind(kind) => write!(f, "{kind}"),
        }
    }
}

fn format_status(status: StatusCode, body: &[u8], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    const SHOWN_CHARS: usize = 200;
    write!(f, "{}", status.as_u16())?;
    status.canonical_reason().map_or(Ok(()), |reason| write!(f, " {reason}"))?;
    let body = String::from_utf8_lossy(body);
    match body.char_indices().nth(SHOWN_CHARS) {
        _ if body.is_empty() => Ok(()),
        Some((end, _)) => write!(f, ": {:?}...", &body[..end]),
        None => write!(f, ": {body:?}"),
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http::Error({self})")
    }
}

impl core::error::Error for Error {
    fn source(&self) -> Option<&(dyn core::error::Error + 'static)> {
        super::error_kind::list_causes(self.0.source.as_deref()?).nth(self.0.hidden)
    }
}
