//! A response whose body resumes by itself.

mod transfer;
mod validator;

use super::reqwest::{body::head, start};
use crate::{
    Retry,
    breaker::permit::PermitHolder,
    execution::{engine::OwnedExecution, progress::CallKind},
    http::{Error, error_kind::ErrorKind, request_info::RequestInfo},
};
use bytes::Bytes;
use core::{
    future::poll_fn,
    mem::replace,
    pin::Pin,
    task::{Context, Poll, ready},
};
use http::{
    HeaderMap, HeaderValue, Method, StatusCode,
    header::{ACCEPT_ENCODING, IF_RANGE, RANGE},
};
use hyper::body::{Body as _, Frame, SizeHint};
use reqwest::{Body, Client, Request, RequestBuilder, Response};
use std::{
    boxed::Box,
    sync::{Mutex, PoisonError},
};
use transfer::{Head, RequestedRange, Transfer};

/// Gets a file, and resumes it when the connection fails. Needs the `reqwest` feature.
///
/// ```
/// use retry_core::{Retry, http};
///
/// async fn length(client: &reqwest::Client, retry: &Retry<http::Error>, url: &str) -> Result<usize, http::Error> {
///     let (mut response, mut length) = (http::download(retry, client.get(url)).await?, 0);
///     while let Some(chunk) = response.chunk().await? {
///         length += chunk.len();
///     }
///     Ok(length)
/// }
/// ```
///
/// It returns once the first bytes have come. The response is read like any other, in constant
/// memory. New bytes reset the retry count, the backoff and `max_elapsed`, and from the first on, neither
/// the breaker nor the budget ends it. Give the client a `read_timeout`, or a connection that stalls is never cut.
///
/// It asks for `Accept-Encoding: identity`, and for the rest with `Range`, within any one range that
/// the request asks for. It joins two responses only if they have the same final URL (less its query),
/// total length and validator, and if the last 32 bytes, which it requests again, are identical. A
/// validator is a strong `ETag`, or a `Last-Modified` from at least a second before the first `Date`.
/// If the server sends that file from its start, the bytes that were delivered are skipped.
///
/// Otherwise reading fails, and the [`Error`] that `?` makes says why. That error is
/// [retryable](Error::is_retryable), so a `#[retry(with = ..)]` around the function starts from byte 0.
///
/// # Errors
///
/// The request is not a GET, or asks for several ranges, or `retry` gives up before the first bytes.
pub async fn download(retry: &Retry<Error>, request: RequestBuilder) -> Result<Response, Error> {
    let (client, request) = request.build_split();
    let source = Source::new(client, request?)?;
    let requested =
        RequestedRange::new(source.request.headers()).map_err(|kind| source.error(kind))?;
    let mut execution =
        OwnedExecution::from_config(retry.to_config(), "retry_core::http::download");
    // Until bytes have been delivered, any version of the file is acceptable.
    let opened = loop {
        execution.ready().await?;
        let result = execution.run_attempt_async(source.open(requested)).await;
        if execution.record_result(&result) {
            break result?;
        }
    };
    let (head, reader, first) = match opened {
        Opened::File(head, reader, first) => (head, *reader, first),
        Opened::Other(response) => return Ok(response),
    };
    execution.set_kind(CallKind::Download);
    let may_be_gzip = GZIP_MAGIC.starts_with(&first[..first.len().min(GZIP_MAGIC.len())]);
    let download = Download { execution, source, reader, may_be_gzip, has_resumed: false };
    let body = Resuming { first: Some(first), state: State::Reading(Box::new(download)) };
    Ok(head.map(|()| Body::wrap(body)).into())
}

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

struct Source {
    client: Client,
    request: Request,
}

enum Opened {
    /// With its first bytes, which are empty only if the file is.
    File(http::Response<()>, Box<Reader>, Bytes),
    /// Such as a 304.
    Other(Response),
}

