//! From reqwest's errors and responses to ours.

use crate::http::{
    classify::classify_request_error,
    error::{Cause, Error},
    error_kind::{ErrorKind, list_causes},
    request_info::RequestInfo,
};
use core::error::Error as _;
use reqwest::Url;
use std::{boxed::Box, io, string::String};

/// It knows its request only if it came from reading the response of [`open`](super::open) or
/// [`download`](crate::http::download). Any other is never [retryable](Error::is_retryable).
impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let own = list_causes(&error).find_map(|cause| cause.downcast_ref::<Self>());
        let own =
            own.map(|own| (own.0.cause.clone(), own.0.request_info.clone(), own.0.url.clone()));
        let mut error = Self::from_reqwest(error, None);
        if let Some(own) = own {
            (error.0.cause, error.0.request_info, error.0.url) = own;
        }
        error
    }
}

impl Error {
    /// Of an error that came before any response.
    pub(in crate::http) fn from_transport(
        error: reqwest::Error,
        request_info: RequestInfo,
    ) -> Self {
        // The blocking client reads the request's body itself, and may find the connection gone.
        let is_io = error.source().is_some_and(|cause| cause.is::<io::Error>());
        let kind = error.is_body().then_some(if is_io {
            ErrorKind::RequestBody
        } else {
            ErrorKind::ConnectionClosed
        });
        Self::from_reqwest(error, kind).with_request(request_info)
    }

    pub(in crate::http) fn with_url(mut self, url: &Url) -> Self {
        self.0.url = remove_secrets(url).map(String::from);
        self
    }

    fn from_reqwest(error: reqwest::Error, kind: Option<ErrorKind>) -> Self {
        let url = error.url().and_then(remove_secrets);
        let error = url.iter().cloned().fold(error.without_url(), reqwest::Error::with_url);
        let mut ours = Self::new(match error.status() {
            Some(status) => Cause::Status { status, headers: None, body: Default::default() },
            None => Cause::Kind(kind.unwrap_or_else(|| classify_reqwest_error(&error))),
        });
        // The URL of an inner error cannot be changed, and the outer ones show it.
        let shows_secret = |cause: &(dyn core::error::Error + 'static)| {
            let url = cause.downcast_ref().and_then(reqwest::Error::url);
            url.is_some_and(|url| remove_secrets(url).as_ref() != Some(url))
        };
        let leaks = list_causes(&error).enumerate().filter(|(_, cause)| shows_secret(*cause));
        ours.0.hidden = leaks.last().map_or(0, |(depth, _)| depth + 1);
        ours.0.url = url.map(String::from);
        ours.0.source = Some(Box::new(error));
        ours
    }
}

fn classify_reqwest_error(error: &reqwest::Error) -> ErrorKind {
    let is_connection = |cause: &(dyn core::error::Error + 'static)| {
        use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset};
        let kind = cause.downcast_ref().map(io::Error::kind);
        cause.is::<hyper::Error>()
            || matches!(kind, Some(BrokenPipe | ConnectionAborted | ConnectionReset))
    };
    match error {
        _ if error.is_builder() => ErrorKind::Invalid,
        _ if error.is_redirect() => ErrorKind::Redirect,
        _ if error.is_request() => {
            classify_request_error(error, error.is_connect(), error.is_timeout())
                .unwrap_or(ErrorKind::ConnectionClosed)
        }
        // reqwest has one kind for a body that is cut short, is not gzip or is not JSON.
        _ if error.is_timeout() => ErrorKind::RequestTimeout,
        _ if list_causes(error).any(is_connection) => ErrorKind::ConnectionClosed,
        _ if list_causes(error).any(|cause| cause.is::<io::Error>()) => ErrorKind::Decompress,
        _ => ErrorKind::Decode,
    }
}

/// `None` unless it is an HTTP URL. In `admin:secret@host`, the secret is the path.
fn remove_secrets(url: &Url) -> Option<Url> {
    let mut url = ["http", "https"].contains(&url.scheme()).then(|| url.clone())?;
    url.set_query(None);
    url.set_fragment(None);
    url.set_username("").and(url.set_password(None)).ok()?;
    Some(url)
}
