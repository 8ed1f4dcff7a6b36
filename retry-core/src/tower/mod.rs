//! [`Retry`] as a tower layer. Needs the `tower` feature.
//!
//! ```
//! use retry_core::{Policy, Retry};
//! use std::io;
//! use tower::{ServiceBuilder, service_fn};
//!
//! let read = ServiceBuilder::new()
//!     .layer(Retry::<io::Error>::new(Policy::new()))
//!     .service(service_fn(async |path: String| std::fs::read(path)));
//! ```
//!
//! It takes any `Clone` service with that error and a `Clone` request. The first attempt uses the
//! service that was readied, and each later one waits until a clone is ready. An error from
//! `poll_ready` ends the call. Nothing of the inner service is reserved during a delay, or while a
//! request waits for a throttle.

pub(crate) mod future;

pub use future::ResponseFuture;

use crate::{Retry, execution::engine::OwnedExecution, retry::config::Config};
use core::{
    fmt,
    task::{Context, Poll},
};
use future::PlainResults;
use std::sync::Arc;
use tower_service::Service;

impl<S, E> tower_layer::Layer<S> for Retry<E> {
    type Service = Retrying<S, E>;

    fn layer(&self, inner: S) -> Retrying<S, E> {
        Retrying { inner, config: self.to_config() }
    }
}

/// The service that a [`Retry`] makes of another.
pub struct Retrying<S, E> {
    inner: S,
    config: Arc<Config<E>>,
}

impl<S, E> Retrying<S, E> {
    future::define_accessors!();
}

// Derived impls would require the same traits of `E`.

impl<S: fmt::Debug, E> fmt::Debug for Retrying<S, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Retrying").field("inner", &self.inner).field("retry", &self.config).finish()
    }
}

impl<S: Clone, E> Clone for Retrying<S, E> {
    fn clone(&self) -> Self {
        Self { inner: self.inner.clone(), config: self.config.clone() }
    }
}

impl<S: Service<R, Error = E> + Clone, R: Clone, E> Service<R> for Retrying<S, E> {
    type Response = S::Response;
    type Error = E;
    type Future = ResponseFuture<S, R, PlainResults>;

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), E>> {
        self.inner.poll_ready(cx)
    }

    #[inline]
    fn call(&mut self, request: R) -> Self::Future {
        let execution = OwnedExecution::from_config(self.config.clone(), "retry_core::layer");
        ResponseFuture::start(execution, PlainResults, &mut self.inner, request)
    }
}
