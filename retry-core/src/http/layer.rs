//! The HTTP rules as a tower layer.

use super::{
    Error,
    classify::classify_service_error,
    error::BoxError,
    error_kind::ErrorKind,
    per_host::{RetrySelector, define_per_host, format_origin},
    request_info::RequestInfo,
    response::record_response,
};
use crate::{
    CircuitOpen, Retry, TimedOut,
    execution::engine::OwnedExecution,
    layer::future::{ResponseFuture, ResultMapper, define_accessors},
};
use core::task::{Context, Poll};
use http::{Request, Response};
use http_body::Body;
use std::format;
use tower_service::Service;

/// Gives the rules of [`Retry::http`] to any service of `http::Request<B>` where the body `B` is
/// `Clone`, such as hyper-util's client. Needs the `http` and `tower` features.
///
/// ```
/// # use retry_core::{CircuitBreaker, Policy, Retry, http};
/// # use std::time::Duration;
/// let breaker = CircuitBreaker::new(5, Duration::from_secs(30));
/// let layer = http::Layer::new(Retry::http(Policy::new()).breaker(breaker)).per_host();
/// ```
///
/// Put it inside any layer that follows redirects. It takes each request to go to one server, and
/// that is its proof that a POST which was turned away has not been processed.
///
/// The clones of some bodies share one read position. So it does not retry a request whose body has
/// no exact size, or whose copy no longer has the size that the body had at first.
///
/// It returns the last response as `Ok`, whatever its status, with the body unread and with
/// [`Attempts`](super::Attempts) among its extensions. Its error is a boxed one, which holds the inner service's,
/// [`CircuitOpen`], or a throttle's [`TimedOut`]. A [`Policy`](crate::Policy) among a request's extensions replaces the numbers
/// for that request.
#[derive(Clone, Debug)]
pub struct Layer(RetrySelector);

impl Layer {
    /// Start `retry` from [`Retry::http`], which knows what is safe to repeat.
    #[must_use]
    pub fn new(retry: Retry<Error>) -> Self {
        Self(RetrySelector::new(retry))
    }

    define_per_host!();
}

impl<S> tower_layer::Layer<S> for Layer {
    type Service = Retrying<S>;

    fn layer(&self, inner: S) -> Retrying<S> {
        Retrying { inner, selector: self.0.clone() }
    }
}

/// The service that a [`Layer`] makes of another. Needs the `http` and `tower` features.
#[derive(Clone, Debug)]
pub struct Retrying<S> {
    inner: S,
    selector: RetrySelector,
}

impl<S> Retrying<S> {
    define_accessors!();
}

impl<S, B: Body + Clone, C> Service<Request<B>> for Retrying<S>
where
    S: Service<Request<B>, Response = Response<C>, Error: Into<BoxError>> + Clone,
{
    type Response = Response<C>;
    type Error = BoxError;
    type Future = ResponseFuture<S, Request<B>, HttpResults>;

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.inner.poll_ready(cx).map_err(Into::into)
    }

    #[inline]
    fn call(&mut self, request: Request<B>) -> Self::Future {
        let uri = request.uri();
        let origin = || {
            format_origin(
                uri.scheme_str().unwrap_or("http"),
                uri.host().unwrap_or_default(),
                uri.port_u16(),
            )
        };
        let config = self.selector.select_config(origin, request.extensions());
        let mapper = HttpResults { body_size: request.body().size_hint().exact() };
        ResponseFuture::start(
            OwnedExecution::from_config(config, "retry_core::http::Layer"),
            mapper,
            &mut self.inner,
            request,
        )
    }
}

pub struct HttpResults {
    /// Of the request's body, before the first attempt.
    body_size: Option<u64>,
}

impl HttpResults {
    #[inline]
    fn is_complete(&self, copy: &Request<impl Body>) -> bool {
        self.body_size.is_some() && copy.body().size_hint().exact() == self.body_size
    }
}

impl<S, B: Body, C> ResultMapper<S, Request<B>> for HttpResults
where
    S: Service<Request<B>, Response = Response<C>, Error: Into<BoxError>>,
{
    type Failure = Error;
    type Error = BoxError;

    #[inline]
    fn record_result(
        &self,
        execution: &mut OwnedExecution<Error>,
        request: &Request<B>,
        result: Result<Response<C>, S::Error>,
    ) -> Option<Result<Response<C>, BoxError>> {
        if !self.is_complete(request) {
            execution.disable_retries();
        }
        match result {
            Ok(mut response) => {
                let add_context = |error| add_request_context(request, error);
                let attempts =
                    record_response(execution, response.status(), response.headers(), add_context)?;
                response.extensions_mut().insert(attempts);
                Some(Ok(response))
            }
            Err(error) => {
                let error = from_transport(error.into(), request);
                (!execution.try_schedule_retry(&error)).then(|| Err(into_inner_error(error)))
            }
        }
    }

    /// A connection may go on reading the body after an early response.
    fn check_copy(&self, copy: &Request<B>) -> Result<(), Error> {
        if self.is_complete(copy) {
            Ok(())
        } else {
            Err(add_request_context(copy, Error::from_kind(ErrorKind::RequestBody)))
        }
    }

    fn into_failure(error: S::Error, request: &Request<B>) -> Error {
        from_transport(error.into(), request)
    }

    fn into_error(failure: Error) -> BoxError {
        into_inner_error(failure)
    }
}

fn from_transport<B>(source: BoxError, request: &Request<B>) -> Error {
    add_request_context(
        request,
        Error::from_kind(classify_service_error(&*source)).with_source(Some(source)),
    )
}

fn add_request_context<B>(request: &Request<B>, mut error: Error) -> Error {
    let uri = request.uri();
    let address = uri.authority().and_then(|authority| authority.as_str().rsplit('@').next());
    error.0.url =
        uri.scheme().zip(address).map(|(scheme, at)| format!("{scheme}://{at}{}", uri.path()));
    error.with_request(RequestInfo {
        was_direct: true,
        ..RequestInfo::new(request.method(), request.headers())
    })
}

/// The inner service's error, if there is one.
fn into_inner_error(mut error: Error) -> BoxError {
    match error.0.source.take() {
        Some(source) => source,
        None if error.is_circuit_open() => CircuitOpen.into(),
        None if error.kind() == Some(ErrorKind::AttemptTimeout) => TimedOut.into(),
        None => error.into(),
    }
}