impl Source {
    fn new(client: Client, mut request: Request) -> Result<Self, Error> {
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let source = Self { client, request };
        if source.request.method() == Method::GET {
            Ok(source)
        } else {
            Err(source.error(ErrorKind::NotGet))
        }
    }

    fn error(&self, kind: ErrorKind) -> Error {
        self.add_context(Error::from_kind(kind))
    }

    fn add_context(&self, error: Error) -> Error {
        error
            .with_request(RequestInfo::new(self.request.method(), self.request.headers()))
            .with_url(self.request.url())
    }

    /// Sends a copy of the request, with the headers that `edit` leaves.
    async fn send(&self, edit: impl FnOnce(&mut HeaderMap)) -> Result<Response, Error> {
        let mut request = self.request.try_clone().ok_or_else(|| self.error(ErrorKind::NotGet))?;
        edit(request.headers_mut());
        Ok(start(&self.client, request).await?.0)
    }

    async fn open(&self, requested: RequestedRange) -> Result<Opened, Error> {
        let mut response = self.send(|_| ()).await?;
        let Some(first) = get_head(&response) else { return Ok(Opened::Other(response)) };
        let transfer = Transfer::start(requested, &first).map_err(|kind| self.error(kind))?;
        let mut head = head!(response);
        transfer.describe(head.headers_mut());
        let mut reader = Box::new(Reader { transfer, body: response.into() });
        let first =
            poll_fn(|cx| reader.poll_next(cx)).await.map_err(|error| self.add_context(error))?;
        Ok(Opened::File(head, reader, first.unwrap_or_default()))
    }
}

fn get_head(response: &Response) -> Option<Head<'_>> {
    let (status, version, headers) = (response.status(), response.version(), response.headers());
    let location = response.url().as_str().split(['?', '#']).next()?;
    matches!(status.as_u16(), 200 | 206).then_some(Head { location, status, version, headers })
}

struct Reader {
    transfer: Transfer,
    body: Body,
}

impl Reader {
    /// `None` once the file is whole.
    #[inline]
    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>, Error>> {
        while !self.transfer.is_complete() {
            let Some(frame) = ready!(Pin::new(&mut self.body).poll_frame(cx)) else {
                self.transfer.finish_part().map_err(Error::from_kind)?;
                break;
            };
            let mut chunk = frame?.into_data().unwrap_or_default();
            self.transfer.take(&mut chunk).map_err(Error::from_kind)?;
            if !chunk.is_empty() {
                return Poll::Ready(Ok(Some(chunk)));
            }
        }
        Poll::Ready(Ok(None))
    }
}

struct Download {
    execution: OwnedExecution<Error>,
    source: Source,
    reader: Reader,
    /// Whether the bytes that were delivered start as gzip does.
    may_be_gzip: bool,
    has_resumed: bool,
}

impl Download {
    /// Gets a response that holds the rest, after the last one ended in `error`. `None` means that
    /// the file has turned out to be whole.
    async fn resume(mut self: Box<Self>, mut error: Error) -> Result<Option<Box<Self>>, Error> {
        self.reader.body = Body::default();
        loop {
            if let Some(kind) = self.find_restart_cause(&error) {
                if self.reader.transfer.may_be_complete() && self.is_decompressed().await {
                    return Ok(None);
                }
                let source = (error.kind() != Some(kind)).then(|| error.into());
                let error = self.source.error(kind).with_source(source);
                self.execution.give_up(&error);
                return Err(error);
            }
            error = self.source.add_context(error);
            if !self.execution.try_schedule_retry(&error) {
                return Err(error);
            }
            self.execution.ready().await?;
            self.has_resumed = true;
            match self.join().await {
                Ok(()) => return Ok(Some(self)),
                Err(next_error) => error = next_error,
            }
        }
    }

