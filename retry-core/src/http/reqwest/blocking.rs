//! `send` and `open` for reqwest's blocking client. Needs the `reqwest-blocking` feature.
//!
//! That client gives no proof that it followed no redirect. So a POST or PATCH without an
//! `Idempotency-Key` is not retried, unless you add [`Error::is_turned_away`] with `or_when`.

use super::{
    BODY_LIMIT, BODY_TIMEOUT,
    body::{head, wrap_with_error_context},
};
use crate::http::{Error, error::BoxError, request_info::RequestInfo, rules::is_error};
use bytes::Bytes;
use core::{
    mem::take,
    pin::Pin,
    task::{Context, Poll},
};
use hyper::body::{Body, Frame, SizeHint};
use reqwest::blocking::{RequestBuilder, Response};
use std::{
    io::{self, Read},
    sync::mpsc,
    thread,
    time::Instant,
    vec::Vec,
};

/// Makes one attempt, and reads the whole response, as the async [`send`](super::send) does.
///
/// # Errors
///
/// The request fails, the status is 400 or more, or the body does not arrive whole.
pub fn send(request: RequestBuilder) -> Result<Response, Error> {
    let (mut response, request_info) = start(request)?;
    let head = head!(response);
    let body = response.bytes().map_err(|error| Error::from(error).with_request(request_info))?;
    Ok(head.map(|()| body).into())
}

/// Like [`send`], but leaves the body of a success unread, for streams and large downloads.
/// The client's timeout then holds for each read of it.
///
/// # Errors
///
/// The request fails, or the status is 400 or more.
pub fn open(request: RequestBuilder) -> Result<Response, Error> {
    let (mut response, request_info) = start(request)?;
    let (head, url) = (head!(response), response.url().clone());
    Ok(head
        .map(|()| {
            wrap_with_error_context(reqwest::Body::wrap(Reader::new(response)), request_info, url)
        })
        .into())
}

fn start(request: RequestBuilder) -> Result<(Response, RequestInfo), Error> {
    let (client, request) = request.build_split();
    let request = request?;
    let request_info = RequestInfo::new(request.method(), request.headers());
    let mut response = match client.execute(request) {
        Ok(response) if !is_error(response.status()) => return Ok((response, request_info)),
        Ok(response) => response,
        Err(error) => return Err(Error::from_transport(error, request_info)),
    };
    let (status, url, headers) =
        (response.status(), response.url().clone(), take(response.headers_mut()));
    Err(Error::from_response(status, headers, read_body_prefix(response))
        .with_request(request_info)
        .with_url(&url))
}

/// A blocking read cannot be cut short, so another thread does it. That ends with its next read.
fn read_body_prefix(response: Response) -> Vec<u8> {
    let (mut reader, (parts, received)) = (Reader::new(response), mpsc::sync_channel(0));
    let end = Instant::now() + BODY_TIMEOUT;
    // Without a thread there is no body, and the status stands.
    _ = thread::Builder::new().spawn(move || {
        while let Some(Ok(part)) = reader.next() {
            if parts.send(part).is_err() {
                break;
            }
        }
    });
    let mut body = Vec::new();
    while let Some(left) =
        end.checked_duration_since(Instant::now()).filter(|_| body.len() < BODY_LIMIT)
    {
        let Ok(part) = received.recv_timeout(left) else { break };
        body.extend(part.iter().take(BODY_LIMIT - body.len()));
    }
    body
}

/// The parts of a body. As a `Body` it blocks, since only the blocking client's caller polls it.
struct Reader {
    response: Response,
    left: Option<u64>,
    buffer: Vec<u8>,
}

impl Reader {
    fn new(response: Response) -> Self {
        Self { left: response.content_length(), response, buffer: std::vec![0; 16 << 10] }
    }

    fn next(&mut self) -> Option<io::Result<Bytes>> {
        let length = match self.response.read(&mut self.buffer) {
            Ok(length) => length,
            Err(error) => return Some(Err(error)),
        };
        self.left = self.left.map(|left| left.saturating_sub(length as u64));
        (length > 0).then(|| Ok(Bytes::copy_from_slice(&self.buffer[..length])))
    }
}

impl Body for Reader {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        // The `io::Error` only wraps reqwest's own.
        let unwrap = |error: io::Error| {
            error.downcast::<reqwest::Error>().map_or_else(Into::into, Into::into)
        };
        Poll::Ready(self.next().map(|part| part.map(Frame::data).map_err(unwrap)))
    }

    fn size_hint(&self) -> SizeHint {
        self.left.map_or_else(SizeHint::new, SizeHint::with_exact)
    }
}
