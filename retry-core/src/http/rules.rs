//! Which errors are transient, which are retryable, and the class of each.

use super::{
    error::{Cause, Error},
    error_kind::ErrorKind,
    retry_after::{get_header_text, is_rate_limit_exhausted, retry_after},
};
use crate::{ErrorClass, Policy, Retry};
use http::{HeaderMap, StatusCode};

/// Whether the same request may succeed later: 408, 425, 429, and every 5xx but 501 and 505 to
/// 511, which report a permanent condition.
#[must_use]
pub fn is_transient(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 425 | 429 | 500 | 502..=504 | 512..=599)
}

#[inline]
pub(super) fn is_error(status: StatusCode) -> bool {
    status.as_u16() >= 400
}

impl Retry<Error> {
    /// Retries the errors that are [retryable](Error::is_retryable), and waits as long as the
    /// server [asks](Error::retry_after). A breaker, a budget and a throttle go by the [class](Error::class) of
    /// each error. Needs the `http` feature.
    pub fn http(policy: Policy) -> Self {
        Self::new(policy)
            .when(Error::is_retryable)
            .retry_after(Error::retry_after)
            .classify(Error::class)
            .add_describer(Error::describe)
    }
}

impl Error {
    /// Whether the same request may succeed later.
    ///
    /// That goes for a [transient status](crate::http::is_transient), all that is
    /// [turned away](Self::is_turned_away), a timeout, a connection that fails, a download that
    /// cannot be resumed, and a 409 for a request with an `Idempotency-Key`, whose first copy may
    /// still be running. The headers `x-should-retry`
    /// and `Stripe-Should-Retry` overrule the status.
    ///
    /// Give it to [`or_when`](Retry::or_when) for a POST that you know is safe to repeat.
    #[must_use]
    pub fn is_transient(&self) -> bool {
        let has_key = self.0.request_info.as_ref().is_some_and(|request_info| request_info.has_key);
        match self.0.cause {
            Cause::Status { status, .. } => {
                self.headers().and_then(get_should_retry).unwrap_or_else(|| {
                    is_transient(status) || self.is_turned_away() || (status == 409 && has_key)
                })
            }
            Cause::Kind(
                ErrorKind::NotReady
                | ErrorKind::CircuitOpen
                | ErrorKind::Incomplete
                | ErrorKind::EventStreamClosed,
            ) => true,
            Cause::Kind(kind) => kind.needs_restart() || self.is_outage(),
        }
    }

    /// Whether the last server that was asked did not process the request.
    ///
    /// That is so if there was no connection, or an HTTP/2 server refused the stream, or the response
    /// was 425, 429, 413 with `Retry-After`, 403 with `Retry-After` or an exhausted rate limit, or a
    /// should-retry header of `true`.
    ///
    /// An earlier server may have processed it and answered with a redirect. If yours never does,
    /// give this to [`or_when`](Retry::or_when).
    #[must_use]
    pub fn is_turned_away(&self) -> bool {
        match self.0.cause {
            Cause::Status { status, .. } => self
                .headers()
                .and_then(get_should_retry)
                .unwrap_or_else(|| status == 425 || self.is_rate_limit()),
            Cause::Kind(kind) => {
                matches!(
                    kind,
                    ErrorKind::DnsFailed
                        | ErrorKind::ConnectFailed
                        | ErrorKind::ConnectTimeout
                        | ErrorKind::RefusedStream
                )
            }
        }
    }

    /// Whether it is [transient](Self::is_transient), and the request is safe to repeat.
    ///
    /// A request is safe to repeat if its method is idempotent (GET, HEAD, PUT, DELETE, OPTIONS
    /// and TRACE are), or if it has an `Idempotency-Key`. Any other must have been
    /// [turned away](Self::is_turned_away), with proof that no redirect but a 307 or 308 came first.
    ///
    /// An error that does not know its request, such as that of `timeout_ms`, is not retryable. So
    /// set the timeout on the client or the request.
    #[must_use]
    pub fn is_retryable(&self) -> bool {
        self.0.request_info.as_ref().is_some_and(|request_info| {
            match request_info.is_idempotent() {
                true => self.is_transient(),
                false => request_info.was_direct && self.is_turned_away(),
            }
        })
    }

    /// Whether its class is [`Server`](ErrorClass::Server).
    #[must_use]
    pub fn is_outage(&self) -> bool {
        self.class() == ErrorClass::Server
    }

    /// What it means for the service, whatever the method.
    ///
    /// | class | errors |
    /// |---|---|
    /// | `Server` | A 5xx, with or without `Retry-After`; a timeout; a connection that fails |
    /// | `RateLimited` | A 429; a 403 with `Retry-After` or an exhausted rate limit; a 413 with `Retry-After` |
    /// | `Client` | Any other status; a response that cannot be followed, decoded or resumed |
    /// | `Local` | An invalid request; a rejected TLS handshake; an error of an inner layer, such as `load_shed` |
    #[must_use]
    pub fn class(&self) -> ErrorClass {
        use ErrorKind::*;
        match self.0.cause {
            Cause::Status { status, .. } if status.is_server_error() => ErrorClass::Server,
            Cause::Status { .. } if self.is_rate_limit() => ErrorClass::RateLimited,
            Cause::Kind(
                DnsFailed | ConnectFailed | ConnectTimeout | RefusedStream | RequestTimeout
                | ConnectionClosed | AttemptTimeout,
            ) => ErrorClass::Server,
            Cause::Kind(
                Invalid | Certificate | Tls | ProxyAuthentication | RequestBody | Other | NotGet
                | NotOneRange | StreamedBody | InvalidEventId | CircuitOpen,
            ) => ErrorClass::Local,
            Cause::Status { .. } | Cause::Kind(_) => ErrorClass::Client,
        }
    }

    fn is_rate_limit(&self) -> bool {
        match (self.status().map(|status| status.as_u16()), self.headers()) {
            (Some(429), _) => true,
            (Some(403), Some(headers)) => {
                is_rate_limit_exhausted(headers) || retry_after(headers).is_some()
            }
            (Some(413), Some(headers)) => {
                headers.contains_key("retry-after") && retry_after(headers).is_some()
            }
            _ => false,
        }
    }
}

fn get_should_retry(headers: &HeaderMap) -> Option<bool> {
    let said = |name| get_header_text(headers, name)?.to_ascii_lowercase().parse().ok();
    said("x-should-retry").or_else(|| said("stripe-should-retry"))
}
