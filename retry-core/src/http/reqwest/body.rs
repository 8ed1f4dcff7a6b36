//! A response body whose read errors identify its request.

use crate::http::{Error, request_info::RequestInfo};
use bytes::Bytes;
use core::{
    pin::Pin,
    task::{Context, Poll},
};
use hyper::body::{Body, Frame, SizeHint};
use reqwest::{ResponseBuilderExt, Url};

/// Takes all but the body from either kind of response.
macro_rules! head {
    ($response:ident) => {{
        let mut head = $crate::http::reqwest::body::create_head($response.url());
        *head.status_mut() = $response.status();
        *head.version_mut() = $response.version();
        *head.headers_mut() = core::mem::take($response.headers_mut());
        head.extensions_mut().extend(core::mem::take($response.extensions_mut()));
        head
    }};
}
pub(in crate::http) use head;

pub(in crate::http) fn create_head(url: &Url) -> http::Response<()> {
    http::Response::builder().url(url.clone()).body(()).unwrap_or_default()
}

/// `body`, with `sent` and `url` added to its errors.
pub(in crate::http) fn wrap_with_error_context(
    body: reqwest::Body,
    request_info: RequestInfo,
    url: Url,
) -> reqwest::Body {
    reqwest::Body::wrap(ErrorContextBody { body, request_info, url })
}

struct ErrorContextBody {
    body: reqwest::Body,
    request_info: RequestInfo,
    url: Url,
}

impl Body for ErrorContextBody {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let frame = Pin::new(&mut self.body).poll_frame(cx);
        frame.map_err(|error| {
            Error::from(error).with_request(self.request_info.clone()).with_url(&self.url)
        })
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }
}
