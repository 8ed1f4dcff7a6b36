//! The same rules for a whole client.

use super::redirect_detector::{RedirectDetector, is_large_without_header};
use crate::{
    CircuitOpen, Retry, TimedOut,
    breaker::permit::PermitHolder,
    execution::{engine::OwnedExecution, rules::Health},
    http::{
        Error,
        error_kind::ErrorKind,
        per_host::{RetrySelector, define_per_host, format_origin},
        request_info::RequestInfo,
        response::record_response,
    },
};
use core::pin::Pin;
use http::{Extensions, Version};
use reqwest::{Request, Response, Url};
use reqwest_middleware::{Error as MiddlewareError, Next};
use std::{boxed::Box, string::String};

/// Retries every request of a reqwest-middleware client. Needs the `reqwest-middleware` feature.
///
/// ```
/// use retry_core::{CircuitBreaker, Policy, Retry, http};
/// use std::time::Duration;
///
/// let retry = Retry::http(Policy::new()).breaker(CircuitBreaker::new(5, Duration::from_secs(30)));
/// let client = reqwest_middleware::ClientBuilder::new(reqwest::Client::new())
///     .with(http::Middleware::new(retry).per_host())
///     .build();
/// ```
///
/// As reqwest does, it returns the last response as `Ok`, whatever its status, and leaves the body
/// unread. So it cannot retry a body that is cut short. A request whose own body is a stream is
/// sent once. A breaker's rejection is a middleware error that holds [`CircuitOpen`], and a request whose
/// `max_elapsed` passes in a throttle's queue gets one that holds [`TimedOut`].
///
/// A [`Policy`](crate::Policy) given to `with_extension` replaces the numbers for that request, and
/// the response's extensions hold [`Attempts`](crate::http::Attempts).
#[derive(Clone, Debug)]
pub struct Middleware(RetrySelector);

impl Middleware {
    /// Start `retry` from [`Retry::http`], which knows what is safe to repeat.
    #[must_use]
    pub fn new(retry: Retry<Error>) -> Self {
        Self(RetrySelector::new(retry))
    }

    define_per_host!();
}

type ResponseFuture<'a> =
    Pin<Box<dyn Future<Output = Result<Response, MiddlewareError>> + Send + 'a>>;

/// `#[async_trait]` would store the request twice.
impl reqwest_middleware::Middleware for Middleware {
    fn handle<'this: 'call, 'extensions: 'call, 'next: 'call, 'call>(
        &'this self,
        request: Request,
        extensions: &'extensions mut Extensions,
        next: Next<'next>,
    ) -> ResponseFuture<'call> {
        let config = self.0.select_config(|| get_origin(request.url()), extensions);
        // Under `per_host`, a failure at an origin that this one redirected to is not its failure.
        let own_breaker = config.breaker.as_ref().filter(|_| self.0.is_per_host());
        let own_origin =
            own_breaker.map(|(breaker, _)| (get_origin(request.url()), breaker.clone()));
        let mut execution = OwnedExecution::from_config(config, "retry_core::http::Middleware");
        if request.body().is_some_and(|body| body.as_bytes().is_none()) {
            execution.disable_retries();
        }
        let (needs_http1, mut unsent) = (is_large_without_header(&request), Some(request));
        Box::pin(async move {
            loop {
                execution.ready().await.map_err(into_middleware_error)?;
                let tracks_origin =
                    own_origin.as_ref().is_some_and(|(_, breaker)| breaker.has_failures());
                let (response_future, detector) =
                    send(&mut unsent, next.clone(), extensions, tracks_origin)
                        .map_err(into_middleware_error)?;
                let (result, mut request_info) =
                    detector.await_response(execution.run_attempt_async(response_future)).await;
                let final_origin = || Some(get_origin(result.as_ref().ok()?.url()));
                let is_elsewhere = |(origin, _): &(_, _)| {
                    final_origin().map_or(request_info.has_left_origin, |other| other != *origin)
                };
                if own_origin.as_ref().is_some_and(is_elsewhere) {
                    execution.record_health(Health::Up);
                }
                match result {
                    Ok(mut response) => {
                        request_info.was_direct &=
                            !needs_http1 || response.version() <= Version::HTTP_11;
                        let (status, headers) = (response.status(), response.headers());
                        let add_context = |error: Error| {
                            error.with_request(request_info).with_url(response.url())
                        };
                        if let Some(attempts) =
                            record_response(&mut execution, status, headers, add_context)
                        {
                            response.extensions_mut().insert(attempts);
                            return Ok(response);
                        }
                    }
                    Err(error) => {
                        let error = from_transport(error, request_info);
                        if !execution.try_schedule_retry(&error) {
                            return Err(into_middleware_error(error));
                        }
                    }
                }
            }
        })
    }
}

fn get_origin(url: &Url) -> String {
    format_origin(url.scheme(), url.host_str().unwrap_or_default(), url.port())
}

/// Sends the request, and leaves a copy in its place.
#[inline]
fn send<'a>(
    unsent: &mut Option<Request>,
    next: Next<'a>,
    extensions: &'a mut Extensions,
    tracks_origin: bool,
) -> Result<(ResponseFuture<'a>, RedirectDetector), Error> {
    let copy = unsent.as_ref().and_then(Request::try_clone);
    let mut request = core::mem::replace(unsent, copy).expect("a stream is not retried");
    let mut detector = RedirectDetector::start(&mut request);
    if tracks_origin {
        detector.track_origin(&mut request);
    }
    Ok((next.run(detector.track_copies(request)?, extensions), detector))
}

fn from_transport(failure: MiddlewareError, request_info: RequestInfo) -> Error {
    match failure {
        MiddlewareError::Reqwest(error) => Error::from_transport(error, request_info),
        other => Error::from_kind(ErrorKind::Other).with_source(Some(Box::new(other))),
    }
}

/// What the caller would have got without this middleware, unless that shows a secret.
fn into_middleware_error(mut error: Error) -> MiddlewareError {
    let is_clean = error.0.hidden == 0;
    match error.0.source.take_if(|_| is_clean).map(|source| source.downcast::<reqwest::Error>()) {
        Some(Ok(own)) => MiddlewareError::Reqwest(*own),
        Some(Err(other)) => other
            .downcast()
            .map_or_else(|_| MiddlewareError::middleware(error), |original| *original),
        None if error.is_circuit_open() => MiddlewareError::middleware(CircuitOpen),
        None if error.kind() == Some(ErrorKind::AttemptTimeout) => {
            MiddlewareError::middleware(TimedOut)
        }
        None => MiddlewareError::middleware(error),
    }
}
