//! The future that both layers return.

use crate::{breaker::permit::PermitHolder, execution::engine::OwnedExecution};
use core::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};
use tower_service::Service;

/// The methods by which a tower service gives access to its field `inner`.
macro_rules! define_accessors {
    () => {
        /// The inner service.
        pub fn get_ref(&self) -> &S {
            &self.inner
        }

        /// The inner service, mutably.
        pub fn get_mut(&mut self) -> &mut S {
            &mut self.inner
        }

        /// Returns the inner service.
        pub fn into_inner(self) -> S {
            self.inner
        }
    };
}
pub(crate) use define_accessors;

/// How a layer interprets the results of the service `S`.
pub trait ResultMapper<S: Service<R>, R> {
    /// The error type of the `Retry`.
    type Failure;
    /// The error type that the caller gets.
    type Error;

    /// Records `result` in `execution`. Returns what the caller gets, or `None` for a retry.
    fn record_result(
        &self,
        execution: &mut OwnedExecution<Self::Failure>,
        request: &R,
        result: Result<S::Response, S::Error>,
    ) -> Option<Result<S::Response, Self::Error>>;

    /// Fails if `copy` is not the request that the first attempt sent.
    fn check_copy(&self, _copy: &R) -> Result<(), Self::Failure> {
        Ok(())
    }

    fn into_failure(error: S::Error, request: &R) -> Self::Failure;

    fn into_error(failure: Self::Failure) -> Self::Error;
}

/// An `Err` is a failure, and an `Ok` a success.
pub struct PlainResults;

impl<S: Service<R>, R> ResultMapper<S, R> for PlainResults {
    type Failure = S::Error;
    type Error = S::Error;

    #[inline]
    fn record_result(
        &self,
        execution: &mut OwnedExecution<S::Error>,
        _: &R,
        result: Result<S::Response, S::Error>,
    ) -> Option<Result<S::Response, S::Error>> {
        execution.record_result(&result).then_some(result)
    }

    fn into_failure(error: S::Error, _: &R) -> S::Error {
        error
    }

    fn into_error(failure: S::Error) -> S::Error {
        failure
    }
}

pin_project_lite::pin_project! {
    /// The future of a call through either layer.
    #[must_use = "futures do nothing unless awaited"]
    pub struct ResponseFuture<S, R, M> where S: Service<R>, M: ResultMapper<S, R> {
        service: S,
        request: R,
        mapper: M,
        execution: OwnedExecution<M::Failure>,
        // `None` between attempts.
        #[pin]
        attempt: Option<S::Future>,
    }
}

impl<S: Service<R> + Clone, R: Clone, M: ResultMapper<S, R>> ResponseFuture<S, R, M> {
    #[inline]
    pub(crate) fn start(
        mut execution: OwnedExecution<M::Failure>,
        mapper: M,
        ready_service: &mut S,
        request: R,
    ) -> Self {
        let (service, copy) = (ready_service.clone(), request.clone());
        let attempt =
            execution.try_admit().then(|| execution.run_attempt(|| ready_service.call(request)));
        if attempt.is_none() {
            // This releases what `poll_ready` has reserved.
            *ready_service = service.clone();
        }
        Self { service, request: copy, mapper, execution, attempt }
    }
}

impl<S: Service<R>, R: Clone, M: ResultMapper<S, R>> Future for ResponseFuture<S, R, M> {
    type Output = Result<S::Response, M::Error>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let (execution, request) = (this.execution, &*this.request);
        loop {
            if let Some(attempt) = this.attempt.as_mut().as_pin_mut() {
                let result = ready!(execution.run_attempt(|| attempt.poll(cx)));
                if let Some(output) = this.mapper.record_result(execution, request, result) {
                    return Poll::Ready(output);
                }
                this.attempt.set(None);
            }
            ready!(execution.poll_ready(cx)).map_err(M::into_error)?;
            let readiness = ready!(this.service.poll_ready(cx));
            let (readiness, copy) =
                (readiness.map_err(|error| M::into_failure(error, request)), request.clone());
            let is_retry = execution.get_state().is_retry();
            let check_copy = |()| if is_retry { this.mapper.check_copy(&copy) } else { Ok(()) };
            if let Err(failure) = readiness.and_then(check_copy) {
                execution.give_up(&failure);
                return Poll::Ready(Err(M::into_error(failure)));
            }
            this.attempt.set(Some(execution.run_attempt(|| this.service.call(copy))));
        }
    }
}

impl<S: Service<R>, R, M: ResultMapper<S, R>> fmt::Debug for ResponseFuture<S, R, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let attempt = self.execution.get_attempt_number();
        f.debug_struct("ResponseFuture").field("attempt", &attempt).finish_non_exhaustive()
    }
}