    /// Why the download cannot be resumed after `error`, if a new one may still succeed.
    fn find_restart_cause(&self, error: &Error) -> Option<ErrorKind> {
        let is_range_error = error.status() == Some(StatusCode::RANGE_NOT_SATISFIABLE)
            || matches!(error.kind(), Some(ErrorKind::WrongRange | ErrorKind::Decompress));
        match error.kind() {
            Some(kind) if kind.needs_restart() => Some(kind),
            _ if is_range_error && self.has_resumed => Some(ErrorKind::RangeRefused),
            _ if error.is_transient() && !self.reader.transfer.can_resume() => {
                Some(ErrorKind::NoValidator)
            }
            _ => None,
        }
    }

    async fn join(&mut self) -> Result<(), Error> {
        let transfer = &mut self.reader.transfer;
        let response = self.source.send(|headers| transfer.set_resume_headers(headers)).await?;
        let joined =
            get_head(&response).ok_or(ErrorKind::WrongRange).and_then(|head| transfer.join(&head));
        joined.map_err(Error::from_kind)?;
        self.reader.body = response.into();
        Ok(())
    }

    /// When reqwest decompresses a response it removes `Content-Length`, so the response looks as if
    /// only the close of its connection ended it. But the decoder would have failed at a cut. This
    /// requests the first two bytes, which show whether the file is one that reqwest decompresses.
    async fn is_decompressed(&mut self) -> bool {
        let response = self.source.send(|headers| {
            headers.remove(IF_RANGE);
            headers.insert(RANGE, HeaderValue::from_static("bytes=0-1"));
        });
        let transfer = &self.reader.transfer;
        let is_range =
            |head: Head| head.status == StatusCode::PARTIAL_CONTENT && transfer.is_same_file(&head);
        let response =
            response.await.ok().filter(|response| get_head(response).is_some_and(is_range));
        let Some(mut response) = response else { return false };
        match response.chunk().await {
            Err(error) => Error::from(error).kind() == Some(ErrorKind::Decompress),
            // The 206 did not repeat `Content-Encoding`.
            Ok(start) => {
                start.is_some_and(|start| start == GZIP_MAGIC)
                    && !self.may_be_gzip
                    && transfer.can_resume()
            }
        }
    }
}

type Resume = Pin<Box<dyn Future<Output = Result<Option<Box<Download>>, Error>> + Send>>;

enum State {
    Reading(Box<Download>),
    /// A body has to be `Sync`. The mutex is never locked.
    Resuming(Mutex<Resume>),
    Ended,
}

struct Resuming {
    first: Option<Bytes>,
    state: State,
}

impl hyper::body::Body for Resuming {
    type Data = Bytes;
    type Error = Error;

    #[inline]
    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        if let Some(first) = self.first.take().filter(|first| !first.is_empty()) {
            return Poll::Ready(Some(Ok(Frame::data(first))));
        }
        loop {
            let result = match &mut self.state {
                State::Reading(download) => match ready!(download.reader.poll_next(cx)) {
                    Ok(Some(chunk)) => {
                        download.execution.record_success(None);
                        return Poll::Ready(Some(Ok(Frame::data(chunk))));
                    }
                    result => result,
                },
                State::Resuming(resume) => {
                    let resume = resume.get_mut().unwrap_or_else(PoisonError::into_inner);
                    let resumed = ready!(resume.as_mut().poll(cx));
                    self.state = State::Ended;
                    self.state = resumed?.map_or(State::Ended, State::Reading);
                    continue;
                }
                State::Ended => return Poll::Ready(None),
            };
            if let State::Reading(mut download) = replace(&mut self.state, State::Ended) {
                match result {
                    Ok(_) => download.execution.record_success(None),
                    Err(error) => {
                        self.state = State::Resuming(Mutex::new(Box::pin(download.resume(error))))
                    }
                }
            }
        }
    }

    fn size_hint(&self) -> SizeHint {
        let left = match &self.state {
            State::Reading(download) => download.reader.transfer.get_remaining_length(),
            State::Resuming(_) => None,
            State::Ended => Some(0),
        };
        let first = self.first.as_ref().map_or(0, |first| first.len() as u64);
        left.map_or_else(SizeHint::new, |left| SizeHint::with_exact(left + first))
    }
}
